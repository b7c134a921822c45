//! Preconditioned L-BFGS on several penalties at once: each iteration is one pass over the data.

use super::hessian::Inverse;
use crate::design::dense::{Design, HEIGHT};
use crate::family::Family;
use crate::linalg::simd::{add_scaled, dot, sum_pairs, vectorised};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::for_column_tiles;
use faer::{MatMut, MatRef};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Pairs of steps and gradient changes that are remembered.
pub const MEMORY: usize = 6;
const MAX_BACKTRACKS: usize = 60;
/// The relative size of a step under the full Hessian that keeps the promise of 1e-6, and the steps
/// that may be spent on more digits.
pub const TOLERANCE: f64 = 1e-7;
const EXTRA_STEPS: usize = 2;
/// [`Objective::noise`], as a share of the size of the terms that cancel in the gradient.
pub const NOISE: f64 = 1e-24;

/// One training set's objective, but for the penalty.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub design: &'a dyn Design,
    pub family: &'a dyn Family,
    pub weights: &'a [f64],
    /// The design's leading columns, which are not penalised.
    pub unpenalised: usize,
    /// Each column's curvature under the null model.
    pub sizes: &'a [f64],
    /// Whether the preconditioner lacks part of the Hessian.
    pub has_partial_hessian: bool,
    /// The least loss, and how far the null model's is above it.
    pub saturated: f64,
    pub scale: f64,
    /// The decrease in the loss that rounding alone would predict at the optimum.
    pub noise: f64,
    pub control: &'a Control,
}

/// The search for one penalty's optimum.
pub struct Lbfgs {
    /// The best parameters so far.
    pub theta: Vec<f64>,
    /// For each column of the design. Infinity holds a parameter at zero.
    penalty: Vec<f64>,
    inverse: Arc<Inverse>,
    /// The objective above its least conceivable value, and its gradient; NaN before any pass.
    value: f64,
    gradient: Vec<f64>,
    /// The next trial is `theta + step`.
    step: Vec<f64>,
    history: VecDeque<Pair>,
    is_backtracking: bool,
    /// The steps taken since the slopes came within the tolerance.
    steps_near: usize,
    pub is_converged: bool,
}

struct Pair {
    step: Vec<f64>,
    change: Vec<f64>,
    /// `step'change`
    curvature: f64,
}

impl Lbfgs {
    pub fn new(mut theta: Vec<f64>, penalty: Vec<f64>, inverse: Arc<Inverse>) -> Self {
        zero_fixed(&mut theta, &penalty);
        let (step, gradient, history) = (vec![0.0; theta.len()], Vec::new(), VecDeque::new());
        Self {
            theta,
            penalty,
            inverse,
            value: f64::NAN,
            gradient,
            step,
            history,
            is_backtracking: false,
            steps_near: 0,
            is_converged: false,
        }
    }

    /// Takes the trial point if it is better, or else shortens the step. True if it was taken.
    fn accept_or_backtrack(
        &mut self,
        trial: &[f64],
        loss: f64,
        mut gradient: Vec<f64>,
        scale: f64,
    ) -> bool {
        let mut value = loss;
        let size = self.penalty.len().max(1);
        for (gradient, theta) in gradient.chunks_mut(size).zip(trial.chunks(size)) {
            // A parameter that is held is 0, so any finite stand-in for its penalty will do.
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
            let is_level = after.abs() <= -0.9 * before && value <= self.value + 1e-10 * scale;
            if !(value.is_finite()
                && (value <= self.value + 1e-4 * before || after <= 0.0 || is_level))
            {
                let parabola = -before / (2.0 * (value - self.value - before));
                let share = if parabola.is_nan() { 0.1 } else { parabola.clamp(0.1, 0.5) };
                self.step.iter_mut().for_each(|step| *step *= share);
                return false;
            }
            if after > before {
                self.history.truncate(MEMORY - 1);
                let change =
                    gradient.iter().zip(&self.gradient).map(|(new, old)| new - old).collect();
                self.history.push_front(Pair {
                    step: self.step.clone(),
                    change,
                    curvature: after - before,
                });
            }
        }
        self.theta.copy_from_slice(trial);
        (self.value, self.gradient) = (value, gradient);
        true
    }

