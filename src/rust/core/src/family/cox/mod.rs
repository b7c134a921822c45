//! Cox's partial likelihood for right-censored or start–stop times, with strata.
//!
//! At a time with `d` events of mean weight `w̄`, risk `S` and risk among the events `E`, the loss
//! has a term `w̄ ln(S − (j/d) E)` for each `j < d`. Breslow's approximation leaves `E` out.

pub mod baseline;
mod intervals;

use super::concordance::{Subject, concordance};
use super::measure::{Measure, TestSet};
use super::{Curvature, Family};
use crate::data::moments::Moments;
use crate::design::Design;
use crate::linalg::elementary::{exp, ln};
use crate::linalg::products::add_outer;
use crate::linalg::simd::{add_scaled, dot, vectorised};
use crate::linalg::{column, column_mut};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::runtime::parallel::for_column_tiles;
use faer::{Mat, MatMut, MatRef};
use intervals::Intervals;
use std::ops::Range;

/// How far a linear predictor may exceed its level, so that risks within `e³⁰` share one scale.
const LEVEL_RANGE: f64 = 30.0;
/// Start–stop times have one level in a stratum. An event further below it than this would underflow.
const LEAST_LOG_RISK: f64 = -600.0;
/// For the progress count, the operations that a subject costs in one pass over the risk sets.
const SUBJECT_COST: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Ties {
    Efron,
    Breslow,
}

/// Subjects are sorted by stratum, and within it from the latest time to the earliest, events last.
/// Without start times, a risk set is then a stratum's subjects up to some position.
pub struct Cox {
    /// Each subject's row, its status, and the first of the events that it is tied with.
    rows: Vec<u32>,
    events: Vec<f64>,
    first_tied: Vec<u32>,
    strata: Vec<Range<usize>>,
    /// The subjects who have an event at each time.
    times: Vec<Range<usize>>,
    /// With start times, the event times at which each subject is at risk.
    intervals: Option<Intervals>,
    /// By row.
    start: Vec<f64>,
    time: Vec<f64>,
    stratum: Vec<f64>,
    is_event: Vec<bool>,
    offset: Vec<f64>,
    ties: Ties,
}

/// Subjects whose risks are measured from one level of the linear predictor. The level rises as
/// the risk set grows, so that no sum overflows or vanishes however far apart the predictors lie.
struct Segment {
    subjects: Range<usize>,
    level: f64,
    /// Carries sums over from the segment before; 0 at a new stratum.
    carry: f64,
}

/// The risk sets at one linear predictor.
struct RiskSets {
    segments: Vec<Segment>,
    /// Each subject's `w` and `w e^(η − level)`.
    weights: Vec<f64>,
    risks: Vec<f64>,
    terms: Vec<LogTerm>,
    /// `Σ w (level − η)` over the events.
    linear: f64,
}

#[derive(Clone, Copy)]
struct LogTerm {
    /// The position of its time, and `w̄`, `j/d` and `S − (j/d) E`.
    time: usize,
    weight: f64,
    fraction: f64,
    sum: f64,
}

impl Cox {
    /// The columns of `y` are time, status and stratum, and then any start time.
    pub fn new(y: MatRef<'_, f64>, offset: MatRef<'_, f64>, ties: Ties) -> Self {
        let [time, status, stratum] = [0, 1, 2].map(|j| column(y, j));
        let key = |&row: &u32| (stratum[row as usize], -time[row as usize], status[row as usize]);
        let mut rows: Vec<u32> = (0..y.nrows() as u32).collect();
        rows.sort_by(|a, b| key(a).partial_cmp(&key(b)).expect("the response is finite"));
        let runs = |is_same: &dyn Fn(&u32, &u32) -> bool| -> Vec<Range<usize>> {
            let mut end = 0;
            let lengths = rows.chunk_by(is_same).map(<[u32]>::len);
            let run = |len: usize| {
                end += len;
                end - len..end
            };
            lengths.map(run).collect()
        };
        let strata = runs(&|a, b| key(a).0 == key(b).0);
        let mut times = runs(&|a, b| key(a) == key(b));
        times.retain(|run| status[rows[run.start] as usize] > 0.0);
        let mut first_tied: Vec<u32> = (0..rows.len() as u32).collect();
        times.iter().for_each(|run| first_tied[run.clone()].fill(run.start as u32));
        let start = (y.ncols() > 3).then(|| column(y, 3));
        let keys: Vec<_> = times.iter().map(|run| key(&rows[run.start])).collect();
        let later =
            |stratum: f64, time: f64| keys.partition_point(|key| (key.0, key.1) < (stratum, -time));
        let intervals = start.map(|start| {
            let rows = rows.iter().map(|&row| row as usize);
            Intervals::new(
                rows.map(|i| later(stratum[i], time[i])..later(stratum[i], start[i])),
                times.len(),
            )
        });
        Self {
            intervals,
            start: start.map_or_else(|| vec![f64::NEG_INFINITY; time.len()], <[f64]>::to_vec),
            events: rows.iter().map(|&row| status[row as usize]).collect(),
            is_event: status.iter().map(|&status| status > 0.0).collect(),
            time: time.to_vec(),
            stratum: stratum.to_vec(),
            offset: column(offset, 0).to_vec(),
            rows,
            first_tied,
            strata,
            times,
            ties,
        }
    }

