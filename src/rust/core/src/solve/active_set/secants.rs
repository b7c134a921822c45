//! The steps and gradient changes by which L-BFGS corrects an approximate Hessian.

use crate::linalg::simd::{add_scaled, dot, vectorised};
use std::collections::VecDeque;

/// Pairs of steps and gradient changes that are remembered.
const MEMORY: usize = 6;

#[derive(Default)]
pub struct Secants {
    /// The vectors are over the parameters of these columns.
    working: Vec<usize>,
    /// The last values and gradient, and then the latest differences between those, with their product.
    previous: Option<[Vec<f64>; 2]>,
    pairs: VecDeque<([Vec<f64>; 2], f64)>,
}

impl Secants {
    pub fn clear(&mut self) {
        self.previous = None;
        self.pairs.clear();
    }

    /// For a fresh Hessian, which knows better than the pairs so far.
    pub fn clear_pairs(&mut self) {
        self.pairs.clear();
    }

    /// The pairs that moved only the parameters at some `positions`, on those alone, and with `diagonal` added to the
    /// Hessian.
    pub fn restricted(&self, positions: &[usize], diagonal: &[f64]) -> Self {
        let count = |values: &[f64]| values.iter().filter(|&&value| value != 0.0).count();
        let restrict = |([moved, change], _): &([Vec<f64>; 2], f64)| {
            let own: Vec<f64> = positions.iter().map(|&k| moved[k]).collect();
            let change: Vec<f64> = positions
                .iter()
                .zip(diagonal)
                .map(|(&k, added)| change[k] + added * moved[k])
                .collect();
            let curvature = dot(&own, &change);
            (count(&own) == count(moved)).then_some(([own, change], curvature))
        };
        Self { pairs: self.pairs.iter().filter_map(restrict).collect(), ..Self::default() }
    }

    /// The latest step and gradient change, and their product.
    pub fn latest(&self) -> Option<&([Vec<f64>; 2], f64)> {
        self.pairs.front()
    }

    pub fn visit(&mut self, working: &[usize], values: &[f64], gradient: &[f64]) {
        if self.working != working {
            *self = Self { working: working.to_vec(), ..Self::default() };
        }
        let Some(mut pair) = self.previous.replace([values.to_vec(), gradient.to_vec()]) else {
            return;
        };
        for (old, new) in pair.iter_mut().zip([values, gradient]) {
            old.iter_mut().zip(new).for_each(|(old, new)| *old = new - *old);
        }
        let curvature = dot(&pair[0], &pair[1]);
        if curvature > 0.0 {
            self.pairs.truncate(MEMORY - 1);
            self.pairs.push_front((pair, curvature));
        }
    }

    /// The step against `gradient`, where `precondition` applies the inverse Hessian that the secants correct.
    pub fn step(&self, gradient: &[f64], precondition: impl FnOnce(&mut [f64])) -> Vec<f64> {
        let mut step: Vec<f64> = gradient.iter().map(|g| -g).collect();
        let mut shares = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for ([moved, change], curvature) in &self.pairs {
                    shares.push(dot(moved, &step) / curvature);
                    add_scaled(&mut step, -shares[shares.len() - 1], change);
                }
                precondition(&mut step);
                for (([moved, change], curvature), share) in self.pairs.iter().zip(&shares).rev() {
                    let excess = dot(change, &step) / curvature;
                    add_scaled(&mut step, share - excess, moved);
                }
            },
        );
        step
    }
}
