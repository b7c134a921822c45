//! Choosing the penalty: a loss curve by any scheme, its minimum, and the fit on all the rows.

use super::criteria::Criterion;
use super::driver::by_folds;
use super::leave_one_out;
use crate::data::summary::Summary;
use crate::error::{Error, Result};
use crate::family::gaussian::Batch;
use crate::penalty::path::{Path, PathEnd};
use crate::runtime::control::Control;
use crate::solve::least_squares::fit::{finish, lambda_for, resolve};
use crate::solve::least_squares::training::{Aim, Solver};
use crate::solve::problem::Problem;
use crate::validate::curve::{Score, scores};
use crate::validate::search::Search;
use crate::validate::{Curve, Measure, Request, Scheme, Validation};

/// The relative gain worth another batch of penalties, where that is cheap and where it is not.
pub const CHEAP_TOLERANCE: f64 = 1e-5;
pub const DEAR_TOLERANCE: f64 = 5e-4;

/// Scores decreasing penalties; a default path gains the best penalty of all.
pub fn validate(
    problem: Problem<'_>,
    request: &Request<'_>,
    control: &Control,
) -> Result<Validation> {
    let problem = problem.solving_for(&request.penalties);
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

pub struct Job<'a> {
    pub problem: &'a Problem<'a>,
    pub request: &'a Request<'a>,
    pub summary: Summary,
    pub solver: Solver<'a>,
    pub path: Path,
    pub control: &'a Control,
}

fn by_leave_one_out(job: Job<'_>) -> Result<Validation> {
    let (problem, control) = (job.problem, job.control);
    let total = job.summary.moments.clone();
    let (count, predictors, responses) = problem.shape();
    let order = count.min(predictors);
    control.plan((3 * count * order * (order + (1 + responses) * job.path.lambdas.len())) as f64);
    let search = job.search(CHEAP_TOLERANCE, 100);
    job.score_rows(search, Aim::Path, |solver, batch| {
        Ok(scores(&leave_one_out::losses(problem, solver, &total, batch(0), control)?))
    })
}

fn by_criterion(mut job: Job<'_>, criterion: Criterion) -> Result<Validation> {
    let mut search = job.request.search(&job.path, 1e-13, 100);
    // Criteria built on the RSS collapse near interpolation.
    let (count, predictors, responses) = job.problem.shape();
    let may_collapse = criterion != Criterion::Reml && 10 * predictors >= 9 * count;
    let cap = lambda_for(0.9 * (count - 1) as f64, &job.solver).ok();
    let cap = cap.filter(|&cap| may_collapse && job.path.last() < cap);
    if let Some((cap, search)) = cap.zip(search.as_mut()) {
        job.path =
            Path { end: PathEnd::Complete, ..job.path }.ending_by(cap, PathEnd::Interpolation);
        search.floor = cap;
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
    pub fn new(
        problem: &'a Problem<'a>,
        request: &'a Request<'a>,
        summary: Summary,
        aim: Aim,
        control: &'a Control,
    ) -> Result<Self> {
        let mut solver = problem.solver(&summary, aim, control)?;
        let path = resolve(problem, &request.penalties, &mut solver)?;
        Ok(Self { problem, request, summary, solver, path, control })
    }

    fn pooled(&self) -> usize {
        if self.request.is_per_response { 1 } else { self.solver.basis.responses() }
    }

    /// Each response's own minimum adds penalties for all, so those are refined no more than promised.
    pub fn search(&self, tolerance: f64, first_batch: usize) -> Option<Search> {
        let is_dear =
            self.request.is_per_response || self.path.lambdas.len() > self.problem.batch_size();
        self.request.search(
            &self.path,
            if is_dear { DEAR_TOLERANCE } else { tolerance },
            first_batch,
        )
    }

    /// Scores the path by held-out rows. `evaluate` is given each repeat's batch.
    pub fn score_rows(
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
        for score in &mut curve.scored.scores {
            *score = Score { mean: in_data_units(score.mean), error: in_data_units(score.error) };
        }
        self.conclude(curve)
    }

    fn conclude(mut self, curve: Curve) -> Result<Validation> {
        // The losses of a response in extreme units may not survive the return to its own.
        let column = self.problem.model.predictors();
        let is_rescaled = self.summary.units.columns[column] != 1.0;
        if is_rescaled && !curve.scored.scores.iter().all(|score| score.mean.is_normal()) {
            return Err(Error::OutOfRange { column });
        }
        let fit = finish(
            self.problem,
            &mut self.solver,
            self.summary,
            curve.scored.path.lambdas.clone(),
            self.control,
        )?;
        Ok(Validation { fit, curve })
    }
}
