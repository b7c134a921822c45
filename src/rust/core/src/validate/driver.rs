//! K-fold validation: by iterating on all the folds together where that is cheaper and converges,
//! and otherwise with a solver for each.

use super::least_squares::{CHEAP_TOLERANCE, DEAR_TOLERANCE, Job};
use crate::data::split::Folds;
use crate::data::summary::{Form, Summary};
use crate::error::{Error, Result};
use crate::penalty::path::{Grid, PathEnd};
use crate::runtime::control::Control;
use crate::runtime::memory::fits;
use crate::solve::krylov::lockstep::{self, Lockstep};
use crate::solve::least_squares::fit::aim_for;
use crate::solve::least_squares::splits::{KFold, folds_in_flight};
use crate::solve::least_squares::training::{Aim, Solver};
use crate::solve::problem::Problem;
use crate::validate::curve::{average, scores};
use crate::validate::{Request, Scheme, Validation};

/// How far below a path that a budget cut short the search may go.
const ITERATIVE_REACH: f64 = 1e-4;
/// From this ratio of squared column norms a decomposition takes Jacobi's method, which is too slow to
/// fall back on for the sake of penalties below the path.
const GRADED: f64 = 1e8;

struct Plan<'a> {
    problem: &'a Problem<'a>,
    request: &'a Request<'a>,
    /// Each repeat's folds; or, where the rows cannot be read again, each fold's summary.
    partitions: Vec<Folds>,
    summaries: &'a [Summary],
    /// The number of training sets, and what each is asked for.
    sets: usize,
    aim: Aim,
    /// Whether the penalties are too many to solve at once.
    is_batched: bool,
    control: &'a Control,
}

