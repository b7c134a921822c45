//! Least squares, for one response or several. Its responses are columns of the data, already less
//! any offset, so that they can be summarised with the predictors.

use super::measure::{Measure, TestSet};
use super::{Curvature, Family};
use crate::data::Data;
use crate::data::moments::{BlockWeights, ColumnMoments, Moments};
use crate::linalg::simd::vectorised;
use crate::linalg::{column, column_mut};
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatMut, MatRef};

pub struct Gaussian<'a> {
    /// `None` where only a summary is known.
    data: Option<Data<'a>>,
    responses: usize,
}

impl<'a> Gaussian<'a> {
    pub fn of_rows(data: &Data<'a>) -> Self {
        Self { responses: data.responses(), data: Some(data.clone()) }
    }

    pub fn of_summary(responses: usize) -> Self {
        Self { data: None, responses }
    }

    /// `eta ← eta − y`, for the rows from `first` on.
    fn subtract_responses(&self, first: usize, mut eta: MatMut<'_, f64>) {
        let data = self.data.as_ref().expect("only a solver that has the rows asks for a loss");
        let mut y = vec![0.0; eta.nrows()];
        for k in 0..self.responses {
            data.read(data.x.ncols() + k, &data.rows[first..][..y.len()], &mut y);
            column_mut(eta.as_mut(), k).iter_mut().zip(&y).for_each(|(eta, y)| *eta -= y);
        }
    }
}

/// The moments over rows of the loss in each run of `pooled` columns of residuals.
pub fn residual_losses(
    measure: Measure,
    residuals: MatRef<'_, f64>,
    pooled: usize,
    weights: &BlockWeights,
) -> Moments {
    let mut losses = vec![0.0; residuals.nrows()];
    let of_run = |first: usize| {
        losses.fill(0.0);
        for k in first..first + pooled {
            let pairs = losses.iter_mut().zip(column(residuals, k));
            vectorised(
                #[inline(always)]
                || pairs.for_each(|(loss, &r)| *loss += measure.of_error(r)),
            );
        }
        ColumnMoments::centre(&mut losses, weights)
    };
    let columns = (0..residuals.ncols()).step_by(pooled).map(of_run).collect();
    Moments { count: weights.count, weight: weights.total, columns }
}

impl Family for Gaussian<'_> {
    fn outputs(&self) -> usize {
        self.responses
    }

    fn is_least_squares(&self) -> bool {
        true
    }

    fn loss_and_gradient(&self, first: usize, weights: &[f64], mut eta: MatMut<'_, f64>) -> f64 {
        self.subtract_responses(first, eta.as_mut());
        let mut squares = 0.0;
        for errors in eta.col_iter_mut() {
            for (error, w) in errors.iter_mut().zip(&weights[first..]) {
                squares += w * *error * *error;
                *error *= w;
            }
        }
        squares / 2.0
    }

    fn saturated(&self, _weights: &[f64]) -> f64 {
        0.0
    }

    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature {
        let (nrows, outputs) = eta.shape();
        let diagonal = Mat::from_fn(nrows, outputs, |i, _| weights[i]);
        Curvature { diagonal, factors: [(); 2].map(|()| zeros(nrows, outputs)) }
    }

    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, test: TestSet<'_>) -> Option<Moments> {
        let mut errors = copy(eta);
        self.subtract_responses(0, errors.as_mut());
        test.by_row(|i| errors.row(i).iter().map(|&error| measure.of_error(error)).sum())
    }
}
