//! The penalty axis: what is charged for the slopes, on which scale, and at which values of `λ`.

pub mod layout;
pub mod path;
pub mod ridge;
pub mod scale;

/// How a penalty treats the slope `b` of one standardised predictor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It is charged `λ · factor · b²/2`, for a factor that is positive and finite.
    Penalised {
        factor: f64,
    },
    Unpenalised,
    /// It is held at zero.
    Excluded,
}

pub trait Penalty: Send + Sync {
    fn predictors(&self) -> usize;

    fn role(&self, predictor: usize) -> Role;

    fn has_unpenalised(&self) -> bool {
        (0..self.predictors()).any(|predictor| self.role(predictor) == Role::Unpenalised)
    }
}
