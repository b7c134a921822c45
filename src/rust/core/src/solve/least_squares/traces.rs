//! What follows from sums over the eigenvalues: degrees of freedom, and the default path's ends.

use super::training::{Method, Solver};
use crate::error::{Error, Result};
use crate::penalty::path::{ANY_ENDS, END_MARGIN, PathEnd};
use crate::solve::direct::spectrum::Spectrum;

/// The estimated relative error up to which traces, which are not refined, are used.
const TRACE_ERROR: f64 = 1e-4;

impl Solver<'_> {
    fn prepare_traces(&mut self, least_shift: f64) -> Result<()> {
        match &self.method {
            Method::NormalEquations(normal) if normal.error(least_shift) > TRACE_ERROR => {
                self.decompose_orthogonally()
            }
            _ => Ok(()),
        }
    }

    /// Effective degrees of freedom, without the intercept.
    pub fn degrees_of_freedom(&mut self, lambdas: &[f64]) -> Result<Vec<f64>> {
        let shifts = self.basis.scaling.shifts(lambdas);
        self.prepare_traces(shifts.iter().copied().fold(f64::INFINITY, f64::min))?;
        let penalised: Vec<f64> = match &self.method {
            Method::Iterative(_) => vec![f64::NAN; shifts.len()],
            Method::Spectral(spectrum) => {
                shifts.iter().map(|&s| spectrum.degrees_of_freedom(s)).collect()
            }
            Method::NormalEquations(normal) => {
                let (traces, order) = normal.inverse_traces(&shifts, self.control);
                // The difference cancels under a huge shift, where df tends to its bound tr/s.
                let df = |(s, trace): (&f64, f64)| match normal.sides.trace / s {
                    bound if bound < 1e-7 => bound,
                    _ => order as f64 - s * trace,
                };
                shifts.iter().zip(traces).map(df).collect()
            }
        };
        Ok(penalised.into_iter().map(|df| df + self.basis.unpenalised_rank() as f64).collect())
    }

    /// The ends of the default path: `df ≤ Σd / s` at one, `rank − df ≤ s Σ 1/d` at the other.
    pub fn path_ends(&mut self) -> Result<((f64, f64), PathEnd)> {
        self.prepare_traces(0.0)?;
        let scaling = &self.basis.scaling;
        let (trace, last, end) = match (&self.method, self.design()) {
            _ if scaling.penalised == 0 => return Ok((ANY_ENDS, PathEnd::Complete)),
            (Method::Iterative(krylov), design) => {
                let (last, end) = krylov.path_end(design.expect("an iteration has its rows"));
                // The smallest columns have yet to enter the fit, so a decomposition is worth its cost.
                let is_early = last > scaling.least_squared_norm()
                    && self.basis.max_rank() > scaling.penalised;
                if is_early && self.problem.has_fallback() {
                    return Err(Error::Unconverged { lambda: scaling.lambda(last) });
                }
                (scaling.trace(), last, end)
            }
            (Method::Spectral(Spectrum { values, .. }), _) if values.is_empty() => {
                return Ok((ANY_ENDS, PathEnd::Complete));
            }
            (Method::Spectral(Spectrum { values, .. }), _) => {
                let inverse_trace: f64 = values.iter().map(|d| d.recip()).sum();
                (values.iter().sum(), END_MARGIN / inverse_trace, PathEnd::Complete)
            }
            (Method::NormalEquations(normal), _) => {
                let inverse_trace = normal.inverse_traces(&[0.0], self.control).0[0];
                (normal.sides.trace, END_MARGIN / inverse_trace, PathEnd::Complete)
            }
        };
        Ok(((scaling.lambda(trace / END_MARGIN), scaling.lambda(last)), end))
    }
}
