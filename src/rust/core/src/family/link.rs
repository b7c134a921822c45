//! Inverse links. Each gives the logarithm of the mean, which keeps its digits in the tails.

use crate::linalg::elementary::{exp, ln, ln_1p};
use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

/// Further into the tail than this, the normal distribution function would underflow, and its series has converged.
const NORMAL_TAIL: f64 = 35.0;
/// Within this, a power of the mean times a response cannot overflow.
pub const MAX_LOG: f64 = 300.0;

/// A function's value, and its first two derivatives.
pub type Derivatives = [f64; 3];

/// The derivatives of `outer(inner(η))`.
#[inline(always)]
pub fn chain(outer: Derivatives, [_, slope, bend]: Derivatives) -> Derivatives {
    [outer[0], outer[1] * slope, outer[2] * slope * slope + outer[1] * bend]
}

pub trait Link: Copy + Send + Sync + 'static {
    /// `ln μ`. It must be `#[inline(always)]`.
    fn log_mean(self, eta: f64) -> Derivatives;

    /// `ln(1 − μ)`.
    fn log_complement(self, eta: f64) -> Derivatives {
        let inner = self.log_mean(eta);
        let odds = (-inner[0]).exp_m1().recip();
        chain([-odds.ln_1p(), -odds, -odds * (1.0 + odds)], inner)
    }

    /// The linear predictors that give a positive mean, and one below 1 if it `is_probability`.
    fn range(self, _is_probability: bool) -> [f64; 2] {
        [f64::NEG_INFINITY, f64::INFINITY]
    }

    /// A change in the linear predictor, from a `typical` one, that changes the mean by about its own size.
    fn unit(self, _typical: f64) -> f64 {
        1.0
    }
}

#[derive(Clone, Copy)]
pub struct Log;

impl Link for Log {
    #[inline(always)]
    fn log_mean(self, eta: f64) -> Derivatives {
        [eta, 1.0, 0.0]
    }

    fn range(self, is_probability: bool) -> [f64; 2] {
        [f64::NEG_INFINITY, if is_probability { 0.0 } else { f64::INFINITY }]
    }
}

/// `η = μᵏ`, for a `k` other than 0: the identity, inverse and square root among others.
#[derive(Clone, Copy)]
pub struct Power(pub f64);

impl Link for Power {
    #[inline(always)]
    fn log_mean(self, eta: f64) -> Derivatives {
        let (exponent, inverse) = (self.0.recip(), eta.recip());
        [exponent * ln(eta), exponent * inverse, -exponent * inverse * inverse]
    }

    fn range(self, is_probability: bool) -> [f64; 2] {
        match is_probability {
            false => [0.0, f64::INFINITY],
            true if self.0 > 0.0 => [0.0, 1.0],
            true => [1.0, f64::INFINITY],
        }
    }

    fn unit(self, typical: f64) -> f64 {
        typical
    }
}

/// Links whose inverse is a distribution function.
#[derive(Clone, Copy)]
pub enum Quantile {
    Logit,
    Probit,
    Cauchit,
    ComplementaryLogLog,
}

impl Link for Quantile {
    #[inline(always)]
    fn log_mean(self, eta: f64) -> Derivatives {
        // With `r = f/F`, the second derivative is `r (f'/f − r)`.
        let (value, ratio, log_density_slope) = match self {
            Self::Logit => {
                let complement = (1.0 + exp(eta)).recip();
                (eta.min(0.0) - ln_1p(exp(-eta.abs())), complement, 2.0 * complement - 1.0)
            }
            Self::Probit => {
                let (value, ratio) = log_normal(eta);
                (value, ratio, -eta)
            }
            Self::Cauchit => {
                let (tail, spread) = (1f64.atan2(eta.abs()) / PI, 1.0 + eta * eta);
                let (value, mean) = from_tail(tail, eta);
                (value, (PI * spread * mean).recip(), -2.0 * eta / spread)
            }
            Self::ComplementaryLogLog => {
                let hazard = exp(eta.min(MAX_LOG));
                let odds = hazard.exp_m1();
                (-odds.recip().ln_1p(), hazard / odds, 1.0 - hazard)
            }
        };
        [value, ratio, ratio * (log_density_slope - ratio)]
    }

    #[inline(always)]
    fn log_complement(self, eta: f64) -> Derivatives {
        if let Self::ComplementaryLogLog = self {
            return [-exp(eta.min(MAX_LOG)); 3];
        }
        let [value, slope, bend] = self.log_mean(-eta);
        [value, -slope, bend]
    }
}

/// `ln F` and `F` of a symmetric distribution, from the probability beyond `|η|`.
#[inline(always)]
fn from_tail(tail: f64, eta: f64) -> (f64, f64) {
    if eta > 0.0 { (ln_1p(-tail), 1.0 - tail) } else { (ln(tail), tail) }
}

/// `ln Φ` and `φ/Φ`.
#[inline(always)]
fn log_normal(eta: f64) -> (f64, f64) {
    let log_density = -(eta * eta + TAU.ln()) / 2.0;
    if eta < -NORMAL_TAIL {
        // Laplace's continued fraction.
        let ratio = (1..=6).rev().fold(-eta, |rest, k| -eta + f64::from(k) / rest);
        return (log_density - ratio.ln(), ratio);
    }
    let (value, mean) = from_tail(libm::erfc(eta.abs() * FRAC_1_SQRT_2) / 2.0, eta);
    (value, exp(log_density) / mean)
}
