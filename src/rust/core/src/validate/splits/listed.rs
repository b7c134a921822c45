//! Splits whose halves are listed: windows of time, bootstrap samples, or any others.

use crate::data::grouping::runs;
use crate::data::split::{Groups, Resampling, Split};

/// Each split is its training groups and its test groups, numbered from 1. A group that is listed again counts again.
pub fn listed(groups: Groups, splits: &[[&[i32]; 2]]) -> Resampling {
    let split = |halves: &[&[i32]; 2]| {
        let halves = halves.map(|half| runs(half, groups.count()).expect("the groups exist"));
        let repeated = halves.iter().flatten().filter(|run| run.times > 1);
        let repeated =
            repeated.flat_map(|run| run.range.clone().map(|group| (group, run.times))).collect();
        let [train, test] = halves.map(|half| half.into_iter().map(|run| run.range).collect());
        Split { train, test, repeated }
    };
    let splits = splits.iter().map(split).collect();
    Resampling::new(groups, splits)
}
