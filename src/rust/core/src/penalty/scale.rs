//! What a value of `λ` means: the textbook scale, or one of glmnet's two.

use crate::data::Units;
use crate::data::moments::Moments;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LambdaScale {
    Textbook,
    /// The textbook penalty is `W g`, with `W` the total weight of the training rows.
    PerWeight,
    /// The textbook penalty is `W g / s`, with `s` the training response's standard deviation, or
    /// without an intercept its root mean square.
    PerWeightAndResponse,
}

impl LambdaScale {
    /// The textbook penalty that a value of 1 stands for, on rows of these moments.
    pub fn textbook_per_lambda(self, moments: &Moments, units: &Units, intercept: bool) -> f64 {
        let total_weight = moments.weight / units.weight;
        match self {
            Self::Textbook => 1.0,
            Self::PerWeight => total_weight,
            Self::PerWeightAndResponse => {
                let response = moments.columns.len() - 1;
                let sd = moments.norm(response, intercept) / moments.weight.sqrt();
                total_weight * if sd > 0.0 { units.columns[response] / sd } else { 1.0 }
            }
        }
    }
}