    fn segments(&self, weights: &[f64], eta: &[f64]) -> Vec<Segment> {
        if self.intervals.is_some() {
            let whole = |subjects: &Range<usize>| {
                let used = subjects.clone().filter(|&k| weights[k] > 0.0);
                Segment {
                    subjects: subjects.clone(),
                    level: used.map(|k| eta[k]).fold(f64::MIN, f64::max),
                    carry: 0.0,
                }
            };
            return self.strata.iter().map(whole).collect();
        }
        let mut segments = Vec::new();
        for stratum in &self.strata {
            let mut open = Segment { subjects: stratum.clone(), level: f64::MIN, carry: 0.0 };
            for k in stratum.clone() {
                if eta[k] > open.level + LEVEL_RANGE && weights[k] > 0.0 {
                    // Tied events share a level.
                    let start = self.first_tied[k] as usize;
                    let rise = (open.level - eta[k]).exp();
                    let carry = if start == open.subjects.start { open.carry * rise } else { rise };
                    let closed = std::mem::replace(
                        &mut open,
                        Segment { subjects: start..stratum.end, level: eta[k], carry },
                    );
                    segments.extend(
                        (closed.subjects.start < start).then_some(Segment {
                            subjects: closed.subjects.start..start,
                            ..closed
                        }),
                    );
                }
            }
            segments.push(open);
        }
        segments
    }

    fn risk_sets(&self, weights: &[f64], eta: &[f64], ties: Ties) -> RiskSets {
        let weights: Vec<f64> = self.rows.iter().map(|&row| weights[row as usize]).collect();
        let mut risks: Vec<f64> =
            self.rows.iter().map(|&row| eta[row as usize] + self.offset[row as usize]).collect();
        let segments = self.segments(&weights, &risks);
        let event_weights: Vec<f64> =
            weights.iter().zip(&self.events).map(|(w, event)| w * event).collect();
        let linear = vectorised(
            #[inline(always)]
            || {
                for Segment { subjects, level, .. } in &segments {
                    risks[subjects.clone()]
                        .iter_mut()
                        .for_each(|eta| *eta = (*eta - level).min(LEVEL_RANGE));
                }
                let mut events = risks.iter().zip(&event_weights);
                let underflows = self.intervals.is_some()
                    && events.any(|(&log, &w)| log < LEAST_LOG_RISK && w > 0.0);
                let linear = if underflows { f64::INFINITY } else { -dot(&risks, &event_weights) };
                risks.iter_mut().zip(&weights).for_each(|(risk, w)| *risk = w * exp(*risk));
                linear
            },
        );
        let mut sets = RiskSets {
            segments,
            weights,
            risks,
            terms: Vec::with_capacity(self.times.len()),
            linear,
        };
        let totals = self.sum_by_time(&sets, sets.risks.clone());
        for (time, run) in self.times.iter().enumerate() {
            let (sum, weights) = (totals[time], &sets.weights[run.clone()]);
            let weight: f64 = weights.iter().sum();
            if run.len() == 1 || ties == Ties::Breslow {
                // A time whose events are all held out weighs nothing, and its sum may be 0.
                sets.terms.push(LogTerm {
                    time,
                    weight,
                    fraction: 0.0,
                    sum: sum.max(f64::MIN_POSITIVE),
                });
                continue;
            }
            let (count, among_events) = (
                weights.iter().filter(|&&w| w > 0.0).count(),
                sets.risks[run.clone()].iter().sum::<f64>(),
            );
            for fraction in (0..count).map(|j| j as f64 / count as f64) {
                sets.terms.push(LogTerm {
                    time,
                    weight: weight / count as f64,
                    fraction,
                    sum: sum - fraction * among_events,
                });
            }
        }
        sets
    }

