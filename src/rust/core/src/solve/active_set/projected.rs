//! A step for a face that is too large to factor: L-BFGS on the free parameters, projected on their intervals.
//!
//! Its steps say little of the error. So it serves only where the squared penalty bounds that, by `‖gradient / l2‖`.

use super::face::{Local, Moves, Step};
use super::secants::Secants;
use crate::linalg::lbfgs::Pair;
use crate::solve::plan::cost::FACTORED_FACE;

/// Below this share of the curvature, rounding keeps the squared penalty from proving the promised accuracy.
const LEAST_SQUARED_TERM: f64 = 1e-6;
/// The share of its own curvature that the other columns are taken to leave an unpenalised one.
const UNPENALISED_SHARE: f64 = 1e-3;

#[derive(Default)]
pub struct Projected {
    secants: Secants,
}

impl Projected {
    pub fn forget(&mut self) {
        self.secants.clear();
    }

    pub fn serves(at: Local<'_>) -> bool {
        let free = || {
            at.parameters()
                .filter(|&i| at.point.theta[i] != 0.0)
                .map(|i| (i, at.term(i)))
                .filter(|(i, term)| term.is_free(at.point.theta[*i]))
        };
        let is_bounded = |curvature: f64, l2: f64| l2 >= LEAST_SQUARED_TERM * curvature;
        at.working.len() * at.terms.outputs > FACTORED_FACE
            && free().filter(|(_, term)| term.is_penalised()).count() > FACTORED_FACE
            && free().all(|(i, term)| {
                at.terms.column_of(i) < at.terms.intercept
                    || !term.is_penalised()
                    || is_bounded(at.terms.curvature(term), term.l2)
            })
    }

    pub fn step(&mut self, at: Local<'_>) -> Step {
        // For each parameter: its value and, if it can move, the objective's gradient and inverse curvature.
        let count = at.working.len() * at.terms.outputs;
        let [mut values, mut gradient, mut inverse] = [(); 3].map(|()| Vec::with_capacity(count));
        let (mut error, mut residual) = (0.0, 0.0f64);
        for i in at.parameters() {
            let (term, theta) = (at.term(i), at.point.theta[i]);
            let (direction, rate) = term.descent(theta, at.point.gradient[i]);
            let (can_move, curvature) =
                (term.is_free(theta) || rate > at.terms.noise(term), at.terms.curvature(term));
            values.push(theta);
            gradient.push(if can_move { -direction * rate } else { 0.0 });
            inverse.push(if can_move { (curvature + term.l2).recip() } else { 0.0 });
            if can_move {
                let is_slope = term.is_penalised() && at.terms.column_of(i) >= at.terms.intercept;
                error += (rate * term.size
                    / if is_slope { term.l2 } else { UNPENALISED_SHARE * curvature })
                .powi(2);
                residual = residual.max(rate / term.size);
            }
        }
        self.secants.visit(at.working, &values, &gradient);
        let moves = self.moves(at, &gradient, &inverse);
        let (loss, penalty) = at.changes(&moves);
        if loss + penalty >= 0.0 {
            self.forget();
        }
        let moves = if loss + penalty < 0.0 { moves } else { self.moves(at, &gradient, &inverse) };
        Step { moves, residual, changes_face: true, error: Some(error.sqrt()) }
    }

    fn moves(&self, at: Local<'_>, gradient: &[f64], inverse: &[f64]) -> Moves {
        // The diagonal may be far from the curvature's size, which the last step has measured.
        let gain = self.secants.latest().map_or(1.0, |Pair { change, curvature, .. }| {
            curvature
                / change
                    .iter()
                    .zip(inverse)
                    .map(|(change, inverse)| change * change * inverse)
                    .sum::<f64>()
        });
        let step = self.secants.step(gradient, |step| {
            step.iter_mut().zip(inverse).for_each(|(x, inverse)| *x *= gain * inverse)
        });
        let movable = at.parameters().zip(step).zip(inverse).filter(|(_, inverse)| **inverse > 0.0);
        let moved = |((i, step), _): ((usize, f64), _)| {
            let (term, theta) = (at.term(i), at.point.theta[i]);
            let [low, high] = term.interval(term.sign(theta, at.point.gradient[i]));
            (i, (theta + step).clamp(low, high))
        };
        movable.map(moved).collect()
    }
}
