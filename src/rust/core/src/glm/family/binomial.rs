//! Logistic regression. The response is a proportion, whose weight counts its trials.

use super::rowwise::Likelihood;
use super::{HeldOut, entropy, share_loss};
use crate::linalg::elementary::{exp, ln_1p};
use crate::summary::moments::Moments;
use crate::validation::Measure;
use crate::validation::concordance::{Outcome, concordance};

pub struct Binomial;

impl Likelihood for Binomial {
    /// Written in the less likely class, so that a confident fit keeps its relative precision.
    #[inline(always)]
    fn derivatives(y: f64, eta: f64) -> [f64; 3] {
        let odds = exp(-eta.abs());
        let unlikely = odds / (1.0 + odds);
        let observed = if eta > 0.0 { 1.0 - y } else { y };
        let gradient = if eta > 0.0 { observed - unlikely } else { unlikely - observed };
        [ln_1p(odds) + observed * eta.abs(), gradient, unlikely * (1.0 - unlikely)]
    }

    fn saturated(y: f64) -> f64 {
        -entropy(y) - entropy(1.0 - y)
    }

    fn score(
        measure: Measure,
        y: &[f64],
        eta: impl Fn(usize) -> f64,
        held_out: HeldOut<'_>,
    ) -> Option<Moments> {
        match measure {
            Measure::Discordance => {
                let both = |(&i, &w): (&usize, &f64)| {
                    let outcome = |is_event, time, share: f64| Outcome {
                        time,
                        is_event,
                        risk: eta(i),
                        weight: w * share,
                    };
                    [outcome(true, 0.0, y[i]), outcome(false, 1.0, 1.0 - y[i])]
                };
                let outcomes = held_out.rows.iter().zip(held_out.weights).flat_map(both);
                held_out.whole(
                    concordance(outcomes.filter(|outcome| outcome.weight > 0.0).collect())
                        .map(|auc| -auc),
                )
            }
            Measure::Misclassified => {
                held_out.tally(|i| if eta(i) > 0.0 { 1.0 - y[i] } else { y[i] })
            }
            _ => held_out.tally(|i| {
                let odds = (-eta(i)).exp().min(1e300);
                let p = 1.0 / (1.0 + odds);
                share_loss(measure, y[i], p) + share_loss(measure, 1.0 - y[i], odds * p)
            }),
        }
    }
}
