//! The family axis. Rows are numbered among those of positive weight; a training set gives the
//! rows that it holds out a weight of zero.

pub mod binomial;
pub mod concordance;
pub mod cox;
pub mod gaussian;
pub mod multinomial;
pub mod poisson;
pub mod rowwise;

use crate::data::moments::{BlockWeights, ColumnMoments, Moments};
use crate::runtime::control::Control;
use crate::validate::Measure;
use faer::{Mat, MatMut, MatRef};

/// Rows to score, with their weights, and the weights of the training set that left them out.
#[derive(Clone, Copy)]
pub struct HeldOut<'a> {
    pub rows: &'a [usize],
    pub weights: &'a [f64],
    pub training: &'a [f64],
}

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
pub trait Family: Sync {
    /// Linear predictors for each row.
    fn outputs(&self) -> usize {
        1
    }

    /// Whether the loss is a sum over rows. If not it is shift-invariant, and has no intercept.
    fn is_rowwise(&self) -> bool {
        true
    }

    /// Returns the loss of the rows from `first` on, and replaces `eta` by its gradient.
    fn loss_and_gradient(&self, first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64;

    /// The least loss that any linear predictor could give.
    fn saturated(&self, weights: &[f64]) -> f64;

    /// Each row's second derivatives.
    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature;

    /// Those of `rows` that hold no outcome of a kind, such as a class, that the rows of positive
    /// `training` weight lack. A model fitted to those gives such an outcome no chance at all.
    fn predictable(&self, rows: &[usize], _training: &[f64]) -> Vec<usize> {
        rows.to_vec()
    }

    /// Adds the part of the Hessian that couples rows, for a dense `design`, to its lower triangle.
    fn add_row_coupling(
        &self,
        _weights: &[f64],
        _eta: &[f64],
        _design: MatRef<'_, f64>,
        _to: MatMut<'_, f64>,
        _: &Control,
    ) {
    }

    /// The losses of held-out rows, given `eta` for all rows; `None` where they have none.
    fn score(
        &self,
        measure: Measure,
        eta: MatRef<'_, f64>,
        held_out: HeldOut<'_>,
    ) -> Option<Moments>;

    /// Outputs by the linear predictors that users see; the identity unless they differ.
    fn presentation(&self) -> Mat<f64> {
        Mat::identity(1, 1)
    }
}

impl HeldOut<'_> {
    /// The moments of a loss for each row.
    pub fn tally(&self, loss: impl FnMut(usize) -> f64) -> Option<Moments> {
        let mut losses: Vec<f64> = self.rows.iter().copied().map(loss).collect();
        let weights = BlockWeights::new(losses.len(), Some(self.weights.to_vec()));
        let columns = vec![ColumnMoments::centre(&mut losses, &weights)];
        Some(Moments { count: losses.len(), weight: weights.total, columns })
    }

    /// A loss that belongs to the rows together.
    pub fn whole(&self, loss: Option<f64>) -> Option<Moments> {
        let columns = vec![ColumnMoments::at(loss?)];
        Some(Moments { count: 1, weight: self.weights.iter().sum(), columns })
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

/// The squared or absolute size of an error.
fn error_loss(measure: Measure, error: f64) -> f64 {
    if measure == Measure::Squared { error * error } else { error.abs() }
}
