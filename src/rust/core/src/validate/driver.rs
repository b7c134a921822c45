//! The one loop over splits, for every family, storage and solver.

use super::curve::{Score, as_one_observation, average, scores};
use super::path::Scorer;
use super::{LeftOut, Validation};
use crate::data::moments::Moments;
use crate::data::split::LARGE_SHARE;
use crate::error::Error;
use crate::penalty::path::PathEnd;
use crate::penalty::scale::LambdaScale;
use crate::runtime::parallel::{blocks, map_bounded};
use crate::solve::attempt::Attempt;
use crate::solve::batch::Batch;
use crate::solve::solver::{Effort, PathSolver, SplitSolver, TestLosses};

/// The splits whose results are held at a time: there may be as many splits as rows.
const SPLITS_AT_A_TIME: usize = 1024;

/// `solvers` has one for each resampling.
pub fn cross_validate<F: PathSolver>(
    scorer: Scorer<'_>,
    mut full: F,
    solvers: &[impl SplitSolver<Shared = F::Shared>],
    mut effort: Effort,
) -> Attempt<Validation> {
    // A smaller training set has smaller cross-products, and so still changes at smaller penalties.
    let (share, path) = (solvers[0].resampling().least_share(), full.path());
    if share < LARGE_SHARE && path.end == PathEnd::Complete && scorer.scale == LambdaScale::Textbook
    {
        effort.depth = effort.depth.min(share * path.last());
    }
    let mut drivers: Vec<_> = solvers.iter().map(Driver::new).collect();
    let size = full.batch_size();
    let scored = scorer.score_rows(&mut full, effort, size, |full, batches| {
        let start = full.warm_start(batches[0].lambdas)?;
        let curve = |(driver, &batch): (&mut Driver<'_, _>, _)| -> Attempt<Vec<Score>> {
            Ok(scores(&driver.losses(&start, batch)?))
        };
        Ok(average(&drivers.iter_mut().zip(batches).map(curve).collect::<Attempt<Vec<_>>>()?))
    })?;
    let left_out = LeftOut {
        rows: drivers.iter().map(|driver| driver.left_out.rows).sum(),
        splits: drivers.iter().map(|driver| driver.left_out.splits).sum(),
    };
    drop(drivers);
    let mut validation = scored.finish(full)?;
    validation.fit.route.push(solvers[0].name());
    Ok(Validation { left_out, ..validation })
}

/// Takes one resampling's splits through each batch of penalties.
pub struct Driver<'a, S: SplitSolver> {
    solver: &'a S,
    /// The training sets of the leading splits, kept from one batch to the next.
    cache: Vec<Option<S::Trained>>,
    left_out: LeftOut,
}

impl<'a, S: SplitSolver> Driver<'a, S> {
    pub fn new(solver: &'a S) -> Self {
        let cache = (0..solver.capacity().cached).map(|_| None).collect();
        Self { solver, cache, left_out: LeftOut::default() }
    }

    /// The moments of the losses over the test sets, or over their rows where those sets are tiny.
    pub fn losses(&mut self, start: &S::Shared, batch: Batch<'_>) -> Attempt<Moments> {
        let (solver, resampling) = (self.solver, self.solver.resampling());
        let (together, workers) = (solver.together(), solver.capacity().workers);
        let test = |group: &mut [(usize, &mut Option<S::Trained>)]| -> Attempt<Vec<TestLosses>> {
            let (first, workers) = (group[0].0, workers.min(group.len()));
            let mut trained =
                map_bounded(group.iter_mut(), workers, &|(index, slot)| match slot {
                    Some(trained) => Attempt::Ok(trained),
                    empty => Ok(empty.insert(solver.train(*index)?)),
                })?;
            solver.solve(&mut trained, start, batch.lambdas)?;
            let jobs = resampling.splits[first..].iter().zip(trained);
            let losses =
                map_bounded(jobs, workers, &|(split, trained)| solver.test(split, trained, batch));
            let uncached = group.iter_mut().filter(|(index, _)| *index >= solver.capacity().cached);
            uncached.for_each(|(_, slot)| **slot = None);
            losses
        };
        let (mut total, mut left_out) = (Moments::default(), LeftOut::default());
        for indices in blocks(0..resampling.splits.len(), SPLITS_AT_A_TIME) {
            let mut spare: Vec<_> = indices.clone().map(|_| None).collect();
            let slots = self.cache.iter_mut().skip(indices.start).chain(&mut spare);
            let mut jobs: Vec<_> = indices.clone().zip(slots).collect();
            // A group shares out the threads itself.
            let results = map_bounded(
                jobs.chunks_mut(together),
                if together > 1 { 1 } else { workers },
                &test,
            )?;
            for (split, TestLosses { moments, unscored_rows }) in
                resampling.splits[indices].iter().zip(results.into_iter().flatten())
            {
                left_out.rows += unscored_rows;
                let tested = resampling.partition().map(|partition| partition.count(&split.test));
                match moments {
                    Some(losses) if resampling.is_scored_by_row => total = total.merged(losses),
                    Some(losses) => total = total.merged(as_one_observation(losses)),
                    None => left_out.splits += usize::from(tested != Some(unscored_rows)),
                }
            }
        }
        self.left_out = left_out;
        if total.count == 0 { Err(Error::NothingToScore.into()) } else { Ok(total) }
    }
}
