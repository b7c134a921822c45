//! A scheme's criterion as a function of the logarithms of the blocks' penalties, and its minimum.

use super::Blocks;
use super::criteria::Value;
use super::optimum::{Optimum, Start};
use super::set::Set;
use crate::data::RowList;
use crate::data::split::{Resampling, Split};
use crate::data::summary::{Form, Summary};
use crate::error::Result;
use crate::linalg::bfgs::{Point, minimise};
use crate::runtime::control::Control;
use crate::runtime::parallel::map_bounded;
use crate::solve::plan::job::Job;
use crate::validate::criteria::Criterion;
use crate::validate::{Request, Scheme};

/// The limits of a block's penalty, as ratios to its sum of squares. At the upper one it has under 1e-4 degrees of
/// freedom, and is switched off. At the lower one rounding takes over.
const LIMITS: [f64; 2] = [1e-13, 1e4];
/// A block is tried switched off once its penalty is above this ratio.
const NEARLY_OFF: f64 = 1.0;
/// The criteria are on the scale of −2 × a log-likelihood. The search ends once their derivatives are below this: for
/// REML, whose penalties are estimates in their own right, and for the others.
const TOLERANCES: (f64, f64) = (1e-4, 2e-3);
/// A change in the criterion that does not matter, and a ratio between penalties that does not slow a fit.
const NEGLIGIBLE_LOSS: f64 = 5e-3;
const UNEVEN: f64 = 100.0;
/// If a criterion takes up to so many multiplications, the search runs from each start, and not only from the best.
const CHEAP_WORK: usize = 25_000_000;

pub struct Tuner<'a> {
    request: &'a Request,
    sets: Vec<Set<'a>>,
    starts: Vec<Start>,
    control: &'a Control,
}

/// All the rows, of which `summary` is the summary.
pub fn whole_set<'a>(
    job: &Job<'a>,
    blocks: &Blocks,
    summary: Summary,
    needs_rows: bool,
) -> Result<Set<'a>> {
    if job.problem.family.is_least_squares() && summary.form != Form::Diagonal && !needs_rows {
        return Set::of_summaries(job, blocks, summary, None);
    }
    let data = job.rows()?;
    Set::of_rows(job, blocks, data, [&data.rows, &RowList::default()], &summary, 1)
}

fn split_sets<'a>(
    job: &mut Job<'a>,
    blocks: &Blocks,
    resampling: &Resampling,
    count: usize,
) -> Result<Vec<Set<'a>>> {
    let is_least_squares = job.problem.family.is_least_squares();
    let (tree, job) = (job.tree(resampling, !is_least_squares)?, &*job);
    let of_split = |split: &Split| {
        let rows = job
            .data
            .as_ref()
            .zip(resampling.partition())
            .map(|(data, all)| (split.weighted(data, all), all));
        let summary = |half| match &rows {
            Some((data, partition)) => {
                tree.summary(half, data, partition, job.control).into_owned()
            }
            None => {
                tree.stored(half, job.control).expect("each group has its summary").into_owned()
            }
        };
        let Some((data, partition)) = rows.as_ref().filter(|_| tree.total.form == Form::Diagonal)
        else {
            return Set::of_summaries(
                job,
                blocks,
                summary(&split.train),
                Some(summary(&split.test)),
            );
        };
        let (mut used, halves) = (
            data.clone().into_owned(),
            [&split.train, &split.test].map(|half| partition.rows(half)),
        );
        used.rows = partition.rows(&[&split.train[..], &split.test].concat());
        Set::of_rows(job, blocks, &used, halves.each_ref(), &summary(&split.train), count)
    };
    map_bounded(resampling.splits.iter(), job.route.capacity.workers, &of_split)
}

impl<'a> Tuner<'a> {
    /// `summary` is that of all the rows.
    pub fn new(
        mut job: Job<'a>,
        request: &'a Request,
        blocks: &Blocks,
        summary: &Summary,
    ) -> Result<Self> {
        let mut sets = Vec::new();
        if let Scheme::Splits(resamplings) = &request.scheme {
            let count = resamplings.iter().map(|resampling| resampling.splits.len()).sum();
            for resampling in resamplings {
                sets.extend(split_sets(&mut job, blocks, resampling, count)?);
            }
            sets.retain(|set| set.test.iter().any(|&weight| weight > 0.0));
        } else {
            sets.push(whole_set(
                &job,
                blocks,
                summary.clone(),
                matches!(request.scheme, Scheme::LeaveOneOut),
            )?);
        }
        Ok(Self {
            request,
            starts: sets.iter().map(|_| Start::default()).collect(),
            sets,
            control: job.control,
        })
    }

