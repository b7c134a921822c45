//! Held-out predictions, gathered from tasks that each hold some rows.

use crate::runtime::memory::zeros;
use faer::{Mat, MatRef};
use std::sync::Mutex;

/// A row for each row of the data, NaN until it is recorded.
pub struct Predictions(Mutex<Mat<f64>>);

impl Predictions {
    pub fn new(nrows: usize, ncols: usize) -> Self {
        let mut matrix = zeros(nrows, ncols);
        matrix.fill(f64::NAN);
        Self(Mutex::new(matrix))
    }

    /// Writes `values` to `rows`, from column `first` on.
    pub fn record(&self, rows: &[u32], first: usize, values: MatRef<'_, f64>) {
        let mut matrix = self.0.lock().expect("no task panics while recording");
        for (k, values) in values.col_iter().enumerate() {
            let target = matrix.col_as_slice_mut(first + k);
            rows.iter().zip(values.iter()).for_each(|(&row, &value)| target[row as usize] = value);
        }
    }

    pub fn into_matrix(self) -> Mat<f64> {
        self.0.into_inner().expect("no task panics while recording")
    }
}
