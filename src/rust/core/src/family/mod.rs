//! The family axis: a loss, its derivatives in the linear predictors, and its measures.
//!
//! Rows are numbered among those of positive weight. A training set gives the rows outside it a
//! weight of zero.

pub mod binomial;
pub mod concordance;
pub mod cox;
pub mod gaussian;
pub mod measure;
pub mod multinomial;
mod offset;
pub mod poisson;
pub mod rowwise;

use crate::data::moments::Moments;
use crate::design::Design;
use crate::error::Result;
use crate::runtime::control::Control;
use faer::{Mat, MatMut, MatRef};
use measure::{Measure, TestSet};

/// The second derivatives of each row's loss, in matrices of rows by outputs.
pub struct Curvature {
    pub diagonal: Mat<f64>,
    /// Between outputs `k > l` they are column `k` of the first times column `l` of the second.
    pub factors: [Mat<f64>; 2],
}

impl Curvature {
    pub fn of_one_output(diagonal: Mat<f64>) -> Self {
        Self { diagonal, factors: [Mat::new(), Mat::new()] }
    }

    pub fn between(&self, k: usize, l: usize) -> Vec<f64> {
        let [first, second] = &self.factors;
        first.col_as_slice(k).iter().zip(second.col_as_slice(l)).map(|(a, b)| a * b).collect()
    }
}

/// `eta` has a column for each output, and never includes the offset, which the family holds.
pub trait Family: Send + Sync {
    /// Linear predictors for each row.
    fn outputs(&self) -> usize {
        1
    }

    /// Whether the loss is a sum over rows. If not it is shift-invariant, and has no intercept.
    fn is_rowwise(&self) -> bool {
        true
    }

    /// Whether the loss is half the weighted squared error of the data's response columns. Such a
    /// family is fitted from summaries, by faster solvers than Newton's.
    fn is_least_squares(&self) -> bool {
        false
    }

    /// Newton's method starts from a linear predictor of zero. So where there are intercepts, this
    /// takes a typical level out of the offset, and returns it for each reported output.
    fn centre_offset(&mut self, _has_intercept: bool) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// Each row's stratum, where the loss is the same for any shift within a stratum.
    fn strata(&self) -> Option<&[f64]> {
        None
    }

    /// Returns the loss of the rows from `first` on, and replaces `eta` by its gradient.
    fn loss_and_gradient(&self, first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64;

    /// The least loss that any linear predictor could give.
    fn saturated(&self, weights: &[f64]) -> f64;

    /// Each row's second derivatives.
    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature;

    /// Each row's curvature in each reported linear predictor, as if they were independent.
    fn reported_curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64> {
        self.curvature(weights, eta).diagonal
    }

    /// Each row's probability of each reported output, where the loss is that of a softmax.
    fn probabilities(&self, _eta: MatRef<'_, f64>) -> Option<Mat<f64>> {
        None
    }

    /// Those of `rows` that hold no outcome of a kind, such as a class, that the rows of positive
    /// `training` weight lack. A model fitted to those gives such an outcome no chance at all.
    fn predictable(&self, rows: &[usize], _training: &[f64]) -> Vec<usize> {
        rows.to_vec()
    }

    /// Adds the part of the Hessian that couples rows to its lower triangle.
    fn add_row_coupling(
        &self,
        _weights: &[f64],
        _eta: &[f64],
        _design: &dyn Design,
        _to: MatMut<'_, f64>,
        _: &Control,
    ) {
    }

    /// The losses of held-out rows; `None` where they have none. `eta` holds those rows alone if the
    /// loss is a sum over rows, and otherwise all the rows.
    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, test: TestSet<'_>) -> Option<Moments>;

    /// The matrix that turns the outputs into the linear predictors that are reported.
    fn contrasts(&self) -> Mat<f64> {
        Mat::identity(self.outputs(), self.outputs())
    }
}

/// `y ln y`, and 0 at 0.
fn entropy(y: f64) -> f64 {
    if y > 0.0 { y * y.ln() } else { 0.0 }
}

/// The `rows` whose `share(row, class)` is zero in every class that no training row has.
fn in_known_classes(
    rows: &[usize],
    training: &[f64],
    classes: usize,
    share: impl Fn(usize, usize) -> f64,
) -> Vec<usize> {
    let is_known =
        |class: usize| (0..training.len()).any(|i| training[i] > 0.0 && share(i, class) > 0.0);
    let unknown: Vec<usize> = (0..classes).filter(|&class| !is_known(class)).collect();
    rows.iter().copied().filter(|&i| unknown.iter().all(|&class| share(i, class) == 0.0)).collect()
}
