//! One training set's loss, and the iteration on several penalties that shares each pass over it.

use super::lbfgs::{Lbfgs, Scales};
use crate::design::Design;
use crate::design::operator::{BLOCK_ROWS, LossAndGradient};
use crate::family::Family;
use crate::linalg::simd::vectorised;
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::for_column_tiles;
use crate::solve::plan::cost::LOSS_COST;
use faer::{MatMut, MatRef};
use std::sync::{Arc, Mutex};

/// Each shortens the step by half or more, so after so many nothing is left of it.
const MAX_BACKTRACKS: usize = 60;

#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub design: &'a dyn Design,
    pub family: &'a dyn Family,
    pub weights: &'a [f64],
    /// The least loss that any linear predictor could give.
    pub saturated: f64,
    pub scales: Scales<'a>,
    pub control: &'a Control,
}

impl Objective<'_> {
    /// The loss above its least value, and its gradient, at each penalty of a path `theta`.
    pub fn evaluate(&self, theta: MatRef<'_, f64>) -> LossAndGradient {
        let (family, outputs) = (self.family, self.family.outputs());
        let layout = PathLayout::of_columns(theta.ncols(), outputs);
        let of_block = |first: usize, eta: MatMut<'_, f64>| {
            let losses = Mutex::new(vec![0.0; layout.penalties]);
            // A block of rows is already one of many parallel tasks; all the rows are not.
            let together = if family.is_rowwise() { layout.ncols() } else { outputs };
            for_column_tiles(eta, together, &|columns, mut tile| {
                self.control.step(LOSS_COST * tile.as_ref().nrows() * columns.len());
                let loss = |k| {
                    let eta = tile.as_mut().get_mut(.., layout.columns(k));
                    family.loss_and_gradient(first, self.weights, eta)
                };
                let found: Vec<f64> = (0..columns.len() / outputs).map(loss).collect();
                let mut losses = losses.lock().expect("no task panics under the lock");
                losses[layout.index(columns.start).penalty..][..found.len()]
                    .copy_from_slice(&found);
            });
            losses.into_inner().expect("no task panics under the lock")
        };
        let height = if family.is_rowwise() { BLOCK_ROWS } else { self.design.nrows() };
        let mut result = self.design.loss_and_gradient(theta, height, &of_block, self.control);
        result.losses.iter_mut().for_each(|loss| *loss -= self.saturated);
        result
    }

    /// Up to `passes` iterations for one penalty, and more for as long as it is backtracking.
    pub fn iterate_one(&self, state: &mut Lbfgs, passes: usize, tolerance: f64) {
        self.iterate(std::slice::from_mut(state), passes, tolerance);
        for _ in 0..MAX_BACKTRACKS {
            if state.is_converged || !state.is_backtracking {
                return;
            }
            self.iterate(std::slice::from_mut(state), 1, tolerance);
        }
    }

    /// Up to `passes` iterations. Each penalty stops once its next step is below `tolerance`,
    /// relative to its parameters.
    pub fn iterate(&self, states: &mut [Lbfgs], passes: usize, tolerance: f64) {
        let (dimension, outputs) = (self.design.ncols(), self.family.outputs());
        let length = dimension * outputs;
        for _ in 0..passes {
            let active: Vec<_> = states.iter_mut().filter(|state| !state.is_converged).collect();
            if active.is_empty() {
                return;
            }
            let layout = PathLayout::new(active.len(), outputs);
            let trials: Vec<f64> = active.iter().flat_map(|state| state.trial()).collect();
            let LossAndGradient { losses, gradient } =
                self.evaluate(MatRef::from_column_major_slice(&trials, dimension, layout.ncols()));
            let mut moved = Vec::new();
            for (k, state) in active.into_iter().enumerate() {
                let parts: Vec<_> = layout.columns(k).map(|j| gradient.col_as_slice(j)).collect();
                let trial = &trials[k * length..][..length];
                state.accept_or_backtrack(trial, losses[k], parts.concat(), self.scales);
                if !state.is_backtracking {
                    moved.push(state);
                }
            }
            // Penalties that share a preconditioner go through it together.
            for group in moved.chunk_by_mut(|a, b| Arc::ptr_eq(&a.inverse, &b.inverse)) {
                let mut vectors = zeros(length, group.len());
                vectorised(
                    #[inline(always)]
                    || {
                        let mut alphas = Vec::new();
                        for (k, state) in group.iter().enumerate() {
                            alphas.push(state.first_loop(vectors.col_as_slice_mut(k)));
                        }
                        group[0].inverse.apply(vectors.as_mut());
                        for (k, state) in group.iter_mut().enumerate() {
                            state.second_loop(vectors.col_as_slice(k), &alphas[k]);
                            state.test_convergence(self.scales, tolerance);
                        }
                    },
                );
            }
        }
    }
}
