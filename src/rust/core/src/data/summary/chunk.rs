//! Data that arrive in chunks: each is reduced to a summary for each group, and summaries merge.
//!
//! The rows cannot be read again, so the summaries are factors, which need no refinement.

use crate::data::moments::Moments;
use crate::data::partition::Partition;
use crate::data::summary::pass::{summarise, summarise_groups};
use crate::data::summary::{Form, Summary};
use crate::data::{Data, Units};
use crate::error::Result;
use crate::linalg::cholesky::Cholesky;
use crate::runtime::control::Control;
use faer::Mat;
use rayon::prelude::*;
use std::sync::Arc;

/// A bound on the condition number of the columns' correlations, up to which their Cholesky factor
/// is accurate to about 1e-11.
const MAX_CONDITION: f64 = 5e4;

/// A summary for each group, in one pass.
pub fn checked_summaries(
    data: &mut Data<'_>,
    partition: &Partition,
    form: Form,
    control: &Control,
) -> Result<Vec<Summary>> {
    let groups: Vec<&[u32]> = partition.members().collect();
    data.checked_pass(
        |data| summarise_groups(data, &groups, form, control),
        |summaries| {
            let moments = summaries.iter().map(|summary| summary.moments.clone());
            moments.fold(Moments::default(), Moments::merged)
        },
    )
}

/// A factor for each group that has weight, in order. `labels` numbers each row's group from 1.
pub fn summarise_chunk(
    mut data: Data<'_>,
    labels: &[i32],
    control: &Control,
) -> Result<Vec<Summary>> {
    let partition = Partition::new(labels, &data);
    let groups: Vec<&[u32]> = partition.members().collect();
    let summaries = checked_summaries(&mut data, &partition, Form::Cross, control)?;
    let factor = |(summary, rows): (Summary, &&[u32])| {
        factored(&summary, control).unwrap_or_else(|| summarise(&data, rows, Form::Factor, control))
    };
    Ok(summaries.into_par_iter().zip(&groups).map(factor).collect())
}

/// The Cholesky factor of cross-products that are so well conditioned, on unit columns, that it is
/// as good as the factor of the rows, which costs twice as much.
pub(super) fn factored(summary: &Summary, control: &Control) -> Option<Summary> {
    let order = summary.scatter.ncols();
    let norms: Vec<f64> = (0..order).map(|j| summary.scatter[(j, j)].sqrt()).collect();
    let correlation = |i: usize, j: usize| match norms[i] * norms[j] {
        0.0 => f64::from(i == j),
        size => summary.scatter[(i, j)] / size,
    };
    let lower = Mat::from_fn(order, order, correlation);
    let size = lower.norm_l2();
    let cholesky = Cholesky::new(lower, control)?;
    let is_accurate =
        size * cholesky.inverse_diagonal(control).iter().sum::<f64>() <= MAX_CONDITION;
    let entry = |i: usize, j: usize| if i <= j { cholesky.lower()[(j, i)] * norms[j] } else { 0.0 };
    let scatter = Mat::from_fn(order, order, entry);
    is_accurate.then(|| Summary {
        form: Form::Factor,
        scatter,
        moments: summary.moments.clone(),
        units: summary.units.clone(),
    })
}

/// Brings summaries to the units of whichever holds each column's largest values. Unless they are factors, they
/// must already share their units.
pub fn share_units(summaries: &mut [Summary], predictors: usize) {
    let ncols = summaries[0].units.columns.len();
    let unit = |j: usize| {
        let alike = if j < predictors { j..j + 1 } else { predictors..ncols };
        let size = |summary: &Summary| {
            summary.moments.columns[alike.clone()]
                .iter()
                .map(|stats| stats.magnitude())
                .fold(0.0, f64::max)
                / summary.units.columns[j]
        };
        summaries
            .iter()
            .max_by(|a, b| size(a).total_cmp(&size(b)))
            .map_or(1.0, |largest| largest.units.columns[j])
    };
    let weight = summaries.iter().map(|summary| summary.units.weight).fold(f64::INFINITY, f64::min);
    let units = Arc::new(Units { columns: (0..ncols).map(unit).collect(), weight });
    for summary in summaries {
        let weight = units.weight / summary.units.weight;
        summary.moments.weight *= weight;
        for (j, stats) in summary.moments.columns.iter_mut().enumerate() {
            let ratio = units.columns[j] / summary.units.columns[j];
            for value in
                [&mut stats.mean.base, &mut stats.mean.offset, &mut stats.min, &mut stats.max]
            {
                *value *= ratio;
            }
            stats.squares = stats.squares * ratio * ratio * weight;
            summary
                .scatter
                .col_as_slice_mut(j)
                .iter_mut()
                .for_each(|value| *value *= ratio * weight.sqrt());
        }
        summary.units = units.clone();
    }
}

/// The summary of all the rows of one or more summaries.
pub fn merge(mut summaries: Vec<Summary>, predictors: usize, control: &Control) -> Summary {
    share_units(&mut summaries, predictors);
    let merge = |mut total: Summary, other: Summary| {
        total.merge(&other, control);
        total
    };
    summaries.into_iter().reduce(merge).expect("there is a summary")
}
