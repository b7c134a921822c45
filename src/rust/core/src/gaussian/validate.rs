//! Choosing the penalty: a loss curve by any scheme, its minimum, and the fit on all the rows.

use super::criteria::Criterion;
use super::fit::{aim_for, finish, lambda_for, resolve};
use super::kfold::{KFold, folds_in_flight};
use super::leave_one_out;
use super::lockstep::{self, Lockstep};
use super::loss::Batch;
use super::problem::Problem;
use super::solver::{Aim, Solver};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::memory::fits;
use crate::path::{Penalties, log_spaced};
use crate::summary::{Form, Summary};
use crate::validation::curve::{Score, average, scores};
use crate::validation::folds::Folds;
use crate::validation::search::Search;
use crate::validation::{Curve, Measure, Request, Scheme, Validation};

/// The relative gain worth another batch of penalties, where that is cheap and where it is not.
const CHEAP_TOLERANCE: f64 = 1e-5;
const DEAR_TOLERANCE: f64 = 5e-4;
/// How far below a path that a budget cut short the search may go.
const ITERATIVE_REACH: f64 = 1e-4;

/// Scores decreasing penalties; a default path gains the best penalty of all.
pub fn validate(
    problem: Problem<'_>,
    request: &Request<'_>,
    control: &Control,
) -> Result<Validation> {
    let is_refitted = matches!(request.scheme, Scheme::KFold(_));
    let problem =
        if is_refitted { problem.allowing_iteration(&request.penalties) } else { problem };
    problem.settle(|problem| match &request.scheme {
        Scheme::KFold(_) | Scheme::Summarised(_) => by_folds(problem, request, control),
        scheme => {
            problem.plan(Aim::Spectrum, 1, 3, request.penalties.count(), control)?;
            let job =
                Job::new(problem, request, problem.summary(control)?, Aim::Spectrum, control)?;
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
    path: Vec<f64>,
    control: &'a Control,
}

fn by_folds(problem: &Problem<'_>, request: &Request<'_>, control: &Control) -> Result<Validation> {
    let (labels, summaries): (&[&[i32]], &[Summary]) = match &request.scheme {
        Scheme::KFold(labels) => (labels, &[]),
        Scheme::Summarised(summaries) => (&[], summaries),
        _ => unreachable!("the scheme has folds"),
    };
    let partitions = labels.iter().map(|labels| Ok(Folds::new(labels, problem.rows()?)));
    let partitions: Vec<Folds> = partitions.collect::<Result<_>>()?;
    let sets = summaries.len() + partitions.iter().map(|folds| folds.held).sum::<usize>();
    let (order, (count, predictors, _)) = (problem.order(), problem.shape());
    let leaves = if problem.model.is_wide(count) { 0 } else { 2 * count / predictors.max(1) };
    let matrices =
        4 + 3 * folds_in_flight(problem).min(sets) + 2 * sets.min(partitions.len() * leaves);
    let is_batched = request.penalties.count() > problem.batch_size();
    let whole_aim = aim_for(problem, &request.penalties);
    let aim = if matches!(whole_aim, Aim::Spectrum) && !is_batched { Aim::Path } else { whole_aim };
    problem.plan(aim, sets + 1, matrices, request.penalties.count(), control)?;

    let step_budgets: Option<Vec<usize>> =
        partitions.iter().map(|folds| lockstep::budget(problem, folds, aim)).collect();
    let keeps_weightless = request.keeps_predictions
        && problem.data.as_ref().is_some_and(|data| count < data.x.nrows());
    let mut first_job = None;
    if let Some(budgets) = step_budgets.filter(|budgets| !budgets.is_empty() && !keeps_weightless) {
        let job = Job::settled(problem, request, problem.summary(control)?, whole_aim, control)?;
        match job.in_lockstep(&partitions, &budgets)? {
            Some(repeats) => {
                let search = job.search(CHEAP_TOLERANCE, 100);
                return job.score_rows(search, aim, |_, batch| {
                    let curve = |(k, folds): (usize, &Lockstep<'_>)| {
                        scores(&folds.losses(batch(k), control))
                    };
                    Ok(average(&repeats.iter().enumerate().map(curve).collect::<Vec<_>>()))
                });
            }
            None => first_job = Some(job),
        }
        problem.plan(aim, sets, matrices, request.penalties.count(), control)?;
    }

    // Solvers are kept for later batches within a budget that does not grow with the folds.
    let affordable = ((count * predictors) as f64).max(1e7) / (order * order);
    let budget =
        if problem.iterations.is_some() { 0 } else { (affordable as usize).max(10).min(sets) };
    let has_batches = is_batched || matches!(request.penalties, Penalties::Path { .. });
    let keeps = has_batches && budget > 0 && fits((matrices + 2 * budget) as f64 * order * order);
    let keep = if keeps { budget / partitions.len().max(1) } else { 0 };
    let repeats = partitions.iter().map(|folds| KFold::new(problem, folds, None, keep, control));
    let mut repeats: Vec<KFold<'_>> = repeats.collect::<Result<_>>()?;
    repeats.extend(
        (!summaries.is_empty())
            .then(|| KFold::of_summaries(problem, summaries.to_vec(), keep, control)),
    );

    let job = match first_job {
        Some(job) => job,
        None => Job::settled(problem, request, repeats[0].total()?, whole_aim, control)?,
    };
    // Where each batch decomposes again, one finer batch usually suffices.
    let mut search = match budget {
        _ if budget == sets => job.search(CHEAP_TOLERANCE, 100),
        0 => job.search(DEAR_TOLERANCE, 100),
        _ => job.search(DEAR_TOLERANCE, 298),
    };
    if let Some(search) = search.as_mut().filter(|_| job.solver.has_cut_path()) {
        search.reach = search.reach.max(ITERATIVE_REACH);
    }
    job.score_rows(search, aim, |_, batch| {
        let curves =
            repeats.iter_mut().enumerate().map(|(k, folds)| Ok(scores(&folds.losses(batch(k))?)));
        Ok(average(&curves.collect::<Result<Vec<_>>>()?))
    })
}

fn by_leave_one_out(job: Job<'_>) -> Result<Validation> {
    let (problem, control) = (job.problem, job.control);
    let total = job.summary.moments.clone();
    let (count, predictors, responses) = problem.shape();
    let order = count.min(predictors);
    control.plan((3 * count * order * (order + (1 + responses) * job.path.len())) as f64);
    let search = job.search(CHEAP_TOLERANCE, 100);
    job.score_rows(search, Aim::Path, |solver, batch| {
        Ok(scores(&leave_one_out::losses(problem, solver, &total, batch(0), control)?))
    })
}

fn by_criterion(mut job: Job<'_>, criterion: Criterion) -> Result<Validation> {
    let mut search = job.request.search(1e-13, 100);
    // Criteria built on the RSS collapse near interpolation.
    let (count, predictors, responses) = job.problem.shape();
    let may_collapse = criterion != Criterion::Reml && 10 * predictors >= 9 * count;
    let cap = lambda_for(0.9 * (count - 1) as f64, &job.solver).ok();
    let cap = cap.filter(|&cap| may_collapse && job.path[job.path.len() - 1] < cap);
    if let Some((cap, search)) = cap.zip(search.as_mut()) {
        job.path = log_spaced(job.path[0], cap, job.path.len());
        search.reach = 1.0;
    }
    if let Some(search) = search.as_mut().filter(|_| job.request.is_per_response) {
        search.tolerance = CHEAP_TOLERANCE;
    }
    let at = |&lambda: &f64| -> Vec<Score> {
        let values = criterion.values(&job.solver, &job.summary.units, lambda);
        values
            .chunks(job.pooled())
            .map(|values| Score { mean: values.iter().sum(), error: f64::NAN })
            .collect()
    };
    let evaluate = |lambdas: &[f64], _: &[_]| Ok(lambdas.iter().flat_map(at).collect());
    let curve = job.request.curve(&job.path, search, (0, responses), evaluate)?;
    job.conclude(curve)
}

impl<'a> Job<'a> {
    fn new(
        problem: &'a Problem<'a>,
        request: &'a Request<'a>,
        summary: Summary,
        aim: Aim,
        control: &'a Control,
    ) -> Result<Self> {
        let mut solver = problem.solver(&summary, aim, control)?;
        let path = resolve(&request.penalties, &mut solver)?;
        Ok(Self { problem, request, summary, solver, path, control })
    }

    /// Also settles the route that the full fit will need, before any folds are paid for.
    fn settled(
        problem: &'a Problem<'a>,
        request: &'a Request<'a>,
        summary: Summary,
        aim: Aim,
        control: &'a Control,
    ) -> Result<Self> {
        let settle = |summary: Summary| {
            let mut job = Self::new(problem, request, summary, aim, control)?;
            job.solver.degrees_of_freedom(&job.path[job.path.len() - 1..])?;
            Ok(job)
        };
        // Only this fit needs the exact rank. Folds that can be refined keep their cross-products.
        let folds_can_refine = Solver::can_use_rows(&summary)
            && summary.form == Form::Cross
            && !problem.prefers_iteration();
        match settle(summary) {
            Err(Error::Inexact) if folds_can_refine => {
                settle(problem.summary_as(Form::Factor, control)?)
            }
            outcome => outcome,
        }
    }

    /// Iterates on each partition's folds; `None` unless all converge within their budgets.
    fn in_lockstep(
        &self,
        partitions: &'a [Folds],
        budgets: &[usize],
    ) -> Result<Option<Vec<Lockstep<'a>>>> {
        let is_searched = matches!(self.request.penalties, Penalties::Path { min_ratio: None, .. });
        let least = if is_searched { 0.0 } else { self.path[self.path.len() - 1] };
        if !self.solver.suits_iteration(least) {
            return Ok(None);
        }
        let run = |(folds, &budget)| {
            Lockstep::new(self.problem, folds, least, budget, self.control).transpose()
        };
        partitions.iter().zip(budgets).map(run).collect::<Option<Result<_>>>().transpose()
    }

    fn pooled(&self) -> usize {
        if self.request.is_per_response { 1 } else { self.solver.basis.responses() }
    }

    /// Each response's own minimum adds penalties for all, so those are refined no more than promised.
    fn search(&self, tolerance: f64, first_batch: usize) -> Option<Search> {
        let is_dear = self.request.is_per_response || self.path.len() > self.problem.batch_size();
        self.request.search(if is_dear { DEAR_TOLERANCE } else { tolerance }, first_batch)
    }

    /// Scores the path by held-out rows. `evaluate` is given each repeat's batch.
    fn score_rows(
        mut self,
        search: Option<Search>,
        aim: Aim,
        mut evaluate: impl for<'b> FnMut(
            &mut Solver<'a>,
            &dyn Fn(usize) -> Batch<'b>,
        ) -> Result<Vec<Score>>,
    ) -> Result<Validation> {
        let (measure, pooled, size) =
            (self.request.measure, self.pooled(), self.problem.batch_size());
        let (_, predictors, responses) = self.problem.shape();
        let nrows = self.problem.data.as_ref().map_or(0, |data| data.x.nrows());
        let mut curve = self.request.curve(
            &self.path,
            search,
            (nrows, responses),
            |lambdas, predictions| {
                let mut curve = Vec::new();
                for (position, lambdas) in lambdas.chunks(size).enumerate() {
                    let kept = |k: usize| {
                        predictions.get(k).map(|kept| (kept, position * size * responses))
                    };
                    curve.extend(evaluate(&mut self.solver, &|k| Batch {
                        lambdas,
                        aim,
                        measure,
                        pooled,
                        predictions: kept(k),
                    })?);
                }
                Ok(curve)
            },
        )?;
        let unit = self.summary.units.columns[predictors];
        let in_data_units =
            |value: f64| value / unit / if measure == Measure::Absolute { 1.0 } else { unit };
        for score in &mut curve.scores {
            *score = Score { mean: in_data_units(score.mean), error: in_data_units(score.error) };
        }
        self.conclude(curve)
    }

    fn conclude(mut self, curve: Curve) -> Result<Validation> {
        let fit = finish(
            self.problem,
            &mut self.solver,
            self.summary,
            curve.lambdas.clone(),
            self.control,
        )?;
        Ok(Validation { fit, curve })
    }
}
