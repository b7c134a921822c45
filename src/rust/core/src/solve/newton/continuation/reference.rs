//! The few penalties that are solved roughly and in turn, to start and precondition all the others.

use super::{Curved, Guide, Trainer};
use crate::linalg::simd::add_scaled;
use crate::penalty::path::{End, Path, rounded};
use crate::solve::newton::hessian::{Hessian, Shape};
use std::sync::Arc;

/// The ratio between neighbouring anchors.
const ANCHOR_RATIO: f64 = 4.0;
/// The relative accuracy to which an anchor is solved.
const ANCHOR_TOLERANCE: f64 = 3e-2;
/// The most numbers held in the anchors that are kept for use again.
const KEPT_ANCHORS: usize = 30_000_000;

#[derive(Clone)]
pub struct Anchor {
    lambda: f64,
    theta: Vec<f64>,
    hessian: Arc<Hessian>,
}

impl Trainer<'_> {
    /// The next anchor's penalty, `steps` down a grid that is the same for every batch.
    fn below(&self, lambda: f64, steps: i32) -> f64 {
        let level = ((self.swamping / lambda).log(ANCHOR_RATIO) + 1e-9).floor() as i32;
        self.swamping / ANCHOR_RATIO.powi(if level < 0 { 0 } else { level.saturating_add(steps) })
    }

    fn anchor(&self, lambda: f64, theta: Vec<f64>, curved: &mut Curved) -> Anchor {
        Anchor { lambda, hessian: self.refresh(&theta, curved), theta }
    }

    /// Follows the anchors down a default path, and ends it at the first whose loss is under
    /// `saturation`, or before the first that an iteration is too slow to reach.
    pub fn shorten(&mut self, path: Path, saturation: f64) -> Path {
        let is_iterated = self.shape == Shape::Diagonal;
        let tolerance = if is_iterated { self.tolerance() } else { ANCHOR_TOLERANCE };
        let size = self.shape.size(self.frame.design.ncols(), self.family.outputs());
        let (mut lambda, mut theta, mut curved) = (self.swamping, self.null.clone(), None);
        while lambda > path.last() {
            let is_converged;
            (theta, is_converged) =
                self.newton(theta, lambda, tolerance, self.path_rounds(), &mut curved);
            if is_iterated && !is_converged {
                return path.ending_by(rounded(ANCHOR_RATIO * lambda), End::Budget);
            }
            if (self.anchors.len() + 1) * (size + theta.len()) <= KEPT_ANCHORS {
                self.anchors.push(self.anchor(lambda, theta.clone(), &mut curved));
            }
            if self.losses(std::slice::from_ref(&theta))[0] < saturation {
                return path.ending_by(rounded(lambda), End::Saturated);
            }
            lambda = self.below(lambda, 1);
        }
        path
    }

    /// Solves the anchors roughly, on the way down to and through `lambdas`.
    pub(crate) fn scout(&self, lambdas: &[f64]) -> Guide {
        let mut curved = None;
        let mut visit = |from: &[f64], lambda: f64| {
            if let Some(kept) = self.anchors.iter().find(|kept| kept.lambda == lambda) {
                return kept.clone();
            }
            let (mut theta, rounds) = (from.to_vec(), self.rounds());
            if self.shape != Shape::Diagonal {
                theta = self.newton(theta, lambda, ANCHOR_TOLERANCE, rounds, &mut curved).0;
            }
            self.anchor(lambda, theta, &mut curved)
        };
        let mut anchor = match self.solved.iter().rfind(|(lambda, _)| *lambda >= lambdas[0]) {
            Some((lambda, theta)) => visit(theta, *lambda),
            None => visit(&self.null, lambdas[0].max(self.swamping)),
        };
        let mut above = anchor.clone();
        // Below this a penalty matters only under separation, so anchors lie far apart.
        let negligible = 1e-16 * self.column_penalties().fold(self.swamping, f64::min);

        // Sharing a factorisation costs passes, so penalties share one only where it is dear.
        let design = &self.frame.design;
        let is_cheap = self.shape == Shape::Diagonal
            || design.nrows() * design.row_cost() > 40 * self.null.len().pow(2);
        let spread = if is_cheap { 1.2 } else { 2.0 };
        let mut guide = Vec::new();
        while let Some(&largest) = lambdas.get(guide.len()) {
            let group = &lambdas[guide.len()..];
            let group = &group[..group.partition_point(|&lambda| lambda * spread >= largest)];
            let least = group[group.len() - 1];
            while anchor.lambda > least {
                let steps = if anchor.lambda > ANCHOR_RATIO * largest { 2 } else { 1 };
                let next = if anchor.lambda < negligible {
                    least
                } else {
                    self.below(anchor.lambda, steps)
                };
                if anchor.lambda >= largest {
                    above = anchor.clone();
                }
                anchor = visit(&anchor.theta, next.max(lambdas[lambdas.len() - 1]));
            }
            let (high, low) = (above.lambda, anchor.lambda);
            let position = |lambda: f64| {
                if lambda > low { ((high / lambda).ln() / (high / low).ln()).max(0.0) } else { 1.0 }
            };
            let middle = largest.sqrt() * least.sqrt();
            let nearer = if position(middle) < 0.5 { &above } else { &anchor };
            let inverse = Arc::new(nearer.hessian.invert(&self.penalty(middle), self.control));
            for &lambda in group {
                let share = if high > low { position(lambda) } else { 1.0 };
                let mut start: Vec<f64> =
                    above.theta.iter().map(|value| (1.0 - share) * value).collect();
                add_scaled(&mut start, share, &anchor.theta);
                guide.push((start, inverse.clone()));
            }
        }
        Guide(guide)
    }
}
