//! Follows one training set's path of penalties.
//!
//! Newton's method visits a few anchors in turn. The penalties then start from between their
//! anchors, and descend a rung at a time, preconditioned by the anchors' Hessians. A fold on the same
//! columns skips the anchors: it starts from the full path, with the full path's preconditioners.

mod null;
mod reference;
mod separation;

use super::coordinates::Coordinates;
use super::hessian::{Hessian, HessianForm, Inverse};
use super::lbfgs::{Lbfgs, NOISE, Objective, TOLERANCE};
use super::levels::{interpolation, levels};
use crate::design::model::Route;
use crate::error::{Error, Result};
use crate::family::Family;
use crate::linalg::simd::add_scaled;
use crate::runtime::control::Control;
use crate::solve::problem::Problem;
use faer::{Mat, MatRef};
use null::null_model;
use reference::Reference;
use std::sync::Arc;

/// Under a partial Hessian, a descent ends once its relative error is proved to be below this.
const PARTIAL_TOLERANCE: f64 = 9e-7;
/// The penalty, beside its null curvature, that keeps an unpenalised parameter finite.
const JITTER: f64 = 1e-11;
const MAX_NEWTON_STEPS: usize = 200;
/// The passes that a batch gets under a partial Hessian, before its penalties go on one by one.
const PARTIAL_PASSES: usize = 600;
/// The passes in a round, after which the Hessian is renewed: under a full one, and a partial one.
const ROUND_PASSES: (usize, usize) = (6, 150);
/// Under a partial Hessian the default path ends where a penalty takes more than two rounds, or on
/// small data more than this many multiplications. Below it a penalty may take five times as long.
const PATH_WORK: usize = 200_000_000;
const SEARCH_ALLOWANCE: usize = 5;
/// The same under a full Hessian, where a penalty that needs many rounds has met rounding errors.
const PATH_ROUNDS: usize = 8;

/// The share of the null model's curvature under which a solution is confirmed, and the most
/// multiplications that its Hessian may then take.
const NEGLIGIBLE_PENALTY: f64 = 1e-12;
const CHEAP_HESSIAN: usize = 10_000_000;

/// A Hessian, and the linear predictors that it is for.
type HessianCache = Option<(Arc<Hessian>, Mat<f64>)>;

/// A start and a preconditioner for each of some penalties.
pub struct WarmStarts(Vec<(Vec<f64>, Arc<Inverse>)>);

pub struct Continuation<'a> {
    pub coordinates: Arc<Coordinates<'a>>,
    pub weights: Vec<f64>,
    family: &'a dyn Family,
    /// Each column's penalty for each unit of `λ`, and its curvature under the null model.
    per_lambda: Vec<f64>,
    sizes: Vec<f64>,
    saturated: f64,
    /// The null model, and its loss above the saturated one.
    null: Vec<f64>,
    pub null_loss: f64,
    /// The null model's curvature for each unit of weight, and a penalty that swamps it.
    pub null_curvature: f64,
    pub null_lambda: f64,
    pub shape: HessianForm,
    /// Whether the penalties are the engine's own choice, which it may give up on.
    chooses_penalties: bool,
    /// Those met while the default path's end was sought.
    references: Vec<Reference>,
    /// Solutions so far, by decreasing penalty.
    solved: Vec<(f64, Vec<f64>)>,
    control: &'a Control,
}

