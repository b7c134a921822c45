//! How one training set centres and scales its columns, so that the penalty becomes `s ‖b‖²`.

use crate::data::moments::{Mean, Moments};
use crate::data::summary::Summary;
use crate::design::model::{LambdaScale, Model};
use crate::error::{Error, Result};
use crate::linalg::spectral::power_of_two;

/// A column as the solvers see it: `(x − centre) · factor`.
#[derive(Clone, Copy, Debug)]
pub struct ScaledColumn {
    pub column: usize,
    pub centre: Mean,
    pub factor: f64,
    /// Its weighted norm over the training rows.
    pub norm: f64,
    /// That norm without centring: the scale of the rounding errors in the data themselves.
    pub raw_norm: f64,
}

pub struct Scaling {
    /// The penalised predictors, followed by the responses.
    pub terms: Vec<ScaledColumn>,
    pub penalised: usize,
    /// The unpenalised predictors. Constant and excluded ones are in neither list.
    pub free: Vec<ScaledColumn>,
    /// The square root of the shift `s` that a penalty of 1 gives.
    shift_root: f64,
}

impl Scaling {
    /// Centres come from `training`. Scales come from `reference`, which is the same set of rows
    /// except in leave-one-out.
    pub fn new(model: &Model, training: &Summary, reference: &Moments) -> Result<Self> {
        let (moments, units) = (&training.moments, &training.units);
        let size = |moments: &Moments, column: usize, centred: bool| {
            let stats = &moments.columns[column];
            let mean = if centred { 0.0 } else { stats.mean.value() };
            (stats.squares + moments.weight * mean * mean).sqrt()
        };
        let term = |column: usize, factor: f64| ScaledColumn {
            column,
            centre: if model.intercept { moments.columns[column].mean } else { Mean::default() },
            factor,
            norm: factor * size(moments, column, model.intercept),
            raw_norm: factor * size(moments, column, false),
        };

        let centred_scale = model.intercept || model.scale != LambdaScale::Textbook;
        let (mut penalised, mut free) = (Vec::new(), Vec::new());
        for (column, &penalty) in model.penalty_factors.iter().enumerate() {
            let stats = &moments.columns[column];
            let is_void =
                if centred_scale { stats.is_constant() } else { stats.magnitude() == 0.0 };
            if is_void || penalty == f64::INFINITY {
                continue;
            }
            let scale = if model.standardize {
                size(reference, column, centred_scale) / reference.weight.sqrt()
            } else {
                units.columns[column]
            };
            if penalty == 0.0 {
                free.push(term(column, scale.recip()));
            } else {
                penalised.push(term(column, (scale * penalty.sqrt()).recip()));
            }
        }
        let gain = balance(&mut penalised)?;
        balance(&mut free)?;

        let response = model.predictors();
        let total_weight = reference.weight / units.weight;
        let textbook_per_lambda = match model.scale {
            LambdaScale::Textbook => 1.0,
            LambdaScale::PerWeight => total_weight,
            LambdaScale::PerWeightAndResponse => {
                let sd = size(reference, response, model.intercept) / reference.weight.sqrt();
                total_weight * if sd > 0.0 { units.columns[response] / sd } else { 1.0 }
            }
        };
        let count = penalised.len();
        penalised.extend((response..moments.columns.len()).map(|column| term(column, 1.0)));
        let shift_root = gain * textbook_per_lambda.sqrt() * units.weight.sqrt();
        Ok(Self { terms: penalised, penalised: count, free, shift_root })
    }

    pub fn responses(&self) -> &[ScaledColumn] {
        &self.terms[self.penalised..]
    }

    /// The trace of the penalised columns' cross-products.
    pub fn trace(&self) -> f64 {
        self.terms[..self.penalised].iter().map(|term| term.norm * term.norm).sum()
    }

    /// The least entry on their diagonal.
    pub fn least_squared_norm(&self) -> f64 {
        let norms = self.terms[..self.penalised].iter().map(|term| term.norm);
        norms.fold(f64::INFINITY, f64::min).powi(2)
    }

    /// The shift `s` for a penalty.
    pub fn shift(&self, lambda: f64) -> f64 {
        (lambda * self.shift_root * self.shift_root).min(1e300)
    }

    pub fn shifts(&self, lambdas: &[f64]) -> Vec<f64> {
        lambdas.iter().map(|&lambda| self.shift(lambda)).collect()
    }

    /// The penalty for a shift.
    pub fn lambda(&self, shift: f64) -> f64 {
        shift / self.shift_root / self.shift_root
    }
}

/// Multiplies all terms by the one power of two that centres their norms on 1, and returns it.
fn balance(terms: &mut [ScaledColumn]) -> Result<f64> {
    let largest = terms.iter().map(|term| term.norm).fold(0.0, f64::max);
    let smallest = terms.iter().map(|term| term.norm).fold(largest, f64::min);
    let is_lost = |term: &&ScaledColumn| !term.norm.is_normal() || term.norm / largest < 1e-200;
    if let Some(term) = terms.iter().find(is_lost) {
        return Err(Error::OutOfRange { column: term.column });
    }
    let gain = power_of_two(smallest.sqrt() * largest.sqrt()).recip();
    for term in terms {
        term.factor *= gain;
        term.norm *= gain;
        term.raw_norm *= gain;
    }
    Ok(gain)
}
