//! Least squares on the splits: by projection where the plan says so and that converges, and otherwise
//! each by its own factorisation.

pub mod from_summary;
mod partial_fractions;
pub mod separate;

use super::fit::LeastSquaresFit;
use crate::data::split::Resampling;
use crate::data::summary::tree::SummaryTree;
use crate::data::summary::{Form, Summary};
use crate::penalty::path::{Grid, PathEnd, log_spaced, rounded};
use crate::runtime::memory::fits;
use crate::solve::attempt::{Attempt, Shortfall, Stop};
use crate::solve::krylov::projection::Projection;
use crate::solve::krylov::projection::spectrum::ExpectedSpectrum;
use crate::solve::plan::RowSvd;
use crate::solve::plan::cost::{DIRECT_ORDER, Size, are_rows_useful};
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, Effort};
use separate::SeparateSplits;
use std::sync::Arc;

/// How far below a path that a budget cut short the search may go.
const ITERATIVE_REACH: f64 = 1e-4;
/// From this ratio of squared column norms a factorisation takes Jacobi's method, which is too slow to
/// fall back on for the sake of penalties below the path.
const GRADED: f64 = 1e8;
/// Where each batch factorises again, the default path with two more penalties in each of its 99
/// gaps usually needs no second batch.
const FINE_BATCH: usize = 3 * 99 + 1;
/// So many penalties along a default path miss no dip in GCV.
const GCV_PENALTIES: usize = 96;
/// Keeps a penalty at a limit from being rounded past it.
const ROUNDING_MARGIN: f64 = 1.01;
/// The square matrices that a cached training set holds.
const CACHED_MATRICES: f64 = 2.0;

/// The fit to all the rows, a solver for each resampling, and the search that they can afford.
pub fn prepare<'a>(
    mut job: Job<'a>,
    grid: &Grid,
    resamplings: &'a [Resampling],
) -> Attempt<(LeastSquaresFit<'a>, Vec<SeparateSplits<'a>>, Effort)> {
    let trees = |job: &mut Job<'a>, is_diagonal: bool| -> Result<Vec<Arc<SummaryTree>>, _> {
        resamplings.iter().map(|resampling| job.tree(resampling, is_diagonal)).collect()
    };
    // Passes over tall rows need no cross-products of the groups, so they wait until the projection is refused.
    let reads_tall_rows = job.route.projection.is_some() && !Size::of(job.problem).is_wide;
    let known = (!reads_tall_rows).then(|| trees(&mut job, false)).transpose()?;
    let summary =
        known.as_ref().map_or_else(|| job.summary(), |trees| Ok(trees[0].total.clone()))?;
    let mut full = fit_all_rows(&job, summary, grid)?;
    let complete = (full.path.end == PathEnd::Complete).then(|| full.path.last());
    let (projection, served) = projection(&mut full).unzip();
    let projection = projection.map(Arc::new);
    let trees = known.map_or_else(|| trees(&mut job, projection.is_some()), Ok)?;
    // A plateau is followed to where the shrinkage ends, unless that would take a large factorisation of each split.
    let effort = Effort {
        plateau_floor: served.flatten().into_iter().chain(complete).fold(0.0, f64::max),
        ..effort(&full, resamplings)
    };
    let capacity = capacity(&job, grid, resamplings);
    let solver = |(resampling, tree)| {
        let mut solver = SeparateSplits::new(&job, resampling, tree, capacity);
        solver.projection = projection.clone();
        solver
    };
    Ok((full, resamplings.iter().zip(trees).map(solver).collect(), effort))
}

/// The plan's projection, if it can serve the path. That then ends once it is past its best, since the least
/// penalties take the longest. Where factorising each split would take long, it also ends at the least penalty that
/// the projection serves, which is returned.
fn projection<'a>(full: &mut LeastSquaresFit<'a>) -> Option<(Projection<'a>, Option<f64>)> {
    let (job, solver, size) = (&full.job, &full.solver, Size::of(full.job.problem));
    let (plan, normal) = (job.route.projection?, solver.normal_equations()?.clone());
    let (scaling, mut path) = (solver.basis.scaling.clone(), full.path.clone());
    let spectrum = ExpectedSpectrum::new(&normal, size.rows, plan.lacking, job.control);
    let least = (size.order() > DIRECT_ORDER)
        .then(|| rounded(scaling.lambda(ROUNDING_MARGIN * spectrum.least_shift(spectrum.least))));
    if job.is_open_ended && plan.ends_early {
        let best = solver.overfitted_from(&log_spaced(path.lambdas[0], path.last(), GCV_PENALTIES));
        // Below the least eigenvalue, further penalties cost nothing more.
        let best = best.filter(|&lambda| scaling.shift(lambda) > spectrum.least);
        path = path
            .ending_by(best.map_or(0.0, rounded), PathEnd::Overfitted { possible_fall: 0.0 })
            .ending_by(least.unwrap_or(0.0), PathEnd::Budget);
    }
    let projection = Projection::new(
        job.data.as_ref()?,
        scaling,
        normal,
        spectrum,
        path.last(),
        plan,
        job.control,
    )?;
    full.path = path;
    Some((projection, least))
}

/// Finds out whether the route will do before any split is paid for.
fn fit_all_rows<'a>(job: &Job<'a>, summary: Summary, grid: &Grid) -> Attempt<LeastSquaresFit<'a>> {
    let fit = |summary: Summary| {
        let mut fit = LeastSquaresFit::of_summary(job.clone(), summary, grid)?;
        fit.solver.degrees_of_freedom(&[fit.path.last()])?;
        Ok(fit)
    };
    // Only this fit needs the exact rank. Splits that can be refined keep their cross-products.
    let splits_can_refine = summary.form == Form::Cross
        && are_rows_useful(&summary)
        && job.route.row_svd != RowSvd::Never;
    match fit(summary) {
        Err(Stop::Shortfall(Shortfall::IllConditioned)) if splits_can_refine => {
            fit(job.clone().summary_as(Form::Factor)?)
        }
        outcome => outcome,
    }
}

/// For each resampling. Training sets are cached only if later batches will come, and memory allows.
fn capacity(job: &Job<'_>, grid: &Grid, resamplings: &[Resampling]) -> Capacity {
    let Capacity { workers, cached } = job.route.capacity;
    let has_batches = grid.count() > job.route.batch_size || matches!(grid, Grid::Default { .. });
    let cache = CACHED_MATRICES * cached as f64 * Size::of(job.problem).square();
    let is_cached = has_batches && cached > 0 && fits(job.route.memory + cache);
    Capacity { workers, cached: if is_cached { cached / resamplings.len() } else { 0 } }
}

fn effort(full: &LeastSquaresFit<'_>, resamplings: &[Resampling]) -> Effort {
    let (job, path, scaling) = (&full.job, &full.path, &full.solver.basis.scaling);
    let splits: usize = resamplings.iter().map(|resampling| resampling.splits.len()).sum();
    let effort = match job.route.capacity.cached {
        cached if cached == splits => Effort::CHEAP,
        0 => Effort::EXPENSIVE,
        _ => Effort { first_batch: FINE_BATCH, ..Effort::EXPENSIVE },
    };
    let reach = if path.end == PathEnd::Budget { ITERATIVE_REACH } else { 0.0 };
    let is_graded = scaling.trace() > GRADED * scaling.least_squared_norm();
    Effort {
        floor: job.least_lambda.max(reach * path.last()),
        ends_at_shortfall: is_graded || !job.has_direct_fallback,
        ..full.affordable(effort)
    }
}
