//! Some penalties that are scored together, and where their held-out predictions go.

use crate::data::Data;
use crate::data::moments::{BlockWeights, Moments};
use crate::family::gaussian::residual_losses;
use crate::family::measure::Measure;
use crate::penalty::layout::PathLayout;
use crate::runtime::memory::zeros;
use faer::{Mat, MatRef};
use std::sync::Mutex;

#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// Decreasing.
    pub lambdas: &'a [f64],
    pub measure: Measure,
    /// The outputs whose losses are added up: all of them, or 1 where each has its own curve.
    pub pooled: usize,
    /// Where to record predictions, if they are wanted, and from which column on.
    pub predictions: Option<&'a Predictions>,
    pub first_column: usize,
}

impl Batch<'_> {
    /// The moments over `rows` of each loss, given a path of least-squares residuals.
    pub fn score_residuals(
        &self,
        residuals: MatRef<'_, f64>,
        rows: &[u32],
        data: &Data<'_>,
    ) -> Moments {
        if rows.is_empty() {
            return Moments::default();
        }
        if let Some(predictions) = self.predictions {
            predictions.record(rows, self.first_column, fitted(residuals, rows, data).as_ref());
        }
        let weights = BlockWeights::new(rows.len(), data.weights_of(rows));
        residual_losses(self.measure, residuals, self.pooled, &weights)
    }
}

/// `y − residuals`, in the units of the data.
fn fitted(residuals: MatRef<'_, f64>, rows: &[u32], data: &Data<'_>) -> Mat<f64> {
    let (first, layout) =
        (data.x.ncols(), PathLayout::of_columns(residuals.ncols(), data.responses()));
    let mut y = zeros(rows.len(), layout.outputs);
    (0..layout.outputs).for_each(|k| data.read(first + k, rows, y.col_as_slice_mut(k)));
    let per_unit = data.units.response(first).recip();
    Mat::from_fn(rows.len(), layout.ncols(), |i, k| {
        (y[(i, layout.index(k).output)] - residuals[(i, k)]) * per_unit
    })
}

/// A path of predictions for each row of the data, NaN until some task records them.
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