impl<'a> Continuation<'a> {
    pub fn new(
        coordinates: Arc<Coordinates<'a>>,
        per_lambda: Vec<f64>,
        weights: Vec<f64>,
        family: &'a dyn Family,
        problem: &Problem<'_>,
        control: &'a Control,
    ) -> Self {
        let (design, outputs) = (coordinates.design.as_ref(), family.outputs());
        let saturated = family.saturated(&weights);
        let (intercepts, null_loss, curvature) =
            null_model(family, &weights, coordinates.intercept, saturated, control);
        let mut null = vec![0.0; design.ncols() * outputs];
        intercepts
            .iter()
            .enumerate()
            .for_each(|(k, &intercept)| null[k * design.ncols()] = intercept);
        let sizes: Vec<f64> =
            design.squares(&weights).into_iter().map(|squares| squares * curvature).collect();
        let penalised = sizes.iter().zip(&per_lambda).skip(coordinates.unpenalised);
        Self {
            null_lambda: penalised
                .map(|(size, penalty)| size / penalty)
                .sum::<f64>()
                .max(f64::MIN_POSITIVE),
            sizes,
            shape: if problem.model.route == Route::Iterative {
                HessianForm::Diagonal
            } else {
                HessianForm::affordable(design, family)
            },
            null_curvature: curvature,
            chooses_penalties: problem.chooses_penalties,
            references: Vec::new(),
            solved: Vec::new(),
            coordinates,
            weights,
            family,
            per_lambda,
            saturated,
            null,
            null_loss,
            control,
        }
    }

