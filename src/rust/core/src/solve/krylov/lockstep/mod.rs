//! Iterates on all the splits of dense data in lockstep, in place of factorising each.
//!
//! Every training set is the same matrix under its own row weights, centres and scales. So one
//! pass, of two thin matrix products, takes a Golub–Kahan step for each split and response. The pass
//! also gives `Z_test V`, which with the bidiagonal predicts the test rows at any penalty.
//! Where it converges on wide data, it is three to four times faster than factorising each split.

mod golub_kahan;
mod pass;

use crate::data::Data;
use crate::data::partition::Partition;
use crate::data::split::{Resampling, Split};
use crate::data::summary::Form;
use crate::data::summary::tree::SummaryTree;
use crate::design::Design;
use crate::design::scaling::Scaling;
use crate::design::streamed::Streamed;
use crate::error::Result;
use crate::linalg::bidiagonal::Accuracy;
use crate::linalg::ritz::TOLERANCE;
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::solve::attempt::Attempt;
use crate::solve::batch::Batch;
use crate::solve::plan::LockstepBudget;
use crate::solve::plan::job::Job;
use crate::solve::solver::{Capacity, SplitSolver, TestLosses};
use faer::Mat;
use golub_kahan::GolubKahan;
use pass::SharedPass;
use rayon::prelude::*;

/// After so many steps and this share of its budget, a run must be on course to end within it.
const GRACE: (f64, f64) = (3.0, 0.15);

pub struct Lockstep<'a> {
    data: Data<'a>,
    resampling: &'a Resampling,
    partition: &'a Partition,
    /// For each split; and within it, for each response.
    scalings: Vec<Scaling>,
    runs: Vec<Vec<GolubKahan>>,
    control: &'a Control,
}

impl<'a> Lockstep<'a> {
    /// Converges for every penalty from `lambda` up; `None` if the budget will not be enough.
    pub fn new(
        job: &Job<'a>,
        resampling: &'a Resampling,
        lambda: f64,
        budget: LockstepBudget,
    ) -> Result<Option<Self>> {
        let (data, model, control) = (job.rows()?, &job.problem.model, job.control);
        let Some(partition) = resampling.partition() else { return Ok(None) };
        let tree = SummaryTree::of_rows(data, partition, Form::Diagonal, control);
        let scaling = |split: &Split| {
            let training = tree.summary(&split.train, data, partition, control);
            Scaling::new(model, &training, &training.moments)
        };
        let scalings: Vec<_> = resampling.splits.par_iter().map(scaling).collect::<Result<_>>()?;
        let Some(mut pass) = SharedPass::new(data, &scalings, &tree.total.moments, model.intercept)
        else {
            return Ok(None);
        };
        let start = |(split, scaling): (&Split, &Scaling)| {
            let weights = data.weights_within(&partition.rows(&split.train));
            let test = data.positions(&partition.rows(&split.test));
            let responses = Streamed::new(data, data.rows.clone(), 0, scaling.responses.clone());
            let y = responses.block(0..weights.len(), 0..responses.ncols(), control);
            let run =
                |k| GolubKahan::new(y.col_as_slice(k), &weights, &test, scaling.shift(lambda));
            (0..responses.ncols()).map(run).collect()
        };
        let mut runs: Vec<Vec<_>> = resampling.splits.iter().zip(&scalings).map(start).collect();
        control.expect(budget.work);
        let has_converged =
            iterate(&mut pass, runs.iter_mut().flatten().collect(), budget, control);
        let data = data.clone();
        Ok(has_converged.then_some(Self { data, resampling, partition, scalings, runs, control }))
    }
}

fn iterate(
    pass: &mut SharedPass<'_>,
    mut runs: Vec<&mut GolubKahan>,
    budget: LockstepBudget,
    control: &Control,
) -> bool {
    for step in 0..budget.steps {
        let left = Mat::from_fn(runs.len(), pass.nrows(), |k, i| runs[k].weighted_left(i));
        let carries: Vec<f64> = runs.iter().map(|run| run.carry).collect();
        let (image, alphas) = pass.step(left.as_ref(), &carries, control);
        for (k, run) in runs.iter_mut().enumerate().filter(|(_, run)| !run.is_final) {
            if !is_on_course(run.advance(alphas[k], image.col_as_slice(k)), step, budget.steps) {
                return false;
            }
        }
        if runs.iter().all(|run| run.is_final) {
            return true;
        }
    }
    false
}

/// The error stays near 1 until the least eigenvalue is found, and then falls geometrically. So an
/// ill-conditioned design is given up on after a small share of the budget.
fn is_on_course(accuracy: Accuracy, step: usize, budget: usize) -> bool {
    let elapsed = ((step as f64 - GRACE.0) / budget as f64 - GRACE.1) / (1.0 - GRACE.1);
    match accuracy {
        Accuracy::Final => true,
        Accuracy::Within(error) => elapsed <= 0.0 || error <= TOLERANCE.powf(elapsed),
        Accuracy::Unattainable => false,
    }
}

impl SplitSolver for Lockstep<'_> {
    type Shared = ();
    /// The split's position: its work is done.
    type Trained = usize;

    fn name(&self) -> &'static str {
        "lockstep"
    }

    fn resampling(&self) -> &Resampling {
        self.resampling
    }

    fn capacity(&self) -> Capacity {
        Capacity { workers: rayon::current_num_threads(), cached: 0 }
    }

    fn train(&self, index: usize) -> Attempt<usize> {
        Ok(index)
    }

    fn test(
        &self,
        split: &Split,
        index: &mut usize,
        (): &(),
        batch: Batch<'_>,
    ) -> Attempt<TestLosses> {
        let (scaling, runs) = (&self.scalings[*index], &self.runs[*index]);
        let (rows, shifts) = (self.partition.rows(&split.test), scaling.shifts(batch.lambdas));
        let responses = Streamed::new(&self.data, rows.clone(), 0, scaling.responses.clone());
        let y = responses.block(0..rows.len(), 0..runs.len(), self.control);
        let layout = PathLayout::new(shifts.len(), runs.len());
        let mut residuals = zeros(rows.len(), layout.ncols());
        for (response, run) in runs.iter().enumerate() {
            for (penalty, fitted) in run.predict(&shifts, self.control).col_iter().enumerate() {
                let column = layout.column(penalty, response);
                residuals.col_mut(column).copy_from(y.col(response) - fitted);
            }
        }
        Ok(batch.score_residuals(residuals.as_ref(), &rows, &self.data).into())
    }
}