    /// `None` where it is undefined.
    pub fn evaluate(&mut self, logs: Vec<f64>) -> Option<Point> {
        let (Request { scheme, dispersion, .. }, control) = (self.request, self.control);
        let of_set = |(set, start): (&Set<'_>, &mut Start)| {
            let optimum = Optimum::new(set, &logs, start, control).ok_or(())?;
            control.count_models(1);
            match scheme {
                Scheme::Splits(_) => Ok((optimum.test_loss(), None)),
                Scheme::LeaveOneOut => Ok((optimum.leave_one_out(), None)),
                Scheme::Criterion(Criterion::Reml) => Ok(optimum.reml(*dispersion)),
                Scheme::Criterion(_) => optimum.gcv().map(|value| (value, None)).ok_or(()),
            }
        };
        let values = map_bounded(
            self.sets.iter().zip(&mut self.starts),
            rayon::current_num_threads(),
            &of_set,
        )
        .ok()?;
        // Only REML has a Hessian, and it has one set.
        let (total, hessian) =
            values.into_iter().reduce(|(total, _), (value, _)| (total.plus(value), None))?;
        let Value { value, gradient } = match scheme {
            Scheme::Splits(_) => {
                total.logarithm(self.sets.iter().map(|set| set.counts[1] as f64).sum())
            }
            Scheme::LeaveOneOut => total.logarithm(self.sets[0].counts[0] as f64),
            Scheme::Criterion(_) => total,
        };
        (value.is_finite() && gradient.iter().all(|slope| slope.is_finite())).then_some(Point {
            x: logs,
            value,
            gradient,
            hessian,
        })
    }

    /// A block that needs no shrinkage drifts down a plateau, and very uneven factors slow the final fit. So its penalty
    /// is raised again for as long as that costs practically nothing.
    fn least_uneven(&mut self, mut best: Point, bounds: &[[f64; 2]]) -> Point {
        let active =
            best.x.iter().zip(bounds).filter(|(log, [_, most])| *log < most).map(|(log, _)| *log);
        let (top, allowed) =
            (active.fold(f64::NEG_INFINITY, f64::max), best.value + NEGLIGIBLE_LOSS);
        for block in 0..bounds.len() {
            while best.x[block] < top - UNEVEN.ln() && best.gradient[block] < NEGLIGIBLE_LOSS {
                let mut logs = best.x.clone();
                logs[block] += UNEVEN.ln() / 2.0;
                let Some(raised) = self.evaluate(logs).filter(|raised| raised.value <= allowed)
                else {
                    break;
                };
                best = raised;
            }
        }
        best
    }

    /// The best penalties, infinite for a block that is switched off; `None` if the criterion is undefined at the start.
    ///
    /// The `shared` best penalty can lie on a plateau where a small, strong block is shrunk to nothing. So the search
    /// may also start where each block is about half shrunk.
    pub fn best(&mut self, shared: f64, count: usize) -> Option<Vec<f64>> {
        let first = self.sets.first()?;
        let largest =
            |block: usize| self.sets.iter().map(|set| set.sizes[block].0).fold(0.0, f64::max);
        let sizes: Vec<f64> =
            (0..count).map(largest).map(|size| if size > 0.0 { size } else { 1.0 }).collect();
        let bounds: Vec<[f64; 2]> =
            sizes.iter().map(|size| LIMITS.map(|limit| size.ln() + limit.ln())).collect();
        let halving = |block: usize| {
            (sizes[block] / first.sizes[block].1.clamp(1, first.counts[0]) as f64).ln()
        };
        let starts = [
            bounds.iter().map(|[least, most]| shared.ln().clamp(*least, *most)).collect(),
            (0..count).map(halving).collect(),
        ];
        let order = first.sizes.iter().map(|size| size.1).sum::<usize>().min(first.train.len());
        let is_cheap = self.sets.len() * first.train.len() * order * order <= CHEAP_WORK;
        let mut starts: Vec<Point> =
            starts.into_iter().filter_map(|start| self.evaluate(start)).collect();
        starts.sort_by(|a, b| a.value.total_cmp(&b.value));
        starts.truncate(if is_cheap { starts.len() } else { 1 });

        let is_reml = matches!(self.request.scheme, Scheme::Criterion(Criterion::Reml));
        let (tolerance, control) =
            (if is_reml { TOLERANCES.0 } else { TOLERANCES.1 }, self.control);
        let search =
            |start| minimise(|logs| self.evaluate(logs), start, &bounds, tolerance, control);
        let mut best = starts.into_iter().map(search).min_by(|a, b| a.value.total_cmp(&b.value))?;
        for block in 0..count {
            if (sizes[block] * NEARLY_OFF).ln() < best.x[block] && best.x[block] < bounds[block][1]
            {
                let mut logs = best.x.clone();
                logs[block] = bounds[block][1];
                best = self.evaluate(logs).filter(|off| off.value <= best.value).unwrap_or(best);
            }
        }
        if !is_reml {
            best = self.least_uneven(best, &bounds);
        }
        Some(
            best.x
                .iter()
                .zip(bounds)
                .map(|(log, [_, most])| if *log < most { log.exp() } else { f64::INFINITY })
                .collect(),
        )
    }
}
