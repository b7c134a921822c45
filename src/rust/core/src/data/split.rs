//! Training and test sets, over groups that are held as rows or only as summaries.

use super::Data;
use super::partition::{GroupSet, Partition, select};
use super::summary::Summary;
use super::summary::chunk::share_units;
use super::summary::tree::SummaryTree;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

/// With fewer rows than this in the average test set, a set's mean loss says too little, and the
/// standard error is taken between rows.
const LEAST_TEST_ROWS: usize = 3;
/// A training set with this share of the rows is much like all of them. Those of k-fold have it.
pub const LARGE_SHARE: f64 = 0.4;
/// The most separate runs of groups that a training set is merged from, on average.
const MOST_MERGED_RANGES: usize = 64;

/// A training set and a test set, each of one or more groups, with no group in both.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub train: Vec<Range<usize>>,
    pub test: Vec<Range<usize>>,
    /// The groups that count more than once, as in a bootstrap sample, and how often.
    pub repeated: Vec<(usize, u32)>,
}

impl Split {
    pub fn new(train: Vec<Range<usize>>, test: Vec<Range<usize>>) -> Self {
        Self { train, test, repeated: Vec::new() }
    }

    /// The data, with each row's weight multiplied by the times that it counts.
    pub fn weighted<'d, 'a>(&self, data: &'d Data<'a>, partition: &Partition) -> Cow<'d, Data<'a>> {
        if self.repeated.is_empty() {
            return Cow::Borrowed(data);
        }
        let mut repeats = vec![1; data.x.nrows()];
        for &(group, times) in &self.repeated {
            partition.group(group).iter().for_each(|&row| repeats[row as usize] = times);
        }
        Cow::Owned(Data { repeats: Some(repeats.into()), ..data.clone() })
    }
}

pub enum Groups {
    Rows(Partition),
    /// For rows that are not read again: a summary of each group, all in the same units.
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
            resampling.splits.len() == 1
                || tested.sum::<usize>() < LEAST_TEST_ROWS * resampling.splits.len()
        });
        resampling
    }

    /// Whether any split repeats rows.
    pub fn has_repeats(&self) -> bool {
        self.splits.iter().any(|split| !split.repeated.is_empty())
    }

    /// Whether the groups' summaries are of use to the training sets. They are not if those weigh the rows in their own
    /// ways, or are scattered over so many small groups that reading the rows is quicker than merging.
    pub fn shares_summaries(&self) -> bool {
        let ranges: usize = self.splits.iter().map(|split| split.train.len()).sum();
        !self.has_repeats() && ranges <= MOST_MERGED_RANGES * self.splits.len()
    }

    /// The smallest training set's share of the rows.
    pub fn least_share(&self) -> f64 {
        let count = |set: &GroupSet| match &self.groups {
            Groups::Rows(partition) => partition.count(set),
            Groups::Summaries(all) => select(all, set).map(|group| group.moments.count).sum(),
        };
        let all = count(std::slice::from_ref(&(0..self.groups.count())));
        let least = self.splits.iter().map(|split| count(&split.train)).min();
        least.unwrap_or(all) as f64 / all as f64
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