    /// The first loop of the recursion: what is left of minus the gradient for the preconditioner.
    #[inline(always)]
    fn first_loop(&self, rest: &mut [f64]) -> Vec<f64> {
        rest.iter_mut().zip(&self.gradient).for_each(|(rest, gradient)| *rest = -gradient);
        let mut shares = Vec::with_capacity(MEMORY);
        for pair in &self.history {
            let share = dot(&pair.step, rest) / pair.curvature;
            add_scaled(rest, -share, &pair.change);
            shares.push(share);
        }
        shares
    }

    /// The second loop, and the test of convergence.
    #[inline(always)]
    fn second_loop(
        &mut self,
        preconditioned: &[f64],
        shares: &[f64],
        objective: &Objective<'_>,
        tolerance: f64,
    ) {
        let first = objective.unpenalised;
        self.step.copy_from_slice(preconditioned);
        zero_fixed(&mut self.step, &self.penalty);
        // A diagonal may be far from the curvature's size, which the last step has measured.
        if let (Inverse::Diagonal(diagonal), Some(last)) =
            (self.inverse.as_ref(), self.history.front())
        {
            let gain = last.curvature
                / sum_pairs(&last.change, diagonal, |change, inverse| change * change * inverse);
            self.step.iter_mut().for_each(|step| *step *= gain);
        }
        for (pair, share) in self.history.iter().zip(shares).rev() {
            let excess = dot(&pair.change, &self.step) / pair.curvature;
            add_scaled(&mut self.step, share - excess, &pair.step);
        }
        // Σ term(value, penalty) over the slopes.
        let over_slopes = |values: &[f64], term: fn(f64, f64) -> f64| -> f64 {
            let outputs = values.chunks(self.penalty.len().max(1));
            outputs.map(|part| sum_pairs(&part[first..], &self.penalty[first..], term)).sum()
        };
        // A rough step can be far shorter than the error, which the penalty's own curvature bounds.
        let (error, size) = if objective.has_partial_hessian {
            let energy = |theta: f64, penalty: f64| theta * theta * penalty.min(1e300);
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
        let decrease = -dot(&self.gradient, &self.step) - objective.noise;
        let decrease = decrease / self.value.abs().max(f64::MIN_POSITIVE);
        let bound = tolerance * tolerance;
        let required =
            if objective.has_partial_hessian { bound } else { bound.max(TOLERANCE * TOLERANCE) };
        let is_near = (error <= required * size && decrease <= required) || decrease <= 1e-22;
        // A large column's slope is too small to count in that norm, but it moves predictions. It gets
        // a few more steps, and no more, since in a separated direction they may be all rounding.
        let effect = |values: &[f64]| -> f64 {
            let of_output = |part: &[f64]| {
                sum_pairs(&part[first..], &objective.sizes[first..], |x, size| x * x * size)
            };
            values.chunks(self.penalty.len().max(1)).map(of_output).sum()
        };
        let is_precise =
            || error <= bound * size && effect(&self.step) <= bound * effect(&self.theta);
        self.is_converged =
            is_near && (decrease <= 0.0 || self.steps_near >= EXTRA_STEPS || is_precise());
        self.steps_near += usize::from(is_near);
        if self.is_converged {
            add_scaled(&mut self.theta, 1.0, &self.step);
            self.history.clear();
        }
    }
}

fn zero_fixed(values: &mut [f64], penalty: &[f64]) {
    for output in values.chunks_mut(penalty.len().max(1)) {
        for (value, &penalty) in output.iter_mut().zip(penalty) {
            *value = if penalty == f64::INFINITY { 0.0 } else { *value };
        }
    }
}

impl Objective<'_> {
    /// The loss above its least value, and its gradient, for each run of `outputs` columns.
    pub fn sweep(&self, theta: MatRef<'_, f64>) -> crate::design::dense::Sweep {
        let (family, outputs) = (self.family, self.family.outputs());
        let descend = |first: usize, eta: MatMut<'_, f64>| {
            let losses = Mutex::new(vec![0.0; eta.ncols() / outputs]);
            // A block of rows is already one of many parallel tasks; all the rows are not.
            let together = if family.is_rowwise() { eta.ncols() } else { outputs };
            for_column_tiles(eta, together, &|columns, mut tile| {
                self.control.step(40 * tile.nrows() * tile.ncols());
                let descend = |k| {
                    family.loss_and_gradient(
                        first,
                        self.weights,
                        tile.as_mut().subcols_mut(k * outputs, outputs),
                    )
                };
                let found: Vec<f64> = (0..columns.len() / outputs).map(descend).collect();
                let mut losses = losses.lock().expect("no task panics under the lock");
                losses[columns.start / outputs..columns.end / outputs].copy_from_slice(&found);
            });
            losses.into_inner().expect("no task panics under the lock")
        };
        let height = if family.is_rowwise() { HEIGHT } else { self.design.nrows() };
        let mut sweep = self.design.sweep(theta, height, &descend, self.control);
        sweep.losses.iter_mut().for_each(|loss| *loss -= self.saturated);
        sweep
    }

    /// Up to `passes` iterations for one descent, and more for as long as it is backtracking.
    pub fn advance(&self, search: &mut Lbfgs, passes: usize, tolerance: f64) {
        self.descend(std::slice::from_mut(search), passes, tolerance);
        for _ in 0..MAX_BACKTRACKS {
            if search.is_converged || !search.is_backtracking {
                return;
            }
            self.descend(std::slice::from_mut(search), 1, tolerance);
        }
    }

    /// Up to `passes` iterations, ending each descent once its next step is below `tolerance`,
    /// relative to its parameters.
    pub fn descend(&self, searches: &mut [Lbfgs], passes: usize, tolerance: f64) {
        let (dimension, outputs) = (self.design.ncols(), self.family.outputs());
        let length = dimension * outputs;
        for _ in 0..passes {
            let active: Vec<&mut Lbfgs> =
                searches.iter_mut().filter(|search| !search.is_converged).collect();
            if active.is_empty() {
                return;
            }
            let trials: Vec<f64> = active
                .iter()
                .flat_map(|d| d.theta.iter().zip(&d.step).map(|(x, step)| x + step))
                .collect();
            let sweep = self.sweep(MatRef::from_column_major_slice(
                &trials,
                dimension,
                outputs * active.len(),
            ));
            let mut moved = Vec::new();
            for (k, search) in active.into_iter().enumerate() {
                let gradient: Vec<_> = (0..outputs)
                    .map(|output| sweep.gradient.col_as_slice(k * outputs + output))
                    .collect();
                let trial = &trials[k * length..][..length];
                search.is_backtracking = !search.accept_or_backtrack(
                    trial,
                    sweep.losses[k],
                    gradient.concat(),
                    self.scale,
                );
                if !search.is_backtracking {
                    moved.push(search);
                }
            }
            // Penalties that share a preconditioner go through it together.
            for group in moved.chunk_by_mut(|a, b| Arc::ptr_eq(&a.inverse, &b.inverse)) {
                let mut vectors = zeros(length, group.len());
                vectorised(
                    #[inline(always)]
                    || {
                        let mut shares = Vec::new();
                        for (k, search) in group.iter().enumerate() {
                            shares.push(search.first_loop(vectors.col_as_slice_mut(k)));
                        }
                        group[0].inverse.apply(vectors.as_mut());
                        for (k, search) in group.iter_mut().enumerate() {
                            search.second_loop(
                                vectors.col_as_slice(k),
                                &shares[k],
                                self,
                                tolerance,
                            );
                        }
                    },
                );
            }
        }
    }
}
