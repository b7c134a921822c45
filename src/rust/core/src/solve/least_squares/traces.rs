//! What follows from sums over the eigenvalues: degrees of freedom, and the default path's ends.

use super::training::{Backend, LeastSquares};
use crate::penalty::path::{ANY_ENDS, END_MARGIN, PathEnd};
use crate::solve::attempt::Attempt;
use crate::solve::direct::spectrum::Spectrum;
use std::ops::Range;

/// The estimated relative error up to which traces, which are not refined, are used.
pub const TRACE_ERROR: f64 = 1e-4;
/// Below this, `order − s tr(A⁻¹)` has cancelled, and the degrees of freedom equal their bound `tr/s`.
const TINY_DEGREES: f64 = 1e-7;
/// From this order an SVD takes seconds, and a default path does without it if at most this share of the
/// degrees of freedom lies beyond the cross-products.
const UNRESOLVED: (usize, f64) = (1000, 5e-3);
/// GCV only approximates the curve of the splits, so it must rise by this share to count as evidence.
const GCV_RISE: f64 = 0.05;

impl LeastSquares<'_> {
    fn prepare_traces(&mut self, least_shift: f64) -> Attempt<()> {
        match &self.backend {
            Backend::Normal(normal) if normal.error(least_shift) > TRACE_ERROR => {
                self.switch_to_svd()
            }
            _ => Ok(()),
        }
    }

    /// Effective degrees of freedom, without the intercept.
    pub fn degrees_of_freedom(&mut self, lambdas: &[f64]) -> Attempt<Vec<f64>> {
        let shifts = self.basis.scaling.shifts(lambdas);
        self.prepare_traces(shifts.iter().copied().fold(f64::INFINITY, f64::min))?;
        let penalised: Vec<f64> = match &self.backend {
            Backend::Krylov(_) | Backend::Projected(_) => vec![f64::NAN; shifts.len()],
            Backend::Spectral(spectrum) => {
                shifts.iter().map(|&s| spectrum.degrees_of_freedom(s)).collect()
            }
            Backend::Normal(normal) => {
                let (traces, order) = normal.inverse_traces(&shifts, self.control);
                let df = |(s, trace): (&f64, f64)| match normal.sides.trace / s {
                    bound if bound < TINY_DEGREES => bound,
                    _ => order as f64 - s * trace,
                };
                shifts.iter().zip(traces).map(df).collect()
            }
        };
        Ok(penalised.into_iter().map(|df| df + self.basis.unpenalised_rank() as f64).collect())
    }

    /// The degrees of freedom of the null model and of least squares. It needs the spectrum.
    pub fn degrees_range(&self) -> (f64, f64) {
        let least = self.basis.unpenalised_rank() as f64;
        (least, least + self.spectrum().values.len() as f64)
    }

    /// The penalty that gives so many degrees of freedom, if one does.
    pub fn lambda_for(&self, df: f64) -> Option<f64> {
        let (least, most) = self.degrees_range();
        let shift = (least < df && df <= most).then(|| self.spectrum().shift_for(df - least))?;
        Some(self.basis.scaling.lambda(shift))
    }

    /// The first of some decreasing penalties from which on GCV stays clearly above its least value, for
    /// each response and for their sum. It needs the normal equations.
    pub fn overfitted_from(&self, lambdas: &[f64]) -> Option<f64> {
        let (normal, shifts) = (self.normal_equations()?, self.basis.scaling.shifts(lambdas));
        let ((traces, order), rss) =
            (normal.inverse_traces(&shifts, self.control), normal.rough_rss(&shifts, self.control));
        let responses = self.basis.responses();
        let past_best = |summed: Range<usize>| {
            let gcv = |k: usize| {
                let spare = (self.basis.max_rank() - order) as f64 + shifts[k] * traces[k];
                rss[k * responses..][summed.clone()].iter().sum::<f64>() / (spare * spare)
            };
            let least = (0..shifts.len()).map(gcv).fold(f64::INFINITY, f64::min);
            (0..shifts.len())
                .rfind(|&k| gcv(k) <= (1.0 + GCV_RISE) * least)
                .map_or(shifts.len(), |k| k + 1)
        };
        let curves = (0..responses).map(|k| k..k + 1).chain(std::iter::once(0..responses));
        lambdas.get(curves.map(past_best).max()?).copied()
    }

    /// A large square design has a few eigenvalues that cross-products cannot resolve, and that any training
    /// set loses with its test rows. The least shift that they can serve, if only a few lie below it.
    fn floor_in_place_of_svd(&self) -> Option<f64> {
        let normal = self.normal_equations().filter(|normal| normal.sides.dual.is_some())?;
        let (order, floor) = (self.basis.max_rank(), 2.0 * normal.sides.rounding / TRACE_ERROR);
        let below = || floor * normal.inverse_traces(&[floor], self.control).0[0];
        let is_spared = order >= UNRESOLVED.0 && normal.error(0.0) > TRACE_ERROR;
        (is_spared && below() <= UNRESOLVED.1 * order as f64).then_some(floor)
    }

    /// The ends of the default path: `df ≤ Σd / s` at one, `rank − df ≤ s Σ 1/d` at the other.
    pub fn path_ends(&mut self) -> Attempt<((f64, f64), PathEnd)> {
        let floor = self.floor_in_place_of_svd();
        self.prepare_traces(floor.unwrap_or(0.0))?;
        let scaling = &self.basis.scaling;
        let (trace, last, end) = match &self.backend {
            _ if scaling.penalised.is_empty() => return Ok((ANY_ENDS, PathEnd::Complete)),
            Backend::Projected(_) => unreachable!("only a split is projected"),
            Backend::Krylov(krylov) => {
                let (last, end) =
                    krylov.path_end(self.regression().expect("an iteration has rows"));
                (scaling.trace(), last, end)
            }
            Backend::Spectral(Spectrum { values, .. }) if values.is_empty() => {
                return Ok((ANY_ENDS, PathEnd::Complete));
            }
            Backend::Spectral(Spectrum { values, .. }) => {
                let inverse_trace: f64 = values.iter().map(|d| d.recip()).sum();
                (values.iter().sum(), END_MARGIN / inverse_trace, PathEnd::Complete)
            }
            Backend::Normal(normal) => match floor {
                Some(floor) => (normal.sides.trace, floor, PathEnd::Budget),
                None => {
                    let inverse_trace = normal.inverse_traces(&[0.0], self.control).0[0];
                    (normal.sides.trace, END_MARGIN / inverse_trace, PathEnd::Complete)
                }
            },
        };
        Ok(((scaling.lambda(trace / END_MARGIN), scaling.lambda(last)), end))
    }
}
