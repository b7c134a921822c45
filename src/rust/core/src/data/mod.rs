//! The storage axis: borrowed predictors, responses and weights, read a column at a time.

pub mod compressed;
pub mod moments;
pub mod split;
pub mod storage;
pub mod summary;

use crate::data::moments::Moments;
use crate::error::{Error, Result};
use crate::linalg::spectral::power_of_two;
use faer::MatRef;
use std::sync::Arc;

/// Columns of numbers, however they are stored.
pub trait Storage: Sync {
    fn nrows(&self) -> usize;
    fn ncols(&self) -> usize;
    /// Writes the values of `column` at `rows`, which are strictly increasing, to `out`.
    fn read(&self, column: usize, rows: &[u32], out: &mut [f64]);
    /// Adds `factor` times the values of `column`, from `first_row` on, to `out`.
    fn add_scaled(&self, column: usize, first_row: usize, factor: f64, out: &mut [f64]);
    /// All the columns, if they are one matrix of doubles.
    fn as_matrix(&self) -> Option<MatRef<'_, f64>> {
        None
    }
    /// The non-zeros, for work that can skip the zeros.
    fn as_sparse(&self) -> Option<&storage::sparse::Sparse<'_>> {
        None
    }
}

/// Powers of two by which columns and weights are multiplied as they are read, so that their
/// squares neither overflow nor underflow.
#[derive(Clone, Debug)]
pub struct Units {
    /// Predictors, then responses. All responses share one unit, so that their losses add.
    pub columns: Vec<f64>,
    pub weight: f64,
}

/// One regression's inputs. Its columns are the predictors followed by the responses.
#[derive(Clone)]
pub struct Data<'a> {
    pub x: &'a dyn Storage,
    pub y: &'a dyn Storage,
    weights: Option<&'a [f64]>,
    /// The rows of positive weight; the others take no part in any fit.
    pub rows: Arc<Vec<u32>>,
    pub units: Arc<Units>,
}

impl<'a> Data<'a> {
    /// Weights must be finite, none negative and one at least positive.
    pub fn new(x: &'a dyn Storage, y: &'a dyn Storage, weights: Option<&'a [f64]>) -> Self {
        let nrows = u32::try_from(x.nrows()).expect("row numbers fit in 32 bits");
        assert!(y.nrows() == x.nrows() && weights.is_none_or(|w| w.len() == x.nrows()));
        let (rows, heaviest) = match weights {
            None => ((0..nrows).collect(), 1.0),
            Some(w) => {
                let rows = (0..nrows).filter(|&i| w[i as usize] > 0.0).collect();
                (rows, w.iter().copied().fold(0.0, f64::max))
            }
        };
        let weight = power_of_two(heaviest.sqrt()).recip().powi(2);
        let units = Arc::new(Units { columns: vec![1.0; x.ncols() + y.ncols()], weight });
        Self { x, y, weights, rows: Arc::new(rows), units }
    }

    pub fn ncols(&self) -> usize {
        self.x.ncols() + self.y.ncols()
    }

    pub fn read(&self, column: usize, rows: &[u32], out: &mut [f64]) {
        match column.checked_sub(self.x.ncols()) {
            None => self.x.read(column, rows, out),
            Some(response) => self.y.read(response, rows, out),
        }
        let unit = self.units.columns[column];
        if unit != 1.0 {
            out.iter_mut().for_each(|value| *value *= unit);
        }
    }

    /// The predictors, if they can be used where they lie.
    pub fn as_matrix(&self) -> Option<MatRef<'a, f64>> {
        let is_as_stored = self.units.columns.iter().all(|&unit| unit == 1.0);
        self.x.as_matrix().filter(|x| is_as_stored && x.nrows() == self.rows.len())
    }

    pub fn weight(&self, row: u32) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row as usize] * self.units.weight)
    }

    /// The weights of `rows`, or `None` where all are 1.
    pub fn weights_of(&self, rows: &[u32]) -> Option<Vec<f64>> {
        self.weights.map(|_| rows.iter().map(|&row| self.weight(row)).collect())
    }

    /// Checks the moments of all the rows for cells that are not finite, and for columns
    /// that must be read in other units.
    pub fn check(&self, moments: &Moments) -> Result<()> {
        let columns = &moments.columns;
        let mut suspects = (0..columns.len()).filter(|&j| !columns[j].squares.is_finite());
        if let Some(error) = suspects.find_map(|j| self.find_non_finite(j)) {
            return Err(error);
        }
        let (predictors, responses) = columns.split_at(self.x.ncols());
        let response = responses.iter().map(|stats| stats.magnitude()).fold(0.0, f64::max);
        let sizes =
            predictors.iter().map(|x| x.magnitude()).chain(responses.iter().map(|_| response));
        let is_safe = |size: f64| size == 0.0 || (1e-50..1e50).contains(&size);
        if sizes.clone().all(is_safe) {
            return Ok(());
        }
        Err(Error::Units(sizes.map(|size| power_of_two(size).recip()).collect()))
    }

    /// Reads the columns in the units that [`Self::check`] asked for.
    pub fn change_units(&mut self, columns: Vec<f64>) {
        self.units = Arc::new(Units { columns, weight: self.units.weight });
    }

    /// The first cell of `column` that is not finite.
    fn find_non_finite(&self, column: usize) -> Option<Error> {
        let mut values = vec![0.0; self.rows.len()];
        self.read(column, &self.rows, &mut values);
        let position = values.iter().position(|value| !value.is_finite())?;
        Some(Error::NonFinite { row: self.rows[position] as usize, column })
    }
}
