//! The steps and gradient changes by which L-BFGS corrects an approximate Hessian.

use crate::linalg::lbfgs::{History, Pair};
use crate::linalg::simd::{dot, vectorised};

#[derive(Default)]
pub struct Secants {
    /// The vectors are over the parameters of these columns.
    working: Vec<usize>,
    /// The last values and gradient.
    previous: Option<[Vec<f64>; 2]>,
    history: History,
}

impl Secants {
    pub fn clear(&mut self) {
        self.previous = None;
        self.clear_pairs();
    }

    /// For a fresh Hessian, which knows better than the pairs so far.
    pub fn clear_pairs(&mut self) {
        self.history.pairs.clear();
    }

    /// The pairs that moved only the parameters at some `positions`, on those alone, and with `diagonal` added to the
    /// Hessian.
    pub fn restricted(&self, positions: &[usize], diagonal: &[f64]) -> Self {
        let count = |values: &[f64]| values.iter().filter(|&&value| value != 0.0).count();
        let restrict = |Pair { step: moved, change, .. }: &Pair| {
            let own: Vec<f64> = positions.iter().map(|&k| moved[k]).collect();
            let change: Vec<f64> = positions
                .iter()
                .zip(diagonal)
                .map(|(&k, added)| change[k] + added * moved[k])
                .collect();
            let curvature = dot(&own, &change);
            (count(&own) == count(moved)).then_some(Pair { step: own, change, curvature })
        };
        let pairs = self.history.pairs.iter().filter_map(restrict).collect();
        Self { history: History { pairs }, ..Self::default() }
    }

    pub fn latest(&self) -> Option<&Pair> {
        self.history.pairs.front()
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
        let [step, change] = pair;
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            self.history.remember(Pair { step, change, curvature });
        }
    }

    /// The step against `gradient`, where `precondition` applies the inverse Hessian that the secants correct.
    pub fn step(&self, gradient: &[f64], precondition: impl FnOnce(&mut [f64])) -> Vec<f64> {
        let mut step: Vec<f64> = gradient.iter().map(|g| -g).collect();
        vectorised(
            #[inline(always)]
            || {
                let shares = self.history.first_loop(&mut step);
                precondition(&mut step);
                self.history.second_loop(&mut step, &shares);
            },
        );
        step
    }
}