    pub fn objective(&self) -> Objective<'_> {
        let Self { family, saturated, control, .. } = *self;
        let (design, unpenalised) =
            (self.coordinates.design.as_ref(), self.coordinates.unpenalised);
        let scale =
            self.null_loss.max(1e-4 * self.null_curvature * self.weights.iter().sum::<f64>());
        Objective {
            design,
            family,
            weights: &self.weights,
            unpenalised,
            sizes: &self.sizes,
            has_partial_hessian: self.shape != HessianForm::Full,
            saturated,
            scale,
            // Where the rows' losses tend to zero, so do their rounding errors.
            noise: if saturated == 0.0 && family.is_rowwise() { 0.0 } else { NOISE * scale },
            control,
        }
    }

    /// Each solution's loss above the saturated model's.
    pub fn losses(&self, solutions: &[Vec<f64>]) -> Vec<f64> {
        self.objective().sweep(self.as_columns(solutions).as_ref()).losses
    }

    /// For each penalised column, the penalty that equals its curvature under the null model.
    pub fn column_penalties(&self) -> impl Iterator<Item = f64> {
        let columns = self.sizes.iter().zip(&self.per_lambda).skip(self.coordinates.unpenalised);
        columns.map(|(size, per_lambda)| size / per_lambda).filter(|&lambda| lambda > 0.0)
    }

    pub fn penalty(&self, lambda: f64) -> Vec<f64> {
        // Under separation all curvature falls with the penalty, and the tether must fall with it.
        let jitter =
            if lambda > 0.0 { JITTER.min(1e-8 * lambda / self.null_lambda) } else { JITTER };
        self.penalty_with(lambda, jitter)
    }

    fn penalty_with(&self, lambda: f64, jitter: f64) -> Vec<f64> {
        let of_column = |(&per_lambda, &size): (&f64, &f64)| match per_lambda * lambda {
            _ if per_lambda.is_infinite() => per_lambda,
            0.0 => jitter * size,
            penalty => penalty.min(1e300),
        };
        self.per_lambda.iter().zip(&self.sizes).map(of_column).collect()
    }

    /// The linear predictors of every row, a run of columns for each solution.
    pub fn eta(&self, solutions: &[Vec<f64>]) -> Mat<f64> {
        self.coordinates.design.times(self.as_columns(solutions).as_ref(), self.control)
    }

    pub fn as_columns(&self, solutions: &[Vec<f64>]) -> Mat<f64> {
        let (dimension, outputs) = (self.coordinates.design.ncols(), self.family.outputs());
        Mat::from_fn(dimension, outputs * solutions.len(), |j, k| {
            solutions[k / outputs][k % outputs * dimension + j]
        })
    }

    pub fn hessian(&self, shape: HessianForm, eta: MatRef<'_, f64>) -> Hessian {
        Hessian::new(
            shape,
            self.coordinates.design.as_ref(),
            self.family,
            &self.weights,
            eta,
            self.control,
        )
    }

    /// The optima at decreasing penalties, and a guide to them for the folds.
    pub fn solve(&mut self, lambdas: &[f64]) -> Result<(Vec<Vec<f64>>, WarmStarts)> {
        let mut warm_starts = self.warm_starts(lambdas);
        let results = self.descend(
            lambdas,
            &warm_starts,
            false,
            if self.shape == HessianForm::Full { 25 } else { PARTIAL_PASSES },
        );
        let finish = |((theta, is_converged), &lambda): ((Vec<f64>, bool), &f64)| {
            let (theta, is_converged) = if is_converged {
                (theta, true)
            } else {
                self.newton(theta, lambda, self.tolerance(), self.rounds(), &mut None)
            };
            if is_converged { Ok(theta) } else { Err(Error::Unconverged { lambda }) }
        };
        let solutions: Vec<Vec<f64>> =
            results.into_iter().zip(lambdas).map(finish).collect::<Result<_>>()?;
        warm_starts
            .0
            .iter_mut()
            .zip(&solutions)
            .for_each(|((start, _), solution)| start.clone_from(solution));
        self.remember(lambdas, &solutions);
        Ok((solutions, warm_starts))
    }

    /// The optima, from another training set's guide. Those that it serves badly are found afresh.
    pub fn follow(&mut self, lambdas: &[f64], warm_starts: &WarmStarts) -> Result<Vec<Vec<f64>>> {
        let results = self.descend(
            lambdas,
            warm_starts,
            true,
            if self.shape == HessianForm::Full { 20 } else { PARTIAL_PASSES },
        );
        let slow: Vec<usize> = (0..lambdas.len()).filter(|&k| !results[k].1).collect();
        let mut solutions: Vec<Vec<f64>> = results.into_iter().map(|(theta, _)| theta).collect();
        if let Some(&first) = slow.first() {
            self.remember(
                &lambdas[first.saturating_sub(1)..first],
                &solutions[first.saturating_sub(1)..first],
            );
            let (found, _) = self.solve(&slow.iter().map(|&k| lambdas[k]).collect::<Vec<_>>())?;
            slow.into_iter().zip(found).for_each(|(k, solution)| solutions[k] = solution);
        }
        Ok(solutions)
    }

    /// The rounds within which a penalty must converge to be on the default path.
    fn path_rounds(&self) -> usize {
        let design = &self.coordinates.design;
        let pass = self.family.outputs() * design.nrows() * (design.row_cost() + 1);
        match self.shape {
            HessianForm::Full => PATH_ROUNDS,
            _ => {
                (PATH_WORK / (ROUND_PASSES.1 * pass)).clamp(2, MAX_NEWTON_STEPS / SEARCH_ALLOWANCE)
            }
        }
    }

    /// The rounds after which a penalty has failed.
    fn rounds(&self) -> usize {
        let chosen = (SEARCH_ALLOWANCE * self.path_rounds()).min(MAX_NEWTON_STEPS);
        if self.chooses_penalties { chosen } else { MAX_NEWTON_STEPS }
    }

    fn tolerance(&self) -> f64 {
        // In a small fold one far-off row magnifies the error, and more digits cost nothing.
        let cells = self.coordinates.design.nrows() * self.coordinates.design.row_cost();
        match self.shape {
            HessianForm::Full if cells < 10_000 => 1e-2 * TOLERANCE,
            HessianForm::Full => TOLERANCE,
            _ if cells < 100_000 => 1e-3 * PARTIAL_TOLERANCE,
            _ => PARTIAL_TOLERANCE,
        }
    }

    /// Each penalty's parameters, and whether they converged. `is_smooth` says that the guide's starts
    /// are themselves a path of optima, so that only the departures from it need be interpolated.
    fn descend(
        &self,
        lambdas: &[f64],
        warm_starts: &WarmStarts,
        is_smooth: bool,
        passes: usize,
    ) -> Vec<(Vec<f64>, bool)> {
        let mut results = vec![(Vec::new(), false); lambdas.len()];
        let mut solved = Vec::new();
        for level in levels(lambdas, if self.shape == HessianForm::Diagonal { 3 } else { 1 }) {
            let start = |&k: &usize| {
                let (nodes, (theta, inverse)) =
                    (interpolation(lambdas, &solved, lambdas[k]), &warm_starts.0[k]);
                let mut theta = if is_smooth || nodes.is_empty() {
                    theta.clone()
                } else {
                    vec![0.0; theta.len()]
                };
                for (node, weight) in nodes {
                    add_scaled(&mut theta, weight, &results[node].0);
                    if is_smooth {
                        add_scaled(&mut theta, -weight, &warm_starts.0[node].0);
                    }
                }
                Lbfgs::new(theta, self.penalty(lambdas[k]), inverse.clone())
            };
            let mut searches: Vec<Lbfgs> = level.iter().map(start).collect();
            self.objective().descend(&mut searches, passes, self.tolerance());
            for (k, search) in level.into_iter().zip(searches) {
                solved.extend(search.is_converged.then_some(k));
                let theta = self.confirmed(search.theta, lambdas[k]);
                results[k] = (theta, search.is_converged);
            }
        }
        results
    }

    /// Where a penalty is negligible, a direction that separates the data may have far less curvature
    /// than a shared Hessian shows, and so seem converged too soon. A Hessian of its own settles it.
    fn confirmed(&self, theta: Vec<f64>, lambda: f64) -> Vec<f64> {
        let is_cheap = self.coordinates.design.nrows() * theta.len().pow(2) <= CHEAP_HESSIAN;
        let is_negligible = lambda > 0.0 && lambda < NEGLIGIBLE_PENALTY * self.null_lambda;
        if !(self.shape == HessianForm::Full && is_cheap && is_negligible) {
            return theta;
        }
        let (again, is_converged) =
            self.newton(theta.clone(), lambda, self.tolerance(), 3, &mut None);
        if is_converged { again } else { theta }
    }

    fn remember(&mut self, lambdas: &[f64], solutions: &[Vec<f64>]) {
        self.solved.extend(lambdas.iter().copied().zip(solutions.iter().cloned()));
        self.solved.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Of long solutions only the latest are kept: the path goes on from there.
        let affordable = (2_000_000 / self.null.len().max(1)).max(2);
        self.solved.drain(..self.solved.len().saturating_sub(affordable));
    }

    /// The Hessian at `theta`; that in hand, if it was for much the same linear predictors.
    fn refresh(&self, theta: &[f64], cache: &mut HessianCache) -> Arc<Hessian> {
        let eta = self.eta(&[theta.to_vec()]);
        cache.take_if(|(_, earlier)| (&eta - &*earlier).norm_max() > 0.5);
        let renewed = || (Arc::new(self.hessian(self.shape, eta.as_ref())), eta);
        cache.get_or_insert_with(renewed).0.clone()
    }

    /// Descends for one penalty, for up to so many rounds. True if it converged.
    fn newton(
        &self,
        theta: Vec<f64>,
        lambda: f64,
        tolerance: f64,
        rounds: usize,
        cache: &mut HessianCache,
    ) -> (Vec<f64>, bool) {
        self.minimise(theta, &self.penalty(lambda), tolerance, rounds, cache)
    }

    fn minimise(
        &self,
        mut theta: Vec<f64>,
        penalty: &[f64],
        tolerance: f64,
        rounds: usize,
        cache: &mut HessianCache,
    ) -> (Vec<f64>, bool) {
        let passes = if self.shape == HessianForm::Full { ROUND_PASSES.0 } else { ROUND_PASSES.1 };
        for _ in 0..rounds {
            let inverse = self.refresh(&theta, cache).invert(penalty, self.control);
            let mut search = Lbfgs::new(theta, penalty.to_vec(), Arc::new(inverse));
            self.objective().advance(&mut search, passes, tolerance);
            if search.is_converged {
                return (search.theta, true);
            }
            theta = search.theta;
        }
        (theta, false)
    }
}
