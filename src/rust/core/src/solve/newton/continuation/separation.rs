//! Whether the likelihood has a maximum. Unpenalised parameters are kept finite by a jitter,
//! so the question is whether the solution depends on it.

use super::{Continuation, JITTER, Parameters};
use crate::solve::plan::cost::HessianForm;

use faer::Mat;

/// Under separation a Newton step moves some linear predictor by about 1, and otherwise by nothing.
const NEWTON_MOVE: f64 = 1e-2;
/// A larger penalty for the unpenalised parameters, which under separation moves some linear
/// predictor by `ln(LARGE_JITTER / JITTER)`, and the least move that counts.
const LARGE_JITTER: f64 = 1e5 * JITTER;
const JITTER_MOVE: f64 = 2.0;
/// The share of the null model's curvature under which the rows that moved are fitted perfectly.
const FLAT: f64 = 1e-3;
/// A bound on what the larger jitter's own pull on all the rows costs, for each unit of weight.
const JITTER_COST: f64 = 10.0 * LARGE_JITTER;

impl Continuation<'_> {
    /// If the solution `theta` is finite only because of the jitter, the direction in which it would go on.
    pub fn separation(&self, theta: &[f64], lambda: f64) -> Option<Parameters> {
        let coordinates = &self.coordinates;
        match self.form {
            _ if lambda > 0.0 && coordinates.unpenalised == coordinates.intercept => None,
            HessianForm::Full => self.moving_newton_step(theta, lambda),
            _ => self.larger_jitter_move(theta, lambda),
        }
    }

    /// The greatest size of the training rows' linear predictors under `step`.
    fn largest_move(&self, step: &[f64]) -> f64 {
        let moves = self.eta(&[step.to_vec()]);
        let rows = moves.row_iter().zip(&self.weights).filter(|(_, weight)| **weight > 0.0);
        rows.map(|(row, _)| row.norm_max()).fold(0.0, f64::max)
    }

    fn moving_newton_step(&self, theta: &[f64], lambda: f64) -> Option<Parameters> {
        let (penalty, solution) = (self.penalty(lambda), [theta.to_vec()]);
        let loss = self.objective().evaluate(self.as_path(&solution).as_ref()).gradient;
        let gradient = |k: usize, _| match k % penalty.len() {
            j if penalty[j].is_infinite() => 0.0,
            j => loss[(j, k / penalty.len())] + self.per_lambda[j] * lambda * theta[k],
        };
        let mut step = Mat::from_fn(theta.len(), 1, gradient);
        let hessian = self.hessian(HessianForm::Full, self.eta(&solution).as_ref());
        hessian.invert(&penalty, self.control).apply(step.as_mut());
        let step = step.col_as_slice(0);
        (self.largest_move(step) > NEWTON_MOVE * self.family.scale().link).then(|| step.to_vec())
    }

    /// A partial Hessian does not see that the loss is flat, so this solves again instead. An
    /// ill-conditioned fit moves too, but at a cost in loss.
    fn larger_jitter_move(&self, theta: &[f64], lambda: f64) -> Option<Parameters> {
        let penalty = self.penalty_with(lambda, LARGE_JITTER);
        let shrunk = self.minimise(theta.to_vec(), &penalty, self.path_limits(), &mut None).theta;
        let step: Parameters = shrunk.iter().zip(theta).map(|(a, b)| a - b).collect();
        let moved = self.largest_move(&step);
        let losses = self.losses(&[shrunk, theta.to_vec()]);
        let heaviest = self.weights.iter().copied().fold(0.0, f64::max);
        let allowed = FLAT * heaviest + JITTER_COST * self.weights.iter().sum::<f64>();
        let is_flat = losses[0] - losses[1] <= allowed * self.null_curvature * moved * moved;
        (moved > JITTER_MOVE * self.family.scale().link && is_flat).then_some(step)
    }
}
