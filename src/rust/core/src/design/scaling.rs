//! How one training set centres and scales its columns, so that the penalty becomes `s ‖b‖²`. The
//! shift `s` is what `λ` adds to the diagonal of the normal equations.

use super::model::Model;
use crate::data::Units;
use crate::data::column::ScaledColumn;
use crate::data::moments::{ColumnMoments, Mean, Moments};
use crate::data::summary::Summary;
use crate::error::{Error, Result};
use crate::linalg::spectral::power_of_two;
use crate::penalty::Role;
use crate::penalty::scale::LambdaScale;
use std::sync::Arc;

/// The least ratio between two columns' norms whose squares can both be represented.
const LEAST_NORM_RATIO: f64 = 1e-200;
/// A shift that gives the null model on any data, and can still be added to.
pub const MAX_SHIFT: f64 = 1e300;

/// Constant and excluded predictors are in none of the lists.
#[derive(Clone)]
pub struct Scaling {
    pub penalised: Arc<[ScaledColumn]>,
    pub unpenalised: Arc<[ScaledColumn]>,
    pub responses: Arc<[ScaledColumn]>,
    /// The square root of the shift that a penalty of 1 gives.
    pub shift_root: f64,
}

impl Scaling {
    /// Centres come from `training`. Scales come from `reference`, which is the same set of rows
    /// except in leave-one-out.
    pub fn new(model: &Model, training: &Summary, reference: &Moments) -> Result<Self> {
        let (moments, units) = (&training.moments, &training.units);
        let scaled = |index: usize, factor: f64| ScaledColumn {
            index,
            centre: if model.intercept { moments.columns[index].mean } else { Mean::default() },
            factor,
            norm: factor * moments.norm(index, model.intercept),
            raw_norm: factor * moments.norm(index, false),
        };
        let scale = |index: usize| scale_of(model, reference, units, index);
        let (mut penalised, mut unpenalised) = (Vec::new(), Vec::new());
        for (index, stats) in moments.columns[..model.predictors()].iter().enumerate() {
            match model.role(index) {
                _ if is_dropped(model, stats) => {}
                Role::Excluded => {}
                Role::Unpenalised => unpenalised.push(scaled(index, scale(index).recip())),
                Role::Penalised { factor } => {
                    penalised.push(scaled(index, (scale(index) * factor.sqrt()).recip()));
                }
            }
        }
        let gain = balance(&mut penalised)?;
        balance(&mut unpenalised)?;
        let per_lambda = model.scale.textbook_per_lambda(reference, units, model.intercept);
        Ok(Self {
            penalised: penalised.into(),
            unpenalised: unpenalised.into(),
            responses: (model.predictors()..moments.columns.len())
                .map(|y| scaled(y, 1.0))
                .collect(),
            shift_root: gain * per_lambda.sqrt() * units.weight.sqrt(),
        })
    }

    /// The trace of the penalised columns' cross-products.
    pub fn trace(&self) -> f64 {
        self.penalised.iter().map(|column| column.norm * column.norm).sum()
    }

    /// The least entry on their diagonal.
    pub fn least_squared_norm(&self) -> f64 {
        self.penalised.iter().map(|column| column.norm).fold(f64::INFINITY, f64::min).powi(2)
    }

    /// The shift for a penalty.
    pub fn shift(&self, lambda: f64) -> f64 {
        (lambda * self.shift_root * self.shift_root).min(MAX_SHIFT)
    }

    pub fn shifts(&self, lambdas: &[f64]) -> Vec<f64> {
        lambdas.iter().map(|&lambda| self.shift(lambda)).collect()
    }

    /// The penalty for a shift.
    pub fn lambda(&self, shift: f64) -> f64 {
        shift / self.shift_root / self.shift_root
    }
}

fn is_scale_centred(model: &Model) -> bool {
    model.intercept || model.scale != LambdaScale::Textbook
}

/// Whether a column has no scale, and so gets no slope.
pub fn is_dropped(model: &Model, stats: &ColumnMoments) -> bool {
    stats.magnitude() == 0.0 || (is_scale_centred(model) && stats.is_constant())
}

/// What a predictor, as it is read, is divided by before its slope is penalised.
pub fn scale_of(model: &Model, moments: &Moments, units: &Units, index: usize) -> f64 {
    match model.standardize && model.unscaled.binary_search(&index).is_err() {
        true => moments.norm(index, is_scale_centred(model)) / moments.weight.sqrt(),
        false => units.columns[index],
    }
}

/// For each of `all`, the same column among `some`, if it is there.
pub fn match_columns<'a>(
    all: &'a [ScaledColumn],
    some: &'a [ScaledColumn],
) -> impl Iterator<Item = Option<&'a ScaledColumn>> {
    let mut rest = some.iter().peekable();
    all.iter().map(move |column| {
        while rest.next_if(|own| own.index < column.index).is_some() {}
        rest.next_if(|own| own.index == column.index)
    })
}

/// Multiplies all columns by the one power of two that centres their norms on 1, and returns it.
fn balance(columns: &mut [ScaledColumn]) -> Result<f64> {
    let largest = columns.iter().map(|column| column.norm).fold(0.0, f64::max);
    let smallest = columns.iter().map(|column| column.norm).fold(largest, f64::min);
    let is_lost = |norm: f64| !norm.is_normal() || norm / largest < LEAST_NORM_RATIO;
    if let Some(lost) = columns.iter().find(|column| is_lost(column.norm)) {
        return Err(Error::OutOfRange { column: lost.index });
    }
    let gain = power_of_two(smallest.sqrt() * largest.sqrt()).recip();
    for column in columns {
        column.factor *= gain;
        column.norm *= gain;
        column.raw_norm *= gain;
    }
    Ok(gain)
}
