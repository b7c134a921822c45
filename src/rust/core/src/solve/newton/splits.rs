//! Newton's method on each training set.

use super::continuation::{Continuation, Parameters, WarmStart};
use super::coordinates::Coordinates;
use super::fit::NewtonFit;
use crate::data::moments::Moments;
use crate::data::partition::Partition;
use crate::data::split::{Resampling, Split};
use crate::data::summary::Form;
use crate::data::summary::tree::SummaryTree;
use crate::design::predict::predict_rows;
use crate::design::scaling::Scaling;
use crate::error::{Error, Result};
use crate::family::measure::TestSet;
use crate::penalty::layout::PathLayout;
use crate::runtime::memory::{fits, require};
use crate::solve::attempt::Attempt;
use crate::solve::batch::Batch;
use crate::solve::least_squares::splits::separate::SeparateSplits;
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, PathSolver, SplitSolver, TestLosses};
use std::sync::{Arc, OnceLock};

/// The numbers that the training sets cached between batches may hold.
const CACHE_NUMBERS: usize = 200_000_000;
/// One on shared columns holds its weights, and about so many solutions.
const CACHED_SOLUTIONS: usize = 100;
/// One on its own components holds so many copies of them, and so many numbers for each predictor.
const COMPONENT_NUMBERS: (usize, usize) = (3, 6);
/// The linear predictors that are scored at a time, and the limits on their penalties.
const SCORED_NUMBERS: usize = 2_000_000;
const SCORED_PENALTIES: (usize, usize) = (4, 128);

pub struct NewtonSplits<'a> {
    job: Job<'a>,
    resampling: &'a Resampling,
    partition: &'a Partition,
    origin: Origin<'a>,
    capacity: Capacity,
    /// For each split, whether its training set has no optimum at any penalty.
    is_separated: Vec<OnceLock<bool>>,
}

/// Where a training set's coordinates come from.
enum Origin<'a> {
    /// The full fit's columns, and each training set's moments.
    Shared(Arc<Coordinates<'a>>, SummaryTree),
    /// Its own principal components.
    Own(Box<SeparateSplits<'a>>),
}

impl<'a> NewtonSplits<'a> {
    /// `resampling` is one of so many `repeats`.
    pub fn new(full: &NewtonFit<'a>, resampling: &'a Resampling, repeats: usize) -> Result<Self> {
        let (mut job, coordinates) = (full.job.clone(), &full.continuation.coordinates);
        let partition = resampling.partition().ok_or(Error::NeedsRows)?;
        let (nrows, ncols) = (coordinates.design.nrows(), coordinates.design.ncols());
        let (origin, size) = if coordinates.are_principal() {
            let tree = job.tree(resampling)?;
            let own = SeparateSplits::new(&job, resampling, tree, job.route.capacity);
            let (copies, per_predictor) = COMPONENT_NUMBERS;
            (
                Origin::Own(Box::new(own)),
                copies * nrows * ncols + per_predictor * job.rows()?.ncols(),
            )
        } else {
            let tree = SummaryTree::of_rows(job.rows()?, partition, Form::Diagonal, job.control);
            (Origin::Shared(coordinates.clone(), tree), nrows + CACHED_SOLUTIONS * ncols)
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
        let is_separated = vec![OnceLock::new(); splits];
        Ok(Self { job, resampling, partition, origin, capacity, is_separated })
    }

    /// Scores the `solutions` at the penalties of `batch`.
    fn score(
        &self,
        split: &Split,
        continuation: &Continuation<'_>,
        solutions: &[Parameters],
        batch: Batch<'_>,
    ) -> Result<TestLosses> {
        let (data, family, control) = (self.job.rows()?, continuation.family, self.job.control);
        let rows = self.partition.rows(&split.test);
        let positions = family.predictable(&data.positions(&rows), &continuation.weights);
        let weights: Vec<f64> = positions.iter().map(|&i| data.weight(data.rows[i])).collect();
        let test = TestSet { rows: &positions, weights: &weights, training: &continuation.weights };
        let together = (SCORED_NUMBERS / (family.outputs() * data.rows.len()))
            .clamp(SCORED_PENALTIES.0, SCORED_PENALTIES.1);
        let (mut losses, mut first_column) = (Vec::new(), batch.first_column);
        for solutions in solutions.chunks(together) {
            if let Some(predictions) = batch.predictions {
                let models = continuation.models(&self.job, solutions)?;
                for rows in [rows.clone(), self.partition.weightless(&split.test)] {
                    let values = predict_rows(data.x, rows.clone(), &models, control);
                    predictions.record(&rows, first_column, values.as_ref());
                }
                first_column += models.intercepts.len();
            }
            let (eta, layout) =
                (continuation.eta(solutions), PathLayout::new(solutions.len(), family.outputs()));
            let score = |k| {
                control.step(0);
                family.score(batch.measure, eta.get(.., layout.columns(k)), test)
            };
            losses.extend((0..solutions.len()).filter(|_| !positions.is_empty()).map(score));
        }
        let losses: Option<Vec<Moments>> = losses.into_iter().collect();
        let moments = losses.and_then(|losses| losses.into_iter().reduce(Moments::beside));
        Ok(TestLosses { moments, unscored_rows: rows.len() - positions.len() })
    }
}

impl<'a> SplitSolver for NewtonSplits<'a> {
    type Shared = Vec<WarmStart>;
    /// With the split's position.
    type Trained = (usize, Continuation<'a>);

    fn name(&self) -> &'static str {
        "separate splits"
    }

    fn resampling(&self) -> &Resampling {
        self.resampling
    }

    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn train(&self, index: usize) -> Attempt<Self::Trained> {
        let (Self { job, partition, .. }, split) = (self, &self.resampling.splits[index]);
        let (data, problem, train) = (job.rows()?, job.problem, partition.rows(&split.train));
        let (coordinates, per_lambda) = match &self.origin {
            Origin::Shared(coordinates, tree) => {
                let summary = tree.summary(&split.train, data, partition, job.control);
                let own = Scaling::new(&problem.model, &summary, &summary.moments)?;
                (coordinates.clone(), coordinates.penalties(&own))
            }
            Origin::Own(splits) => {
                let (solver, sets) = (splits.train(index)?, (&train, &partition.rows(&split.test)));
                let own = Coordinates::principal(
                    solver,
                    data,
                    sets,
                    problem.has_intercept(),
                    job.control,
                );
                let per_lambda = own.penalties(own.scaling());
                (Arc::new(own), per_lambda)
            }
        };
        Ok((index, Continuation::new(job, coordinates, per_lambda, data.weights_within(&train))))
    }

    fn test(
        &self,
        split: &Split,
        (index, continuation): &mut Self::Trained,
        starts: &Vec<WarmStart>,
        batch: Batch<'_>,
    ) -> Attempt<TestLosses> {
        let (is_separated, undefined) =
            (&self.is_separated[*index], TestLosses { moments: None, unscored_rows: 0 });
        if is_separated.get() == Some(&true) {
            return Ok(undefined);
        }
        let solutions = match self.origin {
            Origin::Shared(..) => continuation.solve_from(batch.lambdas, starts)?,
            Origin::Own(_) => {
                continuation.solve(batch.lambdas)?.into_iter().map(|at| at.theta).collect()
            }
        };
        if *is_separated.get_or_init(|| continuation.is_separated(&solutions[0], batch.lambdas[0]))
        {
            return Ok(undefined);
        }
        Ok(self.score(split, continuation, &solutions, batch)?)
    }
}
