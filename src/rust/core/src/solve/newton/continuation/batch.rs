//! A batch of penalties, solved together from their warm starts.

use super::one_penalty::{Iterate, Limits, MAX_ROUNDS};
use super::{Continuation, Parameters, WarmStart};
use crate::linalg::simd::add_scaled;
use crate::runtime::parallel::map_bounded;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::newton::lbfgs::Lbfgs;
use crate::solve::newton::levels::{interpolation, levels};
use crate::solve::newton::objective::{Objective, iterate};
use crate::solve::plan::cost::HessianForm;

/// The passes that a batch gets before its penalties go on one by one: under a full Hessian from the
/// reference penalties, the same from another path, and under a partial Hessian.
const OWN_PASSES: usize = 25;
const BORROWED_PASSES: usize = 20;
const PARTIAL_PASSES: usize = 600;
/// A large Hessian of its own would cost a training set about a pass for so many of its order.
const ORDER_PER_PASS: usize = 5;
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
        let results =
            iterate_levels(&[self], lambdas, &starts, false, rayon::current_num_threads())
                .remove(0);
        for (start, theta) in starts.iter_mut().zip(self.one_by_one(lambdas, results)?) {
            start.theta = theta;
        }
        self.remember(lambdas.iter().zip(&starts).map(|(&lambda, at)| (lambda, at.theta.clone())));
        Ok(starts)
    }

    /// Whether a slow iteration is likely to have started past the edge of a link's range. From there even a wild step
    /// is an improvement, so it is best to start again from the optimum at the penalty before.
    fn may_stray(&self) -> bool {
        self.family.scale().has_edges && self.form == HessianForm::Full
    }

    /// Finishes, each with Hessians of its own, the `results` that have not converged.
    fn one_by_one(&self, lambdas: &[f64], results: Vec<Iterate>) -> Attempt<Vec<Parameters>> {
        let mut solutions: Vec<Parameters> = Vec::new();
        for (mut result, &lambda) in results.into_iter().zip(lambdas) {
            if !result.is_converged {
                let (mut start, mut limits) = (result.theta, self.limits());
                if self.may_stray() {
                    start.clone_from(solutions.last().unwrap_or(&self.null));
                    limits.rounds = MAX_ROUNDS;
                }
                result = self.minimise(start, &self.penalty(lambda), limits, &mut None);
            }
            solutions.push(
                result
                    .is_converged
                    .then_some(result.theta)
                    .ok_or(Shortfall::Unconverged { lambda })?,
            );
        }
        Ok(solutions)
    }

    /// Finds afresh any optima that another training set's served badly.
    fn complete(&mut self, lambdas: &[f64], results: Vec<Iterate>) -> Attempt<Vec<Parameters>> {
        if self.may_stray() {
            return self.one_by_one(lambdas, results);
        }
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

    /// The diagonal of the penalised Hessian under the null model.
    pub fn null_diagonal(&self, lambda: f64) -> Vec<f64> {
        let mut diagonal = self.penalty(lambda);
        add_scaled(&mut diagonal, 1.0, &self.null_curvatures);
        diagonal
    }

    /// A training set may have only a few of a rare column's values, and so much less curvature there.
    pub fn rescaling(&self, borrowed: &[f64], lambda: f64) -> Vec<f64> {
        let ratios =
            borrowed.iter().zip(self.null_diagonal(lambda)).map(|(theirs, own)| theirs / own);
        ratios.map(|ratio| if ratio.is_normal() { ratio.sqrt() } else { 1.0 }).collect()
    }

    /// Where a penalty is negligible, a direction that separates the data may have far less curvature
    /// than a shared Hessian shows, and so seem converged too soon. So may one that leads from the edge of a link's
    /// range. A Hessian of its own decides.
    fn confirmed(&self, theta: Parameters, lambda: f64) -> Parameters {
        let is_cheap = self.coordinates.design.nrows() * theta.len().pow(2) <= CHEAP_HESSIAN;
        let is_negligible = lambda > 0.0 && lambda < NEGLIGIBLE_PENALTY * self.null_lambda;
        let is_doubtful = is_negligible || self.family.scale().has_edges;
        if !(self.form == HessianForm::Full && is_cheap && is_doubtful) {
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

/// The optima of training sets on the same columns, from those of all the rows. At most `workers` tasks
/// run at once.
pub fn solve_from(
    sets: Vec<&mut Continuation<'_>>,
    lambdas: &[f64],
    starts: &[WarmStart],
    workers: usize,
) -> Attempt<Vec<Vec<Parameters>>> {
    let shared: Vec<&Continuation<'_>> = sets.iter().map(|set| &**set).collect();
    let results = iterate_levels(&shared, lambdas, starts, true, workers);
    map_bounded(sets.into_iter().zip(results), workers, &|(set, results)| {
        set.complete(lambdas, results)
    })
}

/// For each training set, each penalty's result. `is_borrowed` says that the starts are another path's
/// optima, so that only the departures from that path need be interpolated.
fn iterate_levels(
    sets: &[&Continuation<'_>],
    lambdas: &[f64],
    starts: &[WarmStart],
    is_borrowed: bool,
    workers: usize,
) -> Vec<Vec<Iterate>> {
    let Some(first) = sets.first() else { return Vec::new() };
    let (passes, slowest) = match first.form {
        HessianForm::Full if is_borrowed => {
            (BORROWED_PASSES.max(first.null.len() / ORDER_PER_PASS), 1)
        }
        HessianForm::Full => (OWN_PASSES, 1),
        HessianForm::Blocks => (PARTIAL_PASSES, 1),
        HessianForm::Diagonal => (PARTIAL_PASSES, SLOW_PENALTIES),
    };
    let objectives: Vec<Objective<'_>> = sets.iter().map(|set| set.objective()).collect();
    let mut results = vec![vec![Iterate::default(); lambdas.len()]; sets.len()];
    for level in levels(lambdas, slowest) {
        let start = |&(k, set): &(usize, usize)| {
            let solved = (0..lambdas.len()).filter(|&node| results[set][node].is_converged);
            let nodes = interpolation(lambdas, solved, lambdas[k]);
            let mut theta = starts[k].theta.clone();
            if !is_borrowed && !nodes.is_empty() {
                theta.fill(0.0);
            }
            for (node, weight) in nodes {
                add_scaled(&mut theta, weight, &results[set][node].theta);
                if is_borrowed {
                    add_scaled(&mut theta, -weight, &starts[node].theta);
                }
            }
            let mut state =
                Lbfgs::new(theta, sets[set].penalty(lambdas[k]), starts[k].preconditioner.clone());
            if is_borrowed {
                state.rescaling = sets[set].rescaling(&starts[k].diagonal, lambdas[k]);
            }
            state
        };
        let solve = |models: &[(usize, usize)]| -> Result<Vec<Iterate>, !> {
            let mut states: Vec<Lbfgs> = models.iter().map(start).collect();
            let objectives: Vec<_> = models.iter().map(|&(_, set)| objectives[set]).collect();
            iterate(&objectives, &mut states, passes, first.limits().tolerance);
            first.control.count_models(models.len());
            let result = |(&(k, set), state): (&(usize, usize), Lbfgs)| Iterate {
                theta: if state.is_converged {
                    sets[set].confirmed(state.theta, lambdas[k])
                } else {
                    state.theta
                },
                is_converged: state.is_converged,
            };
            Ok(models.iter().zip(states).map(result).collect())
        };
        // The sets at one penalty share a preconditioner, and take about as long. The slowest go first.
        let models: Vec<(usize, usize)> =
            level.iter().rev().flat_map(|&k| (0..sets.len()).map(move |set| (k, set))).collect();
        let Ok(found) = map_bounded(models.chunks(first.models_together()), workers, &solve);
        for (&(k, set), result) in models.iter().zip(found.into_iter().flatten()) {
            results[set][k] = result;
        }
    }
    results
}