    /// Turns a value for each subject into its sum over each time's risk set.
    fn sum_by_time(&self, sets: &RiskSets, mut values: Vec<f64>) -> Vec<f64> {
        if let Some(intervals) = &self.intervals {
            return intervals.sum_by_time(&values);
        }
        let mut total = 0.0;
        for Segment { subjects, carry, .. } in &sets.segments {
            total *= carry;
            for value in &mut values[subjects.clone()] {
                total += *value;
                *value = total;
            }
        }
        self.times.iter().map(|run| values[run.end - 1]).collect()
    }

    /// Each subject's sum of the hazards at which it is at risk.
    fn cumulative_hazards(&self, sets: &RiskSets) -> Vec<f64> {
        let mut hazards = vec![0.0; self.rows.len()];
        if let Some(intervals) = &self.intervals {
            let mut by_time = vec![0.0; self.times.len()];
            sets.terms.iter().for_each(|term| by_time[term.time] += term.weight / term.sum);
            intervals.sum_by_subject(&by_time, &mut hazards);
            return hazards;
        }
        sets.terms
            .iter()
            .for_each(|term| hazards[self.times[term.time].end - 1] += term.weight / term.sum);
        let mut total = 0.0;
        for Segment { subjects, carry, .. } in sets.segments.iter().rev() {
            for hazard in hazards[subjects.clone()].iter_mut().rev() {
                total += *hazard;
                *hazard = total;
            }
            total *= carry;
        }
        hazards
    }

    /// For each term, the mean row of its risk set, times a factor.
    fn risk_set_means(
        &self,
        sets: &RiskSets,
        design: &dyn Design,
        factor: impl Fn(&LogTerm) -> f64,
        control: &Control,
    ) -> Mat<f64> {
        let scales: Vec<f64> = sets.terms.iter().map(|term| factor(term) / term.sum).collect();
        let mut means = zeros(sets.terms.len(), design.ncols());
        for_column_tiles(means.as_mut(), 1, &|columns, tile| {
            control.step(SUBJECT_COST * self.rows.len());
            let mut buffer = Mat::new();
            let values = column(design.view(0..self.rows.len(), columns, &mut buffer, control), 0);
            let parts: Vec<f64> = self
                .rows
                .iter()
                .zip(&sets.risks)
                .map(|(&row, risk)| risk * values[row as usize])
                .collect();
            let (totals, mut among_events) = (self.sum_by_time(sets, parts.clone()), 0.0);
            for ((mean, term), scale) in
                column_mut(tile, 0).iter_mut().zip(&sets.terms).zip(&scales)
            {
                if term.fraction == 0.0 {
                    among_events = parts[self.times[term.time].clone()].iter().sum();
                }
                *mean = (totals[term.time] - term.fraction * among_events) * scale;
            }
        });
        means
    }

    /// Each subject's expected weight of events.
    fn expected(&self, sets: &RiskSets) -> Vec<f64> {
        let mut hazards = self.cumulative_hazards(sets);
        for terms in sets.terms.chunk_by(|a, b| a.time == b.time).filter(|terms| terms.len() > 1) {
            let forgone: f64 =
                terms.iter().map(|term| term.fraction * term.weight / term.sum).sum();
            hazards[self.times[terms[0].time].clone()]
                .iter_mut()
                .for_each(|hazard| *hazard -= forgone);
        }
        hazards.iter_mut().zip(&sets.risks).for_each(|(hazard, risk)| *hazard *= risk);
        hazards
    }

    /// Replaces `eta` by the loss's gradient.
    fn with_gradient(&self, weights: &[f64], eta: &mut [f64], ties: Ties) -> RiskSets {
        let sets = self.risk_sets(weights, eta, ties);
        for (k, expected) in self.expected(&sets).into_iter().enumerate() {
            eta[self.rows[k] as usize] = expected - self.events[k] * sets.weights[k];
        }
        sets
    }

    /// The loss less its least value.
    fn excess(&self, weights: &[f64], eta: &[f64], ties: Ties) -> f64 {
        let sets = self.risk_sets(weights, eta, ties);
        sets.loss() - sets.saturated()
    }
}

