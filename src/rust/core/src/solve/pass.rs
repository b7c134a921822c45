//! Passes over the rows that the likelihood solvers share: the losses of many models, and a test set's scores.

use super::batch::Batch;
use super::plan::job::Job;
use super::solver::TestLosses;
use crate::data::moments::Moments;
use crate::data::partition::Partition;
use crate::data::split::Split;
use crate::design::Design;
use crate::design::coefficients::Coefficients;
use crate::design::operator::{BLOCK_ROWS, LossAndGradient};
use crate::design::predict::predict_rows;
use crate::error::Result;
use crate::family::Family;
use crate::family::measure::TestSet;
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::parallel::{blocks, for_column_tiles};
use faer::{Mat, MatMut, MatRef};
use std::ops::Range;
use std::sync::Mutex;

/// The linear predictors that are scored at a time, and the limits on their penalties.
const SCORED_NUMBERS: usize = 2_000_000;
const SCORED_PENALTIES: (usize, usize) = (4, 128);

/// The loss and gradient of each model of a path `theta`, under its own `weights`.
pub fn loss_and_gradient(
    design: &dyn Design,
    family: &dyn Family,
    weights: &[&[f64]],
    theta: MatRef<'_, f64>,
    control: &Control,
) -> LossAndGradient {
    let layout = PathLayout::new(weights.len(), family.outputs());
    let of_block = |first: usize, eta: MatMut<'_, f64>| {
        let losses = Mutex::new(vec![0.0; layout.penalties]);
        // A block of rows is already one of many parallel tasks; all the rows are not.
        let together = if family.is_rowwise() { layout.ncols() } else { layout.outputs };
        for_column_tiles(eta, together, &|columns, mut tile| {
            control.step(0);
            let models = layout.index(columns.start).penalty..layout.index(columns.end).penalty;
            let loss = |(k, weights): (usize, &&[f64])| {
                family.loss_and_gradient(
                    first,
                    weights,
                    tile.as_mut().get_mut(.., layout.columns(k)),
                )
            };
            let found: Vec<f64> = weights[models.clone()].iter().enumerate().map(loss).collect();
            losses.lock().expect("no task panics under the lock")[models].copy_from_slice(&found);
        });
        losses.into_inner().expect("no task panics under the lock")
    };
    let height = if family.is_rowwise() { BLOCK_ROWS } else { design.nrows() };
    design.loss_and_gradient(theta, height, &of_block, control)
}

/// A training set's solutions at the penalties of a batch.
pub struct HeldOut<'a> {
    /// With every row of positive weight, and those rows' weights in the training set.
    pub design: &'a dyn Design,
    pub training: &'a [f64],
    pub theta: Mat<f64>,
    /// Some of them, as they are reported.
    pub models: &'a dyn Fn(Range<usize>) -> Result<Coefficients>,
}

pub fn score_likelihood(
    job: &Job<'_>,
    partition: &Partition,
    split: &Split,
    held_out: &HeldOut<'_>,
    batch: Batch<'_>,
) -> Result<TestLosses> {
    let (data, family, control) = (job.rows()?, job.problem.family.as_ref(), job.control);
    let (data, rows) = (split.weighted(data, partition), partition.rows(&split.test));
    let positions = family.predictable(&data.positions(&rows), held_out.training);
    let weights: Vec<f64> = positions.iter().map(|&i| data.weight(data.rows[i])).collect();
    let test = TestSet { rows: &positions, weights: &weights, training: held_out.training };
    let tested = family.is_rowwise().then(|| held_out.design.select_rows(&positions, control));
    let design = tested.as_deref().unwrap_or(held_out.design);
    let together = (SCORED_NUMBERS / (family.outputs() * design.nrows()).max(1))
        .clamp(SCORED_PENALTIES.0, SCORED_PENALTIES.1);
    let (mut losses, mut first_column) = (Vec::new(), batch.first_column);
    for penalties in blocks(0..batch.lambdas.len(), together) {
        if let Some(predictions) = batch.predictions {
            let models = (held_out.models)(penalties.clone())?;
            for rows in [rows.clone(), partition.weightless(&split.test)] {
                let values = predict_rows(data.x, rows.clone(), &models, control);
                predictions.record(&rows, first_column, values.as_ref());
            }
            first_column += models.intercepts.len();
        }
        let layout = PathLayout::new(penalties.len(), family.outputs());
        let eta = design.times(
            held_out.theta.subcols(penalties.start * layout.outputs, layout.ncols()),
            control,
        );
        let score = |k| {
            control.step(0);
            family.score(batch.measure, eta.get(.., layout.columns(k)), test)
        };
        losses.extend((0..layout.penalties).filter(|_| !positions.is_empty()).map(score));
    }
    let losses: Option<Vec<Moments>> = losses.into_iter().collect();
    let moments = losses.and_then(|losses| losses.into_iter().reduce(Moments::beside));
    Ok(TestLosses { moments, unscored_rows: rows.len() - positions.len() })
}
