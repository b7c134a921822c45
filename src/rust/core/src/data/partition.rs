//! Disjoint groups of rows, of which training and test sets are unions.

use super::{Data, RowList};
use std::ops::Range;
use std::sync::Arc;

/// Some groups, as increasing ranges of their numbers.
pub type GroupSet = [Range<usize>];

pub struct Partition {
    /// Each group's rows of positive weight, of which it has at least one.
    members: Vec<RowList>,
    /// Each group's rows of zero weight, which are predicted but not scored.
    weightless: Vec<Vec<u32>>,
    /// The rows of positive weight before each group, and in all.
    before: Vec<usize>,
}

impl Partition {
    fn of_members(members: Vec<RowList>, weightless: Vec<Vec<u32>>) -> Self {
        let mut before = vec![0];
        members.iter().for_each(|rows| before.push(before[before.len() - 1] + rows.len()));
        Self { members, weightless, before }
    }

    /// `labels` numbers each row's group from 1. Groups without weight are dropped.
    pub fn new(labels: &[i32], data: &Data<'_>) -> Self {
        assert_eq!(labels.len(), data.x.nrows());
        let count = labels.iter().copied().max().unwrap_or(0) as usize;
        let capacity = labels.len() / count.max(1) + 1;
        let mut groups: Vec<_> =
            (0..count).map(|_| (Vec::with_capacity(capacity), Vec::new())).collect();
        for (row, &label) in (0..).zip(labels) {
            let (members, weightless) = &mut groups[label as usize - 1];
            if data.weight(row) > 0.0 { members } else { weightless }.push(row);
        }
        groups.retain(|(members, _)| !members.is_empty());
        let (members, weightless) =
            groups.into_iter().map(|(members, weightless)| (Arc::new(members), weightless)).unzip();
        Self::of_members(members, weightless)
    }

    /// A group for each of `rows`, which are increasing, and a last one for any others.
    pub fn singletons(rows: &[u32], data: &Data<'_>) -> Self {
        let others = data.rows.iter().copied().filter(|row| rows.binary_search(row).is_err());
        let groups = rows.iter().map(|&row| vec![row]).chain([others.collect()]);
        let members: Vec<_> = groups.filter(|rows| !rows.is_empty()).map(Arc::new).collect();
        let weightless = vec![Vec::new(); members.len()];
        Self::of_members(members, weightless)
    }

    /// A group for each of some disjoint sets.
    pub fn coarser(&self, sets: &[&GroupSet]) -> Self {
        let weightless = sets.iter().map(|set| self.weightless(set).to_vec()).collect();
        Self::of_members(sets.iter().map(|set| self.rows(set)).collect(), weightless)
    }

    pub fn groups(&self) -> usize {
        self.members.len()
    }

    pub fn members(&self) -> impl Iterator<Item = &[u32]> {
        self.members.iter().map(|rows| &rows[..])
    }

    pub fn group(&self, number: usize) -> &[u32] {
        &self.members[number]
    }

    /// The number of rows of positive weight in a set.
    pub fn count(&self, set: &GroupSet) -> usize {
        set.iter().map(|range| self.before[range.end] - self.before[range.start]).sum()
    }

    /// The rows of positive weight in a set.
    pub fn rows(&self, set: &GroupSet) -> RowList {
        match select(&self.members, set).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            ref parts => union(parts.iter().map(|rows| &rows[..])),
        }
    }

    /// The rows of zero weight in a set.
    pub fn weightless(&self, set: &GroupSet) -> RowList {
        union(select(&self.weightless, set).map(|rows| &rows[..]))
    }
}

pub(super) fn select<'a, T>(groups: &'a [T], set: &'a GroupSet) -> impl Iterator<Item = &'a T> {
    set.iter().flat_map(|range| &groups[range.clone()])
}

fn union<'a>(parts: impl Iterator<Item = &'a [u32]>) -> RowList {
    let mut rows = parts.collect::<Vec<_>>().concat();
    // The stable sort merges runs that are already sorted.
    rows.sort();
    Arc::new(rows)
}
