//! A fitted path, of any family.

use crate::data::Units;
use crate::error::{Error, Result};
use crate::memory::zeros;
use crate::scaling::Term;
use crate::summary::Summary;
use faer::Mat;

pub struct Fit {
    pub lambdas: Vec<f64>,
    /// For each penalty, and within it each response or class. Absent where that would be a large
    /// array of three dimensions.
    pub coefficients: Option<Coefficients>,
    /// Without the intercept; NaN where they would cost more than the fit.
    pub degrees_of_freedom: Vec<f64>,
    /// The share of the null model's deviance that is explained, and that deviance.
    pub explained: Vec<f64>,
    pub null_deviance: f64,
    /// The degrees of freedom at which the unpenalised solution is unique.
    pub full_rank: usize,
    pub summary: Summary,
}

/// One model in each column.
pub struct Coefficients {
    pub intercepts: Vec<f64>,
    pub slopes: Mat<f64>,
}

impl Coefficients {
    pub fn zeros(predictors: usize, models: usize) -> Self {
        Self { intercepts: vec![0.0; models], slopes: zeros(predictors, models) }
    }

    /// Adds to model `k` these multiples of centred, scaled terms.
    pub fn add(&mut self, k: usize, terms: &[Term], values: &[f64]) {
        let (slopes, intercept) = (self.slopes.col_as_slice_mut(k), &mut self.intercepts[k]);
        for (term, value) in terms.iter().zip(values) {
            slopes[term.column] += value * term.factor;
            *intercept -= value * term.factor * term.centre.value();
        }
    }

    /// From the units in which columns are read to those of the data, if doubles can hold the result.
    pub fn undo(&mut self, units: &Units) -> Result<()> {
        if units.columns.iter().all(|&unit| unit == 1.0) {
            return Ok(());
        }
        let response = units.columns[self.slopes.nrows()];
        self.intercepts.iter_mut().for_each(|intercept| *intercept /= response);
        for (column, mut slopes) in self.slopes.row_iter_mut().enumerate() {
            let is_void = slopes.norm_max() == 0.0;
            let factor = if is_void { 1.0 } else { units.columns[column] / response };
            slopes *= factor;
            if !factor.is_normal() || !slopes.is_all_finite() {
                return Err(Error::OutOfRange { column });
            }
        }
        Ok(())
    }
}