pub fn by_folds(
    problem: &Problem<'_>,
    request: &Request<'_>,
    control: &Control,
) -> Result<Validation> {
    let plan = Plan::new(problem, request, control)?;
    plan.announce()?;
    let Some(budgets) = plan.step_budgets() else { return plan.by_solvers(None) };
    let job = plan.job(problem.summary(control)?)?;
    let Some(repeats) = plan.iterate(&job, &budgets)? else {
        plan.announce()?;
        return plan.by_solvers(Some(job));
    };
    let search = job.search(CHEAP_TOLERANCE, 100);
    job.score_rows(search, plan.aim, |_, batch| {
        let curve = |(k, folds): (usize, &Lockstep<'_>)| scores(&folds.losses(batch(k), control));
        Ok(average(&repeats.iter().enumerate().map(curve).collect::<Vec<_>>()))
    })
}

impl<'a> Plan<'a> {
    fn new(
        problem: &'a Problem<'a>,
        request: &'a Request<'a>,
        control: &'a Control,
    ) -> Result<Self> {
        let (labels, summaries): (&[&[i32]], &[Summary]) = match &request.scheme {
            Scheme::KFold(labels) => (labels, &[]),
            Scheme::Summarised(summaries) => (&[], summaries),
            _ => unreachable!("the scheme has folds"),
        };
        let partitions = labels.iter().map(|labels| Ok(Folds::new(labels, problem.rows()?)));
        let partitions: Vec<Folds> = partitions.collect::<Result<_>>()?;
        let sets = summaries.len() + partitions.iter().map(|folds| folds.held).sum::<usize>();
        let is_batched = request.penalties.count() > problem.batch_size();
        let aim = match aim_for(problem, &request.penalties) {
            Aim::Spectrum if !is_batched => Aim::Path,
            aim => aim,
        };
        Ok(Self { problem, request, partitions, summaries, sets, aim, is_batched, control })
    }

    /// The square matrices held at once, besides the solvers that are kept.
    fn matrices(&self) -> usize {
        let (count, predictors, _) = self.problem.shape();
        let leaves =
            if self.problem.model.is_wide(count) { 0 } else { 2 * count / predictors.max(1) };
        let in_flight = folds_in_flight(self.problem).min(self.sets);
        4 + 3 * in_flight + 2 * self.sets.min(self.partitions.len() * leaves)
    }

    fn announce(&self) -> Result<()> {
        let models = self.request.penalties.count();
        self.problem.plan(self.aim, self.sets + 1, self.matrices(), models, self.control)
    }

    /// The fit on all the rows, whose route is settled before any folds are paid for.
    fn job(&self, summary: Summary) -> Result<Job<'a>> {
        let Self { problem, request, control, .. } = *self;
        let settle = |summary: Summary| {
            let mut job =
                Job::new(problem, request, summary, aim_for(problem, &request.penalties), control)?;
            job.solver.degrees_of_freedom(&[job.path.last()])?;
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

    /// The steps that each repeat may take in lockstep, if that is worth trying.
    fn step_budgets(&self) -> Option<Vec<usize>> {
        let data = self.problem.data.as_ref()?;
        // Rows of zero weight are in no run's products, so none could predict them.
        if self.request.keeps_predictions && data.rows.len() < data.x.nrows() {
            return None;
        }
        self.partitions
            .iter()
            .map(|folds| lockstep::budget(self.problem, folds, self.aim))
            .collect()
    }

    /// `None` unless every repeat converges within its budget.
    fn iterate(&self, job: &Job<'_>, budgets: &[usize]) -> Result<Option<Vec<Lockstep<'_>>>> {
        let least = if self.problem.chooses_penalties { 0.0 } else { job.path.last() };
        if !job.solver.suits_iteration(least) {
            return Ok(None);
        }
        let run = |(folds, &budget)| {
            Lockstep::new(self.problem, folds, least, budget, self.control).transpose()
        };
        self.partitions.iter().zip(budgets).map(run).collect::<Option<Result<_>>>().transpose()
    }

    /// How many solvers could be kept for later batches: a number that does not grow with the folds.
    fn affordable_solvers(&self) -> usize {
        let (count, predictors, _) = self.problem.shape();
        let affordable = ((count * predictors) as f64).max(1e7) / self.problem.order().powi(2);
        if self.problem.iterations.is_some() {
            0
        } else {
            (affordable as usize).max(10).min(self.sets)
        }
    }

    fn by_solvers(&self, job: Option<Job<'a>>) -> Result<Validation> {
        let (problem, control, affordable) =
            (self.problem, self.control, self.affordable_solvers());
        let has_batches = self.is_batched || matches!(self.request.penalties, Grid::Path { .. });
        let doubles = (self.matrices() + 2 * affordable) as f64 * problem.order().powi(2);
        let keeps = has_batches && affordable > 0 && fits(doubles);
        let keep = if keeps { affordable / self.partitions.len().max(1) } else { 0 };
        let mut repeats: Vec<KFold<'_>> = match self.summaries {
            [] => self
                .partitions
                .iter()
                .map(|folds| KFold::new(problem, folds, None, keep, control))
                .collect::<Result<_>>()?,
            summaries => vec![KFold::of_summaries(problem, summaries.to_vec(), keep, control)],
        };
        let job = job.map_or_else(|| self.job(repeats[0].total()?), Ok)?;
        // Where each batch decomposes again, one finer batch usually suffices.
        let mut search = match affordable {
            _ if affordable == self.sets => job.search(CHEAP_TOLERANCE, 100),
            0 => job.search(DEAR_TOLERANCE, 100),
            _ => job.search(DEAR_TOLERANCE, 298),
        };
        if let Some(search) = &mut search {
            let reach = if job.path.end == PathEnd::Budget { ITERATIVE_REACH } else { 0.0 };
            search.floor = search.floor.max(reach * job.path.last()).max(problem.least_penalty);
            let scaling = &job.solver.basis.scaling;
            let is_graded = scaling.trace() > GRADED * scaling.least_squared_norm();
            search.survives_failure = is_graded || !problem.has_fallback();
        }
        job.score_rows(search, self.aim, |_, batch| {
            let curve = |(k, folds): (usize, &mut KFold<'_>)| Ok(scores(&folds.losses(batch(k))?));
            Ok(average(&repeats.iter_mut().enumerate().map(curve).collect::<Result<Vec<_>>>()?))
        })
    }
}
