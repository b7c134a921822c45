//! The model with no predictors, from which every path starts.

use super::{JITTER, Parameters};
use crate::family::Family;
use crate::runtime::control::Control;
use crate::solve::newton::hessian::Hessian;
use crate::solve::newton::lbfgs::{Lbfgs, NOISE, Scales, TOLERANCE};
use crate::solve::newton::objective::Objective;
use crate::solve::plan::cost::HessianForm;
use faer::{Mat, MatRef};
use std::sync::Arc;

/// Far from its optimum, an intercept on the log scale moves by about 1 a round.
const MAX_ROUNDS: usize = 1000;
const ROUND_PASSES: usize = 4;
/// Past so many outputs, the pairs of them in a full Hessian cost more than the passes that it saves.
const MAX_COUPLED_INTERCEPTS: usize = 20;
/// The jitter here is relative to the total weight, which may be far above the curvature.
const NULL_JITTER: f64 = 1e-3 * JITTER;
/// The curvature is a scale for other quantities, so it is not allowed to vanish.
const LEAST_CURVATURE: f64 = 1e-8;

/// The intercepts alone: their values, their loss, and the mean curvature there.
pub fn null_model(
    family: &dyn Family,
    weights: &[f64],
    intercept: usize,
    saturated: f64,
    control: &Control,
) -> (Parameters, f64, f64) {
    let (design, outputs) = (Mat::<f64>::ones(weights.len(), intercept), family.outputs());
    let form =
        if outputs <= MAX_COUPLED_INTERCEPTS { HessianForm::Full } else { HessianForm::Blocks };
    let (total, scale): (f64, _) = (weights.iter().sum(), family.scale());
    let scales = Scales {
        unpenalised: intercept,
        null_curvatures: &vec![scale.curvature * total; intercept],
        squared_factors: &[],
        has_partial_hessian: false,
        loss: scale.loss() * total,
        noise: NOISE * scale.loss() * total,
    };
    let objective = Objective { design: &design, family, weights, saturated, scales, control };
    let mut theta = vec![0.0; intercept * outputs];
    let eta = |theta: &[f64]| &design * MatRef::from_column_major_slice(theta, intercept, outputs);
    let penalty = vec![NULL_JITTER * scale.curvature * total; intercept];
    for _ in 0..intercept * MAX_ROUNDS {
        let hessian = Hessian::new(form, &design, family, weights, eta(&theta).as_ref(), control);
        let mut state =
            Lbfgs::new(theta, penalty.clone(), Arc::new(hessian.invert(&penalty, control)));
        objective.iterate_one(&mut state, ROUND_PASSES, TOLERANCE);
        theta = state.theta;
        if state.is_converged {
            break;
        }
    }
    let trace = family.information(weights, eta(&theta).as_ref()).sum();
    let loss = family.loss_and_gradient(0, weights, eta(&theta).as_mut()) - saturated;
    (theta, loss, (trace / outputs as f64 / total).max(LEAST_CURVATURE * scale.curvature))
}
