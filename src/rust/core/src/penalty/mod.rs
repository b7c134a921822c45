//! The penalty axis: what is charged for the slopes, on which scale, and at which values of `λ`.

pub mod elastic_net;
pub mod layout;
pub mod path;
pub mod ridge;
pub mod scale;

/// How a penalty treats the slope `b` of one standardised predictor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Its charge is multiplied by a factor that is positive and finite.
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

    /// `None` where the charge is `λ · factor · b²/2` and the slopes have no bounds, which faster solvers serve.
    fn as_elastic_net(&self) -> Option<&elastic_net::ElasticNet> {
        None
    }

    fn has_unpenalised(&self) -> bool {
        (0..self.predictors()).any(|predictor| self.role(predictor) == Role::Unpenalised)
    }
}
