//! Cox's partial likelihood for right-censored times, with strata.
//!
//! At a time with `d` events of mean weight `w̄`, risk `S` and risk among the events `E`, the loss
//! has a term `w̄ ln(S − (j/d) E)` for each `j < d`. Breslow's approximation leaves `E` out.

use super::{Family, HeldOut};
use crate::control::Control;
use crate::linalg::elementary::{exp, ln};
use crate::linalg::products::add_outer;
use crate::linalg::simd::{dot, vectorised};
use crate::linalg::{column, column_mut};
use crate::memory::{copy, zeros};
use crate::parallel::for_column_tiles;
use crate::summary::moments::Moments;
use crate::validation::Measure;
use crate::validation::concordance::{Outcome, concordance};
use faer::{Mat, MatMut, MatRef};

#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    Efron,
    Breslow,
}

pub struct Cox {
    /// By stratum, and within it from the latest time to the earliest, events last.
    subjects: Vec<Subject>,
    time: Vec<f64>,
    is_event: Vec<bool>,
    offset: Vec<f64>,
    ties: Ties,
}

#[derive(Clone, Copy)]
struct Subject {
    row: u32,
    is_event: bool,
    starts_stratum: bool,
    /// Whether it is the last of the events at its time.
    closes_events: bool,
}

/// The risk sets at one linear predictor, in the order of the subjects.
struct RiskSets {
    /// `w e^(η − level)`. The level rises in steps as the risk set grows, so that no sum overflows
    /// or vanishes however far apart the predictors lie.
    risks: Vec<f64>,
    /// The factor that carries sums from the previous subject's level; 0 at a new stratum.
    carries: Vec<f64>,
    /// For each term of the loss: the subject that closes it, `w̄`, `j/d` and `S − (j/d) E`.
    closers: Vec<u32>,
    weights: Vec<f64>,
    fractions: Vec<f64>,
    sums: Vec<f64>,
    /// `Σ w (level − η)` over the events.
    linear: f64,
}

impl Cox {
    /// The columns of `y` are time, status and stratum.
    pub fn new(y: MatRef<'_, f64>, offset: MatRef<'_, f64>, ties: Ties) -> Self {
        let [time, status, stratum] = [0, 1, 2].map(|j| column(y, j));
        let key = |row: usize| (stratum[row], -time[row], status[row]);
        let mut order: Vec<usize> = (0..y.nrows()).collect();
        order.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).expect("the response is finite"));
        let subject = |(k, &row): (usize, &usize)| Subject {
            row: row as u32,
            is_event: status[row] > 0.0,
            starts_stratum: k == 0 || stratum[order[k - 1]] != stratum[row],
            closes_events: status[row] > 0.0 && order.get(k + 1).is_none_or(|&next| key(next) != key(row)),
        };
        Self {
            subjects: order.iter().enumerate().map(subject).collect(),
            time: time.to_vec(),
            is_event: status.iter().map(|&status| status > 0.0).collect(),
            offset: column(offset, 0).to_vec(),
            ties,
        }
    }

    fn risk_sets(&self, weights: &[f64], eta: &[f64], ties: Ties) -> RiskSets {
        let count = self.subjects.len();
        let (mut risks, mut carries, mut level) = (vec![0.0; count], vec![1.0; count], f64::MIN);
        let (mut linear, mut open_weight) = (0.0, 0.0);
        for ((subject, risk), carry) in self.subjects.iter().zip(&mut risks).zip(&mut carries) {
            let row = subject.row as usize;
            let (eta, weight) = (eta[row] + self.offset[row], weights[row]);
            if subject.starts_stratum {
                (*carry, level) = (0.0, f64::MIN);
            }
            if eta > level + 30.0 && weight > 0.0 {
                // Tied events already counted follow the level up.
                linear += if open_weight > 0.0 { open_weight * (eta - level) } else { 0.0 };
                (*carry, level) = (*carry * (level - eta).exp(), eta);
            }
            *risk = (eta - level).min(30.0);
            let event_weight = f64::from(u8::from(subject.is_event)) * weight;
            linear -= event_weight * *risk;
            open_weight = if subject.closes_events { 0.0 } else { open_weight + event_weight };
        }
        vectorised(
            #[inline(always)]
            || risks.iter_mut().for_each(|risk| *risk = exp(*risk)),
        );
        let room = || Vec::with_capacity(count);
        let closers = Vec::with_capacity(count);
        let mut sets = RiskSets { risks, carries, closers, weights: room(), fractions: room(), sums: room(), linear };
        let (mut total, mut among_events, mut events, mut event_weight) = (0.0, 0.0, 0u32, 0.0);
        for (k, subject) in self.subjects.iter().enumerate() {
            let (weight, carry) = (weights[subject.row as usize], sets.carries[k]);
            sets.risks[k] *= weight;
            if carry != 1.0 {
                (total, among_events) = (total * carry, among_events * carry);
            }
            total += sets.risks[k];
            if subject.is_event && weight > 0.0 {
                (among_events, events, event_weight) = (among_events + sets.risks[k], events + 1, event_weight + weight);
            }
            if subject.closes_events && events > 0 {
                let terms = if ties == Ties::Efron { events } else { 1 };
                let share = if terms == 1 { 1.0 } else { f64::from(terms).recip() };
                for j in 0..terms {
                    sets.closers.push(k as u32);
                    sets.weights.push(event_weight * share);
                    sets.fractions.push(f64::from(j) * share);
                    sets.sums.push(total - f64::from(j) * share * among_events);
                }
                (among_events, events, event_weight) = (0.0, 0, 0.0);
            }
        }
        sets
    }

    /// Calls `visit(subject, expected)` with each subject's expected weight of events.
    fn expect(&self, sets: &RiskSets, mut visit: impl FnMut(&Subject, f64)) {
        let (mut hazard, mut forgone, mut term) = (0.0, 0.0, sets.closers.len());
        for (k, subject) in self.subjects.iter().enumerate().rev() {
            if subject.closes_events {
                forgone = 0.0;
                while term > 0 && sets.closers[term - 1] as usize == k {
                    term -= 1;
                    let step = sets.weights[term] / sets.sums[term];
                    (hazard, forgone) = (hazard + step, forgone + step * sets.fractions[term]);
                }
            }
            visit(subject, sets.risks[k] * (hazard - if subject.is_event { forgone } else { 0.0 }));
            if sets.carries[k] != 1.0 {
                (hazard, forgone) = (hazard * sets.carries[k], forgone * sets.carries[k]);
            }
        }
    }

    /// The loss less its least value, where every risk set is dominated by its own events.
    fn excess(&self, weights: &[f64], eta: &[f64], ties: Ties) -> f64 {
        let sets = self.risk_sets(weights, eta, ties);
        sets.loss() - sets.saturated()
    }
}

