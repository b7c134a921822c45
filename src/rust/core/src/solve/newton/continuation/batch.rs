//! A batch of penalties, solved together from their warm starts.

use super::one_penalty::{Iterate, Limits};
use super::{Continuation, Parameters, WarmStart};
use crate::linalg::simd::add_scaled;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::newton::lbfgs::Lbfgs;
use crate::solve::newton::levels::{interpolation, levels};
use crate::solve::plan::cost::HessianForm;

/// The passes that a batch gets before its penalties go on one by one: under a full Hessian from the
/// reference penalties, the same from another path, and under a partial Hessian.
const OWN_PASSES: usize = 25;
const BORROWED_PASSES: usize = 20;
const PARTIAL_PASSES: usize = 600;
/// Under a diagonal Hessian, so many of the least penalties are slow enough to be started first.
const SLOW_PENALTIES: usize = 3;
/// A solution under this share of the null penalty is confirmed, in so many rounds, if its Hessian
/// takes at most so many multiplications.
const NEGLIGIBLE_PENALTY: f64 = 1e-12;
const CONFIRMING_ROUNDS: usize = 3;
const CHEAP_HESSIAN: usize = 10_000_000;
/// The numbers in the solutions that are remembered. The path goes on from the latest.
const REMEMBERED: usize = 2_000_000;

impl Continuation<'_> {
    /// The optima at decreasing penalties, which are also warm starts for other training sets.
    pub fn solve(&mut self, lambdas: &[f64]) -> Attempt<Vec<WarmStart>> {
        let mut starts = self.starts_from_references(lambdas);
        let results = self.iterate(lambdas, &starts, false);
        for ((mut result, start), &lambda) in results.into_iter().zip(&mut starts).zip(lambdas) {
            if !result.is_converged {
                result =
                    self.minimise(result.theta, &self.penalty(lambda), self.limits(), &mut None);
            }
            if !result.is_converged {
                return Err(Shortfall::Unconverged { lambda }.into());
            }
            start.theta = result.theta;
        }
        self.remember(lambdas.iter().zip(&starts).map(|(&lambda, at)| (lambda, at.theta.clone())));
        Ok(starts)
    }

    /// The optima, from those of another training set. Any that it serves badly are found afresh.
    pub fn solve_from(
        &mut self,
        lambdas: &[f64],
        starts: &[WarmStart],
    ) -> Attempt<Vec<Parameters>> {
        let results = self.iterate(lambdas, starts, true);
        let slow: Vec<usize> = (0..lambdas.len()).filter(|&k| !results[k].is_converged).collect();
        let mut solutions: Vec<Parameters> =
            results.into_iter().map(|result| result.theta).collect();
        if let Some(&first) = slow.first() {
            self.remember(first.checked_sub(1).map(|k| (lambdas[k], solutions[k].clone())));
            let found = self.solve(&slow.iter().map(|&k| lambdas[k]).collect::<Vec<_>>())?;
            slow.into_iter().zip(found).for_each(|(k, optimum)| solutions[k] = optimum.theta);
        }
        Ok(solutions)
    }

    /// `is_borrowed` says that the starts are another path's optima, so that only the departures from
    /// that path need be interpolated.
    fn iterate(&self, lambdas: &[f64], starts: &[WarmStart], is_borrowed: bool) -> Vec<Iterate> {
        let (passes, slowest) = match self.form {
            HessianForm::Full if is_borrowed => (BORROWED_PASSES, 1),
            HessianForm::Full => (OWN_PASSES, 1),
            HessianForm::Blocks => (PARTIAL_PASSES, 1),
            HessianForm::Diagonal => (PARTIAL_PASSES, SLOW_PENALTIES),
        };
        let unsolved = |_| Iterate { theta: Vec::new(), is_converged: false };
        let (mut results, mut solved): (Vec<_>, _) =
            (lambdas.iter().map(unsolved).collect(), Vec::new());
        for level in levels(lambdas, slowest) {
            let start = |&k: &usize| {
                let (nodes, own) = (interpolation(lambdas, &solved, lambdas[k]), &starts[k]);
                let mut theta = own.theta.clone();
                if !is_borrowed && !nodes.is_empty() {
                    theta.fill(0.0);
                }
                for (node, weight) in nodes {
                    add_scaled(&mut theta, weight, &results[node].theta);
                    if is_borrowed {
                        add_scaled(&mut theta, -weight, &starts[node].theta);
                    }
                }
                Lbfgs::new(theta, self.penalty(lambdas[k]), own.preconditioner.clone())
            };
            let mut states: Vec<Lbfgs> = level.iter().map(start).collect();
            self.objective().iterate(&mut states, passes, self.limits().tolerance);
            for (k, Lbfgs { theta, is_converged, .. }) in level.into_iter().zip(states) {
                solved.extend(is_converged.then_some(k));
                results[k] = Iterate { theta: self.confirmed(theta, lambdas[k]), is_converged };
            }
        }
        results
    }

    /// Where a penalty is negligible, a direction that separates the data may have far less curvature
    /// than a shared Hessian shows, and so seem converged too soon. A Hessian of its own decides.
    fn confirmed(&self, theta: Parameters, lambda: f64) -> Parameters {
        let is_cheap = self.coordinates.design.nrows() * theta.len().pow(2) <= CHEAP_HESSIAN;
        let is_negligible = lambda > 0.0 && lambda < NEGLIGIBLE_PENALTY * self.null_lambda;
        if !(self.form == HessianForm::Full && is_cheap && is_negligible) {
            return theta;
        }
        let limits = Limits { rounds: CONFIRMING_ROUNDS, ..self.limits() };
        let again = self.minimise(theta.clone(), &self.penalty(lambda), limits, &mut None);
        if again.is_converged { again.theta } else { theta }
    }

    fn remember(&mut self, solutions: impl IntoIterator<Item = (f64, Parameters)>) {
        self.solved.extend(solutions);
        self.solved.sort_by(|a, b| b.0.total_cmp(&a.0));
        let affordable = (REMEMBERED / self.null.len().max(1)).max(2);
        self.solved.drain(..self.solved.len().saturating_sub(affordable));
    }
}
