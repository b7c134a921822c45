//! The criteria that tune blocks: their derivatives equal finite differences of their values.

use crate::support::{Case, as_column, assert_close};
use exactridge_core::data::partition::Partition;
use exactridge_core::data::split::Groups;
use exactridge_core::family::binomial::Binomial;
use exactridge_core::family::cox::{Cox, Ties};
use exactridge_core::family::measure::Measure;
use exactridge_core::family::multinomial::Multinomial;
use exactridge_core::family::rowwise::Rowwise;
use exactridge_core::penalty::path::Grid;
use exactridge_core::runtime::control::Control;
use exactridge_core::solve::fit;
use exactridge_core::solve::problem::Problem;
use exactridge_core::validate::blocks::tuner::Tuner;
use exactridge_core::validate::blocks::{Blocks, with_job};
use exactridge_core::validate::criteria::Criterion;
use exactridge_core::validate::dispersion::Dispersion;
use exactridge_core::validate::splits::k_fold::k_fold;
use exactridge_core::validate::{Request, Scheme};
use faer::Mat;

const LOGS: [f64; 3] = [2.0, 5.0, 3.5];
const STEP: f64 = 1e-3;

fn folds(problem: &Problem<'_>) -> Scheme {
    let data = problem.data.as_ref().unwrap();
    let labels: Vec<i32> = (0..data.x.nrows()).map(|i| (i % 4) as i32 + 1).collect();
    Scheme::Splits(vec![k_fold(Groups::Rows(Partition::new(&labels, data)))])
}

fn assert_derivatives(problem: &Problem<'_>, scheme: Scheme, dispersion: Dispersion) {
    let (grid, control) = (Grid::Given(vec![10.0]), &Control::default());
    let summary = fit(problem, &grid, control).unwrap().summary;
    let request = Request {
        scheme,
        measure: Measure::Deviance,
        is_per_response: false,
        dispersion,
        grid,
        keeps_predictions: false,
    };
    let blocks =
        Blocks { of: (0..problem.model.predictors()).map(|j| j / 2 % 3).collect(), count: 3 };
    with_job(problem, &request, &summary, control, |job| {
        let mut tuner = Tuner::new(job, &request, &blocks, &summary)?;
        let mut at = |block: usize, step: f64| {
            tuner
                .evaluate((0..3).map(|k| LOGS[k] + step * f64::from(k == block)).collect())
                .unwrap()
        };
        let differences =
            [0, 1, 2].map(|block| (at(block, STEP).value - at(block, -STEP).value) / (2.0 * STEP));
        assert_close(as_column(&at(0, 0.0).gradient), as_column(&differences), 1e-4);
        let middle = at(0, 0.0);
        if let Some(mut hessian) = middle.hessian {
            for (block, slope) in middle.gradient.iter().enumerate() {
                hessian[(block, block)] -= slope.abs() + slope;
                let change =
                    as_column(&at(block, STEP).gradient) - as_column(&at(block, -STEP).gradient);
                assert_close(hessian.subcols(block, 1), (change / (2.0 * STEP)).as_ref(), 1e-4);
            }
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn every_criterion_has_its_derivatives_on_tall_and_wide_data() {
    for mut case in [Case::new(120, 9), Case::new(50, 60)] {
        case.factors[4] = 0.0;
        let (x, responses, reml) =
            (case.dense(), case.responses(), || Scheme::Criterion(Criterion::Reml));
        let problem = case.least_squares(&x, &responses, None);
        for scheme in
            [folds(&problem), Scheme::LeaveOneOut, Scheme::Criterion(Criterion::Gcv), reml()]
        {
            assert_derivatives(&problem, scheme, Dispersion::Gaussian);
        }

        let used: Vec<usize> = (0..case.x.nrows()).filter(|&i| case.weights[i] > 0.0).collect();
        let of_rows = |ncols: usize, entry: &dyn Fn(usize, usize) -> f64| {
            Mat::from_fn(used.len(), ncols, |i, k| entry(used[i], k))
        };
        let zeros = |ncols: usize| of_rows(ncols, &|_, _| 0.0);
        let outcomes = of_rows(1, &|i, _| f64::from(case.y[(i, 0)] > case.y[(i, 1)]));
        let problem =
            case.likelihood(&x, Rowwise::new(Binomial, outcomes.as_ref(), zeros(1).as_ref()));
        for scheme in [folds(&problem), Scheme::LeaveOneOut, reml()] {
            assert_derivatives(&problem, scheme, Dispersion::One);
        }
        assert_derivatives(&problem, reml(), Dispersion::Gamma);

        let times = of_rows(3, &|i, k| [case.y[(i, 0)].round(), f64::from(i % 5 > 0), 1.0][k]);
        let problem = case.likelihood(&x, Cox::new(times.as_ref(), zeros(1).as_ref(), Ties::Efron));
        for scheme in [folds(&problem), reml()] {
            assert_derivatives(&problem, scheme, Dispersion::One);
        }
        let classes = of_rows(3, &|i, k| f64::from(i % 3 == k));
        let problem = case.likelihood(&x, Multinomial::new(classes.as_ref(), zeros(3).as_ref()));
        assert_derivatives(&problem, folds(&problem), Dispersion::One);
    }
}
