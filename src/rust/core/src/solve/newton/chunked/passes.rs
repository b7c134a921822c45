//! Iterates many models at once, with one pass over the source for each step of all of them.
//!
//! While the steps are long, a pass also gives the Hessians of a few reference models. Each other model is
//! preconditioned by that of the nearest, summed over its own training groups.

use super::{ChunkedFit, TrainingSet};
use crate::data::column::ScaledColumn;
use crate::data::moments::Mean;
use crate::design::operator::LossAndGradient;
use crate::design::scaling::MAX_SHIFT;
use crate::linalg::simd::sum_pairs;
use crate::runtime::memory::zeros;
use crate::solve::newton::continuation::{Parameters, STALE_MOVE};
use crate::solve::newton::hessian::{Hessian, Inverse};
use crate::solve::newton::lbfgs::{Lbfgs, Scales, TOLERANCE};
use crate::solve::newton::objective::{advance, trials};
use crate::solve::source::{Query, Sums};
use faer::MatRef;
use rayon::prelude::*;
use std::sync::Arc;

/// Under separation a pass moves a linear predictor by about 1, and well before this the loss has stopped falling.
const MAX_PASSES: usize = 40;
/// The data are separated once so many steps in a row could move a linear predictor by so much, are not halving, and
/// promise less than this share of the loss's scale.
const SEPARATION: (usize, f64, f64) = (2, 1e-2, 1e-10);
/// The Hessians that a pass may give for each group.
const REFERENCES: usize = 8;
/// The numbers that those may hold, and that their factors may. Past either, the training sets share them. Past the
/// second again, so do penalties within the given ratio.
const HESSIAN_NUMBERS: usize = 10_000_000;
const FACTOR_NUMBERS: (usize, f64) = (50_000_000, 2.0);

/// One training set at one penalty.
pub struct Model {
    pub set: usize,
    pub lambda: f64,
    pub state: Lbfgs,
    /// As the last pass found them, which for a converged model is within the tolerance of its optimum.
    pub loss: f64,
    pub score: f64,
    pub is_in_range: bool,
    /// A bound on how far its step moves any row's linear predictor, in the link's unit.
    reach: f64,
    flat_steps: usize,
}

impl Model {
    pub fn is_separated(&self) -> bool {
        self.flat_steps >= SEPARATION.0
    }
}

impl TrainingSet<'_> {
    /// With no jitter, which would bias collinear columns. An infinite `lambda` holds every slope at zero.
    fn penalty(&self, lambda: f64) -> Vec<f64> {
        let intercept = self.sample.coordinates.intercept;
        let of_column = |(j, &per_lambda): (usize, &f64)| match j < intercept {
            true => 0.0,
            false if per_lambda.max(lambda).is_infinite() => f64::INFINITY,
            false => (per_lambda * lambda).min(MAX_SHIFT),
        };
        self.sample.per_lambda.iter().enumerate().map(of_column).collect()
    }
}

