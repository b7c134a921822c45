//! The matrix whose columns the iterative solver combines, in either storage.

use crate::linalg::products::{add_lower_product, multiply, product, sum};
use crate::linalg::{column, column_mut};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::runtime::parallel::{blocks, reduce};
use faer::{Accum, Mat, MatMut, MatRef};
use std::ops::Range;

/// Turns a block of linear predictors, from the given row on, into a gradient in place, and
/// returns some losses.
pub type Descend<'a> = dyn Fn(usize, MatMut<'_, f64>) -> Vec<f64> + Sync + 'a;

pub trait Design: Send + Sync {
    fn nrows(&self) -> usize;
    fn ncols(&self) -> usize;
    /// Stored numbers for each row, on average.
    fn row_cost(&self) -> usize;
    /// `D theta`.
    fn times(&self, theta: MatRef<'_, f64>, control: &Control) -> Mat<f64>;
    /// The summed losses of `D theta`, taken `height` rows at a time, and `D'` times their gradient.
    fn sweep(
        &self,
        theta: MatRef<'_, f64>,
        height: usize,
        descend: &Descend<'_>,
        control: &Control,
    ) -> Sweep;
    /// The lower triangle of `D' diag(weights) D`.
    fn gram(&self, weights: &[f64], control: &Control) -> Mat<f64>;
    /// Its diagonal.
    fn squares(&self, weights: &[f64]) -> Vec<f64>;
    /// Some rows, as a dense matrix.
    fn rows(&self, span: Range<usize>) -> Mat<f64>;
    fn as_dense(&self) -> Option<MatRef<'_, f64>>;
}

pub struct Sweep {
    pub losses: Vec<f64>,
    pub gradient: Mat<f64>,
}

pub fn add_losses(totals: &mut Vec<f64>, losses: Vec<f64>) {
    totals.resize(losses.len(), 0.0);
    totals.iter_mut().zip(losses).for_each(|(total, loss)| *total += loss);
}

impl Sweep {
    fn merged(mut self, other: Self) -> Self {
        add_losses(&mut self.losses, other.losses);
        self.gradient += other.gradient;
        self
    }
}

pub const HEIGHT: usize = 480;

impl Design for Mat<f64> {
    fn nrows(&self) -> usize {
        self.as_ref().nrows()
    }

    fn ncols(&self) -> usize {
        self.as_ref().ncols()
    }

    fn row_cost(&self) -> usize {
        self.ncols()
    }

    fn times(&self, theta: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        product(self.as_ref(), theta, control)
    }

    fn sweep(
        &self,
        theta: MatRef<'_, f64>,
        height: usize,
        descend: &Descend<'_>,
        control: &Control,
    ) -> Sweep {
        let stripe = |stripe: Range<usize>| {
            let mut sweep =
                Sweep { losses: Vec::new(), gradient: zeros(theta.nrows(), theta.ncols()) };
            let mut buffer = zeros(height.min(stripe.len()), theta.ncols());
            for first in stripe.clone().step_by(height) {
                let block = self.get(first..stripe.end.min(first + height), ..);
                let mut eta = buffer.get_mut(..block.nrows(), ..);
                multiply(eta.as_mut(), Accum::Replace, block, theta, 1.0, control);
                add_losses(&mut sweep.losses, descend(first, eta.as_mut()));
                multiply(
                    sweep.gradient.as_mut(),
                    Accum::Add,
                    block.transpose(),
                    eta.as_ref(),
                    1.0,
                    control,
                );
            }
            sweep
        };
        reduce(
            0..self.nrows(),
            (self.nrows() / 32).max(4 * HEIGHT).max(height),
            &stripe,
            &Sweep::merged,
        )
    }

    fn gram(&self, weights: &[f64], control: &Control) -> Mat<f64> {
        let stripe = |stripe: Range<usize>| {
            let mut gram = zeros(self.ncols(), self.ncols());
            let mut buffer = zeros(HEIGHT.min(stripe.len()), self.ncols());
            for span in blocks(stripe, HEIGHT) {
                let (block, mut weighted) =
                    (self.get(span.clone(), ..), buffer.get_mut(..span.len(), ..));
                for j in 0..block.ncols() {
                    let values = column(block, j).iter().zip(&weights[span.clone()]);
                    column_mut(weighted.as_mut(), j)
                        .iter_mut()
                        .zip(values)
                        .for_each(|(out, (x, w))| *out = x * w);
                }
                add_lower_product(
                    gram.as_mut(),
                    weighted.as_ref().transpose(),
                    block,
                    1.0,
                    control,
                );
            }
            gram
        };
        reduce(
            0..self.nrows(),
            (self.nrows() / 32).max(4 * HEIGHT).max(4 * self.ncols()),
            &stripe,
            &sum,
        )
    }

    fn squares(&self, weights: &[f64]) -> Vec<f64> {
        let squares =
            |j| crate::linalg::simd::sum_pairs(self.col_as_slice(j), weights, |x, w| w * x * x);
        (0..self.ncols()).map(squares).collect()
    }

    fn rows(&self, span: Range<usize>) -> Mat<f64> {
        copy(self.get(span, ..))
    }

    fn as_dense(&self) -> Option<MatRef<'_, f64>> {
        Some(self.as_ref())
    }
}
