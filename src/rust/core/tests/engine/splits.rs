//! Splits, and the one driver over them: every solver equals refitting, on any kind of split.

use crate::support::{Case, as_column, assert_close};
use exactridge_core::data::Data;
use exactridge_core::data::grouping::{Grouping, group_rows};
use exactridge_core::data::partition::Partition;
use exactridge_core::data::split::{Groups, Resampling, Split};
use exactridge_core::data::summary::chunk::{merge, summarise_chunk};
use exactridge_core::family::gaussian::Gaussian;
use exactridge_core::family::measure::Measure;
use exactridge_core::penalty::path::Grid;
use exactridge_core::runtime::control::Control;
use exactridge_core::solve::problem::{Forced, Problem};
use exactridge_core::validate::dispersion::Dispersion;
use exactridge_core::validate::splits::k_fold::k_fold;
use exactridge_core::validate::{Request, Scheme, Validation, validate};
use faer::Mat;

const LAMBDAS: [f64; 3] = [500.0, 40.0, 2.0];
const GROUPS: usize = 6;

type Rule = fn(Groups) -> Resampling;

/// A kind of split that the engine does not know: three groups train, one is skipped, one is tested.
fn sliding(groups: Groups) -> Resampling {
    let window = |first: usize| {
        let [train, test] = [first..first + 3, first + 4..first + 5];
        Split::new(vec![train], vec![test])
    };
    let splits = (0..groups.count() - 4).map(window).collect();
    Resampling::new(groups, splits)
}

/// Another, with test sets of several groups that overlap.
fn overlapping(groups: Groups) -> Resampling {
    let splits = vec![
        Split::new(vec![0..2, 4..6], vec![2..3, 3..4]),
        Split::new(vec![1..3, 4..5], vec![0..1, 3..4, 5..6]),
    ];
    Resampling::new(groups, splits)
}

fn labels(case: &Case) -> Vec<i32> {
    (0..case.x.nrows()).map(|i| (i * 5 % GROUPS) as i32 + 1).collect()
}

fn resampling(case: &Case, problem: &Problem<'_>, rule: Rule) -> Resampling {
    rule(Groups::Rows(Partition::new(&labels(case), problem.data.as_ref().unwrap())))
}

fn run(problem: &Problem<'_>, resamplings: Vec<Resampling>) -> Validation {
    let request = Request {
        scheme: Scheme::Splits(resamplings),
        measure: Measure::Squared,
        is_per_response: false,
        dispersion: Dispersion::Gaussian,
        grid: Grid::Given(LAMBDAS.to_vec()),
        keeps_predictions: false,
    };
    validate(problem, &request, &Control::default()).unwrap()
}

/// The mean loss and its standard error, in two columns.
fn curve(validation: &Validation) -> Mat<f64> {
    let scores = &validation.curve.scores;
    Mat::from_fn(scores.len(), 2, |k, j| [scores[k].mean, scores[k].error][j])
}

/// The same by refitting each training set.
fn refitted(case: &Case, splits: &[Split]) -> Mat<f64> {
    let labels = labels(case);
    let weights_in = |set: &[std::ops::Range<usize>]| -> Vec<f64> {
        let is_in = |label: i32| set.iter().any(|groups| groups.contains(&(label as usize - 1)));
        labels.iter().zip(&case.weights).map(|(&label, w)| w * f64::from(is_in(label))).collect()
    };
    Mat::from_fn(LAMBDAS.len(), 2, |k, j| {
        let loss = |split: &Split| {
            let models = case.plain_ridge(&weights_in(&split.train), LAMBDAS[k]);
            let (errors, weights) = (case.with_ones() * models - &case.y, weights_in(&split.test));
            let squares = errors.row_iter().zip(&weights).map(|(row, w)| w * row.squared_norm_l2());
            let total: f64 = weights.iter().sum();
            (squares.sum::<f64>() / total, total)
        };
        let losses: Vec<(f64, f64)> = splits.iter().map(loss).collect();
        let total: f64 = losses.iter().map(|(_, weight)| weight).sum();
        let mean = losses.iter().map(|(loss, weight)| loss * weight).sum::<f64>() / total;
        let squares: f64 = losses.iter().map(|(loss, weight)| weight * (loss - mean).powi(2)).sum();
        [mean, (squares / total / (splits.len() - 1) as f64).sqrt()][j]
    })
}

#[test]
fn k_fold_tests_each_row_once_and_trains_on_the_others() {
    let case = Case::new(100, 2);
    let x = case.dense();
    let data = Data::new(&x, None, Some(&case.weights));
    // The rows of label 4 are those without weight.
    let labels: Vec<i32> = (0..100).map(|i| i % 7 + 1).collect();
    let resampling = k_fold(Groups::Rows(Partition::new(&labels, &data)));
    let (partition, mut tested) = (resampling.partition().unwrap(), Vec::new());
    assert_eq!((resampling.splits.len(), resampling.is_scored_by_row), (6, false));
    for Split { train, test, .. } in &resampling.splits {
        let (train, test) = (partition.rows(train), partition.rows(test));
        let others: Vec<u32> =
            data.rows.iter().copied().filter(|row| !test.contains(row)).collect();
        assert_eq!(*train, others);
        tested.extend(test.iter().copied());
    }
    tested.sort();
    assert_eq!(tested, *data.rows);
    assert!(k_fold(Groups::Rows(Partition::singletons(&data.rows, &data))).is_scored_by_row);
}

