//! Newton's method on each training set.

use super::continuation::{Continuation, Parameters, WarmStart, solve_from};
use super::coordinates::Coordinates;
use super::fit::NewtonFit;
use super::rescaled::RightVectors;
use super::setup::SAFE_PENALTY;
use crate::data::partition::Partition;
use crate::data::split::{Resampling, Split};
use crate::data::summary::tree::SummaryTree;
use crate::design::scaling::Scaling;
use crate::error::{Error, Result};
use crate::runtime::memory::{fits, require};
use crate::runtime::parallel::map_bounded;
use crate::solve::attempt::Attempt;
use crate::solve::batch::Batch;
use crate::solve::least_squares::splits::separate::SeparateSplits;
use crate::solve::pass::{HeldOut, score_likelihood};
use crate::solve::plan::cost::{HessianForm, Size};
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, Effort, PathSolver, SplitSolver, TestLosses};
use std::sync::{Arc, OnceLock};

/// The numbers that the training sets cached between batches may hold.
const CACHE_NUMBERS: usize = 200_000_000;
/// One on shared columns holds its weights, and about so many solutions.
const CACHED_SOLUTIONS: usize = 100;
/// More training sets than this would not make the products any wider.
const MAX_TOGETHER: usize = 32;
/// One on its own components holds so many copies of them, and so many numbers for each predictor.
const COMPONENT_NUMBERS: (usize, usize) = (3, 6);

pub struct NewtonSplits<'a> {
    job: Job<'a>,
    resampling: &'a Resampling,
    partition: &'a Partition,
    origin: Origin<'a>,
    capacity: Capacity,
    together: usize,
    /// For each split, whether its training set has no optimum at any penalty.
    is_separated: Vec<OnceLock<bool>>,
}

pub struct TrainingPath<'a> {
    /// The split's position.
    index: usize,
    continuation: Continuation<'a>,
    /// Whether its coordinates are near enough to the full fit's to start from that.
    is_borrowing: bool,
    /// At the penalties of the present batch; none if the training set has no optimum.
    solutions: Vec<Parameters>,
}

/// Where a training set's coordinates come from.
enum Origin<'a> {
    /// The full fit's columns, and each training set's moments.
    Shared(Arc<Coordinates<'a>>, Arc<SummaryTree>),
    /// The full fit's principal components where their right vectors are given and serve, and otherwise the
    /// training set's own.
    Components(Box<SeparateSplits<'a>>, Arc<Coordinates<'a>>, Option<Arc<RightVectors>>),
}

impl<'a> NewtonSplits<'a> {
    /// One for each resampling, and the search that they can serve.
    pub fn for_each(
        full: &NewtonFit<'a>,
        resamplings: &'a [Resampling],
    ) -> Result<(Vec<Self>, Effort)> {
        let (job, continuation, mut effort) = (&full.job, &full.continuation, full.effort(None));
        // Only the penalty moves a wide training set from a start that fits its test rows, so it must not be lost
        // in rounding.
        let (safe, solver) =
            (SAFE_PENALTY * continuation.null_lambda, continuation.coordinates.solver());
        let shared = solver.filter(|_| job.route.shares_components && full.path().last() >= safe);
        let vectors =
            shared.and_then(|solver| RightVectors::new(solver, job.control)).map(Arc::new);
        let has_wide_columns = solver.is_none()
            && continuation.form != HessianForm::Diagonal
            && Size::of(job.problem).is_wide;
        if vectors.is_some() || has_wide_columns {
            effort.floor = effort.floor.max(safe);
        }
        let solver = |resampling| Self::new(full, resampling, resamplings.len(), vectors.clone());
        Ok((resamplings.iter().map(solver).collect::<Result<_>>()?, effort))
    }

    /// `resampling` is one of so many `repeats`.
    fn new(
        full: &NewtonFit<'a>,
        resampling: &'a Resampling,
        repeats: usize,
        vectors: Option<Arc<RightVectors>>,
    ) -> Result<Self> {
        let is_shared = vectors.is_some() || !full.continuation.coordinates.are_principal();
        let (mut job, coordinates) = (full.job.clone(), &full.continuation.coordinates);
        let partition = resampling.partition().ok_or(Error::NeedsRows)?;
        let (nrows, ncols) = (coordinates.design.nrows(), coordinates.design.ncols());
        let (origin, size) = if coordinates.are_principal() {
            let tree = job.tree(resampling, false)?;
            let own = SeparateSplits::new(&job, resampling, tree, job.route.capacity);
            let (copies, per_predictor) = COMPONENT_NUMBERS;
            (
                Origin::Components(Box::new(own), coordinates.clone(), vectors),
                copies * nrows * ncols + per_predictor * job.rows()?.ncols(),
            )
        } else {
            let tree = job.tree(resampling, true)?;
            (
                Origin::Shared(coordinates.clone(), tree),
                nrows + CACHED_SOLUTIONS * ncols * job.problem.family.outputs(),
            )
        };
        // Where memory is short, fewer training sets are fitted at once and none is cached.
        let splits = resampling.splits.len();
        let each = size as f64 + full.continuation.batch_memory(full.batch_size());
        let needed = |workers: usize, cached: usize| {
            job.route.memory + workers as f64 * each + (cached * repeats * size) as f64
        };
        require(needed(1, 0));
        let most = rayon::current_num_threads().min(splits);
        let workers = (2..=most).rfind(|&workers| fits(needed(workers, 0))).unwrap_or(1);
        let cached = splits.min(CACHE_NUMBERS / size / repeats);
        let capacity =
            Capacity { workers, cached: if fits(needed(workers, cached)) { cached } else { 0 } };
        let together = if is_shared { (CACHE_NUMBERS / size).clamp(1, MAX_TOGETHER) } else { 1 };
        let together = if fits(needed(1, together)) { together } else { 1 };
        let is_separated = vec![OnceLock::new(); splits];
        Ok(Self { job, resampling, partition, origin, capacity, together, is_separated })
    }
}

