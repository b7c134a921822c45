//! Criteria for least squares that need no rows.

use super::Validation;
use super::curve::Score;
use super::dispersion::{Dispersion, Profile};
use super::path::Scorer;
use crate::penalty::path::{Path, PathEnd};
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::least_squares::fit::LeastSquaresFit;
use crate::solve::plan::cost::Size;
use crate::solve::solver::{Effort, PathSolver};

/// A criterion costs next to nothing, so one curve's minimum is refined to rounding.
const TOLERANCE: f64 = 1e-13;
/// The same from a band matrix, where each penalty costs a factorisation.
const BAND_TOLERANCE: f64 = 1e-11;
/// Criteria built on the RSS collapse near interpolation. With at least this share of the rows in
/// predictors, their default path ends at this share of the rows in degrees of freedom.
pub(super) const NEAR_INTERPOLATION: f64 = 0.9;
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
        let tolerance = if scorer.request.is_per_response {
            Effort::CHEAP.tolerance
        } else if full.solver.has_spectrum() {
            TOLERANCE
        } else {
            BAND_TOLERANCE
        };
        let mut path = full.path.clone();
        let mut search = scorer.search(&path, Effort { tolerance, ..Effort::CHEAP });
        if let Some((search, least)) = search.as_mut().zip(self.least_lambda(&full)) {
            path = Path { end: PathEnd::Complete, ..path }.ending_by(least, PathEnd::Interpolation);
            search.effort.floor = least;
        }
        let curve = |lambdas: &[f64]| -> Attempt<Vec<Score>> {
            let values = match self {
                Self::Reml => {
                    restricted(&full, lambdas)?.into_iter().map(|profile| profile.value).collect()
                }
                _ => lambdas
                    .iter()
                    .flat_map(|&lambda| self.values(&full, lambda))
                    .collect::<Vec<_>>(),
            };
            let pool = |values: &[f64]| Score { mean: values.iter().sum(), error: f64::NAN };
            Ok(values.chunks(scorer.pooled()).map(pool).collect())
        };
        let scored = scorer.score(&path, search, curve)?;
        let profiles =
            if self == Self::Reml { restricted(&full, scored.lambdas())? } else { Vec::new() };
        let dispersions = profiles.into_iter().map(|profile| profile.dispersion).collect();
        Ok(Validation { dispersions, ..scored.finish(full)? })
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
            match self {
                _ if is_exact(full, response) => 0.0,
                Self::Gcv => squares(2) / spare * n / spare / unit / unit,
                Self::Reml => unreachable!("it has a function of its own"),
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

fn is_exact(full: &LeastSquaresFit<'_>, response: usize) -> bool {
    let rounding =
        EXACT_FIT_ULPS * f64::EPSILON * full.solver.basis.scaling.responses[response].raw_norm;
    full.solver.spectrum().squares(1.0, response, 0) <= rounding * rounding
}

/// REML and the residual variance, for each penalty and within it each response.
fn restricted(full: &LeastSquaresFit<'_>, lambdas: &[f64]) -> Attempt<Vec<Profile>> {
    let (solver, shifts) = (&full.solver, full.solver.basis.scaling.shifts(lambdas));
    let of_spectrum = |&shift: &f64| {
        let (spectrum, shift) = (solver.spectrum(), solver.spectrum().positive(shift));
        let squares =
            (0..solver.basis.responses()).map(|response| spectrum.squares(shift, response, 1));
        (spectrum.shrinkage(shift).map(|g| -g.ln()).sum(), squares.collect())
    };
    let terms: Vec<(f64, Vec<f64>)> = match solver.normal_equations() {
        Some(normal) => {
            normal.restricted_terms(&shifts, full.job.control).ok_or(Shortfall::IllConditioned)?
        }
        None => shifts.iter().map(of_spectrum).collect(),
    };
    let (free, unit) =
        (solver.basis.max_rank() as f64, full.response_unit() * full.summary.units.weight.sqrt());
    let of_penalty = |(log_determinant, squares): (f64, Vec<f64>)| {
        squares.into_iter().enumerate().map(move |(response, squares)| {
            if solver.has_spectrum() && is_exact(full, response) {
                return Profile { value: 0.0, dispersion: 0.0 };
            }
            let Profile { value, dispersion } = Dispersion::Gaussian.profile(squares, free, &[]);
            Profile {
                value: value - 2.0 * free * unit.ln() + log_determinant,
                dispersion: dispersion / unit / unit,
            }
        })
    };
    Ok(terms.into_iter().flat_map(of_penalty).collect())
}
