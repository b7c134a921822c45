//! Preconditioned L-BFGS for one penalty, with a backtracking line search.

use super::hessian::Inverse;
use crate::design::scaling::MAX_SHIFT;
use crate::linalg::lbfgs::{History, Pair};
use crate::linalg::simd::{add_scaled, dot, sum_pairs};
use std::sync::Arc;

/// The relative size of a step under the full Hessian that keeps the promise of 1e-6, and the steps
/// that may be spent on more digits.
pub const TOLERANCE: f64 = 1e-7;
const EXTRA_STEPS: usize = 2;
/// The same on the scale of the data, where it serves only to catch what the other misses.
const REPORTED_TOLERANCE: f64 = 5e-7;
/// [`Scales::noise`], as a share of the size of the terms that cancel in the gradient.
pub const NOISE: f64 = 1e-24;
/// A relative decrease this small ends the iteration, whatever the size of the step.
const NEGLIGIBLE_DECREASE: f64 = 1e-22;
/// The usual constants of Wolfe's conditions: sufficient decrease, and curvature.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const CURVATURE: f64 = 0.9;
/// The share of the loss's scale by which rounding may make it seem to rise.
const ROUNDING_RISE: f64 = 1e-10;
/// The limits on the share of a step that backtracking keeps.
const BACKTRACK: (f64, f64) = (0.1, 0.5);

/// What the line search and the test of convergence measure by.
#[derive(Clone, Copy)]
pub struct Scales<'a> {
    /// The design's leading columns, which are not penalised.
    pub unpenalised: usize,
    /// Each column's curvature under the null model.
    pub null_curvatures: &'a [f64],
    /// Where the columns are the predictors, each one's squared slope on the scale of the data for a parameter of 1, in
    /// any common unit. Otherwise it is empty.
    pub squared_factors: &'a [f64],
    /// Whether the preconditioner lacks part of the Hessian.
    pub has_partial_hessian: bool,
    /// How far the null model's loss is above the least.
    pub loss: f64,
    /// The decrease in the loss that rounding alone would predict at the optimum.
    pub noise: f64,
}

/// The search for one penalty's optimum.
pub struct Lbfgs {
    /// The best parameters so far.
    pub theta: Vec<f64>,
    /// For each column of the design. Infinity fixes a parameter at zero.
    penalty: Vec<f64>,
    pub inverse: Arc<Inverse>,
    /// For each column, a factor on both sides of `inverse`, if that was made for another training set.
    pub rescaling: Vec<f64>,
    /// The objective above its least conceivable value, and its gradient; NaN before any pass.
    value: f64,
    gradient: Vec<f64>,
    /// The next trial is `theta + step`.
    step: Vec<f64>,
    history: History,
    pub is_backtracking: bool,
    /// Whether the preconditioner is fresher than the steps so far, the pending one included.
    pub is_history_stale: bool,
    /// The steps taken since the slopes came within the tolerance.
    steps_near: usize,
    pub is_converged: bool,
}

impl Lbfgs {
    pub fn new(mut theta: Vec<f64>, penalty: Vec<f64>, inverse: Arc<Inverse>) -> Self {
        zero_fixed(&mut theta, &penalty);
        let (step, gradient, history) = (vec![0.0; theta.len()], Vec::new(), History::default());
        Self {
            theta,
            penalty,
            inverse,
            rescaling: Vec::new(),
            value: f64::NAN,
            gradient,
            step,
            history,
            is_backtracking: false,
            is_history_stale: false,
            steps_near: 0,
            is_converged: false,
        }
    }

    /// The next point to evaluate.
    pub fn trial(&self) -> impl Iterator<Item = f64> {
        self.theta.iter().zip(&self.step).map(|(x, step)| x + step)
    }

    /// The step to that point; or, once it has converged, the step that was the last.
    pub fn step(&self) -> &[f64] {
        &self.step
    }

    /// To first order, along that step.
    #[inline(always)]
    pub fn predicted_decrease(&self) -> f64 {
        -dot(&self.gradient, &self.step)
    }

    /// Takes the trial point if it is better, or else shortens the step.
    pub fn accept_or_backtrack(
        &mut self,
        trial: &[f64],
        loss: f64,
        mut gradient: Vec<f64>,
        scales: Scales<'_>,
    ) {
        let mut value = loss;
        let size = self.penalty.len().max(1);
        for (gradient, theta) in gradient.chunks_mut(size).zip(trial.chunks(size)) {
            // A parameter that is fixed is 0, so any finite stand-in for its penalty will do.
            let pull =
                |theta: f64, penalty: f64| theta * if penalty < f64::MAX { penalty } else { 0.0 };
            value += 0.5
                * sum_pairs(theta, &self.penalty, |theta, penalty| pull(theta, penalty) * theta);
            for (gradient, (&theta, &penalty)) in
                gradient.iter_mut().zip(theta.iter().zip(&self.penalty))
            {
                *gradient += pull(theta, penalty);
            }
        }
        zero_fixed(&mut gradient, &self.penalty);
        if !self.gradient.is_empty() {
            let (before, after) = (dot(&self.gradient, &self.step), dot(&gradient, &self.step));
            // Near the optimum rounding hides the decrease, but the slopes still show it.
            let is_level = after.abs() <= -CURVATURE * before
                && value <= self.value + ROUNDING_RISE * scales.loss;
            let has_decreased = value <= self.value + SUFFICIENT_DECREASE * before || after <= 0.0;
            self.is_backtracking = !(value.is_finite() && (has_decreased || is_level));
            if self.is_backtracking {
                let (parabola, (least, most)) =
                    (-before / (2.0 * (value - self.value - before)), BACKTRACK);
                let share = if parabola.is_nan() { least } else { parabola.clamp(least, most) };
                return self.step.iter_mut().for_each(|step| *step *= share);
            }
            if std::mem::take(&mut self.is_history_stale) {
                self.history.pairs.clear();
            } else if after > before {
                let change =
                    gradient.iter().zip(&self.gradient).map(|(new, old)| new - old).collect();
                self.history.remember(Pair {
                    step: self.step.clone(),
                    change,
                    curvature: after - before,
                });
            }
        }
        self.theta.copy_from_slice(trial);
        (self.value, self.gradient) = (value, gradient);
    }

