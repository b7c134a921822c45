//! Summaries of groups of folds, from which each training set is merged. Subtracting a fold from
//! the total would cancel badly when that fold holds an outlier or a column's only non-zeros.

use super::pass::{summarise, summarise_groups};
use super::{Form, Summary};
use crate::data::Data;
use crate::data::split::Folds;
use crate::runtime::control::Control;
use std::ops::Range;

/// A binary tree of summaries over consecutive folds.
pub struct SummaryTree {
    pub total: Summary,
    folds: Range<usize>,
    halves: Option<Box<(SummaryTree, SummaryTree)>>,
}

impl SummaryTree {
    pub fn new(data: &Data<'_>, folds: &Folds, form: Form, control: &Control) -> Self {
        // Small folds share a leaf, so that the summaries never outgrow the data by much.
        let affordable = data.rows.len() / if form == Form::Diagonal { 64 } else { data.ncols() };
        let leaves =
            if folds.count() <= 2 * affordable { folds.count() } else { affordable.max(1) };
        let bundles: Vec<_> =
            crate::runtime::parallel::blocks(0..folds.count(), folds.count().div_ceil(leaves))
                .collect();
        let rows: Vec<_> = bundles.iter().map(|bundle| folds.rows_of(bundle.clone())).collect();
        let groups: Vec<&[u32]> = rows.iter().map(|rows| &rows[..]).collect();
        let summaries = summarise_groups(data, &groups, form, control);
        let leaf = |(total, folds)| Self { total, folds, halves: None };
        Self::join(summaries.into_iter().zip(bundles).map(leaf).collect(), control)
    }

    /// From a summary of each fold, all in the same units.
    pub fn of_folds(summaries: Vec<Summary>, control: &Control) -> Self {
        let leaf = |(fold, total)| Self { total, folds: fold..fold + 1, halves: None };
        Self::join(summaries.into_iter().enumerate().map(leaf).collect(), control)
    }

    pub fn count(&self) -> usize {
        self.folds.len()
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
        Self {
            total,
            folds: left.folds.start..right.folds.end,
            halves: Some(Box::new((left, right))),
        }
    }

    /// The leaf that holds `fold`, and the subtrees that hold all the other leaves.
    fn descend(&self, fold: usize) -> (&Self, Vec<&Self>) {
        let (mut node, mut others) = (self, Vec::new());
        while let Some((left, right)) = node.halves.as_deref() {
            let (inside, outside) =
                if left.folds.contains(&fold) { (left, right) } else { (right, left) };
            others.push(outside);
            node = inside;
        }
        (node, others)
    }

    /// The summary of `fold` alone, unless it shares its leaf.
    pub fn held_out(&self, fold: usize) -> Option<&Summary> {
        let (leaf, _) = self.descend(fold);
        (leaf.folds.len() == 1).then_some(&leaf.total)
    }

    /// The summary of every row outside `fold`. `rows` are needed where folds share a leaf.
    pub fn training(
        &self,
        rows: Option<(&Data<'_>, &Folds)>,
        fold: usize,
        control: &Control,
    ) -> Summary {
        let (leaf, mut others) = self.descend(fold);
        let mut summary = match rows.filter(|_| leaf.folds.len() > 1) {
            None => others.pop().expect("there are two folds or more").total.clone(),
            Some((data, folds)) => {
                let neighbours = folds.rows_of(leaf.folds.clone().filter(|&other| other != fold));
                summarise(data, &neighbours, self.total.form, control)
            }
        };
        others.iter().rev().for_each(|other| summary.merge(&other.total, control));
        summary
    }
}
