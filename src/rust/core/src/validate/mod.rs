//! Choosing the penalty: a loss curve by any scheme, its minimum, and the fit to all the rows.

pub mod blocks;
pub mod criteria;
pub mod curve;
pub mod dispersion;
mod driver;
mod laplace;
mod leave_one_out;
mod one_step;
mod path;
pub mod search;
mod small_splits;
pub mod splits;

use crate::data::split::Resampling;
use crate::error::Result;
use crate::family::measure::Measure;
use crate::penalty::path::Grid;
use crate::runtime::control::Control;
use crate::solve::active_set::splits as active_set;
use crate::solve::attempt::Attempt;
use crate::solve::least_squares::fit::LeastSquaresFit;
use crate::solve::least_squares::splits as least_squares;
use crate::solve::newton::chunked::ChunkedFit;
use crate::solve::newton::chunked::splits::ChunkedSplits;
use crate::solve::newton::fit::NewtonFit;
use crate::solve::newton::splits::NewtonSplits;
use crate::solve::plan::job::Job;
use crate::solve::plan::{Goal, Method, Plan};
use crate::solve::problem::Problem;
use crate::solve::solver::Fit;
use criteria::Criterion;
use dispersion::Dispersion;
use driver::cross_validate;
use faer::Mat;
use path::Scorer;
use search::ScoredPath;
use small_splits::WithSmallSplits;

pub enum Scheme {
    /// Refits on each training set. The curves of several resamplings are averaged.
    Splits(Vec<Resampling>),
    /// In closed form for least squares, and otherwise by one Newton step.
    LeaveOneOut,
    /// For least squares; or REML for a likelihood of one output.
    Criterion(Criterion),
}

pub struct Request {
    pub scheme: Scheme,
    pub measure: Measure,
    /// For least squares: whether each response has its own curve, in place of their sum.
    pub is_per_response: bool,
    /// For REML.
    pub dispersion: Dispersion,
    pub grid: Grid,
    pub keeps_predictions: bool,
}

impl Request {
    fn goal(&self) -> Goal<'_> {
        let grid = &self.grid;
        match &self.scheme {
            Scheme::Splits(resamplings) => Goal::Splits { grid, resamplings },
            Scheme::LeaveOneOut => Goal::LeaveOneOut(grid),
            Scheme::Criterion(Criterion::Reml) => Goal::Reml(grid),
            Scheme::Criterion(_) => Goal::Criterion(grid),
        }
    }
}

pub struct Validation {
    pub fit: Fit,
    pub curve: ScoredPath,
    pub left_out: LeftOut,
    /// After REML: for each penalty, and within it each response.
    pub dispersions: Vec<f64>,
    /// Held-out predictions for each resampling, where they were asked for.
    pub predictions: Vec<Mat<f64>>,
}

/// What could not be scored, over all the resamplings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LeftOut {
    /// Test rows of a class that their training set lacks.
    pub rows: usize,
    /// Splits in which the measure is undefined.
    pub splits: usize,
}

/// Scores decreasing penalties; a default path gains the best penalty of all.
pub fn validate(problem: &Problem<'_>, request: &Request, control: &Control) -> Result<Validation> {
    let scorer = Scorer::new(problem, request);
    Plan::new(problem, request.goal()).run(problem, control, |job| attempt(job, scorer))
}

fn attempt<'a>(job: Job<'a>, scorer: Scorer<'a>) -> Attempt<Validation> {
    let Request { scheme, grid, .. } = scorer.request;
    match (scheme, job.route.method) {
        (Scheme::Splits(resamplings), Method::Newton(components)) => {
            let full = NewtonFit::new(job, components, grid)?;
            let (solvers, effort) = NewtonSplits::for_each(&full, resamplings)?;
            let solvers = WithSmallSplits::each(&full.job, solvers);
            cross_validate(scorer, full, &solvers, effort)
        }
        (Scheme::Splits(resamplings), Method::Direct | Method::Krylov { .. }) => {
            let (full, solvers, effort) = least_squares::prepare(job, grid, resamplings)?;
            cross_validate(scorer, full, &solvers, effort)
        }
        (Scheme::Splits(resamplings), Method::ActiveSet { .. }) => {
            let (full, solvers) = active_set::prepare(job, grid, resamplings)?;
            let (solvers, effort) =
                (WithSmallSplits::each(&full.trainer.job, solvers), full.effort());
            cross_validate(scorer, full, &solvers, effort)
        }
        (Scheme::Splits(resamplings), Method::ChunkedNewton) => {
            let full = ChunkedFit::new(job, grid, Some(&resamplings[0]))?;
            let effort = full.effort();
            cross_validate(scorer, full, &[ChunkedSplits(&resamplings[0])], effort)
        }
        (_, Method::ActiveSet { .. } | Method::ChunkedNewton) => {
            panic!(
                "the caller refuses closed forms for an elastic net, and for a likelihood in chunks"
            )
        }
        (Scheme::LeaveOneOut, Method::Newton(components)) => {
            one_step::validate(scorer, NewtonFit::new(job, components, grid)?)
        }
        (Scheme::LeaveOneOut, Method::Direct | Method::Krylov { .. }) => {
            leave_one_out::validate(scorer, LeastSquaresFit::new(job, grid)?)
        }
        (Scheme::Criterion(Criterion::Reml), Method::Newton(components)) => {
            laplace::validate(scorer, NewtonFit::new(job, components, grid)?)
        }
        (Scheme::Criterion(_), Method::Newton(_)) => {
            panic!("the caller refuses the other criteria for a likelihood")
        }
        (Scheme::Criterion(criterion), Method::Direct | Method::Krylov { .. }) => {
            criterion.validate(scorer, LeastSquaresFit::new(job, grid)?)
        }
    }
}
