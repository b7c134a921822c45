//! The few penalties that are solved roughly and in turn, to start and precondition all the others.

use super::{Guide, Trainer};
use crate::glm::hessian::Shape;
use crate::linalg::simd::add_scaled;
use std::sync::Arc;

/// The greatest ratio between neighbouring anchors.
const ANCHOR_RATIO: f64 = 4.0;

impl Trainer<'_> {
    /// Solves the anchors roughly, on the way down to and through `lambdas`.
    pub(super) fn scout(&self, lambdas: &[f64]) -> Guide {
        let known = self.solved.iter().rfind(|(lambda, _)| *lambda >= lambdas[0]).cloned();
        let mut anchor =
            known.unwrap_or_else(|| (lambdas[0].max(self.swamping), self.null.clone()));
        let mut curved = None;
        // Below this a penalty matters only under separation, so anchors lie far apart.
        let negligible = 1e-16 * self.swamping;
        let mut visit = |from: &(f64, Vec<f64>), lambda: f64| {
            let theta = match self.shape {
                Shape::Diagonal => from.1.clone(),
                _ => self.newton(from.1.clone(), lambda, 3e-2, &mut curved).0,
            };
            self.refresh(&theta, &mut curved);
            (
                (lambda, theta),
                curved.as_ref().map(|(hessian, _)| hessian.clone()).expect("it was just refreshed"),
            )
        };
        let mut hessian;
        (anchor, hessian) = visit(&anchor, anchor.0);
        let mut above = (anchor.clone(), hessian.clone());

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
            while anchor.0 > least {
                let ratio = if anchor.0 > ANCHOR_RATIO * largest {
                    4.0 * ANCHOR_RATIO
                } else {
                    ANCHOR_RATIO
                };
                let next = if anchor.0 < negligible {
                    least
                } else {
                    anchor.0.min(self.swamping * ratio) / ratio
                };
                if anchor.0 >= largest {
                    above = (anchor.clone(), hessian);
                }
                (anchor, hessian) = visit(&anchor, next.max(lambdas[lambdas.len() - 1]));
            }
            let ((high, upper), (low, lower)) = (&above.0, &anchor);
            let position = |lambda: f64| {
                if lambda > *low {
                    ((high / lambda).ln() / (high / low).ln()).max(0.0)
                } else {
                    1.0
                }
            };
            let middle = largest.sqrt() * least.sqrt();
            let nearer = if position(middle) < 0.5 { &above.1 } else { &hessian };
            let inverse = Arc::new(nearer.invert(&self.penalty(middle), self.control));
            for &lambda in group {
                let share = if high > low { position(lambda) } else { 1.0 };
                let mut start: Vec<f64> = upper.iter().map(|value| (1.0 - share) * value).collect();
                add_scaled(&mut start, share, lower);
                guide.push((start, inverse.clone()));
            }
        }
        Guide(guide)
    }
}
