//! The splits of data in chunks. The passes of the full fit have already fitted and scored them.

use super::Scores;
use crate::data::moments::Moments;
use crate::data::split::{Resampling, Split};
use crate::solve::attempt::Attempt;
use crate::solve::batch::Batch;
use crate::solve::solver::{Capacity, SplitSolver, TestLosses};

pub struct ChunkedSplits<'a>(pub &'a Resampling);

impl SplitSolver for ChunkedSplits<'_> {
    type Shared = Scores;
    /// The split's position, and its losses.
    type Trained = (usize, Option<Moments>);

    fn name(&self) -> &'static str {
        "splits together"
    }

    fn resampling(&self) -> &Resampling {
        self.0
    }

    fn capacity(&self) -> Capacity {
        Capacity { workers: 1, cached: 0 }
    }

    fn train(&self, index: usize) -> Attempt<Self::Trained> {
        Ok((index, None))
    }

    fn solve(&self, trained: &mut [&mut Self::Trained], scores: &Scores, _: &[f64]) -> Attempt<()> {
        trained.iter_mut().for_each(|split| split.1.clone_from(&scores[split.0]));
        Ok(())
    }

    fn test(&self, _: &Split, trained: &mut Self::Trained, _: Batch<'_>) -> Attempt<TestLosses> {
        Ok(TestLosses { moments: trained.1.take(), unscored_rows: 0 })
    }
}
