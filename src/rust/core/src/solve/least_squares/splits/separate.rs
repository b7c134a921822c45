//! A solver of its own for each training set, whose summary is merged from those of its groups.

use super::from_summary::{mean_squares, pooled_means};
use super::partial_fractions::PartialFractions;
use crate::data::moments::Moments;
use crate::data::partition::Partition;
use crate::data::split::{Resampling, Split};
use crate::data::summary::Form;
use crate::data::summary::pass::summarise;
use crate::data::summary::tree::SummaryTree;
use crate::data::{Data, RowList};
use crate::design::Design;
use crate::design::sample::Sample;
use crate::runtime::parallel::{map_bounded, reduce};
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::batch::Batch;
use crate::solve::krylov::projection::Projection;
use crate::solve::least_squares::training::{LeastSquares, TestSolution, TrainingSet};
use crate::solve::plan::cost::are_rows_useful;
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, SplitSolver, TestLosses};
use faer::MatRef;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// With more than one response for so many predictors, the responses make a test set's summary
/// larger than its rows.
const PREDICTORS_PER_RESPONSE: usize = 4;
/// So many projected splits make the products of a pass wide enough.
const PROJECTED_TOGETHER: usize = 12;

pub struct SeparateSplits<'a> {
    job: Job<'a>,
    resampling: &'a Resampling,
    pub tree: Arc<SummaryTree>,
    capacity: Capacity,
    /// The moments that set every training set's scales, where those are not its own.
    pub reference: Option<&'a Moments>,
    pub projection: Option<Arc<Projection<'a>>>,
    /// Whether any training set has been factorised.
    has_factorised: AtomicBool,
}

pub struct TrainedSplit<'a> {
    /// Its position in the resampling.
    index: usize,
    solver: LeastSquares<'a>,
    /// With the test set's number of rows and their total weight.
    fractions: Option<(PartialFractions, usize, f64)>,
}

impl<'a> SeparateSplits<'a> {
    pub fn new(
        job: &Job<'a>,
        resampling: &'a Resampling,
        tree: Arc<SummaryTree>,
        capacity: Capacity,
    ) -> Self {
        Self {
            job: job.clone(),
            resampling,
            tree,
            capacity,
            reference: None,
            projection: None,
            has_factorised: AtomicBool::new(false),
        }
    }

    /// `None` where only the groups' summaries are known.
    fn rows(&self) -> Option<(&Data<'a>, &'a Partition)> {
        self.job.data.as_ref().zip(self.resampling.partition())
    }