    /// The first loop of the recursion: what is left of minus the gradient for the preconditioner.
    #[inline(always)]
    pub fn first_loop(&self, rest: &mut [f64]) -> Vec<f64> {
        rest.iter_mut().zip(&self.gradient).for_each(|(rest, gradient)| *rest = -gradient);
        let alphas = self.history.first_loop(rest);
        rescale(rest, &self.rescaling);
        alphas
    }

    /// The second loop, which gives the next step.
    #[inline(always)]
    pub fn second_loop(&mut self, preconditioned: &[f64], alphas: &[f64]) {
        self.step.copy_from_slice(preconditioned);
        rescale(&mut self.step, &self.rescaling);
        zero_fixed(&mut self.step, &self.penalty);
        // A diagonal may be far from the curvature's size, which the last step has measured.
        if let (Inverse::Diagonal(diagonal), Some(last)) =
            (self.inverse.as_ref(), self.history.pairs.front())
        {
            let gain = last.curvature
                / sum_pairs(&last.change, diagonal, |change, inverse| change * change * inverse);
            self.step.iter_mut().for_each(|step| *step *= gain);
        }
        self.history.second_loop(&mut self.step, alphas);
    }

    /// Takes the next step as the last, if it is small enough.
    #[inline(always)]
    pub fn test_convergence(&mut self, scales: Scales<'_>, tolerance: f64) {
        let first = scales.unpenalised;
        // Σ term(value, penalty) over the slopes.
        let over_slopes = |values: &[f64], term: fn(f64, f64) -> f64| -> f64 {
            let outputs = values.chunks(self.penalty.len().max(1));
            outputs.map(|part| sum_pairs(&part[first..], &self.penalty[first..], term)).sum()
        };
        // Under a partial Hessian a step can be far shorter than the error, which the penalty's own
        // curvature bounds.
        let (error, size) = if scales.has_partial_hessian {
            let energy = |theta: f64, penalty: f64| theta * theta * penalty.min(MAX_SHIFT);
            (
                over_slopes(&self.gradient, |gradient, penalty| gradient * gradient / penalty),
                over_slopes(&self.theta, energy),
            )
        } else {
            (
                over_slopes(&self.step, |step, _| step * step),
                over_slopes(&self.theta, |theta, _| theta * theta),
            )
        };
        // The predicted decrease watches the intercept, and columns whose slopes are tiny. What
        // rounding alone would predict does not count.
        let decrease = self.predicted_decrease() - scales.noise;
        let decrease = decrease / self.value.abs().max(f64::MIN_POSITIVE);
        let bound = tolerance * tolerance;
        let required =
            if scales.has_partial_hessian { bound } else { bound.max(TOLERANCE * TOLERANCE) };
        let is_near =
            (error <= required * size && decrease <= required) || decrease <= NEGLIGIBLE_DECREASE;
        // A large column's slope is too small to count in that norm, but it moves predictions. Nor does a rare level's
        // count, though it is large on the scale of the data. Such slopes get a few more steps, and no more, since in a
        // separated direction those may be all rounding.
        let is_small = |weights: &[f64], bound: f64| {
            let of_output = |part: &[f64]| {
                sum_pairs(&part[first..], &weights[first..], |x, weight| x * x * weight)
            };
            let squares = |values: &[f64]| -> f64 {
                values.chunks(self.penalty.len().max(1)).map(of_output).sum()
            };
            weights.is_empty() || squares(&self.step) <= bound * squares(&self.theta)
        };
        let is_precise = || {
            error <= bound * size
                && is_small(scales.null_curvatures, bound)
                && is_small(scales.squared_factors, required.max(REPORTED_TOLERANCE.powi(2)))
        };
        self.is_converged =
            is_near && (decrease <= 0.0 || self.steps_near >= EXTRA_STEPS || is_precise());
        self.steps_near += usize::from(is_near);
        if self.is_converged {
            add_scaled(&mut self.theta, 1.0, &self.step);
            self.history.pairs.clear();
        }
    }
}

#[inline(always)]
fn rescale(values: &mut [f64], factors: &[f64]) {
    for output in values.chunks_mut(factors.len().max(1)).take_while(|_| !factors.is_empty()) {
        output.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
    }
}

/// Zeroes the entries whose penalty is infinite.
fn zero_fixed(values: &mut [f64], penalty: &[f64]) {
    for output in values.chunks_mut(penalty.len().max(1)) {
        for (value, &penalty) in output.iter_mut().zip(penalty) {
            *value = if penalty == f64::INFINITY { 0.0 } else { *value };
        }
    }
}
