//! A likelihood's solvers pass over all the rows, whatever their weights. A split that uses few of them, such as a sliding
//! window, is therefore solved as a problem of its own, with its own plan.

use super::splits::k_fold::leading_folds;
use crate::data::split::{Groups, LARGE_SHARE, Resampling, Split};
use crate::error::Error;
use crate::penalty::path::Grid;
use crate::solve::active_set::splits as active_set;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::batch::Batch;
use crate::solve::newton::fit::NewtonFit;
use crate::solve::newton::splits::NewtonSplits;
use crate::solve::plan::job::Job;
use crate::solve::plan::{Goal, Method, Plan};
use crate::solve::solver::{Capacity, PathSolver, SplitSolver, TestLosses};

/// `solver` takes the other splits.
pub struct WithSmallSplits<'a, S> {
    job: Job<'a>,
    solver: S,
}

impl<'a, S: SplitSolver> WithSmallSplits<'a, S> {
    pub fn each(job: &Job<'a>, solvers: Vec<S>) -> Vec<Self> {
        solvers.into_iter().map(|solver| Self { job: job.clone(), solver }).collect()
    }

    fn is_small(&self, split: &Split) -> bool {
        let rows = self.job.data.as_ref().zip(self.resampling().partition());
        let is_small = rows.is_some_and(|(data, partition)| {
            let used = partition.count(&split.train) + partition.count(&split.test);
            (used as f64) < LARGE_SHARE * data.rows.len() as f64
        });
        is_small && !self.job.problem.family.is_least_squares()
    }

    fn losses(&self, split: &Split, batch: Batch<'_>) -> Attempt<TestLosses> {
        let partition = self.resampling().partition().ok_or(Error::NeedsRows)?;
        let mut data = split.weighted(self.job.rows()?, partition).into_owned();
        data.rows = partition.rows(&[&split.test[..], &split.train].concat());
        let problem = self.job.problem.on_rows(data).expect("it is a likelihood");
        let resamplings =
            &[leading_folds(Groups::Rows(partition.coarser(&[&split.test, &split.train])), 1)];
        let grid = &Grid::Given(batch.lambdas.to_vec());
        let plan = Plan::new(&problem, Goal::Splits { grid, resamplings });
        let found = plan.run(&problem, self.job.control, |job| match job.route.method {
            Method::Newton(components) => {
                let full = NewtonFit::new(job, components, grid)?;
                let (solvers, _) = NewtonSplits::for_each(&full, resamplings)?;
                only_split(full, &solvers[0], batch)
            }
            _ => {
                let (full, solvers) = active_set::prepare(job, grid, resamplings)?;
                only_split(full, &solvers[0], batch)
            }
        });
        match found {
            // What separates these rows separates their training set too.
            Err(Error::Separation { .. }) => Ok(TestLosses { moments: None, unscored_rows: 0 }),
            Err(Error::Unconverged { lambda }) => Err(Shortfall::Unconverged { lambda }.into()),
            Err(Error::OnEdge { lambda }) => Err(Shortfall::OnEdge { lambda }.into()),
            found => Ok(found?),
        }
    }
}

fn only_split<F: PathSolver>(
    mut full: F,
    solver: &impl SplitSolver<Shared = F::Shared>,
    batch: Batch<'_>,
) -> Attempt<TestLosses> {
    let mut trained = solver.train(0)?;
    solver.solve(&mut [&mut trained], &full.warm_start(batch.lambdas)?, batch.lambdas)?;
    solver.test(&solver.resampling().splits[0], &mut trained, batch)
}

impl<S: SplitSolver> SplitSolver for WithSmallSplits<'_, S> {
    type Shared = S::Shared;
    /// `None` for a small split, of which nothing is kept.
    type Trained = Option<S::Trained>;

    fn name(&self) -> &'static str {
        self.solver.name()
    }

    fn resampling(&self) -> &Resampling {
        self.solver.resampling()
    }

    fn capacity(&self) -> Capacity {
        self.solver.capacity()
    }

    fn train(&self, index: usize) -> Attempt<Self::Trained> {
        (!self.is_small(&self.resampling().splits[index]))
            .then(|| self.solver.train(index))
            .transpose()
    }

    fn together(&self) -> usize {
        self.solver.together()
    }

    fn solve(
        &self,
        trained: &mut [&mut Self::Trained],
        shared: &S::Shared,
        lambdas: &[f64],
    ) -> Attempt<()> {
        let mut large: Vec<_> = trained.iter_mut().filter_map(|set| set.as_mut()).collect();
        if large.is_empty() { Ok(()) } else { self.solver.solve(&mut large, shared, lambdas) }
    }

    fn test(
        &self,
        split: &Split,
        trained: &mut Self::Trained,
        batch: Batch<'_>,
    ) -> Attempt<TestLosses> {
        match trained {
            Some(trained) => self.solver.test(split, trained, batch),
            None => self.losses(split, batch),
        }
    }
}
