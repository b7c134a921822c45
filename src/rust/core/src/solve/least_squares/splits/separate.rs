//! A solver of its own for each training set, whose summary is merged from those of its groups.

use super::from_summary::mean_squares;
use crate::data::moments::Moments;
use crate::data::partition::Partition;
use crate::data::split::{Resampling, Split};
use crate::data::summary::Form;
use crate::data::summary::pass::summarise;
use crate::data::summary::tree::SummaryTree;
use crate::data::{Data, RowList};
use crate::design::Design;
use crate::design::sample::Sample;
use crate::family::measure::Measure;
use crate::runtime::parallel::reduce;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::batch::Batch;
use crate::solve::least_squares::training::{LeastSquares, TestSolution, TrainingSet};
use crate::solve::plan::cost::are_rows_useful;
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, SplitSolver, TestLosses};
use faer::MatRef;
use std::borrow::Cow;
use std::ops::Range;

/// With more than one response for so many predictors, the responses make a test set's summary
/// larger than its rows.
const PREDICTORS_PER_RESPONSE: usize = 4;

pub struct SeparateSplits<'a> {
    job: Job<'a>,
    resampling: &'a Resampling,
    tree: SummaryTree,
    capacity: Capacity,
    /// The moments that set every training set's scales, where those are not its own.
    pub reference: Option<&'a Moments>,
}

impl<'a> SeparateSplits<'a> {
    pub fn new(
        job: &Job<'a>,
        resampling: &'a Resampling,
        tree: SummaryTree,
        capacity: Capacity,
    ) -> Self {
        Self { job: job.clone(), resampling, tree, capacity, reference: None }
    }

    /// `None` where only the groups' summaries are known.
    fn rows(&self) -> Option<(&Data<'a>, &'a Partition)> {
        self.job.data.as_ref().zip(self.resampling.partition())
    }

    /// The squared error of a path `b` from the test set's summary, where that is stored and accurate.
    fn score_summary(
        &self,
        split: &Split,
        solver: &LeastSquares<'_>,
        b: MatRef<'_, f64>,
        batch: Batch<'_>,
    ) -> Option<Moments> {
        let summary = self.tree.stored(&split.test, self.job.control)?;
        mean_squares(&summary, solver, b, batch.pooled)
    }

    fn score_rows(
        &self,
        (data, partition): (&Data<'a>, &Partition),
        split: &Split,
        solver: &mut LeastSquares<'a>,
        batch: Batch<'_>,
    ) -> Attempt<Moments> {
        let score =
            |solver: &LeastSquares<'_>, b: MatRef<'_, f64>, sample: &Sample<'_>, rows: &RowList| {
                let regression = solver.on(sample);
                let part = |span: Range<usize>| {
                    batch.score_residuals(
                        regression.residuals(span.clone(), b).as_ref(),
                        &rows[span],
                        data,
                    )
                };
                reduce(0..rows.len(), regression.z().block_rows(), &part, &Moments::merged)
            };
        let weightless = partition.weightless(&split.test);
        if batch.predictions.is_some() && !weightless.is_empty() {
            let (b, _) = solver.solve(batch.lambdas)?;
            score(solver, b.as_ref(), &solver.sample_of(data, &weightless), &weightless);
        }
        let rows = partition.rows(&split.test);
        let sample = solver.sample_of(data, &rows);
        let b = match solver.solve_for(batch.lambdas, &sample)? {
            TestSolution::Residuals(r) => {
                return Ok(batch.score_residuals(r.as_ref(), &rows, data));
            }
            TestSolution::Slopes(b) => b,
        };
        let has_many_responses =
            data.responses() > (data.x.ncols() / PREDICTORS_PER_RESPONSE).max(1);
        let needs_rows = self.tree.total.form == Form::Diagonal
            || self.resampling.is_scored_by_row
            || batch.measure == Measure::Absolute
            || batch.predictions.is_some()
            || (has_many_responses && rows.len() < 2 * data.ncols());
        let from_summary =
            (!needs_rows).then(|| self.score_summary(split, solver, b.as_ref(), batch));
        Ok(from_summary.flatten().unwrap_or_else(|| score(solver, b.as_ref(), &sample, &rows)))
    }
}

impl<'a> SplitSolver for SeparateSplits<'a> {
    type Shared = ();
    type Trained = LeastSquares<'a>;

    fn name(&self) -> &'static str {
        "separate splits"
    }

    fn resampling(&self) -> &Resampling {
        self.resampling
    }

    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn train(&self, index: usize) -> Attempt<LeastSquares<'a>> {
        let (Self { job, tree, .. }, Split { train, test }) =
            (self, &self.resampling.splits[index]);
        let summary = match self.rows() {
            None => tree.stored(train, job.control).expect("each group has its summary"),
            // The training set is wide, though all the rows are not.
            Some((data, partition)) if job.form_for(partition.count(train)) != tree.total.form => {
                Cow::Owned(summarise(data, &partition.rows(train), Form::Diagonal, job.control))
            }
            Some((data, partition)) => tree.summary(train, data, partition, job.control),
        };
        let partition = self.resampling.partition().filter(|_| are_rows_useful(&summary));
        let set = TrainingSet {
            summary: &summary,
            reference: self.reference.unwrap_or(&summary.moments),
            rows: partition.map(|partition| partition.rows(train)),
            test_rows: partition.map(|partition| partition.rows(test)),
        };
        LeastSquares::new(job, set, job.route.split_aim)
    }

    fn test(
        &self,
        split: &Split,
        solver: &mut LeastSquares<'a>,
        (): &(),
        batch: Batch<'_>,
    ) -> Attempt<TestLosses> {
        if let Some(rows) = self.rows() {
            return Ok(self.score_rows(rows, split, solver, batch)?.into());
        }
        let (b, _) = solver.solve(batch.lambdas)?;
        let losses = self.score_summary(split, solver, b.as_ref(), batch);
        Ok(losses.ok_or(Shortfall::IllConditioned)?.into())
    }
}
