//! Leave-one-out residuals of least squares in closed form, `r/(1 − h)`.
//!
//! With `g = s/(d + s)`, and `r₀` and `h₀` those without a penalty, `r = r₀ + U (g ∘ c)` and
//! `1 − h = (1 − h₀) + U² g`. Rows for which the second has lost its digits are refitted.

use super::Validation;
use super::curve::scores;
use super::driver::Driver;
use super::path::Scorer;
use super::splits::k_fold::leading_folds;
use crate::data::Data;
use crate::data::moments::Moments;
use crate::data::partition::Partition;
use crate::data::split::Groups;
use crate::design::sample::Sample;
use crate::infer::leverage::Leverages;
use crate::linalg::low_rank::cross_approximation;
use crate::linalg::products::product;
use crate::linalg::simd::vectorised;
use crate::linalg::{scale_columns, scale_rows, select_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use crate::runtime::parallel::{blocks, reduce};
use crate::solve::attempt::Attempt;
use crate::solve::batch::Batch;
use crate::solve::direct::TRUSTED_ERROR;
use crate::solve::least_squares::fit::LeastSquaresFit;
use crate::solve::least_squares::splits::separate::SeparateSplits;
use crate::solve::solver::Effort;
use faer::{Mat, MatRef, unzip, zip};
use std::ops::Range;

/// The rows in a block whose residuals at a hundred penalties stay in the cache, and the most stripes
/// of such blocks that run in parallel.
const BLOCK_ROWS: usize = 288;
const MAX_STRIPES: usize = 256;
/// The most penalties in a block.
const MAX_PENALTIES: usize = 128;
/// The relative error allowed in each shrinkage, where they are factored.
const LOW_RANK_ERROR: f64 = 1e-10;
/// More refits than this cost more than the SVD, which may spare them.
const FEW_REFITS: usize = 4;

pub fn validate(scorer: Scorer<'_>, mut full: LeastSquaresFit<'_>) -> Attempt<Validation> {
    let effort = full.affordable(Effort::CHEAP);
    scorer
        .score_rows(&mut full, effort, MAX_PENALTIES, |full, batches| {
            Ok(scores(&losses(full, batches[0])?))
        })?
        .finish(full)
}

/// The moments over rows of the leave-one-out losses.
fn losses(full: &mut LeastSquaresFit<'_>, batch: Batch<'_>) -> Attempt<Moments> {
    let mut job = full.job.clone();
    let (mut losses, mut doubtful) = closed_form(full, job.rows()?, batch);
    if doubtful.len() > FEW_REFITS && full.solver.spectrum().rounding > 0.0 {
        full.solver.switch_to_svd()?;
        (losses, doubtful) = closed_form(full, job.rows()?, batch);
    }
    if !doubtful.is_empty() {
        let groups = Groups::Rows(Partition::singletons(&doubtful, job.rows()?));
        let resampling = leading_folds(groups, doubtful.len());
        let tree = job.tree(&resampling, false)?;
        let mut refits = SeparateSplits::new(&job, &resampling, tree, job.route.capacity);
        refits.reference = Some(&full.summary.moments);
        let (mut driver, size) = (Driver::new(&refits), job.route.batch_size);
        let part = |(position, lambdas): (usize, &[f64])| {
            let first_column = batch.first_column + position * size * full.solver.basis.responses();
            driver.losses(&(), Batch { lambdas, first_column, ..batch })
        };
        let parts =
            batch.lambdas.chunks(size).enumerate().map(part).collect::<Attempt<Vec<_>>>()?;
        losses.merge(&parts.into_iter().reduce(Moments::beside).expect("a batch has a penalty"));
    }
    Ok(losses)
}

/// The losses of the rows that the formula serves, and the other rows.
fn closed_form(
    full: &LeastSquaresFit<'_>,
    data: &Data<'_>,
    batch: Batch<'_>,
) -> (Moments, Vec<u32>) {
    let (basis, spectrum, control) = (&full.solver.basis, full.solver.spectrum(), full.job.control);
    let shifts: Vec<f64> =
        batch.lambdas.iter().map(|&l| spectrum.positive(basis.scaling.shift(l))).collect();
    let g = Mat::from_fn(spectrum.values.len(), shifts.len(), |j, k| {
        shifts[k] / (spectrum.values[j] + shifts[k])
    });
    let approximate =
        || cross_approximation(g.as_ref(), LOW_RANK_ERROR, g.nrows().min(g.ncols()) / 2);
    let shrinkages =
        Shrinkages { factors: full.job.route.has_many_responses.then(approximate).flatten(), g };
    let g = shrinkages.g.as_ref();
    let sample = Sample::weighted(data, &data.rows, &basis.scaling, control);
    let regression = full.solver.on(&sample);
    let score = |leverages: Leverages, span: Range<usize>| {
        let (rows, roots) = (&data.rows[span.clone()], sample.root_weights_of(span));
        let (mut inflations, is_accurate) = inflations(&leverages, g, &roots, control);
        let Leverages { mut left, mut residuals, .. } = leverages;
        let (accurate, doubtful): (Vec<usize>, Vec<usize>) =
            (0..rows.len()).partition(|&i| is_accurate[i]);
        if !doubtful.is_empty() {
            for values in [&mut left, &mut residuals, &mut inflations] {
                *values = select_rows(values.as_ref(), &accurate);
            }
        }
        let [accurate, doubtful] =
            [accurate, doubtful].map(|part| part.iter().map(|&i| rows[i]).collect::<Vec<_>>());
        let held_out = |response: usize| {
            let mut values = shrinkages.residuals(
                left.as_ref(),
                spectrum.coordinates.col_as_slice(response),
                control,
            );
            vectorised(
                #[inline(always)]
                || {
                    for k in 0..values.ncols() {
                        let rows =
                            residuals.col_as_slice(response).iter().zip(inflations.col_as_slice(k));
                        values
                            .col_as_slice_mut(k)
                            .iter_mut()
                            .zip(rows)
                            .for_each(|(value, (r, by))| *value = (*value + r) * by);
                    }
                },
            );
            values
        };
        (batch.score_responses(&accurate, data, held_out), doubtful)
    };
    if let Some(left) =
        spectrum.left.as_ref().filter(|_| spectrum.right.is_none() || basis.is_wide())
    {
        let largest = g.col(shifts.len() - 1).norm_max();
        return score(
            Leverages::of_few_rows(regression, left.as_ref(), largest),
            regression.all_rows(),
        );
    }
    let mut directions = spectrum.right_vectors(None);
    scale_columns(directions.as_mut(), |k| spectrum.values[k].sqrt().recip());
    let block = |rows: Range<usize>| {
        let weight = full.summary.moments.weight;
        score(
            Leverages::of_block(regression, spectrum, directions.as_ref(), rows.clone(), weight),
            rows,
        )
    };
    let merge =
        |a: (Moments, Vec<u32>), b: (Moments, Vec<u32>)| (a.0.merged(b.0), [a.1, b.1].concat());
    let stripe =
        |rows| blocks(rows, BLOCK_ROWS).map(block).reduce(merge).expect("a stripe has rows");
    reduce(regression.all_rows(), (data.rows.len() / MAX_STRIPES).max(BLOCK_ROWS), &stripe, &merge)
}

/// The shrinkages `g`, a column for each penalty.
struct Shrinkages {
    g: Mat<f64>,
    /// For many responses, `g` as a product of few columns and few rows.
    factors: Option<[Mat<f64>; 2]>,
}

impl Shrinkages {
    /// `U (g ∘ c)`, for one response's coordinates `c`.
    fn residuals(&self, left: MatRef<'_, f64>, coordinates: &[f64], control: &Control) -> Mat<f64> {
        let mut shrunk =
            copy(self.factors.as_ref().map_or(&self.g, |[columns, _]| columns).as_ref());
        scale_rows(shrunk.as_mut(), coordinates);
        let residuals = product(left, shrunk.as_ref(), control);
        match &self.factors {
            Some([_, rows]) => product(residuals.as_ref(), rows.as_ref(), control),
            None => residuals,
        }
    }
}

/// Each row's `1/(1 − h)/√w` at each penalty, and whether it can be trusted.
fn inflations(
    leverages: &Leverages,
    g: MatRef<'_, f64>,
    roots: &[f64],
    control: &Control,
) -> (Mat<f64>, Vec<bool>) {
    let Leverages { left, complements, errors, .. } = leverages;
    let mut values = product(zip!(left).map(|unzip!(u)| u * u).as_ref(), g, control);
    // 1 − h is least at the least penalty, which is the last.
    let least = values.col_as_slice(g.ncols() - 1).iter().zip(complements).map(|(a, b)| a + b);
    let is_accurate =
        least.zip(errors).map(|(least, &error)| error < TRUSTED_ERROR * least).collect();
    vectorised(
        #[inline(always)]
        || {
            for k in 0..g.ncols() {
                for (value, (complement, root)) in
                    values.col_as_slice_mut(k).iter_mut().zip(complements.iter().zip(roots))
                {
                    *value = ((complement + *value) * root).recip();
                }
            }
        },
    );
    (values, is_accurate)
}
