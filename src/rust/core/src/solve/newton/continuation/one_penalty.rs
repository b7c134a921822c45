//! Newton's method at one penalty: rounds of L-BFGS, between which the Hessian is renewed.

use super::{Continuation, Parameters};
use crate::solve::newton::hessian::Hessian;
use crate::solve::newton::lbfgs::{Lbfgs, TOLERANCE};
use crate::solve::plan::cost::HessianForm;
use faer::Mat;
use std::sync::Arc;

/// Under a partial Hessian, an iteration ends once its relative error is proved to be below this.
const PARTIAL_TOLERANCE: f64 = 9e-7;
/// In a small training set one far-off row magnifies the error, and more digits cost nothing. Up to so
/// many cells the tolerance is multiplied by so much: under a full Hessian, and a partial one.
const SMALL_FULL: (usize, f64) = (10_000, 1e-2);
const SMALL_PARTIAL: (usize, f64) = (100_000, 1e-3);
/// The rounds that a penalty given by the caller may take.
pub const MAX_ROUNDS: usize = 200;
/// The passes in a round: under a full Hessian, and a partial one.
const ROUND_PASSES: (usize, usize) = (6, 150);
/// Under a partial Hessian the default path ends where a penalty takes more than two rounds, or on
/// small data more than this many multiplications. Below it a penalty may take five times as long.
const PATH_WORK: usize = 200_000_000;
const SEARCH_ALLOWANCE: usize = 5;
/// The same under a full Hessian, where a penalty that needs many rounds has met rounding errors.
const PATH_ROUNDS: usize = 8;
/// A Hessian still preconditions well while no linear predictor has moved by more than this.
pub const STALE_MOVE: f64 = 0.5;

/// A Hessian, and the linear predictors that it is for.
pub type HessianCache = Option<(Arc<Hessian>, Mat<f64>)>;

#[derive(Clone, Default)]
pub struct Iterate {
    pub theta: Parameters,
    pub is_converged: bool,
}

/// When an iteration stops.
#[derive(Clone, Copy)]
pub struct Limits {
    pub tolerance: f64,
    pub rounds: usize,
}

impl Continuation<'_> {
    /// The multiplications in one model's linear predictors.
    pub(super) fn pass_size(&self) -> usize {
        let design = &self.coordinates.design;
        self.family.outputs() * design.nrows() * (design.stored_per_row() + 1)
    }

    /// Those within which a penalty must converge to be on the default path.
    pub(super) fn path_limits(&self) -> Limits {
        let design = &self.coordinates.design;
        let (tolerance, (small, gain), rounds) = match self.form {
            HessianForm::Full => (TOLERANCE, SMALL_FULL, PATH_ROUNDS),
            _ => {
                let rounds = PATH_WORK / (ROUND_PASSES.1 * self.pass_size());
                (PARTIAL_TOLERANCE, SMALL_PARTIAL, rounds.clamp(2, MAX_ROUNDS / SEARCH_ALLOWANCE))
            }
        };
        let is_small = design.nrows() * design.stored_per_row() < small;
        Limits { tolerance: if is_small { gain * tolerance } else { tolerance }, rounds }
    }

    /// Those after which a penalty has failed.
    pub(super) fn limits(&self) -> Limits {
        let limits = self.path_limits();
        let rounds = if self.is_open_ended { SEARCH_ALLOWANCE * limits.rounds } else { MAX_ROUNDS };
        Limits { rounds, ..limits }
    }

    /// The Hessian at `theta`; that in the cache, if it was for much the same linear predictors.
    pub(super) fn hessian_near(&self, theta: &[f64], cache: &mut HessianCache) -> Arc<Hessian> {
        let eta = self.eta(&[theta.to_vec()]);
        let allowed = if self.family.scale().has_edges { 0.0 } else { STALE_MOVE };
        cache.take_if(|(_, earlier)| (&eta - &*earlier).norm_max() > allowed);
        let renewed = || (Arc::new(self.hessian(self.form, eta.as_ref())), eta);
        cache.get_or_insert_with(renewed).0.clone()
    }

    pub(super) fn minimise(
        &self,
        mut theta: Parameters,
        penalty: &[f64],
        limits: Limits,
        cache: &mut HessianCache,
    ) -> Iterate {
        let passes = if self.form == HessianForm::Full { ROUND_PASSES.0 } else { ROUND_PASSES.1 };
        for _ in 0..limits.rounds {
            let inverse = self.hessian_near(&theta, cache).invert(penalty, self.control);
            let mut state = Lbfgs::new(theta, penalty.to_vec(), Arc::new(inverse));
            self.objective().iterate_one(&mut state, passes, limits.tolerance);
            theta = state.theta;
            if state.is_converged {
                return Iterate { theta, is_converged: true };
            }
        }
        Iterate { theta, is_converged: false }
    }
}
