//! Log-linear regression of counts.

use super::rowwise::Likelihood;
use super::{HeldOut, entropy, error_loss};
use crate::data::moments::Moments;
use crate::linalg::elementary::exp;
use crate::validate::Measure;

pub struct Poisson;

impl Likelihood for Poisson {
    #[inline(always)]
    fn derivatives(y: f64, eta: f64) -> [f64; 3] {
        let mean = exp(eta);
        [mean - y * eta.min(700.0), mean - y, mean]
    }

    fn saturated(y: f64) -> f64 {
        y - entropy(y)
    }

    fn shares(y: f64) -> [f64; 2] {
        [y, 0.0]
    }

    fn score(
        measure: Measure,
        y: &[f64],
        eta: impl Fn(usize) -> f64,
        held_out: HeldOut<'_>,
    ) -> Option<Moments> {
        held_out.tally(|i| {
            // A wild prediction must give a huge loss whose square is still finite.
            let eta = eta(i).min(150.0);
            let error = eta.exp() - y[i];
            match measure {
                Measure::Deviance => 2.0 * (error + entropy(y[i]) - y[i] * eta),
                _ => error_loss(measure, error),
            }
        })
    }
}
