//! Choosing the penalty: a loss curve by any scheme, its minimum, and the fit on all the rows.

use super::criteria::Criterion;
use super::fit::{Fit, aim_for, finish, lambda_for, resolve};
use super::kfold::{Batch, KFold, folds_in_flight};
use super::leave_one_out;
use super::loss::{Loss, Predictions};
use super::problem::Problem;
use super::solver::{Aim, Solver};
use crate::control::Control;
use crate::error::Result;
use crate::memory::{fits, require};
use crate::path::{Penalties, log_spaced};
use crate::summary::Summary;
use crate::validation::curve::{Score, average, scores};
use crate::validation::folds::Folds;
use crate::validation::search::Search;
use faer::Mat;

pub enum Scheme<'a> {
    /// The fold of each row, numbered from 1, in each repeat.
    KFold(Vec<&'a [i32]>),
    LeaveOneOut,
    Criterion(Criterion),
}

pub struct Request<'a> {
    pub scheme: Scheme<'a>,
    pub loss: Loss,
    pub penalties: Penalties,
    pub keeps_predictions: bool,
}

pub struct Validation {
    pub fit: Fit,
    /// One for each of the fit's penalties.
    pub scores: Vec<Score>,
    /// The first and last penalty of the path before the minimum was added to it.
    pub ends: (f64, f64),
    /// Whether the path was cut short of interpolation.
    pub is_capped: bool,
    /// Held-out predictions for each repeat, where they were asked for.
    pub predictions: Vec<Mat<f64>>,
}

/// Scores decreasing penalties; a default path gains the best penalty of all.
pub fn validate(
    problem: Problem<'_>,
    request: &Request<'_>,
    control: &Control,
) -> Result<Validation> {
    problem.settle(|problem| match &request.scheme {
        Scheme::KFold(labels) => k_fold(problem, labels, request, control),
        scheme => {
            problem.plan(Aim::Spectrum, 1, 3, request.penalties.count(), control);
            let summary = problem.summary(control)?;
            let solver = problem.solver(&summary, Aim::Spectrum, control)?;
            let job = Job { problem, request, summary, solver, control };
            match *scheme {
                Scheme::Criterion(criterion) => by_criterion(job, criterion),
                _ => by_leave_one_out(job),
            }
        }
    })
}

struct Job<'a> {
    problem: &'a Problem<'a>,
    request: &'a Request<'a>,
    summary: Summary,
    solver: Solver<'a>,
    control: &'a Control,
}

/// The relative gain worth another batch, where a batch costs a pass or a solve but no decomposition.
const CHEAP_TOLERANCE: f64 = 1e-5;

fn k_fold(
    problem: &Problem<'_>,
    labels: &[&[i32]],
    request: &Request<'_>,
    control: &Control,
) -> Result<Validation> {
    let data = problem.rows()?;
    let partitions: Vec<Folds> = labels.iter().map(|labels| Folds::new(labels, data)).collect();
    let sets: usize = partitions.iter().map(|folds| folds.held).sum();
    let (order, (count, predictors, _)) = (problem.order(), problem.shape());
    let leaves = if problem.model.is_wide(count) { 0 } else { 2 * count / predictors.max(1) };
    let summaries = 2 * sets.min(partitions.len() * leaves);
    let matrices = 4 + 3 * folds_in_flight(order).min(sets) + summaries;
    let aim = match aim_for(&request.penalties) {
        Aim::Spectrum => Aim::Path,
        aim => aim,
    };
    problem.plan(aim, sets + 1, matrices, request.penalties.count(), control);

    // Solvers are kept for later batches within a budget that does not grow with the folds.
    let is_searched = matches!(request.penalties, Penalties::Path { .. });
    let affordable = ((count * predictors) as f64).max(1e7) / (order * order);
    let budget = (affordable as usize).max(10).min(sets);
    let keeps = is_searched && fits((matrices + 2 * budget) as f64 * order * order);
    let keep = if keeps { budget / partitions.len() } else { 0 };
    let repeats = partitions.iter().map(|folds| KFold::new(problem, folds, None, keep, control));
    let mut repeats: Vec<KFold<'_>> = repeats.collect::<Result<_>>()?;

    let summary = repeats[0].total()?;
    let solver = problem.solver(&summary, aim_for(&request.penalties), control)?;
    let mut job = Job { problem, request, summary, solver, control };
    let path = resolve(&request.penalties, &mut job.solver)?;
    // The route that the full fit will need is settled before the folds are paid for.
    job.solver.degrees_of_freedom(&path[path.len() - 1..])?;
    // Where each batch decomposes again, one finer batch usually suffices.
    let search =
        if budget == sets { job.search(CHEAP_TOLERANCE, 100) } else { job.search(5e-4, 298) };
    job.score_rows(&path, &search, partitions.len(), aim, |_, batch, predictions| {
        let curves = repeats.iter_mut().enumerate().map(|(k, folds)| {
            Ok(scores(&folds.losses(Batch { predictions: predictions.get(k), ..batch })?))
        });
        Ok(average(&curves.collect::<Result<Vec<_>>>()?))
    })
}

