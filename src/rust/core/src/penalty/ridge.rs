//! The ridge penalty, `(λ/2) Σ fⱼ bⱼ²`.

use super::{Penalty, Role};

pub struct Ridge {
    /// One for each predictor: 0 leaves it unpenalised, and infinity excludes it.
    pub factors: Vec<f64>,
}

impl Penalty for Ridge {
    fn predictors(&self) -> usize {
        self.factors.len()
    }

    fn role(&self, predictor: usize) -> Role {
        match self.factors[predictor] {
            0.0 => Role::Unpenalised,
            f64::INFINITY => Role::Excluded,
            factor => Role::Penalised { factor },
        }
    }
}
