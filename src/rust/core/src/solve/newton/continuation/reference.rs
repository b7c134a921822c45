//! The few penalties that are solved roughly and in turn, to start and precondition all the others.

use super::{Continuation, HessianCache, WarmStarts};
use crate::linalg::simd::add_scaled;
use crate::penalty::path::{Path, PathEnd, rounded};
use crate::solve::newton::hessian::{Hessian, HessianForm};
use std::sync::Arc;

/// The ratio between neighbouring anchors.
const REFERENCE_RATIO: f64 = 4.0;
/// The relative accuracy to which an anchor is solved.
const REFERENCE_TOLERANCE: f64 = 3e-2;
/// The most numbers held in the anchors that are kept for use again.
const KEPT_REFERENCES: usize = 30_000_000;

#[derive(Clone)]
pub struct Reference {
    lambda: f64,
    theta: Vec<f64>,
    hessian: Arc<Hessian>,
}

impl Continuation<'_> {
    /// The next anchor's penalty, `steps` down a grid that is the same for every batch.
    fn below(&self, lambda: f64, steps: i32) -> f64 {
        let level = ((self.null_lambda / lambda).log(REFERENCE_RATIO) + 1e-9).floor() as i32;
        self.null_lambda
            / REFERENCE_RATIO.powi(if level < 0 { 0 } else { level.saturating_add(steps) })
    }

    fn reference(&self, lambda: f64, theta: Vec<f64>, cache: &mut HessianCache) -> Reference {
        Reference { lambda, hessian: self.refresh(&theta, cache), theta }
    }

    /// Follows the anchors down a default path, and ends it at the first whose loss is under
    /// `saturation`, or before the first that an iteration is too slow to reach.
    pub fn shorten(&mut self, path: Path, saturation: f64) -> Path {
        let is_iterated = self.shape == HessianForm::Diagonal;
        let tolerance = if is_iterated { self.tolerance() } else { REFERENCE_TOLERANCE };
        let size = self.shape.size(self.coordinates.design.ncols(), self.family.outputs());
        let (mut lambda, mut theta, mut cache) = (self.null_lambda, self.null.clone(), None);
        while lambda > path.last() {
            let is_converged;
            (theta, is_converged) =
                self.newton(theta, lambda, tolerance, self.path_rounds(), &mut cache);
            if is_iterated && !is_converged {
                return path.ending_by(rounded(REFERENCE_RATIO * lambda), PathEnd::Budget);
            }
            if (self.references.len() + 1) * (size + theta.len()) <= KEPT_REFERENCES {
                self.references.push(self.reference(lambda, theta.clone(), &mut cache));
            }
            if self.losses(std::slice::from_ref(&theta))[0] < saturation {
                return path.ending_by(rounded(lambda), PathEnd::Saturated);
            }
            lambda = self.below(lambda, 1);
        }
        path
    }

    /// Solves the anchors roughly, on the way down to and through `lambdas`.
    pub(crate) fn warm_starts(&self, lambdas: &[f64]) -> WarmStarts {
        let mut cache = None;
        let mut visit = |from: &[f64], lambda: f64| {
            if let Some(kept) = self.references.iter().find(|kept| kept.lambda == lambda) {
                return kept.clone();
            }
            let (mut theta, rounds) = (from.to_vec(), self.rounds());
            if self.shape != HessianForm::Diagonal {
                theta = self.newton(theta, lambda, REFERENCE_TOLERANCE, rounds, &mut cache).0;
            }
            self.reference(lambda, theta, &mut cache)
        };
        let mut reference = match self.solved.iter().rfind(|(lambda, _)| *lambda >= lambdas[0]) {
            Some((lambda, theta)) => visit(theta, *lambda),
            None => visit(&self.null, lambdas[0].max(self.null_lambda)),
        };
        let mut above = reference.clone();
        // Below this a penalty matters only under separation, so anchors lie far apart.
        let negligible = 1e-16 * self.column_penalties().fold(self.null_lambda, f64::min);

        // Sharing a factorisation costs passes, so penalties share one only where it is dear.
        let design = &self.coordinates.design;
        let is_cheap = self.shape == HessianForm::Diagonal
            || design.nrows() * design.row_cost() > 40 * self.null.len().pow(2);
        let spread = if is_cheap { 1.2 } else { 2.0 };
        let mut warm_starts = Vec::new();
        while let Some(&largest) = lambdas.get(warm_starts.len()) {
            let group = &lambdas[warm_starts.len()..];
            let group = &group[..group.partition_point(|&lambda| lambda * spread >= largest)];
            let least = group[group.len() - 1];
            while reference.lambda > least {
                let steps = if reference.lambda > REFERENCE_RATIO * largest { 2 } else { 1 };
                let next = if reference.lambda < negligible {
                    least
                } else {
                    self.below(reference.lambda, steps)
                };
                if reference.lambda >= largest {
                    above = reference.clone();
                }
                reference = visit(&reference.theta, next.max(lambdas[lambdas.len() - 1]));
            }
            let (high, low) = (above.lambda, reference.lambda);
            let position = |lambda: f64| {
                if lambda > low { ((high / lambda).ln() / (high / low).ln()).max(0.0) } else { 1.0 }
            };
            let middle = largest.sqrt() * least.sqrt();
            let nearer = if position(middle) < 0.5 { &above } else { &reference };
            let inverse = Arc::new(nearer.hessian.invert(&self.penalty(middle), self.control));
            for &lambda in group {
                let share = if high > low { position(lambda) } else { 1.0 };
                let mut start: Vec<f64> =
                    above.theta.iter().map(|value| (1.0 - share) * value).collect();
                add_scaled(&mut start, share, &reference.theta);
                warm_starts.push((start, inverse.clone()));
            }
        }
        WarmStarts(warm_starts)
    }
}
