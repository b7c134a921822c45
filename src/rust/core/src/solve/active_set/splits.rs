//! The elastic net on each training set.

use super::fit::{ActiveSetFit, lock, reads_rows};
use super::training::{Loss, SparsePath, Trainer, TrainingSet};
use crate::data::moments::Moments;
use crate::data::split::{Resampling, Split};
use crate::data::summary::Form;
use crate::data::summary::tree::SummaryTree;
use crate::data::{Data, RowList};
use crate::design::basis::Basis;
use crate::design::streamed::Streamed;
use crate::design::{Design, with_ones};
use crate::penalty::layout::add_at_each_penalty;
use crate::penalty::path::Grid;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::reduce;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::batch::Batch;
use crate::solve::least_squares::splits::from_summary::mean_squares;
use crate::solve::pass::{HeldOut, score_likelihood};
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, SplitSolver, TestLosses};
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// More training sets than this would not make the products any wider.
const MAX_TOGETHER: usize = 32;

pub struct ActiveSetSplits<'a> {
    trainer: Arc<Trainer<'a>>,
    full: Arc<Mutex<TrainingSet>>,
    resampling: &'a Resampling,
    tree: Arc<SummaryTree>,
    capacity: Capacity,
}

/// The fit to all the rows, and a solver for each resampling.
pub fn prepare<'a>(
    mut job: Job<'a>,
    grid: &Grid,
    resamplings: &'a [Resampling],
) -> Attempt<(ActiveSetFit<'a>, Vec<ActiveSetSplits<'a>>)> {
    let is_diagonal = reads_rows(&job);
    let trees: Vec<_> = resamplings
        .iter()
        .map(|resampling| job.tree(resampling, is_diagonal))
        .collect::<Result<_, _>>()?;
    let capacity =
        Capacity { cached: job.route.capacity.cached / resamplings.len(), ..job.route.capacity };
    let full = ActiveSetFit::of_summary(job, trees[0].total.clone(), grid)?;
    let solver = |(resampling, tree)| ActiveSetSplits {
        trainer: full.trainer.clone(),
        full: full.set.clone(),
        resampling,
        tree,
        capacity,
    };
    let solvers = resamplings.iter().zip(trees).map(solver).collect();
    Ok((full, solvers))
}

impl ActiveSetSplits<'_> {
    fn score_residuals(
        &self,
        data: &Data<'_>,
        rows: &RowList,
        path: &SparsePath,
        batch: Batch<'_>,
    ) -> Moments {
        let control = self.trainer.job.control;
        let z =
            with_ones(data, rows.clone(), path.intercept, path.scaling.penalised.clone(), control);
        let y = Streamed::new(data, rows.clone(), 0, path.scaling.responses.clone());
        let part = |span: Range<usize>| {
            let mut residuals = zeros(span.len(), path.theta.ncols());
            z.write_product(span.clone(), path.theta.as_ref(), residuals.as_mut(), control);
            residuals *= -1.0;
            add_at_each_penalty(
                residuals.as_mut(),
                y.block(span.clone(), 0..data.responses(), control).as_ref(),
            );
            batch.score_residuals(residuals.as_ref(), &rows[span], data)
        };
        reduce(0..rows.len(), z.block_rows(), &part, &Moments::merged)
    }

    fn score_least_squares(
        &self,
        split: &Split,
        path: &SparsePath,
        batch: Batch<'_>,
    ) -> Attempt<Moments> {
        let (job, resampling) = (&self.trainer.job, self.resampling);
        let is_summarised =
            self.tree.total.form != Form::Diagonal && batch.needs_only_squares(resampling, split);
        let summary = is_summarised.then(|| self.tree.stored(&split.test, job.control)).flatten();
        let basis =
            Basis::new(path.scaling.clone(), None, job.problem.model.intercept, 0, job.control)?;
        if let Some(losses) = summary.and_then(|summary| {
            mean_squares(&summary, &basis, path.theta.as_ref(), batch.pooled, job.control)
        }) {
            return Ok(losses);
        }
        let (data, partition) =
            job.data.as_ref().zip(resampling.partition()).ok_or(Shortfall::IllConditioned)?;
        let (data, weightless) =
            (&split.weighted(data, partition), partition.weightless(&split.test));
        if batch.predictions.is_some() && !weightless.is_empty() {
            self.score_residuals(data, &weightless, path, batch);
        }
        Ok(self.score_residuals(data, &partition.rows(&split.test), path, batch))
    }
}

impl SplitSolver for ActiveSetSplits<'_> {
    type Shared = ();
    /// With the split's position.
    type Trained = (usize, TrainingSet);

    fn name(&self) -> &'static str {
        if self.together() > 1 { "splits together" } else { "separate splits" }
    }

    fn resampling(&self) -> &Resampling {
        self.resampling
    }

    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn train(&self, index: usize) -> Attempt<Self::Trained> {
        let split @ Split { train, .. } = &self.resampling.splits[index];
        let job = self.trainer.job.for_split(self.resampling, split);
        let rows = job.data.as_ref().zip(self.resampling.partition());
        let summary = match rows {
            Some((data, partition)) => self.tree.summary(train, data, partition, job.control),
            None => self.tree.stored(train, job.control).expect("each group has its summary"),
        };
        let weights = || {
            let (data, partition) = rows.expect("it reads rows");
            data.weights_within(&partition.rows(train))
        };
        Ok((index, self.trainer.training_set(&summary, weights)))
    }

    fn together(&self) -> usize {
        if self.trainer.rows.is_some() { MAX_TOGETHER } else { 1 }
    }

    fn solve(&self, trained: &mut [&mut Self::Trained], (): &(), lambdas: &[f64]) -> Attempt<()> {
        let mut full = (trained[0].0 == 0).then(|| lock(&self.full));
        self.trainer.solve(
            trained.iter_mut().map(|(_, set)| set).chain(full.as_deref_mut()).collect(),
            lambdas,
        )
    }

    fn test(
        &self,
        split: &Split,
        (_, set): &mut Self::Trained,
        batch: Batch<'_>,
    ) -> Attempt<TestLosses> {
        let (trainer, path) = (&self.trainer, set.path(batch.lambdas));
        let (Some(rows), Loss::Weights(training), false) =
            (&trainer.rows, &set.loss, trainer.job.problem.family.is_least_squares())
        else {
            return Ok(self.score_least_squares(split, &path, batch)?.into());
        };
        if set.solution(f64::INFINITY).separation.is_some() {
            return Ok(TestLosses { moments: None, unscored_rows: 0 });
        }
        let (data, control) = (&rows.data, trainer.job.control);
        let held_out = HeldOut {
            design: &*with_ones(
                data,
                data.rows.clone(),
                path.intercept,
                path.scaling.penalised.clone(),
                control,
            ),
            training,
            theta: rows.convert(path.theta, false),
            models: &|penalties| trainer.models(set, &batch.lambdas[penalties], &data.units),
        };
        let partition = self.resampling.partition().expect("a likelihood has its rows");
        Ok(score_likelihood(&trainer.job, partition, split, &held_out, batch)?)
    }
}
