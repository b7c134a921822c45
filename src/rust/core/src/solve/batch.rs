//! Some penalties that are scored together, and where their held-out predictions go.

use crate::data::Data;
use crate::data::moments::{BlockWeights, ColumnMoments, Moments};
use crate::data::split::{Resampling, Split};
use crate::family::measure::Measure;
use crate::linalg::products::sum;
use crate::linalg::select_columns;
use crate::linalg::simd::vectorised;
use crate::penalty::layout::PathLayout;
use crate::runtime::memory::zeros;
use faer::{ColRef, Mat, MatRef};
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
    /// Whether a test set's mean squared error is all that least squares is asked for.
    pub fn needs_only_squares(&self, resampling: &Resampling, split: &Split) -> bool {
        !resampling.is_scored_by_row
            && split.repeated.is_empty()
            && self.measure != Measure::Absolute
            && self.predictions.is_none()
    }

    /// The moments over `rows` of each loss, given a path of least-squares residuals.
    pub fn score_residuals(
        &self,
        residuals: MatRef<'_, f64>,
        rows: &[u32],
        data: &Data<'_>,
    ) -> Moments {
        let layout = PathLayout::of_columns(residuals.ncols(), data.responses());
        let columns = |response: usize| {
            (0..layout.penalties).map(|k| layout.column(k, response)).collect::<Vec<_>>()
        };
        self.score_responses(rows, data, |response| select_columns(residuals, &columns(response)))
    }

    /// The same, given each response's residuals in turn, with a column for each penalty.
    pub fn score_responses(
        &self,
        rows: &[u32],
        data: &Data<'_>,
        mut residuals_of: impl FnMut(usize) -> Mat<f64>,
    ) -> Moments {
        if rows.is_empty() {
            return Moments::default();
        }
        let (layout, weights) = (
            PathLayout::new(self.lambdas.len(), data.responses() / self.pooled),
            BlockWeights::new(rows.len(), data.weights_of(rows)),
        );
        let mut losses_of = |response: usize| {
            let mut values = residuals_of(response);
            self.record(values.as_ref(), response, rows, data);
            vectorised(
                #[inline(always)]
                || {
                    for k in 0..layout.penalties {
                        values
                            .col_as_slice_mut(k)
                            .iter_mut()
                            .for_each(|r| *r = self.measure.of_error(*r));
                    }
                },
            );
            values
        };
        let mut columns = vec![ColumnMoments::default(); layout.ncols()];
        for curve in 0..layout.outputs {
            let responses = curve * self.pooled..(curve + 1) * self.pooled;
            let mut losses =
                responses.map(&mut losses_of).reduce(sum).expect("a curve has a response");
            for k in 0..layout.penalties {
                columns[layout.column(k, curve)] =
                    ColumnMoments::centre(losses.col_as_slice_mut(k), &weights);
            }
        }
        Moments { count: weights.count, weight: weights.total, columns }
    }

    /// Records `y − residuals`, in the units of the data, if predictions are wanted.
    fn record(&self, residuals: MatRef<'_, f64>, response: usize, rows: &[u32], data: &Data<'_>) {
        let Some(predictions) = self.predictions else { return };
        let (first, layout, mut y) = (
            data.x.ncols(),
            PathLayout::new(residuals.ncols(), data.responses()),
            vec![0.0; rows.len()],
        );
        data.read(first + response, rows, &mut y);
        for (k, residuals) in residuals.col_iter().enumerate() {
            let fitted = (ColRef::from_slice(&y) - residuals) / data.units.response(first);
            predictions.record(
                rows,
                self.first_column + layout.column(k, response),
                fitted.as_mat(),
            );
        }
    }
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
