//! How an attempt by one route can end.

use crate::error::Error;

/// A route's finding that it cannot keep the promised accuracy on these data. That is no failure of
/// the job for as long as the plan has another route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortfall {
    /// Cross-products have lost too many digits, and there are no rows at hand to restore them.
    IllConditioned,
    /// An iteration did not reach its tolerance at this penalty.
    Unconverged { lambda: f64 },
}

#[derive(Debug, PartialEq)]
pub enum Stop {
    Shortfall(Shortfall),
    Failure(Error),
}

pub type Attempt<T> = Result<T, Stop>;

impl From<Shortfall> for Stop {
    fn from(shortfall: Shortfall) -> Self {
        Self::Shortfall(shortfall)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

/// The failure to report when the last route falls short.
impl From<Shortfall> for Error {
    fn from(shortfall: Shortfall) -> Self {
        match shortfall {
            Shortfall::IllConditioned => Self::NeedsRows,
            Shortfall::Unconverged { lambda } => Self::Unconverged { lambda },
        }
    }
}
