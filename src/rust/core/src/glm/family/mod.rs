//! The family axis. Rows are numbered among those of positive weight; a training set gives the
//! rows that it holds out a weight of zero.

pub mod binomial;
pub mod cox;
pub mod multinomial;
pub mod poisson;
pub mod rowwise;

use crate::control::Control;
use crate::summary::moments::{BlockWeights, Moments, Spread};
use crate::validation::Measure;
use faer::{Mat, MatMut, MatRef};

/// Rows to score, with their weights, and the weights of the training set that left them out.
#[derive(Clone, Copy)]
pub struct HeldOut<'a> {
    pub rows: &'a [usize],
    pub weights: &'a [f64],
    pub training: &'a [f64],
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
    fn descend(&self, first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64;

    /// The least loss that any linear predictor could give.
    fn saturated(&self, weights: &[f64]) -> f64;

    /// Each row's second derivatives: a column for each pair of outputs `(0,0), (1,0), (1,1), …`.
    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64>;

    /// Adds the part of the Hessian that couples rows, for a dense `design`, to its lower triangle.
    fn couple(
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
        let columns = vec![Spread::centre(&mut losses, &weights)];
        Some(Moments { count: losses.len(), weight: weights.total, columns })
    }

    /// A loss that belongs to the rows together.
    pub fn whole(&self, loss: Option<f64>) -> Option<Moments> {
        let columns = vec![Spread::at(loss?)];
        Some(Moments { count: 1, weight: self.weights.iter().sum(), columns })
    }
}

/// `y ln y`, and 0 at 0.
fn entropy(y: f64) -> f64 {
    if y > 0.0 { y * y.ln() } else { 0.0 }
}

/// One class's part of a loss, from its observed and predicted shares. glmnet keeps a held-out
/// probability within `[1e-5, 1 − 1e-5]` for the deviance.
fn share_loss(measure: Measure, observed: f64, predicted: f64) -> f64 {
    match measure {
        Measure::Squared => (observed - predicted).powi(2),
        Measure::Absolute => (observed - predicted).abs(),
        _ if observed == 0.0 => 0.0,
        _ => 2.0 * observed * (observed / predicted.clamp(1e-5, 1.0 - 1e-5)).ln(),
    }
}
