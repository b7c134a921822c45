//! The part of −2 × a restricted log-likelihood that depends on the dispersion `φ`, at its best value.
//!
//! With `D` the deviance plus the penalty, and `m` unpenalised coefficients, it is
//! `D/φ − 2 ℓ_saturated(φ) − m ln(2πφ)`.

use std::f64::consts::TAU;

/// Gamma's best `ln φ` is sought within this distance of the gaussian one, in so many golden sections.
const GAMMA_SEARCH: (f64, usize) = (5.0, 48);
/// From this shape on, Stirling's series is more accurate than a difference of logarithms.
const LARGE_SHAPE: f64 = 1e3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dispersion {
    One,
    /// Each row adds `ln(2πφ)`. That is exact for gaussian and inverse gaussian responses, and is otherwise the extended
    /// quasi-likelihood.
    Gaussian,
    Gamma,
}

pub struct Profile {
    /// Up to a constant.
    pub value: f64,
    pub dispersion: f64,
}

impl Dispersion {
    /// `free` is the number of rows less `m`. `weights` are those of all the rows.
    pub fn profile(self, deviance: f64, free: f64, weights: &[f64]) -> Profile {
        let dispersion = (deviance / free).max(f64::MIN_POSITIVE);
        match self {
            Self::One => Profile { value: deviance, dispersion: 1.0 },
            Self::Gaussian => Profile { value: free * (1.0 + (TAU * dispersion).ln()), dispersion },
            Self::Gamma => gamma_profile(deviance, free, weights),
        }
    }
}

/// `ln Γ(k)` less Stirling's approximation.
fn stirling_error(shape: f64) -> f64 {
    if shape >= LARGE_SHAPE {
        return 1.0 / (12.0 * shape);
    }
    libm::lgamma(shape) - shape * shape.ln() + shape - (TAU / shape).ln() / 2.0
}

fn gamma_profile(deviance: f64, free: f64, weights: &[f64]) -> Profile {
    let mut sorted = weights.to_vec();
    sorted.sort_by(f64::total_cmp);
    let distinct: Vec<(f64, f64)> =
        sorted.chunk_by(f64::eq).map(|equal| (equal[0], equal.len() as f64)).collect();
    let value = |log: f64| {
        let dispersion = log.exp();
        let errors: f64 = distinct
            .iter()
            .map(|(weight, count)| count * stirling_error(weight / dispersion))
            .sum();
        deviance / dispersion + free * (TAU.ln() + log) + 2.0 * errors
    };
    let (middle, ratio) =
        ((deviance / free).max(f64::MIN_POSITIVE).ln(), (5f64.sqrt() - 1.0) / 2.0);
    let (mut near, mut far) = (middle - GAMMA_SEARCH.0, middle + GAMMA_SEARCH.0);
    let mut best = near + ratio * (far - near);
    let mut least = value(best);
    for _ in 0..GAMMA_SEARCH.1 {
        let other = far + ratio * (near - far);
        match value(other) {
            lower if lower < least => (far, best, least) = (best, other, lower),
            _ => (near, far) = (far, other),
        }
    }
    Profile { value: least, dispersion: best.exp() }
}
