//! The few reference penalties that are solved roughly and in turn, to start and precondition all
//! the others.

use super::one_penalty::{HessianCache, Limits};
use super::pilot::Pilot;
use super::{Continuation, Parameters, WarmStart};
use crate::linalg::simd::add_scaled;
use crate::penalty::path::{Path, PathEnd, rounded};
use crate::solve::newton::hessian::Hessian;
use crate::solve::plan::cost::{COSTLY_PASS, HessianForm};
use rayon::prelude::*;
use std::sync::Arc;

/// The ratio between neighbouring references.
const RATIO: f64 = 4.0;
/// Keeps a penalty that lies on that grid from being rounded to the step before it.
const GRID_ROUNDING: f64 = 1e-9;
/// The relative accuracy to which a reference is solved.
const TOLERANCE: f64 = 3e-2;
/// The most numbers held in the references that are kept for use again.
const KEPT_NUMBERS: usize = 50_000_000;
/// Below this share of the least column's curvature a penalty matters only under separation, so
/// references lie far apart.
const NEGLIGIBLE_PENALTY: f64 = 1e-16;
/// Sharing a factorisation costs passes. Penalties share one within the ratio that goes with the first of these
/// counts that a pass reaches, in numbers read for each entry of the Hessian.
const SHARED_RATIOS: [(usize, f64); 3] = [(40, 1.2), (4, 2.0), (0, 4.0)];

#[derive(Clone)]
pub struct Reference {
    pub lambda: f64,
    pub theta: Parameters,
    pub hessian: Arc<Hessian>,
}

impl Continuation<'_> {
    /// The next reference penalty, `steps` down a grid that is the same for every batch.
    fn below(&self, lambda: f64, steps: i32) -> f64 {
        let step = ((self.null_lambda / lambda).log(RATIO) + GRID_ROUNDING).floor() as i32;
        self.null_lambda / RATIO.powi(if step < 0 { 0 } else { step.saturating_add(steps) })
    }

    fn reference(&self, lambda: f64, theta: Parameters, cache: &mut HessianCache) -> Reference {
        self.control.count_models(1);
        Reference { lambda, hessian: self.hessian_near(&theta, cache), theta }
    }

    /// Follows the references down a default path, and ends it at the first whose loss is under
    /// `saturation` or that is clearly past the best, or before the first that an iteration is too slow
    /// to reach. It looks no lower than `floor`.
    pub fn shorten(&mut self, path: Path, saturation: f64, floor: f64) -> Path {
        let (is_iterated, mut limits) = (self.form == HessianForm::Diagonal, self.path_limits());
        if !is_iterated {
            limits.tolerance = TOLERANCE;
        }
        let size = self.form.size(self.coordinates.design.ncols(), self.family.outputs());
        let (mut lambda, mut theta, mut cache) = (self.null_lambda, self.null.clone(), None);
        let is_costly = self.pass_size() >= COSTLY_PASS;
        // A sample overfits sooner than all the rows do.
        let mut pilot =
            (is_costly && !is_iterated && self.prior.is_empty()).then(|| Pilot::new(self));
        while lambda > path.last().max(floor) {
            let result = self.minimise(theta, &self.penalty(lambda), limits, &mut cache);
            if is_iterated && !result.is_converged {
                return path.ending_by(rounded(RATIO * lambda), PathEnd::Budget);
            }
            theta = result.theta;
            let (reference, loss) = (
                self.reference(lambda, theta.clone(), &mut cache),
                self.losses(std::slice::from_ref(&theta))[0],
            );
            if (self.references.len() + 1) * (size + theta.len()) <= KEPT_NUMBERS {
                self.references.push(reference.clone());
            }
            if loss < saturation {
                return path.ending_by(rounded(lambda), PathEnd::Saturated);
            }
            if let Some(fall) =
                pilot.as_mut().and_then(|pilot| pilot.evidence(self, &reference, loss, path.last()))
            {
                return path.ending_by(
                    rounded(lambda),
                    PathEnd::Overfitted { possible_fall: fall / self.null_loss },
                );
            }
            lambda = self.below(lambda, 1);
        }
        path
    }

    /// Solves the references on the way down to and through `lambdas`.
    pub(super) fn starts_from_references(&self, lambdas: &[f64]) -> Vec<WarmStart> {
        let (limits, mut cache) = (Limits { tolerance: TOLERANCE, ..self.limits() }, None);
        let mut visit = |from: &[f64], lambda: f64| {
            if let Some(kept) = self.references.iter().find(|kept| kept.lambda == lambda) {
                return kept.clone();
            }
            let mut theta = from.to_vec();
            if self.form != HessianForm::Diagonal {
                theta = self.minimise(theta, &self.penalty(lambda), limits, &mut cache).theta;
            }
            self.reference(lambda, theta, &mut cache)
        };
        let mut lower = match self.solved.iter().rfind(|(lambda, _)| *lambda >= lambdas[0]) {
            Some((lambda, theta)) => visit(theta, *lambda),
            None => visit(&self.null, lambdas[0].max(self.null_lambda)),
        };
        let mut upper = lower.clone();
        let negligible =
            NEGLIGIBLE_PENALTY * self.column_lambdas().fold(self.null_lambda, f64::min);
        let (ratio, mut groups, mut rest) = (self.shared_ratio(), Vec::new(), lambdas);
        while let Some(&largest) = rest.first() {
            let group;
            (group, rest) =
                rest.split_at(rest.partition_point(|&lambda| lambda * ratio >= largest));
            let least = group[group.len() - 1];
            while lower.lambda > least {
                let steps = if lower.lambda > RATIO * largest { 2 } else { 1 };
                let next =
                    if lower.lambda < negligible { least } else { self.below(lower.lambda, steps) };
                if lower.lambda >= largest {
                    upper = lower.clone();
                }
                lower = visit(&lower.theta, next.max(lambdas[lambdas.len() - 1]));
            }
            groups.push((upper.clone(), lower.clone(), group));
        }
        let starts = |(upper, lower, group)| self.starts_between(&upper, &lower, group);
        groups.into_par_iter().flat_map_iter(starts).collect()
    }

    fn shared_ratio(&self) -> f64 {
        let design = &self.coordinates.design;
        let pass = design.nrows() * design.stored_per_row();
        let entries = if self.form == HessianForm::Diagonal { 0 } else { self.null.len().pow(2) };
        SHARED_RATIOS[SHARED_RATIOS.partition_point(|(reads, _)| pass < reads * entries)].1
    }

    /// Interpolates in `ln λ`, for a group of penalties that share a preconditioner.
    fn starts_between(
        &self,
        upper: &Reference,
        lower: &Reference,
        group: &[f64],
    ) -> Vec<WarmStart> {
        let (high, low) = (upper.lambda, lower.lambda);
        let position = |lambda: f64| {
            if lambda > low { ((high / lambda).ln() / (high / low).ln()).max(0.0) } else { 1.0 }
        };
        let middle = group[0].sqrt() * group[group.len() - 1].sqrt();
        let nearer = if position(middle) < 0.5 { upper } else { lower };
        let preconditioner = Arc::new(nearer.hessian.invert(&self.penalty(middle), self.control));
        let start = |&lambda: &f64| {
            let share = if high > low { position(lambda) } else { 1.0 };
            let mut theta: Vec<f64> = upper.theta.iter().map(|x| (1.0 - share) * x).collect();
            add_scaled(&mut theta, share, &lower.theta);
            WarmStart {
                theta,
                preconditioner: preconditioner.clone(),
                diagonal: self.null_diagonal(lambda),
            }
        };
        group.iter().map(start).collect()
    }
}
