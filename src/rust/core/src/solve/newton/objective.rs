//! A training set's loss, and the iteration in which several penalties and training sets share each pass.

use super::lbfgs::{Lbfgs, Scales};
use crate::design::Design;
use crate::design::operator::LossAndGradient;
use crate::family::Family;
use crate::linalg::select_columns;
use crate::linalg::simd::vectorised;
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::solve::pass::loss_and_gradient;
use faer::{Mat, MatRef};
use rayon::prelude::*;
use std::sync::Arc;

/// Each shortens the step by half or more, so after so many nothing is left of it.
const MAX_BACKTRACKS: usize = 60;
/// The fewest parameters that repay a parallel task.
const TASK_PARAMETERS: usize = 500;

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
        evaluate(&vec![*self; theta.ncols() / self.family.outputs()], theta)
    }

    /// Up to `passes` iterations for one penalty, and more for as long as it is backtracking.
    pub fn iterate_one(&self, state: &mut Lbfgs, passes: usize, tolerance: f64) {
        iterate(&[*self], std::slice::from_mut(state), passes, tolerance);
        for _ in 0..MAX_BACKTRACKS {
            if state.is_converged || !state.is_backtracking {
                return;
            }
            iterate(&[*self], std::slice::from_mut(state), 1, tolerance);
        }
    }
}

/// Each model of `theta` under its own objective. These share a family, and those that share a design
/// share a pass.
pub fn evaluate(objectives: &[Objective<'_>], theta: MatRef<'_, f64>) -> LossAndGradient {
    let mut models: Vec<usize> = (0..objectives.len()).collect();
    let address = |&k: &usize| std::ptr::from_ref(objectives[k].design).addr();
    models.sort_by_key(address);
    let groups: Vec<&[usize]> = models.chunk_by(|a, b| address(a) == address(b)).collect();
    if groups.len() == 1 {
        return evaluate_together(objectives, theta);
    }
    let layout = PathLayout::new(objectives.len(), objectives[0].family.outputs());
    let columns = |models: &[usize]| -> Vec<usize> {
        models.iter().flat_map(|&k| layout.columns(k)).collect()
    };
    let of_group = |group: &&[usize]| {
        let own: Vec<_> = group.iter().map(|&k| objectives[k]).collect();
        evaluate_together(&own, select_columns(theta, &columns(group)).as_ref())
    };
    let mut all = LossAndGradient {
        losses: vec![0.0; models.len()],
        gradient: zeros(theta.nrows(), theta.ncols()),
    };
    for (group, part) in groups.iter().zip(groups.par_iter().map(of_group).collect::<Vec<_>>()) {
        group.iter().zip(part.losses).for_each(|(&k, loss)| all.losses[k] = loss);
        columns(group)
            .into_iter()
            .zip(part.gradient.col_iter())
            .for_each(|(j, values)| all.gradient.col_mut(j).copy_from(values));
    }
    all
}

fn evaluate_together(objectives: &[Objective<'_>], theta: MatRef<'_, f64>) -> LossAndGradient {
    let Objective { design, family, control, .. } = objectives[0];
    let weights: Vec<&[f64]> = objectives.iter().map(|own| own.weights).collect();
    let mut result = loss_and_gradient(design, family, &weights, theta, control);
    result.losses.iter_mut().zip(objectives).for_each(|(loss, own)| *loss -= own.saturated);
    result
}

/// Up to `passes` iterations of each state on its objective. Each stops once its next step is below
/// `tolerance`, relative to its parameters.
pub fn iterate(objectives: &[Objective<'_>], states: &mut [Lbfgs], passes: usize, tolerance: f64) {
    for _ in 0..passes {
        let (objectives, active): (Vec<Objective<'_>>, Vec<_>) = objectives
            .iter()
            .copied()
            .zip(&mut *states)
            .filter(|(_, state)| !state.is_converged)
            .unzip();
        let Some(Objective { design, family, .. }) = objectives.first() else { return };
        let scales: Vec<_> = objectives.iter().map(|objective| objective.scales).collect();
        let found =
            evaluate(&objectives, trials(&active, design.ncols(), family.outputs()).as_ref());
        advance(active, &scales, &found, tolerance);
    }
}

/// The next point of each state, as a path of so many columns by so many outputs.
pub fn trials(states: &[&mut Lbfgs], columns: usize, outputs: usize) -> Mat<f64> {
    let (mut theta, layout) =
        (zeros(columns, states.len() * outputs), PathLayout::new(states.len(), outputs));
    for (k, state) in states.iter().enumerate() {
        let mut trial = state.trial();
        layout.columns(k).for_each(|j| {
            theta.col_as_slice_mut(j).iter_mut().zip(&mut trial).for_each(|(x, value)| *x = value)
        });
    }
    theta
}

/// Takes each state on from its trial, given what a pass over the rows has `found` there, wherever they are held.
pub fn advance(
    states: Vec<&mut Lbfgs>,
    scales: &[Scales<'_>],
    found: &LossAndGradient,
    tolerance: f64,
) {
    let layout = PathLayout::new(states.len(), found.gradient.ncols() / states.len());
    let advance = |group: &mut [(usize, &mut Lbfgs)]| {
        let mut moved = Vec::new();
        for (k, state) in group {
            let parts: Vec<_> =
                layout.columns(*k).map(|j| found.gradient.col_as_slice(j)).collect();
            let trial: Vec<f64> = state.trial().collect();
            state.accept_or_backtrack(&trial, found.losses[*k], parts.concat(), scales[*k]);
            if !state.is_backtracking {
                moved.push((&mut **state, scales[*k]));
            }
        }
        choose_steps(&mut moved, tolerance);
    };
    // States that share a preconditioner go through it together.
    let length = found.gradient.nrows() * layout.outputs;
    let mut states: Vec<_> = states.into_iter().enumerate().collect();
    let groups: Vec<_> =
        states.chunk_by_mut(|a, b| Arc::ptr_eq(&a.1.inverse, &b.1.inverse)).collect();
    groups.into_par_iter().with_min_len(1 + TASK_PARAMETERS / length.max(1)).for_each(advance);
}

fn choose_steps(states: &mut [(&mut Lbfgs, Scales<'_>)], tolerance: f64) {
    let Some((first, _)) = states.first() else { return };
    let (inverse, mut vectors) = (first.inverse.clone(), zeros(first.theta.len(), states.len()));
    vectorised(
        #[inline(always)]
        || {
            let mut alphas = Vec::new();
            for (k, (state, _)) in states.iter().enumerate() {
                alphas.push(state.first_loop(vectors.col_as_slice_mut(k)));
            }
            inverse.apply(vectors.as_mut());
            for (k, (state, scales)) in states.iter_mut().enumerate() {
                state.second_loop(vectors.col_as_slice(k), &alphas[k]);
                state.test_convergence(*scales, tolerance);
            }
        },
    );
}
