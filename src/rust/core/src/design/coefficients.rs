//! Intercepts and slopes on the scale of the data.

use crate::data::Units;
use crate::data::column::ScaledColumn;
use crate::error::{Error, Result};
use crate::runtime::memory::zeros;
use faer::{Mat, MatRef};
use rayon::prelude::*;

/// The fewest slopes that repay a parallel task.
const TASK_SLOPES: usize = 100_000;

/// One model in each column, laid out as a path.
pub struct Coefficients {
    pub intercepts: Vec<f64>,
    pub slopes: Mat<f64>,
}

impl Coefficients {
    pub fn zeros(predictors: usize, models: usize) -> Self {
        Self { intercepts: vec![0.0; models], slopes: zeros(predictors, models) }
    }

    /// For each run of so many models, the predictors that have a slope in any of them.
    pub fn count_nonzero(&self, outputs: usize) -> Vec<usize> {
        let count = |first: usize| {
            let columns: Vec<&[f64]> =
                (first..first + outputs).map(|k| self.slopes.col_as_slice(k)).collect();
            (0..self.slopes.nrows())
                .filter(|&j| columns.iter().any(|slopes| slopes[j] != 0.0))
                .count()
        };
        (0..self.intercepts.len()).step_by(outputs).map(count).collect()
    }

    /// Adds to each model its column of `values`, which are multiples of `columns`.
    pub fn add(&mut self, columns: &[ScaledColumn], values: MatRef<'_, f64>) {
        let compact = |column: &ScaledColumn| (column.index, column.factor, column.centre.value());
        let columns: Vec<_> = columns.iter().map(compact).collect();
        let models: Vec<_> = self.slopes.col_iter_mut().zip(&mut self.intercepts).collect();
        let models =
            models.into_par_iter().enumerate().with_min_len(1 + TASK_SLOPES / (1 + columns.len()));
        models.for_each(|(k, (mut slopes, intercept))| {
            let mut sum = *intercept;
            for (&(index, factor, centre), value) in columns.iter().zip(values.col(k).iter()) {
                slopes[index] += value * factor;
                sum -= value * factor * centre;
            }
            *intercept = sum;
        });
    }

    /// From the units in which the predictors were read, and the unit of the fitted values, to those
    /// of the data. Fails if a slope would overflow or underflow.
    pub fn convert_to_data_units(&mut self, units: &Units, fitted_unit: f64) -> Result<()> {
        if units.columns.iter().all(|&unit| unit == 1.0) {
            return Ok(());
        }
        self.intercepts.iter_mut().for_each(|intercept| *intercept /= fitted_unit);
        for (column, mut slopes) in self.slopes.row_iter_mut().enumerate() {
            let is_zero = slopes.norm_max() == 0.0;
            let factor = if is_zero { 1.0 } else { units.columns[column] / fitted_unit };
            slopes *= factor;
            if !factor.is_normal() || !slopes.is_all_finite() {
                return Err(Error::OutOfRange { column });
            }
        }
        Ok(())
    }
}
