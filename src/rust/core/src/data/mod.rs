//! The rows: how they are stored, their mergeable summaries, and their splits into training and
//! test sets.

pub mod assignment;
pub mod checksum;
pub mod column;
pub mod compressed;
pub mod grouping;
pub mod moments;
pub mod partition;
pub mod split;
pub mod storage;
pub mod summary;

use crate::error::{Error, Result};
use crate::linalg::spectral::power_of_two;
use faer::MatRef;
use moments::Moments;
use std::ops::Range;
use std::sync::Arc;
use storage::Storage;

/// The sizes of values whose weighted squares, and products of those, stay far from overflow and
/// underflow.
const SAFE_MAGNITUDES: Range<f64> = 1e-50..1e50;

/// Strictly increasing row numbers, shared.
pub type RowList = Arc<Vec<u32>>;

/// Powers of two by which columns and weights are multiplied as they are read, so that their
/// squares neither overflow nor underflow.
#[derive(Clone, Debug)]
pub struct Units {
    /// Predictors, then responses. All responses share one unit, so that their losses add.
    pub columns: Vec<f64>,
    pub weight: f64,
}

impl Units {
    /// The unit of the responses, which follow so many predictors.
    pub fn response(&self, predictors: usize) -> f64 {
        self.columns.get(predictors).copied().unwrap_or(1.0)
    }
}

/// One regression's rows. Its columns are the predictors, followed by any responses that are
/// summarised with them.
#[derive(Clone)]
pub struct Data<'a> {
    pub x: &'a dyn Storage,
    y: Option<&'a dyn Storage>,
    weights: Option<&'a [f64]>,
    /// How often each row counts, in a split that repeats some.
    repeats: Option<Arc<[u32]>>,
    /// The rows of positive weight; the others take no part in any fit.
    pub rows: RowList,
    pub units: Arc<Units>,
}

impl<'a> Data<'a> {
    /// Weights must be finite, none negative and one at least positive.
    pub fn new(x: &'a dyn Storage, y: Option<&'a dyn Storage>, weights: Option<&'a [f64]>) -> Self {
        let nrows = u32::try_from(x.nrows()).expect("row numbers fit in 32 bits");
        assert!(y.is_none_or(|y| y.nrows() == x.nrows()));
        assert!(weights.is_none_or(|w| w.len() == x.nrows()));
        let (rows, heaviest) = match weights {
            None => ((0..nrows).collect(), 1.0),
            Some(w) => {
                let rows = (0..nrows).filter(|&i| w[i as usize] > 0.0).collect();
                (rows, w.iter().copied().fold(0.0, f64::max))
            }
        };
        let weight = power_of_two(heaviest.sqrt()).recip().powi(2);
        let columns = vec![1.0; x.ncols() + y.map_or(0, Storage::ncols)];
        let (rows, units) = (Arc::new(rows), Arc::new(Units { columns, weight }));
        Self { x, y, weights, repeats: None, rows, units }
    }

    pub fn ncols(&self) -> usize {
        self.units.columns.len()
    }

    pub fn responses(&self) -> usize {
        self.ncols() - self.x.ncols()
    }

    pub fn read(&self, column: usize, rows: &[u32], out: &mut [f64]) {
        match column.checked_sub(self.x.ncols()).zip(self.y) {
            None => self.x.read(column, rows, out),
            Some((response, y)) => y.read(response, rows, out),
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
        let weight = self.weights.map_or(1.0, |weights| weights[row as usize] * self.units.weight);
        self.repeats.as_ref().map_or(weight, |repeats| weight * f64::from(repeats[row as usize]))
    }

    /// The weights of `rows`, or `None` where all are 1.
    pub fn weights_of(&self, rows: &[u32]) -> Option<Vec<f64>> {
        let are_unequal = self.weights.is_some() || self.repeats.is_some();
        are_unequal.then(|| rows.iter().map(|&row| self.weight(row)).collect())
    }

    /// For each row of positive weight, that weight if it is among `rows`, and otherwise 0.
    pub fn weights_within(&self, rows: &[u32]) -> Vec<f64> {
        let mut wanted = rows.iter().peekable();
        let weight = |row| wanted.next_if_eq(&row).map_or(0.0, |&row| self.weight(row));
        self.rows.iter().map(weight).collect()
    }

    /// Where `rows` stand among the rows of positive weight.
    pub fn positions(&self, rows: &[u32]) -> Vec<usize> {
        rows.iter().map(|row| self.rows.partition_point(|other| other < row)).collect()
    }

    /// The first pass over all the rows. Its moments reveal any cell that is not finite, and any
    /// column whose squares leave the range of doubles; for those the units change, and the pass
    /// is made again.
    pub fn checked_pass<T>(
        &mut self,
        pass: impl Fn(&Self) -> T,
        moments_of: impl Fn(&T) -> Moments,
    ) -> Result<T> {
        let result = pass(self);
        let columns = moments_of(&result).columns;
        let mut suspects = (0..columns.len()).filter(|&j| !columns[j].squares.is_finite());
        if let Some(error) = suspects.find_map(|j| self.find_non_finite(j)) {
            return Err(error);
        }
        let (predictors, responses) = columns.split_at(self.x.ncols());
        let response = responses.iter().map(|y| y.magnitude()).fold(0.0, f64::max);
        let sizes =
            predictors.iter().map(|x| x.magnitude()).chain(responses.iter().map(|_| response));
        if sizes.clone().all(|size| size == 0.0 || SAFE_MAGNITUDES.contains(&size)) {
            return Ok(result);
        }
        drop(result);
        let columns = sizes.zip(&self.units.columns).map(|(size, unit)| unit / power_of_two(size));
        self.units = Arc::new(Units { columns: columns.collect(), weight: self.units.weight });
        Ok(pass(self))
    }

    /// The first cell of `column` that is not finite.
    fn find_non_finite(&self, column: usize) -> Option<Error> {
        let mut values = vec![0.0; self.rows.len()];
        self.read(column, &self.rows, &mut values);
        let position = values.iter().position(|value| !value.is_finite())?;
        Some(Error::NonFinite { row: self.rows[position] as usize, column })
    }
}
