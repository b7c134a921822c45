//! A partition of the rows.

use crate::data::Data;
use crate::data::moments::Moments;
use crate::validate::curve::as_one_observation;
use std::borrow::Cow;

pub struct Folds {
    /// Each fold's rows of positive weight, increasing and never empty.
    members: Vec<Vec<u32>>,
    /// Each fold's rows of zero weight, which are predicted but not scored.
    weightless: Vec<Vec<u32>>,
    /// The leading folds that are held out in turn. Any others only ever train.
    pub held: usize,
    /// Under three rows a fold, rows take the place of folds in the standard error.
    pub are_scored_by_row: bool,
}

impl Folds {
    /// `labels` numbers each row's fold from 1. Folds without weight are dropped.
    pub fn new(labels: &[i32], data: &Data<'_>) -> Self {
        assert_eq!(labels.len(), data.x.nrows());
        let count = labels.iter().copied().max().unwrap_or(0) as usize;
        let room = labels.len() / count.max(1) + 1;
        let mut folds: Vec<_> =
            (0..count).map(|_| (Vec::with_capacity(room), Vec::new())).collect();
        for (row, &label) in (0..).zip(labels) {
            let (members, weightless) = &mut folds[label as usize - 1];
            if data.weight(row) > 0.0 { members } else { weightless }.push(row);
        }
        let (members, weightless): (Vec<_>, _) =
            folds.into_iter().filter(|(members, _)| !members.is_empty()).unzip();
        let held = members.len();
        Self { held, members, weightless, are_scored_by_row: data.rows.len() < 3 * held }
    }

    /// Holds out each of `rows`, which are increasing, on its own.
    pub fn singletons(rows: &[u32], data: &Data<'_>) -> Self {
        let mut members: Vec<_> = rows.iter().map(|&row| vec![row]).collect();
        let others = data.rows.iter().copied().filter(|row| rows.binary_search(row).is_err());
        members.extend(Some(others.collect::<Vec<_>>()).filter(|others| !others.is_empty()));
        Self {
            held: rows.len(),
            weightless: vec![Vec::new(); members.len()],
            members,
            are_scored_by_row: true,
        }
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }

    pub fn members(&self, fold: usize) -> &[u32] {
        &self.members[fold]
    }

    pub fn weightless(&self, fold: usize) -> &[u32] {
        &self.weightless[fold]
    }

    /// The rows of some folds, increasing.
    pub fn rows_of(&self, folds: impl Iterator<Item = usize>) -> Cow<'_, [u32]> {
        let parts: Vec<&[u32]> = folds.map(|fold| self.members(fold)).collect();
        if let [only] = parts[..] {
            return Cow::Borrowed(only);
        }
        let mut rows = parts.concat();
        rows.sort();
        Cow::Owned(rows)
    }

    /// The rows outside `fold`, increasing.
    pub fn training_rows(&self, fold: usize, data: &Data<'_>) -> Vec<u32> {
        let mut held = self.members(fold).iter().peekable();
        data.rows.iter().copied().filter(|row| held.next_if_eq(&row).is_none()).collect()
    }

    /// What one fold's losses add to the standard error's observations.
    pub fn observations(&self, losses: Moments) -> Moments {
        if self.are_scored_by_row { losses } else { as_one_observation(losses) }
    }

    /// Where the members of `fold` stand among the rows of positive weight.
    pub fn positions(&self, fold: usize, data: &Data<'_>) -> Vec<usize> {
        self.members(fold)
            .iter()
            .map(|row| data.rows.partition_point(|other| other < row))
            .collect()
    }
}
