//! What follows from sums over the eigenvalues: degrees of freedom, and the default path's ends.

use super::{Method, Solver};
use crate::error::Result;
use crate::gaussian::spectrum::Spectrum;
use crate::path::{END_MARGIN, log_spaced};

/// The estimated relative error up to which traces, which are not refined, are used.
const TRACE_ERROR: f64 = 1e-4;
/// The iterations within which the default path must end, where it is not decomposed.
const PATH_ITERATIONS: usize = 150;

impl Solver<'_> {
    fn prepare_traces(&mut self, least_shift: f64) -> Result<()> {
        match &self.method {
            Method::Normal(normal) if normal.error(least_shift) > TRACE_ERROR => {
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
            Method::Normal(normal) => {
                let (traces, order) = normal.inverse_traces(&shifts, self.control);
                // The difference cancels under a huge shift, where df tends to its bound tr/s.
                let df = |(s, trace): (&f64, f64)| match normal.sides.trace / s {
                    bound if bound < 1e-7 => bound,
                    _ => order as f64 - s * trace,
                };
                shifts.iter().zip(traces).map(df).collect()
            }
        };
        Ok(penalised.into_iter().map(|df| df + self.basis.free_rank() as f64).collect())
    }

    /// The ends of the default path: `df ≤ Σd / s` at one, `rank − df ≤ s Σ 1/d` at the other.
    pub fn path_ends(&mut self) -> Result<(f64, f64)> {
        self.prepare_traces(0.0)?;
        let (trace, inverse_trace) = match &self.method {
            Method::Iterative(_) => self.explore(),
            Method::Spectral(Spectrum { values, .. }) if values.is_empty() => {
                return Ok((END_MARGIN.recip(), END_MARGIN));
            }
            Method::Spectral(Spectrum { values, .. }) => {
                (values.iter().sum(), values.iter().map(|d| d.recip()).sum())
            }
            Method::Normal(normal) => {
                (normal.sides.trace, normal.inverse_traces(&[0.0], self.control).0[0])
            }
        };
        let scaling = &self.basis.scaling;
        Ok((scaling.lambda(trace / END_MARGIN), scaling.lambda(END_MARGIN / inverse_trace)))
    }

    /// `Σ d`, and a stand-in for `Σ 1/d`: from the least eigenvalue if the iteration converges with
    /// next to no penalty, and otherwise from the least shift that it reaches within its budget.
    fn explore(&mut self) -> (f64, f64) {
        let (Method::Iterative(krylov), Some(design)) = (&self.method, self.design()) else {
            unreachable!("it iterates")
        };
        let trace = self.basis.scaling.trace().max(f64::MIN_POSITIVE);
        let typical = trace / self.basis.penalised().max(1) as f64;
        let mut shifts = log_spaced(trace, 1e-8 * typical, 40);
        shifts.push(0.0);
        let run = krylov.explore(&shifts, PATH_ITERATIONS, design);
        let settled = END_MARGIN * if run.least > 0.0 { run.least.min(typical) } else { typical };
        let reached = shifts[run.converged.max(1) - 1];
        let is_cut = reached > settled;
        if let Method::Iterative(krylov) = &mut self.method {
            krylov.has_cut_path = is_cut;
        }
        (trace, END_MARGIN / reached.max(settled))
    }

    /// Whether the iterative solver's budget, not the data, ended the default path.
    pub fn has_cut_path(&self) -> bool {
        matches!(&self.method, Method::Iterative(krylov) if krylov.has_cut_path)
    }
}
