//! Each group is tested in turn, and all the others train.

use crate::data::split::{Groups, Resampling, Split};

pub fn k_fold(groups: Groups) -> Resampling {
    let count = groups.count();
    leading_folds(groups, count)
}

/// Only the first `tested` groups take their turn.
pub fn leading_folds(groups: Groups, tested: usize) -> Resampling {
    let count = groups.count();
    let split = |fold: usize| {
        let own = fold..fold + 1;
        Split::new(vec![0..own.start, own.end..count], vec![own])
    };
    Resampling::new(groups, (0..tested).map(split).collect())
}
