//! Variance functions. Each gives half the deviance under any link, up to a constant.

use super::binomial::Binomial;
use super::entropy;
use super::link::{Derivatives, Link, MAX_LOG, chain};
use super::rowwise::Likelihood;
use crate::linalg::elementary::{exp, ln_1p};

pub trait Variance: Copy + Send + Sync + 'static {
    /// Whether the mean must be below 1.
    const IS_PROBABILITY: bool = false;

    /// The loss, and its derivatives in `eta`. It must be `#[inline(always)]`.
    fn loss(self, y: f64, link: impl Link, eta: f64) -> Derivatives;
    /// The expected second derivative, `μ'²/V(μ)`.
    fn information(self, link: impl Link, eta: f64) -> f64;
    /// The loss where `μ = y`.
    fn saturated(self, y: f64) -> f64;
}

/// `V = μᵖ`: gaussian, Poisson, Gamma and inverse Gaussian at 0 to 3, and Tweedie between.
#[derive(Clone, Copy)]
pub struct Tweedie(pub f64);

impl Variance for Tweedie {
    #[inline(always)]
    fn loss(self, y: f64, link: impl Link, eta: f64) -> Derivatives {
        let inner = link.log_mean(eta);
        // Both terms stop growing at the same mean, or their difference could fall there.
        let limit = MAX_LOG / (2.0 - self.0).abs().max((1.0 - self.0).abs());
        let log_mean = inner[0].max(-limit).min(limit);
        // `∫ μᵃ d ln μ`, with its derivatives in `ln μ`.
        let integral = |a: f64| {
            let power = exp(a * log_mean);
            [if a == 0.0 { inner[0] } else { power * a.recip() }, power, a * power]
        };
        let (first, second) = (integral(2.0 - self.0), integral(1.0 - self.0));
        chain([first[0] - y * second[0], first[1] - y * second[1], first[2] - y * second[2]], inner)
    }

    fn information(self, link: impl Link, eta: f64) -> f64 {
        let [log_mean, slope, _] = link.log_mean(eta);
        exp(((2.0 - self.0) * log_mean).min(MAX_LOG)) * slope * slope
    }

    fn saturated(self, y: f64) -> f64 {
        match self.0 {
            1.0 => y - entropy(y),
            2.0 => 1.0 + y.ln(),
            p => y.powf(2.0 - p) / ((2.0 - p) * (p - 1.0)),
        }
    }
}

/// `V = μ + μ²/θ`.
#[derive(Clone, Copy)]
pub struct NegativeBinomial {
    theta: f64,
    log_theta: f64,
}

impl NegativeBinomial {
    pub fn new(theta: f64) -> Self {
        Self { theta, log_theta: theta.ln() }
    }

    /// `ln(1 + μ/θ)`, `μ/(μ + θ)` and `θ/(μ + θ)`.
    #[inline(always)]
    fn shares(self, log_mean: f64) -> [f64; 3] {
        let log_ratio = log_mean - self.log_theta;
        let odds = exp(-log_ratio.abs());
        let larger = (1.0 + odds).recip();
        let [own, other] =
            if log_ratio > 0.0 { [larger, odds * larger] } else { [odds * larger, larger] };
        [log_ratio.max(0.0) + ln_1p(odds), own, other]
    }
}

impl Variance for NegativeBinomial {
    #[inline(always)]
    fn loss(self, y: f64, link: impl Link, eta: f64) -> Derivatives {
        let (inner, size) = (link.log_mean(eta), y + self.theta);
        let [log_total, own, other] = self.shares(inner[0]);
        chain(
            [size * log_total - y * inner[0], self.theta * own - y * other, size * own * other],
            inner,
        )
    }

    fn information(self, link: impl Link, eta: f64) -> f64 {
        let [log_mean, slope, _] = link.log_mean(eta);
        self.theta * self.shares(log_mean)[1] * slope * slope
    }

    fn saturated(self, y: f64) -> f64 {
        (y + self.theta) * (y / self.theta).ln_1p() - entropy(y)
    }
}

impl Variance for Binomial {
    const IS_PROBABILITY: bool = true;

    #[inline(always)]
    fn loss(self, y: f64, link: impl Link, eta: f64) -> Derivatives {
        // Most responses are 0 or 1, and then only one of these is needed.
        let success = if y > 0.0 { link.log_mean(eta) } else { [0.0; 3] };
        let failure = if y < 1.0 { link.log_complement(eta) } else { [0.0; 3] };
        std::array::from_fn(|k| -y * success[k] - (1.0 - y) * failure[k])
    }

    fn information(self, link: impl Link, eta: f64) -> f64 {
        -link.log_mean(eta)[1] * link.log_complement(eta)[1]
    }

    fn saturated(self, y: f64) -> f64 {
        Likelihood::saturated(&self, y)
    }
}
