//! Least squares on the splits: in lockstep where the plan says so and that converges, and otherwise
//! each on its own.

mod from_summary;
pub mod separate;

use super::fit::LeastSquaresFit;
use crate::data::split::Resampling;
use crate::data::summary::{Form, Summary};
use crate::penalty::path::{Grid, PathEnd};
use crate::runtime::memory::fits;
use crate::solve::attempt::{Attempt, Shortfall, Stop};
use crate::solve::krylov::lockstep::Lockstep;
use crate::solve::plan::RowSvd;
use crate::solve::plan::cost::{Size, are_rows_useful};
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, Effort};
use separate::SeparateSplits;

/// How far below a path that a budget cut short the search may go.
const ITERATIVE_REACH: f64 = 1e-4;
/// From this ratio of squared column norms a factorisation takes Jacobi's method, which is too slow to
/// fall back on for the sake of penalties below the path.
const GRADED: f64 = 1e8;
/// Where each batch factorises again, the default path with two more penalties in each of its 99
/// gaps usually needs no second batch.
const FINE_BATCH: usize = 3 * 99 + 1;
/// The square matrices that a cached training set holds.
const CACHED_MATRICES: f64 = 2.0;

/// A solver for each resampling.
pub enum SplitSolvers<'a> {
    Lockstep(Vec<Lockstep<'a>>),
    Separate(Vec<SeparateSplits<'a>>),
}

/// The fit to all the rows, the solvers of the splits, and the search that they can afford.
pub fn prepare<'a>(
    mut job: Job<'a>,
    grid: &Grid,
    resamplings: &'a [Resampling],
) -> Attempt<(LeastSquaresFit<'a>, SplitSolvers<'a>, Effort)> {
    let mut full = None;
    if let Some(budget) = job.route.lockstep {
        let summary = job.summary()?;
        let fit = fit_all_rows(&job, summary, grid)?;
        let least = if job.is_open_ended { 0.0 } else { fit.path.last() };
        if fit.solver.suits_iteration(least) {
            let iterate = |resampling| Lockstep::new(&job, resampling, least, budget).transpose();
            if let Some(solvers) = resamplings.iter().map(iterate).collect::<Option<Result<_, _>>>()
            {
                let effort = fit.affordable(Effort::CHEAP);
                return Ok((fit, SplitSolvers::Lockstep(solvers?), effort));
            }
        }
        job.control.expect(job.route.work);
        full = Some(fit);
    }
    let trees = resamplings.iter().map(|resampling| job.tree(resampling));
    let trees = trees.collect::<Result<Vec<_>, _>>()?;
    let full = full.map_or_else(|| fit_all_rows(&job, trees[0].total.clone(), grid), Ok)?;
    let (capacity, effort) = (capacity(&job, grid, resamplings), effort(&full, resamplings));
    let solver = |(resampling, tree)| SeparateSplits::new(&job, resampling, tree, capacity);
    Ok((full, SplitSolvers::Separate(resamplings.iter().zip(trees).map(solver).collect()), effort))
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