impl<'a> SplitSolver for NewtonSplits<'a> {
    type Shared = Vec<WarmStart>;
    type Trained = TrainingPath<'a>;

    fn name(&self) -> &'static str {
        if self.together > 1 { "splits together" } else { "separate splits" }
    }

    fn resampling(&self) -> &Resampling {
        self.resampling
    }

    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn train(&self, index: usize) -> Attempt<Self::Trained> {
        let (Self { job, partition, .. }, split) = (self, &self.resampling.splits[index]);
        let (data, problem, train) =
            (&*split.weighted(job.rows()?, partition), job.problem, partition.rows(&split.train));
        let scaling = |tree: &SummaryTree| {
            let summary = tree.summary(&split.train, data, partition, job.control);
            Scaling::new(&problem.model, &summary, &summary.moments)
        };
        let (coordinates, own, is_borrowing) = match &self.origin {
            Origin::Shared(coordinates, tree) => (coordinates.clone(), scaling(tree)?, true),
            Origin::Components(splits, full, vectors) => {
                let own = scaling(&splits.tree)?;
                match vectors
                    .as_ref()
                    .and_then(|vectors| vectors.rescaling(full.scaling(), &own, job.control))
                {
                    Some(rescaling) => {
                        (Arc::new(Coordinates::rescaled(full, rescaling, job.control)), own, true)
                    }
                    None => {
                        let (solver, sets) =
                            (splits.solver(index, None)?, (&train, &partition.rows(&split.test)));
                        let coordinates = Coordinates::principal(
                            solver,
                            data,
                            sets,
                            problem.has_intercept(),
                            job.control,
                        );
                        let own = coordinates.scaling().clone();
                        (Arc::new(coordinates), own, false)
                    }
                }
            }
        };
        let per_lambda = coordinates.penalties(&own);
        let continuation =
            Continuation::new(job, coordinates, per_lambda, data.weights_within(&train));
        Ok(TrainingPath { index, continuation, is_borrowing, solutions: Vec::new() })
    }

    fn together(&self) -> usize {
        self.together
    }

    fn solve(
        &self,
        trained: &mut [&mut Self::Trained],
        starts: &Vec<WarmStart>,
        lambdas: &[f64],
    ) -> Attempt<()> {
        let has_optimum =
            |set: &&mut &mut Self::Trained| self.is_separated[set.index].get() != Some(&true);
        let (borrowing, own): (Vec<_>, Vec<_>) =
            trained.iter_mut().filter(has_optimum).partition(|set| set.is_borrowing);
        let (sets, slots): (Vec<_>, Vec<_>) =
            borrowing.into_iter().map(|set| (&mut set.continuation, &mut set.solutions)).unzip();
        let workers = self.capacity.workers.min(self.together);
        slots
            .into_iter()
            .zip(solve_from(sets, lambdas, starts, workers)?)
            .for_each(|(slot, found)| *slot = found);
        let alone = |set: &mut &mut Self::Trained| {
            set.continuation
                .solve(lambdas)
                .map(|optima| set.solutions = optima.into_iter().map(|at| at.theta).collect())
        };
        map_bounded(own.into_iter(), workers, &alone)?;
        Ok(())
    }

    fn test(
        &self,
        split: &Split,
        set: &mut Self::Trained,
        batch: Batch<'_>,
    ) -> Attempt<TestLosses> {
        let (continuation, solutions) = (&set.continuation, std::mem::take(&mut set.solutions));
        let is_separated = || continuation.separation(&solutions[0], batch.lambdas[0]).is_some();
        if *self.is_separated[set.index].get_or_init(is_separated) {
            return Ok(TestLosses { moments: None, unscored_rows: 0 });
        }
        let valid = |(theta, &lambda)| continuation.within_range(theta, lambda);
        let solutions =
            solutions.into_iter().zip(batch.lambdas).map(valid).collect::<Attempt<Vec<_>>>()?;
        let held_out = HeldOut {
            design: continuation.coordinates.design.as_ref(),
            training: &continuation.weights,
            theta: continuation.as_path(&solutions),
            models: &|penalties| continuation.models(&self.job, &solutions[penalties]),
        };
        Ok(score_likelihood(&self.job, self.partition, split, &held_out, batch)?)
    }
}
