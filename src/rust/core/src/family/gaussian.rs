//! Losses of held-out residuals.

use crate::data::Data;
use crate::data::moments::{BlockWeights, ColumnMoments, Moments};
use crate::linalg::column;
use crate::linalg::simd::vectorised;
use crate::solve::least_squares::training::Aim;
use crate::solve::predictions::Predictions;
use crate::validate::Measure;
use faer::{Mat, MatRef};

/// What to compute for a batch of penalties.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub lambdas: &'a [f64],
    pub aim: Aim,
    pub measure: Measure,
    /// The responses whose losses are added up: all, or each alone.
    pub pooled: usize,
    /// Where to record predictions, and from which column on.
    pub predictions: Option<(&'a Predictions, usize)>,
}

impl Batch<'_> {
    /// The moments over `rows` of each loss. The columns of `residuals` cycle through the responses.
    pub fn tally(&self, residuals: MatRef<'_, f64>, rows: &[u32], data: &Data<'_>) -> Moments {
        if rows.is_empty() {
            return Moments::default();
        }
        if let Some((predictions, first)) = self.predictions {
            predictions.record(rows, first, predicted(residuals, rows, data).as_ref());
        }
        let weights = BlockWeights::new(rows.len(), data.weights_of(rows));
        let mut losses = vec![0.0; rows.len()];
        let stats = |first: usize| {
            losses.fill(0.0);
            for k in first..first + self.pooled {
                let pairs = losses.iter_mut().zip(column(residuals, k));
                vectorised(
                    #[inline(always)]
                    || match self.measure {
                        Measure::Absolute => pairs.for_each(|(loss, r)| *loss += r.abs()),
                        _ => pairs.for_each(|(loss, r)| *loss += r * r),
                    },
                );
            }
            ColumnMoments::centre(&mut losses, &weights)
        };
        let columns = (0..residuals.ncols()).step_by(self.pooled).map(stats).collect();
        Moments { count: rows.len(), weight: weights.total, columns }
    }
}

/// `y − residuals`, in the units of the data.
fn predicted(residuals: MatRef<'_, f64>, rows: &[u32], data: &Data<'_>) -> Mat<f64> {
    let (first, each) = (data.x.ncols(), data.y.ncols());
    let mut y = Mat::zeros(rows.len(), each);
    (0..each).for_each(|k| data.read(first + k, rows, y.col_as_slice_mut(k)));
    let per_unit = data.units.columns[first].recip();
    Mat::from_fn(rows.len(), residuals.ncols(), |i, k| {
        (y[(i, k % each)] - residuals[(i, k)]) * per_unit
    })
}
