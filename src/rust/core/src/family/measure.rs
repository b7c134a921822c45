//! Losses of held-out predictions.

use super::Family;
use crate::data::moments::{BlockWeights, ColumnMoments, Moments};
use crate::linalg::products::product;
use crate::runtime::control::{Control, POLL_INTERVAL};
use faer::MatRef;
use rayon::prelude::*;

/// Each is defined as glmnet defines it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Deviance,
    Squared,
    Absolute,
    Misclassified,
    /// Minus the area under the ROC curve, or minus Harrell's C.
    Discordance,
}

impl Measure {
    /// The absolute size of an error for [`Self::Absolute`], and otherwise its square.
    #[inline(always)]
    pub fn of_error(self, error: f64) -> f64 {
        if self == Self::Absolute { error.abs() } else { error * error }
    }
}

/// Rows to score, with their weights, and the weights of the training set that left them out.
#[derive(Clone, Copy)]
pub struct TestSet<'a> {
    pub rows: &'a [usize],
    pub weights: &'a [f64],
    pub training: &'a [f64],
}

impl TestSet<'_> {
    /// The moments of a loss for each row, given by its position in the set.
    pub fn by_row(&self, loss: impl FnMut(usize) -> f64) -> Option<Moments> {
        let mut losses: Vec<f64> = (0..self.rows.len()).map(loss).collect();
        let weights = BlockWeights::new(losses.len(), Some(self.weights.to_vec()));
        let columns = vec![ColumnMoments::centre(&mut losses, &weights)];
        Some(Moments { count: losses.len(), weight: weights.total, columns })
    }

    /// A loss that belongs to the rows together.
    pub fn jointly(&self, loss: Option<f64>) -> Option<Moments> {
        let columns = vec![ColumnMoments::at(loss?)];
        Some(Moments { count: 1, weight: self.weights.iter().sum(), columns })
    }
}

/// Each row's deviance at the `reported` linear predictors, for a loss that is a sum over rows.
pub fn deviances(family: &dyn Family, reported: MatRef<'_, f64>, control: &Control) -> Vec<f64> {
    let eta = product(reported, family.contrasts().transpose(), control);
    let of_row = |row: usize| {
        if row.is_multiple_of(POLL_INTERVAL) {
            control.step(0);
        }
        let test = TestSet { rows: &[row], weights: &[1.0], training: &[] };
        let loss = family.score(Measure::Deviance, eta.subrows(row, 1), test);
        loss.expect("each row has a loss").columns[0].mean.value()
    };
    (0..eta.nrows()).into_par_iter().map(of_row).collect()
}