impl RiskSets {
    fn loss(&self) -> f64 {
        let mut logs = self.sums.clone();
        vectorised(
            #[inline(always)]
            || {
                logs.iter_mut().for_each(|sum| *sum = ln(*sum));
                self.linear + dot(&logs, &self.weights)
            },
        )
    }

    fn saturated(&self) -> f64 {
        let mut first = 0;
        let of_time = |terms: &[u32]| {
            let (count, weight) = (terms.len() as f64, self.weights[first]);
            first += terms.len();
            (0..terms.len()).map(|j| weight * (weight * (count - j as f64)).ln()).sum::<f64>()
        };
        self.closers.chunk_by(|a, b| a == b).map(of_time).sum()
    }
}

impl Family for Cox {
    fn is_rowwise(&self) -> bool {
        false
    }

    fn descend(&self, _first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64 {
        let eta = column_mut(eta, 0);
        let sets = self.risk_sets(weights, eta, self.ties);
        self.expect(&sets, |subject, expected| {
            let row = subject.row as usize;
            eta[row] = expected - f64::from(u8::from(subject.is_event)) * weights[row];
        });
        sets.loss()
    }

    fn saturated(&self, weights: &[f64]) -> f64 {
        self.risk_sets(weights, &vec![0.0; weights.len()], self.ties).saturated()
    }

    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64> {
        let mut curvature = copy(eta);
        let sets = self.risk_sets(weights, column(eta, 0), self.ties);
        self.expect(&sets, |subject, expected| curvature[(subject.row as usize, 0)] = expected);
        curvature
    }

    /// Subtracts `w̄ m m'` for each term, with `m` the mean row of its risk set.
    fn couple(&self, weights: &[f64], eta: &[f64], design: MatRef<'_, f64>, to: MatMut<'_, f64>, control: &Control) {
        let sets = self.risk_sets(weights, eta, self.ties);
        let scales: Vec<f64> = sets.weights.iter().zip(&sets.sums).map(|(w, sum)| w.sqrt() / sum).collect();
        let mut means = zeros(sets.closers.len(), design.ncols());
        for_column_tiles(means.as_mut(), 1, &|columns, tile| {
            control.step(8 * self.subjects.len());
            let (values, means) = (column(design, columns.start), column_mut(tile, 0));
            let (mut total, mut among_events, mut term) = (0.0, 0.0, 0);
            for (k, subject) in self.subjects.iter().enumerate() {
                let part = sets.risks[k] * values[subject.row as usize];
                total = total * sets.carries[k] + part;
                among_events = if subject.is_event { among_events * sets.carries[k] + part } else { 0.0 };
                while sets.closers.get(term) == Some(&(k as u32)) {
                    means[term] = (total - sets.fractions[term] * among_events) * scales[term];
                    term += 1;
                }
                among_events = if subject.closes_events { 0.0 } else { among_events };
            }
        });
        add_outer(to, means.transpose(), -1.0, control);
    }

    /// As in glmnet, a fold's deviance is what its rows add to Breslow's deviance of the training
    /// set, and concordance pools the strata.
    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, held_out: HeldOut<'_>) -> Option<Moments> {
        let (eta, rows) = (column(eta, 0), held_out.rows.iter().zip(held_out.weights));
        if measure == Measure::Discordance {
            let outcome = |(&i, &weight): (&usize, &f64)| {
                Outcome { time: self.time[i], is_event: self.is_event[i], risk: eta[i] + self.offset[i], weight }
            };
            return held_out.whole(concordance(rows.map(outcome).collect()).map(|share| -share));
        }
        let mut all = held_out.training.to_vec();
        rows.for_each(|(&i, &weight)| all[i] = weight);
        let added = self.excess(&all, eta, Ties::Breslow) - self.excess(held_out.training, eta, Ties::Breslow);
        held_out.whole(Some(2.0 * added / held_out.weights.iter().sum::<f64>()))
    }
}