#[test]
fn every_solver_equals_refitting_on_every_kind_of_split() {
    // The middle case is tall, but its training sets are wide.
    for case in [Case::new(300, 10), Case::new(70, 52), Case::new(60, 200)] {
        let y = case.responses();
        let solvers = [
            None,
            Some(Forced::Svd),
            Some(Forced::Iterative),
            Some(Forced::Projection),
            Some(Forced::Newton),
        ];
        for (x, forced) in case.storages().iter().flat_map(|x| solvers.map(|forced| (x, forced))) {
            let problem = case.least_squares(x.as_ref(), &y, forced);
            let is_projected = forced == Some(Forced::Projection) && x.as_sparse().is_none();
            for rule in [k_fold, sliding, overlapping] {
                let resampling = resampling(&case, &problem, rule);
                let expected = refitted(&case, &resampling.splits);
                let found = run(&problem, vec![resampling]);
                assert_eq!(found.fit.route.contains(&"projection"), is_projected);
                let tolerance = if forced == Some(Forced::Newton) { 1e-6 } else { 1e-8 };
                assert_close(curve(&found).as_ref(), expected.as_ref(), tolerance);
            }
        }
    }
}

#[test]
fn summaries_of_the_groups_serve_every_kind_of_split() {
    let (case, control) = (Case::new(300, 10), &Control::default());
    let (x, y) = (case.dense(), case.responses());
    let data = Data::new(&x, Some(&y), Some(&case.weights));
    let summaries = summarise_chunk(data, &labels(&case), control).unwrap();
    let (total, family) = (merge(summaries.clone(), 10, control), Gaussian::of_summary(2));
    let problem = Problem::new(case.model(), Box::new(family), None, Some(total)).unwrap();
    for rule in [k_fold, sliding, overlapping] {
        let resampling = rule(Groups::of_summaries(summaries.clone(), 10));
        let expected = refitted(&case, &resampling.splits);
        assert_close(curve(&run(&problem, vec![resampling])).as_ref(), expected.as_ref(), 1e-8);
    }
}

#[test]
fn rows_share_a_group_exactly_when_every_set_lists_them_equally_often() {
    let lists: Vec<Vec<i32>> = vec![
        (1..=30).collect(),
        (11..=45).rev().collect(),
        (1..=50).filter(|row| row % 7 == 0).collect(),
        vec![3, 40, 3, 41, 41, 5, 3],
    ];
    let (sets, control): (Vec<&[i32]>, _) =
        (lists.iter().map(|list| &list[..]).collect(), &Control::default());
    let Grouping { labels, sets: groups } = group_rows(&sets, 50, control).unwrap();
    let times = |sets: &[Vec<i32>], number: i32| -> Vec<usize> {
        sets.iter().map(|set| set.iter().filter(|&&listed| listed == number).count()).collect()
    };
    for (row, &label) in (1..).zip(&labels) {
        assert_eq!(times(&groups, label), times(&lists, row));
        for (other, &other_label) in (1..).zip(&labels) {
            assert_eq!(label == other_label, times(&lists, row) == times(&lists, other));
        }
    }
    assert!(group_rows(&sets, 48, control).is_none());
}

#[test]
fn the_curves_of_several_resamplings_are_averaged() {
    let case = Case::new(300, 10);
    let (x, y) = (case.dense(), case.responses());
    let problem = case.least_squares(&x, &y, None);
    let both = [k_fold, sliding].map(|rule| resampling(&case, &problem, rule));
    let expected = (refitted(&case, &both[0].splits) + refitted(&case, &both[1].splits)) / 2.0;
    assert_close(curve(&run(&problem, both.into())).as_ref(), expected.as_ref(), 1e-8);
}

#[test]
fn a_projection_converges_on_even_columns_and_on_a_falling_spectrum() {
    for (shape, power) in [((500, 4000), 0.0), ((500, 4000), -0.75), ((1200, 1000), -0.5)] {
        let mut case = Case::new(shape.0, shape.1);
        case.y.truncate(shape.0, 1);
        let sizes: Vec<f64> = (1..=shape.1).map(|j| (j as f64).powf(power)).collect();
        case.x = &case.x * as_column(&sizes).col(0).as_diagonal();
        let (x, y) = (case.dense(), case.responses());
        let [projected, direct] = [Forced::Projection, Forced::Eigen].map(|forced| {
            let mut problem = case.least_squares(&x, &y, Some(forced));
            problem.model.standardize = false;
            run(&problem, vec![resampling(&case, &problem, k_fold)])
        });
        assert_eq!(
            [projected.fit.route[2], direct.fit.route[2]],
            ["projection", "separate splits"]
        );
        assert_close(curve(&projected).as_ref(), curve(&direct).as_ref(), 1e-8);
    }
}
