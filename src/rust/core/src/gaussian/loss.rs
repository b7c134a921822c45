//! Losses of held-out residuals.

use crate::data::Data;
use crate::linalg::column;
use crate::linalg::simd::vectorised;
use crate::summary::moments::{BlockWeights, Moments, Spread};
use faer::{Mat, MatRef};
use std::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Squared,
    Absolute,
}

impl Loss {
    /// The moments over `rows` of the loss at each penalty, summed over the responses, through
    /// which the columns of `residuals` cycle.
    pub(super) fn tally(
        self,
        residuals: MatRef<'_, f64>,
        rows: &[u32],
        data: &Data<'_>,
    ) -> Moments {
        if rows.is_empty() {
            return Moments::default();
        }
        let each = data.y.ncols();
        let weights = BlockWeights::new(rows.len(), data.weights_of(rows));
        let mut losses = vec![0.0; rows.len()];
        let spread = |penalty: usize| {
            losses.fill(0.0);
            for k in penalty * each..(penalty + 1) * each {
                let pairs = losses.iter_mut().zip(column(residuals, k));
                vectorised(
                    #[inline(always)]
                    || match self {
                        Self::Squared => pairs.for_each(|(loss, r)| *loss += r * r),
                        Self::Absolute => pairs.for_each(|(loss, r)| *loss += r.abs()),
                    },
                );
            }
            Spread::centre(&mut losses, &weights)
        };
        let columns = (0..residuals.ncols() / each).map(spread).collect();
        Moments { count: rows.len(), weight: weights.total, columns }
    }

    /// The power of the response's unit in which the loss is measured.
    pub(super) fn degree(self) -> i32 {
        match self {
            Self::Squared => 2,
            Self::Absolute => 1,
        }
    }
}

/// Held-out predictions: a row for each row of the data, NaN until it is recorded.
pub struct Predictions(Mutex<Mat<f64>>);

impl Predictions {
    pub(super) fn new(data: &Data<'_>, penalties: usize) -> Self {
        let mut matrix = crate::memory::zeros(data.x.nrows(), penalties * data.y.ncols());
        matrix.fill(f64::NAN);
        Self(Mutex::new(matrix))
    }

    /// Records `y − residuals`, in the units of the data.
    pub(super) fn record(&self, residuals: MatRef<'_, f64>, rows: &[u32], data: &Data<'_>) {
        let (first, each) = (data.x.ncols(), data.y.ncols());
        let mut y = vec![0.0; rows.len()];
        let mut matrix = self.0.lock().expect("no task panics while recording");
        for response in 0..each {
            data.read(first + response, rows, &mut y);
            let per_unit = data.units.columns[first].recip();
            for k in (response..residuals.ncols()).step_by(each) {
                let target = matrix.col_as_slice_mut(k);
                for ((&row, y), residual) in rows.iter().zip(&y).zip(column(residuals, k)) {
                    target[row as usize] = (y - residual) * per_unit;
                }
            }
        }
    }

    pub fn into_matrix(self) -> Mat<f64> {
        self.0.into_inner().expect("no task panics while recording")
    }
}