impl ChunkedFit<'_> {
    pub(super) fn model(&self, set: usize, lambda: f64, start: Parameters) -> Model {
        // The first pass replaces this preconditioner.
        let state = Lbfgs::new(
            start,
            self.sets[set].penalty(lambda),
            Arc::new(Inverse::Diagonal(Vec::new())),
        );
        Model {
            set,
            lambda,
            state,
            loss: f64::NAN,
            score: f64::NAN,
            is_in_range: true,
            reach: 0.0,
            flat_steps: 0,
        }
    }

    fn measure_step(&self, model: &mut Model, scales: Scales<'_>) {
        let reach =
            sum_pairs(model.state.step(), &self.extents, |step, extent| step.abs() * extent)
                / self.job.problem.family.scale().link;
        let has_free_slopes = model.lambda == 0.0
            || (model.lambda.is_finite()
                && scales.unpenalised > self.sets[0].sample.coordinates.intercept);
        let is_flat = has_free_slopes
            && reach > SEPARATION.1.max(model.reach / 2.0)
            && model.state.predicted_decrease() < SEPARATION.2 * scales.loss;
        (model.reach, model.flat_steps) = (reach, if is_flat { model.flat_steps + 1 } else { 0 });
    }

    pub(super) fn iterate(&self, models: &mut [Model]) {
        let (order, source) =
            (self.extents.len(), self.job.problem.source.expect("the plan has a source"));
        for pass in 0..MAX_PASSES {
            let mut active: Vec<&mut Model> = models
                .iter_mut()
                .filter(|model| !(model.state.is_converged || model.is_separated()))
                .collect();
            if active.is_empty() {
                return;
            }
            active
                .iter_mut()
                .for_each(|model| model.state.is_history_stale = model.reach > STALE_MOVE);
            let renews = pass == 0
                || self.job.problem.family.scale().has_edges
                || active.iter().any(|model| model.state.is_history_stale);
            let mut theta = trials(
                &active.iter_mut().map(|model| &mut model.state).collect::<Vec<_>>(),
                order,
                1,
            );
            let (references, nearest) =
                self.references(theta.as_ref(), if renews { REFERENCES } else { 0 });
            let is_small = order * order * self.groups * REFERENCES <= HESSIAN_NUMBERS
                && order * order * active.len() <= FACTOR_NUMBERS.0;
            let (count, intercept) = (references.len(), self.sets[0].sample.coordinates.intercept);
            // The chunks' offsets are as they were given.
            let level = self.job.problem.offset_level(0);
            theta
                .get_mut(..intercept, ..)
                .row_iter_mut()
                .for_each(|row| row.iter_mut().for_each(|value| *value -= level));
            let sums = (source.sums)(Query {
                intercept,
                columns: self.stored_columns(),
                weight_unit: self.summary.units.weight,
                theta,
                held_out: active.iter().map(|model| self.sets[model.set].held_out).collect(),
                references,
                hessian_groups: if is_small { self.groups } else { 1 },
            });
            if renews {
                self.precondition(&mut active, &sums, (count, &nearest), is_small);
            }
            for (k, model) in active.iter_mut().enumerate() {
                (model.loss, model.score, model.is_in_range) =
                    (sums.losses[k], sums.scores[k], sums.out_of_range[k] == 0.0);
            }
            let scales: Vec<Scales<'_>> =
                self.sets.iter().map(|set| set.sample.objective().scales).collect();
            let scales: Vec<_> = active
                .iter()
                .map(|model| Scales { has_partial_hessian: false, ..scales[model.set] })
                .collect();
            let found = LossAndGradient { losses: sums.losses, gradient: sums.gradient };
            advance(
                active.iter_mut().map(|model| &mut model.state).collect(),
                &scales,
                &found,
                TOLERANCE,
            );
            active
                .into_iter()
                .zip(scales)
                .for_each(|(model, scales)| self.measure_step(model, scales));
        }
    }

    /// The design's columns, for data that are read in their own units.
    fn stored_columns(&self) -> Vec<ScaledColumn> {
        let stored = |column: ScaledColumn| {
            let unit = self.summary.units.columns[column.index];
            ScaledColumn {
                centre: Mean { base: column.centre.value() / unit, offset: 0.0 },
                factor: column.factor * unit,
                ..column
            }
        };
        self.sets[0].sample.coordinates.columns().map(stored).collect()
    }

    /// Up to so many models, each the farthest from those before it; and the position among them of each model's nearest.
    fn references(&self, theta: MatRef<'_, f64>, most: usize) -> (Vec<usize>, Vec<usize>) {
        let (mut references, mut nearest) = (Vec::new(), vec![(f64::INFINITY, 0); theta.ncols()]);
        while references.len() < most.min(theta.ncols()) {
            let farthest = (0..nearest.len())
                .max_by(|&a, &b| nearest[a].0.total_cmp(&nearest[b].0))
                .expect("there is a model");
            for (k, nearest) in nearest.iter_mut().enumerate() {
                let gaps = self
                    .extents
                    .iter()
                    .enumerate()
                    .map(|(j, extent)| (theta[(j, k)] - theta[(j, farthest)]) * extent);
                let distance: f64 = gaps.map(|gap| gap * gap).sum();
                if distance < nearest.0 {
                    *nearest = (distance, references.len());
                }
            }
            references.push(farthest);
        }
        (references, nearest.into_iter().map(|(_, reference)| reference).collect())
    }

    /// `models` are in order of their penalties. Unless `is_own`, the sums have Hessians only for all the rows.
    fn precondition(
        &self,
        models: &mut [&mut Model],
        sums: &Sums,
        (references, nearest): (usize, &[usize]),
        is_own: bool,
    ) {
        let order = self.extents.len();
        let penalties = models.chunk_by(|a, b| a.lambda == b.lambda).count();
        let is_many = order * order * penalties > FACTOR_NUMBERS.0;
        let key = |model: &Model| {
            if is_many { model.lambda.log(FACTOR_NUMBERS.1).floor() } else { model.lambda }
        };
        let mut models: Vec<_> = models.iter_mut().zip(nearest).collect();
        models.par_chunk_by_mut(|a, b| !is_own && key(a.0) == key(b.0)).for_each(|sharing| {
            let (middle, reference) = &sharing[sharing.len() / 2];
            let (set, mut hessian) =
                (&self.sets[if is_own { middle.set } else { 0 }], zeros(order, order));
            for group in (0..sums.hessians.ncols() / (references * order).max(1))
                .filter(|&group| Some(group) != set.held_out)
            {
                hessian += sums.hessians.subcols((group * references + **reference) * order, order);
            }
            let inverse = Arc::new(
                Hessian::Full(hessian).invert(&set.penalty(middle.lambda), self.job.control),
            );
            sharing.iter_mut().for_each(|(model, _)| model.state.inverse = inverse.clone());
        });
    }
}
