//! The two loops of L-BFGS, which correct a preconditioner by the latest steps and their changes in the gradient.

use super::simd::{add_scaled, dot};
use std::collections::VecDeque;

/// Pairs of steps and gradient changes that are remembered.
pub const MEMORY: usize = 6;

pub struct Pair {
    pub step: Vec<f64>,
    pub change: Vec<f64>,
    /// `step'change`
    pub curvature: f64,
}

#[derive(Default)]
pub struct History {
    /// The latest first.
    pub pairs: VecDeque<Pair>,
}

impl History {
    pub fn remember(&mut self, pair: Pair) {
        self.pairs.truncate(MEMORY - 1);
        self.pairs.push_front(pair);
    }

    /// Turns minus the gradient into what is left for the preconditioner, and returns each pair's share.
    #[inline(always)]
    pub fn first_loop(&self, rest: &mut [f64]) -> Vec<f64> {
        let mut shares = Vec::with_capacity(MEMORY);
        for pair in &self.pairs {
            let share = dot(&pair.step, rest) / pair.curvature;
            add_scaled(rest, -share, &pair.change);
            shares.push(share);
        }
        shares
    }

    /// Turns the preconditioner's result into the step.
    #[inline(always)]
    pub fn second_loop(&self, step: &mut [f64], shares: &[f64]) {
        for (pair, share) in self.pairs.iter().zip(shares).rev() {
            let excess = dot(&pair.change, step) / pair.curvature;
            add_scaled(step, share - excess, &pair.step);
        }
    }
}
