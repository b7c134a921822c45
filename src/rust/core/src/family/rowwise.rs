//! Families of one response and one linear predictor for each row.

use super::measure::{Measure, TestSet};
use super::{Curvature, Family, FamilyScale, in_known_classes, offset};
use crate::data::moments::Moments;
use crate::error::Result;
use crate::linalg::simd::{dot, vectorised};
use crate::linalg::{column, column_mut};
use crate::runtime::memory::copy;
use faer::{Mat, MatMut, MatRef};

/// Rows whose losses are held on the stack at a time.
const CHUNK: usize = 256;

/// One row's loss, with any parameters of its distribution.
pub trait Likelihood: Copy + Send + Sync + 'static {
    /// Minus the log-likelihood, up to a constant, and its first two derivatives in `eta`. It must
    /// be `#[inline(always)]`, and is vectorised if it is free of branches.
    fn derivatives(&self, y: f64, eta: f64) -> [f64; 3];
    /// The expected value of the second.
    #[inline(always)]
    fn information(&self, y: f64, eta: f64) -> f64 {
        self.derivatives(y, eta)[2]
    }
    fn scale(&self) -> FamilyScale {
        FamilyScale::UNIT
    }
    fn is_in_range(&self, _eta: f64) -> bool {
        true
    }
    fn stiffened(self, _factor: f64) -> Self {
        self
    }
    /// The linear predictor from which a model with an intercept starts.
    fn start(&self) -> f64 {
        0.0
    }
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

/// A function of each row's response and linear predictor. Mark the closure `#[inline(always)]`.
pub fn of_rows(y: &[f64], eta: &[f64], of_row: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut values = eta.to_vec();
    vectorised(
        #[inline(always)]
        || {
            for (value, &y) in values.iter_mut().zip(y) {
                *value = of_row(y, *value);
            }
        },
    );
    values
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

    /// Each row's weight times a function of its response and linear predictor.
    fn weighted(
        &self,
        weights: &[f64],
        eta: MatRef<'_, f64>,
        of_row: impl Fn(f64, f64) -> f64,
    ) -> Mat<f64> {
        let (mut values, rows) = (copy(eta), self.y.iter().zip(&self.offset).zip(weights));
        vectorised(
            #[inline(always)]
            || {
                for (value, ((&y, offset), w)) in values.col_as_slice_mut(0).iter_mut().zip(rows) {
                    *value = w * of_row(y, *value + offset);
                }
            },
        );
        values
    }
}

impl<L: Likelihood> Family for Rowwise<L> {
    fn centre_offset(&mut self, has_intercept: bool) -> Result<Vec<f64>> {
        let level = offset::centre(&mut self.offset, has_intercept, |offset| {
            self.likelihood.offset_level(offset)
        });
        let rows = self.y.iter().zip(&self.offset);
        let unfitted = rows.filter(|&(&y, &o)| !self.likelihood.is_fitted_by(y, o));
        offset::check_range(unfitted.map(|(_, o)| o / self.scale().link))?;
        let start = if has_intercept { self.likelihood.start() } else { 0.0 };
        self.offset.iter_mut().for_each(|offset| *offset += start);
        Ok(vec![level - start])
    }

    fn scale(&self) -> FamilyScale {
        self.likelihood.scale()
    }

    fn is_in_range(&self, weights: &[f64], eta: MatRef<'_, f64>) -> bool {
        let mut rows = column(eta, 0).iter().zip(&self.offset).zip(weights);
        rows.all(|((eta, offset), &w)| w == 0.0 || self.likelihood.is_in_range(eta + offset))
    }

    fn on_rows(&self, rows: &[usize]) -> Option<Box<dyn Family>> {
        let [y, offset] =
            [&self.y, &self.offset].map(|values| rows.iter().map(|&i| values[i]).collect());
        Some(Box::new(Self { y, offset, likelihood: self.likelihood }))
    }

    fn stiffened(&self, factor: f64) -> Option<Box<dyn Family>> {
        let (y, offset) = (self.y.clone(), self.offset.clone());
        Some(Box::new(Self { y, offset, likelihood: self.likelihood.stiffened(factor) }))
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
        Curvature::of_one_output(self.weighted(
            weights,
            eta,
            #[inline(always)]
            |y, eta| self.likelihood.derivatives(y, eta)[2],
        ))
    }

    fn information(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64> {
        self.weighted(
            weights,
            eta,
            #[inline(always)]
            |y, eta| self.likelihood.information(y, eta),
        )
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
