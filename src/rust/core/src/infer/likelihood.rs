//! A likelihood of one output near a fitted model, for inference.

use crate::family::Family;
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use crate::solve::newton::hessian::{Hessian, HessianForm};
use faer::{Mat, MatRef};

pub struct Expansion {
    pub loss: f64,
    /// In each row's linear predictor.
    pub gradient: Mat<f64>,
    /// The lower triangle, in the coefficients of the given columns.
    pub hessian: Mat<f64>,
}

pub fn expand(
    family: &dyn Family,
    weights: &[f64],
    eta: MatRef<'_, f64>,
    columns: MatRef<'_, f64>,
    control: &Control,
) -> Expansion {
    let Hessian::Blocks(mut blocks) =
        Hessian::new(HessianForm::Full, &copy(columns), family, weights, eta, control)
    else {
        unreachable!("the full Hessian was asked for")
    };
    let mut gradient = copy(eta);
    Expansion {
        loss: family.loss_and_gradient(0, weights, gradient.as_mut()),
        gradient,
        hessian: blocks.remove(0),
    }
}
