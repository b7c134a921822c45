//! The model with no predictors, from which every path starts.

use super::{JITTER, MAX_NEWTON_STEPS, TOLERANCE};
use crate::family::Family;
use crate::runtime::control::Control;
use crate::solve::newton::hessian::{Hessian, HessianForm};
use crate::solve::newton::lbfgs::{Lbfgs, NOISE, Objective};
use faer::{Mat, MatRef};
use std::sync::Arc;

/// The intercepts alone: their values, their loss, and the mean curvature there.
pub fn null_model(
    family: &dyn Family,
    weights: &[f64],
    intercept: usize,
    saturated: f64,
    control: &Control,
) -> (Vec<f64>, f64, f64) {
    let (design, outputs) = (Mat::<f64>::ones(weights.len(), intercept), family.outputs());
    let scale: f64 = weights.iter().sum();
    let objective = Objective {
        design: &design,
        family,
        weights,
        unpenalised: intercept,
        sizes: &vec![scale; intercept],
        has_partial_hessian: false,
        saturated,
        scale,
        noise: NOISE * scale,
        control,
    };
    let mut theta = vec![0.0; intercept * outputs];
    let eta = |theta: &[f64]| &design * MatRef::from_column_major_slice(theta, intercept, outputs);
    let penalty = vec![1e-3 * JITTER * scale; intercept];
    for _ in 0..intercept * 5 * MAX_NEWTON_STEPS {
        let hessian = Hessian::new(
            HessianForm::Full,
            &design,
            family,
            weights,
            eta(&theta).as_ref(),
            control,
        );
        let mut search =
            Lbfgs::new(theta, penalty.clone(), Arc::new(hessian.invert(&penalty, control)));
        objective.advance(&mut search, 4, TOLERANCE);
        let Lbfgs { theta: reached, is_converged, .. } = search;
        theta = reached;
        if is_converged {
            break;
        }
    }
    let trace = family.curvature(weights, eta(&theta).as_ref()).diagonal.sum();
    let loss = family.loss_and_gradient(0, weights, eta(&theta).as_mut()) - saturated;
    (theta, loss, (trace / outputs as f64 / scale).max(1e-8))
}
