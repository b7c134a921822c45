//! Evidence that a path has passed its best penalty, from a rough cross-validation at the references.
//!
//! Held-out loss is training loss plus an optimism that grows with the degrees of freedom. A quadratic
//! model of the loss says how far their sum could fall again at smaller penalties, as it does where the
//! smallest components hold a signal. Once it has risen by more than that, nothing better lies lower.

use super::reference::Reference;
use super::{Continuation, Parameters};
use crate::data::assignment::shuffled;
use crate::linalg::simd::{add_scaled, dot};
use crate::penalty::path::{CLEAR_RISE, log_spaced};
use crate::runtime::memory::require;
use crate::solve::newton::hessian::Inverse;
use crate::solve::newton::lbfgs::Lbfgs;
use crate::solve::newton::objective::{Objective, evaluate, iterate};
use faer::ColMut;
use rayon::prelude::*;
use std::sync::Arc;

/// Each split holds out one of so many folds. There are as many splits as keep their linear predictors
/// within the second number, and at least the third.
const FOLDS: usize = 10;
const SPLITS: (usize, usize) = (40, 2);
/// The most passes that a split gets, and the relative accuracy at which it stops sooner.
const PASSES: usize = 10;
const TOLERANCE: f64 = 1e-2;
/// Under separation a Newton step promises half of the loss that can be shed.
const DECREMENT_MARGIN: f64 = 2.0;
/// The quadratic model is asked at penalties in steps of this ratio, which miss no dip; and at most so
/// many times, with longer steps if need be.
const PROBES: (f64, f64) = (10.0, 5.0);

pub struct Pilot {
    /// For each split, the weights of its training set and of its test set.
    weights: Vec<[Vec<f64>; 2]>,
    /// For each split, its last solution less that of all the rows.
    departures: Vec<Parameters>,
    /// The least held-out loss so far, scaled up to all the rows.
    best: f64,
}

impl Pilot {
    pub fn new(full: &Continuation<'_>) -> Self {
        let folds = shuffled(full.weights.len(), 0, FOLDS);
        let splits = (SPLITS.0 / full.family.outputs()).clamp(SPLITS.1, FOLDS);
        require((2 * splits * folds.len()) as f64 + full.batch_memory(splits));
        let halves = |fold: i32| {
            [false, true].map(|is_test| {
                let rows = full.weights.iter().zip(&folds);
                rows.map(|(w, &own)| w * f64::from((own == fold) == is_test)).collect()
            })
        };
        Self {
            weights: (1..=splits as i32).map(halves).collect(),
            departures: vec![vec![0.0; full.null.len()]; splits],
            best: f64::INFINITY,
        }
    }

    /// Takes the next, smaller reference, whose training `loss` is given. If nothing down to the penalty `least`
    /// can beat the best so far, returns how far the held-out loss could still fall.
    pub fn evidence(
        &mut self,
        full: &Continuation<'_>,
        reference: &Reference,
        loss: f64,
        least: f64,
    ) -> Option<f64> {
        let Reference { lambda, ref theta, ref hessian } = *reference;
        let (penalty, control) = (full.penalty(lambda), full.control);
        let inverse = Arc::new(hessian.invert(&penalty, control));
        let held_out = self.held_out_loss(full, theta, &penalty, &inverse);
        self.best = self.best.min(held_out);
        let rise = held_out - self.best;
        if rise <= CLEAR_RISE * self.best {
            return None;
        }
        let df = inverse.degrees_of_freedom(&penalty, control);
        // Cox's loss on a test set alone is not on the scale of the training loss.
        let optimism =
            if full.family.is_rowwise() { ((held_out - loss) / df).clamp(0.0, 1.0) } else { 1.0 };
        let fall = |&lower: &f64| {
            let lower = full.penalty(lower);
            let inverse = hessian.invert(&lower, control);
            let shed =
                (DECREMENT_MARGIN * newton_decrease(theta, &penalty, &lower, &inverse)).min(loss);
            shed - optimism * (inverse.degrees_of_freedom(&lower, control) - df)
        };
        let count = (lambda / least).log(PROBES.0).ceil().clamp(1.0, PROBES.1) as usize;
        let fall =
            log_spaced(lambda, least, 1 + count)[1..].par_iter().map(fall).reduce(|| 0.0, f64::max);
        (rise > fall).then_some(fall)
    }

    /// Scaled up to all the rows.
    fn held_out_loss(
        &mut self,
        full: &Continuation<'_>,
        theta: &[f64],
        penalty: &[f64],
        inverse: &Arc<Inverse>,
    ) -> f64 {
        let [training, test] = [0, 1].map(|half| -> Vec<Objective<'_>> {
            let weights = self.weights.iter().map(|halves| &halves[half][..]);
            weights
                .map(|weights| Objective {
                    weights,
                    saturated: full.family.saturated(weights),
                    ..full.objective()
                })
                .collect()
        });
        let start = |mut departure: Parameters| {
            add_scaled(&mut departure, 1.0, theta);
            Lbfgs::new(departure, penalty.to_vec(), inverse.clone())
        };
        let mut states: Vec<Lbfgs> = self.departures.drain(..).map(start).collect();
        iterate(&training, &mut states, PASSES, TOLERANCE);
        self.departures.extend(states.into_iter().map(|state| state.theta));
        let losses = evaluate(&test, full.as_path(&self.departures).as_ref()).losses;
        self.departures.iter_mut().for_each(|solution| add_scaled(solution, -1.0, theta));
        losses.iter().sum::<f64>() * FOLDS as f64 / losses.len() as f64
    }
}

/// The loss that a Newton step sheds, from the optimum `theta` under one penalty to that under a `lower` one,
/// whose `inverse` is given.
fn newton_decrease(theta: &[f64], penalty: &[f64], lower: &[f64], inverse: &Inverse) -> f64 {
    let times = |values: &[f64], by: &[f64]| -> Vec<f64> {
        values.iter().zip(by.iter().cycle()).map(|(x, p)| x * p).collect()
    };
    let (pull, mut released) = (times(theta, penalty), times(theta, penalty));
    add_scaled(&mut released, -1.0, &times(theta, lower));
    let mut step = released.clone();
    inverse.apply(ColMut::from_slice_mut(&mut step).as_mat_mut());
    dot(&pull, &step) - (dot(&released, &step) - dot(&times(&step, lower), &step)) / 2.0
}
