//! Iterates many models at once, with one pass over the source for each step of all of them.

use super::{ChunkedFit, TrainingSet};
use crate::data::column::ScaledColumn;
use crate::data::moments::Mean;
use crate::design::operator::LossAndGradient;
use crate::design::scaling::MAX_SHIFT;
use crate::linalg::simd::sum_pairs;
use crate::solve::newton::continuation::{Parameters, STALE_MOVE};
use crate::solve::newton::hessian::Inverse;
use crate::solve::newton::lbfgs::{Lbfgs, Scales, TOLERANCE};
use crate::solve::newton::objective::{advance, trials};
use crate::solve::source::Query;
use std::sync::Arc;

/// Only a model near the edge of a link's range takes anything like so many passes.
pub const MAX_PASSES: usize = 100;
/// A pass gives new Hessians if some step could move a linear predictor by so much.
const RENEWING_MOVE: f64 = 0.1;
/// A start that is out of range for some row keeps each of these shares of its way from the null model in turn.
const RETREATS: [f64; 5] = [0.9, 0.8, 0.7, 0.5, 0.0];
/// The data are separated once so many steps in a row could move a linear predictor by so much, are not halving, and
/// promise less than this share of the loss's scale.
const SEPARATION: (usize, f64, f64) = (2, 1e-2, 1e-10);

/// One training set at one penalty.
pub struct Model {
    pub set: usize,
    pub lambda: f64,
    pub state: Lbfgs,
    /// The sample's solution.
    pub sampled: Parameters,
    /// As the last pass found them, which for a converged model is within the tolerance of its optimum.
    pub loss: f64,
    pub score: f64,
    pub is_in_range: bool,
    /// A bound on how far its step moves any row's linear predictor, in the link's unit.
    reach: f64,
    flat_steps: usize,
    retreats: usize,
}

impl Model {
    pub fn is_separated(&self) -> bool {
        self.flat_steps >= SEPARATION.0
    }

    fn is_new(&self) -> bool {
        self.loss.is_nan()
    }

    /// Of its latest estimate, from the sample's solution.
    pub fn departure(&self) -> Parameters {
        let latest = if self.state.is_converged {
            self.state.theta.clone()
        } else {
            self.state.trial().collect()
        };
        latest.iter().zip(&self.sampled).map(|(a, b)| a - b).collect()
    }
}

impl TrainingSet<'_> {
    /// With no jitter, which would bias collinear columns. An infinite `lambda` holds every slope at zero.
    pub(super) fn penalty(&self, lambda: f64) -> Vec<f64> {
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
    /// The first pass replaces its preconditioner.
    fn state(&self, set: usize, lambda: f64, start: Parameters) -> Lbfgs {
        Lbfgs::new(start, self.sets[set].penalty(lambda), Arc::new(Inverse::Diagonal(Vec::new())))
    }

    pub(super) fn model(&self, set: usize, lambda: f64, sampled: Parameters) -> Model {
        let state = self.state(set, lambda, self.sets[set].start(lambda, sampled.clone()));
        let (loss, score) = (f64::NAN, f64::NAN);
        Model {
            set,
            lambda,
            state,
            sampled,
            loss,
            score,
            is_in_range: true,
            reach: 0.0,
            flat_steps: 0,
            retreats: 0,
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

    /// `models` are in order of their penalties.
    pub(super) fn iterate(&self, models: &mut [Model], passes: usize) {
        for _ in 0..passes {
            let is_active =
                |model: &&mut Model| !(model.state.is_converged || model.is_separated());
            let active: Vec<&mut Model> = models.iter_mut().filter(is_active).collect();
            if active.is_empty() {
                return;
            }
            self.pass(active);
        }
    }

    fn pass(&self, mut models: Vec<&mut Model>) {
        let (problem, intercept) = (self.job.problem, self.sets[0].sample.coordinates.intercept);
        let mut theta = trials(
            &models.iter_mut().map(|model| &mut model.state).collect::<Vec<_>>(),
            self.extents.len(),
            1,
        );
        let renews = problem.family.scale().has_edges
            || models.iter().any(|model| model.is_new() || model.reach > RENEWING_MOVE);
        let references = renews.then(|| self.references(theta.clone()));
        // The chunks' offsets are as they were given.
        let intercepts =
            theta.get_mut(..intercept, ..).row_iter_mut().flat_map(|row| row.iter_mut());
        intercepts.for_each(|value| *value -= problem.offset_level(0));
        let sums = (self.source().sums)(Query {
            intercept,
            columns: self.stored_columns(),
            weight_unit: self.summary.units.weight,
            theta,
            splits: models.iter().map(|model| model.set).collect(),
            uses: self.sets.iter().map(|set| set.uses.clone()).collect(),
            references: references
                .as_ref()
                .map_or_else(Vec::new, |references| references.chosen.clone()),
            hessian_groups: if references.as_ref().is_some_and(|references| references.is_by_group)
            {
                self.groups
            } else {
                1
            },
        });
        references.inspect(|references| {
            self.precondition(&mut models, references, sums.hessians.as_ref())
        });

        let scales: Vec<Scales<'_>> =
            self.sets.iter().map(|set| set.sample.objective().scales).collect();
        let scales: Vec<_> = models
            .iter()
            .map(|model| Scales { has_partial_hessian: false, ..scales[model.set] })
            .collect();
        models.iter_mut().for_each(|model| model.state.is_history_stale = model.reach > STALE_MOVE);
        let found = LossAndGradient { losses: sums.losses, gradient: sums.gradient };
        advance(
            models.iter_mut().map(|model| &mut model.state).collect(),
            &scales,
            &found,
            TOLERANCE,
        );
        for (k, model) in models.into_iter().enumerate() {
            model.is_in_range = sums.out_of_range[k] == 0.0;
            // From the very edge, Newton's steps would only double the distance to it.
            if model.is_new()
                && !model.is_in_range
                && let Some(share) = RETREATS.get(model.retreats)
            {
                let way = model.state.theta.iter().zip(&self.sets[model.set].sample.null);
                let start = way.map(|(theta, null)| null + share * (theta - null)).collect();
                (model.state, model.retreats) =
                    (self.state(model.set, model.lambda, start), model.retreats + 1);
            } else {
                (model.loss, model.score) = (found.losses[k], sums.scores[k]);
                self.measure_step(model, scales[k]);
            }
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
}
