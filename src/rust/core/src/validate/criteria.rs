//! Criteria that need only the spectrum.

use crate::data::Units;
use crate::solve::least_squares::training::Solver;
use std::f64::consts::TAU;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Criterion {
    /// `(RSS/n) / (1 − k/n)²`, with `k` the effective number of coefficients, intercept included.
    Gcv,
    /// −2 × the restricted log-likelihood of the mixed model with `b ~ N(0, σ²/λ)`, `σ²` profiled
    /// out, without the terms that depend only on the weights and the unpenalised columns.
    Reml,
    /// `n log(RSS/n) + 2 n (k + 1)/(n − k − 2)`: the variance counts as a parameter.
    Aicc,
    /// `n log(RSS/n) + k log n`.
    Bic,
}

impl Criterion {
    /// Each response's value at one penalty, in the units of the data.
    pub(crate) fn values(self, solver: &Solver<'_>, units: &Units, lambda: f64) -> Vec<f64> {
        let (basis, spectrum) = (&solver.basis, solver.spectrum());
        let shift = spectrum.positive(basis.scaling.shift(lambda));
        let (n, max_rank) = (basis.count as f64, basis.max_rank() as f64);
        // n − k, summed so that it keeps its digits near interpolation.
        let shares = spectrum.values.iter().map(|d| shift / (d + shift));
        let spare = (max_rank - spectrum.values.len() as f64) + shares.clone().sum::<f64>();
        let unit = units.columns[units.columns.len() - 1] * units.weight.sqrt();
        let log_mean = |squares: f64, count: f64| {
            (squares / count).max(f64::MIN_POSITIVE).ln() - 2.0 * unit.ln()
        };
        let of_response = |response: usize| {
            let rss = spectrum.unexplained(shift, response, |share| share * share);
            // A response that the unpenalised columns fit to rounding says nothing of the penalty.
            let rounding = 8.0 * f64::EPSILON * basis.scaling.responses()[response].raw_norm;
            match self {
                _ if spectrum.unexplained(shift, response, |_| 1.0) <= rounding * rounding => 0.0,
                Self::Gcv => rss / spare * n / spare / unit / unit,
                Self::Reml => {
                    let penalised_rss = spectrum.unexplained(shift, response, |share| share);
                    let log_determinant: f64 = shares.clone().map(|share| -share.ln()).sum();
                    max_rank * (1.0 + TAU.ln() + log_mean(penalised_rss, max_rank))
                        + log_determinant
                }
                Self::Aicc if spare <= 2.0 => f64::MAX,
                Self::Aicc => n * log_mean(rss, n) + 2.0 * n * (n - spare + 1.0) / (spare - 2.0),
                Self::Bic => n * log_mean(rss, n) + (n - spare) * n.ln(),
            }
        };
        (0..basis.responses()).map(of_response).collect()
    }
}
