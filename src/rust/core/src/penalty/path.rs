//! The values of `λ` at which a model is fitted.

use crate::error::{Error, Result};
use std::ops::Range;

/// The default path starts this many degrees of freedom above the null model, and ends this many
/// short of least squares, at most.
pub const END_MARGIN: f64 = 1e-3;
/// Its ends where nothing is penalised, so that any would do.
pub const ANY_ENDS: (f64, f64) = (1.0 / END_MARGIN, END_MARGIN);

/// The ends of a path whose reciprocals are still normal doubles.
const REPRESENTABLE: Range<f64> = 1e-307..1e307;
/// The ratio by which a path or a search is shortened, above a penalty that the solver failed at.
pub const SHORTENING: f64 = 3.0;
/// A likelihood is saturated once its fit leaves this share of the null deviance.
pub const SATURATED: f64 = 1e-3;
/// The relative rise from the least held-out loss that is more than a plateau.
pub const CLEAR_RISE: f64 = 1e-2;

/// The penalties that a caller asks for.
#[derive(Clone, Debug)]
pub enum Grid {
    Given(Vec<f64>),
    /// Effective degrees of freedom, without the intercept.
    DegreesOfFreedom(Vec<f64>),
    /// The default path, cut off at `min_ratio` times its first penalty if that is given.
    Default {
        count: usize,
        min_ratio: Option<f64>,
    },
}

/// `count` penalties from `first` to `last`, evenly spaced in their logarithm.
pub fn log_spaced(first: f64, last: f64, count: usize) -> Vec<f64> {
    let step = (last.ln() - first.ln()) / (count.max(2) - 1) as f64;
    let penalty = |k: usize| match k {
        0 => first,
        _ if k + 1 == count => last,
        _ => (first.ln() + k as f64 * step).exp(),
    };
    (0..count).map(penalty).collect()
}

/// Why a path goes no lower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PathEnd {
    /// The caller set its last penalty.
    Requested,
    /// It has reached practically no shrinkage.
    Complete,
    /// The fit leaves practically none of the deviance.
    Saturated,
    /// It is past the best penalty. Lower down, the held-out loss can fall again by at most this share of
    /// the null model's.
    Overfitted { possible_fall: f64 },
    /// Lower penalties would cost the solver more than it is allowed.
    Budget,
    /// At lower penalties the optimum lies on the edge of the link's range.
    Edge,
    /// The criterion collapses as the fit nears interpolation.
    Interpolation,
}

/// Decreasing penalties.
#[derive(Clone, Debug)]
pub struct Path {
    pub lambdas: Vec<f64>,
    pub end: PathEnd,
}

impl Path {
    pub fn requested(lambdas: Vec<f64>) -> Self {
        Self { lambdas, end: PathEnd::Requested }
    }

    /// The default path between its ends, for `Grid::Default { count, min_ratio }`.
    pub fn between(
        (first, last): (f64, f64),
        end: PathEnd,
        count: usize,
        min_ratio: Option<f64>,
    ) -> Result<Self> {
        if ![first, last].iter().all(|end| REPRESENTABLE.contains(end)) {
            return Err(Error::PathOutOfRange);
        }
        let first = rounded(first);
        Ok(match min_ratio {
            Some(ratio) => Self::requested(log_spaced(first, first * ratio, count)),
            None => Self { lambdas: log_spaced(first, rounded(last), count), end },
        })
    }

    pub fn last(&self) -> f64 {
        self.lambdas[self.lambdas.len() - 1]
    }

    /// As many penalties, none below `least`. A path that was requested stays as it is.
    pub fn ending_by(self, least: f64, end: PathEnd) -> Self {
        if self.end == PathEnd::Requested || least <= self.last() || least >= self.lambdas[0] {
            return self;
        }
        Self { lambdas: log_spaced(self.lambdas[0], least, self.lambdas.len()), end }
    }
}

/// An end of the path to three digits, so that every route and storage gives the same path.
pub fn rounded(lambda: f64) -> f64 {
    format!("{lambda:.2e}").parse().expect("a formatted number parses")
}

impl Grid {
    /// Whether the engine itself chooses how far down the penalties go.
    pub fn is_open_ended(&self) -> bool {
        matches!(self, Self::Default { min_ratio: None, .. })
    }

    pub fn has_zero(&self) -> bool {
        matches!(self, Self::Given(lambdas) if lambdas.contains(&0.0))
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Given(values) | Self::DegreesOfFreedom(values) => values.len(),
            Self::Default { count, .. } => *count,
        }
    }
}
