//! The solvers, and the plan that chooses among them.

// Each module uses only those above it.
pub mod attempt;
pub mod batch;
pub mod source;

pub mod problem;
pub mod solver;

pub mod plan;

pub mod pass;

pub mod direct;

pub mod krylov;

pub mod least_squares;

pub mod newton;

pub mod active_set;

use crate::error::Result;
use crate::penalty::path::Grid;
use crate::runtime::control::Control;
use active_set::fit::ActiveSetFit;
use attempt::Attempt;
use least_squares::fit::LeastSquaresFit;
use newton::chunked::ChunkedFit;
use newton::fit::NewtonFit;
use plan::{Goal, Method, Plan};
use problem::Problem;
use solver::{Fit, PathSolver};

/// Fits a path to all the rows. Given penalties must decrease.
pub fn fit(problem: &Problem<'_>, grid: &Grid, control: &Control) -> Result<Fit> {
    fn whole_path(solver: impl PathSolver) -> Attempt<Fit> {
        let lambdas = solver.path().lambdas.clone();
        solver.finish(lambdas)
    }
    Plan::new(problem, Goal::Fit(grid)).run(problem, control, |job| match job.route.method {
        Method::Newton(components) => whole_path(NewtonFit::new(job, components, grid)?),
        Method::ChunkedNewton => whole_path(ChunkedFit::new(job, grid, None)?),
        Method::ActiveSet { .. } => whole_path(ActiveSetFit::alone(job, grid)?),
        Method::Direct | Method::Krylov { .. } => whole_path(LeastSquaresFit::new(job, grid)?),
    })
}