    /// The solver of the split at `index`.
    pub fn solver(
        &self,
        index: usize,
        projection: Option<&Projection<'a>>,
    ) -> Attempt<LeastSquares<'a>> {
        let (tree, split @ Split { train, test, .. }) =
            (&self.tree, &self.resampling.splits[index]);
        let job = &self.job.for_split(self.resampling, split);
        let summary = match job.data.as_ref().zip(self.resampling.partition()) {
            None => tree.stored(train, job.control).expect("each group has its summary"),
            Some((data, partition)) => match job.form_for(partition.count(train)) {
                // As where the training set is wide, though all the rows are not.
                form if form != tree.total.form && projection.is_none() => {
                    Cow::Owned(summarise(data, &partition.rows(train), form, job.control))
                }
                _ => tree.summary(train, data, partition, job.control),
            },
        };
        let partition = self.resampling.partition().filter(|_| are_rows_useful(&summary));
        let set = TrainingSet {
            summary: &summary,
            reference: self.reference.unwrap_or(&summary.moments),
            rows: partition.map(|partition| partition.rows(train)),
            test_rows: partition.map(|partition| partition.rows(test)),
            is_all_rows: false,
        };
        let Some(projection) = projection else {
            self.has_factorised.store(true, Relaxed);
            return LeastSquares::new(job, set, job.route.split_aim);
        };
        LeastSquares::by_projection(job, set, projection)?
            .map_or_else(|| self.solver(index, None), Ok)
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
        mean_squares(&summary, &solver.basis, b, batch.pooled, self.job.control)
    }

    fn score_fractions(
        &self,
        split: &Split,
        trained: &mut TrainedSplit<'a>,
        batch: Batch<'_>,
    ) -> Option<Moments> {
        let (TrainedSplit { solver, fractions, .. }, control) = (trained, self.job.control);
        let scaling = &solver.basis.scaling;
        let is_suited = self.job.route.has_many_responses
            && solver.has_spectrum()
            && !solver.is_ill_conditioned();
        if !is_suited || !batch.needs_only_squares(self.resampling, split) {
            return None;
        }
        let (fractions, count, weight) = fractions.get_or_insert_with(|| {
            let (sample, count, weight) = match self.rows() {
                Some((data, partition)) => {
                    let rows = partition.rows(&split.test);
                    (
                        Sample::weighted(data, &rows, scaling, control),
                        rows.len(),
                        rows.iter().map(|&row| data.weight(row)).sum(),
                    )
                }
                None => {
                    let summary =
                        self.tree.stored(&split.test, control).expect("each group has its summary");
                    (
                        Sample::of_factor(&summary, scaling),
                        summary.moments.count,
                        summary.moments.weight,
                    )
                }
            };
            (PartialFractions::new(solver, &sample, control), count, weight)
        });
        Some(pooled_means(
            &fractions.squares(&scaling.shifts(batch.lambdas), control)?,
            batch.pooled,
            *count,
            *weight,
        ))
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
            || !batch.needs_only_squares(self.resampling, split)
            || (has_many_responses && rows.len() < 2 * data.ncols());
        let from_summary =
            (!needs_rows).then(|| self.score_summary(split, solver, b.as_ref(), batch));
        Ok(from_summary.flatten().unwrap_or_else(|| score(solver, b.as_ref(), &sample, &rows)))
    }
}

impl<'a> SplitSolver for SeparateSplits<'a> {
    type Shared = ();
    type Trained = TrainedSplit<'a>;

    fn name(&self) -> &'static str {
        if self.has_factorised.load(Relaxed) { "separate splits" } else { "projection" }
    }

    fn resampling(&self) -> &Resampling {
        self.resampling
    }

    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn train(&self, index: usize) -> Attempt<Self::Trained> {
        Ok(TrainedSplit {
            index,
            solver: self.solver(index, self.projection.as_deref())?,
            fractions: None,
        })
    }

    fn together(&self) -> usize {
        if self.projection.is_some() { PROJECTED_TOGETHER } else { 1 }
    }

    /// A projected split that does not converge is factorised after all.
    fn solve(&self, trained: &mut [&mut Self::Trained], (): &(), lambdas: &[f64]) -> Attempt<()> {
        let Some(projection) = &self.projection else { return Ok(()) };
        let systems = trained.iter_mut().filter_map(|split| split.solver.projected(lambdas));
        let is_served = projection.serves(lambdas[lambdas.len() - 1]);
        let mut has_converged =
            if is_served { projection.solve(systems.collect()) } else { Vec::new() }.into_iter();
        let failed = trained
            .iter_mut()
            .filter(|split| split.solver.is_projected() && has_converged.next() != Some(true));
        let factorise = |split: &mut &mut Self::Trained| {
            self.solver(split.index, None).map(|solver| split.solver = solver)
        };
        map_bounded(failed, self.capacity.workers, &factorise)?;
        Ok(())
    }

    fn test(
        &self,
        split: &Split,
        trained: &mut Self::Trained,
        batch: Batch<'_>,
    ) -> Attempt<TestLosses> {
        self.job.control.count_models(batch.lambdas.len());
        if let Some(losses) = self.score_fractions(split, trained, batch) {
            return Ok(losses.into());
        }
        let solver = &mut trained.solver;
        if let Some((data, partition)) = self.rows() {
            let rows = (&*split.weighted(data, partition), partition);
            return Ok(self.score_rows(rows, split, solver, batch)?.into());
        }
        let (b, _) = solver.solve(batch.lambdas)?;
        let losses = self.score_summary(split, solver, b.as_ref(), batch);
        Ok(losses.ok_or(Shortfall::IllConditioned)?.into())
    }
}
