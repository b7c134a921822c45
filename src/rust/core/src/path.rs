//! Which penalties to fit.

use crate::error::{Error, Result};

/// The default path starts this many degrees of freedom above the null model, and ends this many
/// short of least squares, at most.
pub const END_MARGIN: f64 = 1e-3;

#[derive(Clone, Debug)]
pub enum Penalties {
    Given(Vec<f64>),
    /// Effective degrees of freedom, without the intercept.
    DegreesOfFreedom(Vec<f64>),
    /// The default path, cut off at `min_ratio` times its first penalty if that is given.
    Path {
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

/// The default path between its ends.
pub fn default_path(
    first: f64,
    last: f64,
    count: usize,
    min_ratio: Option<f64>,
) -> Result<Vec<f64>> {
    if ![first, last].iter().all(|end| (1e-307..1e307).contains(end)) {
        return Err(Error::PathOutOfRange);
    }
    let first = rounded(first);
    Ok(log_spaced(first, min_ratio.map_or(rounded(last), |ratio| first * ratio), count))
}

/// An end of the path to three digits, so that every route and storage gives the same path.
fn rounded(lambda: f64) -> f64 {
    format!("{lambda:.2e}").parse().expect("a formatted number parses")
}

impl Penalties {
    pub fn count(&self) -> usize {
        match self {
            Self::Given(values) | Self::DegreesOfFreedom(values) => values.len(),
            Self::Path { count, .. } => *count,
        }
    }
}
