//! Criteria for least squares that need only the spectrum.

use super::Validation;
use super::curve::Score;
use super::path::Scorer;
use crate::penalty::path::{Path, PathEnd};
use crate::solve::attempt::Attempt;
use crate::solve::least_squares::fit::LeastSquaresFit;
use crate::solve::plan::cost::Size;
use crate::solve::solver::{Effort, PathSolver};
use std::f64::consts::TAU;

/// A criterion costs next to nothing, so one curve's minimum is refined to rounding.
const TOLERANCE: f64 = 1e-13;
/// Criteria built on the RSS collapse near interpolation. With at least this share of the rows in
/// predictors, their default path ends at this share of the rows in degrees of freedom.
const NEAR_INTERPOLATION: f64 = 0.9;
/// A response that the unpenalised columns fit to so many ulps says nothing of the penalty.
const EXACT_FIT_ULPS: f64 = 8.0;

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
    pub(super) fn validate(
        self,
        scorer: Scorer<'_>,
        full: LeastSquaresFit<'_>,
    ) -> Attempt<Validation> {
        let tolerance =
            if scorer.request.is_per_response { Effort::CHEAP.tolerance } else { TOLERANCE };
        let mut path = full.path.clone();
        let mut search = scorer.search(&path, Effort { tolerance, ..Effort::CHEAP });
        if let Some((search, least)) = search.as_mut().zip(self.least_lambda(&full)) {
            path = Path { end: PathEnd::Complete, ..path }.ending_by(least, PathEnd::Interpolation);
            search.effort.floor = least;
        }
        let at = |&lambda: &f64| -> Vec<Score> {
            let pool = |values: &[f64]| Score { mean: values.iter().sum(), error: f64::NAN };
            self.values(&full, lambda).chunks(scorer.pooled()).map(pool).collect()
        };
        scorer
            .score(&path, search, |lambdas| Ok(lambdas.iter().flat_map(at).collect()))?
            .finish(full)
    }

    /// The penalty on the path below which the criterion would collapse, if there is one.
    fn least_lambda(self, full: &LeastSquaresFit<'_>) -> Option<f64> {
        let Size { rows, predictors, .. } = Size::of(full.job.problem);
        let may_collapse =
            self != Self::Reml && predictors as f64 / rows as f64 >= NEAR_INTERPOLATION;
        let df = may_collapse.then_some(NEAR_INTERPOLATION * (rows - 1) as f64)?;
        full.solver.lambda_for(df).filter(|&least| least > full.path.last())
    }

    /// Each response's value at one penalty, in the units of the data.
    fn values(self, full: &LeastSquaresFit<'_>, lambda: f64) -> Vec<f64> {
        let (basis, spectrum) = (&full.solver.basis, full.solver.spectrum());
        let shift = spectrum.positive(basis.scaling.shift(lambda));
        let (n, max_rank) = (basis.count as f64, basis.max_rank() as f64);
        // n − k, summed so that it keeps its digits near interpolation.
        let spare =
            (max_rank - spectrum.values.len() as f64) + spectrum.shrinkage(shift).sum::<f64>();
        let unit = full.response_unit() * full.summary.units.weight.sqrt();
        let log_mean = |squares: f64, count: f64| {
            (squares / count).max(f64::MIN_POSITIVE).ln() - 2.0 * unit.ln()
        };
        let of_response = |response: usize| {
            let squares = |power: usize| spectrum.squares(shift, response, power);
            let rounding =
                EXACT_FIT_ULPS * f64::EPSILON * basis.scaling.responses[response].raw_norm;
            match self {
                _ if squares(0) <= rounding * rounding => 0.0,
                Self::Gcv => squares(2) / spare * n / spare / unit / unit,
                Self::Reml => {
                    let log_determinant: f64 = spectrum.shrinkage(shift).map(|g| -g.ln()).sum();
                    max_rank * (1.0 + TAU.ln() + log_mean(squares(1), max_rank)) + log_determinant
                }
                Self::Aicc if spare <= 2.0 => f64::MAX,
                Self::Aicc => {
                    n * log_mean(squares(2), n) + 2.0 * n * (n - spare + 1.0) / (spare - 2.0)
                }
                Self::Bic => n * log_mean(squares(2), n) + (n - spare) * n.ln(),
            }
        };
        (0..basis.responses()).map(of_response).collect()
    }
}
