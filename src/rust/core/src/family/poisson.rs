//! Log-linear regression of counts.

use super::entropy;
use super::measure::{Measure, TestSet};
use super::rowwise::Likelihood;
use crate::data::moments::Moments;
use crate::linalg::elementary::{MAX_EXPONENT, exp};

/// A wild prediction is held here, so that its loss is huge but the square of that is finite.
const MAX_SCORED_ETA: f64 = 150.0;

#[derive(Clone, Copy)]
pub struct Poisson;

impl Likelihood for Poisson {
    #[inline(always)]
    fn derivatives(&self, y: f64, eta: f64) -> [f64; 3] {
        let mean = exp(eta);
        [mean - y * eta.min(MAX_EXPONENT), mean - y, mean]
    }

    fn saturated(&self, y: f64) -> f64 {
        y - entropy(y)
    }

    fn shares(&self, y: f64) -> [f64; 2] {
        [y, 0.0]
    }

    /// The largest counts outweigh the rest.
    fn offset_level(&self, offset: &[f64]) -> f64 {
        offset.iter().copied().fold(f64::MIN, f64::max)
    }

    fn is_fitted_by(&self, y: f64, offset: f64) -> bool {
        y == 0.0 && offset <= 0.0
    }

    fn score(
        &self,
        measure: Measure,
        y: &[f64],
        eta: &[f64],
        test: TestSet<'_>,
    ) -> Option<Moments> {
        test.by_row(|i| {
            let eta = eta[i].min(MAX_SCORED_ETA);
            let error = eta.exp() - y[i];
            match measure {
                Measure::Deviance => 2.0 * (error + entropy(y[i]) - y[i] * eta),
                _ => measure.of_error(error),
            }
        })
    }
}
