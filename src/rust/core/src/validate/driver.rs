//! The one loop over splits, for every family, storage and solver.

use super::curve::{Score, as_one_observation, average, scores};
use super::path::Scorer;
use super::{LeftOut, Validation};
use crate::data::moments::Moments;
use crate::error::Error;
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
    effort: Effort,
) -> Attempt<Validation> {
    let mut drivers: Vec<_> = solvers.iter().map(Driver::new).collect();
    let scored = scorer.score_rows(&mut full, effort, |full, batches| {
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
        let test = |(index, slot): (usize, Option<&mut Option<S::Trained>>)| {
            let mut uncached = None;
            let trained = match slot.unwrap_or(&mut uncached) {
                Some(trained) => trained,
                empty => empty.insert(solver.train(index)?),
            };
            solver.test(&resampling.splits[index], trained, start, batch)
        };
        let (mut total, mut left_out) = (Moments::default(), LeftOut::default());
        for indices in blocks(0..resampling.splits.len(), SPLITS_AT_A_TIME) {
            let slots = self.cache.iter_mut().skip(indices.start).map(Some);
            let jobs = indices.clone().zip(slots.chain(std::iter::repeat_with(|| None)));
            let results = map_bounded(jobs, solver.capacity().workers, &test)?;
            for (split, TestLosses { moments, unscored_rows }) in
                resampling.splits[indices].iter().zip(results)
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
