//! A training set's optimum `θ` at one penalty for each block, and the factor of its penalised Hessian `H`.

use super::columns::Penalised;
use super::set::{Loss, NullModel, Set, cross_products};
use crate::family::Family;
use crate::linalg::cholesky::Cholesky;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::solve::newton::hessian::{Hessian, Inverse};
use crate::solve::newton::lbfgs::{Lbfgs, NOISE, Scales, TOLERANCE};
use crate::solve::newton::objective::Objective;
use crate::solve::plan::cost::HessianForm;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, MatRef, Par};
use std::sync::Arc;

/// Newton's method renews its Hessian after so many passes, up to so many times.
const ROUNDS: (usize, usize) = (12, 60);
/// Derivatives in the penalties need more digits than the fit does.
const TIGHTENING: f64 = 1e-2;

pub struct Optimum<'a> {
    pub set: &'a Set<'a>,
    pub at: Penalised<'a>,
    /// A column for each output.
    pub theta: Mat<f64>,
    /// The responses of least squares share one. Otherwise it is of all the outputs' parameters, end to end.
    pub inverse: Inverse,
    pub control: &'a Control,
}

/// What a likelihood's next solution starts from: its parameters, in the dual as their linear predictors; and in the
/// primal their Hessian.
#[derive(Default)]
pub struct Start {
    theta: Option<Mat<f64>>,
    hessian: Option<Hessian>,
}

fn end_to_end(matrix: &Mat<f64>) -> Vec<f64> {
    (0..matrix.ncols()).flat_map(|k| matrix.col_as_slice(k)).copied().collect()
}

fn by_output(values: &[f64], outputs: usize) -> Mat<f64> {
    copy(MatRef::from_column_major_slice(values, values.len() / outputs, outputs))
}

impl<'a> Optimum<'a> {
    /// `None` if the iteration does not converge.
    pub fn new(
        set: &'a Set<'a>,
        logs: &[f64],
        start: &mut Start,
        control: &'a Control,
    ) -> Option<Self> {
        let at = set.columns.at(logs, control);
        let (theta, inverse) = match &set.loss {
            Loss::Squares(y, known) => {
                let products = || cross_products(at.design.as_ref(), y, &set.train, control);
                let [gram, mut theta] = known.clone().unwrap_or_else(products);
                let inverse = Hessian::Full(gram).invert(&at.penalty, control);
                inverse.apply(theta.as_mut());
                (theta, inverse)
            }
            Loss::Likelihood(family, null) => {
                newton(set, &at, (family.as_ref(), null), start, control)?
            }
        };
        Some(Self { set, at, theta, inverse, control })
    }

    pub fn factor(&self) -> &Cholesky {
        self.inverse.cholesky()
    }

    pub fn eta(&self) -> Mat<f64> {
        self.at.design.times(self.theta.as_ref(), self.control)
    }

    /// The derivative in each `ρ_b` of a function of the linear predictors, from its `gradient` in them. It is
    /// `−(H⁻¹Z'gradient)' E_b θ`.
    pub fn through_eta(&self, gradient: &Mat<f64>) -> Vec<f64> {
        let mut adjoint = -self.at.design.transpose_times(gradient.as_ref(), self.control);
        if self.factor().lower().nrows() == adjoint.nrows() {
            self.inverse.apply(adjoint.as_mut());
        } else {
            let mut long = by_output(&end_to_end(&adjoint), 1);
            self.inverse.apply(long.as_mut());
            adjoint = by_output(long.col_as_slice(0), adjoint.ncols());
        }
        self.at.forms(adjoint.as_ref(), self.theta.as_ref(), self.control)
    }

    /// Each block's effective degrees of freedom, `tr E_b (Λ⁻¹ − H⁻¹)`, given `H⁻¹`.
    pub fn degrees_of_freedom(&self, inverse: &Mat<f64>) -> Vec<f64> {
        let (order, penalty) = (self.theta.nrows(), &self.at.penalty);
        let mut gap = zeros(order, order);
        for first in (0..inverse.nrows()).step_by(order.max(1)) {
            gap -= inverse.submatrix(first, first, order, order);
            (0..order).for_each(|j| gap[(j, j)] += penalty[j].recip());
        }
        self.at.traces(gap.as_ref(), self.control)
    }
}

fn newton(
    set: &Set<'_>,
    at: &Penalised<'_>,
    (family, null): (&dyn Family, &NullModel),
    start: &mut Start,
    control: &Control,
) -> Option<(Mat<f64>, Inverse)> {
    let (design, outputs, free) = (at.design.as_ref(), family.outputs(), at.free());
    let mut theta = start.theta.take().unwrap_or_else(|| {
        Mat::from_fn(design.ncols(), outputs, |j, k| {
            null.intercepts.get(k).filter(|_| j == 0).copied().unwrap_or(0.0)
        })
    });
    if let Some(root) = &at.root {
        solve_lower_triangular_in_place(root.lower(), theta.get_mut(free.., ..), Par::Seq);
    }
    let curvatures: Vec<f64> = design
        .gram_diagonal(&set.train, control)
        .iter()
        .map(|squares| squares * null.curvature)
        .collect();
    let loss = null.loss.max(f64::EPSILON * family.scale().loss() * set.train.iter().sum::<f64>());
    let scales = Scales {
        unpenalised: free,
        null_curvatures: &curvatures,
        squared_factors: &[],
        has_partial_hessian: false,
        loss,
        noise: NOISE * loss,
    };
    let objective = Objective {
        design,
        family,
        weights: &set.train,
        saturated: null.saturated,
        scales,
        control,
    };
    let hessian_at = |theta: &Mat<f64>| {
        let eta = design.times(theta.as_ref(), control);
        Hessian::new(HessianForm::Full, design, family, &set.train, eta.as_ref(), control)
    };
    let mut hessian = start.hessian.take().unwrap_or_else(|| hessian_at(&theta));
    for _ in 0..ROUNDS.1 {
        let mut state = Lbfgs::new(
            end_to_end(&theta),
            at.penalty.clone(),
            Arc::new(hessian.invert(&at.penalty, control)),
        );
        objective.iterate_one(&mut state, ROUNDS.0, TIGHTENING * TOLERANCE);
        theta = by_output(&state.theta, outputs);
        hessian = hessian_at(&theta);
        if state.is_converged {
            let (inverse, mut kept) = (hessian.invert(&at.penalty, control), theta.clone());
            match &at.root {
                Some(root) => {
                    kept.get_mut(free.., ..).copy_from(root.lower() * theta.get(free.., ..))
                }
                None => start.hessian = Some(hessian),
            }
            start.theta = Some(kept);
            return Some((theta, inverse));
        }
    }
    None
}
