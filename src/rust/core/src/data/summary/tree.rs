//! A segment tree of the groups' summaries, from which any union of groups is merged. Subtracting a
//! test set from the total would cancel badly when it holds an outlier or a column's only non-zeros.

use super::chunk::factored;
use super::pass::{summarise, summarise_groups};
use super::{Form, Summary};
use crate::data::Data;
use crate::data::partition::{GroupSet, Partition};
use crate::runtime::control::Control;
use crate::runtime::parallel::blocks;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// The rows that repay a diagonal summary of their own, whose size is that of five rows.
const ROWS_PER_DIAGONAL: usize = 64;

/// Whether each of so many groups gets a summary of its own, where one is as large as so many rows.
pub fn has_leaf_each(groups: usize, rows: usize, rows_per_leaf: usize) -> bool {
    groups <= 2 * (rows / rows_per_leaf)
}

pub struct SummaryTree {
    pub total: Summary,
    groups: Range<usize>,
    halves: Option<Box<[SummaryTree; 2]>>,
}

impl SummaryTree {
    /// Makes one pass over the data. Unless it `is_shared` by the training sets, it holds only the total.
    pub fn of_rows(
        data: &Data<'_>,
        partition: &Partition,
        form: Form,
        is_shared: bool,
        control: &Control,
    ) -> Self {
        // Small groups share a leaf, so that the summaries never outgrow the data by much.
        let rows_per_leaf = if form == Form::Diagonal { ROWS_PER_DIAGONAL } else { data.ncols() };
        let (count, rows) = (partition.groups(), data.rows.len());
        let leaves = if !is_shared {
            1
        } else if has_leaf_each(count, rows, rows_per_leaf) {
            count
        } else {
            (rows / rows_per_leaf).max(1)
        };
        let ranges: Vec<_> = blocks(0..count, count.div_ceil(leaves)).collect();
        let rows: Vec<_> = ranges.chunks(1).map(|range| partition.rows(range)).collect();
        let rows: Vec<&[u32]> = rows.iter().map(|rows| &rows[..]).collect();
        let summaries = summarise_groups(data, &rows, form, control);
        let leaf = |(total, groups)| Self { total, groups, halves: None };
        Self::join(summaries.into_iter().zip(ranges).map(leaf).collect(), control)
    }

    /// From a summary of each group, all in the same units.
    pub fn of_summaries(summaries: Vec<Summary>, control: &Control) -> Self {
        let leaf = |(group, total)| Self { total, groups: group..group + 1, halves: None };
        Self::join(summaries.into_iter().enumerate().map(leaf).collect(), control)
    }

    /// The same in another form, if that needs no pass: well-conditioned cross-products give factors.
    pub fn in_form(self: Arc<Self>, form: Form, control: &Control) -> Option<Arc<Self>> {
        match (self.total.form, form) {
            (Form::Cross, Form::Factor) => self.factored(control).map(Arc::new),
            (own, _) => (own == form).then_some(self),
        }
    }

    fn factored(&self, control: &Control) -> Option<Self> {
        let total = factored(&self.total, control)?;
        let halves = match self.halves.as_deref() {
            Some([left, right]) => {
                Some(Box::new([left.factored(control)?, right.factored(control)?]))
            }
            None => None,
        };
        Some(Self { total, groups: self.groups.clone(), halves })
    }

    fn join(mut leaves: Vec<Self>, control: &Control) -> Self {
        if leaves.len() == 1 {
            return leaves.remove(0);
        }
        let later = leaves.split_off(leaves.len() / 2);
        let (left, right) =
            rayon::join(|| Self::join(leaves, control), || Self::join(later, control));
        let mut total = left.total.clone();
        total.merge(&right.total, control);
        let groups = left.groups.start..right.groups.end;
        Self { total, groups, halves: Some(Box::new([left, right])) }
    }

    /// The summary of a set of groups; `None` if the set takes only a part of some leaf.
    pub fn stored(&self, set: &GroupSet, control: &Control) -> Option<Cow<'_, Summary>> {
        let (mut nodes, mut rest) = (Vec::new(), Vec::new());
        self.cover(set, &mut nodes, &mut rest);
        rest.is_empty().then(|| merge_all(nodes, control))
    }

    /// The summary of any set of groups. The rows are read for a part of a leaf, or if they are repeated.
    pub fn summary(
        &self,
        set: &GroupSet,
        data: &Data<'_>,
        partition: &Partition,
        control: &Control,
    ) -> Cow<'_, Summary> {
        let (mut nodes, mut rest) = (Vec::new(), Vec::new());
        match data.repeats {
            None => self.cover(set, &mut nodes, &mut rest),
            Some(_) => rest.extend_from_slice(set),
        }
        if !rest.is_empty() {
            let read = summarise(data, &partition.rows(&rest), self.total.form, control);
            nodes.insert(0, Cow::Owned(read));
        }
        merge_all(nodes, control)
    }

    /// Finds the fewest `nodes` that lie within `set`, and the `rest` of its groups.
    fn cover<'a>(
        &'a self,
        set: &GroupSet,
        nodes: &mut Vec<Cow<'a, Summary>>,
        rest: &mut Vec<Range<usize>>,
    ) {
        let Range { start, end } = self.groups;
        let clipped = set.iter().map(|range| range.start.max(start)..range.end.min(end));
        let inside: Vec<_> = clipped.filter(|range| !range.is_empty()).collect();
        if inside.iter().map(Range::len).sum::<usize>() == self.groups.len() {
            nodes.push(Cow::Borrowed(&self.total));
        } else if let Some(halves) = self.halves.as_deref().filter(|_| !inside.is_empty()) {
            halves.iter().for_each(|half| half.cover(&inside, nodes, rest));
        } else {
            rest.extend(inside);
        }
    }
}

fn merge_all<'a>(parts: Vec<Cow<'a, Summary>>, control: &Control) -> Cow<'a, Summary> {
    let merge = |mut total: Cow<'a, Summary>, part: Cow<'a, Summary>| {
        total.to_mut().merge(&part, control);
        total
    };
    parts.into_iter().reduce(merge).expect("a set has a group")
}
