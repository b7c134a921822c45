//! Families of one response and one linear predictor for each row.

use super::measure::{Measure, TestSet};
use super::{Curvature, Family, in_known_classes, offset};
use crate::data::moments::Moments;
use crate::error::Result;
use crate::linalg::simd::{dot, vectorised};
use crate::linalg::{column, column_mut};
use crate::runtime::memory::copy;
use faer::{MatMut, MatRef};

/// Rows whose losses are held on the stack at a time.
const CHUNK: usize = 256;

/// One row's loss, with any parameters of its distribution.
pub trait Likelihood: Send + Sync {
    /// Minus the log-likelihood, up to a constant, and its first two derivatives in `eta`. It must
    /// be `#[inline(always)]` and free of branches.
    fn derivatives(&self, y: f64, eta: f64) -> [f64; 3];
    /// The least value of that loss.
    fn saturated(&self, y: f64) -> f64;
    /// How much a response holds of each outcome that a training set could lack altogether.
    fn shares(&self, y: f64) -> [f64; 2];
    /// The level of an offset that the intercept should take up.
    fn offset_level(&self, offset: &[f64]) -> f64 {
        offset::median(offset)
    }
    /// Whether a row is already fitted, however far out its offset is.
    fn is_fitted_by(&self, _y: f64, _offset: f64) -> bool {
        false
    }
    /// `y` and `eta` hold the test rows.
    fn score(&self, measure: Measure, y: &[f64], eta: &[f64], test: TestSet<'_>)
    -> Option<Moments>;
}

pub struct Rowwise<L> {
    y: Vec<f64>,
    offset: Vec<f64>,
    likelihood: L,
}

impl<L> Rowwise<L> {
    pub fn new(likelihood: L, y: MatRef<'_, f64>, offset: MatRef<'_, f64>) -> Self {
        Self { y: column(y, 0).to_vec(), offset: column(offset, 0).to_vec(), likelihood }
    }
}

impl<L: Likelihood> Family for Rowwise<L> {
    fn centre_offset(&mut self, has_intercept: bool) -> Result<Vec<f64>> {
        let level = offset::centre(&mut self.offset, has_intercept, |offset| {
            self.likelihood.offset_level(offset)
        });
        let rows = self.y.iter().zip(&self.offset);
        offset::check_range(
            rows.filter(|&(&y, &o)| !self.likelihood.is_fitted_by(y, o)).map(|(_, &o)| o),
        )?;
        Ok(vec![level])
    }

    fn loss_and_gradient(&self, first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64 {
        let mut losses = [0.0; CHUNK];
        let mut total = 0.0;
        for (start, eta) in (first..).step_by(CHUNK).zip(column_mut(eta, 0).chunks_mut(CHUNK)) {
            let rows = start..start + eta.len();
            let (y, offset, w) =
                (&self.y[rows.clone()], &self.offset[rows.clone()], &weights[rows]);
            total += vectorised(
                #[inline(always)]
                || {
                    let losses = &mut losses[..eta.len()];
                    for i in 0..eta.len() {
                        let [loss, gradient, _] =
                            self.likelihood.derivatives(y[i], eta[i] + offset[i]);
                        (losses[i], eta[i]) = (loss, w[i] * gradient);
                    }
                    dot(losses, w)
                },
            );
        }
        total
    }

    fn saturated(&self, weights: &[f64]) -> f64 {
        self.y.iter().zip(weights).map(|(&y, w)| w * self.likelihood.saturated(y)).sum()
    }

    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature {
        let mut curvature = copy(eta);
        let rows = self.y.iter().zip(&self.offset).zip(weights);
        vectorised(
            #[inline(always)]
            || {
                for (value, ((&y, offset), w)) in curvature.col_as_slice_mut(0).iter_mut().zip(rows)
                {
                    *value = w * self.likelihood.derivatives(y, *value + offset)[2];
                }
            },
        );
        Curvature::of_one_output(curvature)
    }

    fn predictable(&self, rows: &[usize], training: &[f64]) -> Vec<usize> {
        in_known_classes(rows, training, 2, |i, class| self.likelihood.shares(self.y[i])[class])
    }

    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, test: TestSet<'_>) -> Option<Moments> {
        let row = |(&i, eta): (&usize, &f64)| (self.y[i], eta + self.offset[i]);
        let (y, eta): (Vec<f64>, Vec<f64>) = test.rows.iter().zip(column(eta, 0)).map(row).unzip();
        self.likelihood.score(measure, &y, &eta, test)
    }
}
