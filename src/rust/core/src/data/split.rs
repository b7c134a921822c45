//! Training and test sets, over groups that are held as rows or only as summaries.

use super::partition::Partition;
use super::summary::Summary;
use super::summary::chunk::share_units;
use super::summary::tree::SummaryTree;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

/// With fewer rows than this in the average test set, a set's mean loss says too little, and the
/// standard error is taken between rows.
const LEAST_TEST_ROWS: usize = 3;

/// A training set and a test set, each of one or more groups, with no group in both.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub train: Vec<Range<usize>>,
    pub test: Vec<Range<usize>>,
}

pub enum Groups {
    Rows(Partition),
    /// For rows that cannot be read again: a factor of each group, all in the same units.
    Summaries(Vec<Summary>),
}

impl Groups {
    pub fn of_summaries(mut summaries: Vec<Summary>, predictors: usize) -> Self {
        share_units(&mut summaries, predictors);
        Self::Summaries(summaries)
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Rows(partition) => partition.groups(),
            Self::Summaries(summaries) => summaries.len(),
        }
    }
}

/// One round of validation: one repeat of k-fold, for example.
pub struct Resampling {
    pub groups: Groups,
    pub splits: Vec<Split>,
    /// Whether the standard error is taken between rows, and not between test sets.
    pub is_scored_by_row: bool,
    latest_tree: Mutex<Option<Arc<SummaryTree>>>,
}

impl Resampling {
    pub fn new(groups: Groups, splits: Vec<Split>) -> Self {
        let mut resampling =
            Self { groups, splits, is_scored_by_row: false, latest_tree: Mutex::default() };
        resampling.is_scored_by_row = resampling.partition().is_some_and(|partition| {
            let tested = resampling.splits.iter().map(|split| partition.count(&split.test));
            tested.sum::<usize>() < LEAST_TEST_ROWS * resampling.splits.len()
        });
        resampling
    }

    /// The groups' summaries from the last pass over the rows, which other penalties on the same data can share.
    pub fn latest_tree(&self) -> MutexGuard<'_, Option<Arc<SummaryTree>>> {
        self.latest_tree.lock().expect("nothing panics under the lock")
    }

    /// `None` where only the groups' summaries are known.
    pub fn partition(&self) -> Option<&Partition> {
        match &self.groups {
            Groups::Rows(partition) => Some(partition),
            Groups::Summaries(_) => None,
        }
    }
}
