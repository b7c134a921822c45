//! A fitted path, of any family.

use crate::data::Units;
use crate::data::summary::Summary;
use crate::design::scaling::ScaledColumn;
use crate::error::{Error, Result};
use crate::runtime::memory::zeros;
use faer::{Mat, MatRef};
use rayon::prelude::*;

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

    /// Adds to each model its column of `values`: multiples of the leading centred, scaled terms.
    pub fn add(&mut self, terms: &[ScaledColumn], values: MatRef<'_, f64>) {
        let scaled = |term: &ScaledColumn| (term.column, term.factor, term.centre.value());
        let terms: Vec<_> = terms.iter().map(scaled).collect();
        let models: Vec<_> = self.slopes.col_iter_mut().zip(&mut self.intercepts).collect();
        let models =
            models.into_par_iter().enumerate().with_min_len(1 + 100_000 / (1 + terms.len()));
        models.for_each(|(k, (mut slopes, intercept))| {
            let mut sum = *intercept;
            for (&(column, factor, centre), value) in terms.iter().zip(values.col(k).iter()) {
                slopes[column] += value * factor;
                sum -= value * factor * centre;
            }
            *intercept = sum;
        });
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
