//! Logistic regression. The response is a proportion, whose weight counts its trials.

use super::concordance::{Subject, concordance};
use super::entropy;
use super::measure::{Measure, TestSet};
use super::rowwise::{Likelihood, of_rows};
use crate::data::moments::Moments;
use crate::linalg::elementary::{exp, ln_1p};

#[derive(Clone, Copy)]
pub struct Binomial;

impl Likelihood for Binomial {
    /// Written in the less likely class, so that a confident fit keeps its relative precision.
    #[inline(always)]
    fn derivatives(&self, y: f64, eta: f64) -> [f64; 3] {
        let odds = exp(-eta.abs());
        let unlikely = odds / (1.0 + odds);
        let observed = if eta > 0.0 { 1.0 - y } else { y };
        let gradient = if eta > 0.0 { observed - unlikely } else { unlikely - observed };
        [ln_1p(odds) + observed * eta.abs(), gradient, unlikely * (1.0 - unlikely)]
    }

    fn saturated(&self, y: f64) -> f64 {
        let rarer = y.min(1.0 - y);
        if rarer > 0.0 { -entropy(rarer) - (1.0 - rarer) * (-rarer).ln_1p() } else { 0.0 }
    }

    fn shares(&self, y: f64) -> [f64; 2] {
        [y, 1.0 - y]
    }

    fn score(
        &self,
        measure: Measure,
        y: &[f64],
        eta: &[f64],
        test: TestSet<'_>,
    ) -> Option<Moments> {
        match measure {
            Measure::Discordance => {
                let both = |(i, &w): (usize, &f64)| {
                    let outcome = |is_event, time, share: f64| Subject {
                        start: f64::NEG_INFINITY,
                        time,
                        is_event,
                        risk: eta[i],
                        weight: w * share,
                    };
                    [outcome(true, 0.0, y[i]), outcome(false, 1.0, 1.0 - y[i])]
                };
                let outcomes = test.weights.iter().enumerate().flat_map(both);
                test.jointly(
                    concordance(outcomes.filter(|outcome| outcome.weight > 0.0).collect())
                        .map(|auc| -auc),
                )
            }
            Measure::Misclassified => test.by_row(|i| if eta[i] > 0.0 { 1.0 - y[i] } else { y[i] }),
            Measure::Deviance => {
                let losses = of_rows(
                    y,
                    eta,
                    #[inline(always)]
                    |y, eta| self.derivatives(y, eta)[0],
                );
                test.by_row(|i| 2.0 * (losses[i] - self.saturated(y[i])))
            }
            // Both classes count, and each one's error is the gradient.
            _ => test.by_row(|i| 2.0 * measure.of_error(self.derivatives(y[i], eta[i])[1])),
        }
    }
}
