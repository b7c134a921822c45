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
use crate::linalg::products::product;
use crate::linalg::simd::vectorised;
use crate::linalg::{column, column_mut, scale_columns, select_columns};
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use crate::runtime::parallel::{blocks, reduce};
use crate::solve::attempt::Attempt;
use crate::solve::batch::Batch;
use crate::solve::direct::TRUSTED_ERROR;
use crate::solve::least_squares::fit::LeastSquaresFit;
use crate::solve::least_squares::splits::separate::SeparateSplits;
use crate::solve::solver::Effort;
use faer::{Mat, MatRef};
use std::ops::Range;

/// The rows in a block whose residuals at a hundred penalties stay in the cache, and the most stripes
/// of such blocks that run in parallel.
const BLOCK_ROWS: usize = 288;
const MAX_STRIPES: usize = 256;
/// More refits than this cost more than the SVD, which may spare them.
const FEW_REFITS: usize = 4;

pub fn validate(scorer: Scorer<'_>, mut full: LeastSquaresFit<'_>) -> Attempt<Validation> {
    let effort = full.affordable(Effort::CHEAP);
    scorer
        .score_rows(&mut full, effort, |full, batches| Ok(scores(&losses(full, batches[0])?)))?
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
        let tree = job.tree(&resampling)?;
        let mut refits = SeparateSplits::new(&job, &resampling, tree, job.route.capacity);
        refits.reference = Some(&full.summary.moments);
        losses.merge(&Driver::new(&refits).losses(&(), batch)?);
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
    let (rank, layout) = (spectrum.values.len(), spectrum.layout(&shifts));
    let g: Vec<f64> = shifts.iter().flat_map(|&shift| spectrum.shrinkage(shift)).collect();
    let g = MatRef::from_column_major_slice(&g, rank, shifts.len());
    let shrunk = Mat::from_fn(rank, layout.ncols(), |k, column| {
        let index = layout.index(column);
        g[(k, index.penalty)] * spectrum.coordinates[(k, index.output)]
    });
    let sample = Sample::weighted(data, &data.rows, &basis.scaling, control);
    let regression = full.solver.on(&sample);
    let score = |leverages: Leverages, span: Range<usize>| {
        let (rows, roots) = (&data.rows[span.clone()], sample.root_weights_of(span));
        let (mut residuals, is_accurate) =
            held_out_residuals(leverages, g, shrunk.as_ref(), &roots, control);
        let (accurate, doubtful): (Vec<usize>, Vec<usize>) =
            (0..rows.len()).partition(|&i| is_accurate[i]);
        if !doubtful.is_empty() {
            residuals = copy(select_columns(residuals.transpose(), &accurate).transpose());
        }
        let [accurate, doubtful] =
            [accurate, doubtful].map(|part| part.iter().map(|&i| rows[i]).collect::<Vec<_>>());
        (batch.score_residuals(residuals.as_ref(), &accurate, data), doubtful)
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

/// The path of `r/(1 − h)/√w`, and which rows can be trusted.
fn held_out_residuals(
    Leverages { mut left, residuals, complements, errors }: Leverages,
    g: MatRef<'_, f64>,
    shrunk: MatRef<'_, f64>,
    roots: &[f64],
    control: &Control,
) -> (Mat<f64>, Vec<bool>) {
    let layout = PathLayout::new(g.ncols(), residuals.ncols());
    let mut quotients = product(left.as_ref(), shrunk, control);
    faer::zip!(&mut left).for_each(|faer::unzip!(u)| *u *= *u);
    let gains = product(left.as_ref(), g, control);

    // 1 − h is least at the least penalty, which is the last.
    let least =
        gains.col_as_slice(layout.penalties - 1).iter().zip(&complements).map(|(a, b)| a + b);
    let is_accurate =
        least.zip(errors).map(|(least, error)| error < TRUSTED_ERROR * least).collect();
    for (j, index) in layout.indices() {
        let numerators = column_mut(quotients.as_mut(), j)
            .iter_mut()
            .zip(column(residuals.as_ref(), index.output));
        let denominators = gains.col_as_slice(index.penalty).iter().zip(&complements).zip(roots);
        vectorised(
            #[inline(always)]
            || {
                for ((quotient, residual), ((gain, complement), root)) in
                    numerators.zip(denominators)
                {
                    *quotient = (*quotient + residual) / ((complement + gain) * root);
                }
            },
        );
    }
    (quotients, is_accurate)
}