fn by_leave_one_out(mut job: Job<'_>) -> Result<Validation> {
    let (problem, control) = (job.problem, job.control);
    let total = job.summary.moments.clone();
    let path = resolve(&job.request.penalties, &mut job.solver)?;
    let (count, predictors, responses) = problem.shape();
    let order = count.min(predictors);
    control.plan((2 * count * order * (order + (1 + responses) * path.len())) as f64 * 1.5);
    let search = job.search(CHEAP_TOLERANCE, 100);
    job.score_rows(&path, &search, 1, Aim::Path, |solver, batch, predictions| {
        let batch = Batch { predictions: predictions.first(), ..batch };
        Ok(scores(&leave_one_out::losses(problem, solver, &total, batch, control)?))
    })
}

fn by_criterion(mut job: Job<'_>, criterion: Criterion) -> Result<Validation> {
    let mut path = resolve(&job.request.penalties, &mut job.solver)?;
    let mut search = job.search(1e-13, 100);
    // Criteria built on the RSS collapse near interpolation.
    let (count, predictors, _) = job.problem.shape();
    let may_collapse = criterion != Criterion::Reml && 10 * predictors >= 9 * count;
    let cap = lambda_for(0.9 * (count - 1) as f64, &job.solver).ok();
    let cap = cap.filter(|&cap| may_collapse && job.is_searched() && path[path.len() - 1] < cap);
    if let Some(cap) = cap {
        path = log_spaced(path[0], cap, path.len());
        search.is_open_below = false;
    }
    let evaluate = |lambdas: &[f64]| {
        let value = |&lambda: &f64| criterion.value(&job.solver, &job.summary.units, lambda);
        Ok(lambdas.iter().map(|lambda| Score { mean: value(lambda), error: f64::NAN }).collect())
    };
    let (lambdas, scores) = if job.is_searched() {
        search.run(&path, evaluate)?
    } else {
        (path.clone(), evaluate(&path)?)
    };
    Ok(Validation { is_capped: cap.is_some(), ..job.conclude(&path, lambdas, scores)? })
}

impl<'a> Job<'a> {
    fn is_searched(&self) -> bool {
        matches!(self.request.penalties, Penalties::Path { .. })
    }

    fn search(&self, tolerance: f64, first_batch: usize) -> Search {
        let is_open_below =
            matches!(self.request.penalties, Penalties::Path { min_ratio: None, .. });
        Search {
            tolerance,
            first_batch,
            noise: 1e-13f64.powi(self.request.loss.degree()),
            is_open_below,
        }
    }

    /// Scores `path` by held-out rows. `evaluate` is given somewhere to record each repeat's
    /// predictions once the penalties are final, and only if they are wanted.
    fn score_rows(
        mut self,
        path: &[f64],
        search: &Search,
        repeats: usize,
        aim: Aim,
        mut evaluate: impl FnMut(&mut Solver<'a>, Batch<'_>, &[Predictions]) -> Result<Vec<Score>>,
    ) -> Result<Validation> {
        let (data, loss) = (self.problem.rows()?, self.request.loss);
        let kept = if self.request.keeps_predictions { repeats } else { 0 };
        require(2.0 * (kept * data.x.nrows() * data.y.ncols()) as f64 * (path.len() + 1) as f64);
        let is_searched = self.is_searched();
        let mut evaluate = |lambdas: &[f64], predictions: &[Predictions]| {
            evaluate(&mut self.solver, Batch { lambdas, aim, loss, predictions: None }, predictions)
        };
        let (lambdas, searched) = match is_searched {
            true => search
                .run(path, |lambdas| evaluate(lambdas, &[]))
                .map(|(at, scores)| (at, Some(scores)))?,
            false => (path.to_vec(), None),
        };
        let predictions: Vec<_> =
            (0..kept).map(|_| Predictions::new(data, lambdas.len())).collect();
        let last = (searched.is_none() || kept > 0)
            .then(|| evaluate(&lambdas, &predictions))
            .transpose()?;
        let unit = data.units.columns[data.x.ncols()];
        let in_data_units = |value: f64| (0..loss.degree()).fold(value, |value, _| value / unit);
        let scores = (searched.or(last).expect("one of the two was evaluated").into_iter())
            .map(|score| Score {
                mean: in_data_units(score.mean),
                error: in_data_units(score.error),
            })
            .collect();
        let predictions = predictions.into_iter().map(Predictions::into_matrix).collect();
        Ok(Validation { predictions, ..self.conclude(path, lambdas, scores)? })
    }

    fn conclude(
        mut self,
        path: &[f64],
        lambdas: Vec<f64>,
        scores: Vec<Score>,
    ) -> Result<Validation> {
        let fit = finish(self.problem, &mut self.solver, self.summary, lambdas, self.control)?;
        let ends = (path[0], path[path.len() - 1]);
        Ok(Validation { fit, scores, ends, is_capped: false, predictions: Vec::new() })
    }
}
