//! How an attempt by one route can end.

use crate::error::Error;

/// A column is blamed for a separation if it has this share of the largest part in it.
const BLAMED_SHARE: f64 = 0.3;

/// A route's finding that it cannot keep the promised accuracy on these data. That is no failure of
/// the job for as long as the plan has another route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortfall {
    /// Cross-products have lost too many digits, and there are no rows at hand to restore them.
    IllConditioned,
    /// An iteration did not reach its tolerance at this penalty.
    Unconverged { lambda: f64 },
    /// The optimum at this penalty lies on the edge of the link's range.
    OnEdge { lambda: f64 },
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
            Shortfall::OnEdge { lambda } => Self::OnEdge { lambda },
        }
    }
}

/// The failure of a likelihood that rises without end in some direction. `effects` are each predictor's part in the
/// linear predictors of that direction.
pub fn separation(lambda: f64, effects: Vec<f64>) -> Stop {
    let least = BLAMED_SHARE * effects.iter().copied().fold(0.0, f64::max);
    let mut columns: Vec<usize> = (0..effects.len()).filter(|&j| effects[j] > least).collect();
    columns.sort_by(|&a, &b| effects[b].total_cmp(&effects[a]));
    Error::Separation { lambda, columns }.into()
}