impl RiskSets {
    /// `Σ w̄ ln(value)`, with a value for each term.
    fn weighted_logs(&self, mut values: Vec<f64>) -> f64 {
        let weights: Vec<f64> = self.terms.iter().map(|term| term.weight).collect();
        vectorised(
            #[inline(always)]
            || {
                values.iter_mut().for_each(|value| *value = ln(value.max(f64::MIN_POSITIVE)));
                dot(&values, &weights)
            },
        )
    }

    fn loss(&self) -> f64 {
        self.linear + self.weighted_logs(self.terms.iter().map(|term| term.sum).collect())
    }

    /// The loss where each risk set is outweighed by its own events.
    fn saturated(&self) -> f64 {
        let times = self.terms.chunk_by(|a, b| a.time == b.time);
        let sums = times.flat_map(|terms| {
            terms.iter().map(|term| term.weight * terms.len() as f64 * (1.0 - term.fraction))
        });
        self.weighted_logs(sums.collect())
    }
}

impl Family for Cox {
    fn is_rowwise(&self) -> bool {
        false
    }

    fn on_rows(&self, rows: &[usize]) -> Option<Box<dyn Family>> {
        let entry = |i: usize, j: usize| {
            [self.time[i], f64::from(self.is_event[i]), self.stratum[i], self.start[i]][j]
        };
        let y = Mat::from_fn(rows.len(), 3 + usize::from(self.intervals.is_some()), |i, j| {
            entry(rows[i], j)
        });
        let offset = Mat::from_fn(rows.len(), 1, |i, _| self.offset[rows[i]]);
        Some(Box::new(Self::new(y.as_ref(), offset.as_ref(), self.ties)))
    }

    fn strata(&self) -> Option<&[f64]> {
        (self.strata.len() > 1).then_some(&self.stratum)
    }

    fn loss_and_gradient(&self, _first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64 {
        self.with_gradient(weights, column_mut(eta, 0), self.ties).loss()
    }

    fn test_loss_and_gradient(&self, training: &[f64], test: &[f64], eta: MatMut<'_, f64>) -> f64 {
        let all: Vec<f64> = training.iter().zip(test).map(|(a, b)| a + b).collect();
        let (eta, excess) = (column_mut(eta, 0), |sets: RiskSets| sets.loss() - sets.saturated());
        let mut own = eta.to_vec();
        let added = excess(self.with_gradient(&all, eta, Ties::Breslow))
            - excess(self.with_gradient(training, &mut own, Ties::Breslow));
        add_scaled(eta, -1.0, &own);
        added
    }

    fn saturated(&self, weights: &[f64]) -> f64 {
        self.risk_sets(weights, &vec![0.0; weights.len()], self.ties).saturated()
    }

    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature {
        let mut curvature = copy(eta);
        let sets = self.risk_sets(weights, column(eta, 0), self.ties);
        self.rows
            .iter()
            .zip(self.expected(&sets))
            .for_each(|(&row, expected)| curvature[(row as usize, 0)] = expected);
        Curvature::of_one_output(curvature)
    }

    /// Subtracts `w̄ m m'` for each term, with `m` the mean row of its risk set.
    fn add_row_coupling(
        &self,
        weights: &[f64],
        eta: &[f64],
        design: &dyn Design,
        to: MatMut<'_, f64>,
        control: &Control,
    ) {
        let sets = self.risk_sets(weights, eta, self.ties);
        let means = self.risk_set_means(&sets, design, |term| term.weight.sqrt(), control);
        add_outer(to, means.transpose(), -1.0, control);
    }

    /// As in glmnet, a test set's deviance is what its rows add to Breslow's deviance of the training
    /// set, and concordance pools the strata.
    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, test: TestSet<'_>) -> Option<Moments> {
        let (eta, rows) = (column(eta, 0), test.rows.iter().zip(test.weights));
        if measure == Measure::Discordance {
            let outcome = |(&i, &weight): (&usize, &f64)| Subject {
                start: self.start[i],
                time: self.time[i],
                is_event: self.is_event[i],
                risk: eta[i] + self.offset[i],
                weight,
            };
            return test.jointly(concordance(rows.map(outcome).collect()).map(|share| -share));
        }
        let mut all = test.training.to_vec();
        rows.for_each(|(&i, &weight)| all[i] = weight);
        let added =
            self.excess(&all, eta, Ties::Breslow) - self.excess(test.training, eta, Ties::Breslow);
        test.jointly(Some(2.0 * added / test.weights.iter().sum::<f64>()))
    }
}
