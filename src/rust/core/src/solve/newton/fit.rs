//! Newton's method on all the rows.

use super::continuation::{Continuation, Parameters, WarmStart};
use super::setup::prepare;
use crate::data::summary::{Form, Summary};
use crate::penalty::path::{Grid, Path, PathEnd};
use crate::runtime::memory::require;
use crate::runtime::parallel::map_bounded;
use crate::solve::attempt::{Attempt, separation};
use crate::solve::plan::Components;
use crate::solve::plan::cost::HessianForm;
use crate::solve::plan::job::Job;
use crate::solve::solver::{Effort, Fit, PathSolver};
use rayon::prelude::*;

/// Under separation the fit never stops changing, so a search ends this far below the default path.
/// It ends sooner where an iteration would be too slow, or tiny gradients would lose their digits.
const REACH: f64 = 1e-10;
const SHORT_REACH: f64 = 1e-6;
/// Each penalty's degrees of freedom take a Hessian. A path goes without them past this order, if they
/// would take more than so many multiplications.
const DEGREES_LIMIT: (usize, usize) = (16, 300_000_000);

pub struct NewtonFit<'a> {
    pub job: Job<'a>,
    pub continuation: Continuation<'a>,
    summary: Summary,
    path: Path,
    /// Every solution found, for the fit to be assembled from.
    solutions: Vec<(f64, Parameters)>,
}

impl<'a> NewtonFit<'a> {
    pub fn new(mut job: Job<'a>, components: Components, grid: &Grid) -> Attempt<Self> {
        let summary = job.summary_as(Form::Diagonal)?;
        let (continuation, path) = prepare(&job, components, &summary, grid)?;
        require(job.route.memory + continuation.batch_memory(grid.count()));
        Ok(Self { job, continuation, summary, path, solutions: Vec::new() })
    }

    /// For a search that goes at most `reach` below the path, and otherwise as far as is safe.
    pub fn effort(&self, reach: Option<f64>) -> Effort {
        let is_limited = self.path.end == PathEnd::Budget
            || self.continuation.form != HessianForm::Full
            || !self.continuation.family.is_rowwise();
        let reach = reach.unwrap_or(if is_limited { SHORT_REACH } else { REACH });
        let floor = self.job.least_lambda.max(reach * self.path.last());
        Effort { floor, ..Effort::ITERATIVE }
    }

    fn solution(&self, lambda: f64) -> Option<&Parameters> {
        self.solutions.iter().find(|(at, _)| *at == lambda).map(|(_, theta)| theta)
    }

    /// `tr (H + P)⁻¹ H` less the intercepts.
    fn degrees_of_freedom(&self, lambdas: &[f64], solutions: &[Parameters]) -> Vec<f64> {
        let (continuation, control) = (&self.continuation, self.job.control);
        let (coordinates, outputs) = (&continuation.coordinates, continuation.family.outputs());
        let (dimension, is_full) =
            (coordinates.design.ncols(), continuation.form == HessianForm::Full);
        let order = dimension * outputs;
        let cost = lambdas.len() * (coordinates.design.nrows() + order) * order * order;
        let is_too_long = lambdas.len() > 1 && order > DEGREES_LIMIT.0 && cost > DEGREES_LIMIT.1;
        let rank = (order - coordinates.intercept * outputs) as f64;
        let df = |(&lambda, solution): (&f64, &Parameters)| {
            // Dependent columns are fitted as their principal components, where those can be found.
            if lambda == 0.0 && (is_full || coordinates.are_principal()) {
                return rank;
            } else if !is_full || is_too_long {
                return f64::NAN;
            }
            let (eta, penalty) =
                (continuation.eta(std::slice::from_ref(solution)), continuation.penalty(lambda));
            let inverse = continuation.information(eta.as_ref()).invert(&penalty, control);
            let diagonal = inverse.cholesky().inverse_diagonal(control);
            let penalised = |output| penalty.iter().zip(output).skip(coordinates.unpenalised);
            let outputs = diagonal.chunks(dimension.max(1));
            let shrunk: f64 = outputs.flat_map(penalised).map(|(a, b): (&f64, &f64)| a * b).sum();
            (rank - shrunk).max(0.0)
        };
        lambdas.par_iter().zip(solutions).map(df).collect()
    }
}

impl PathSolver for NewtonFit<'_> {
    /// The optimum at each penalty.
    type Shared = Vec<WarmStart>;

    fn path(&self) -> &Path {
        &self.path
    }

    fn batch_size(&self) -> usize {
        self.continuation.batch_size()
    }

    fn warm_start(&mut self, lambdas: &[f64]) -> Attempt<Vec<WarmStart>> {
        let optima = self.continuation.solve(lambdas)?;
        let valid = |(&lambda, optimum): (&f64, &WarmStart)| {
            self.continuation.within_range(optimum.theta.clone(), lambda)
        };
        let solutions =
            map_bounded(lambdas.iter().zip(&optima), rayon::current_num_threads(), &valid)?;
        for ((&lambda, optimum), solution) in lambdas.iter().zip(&optima).zip(solutions) {
            let needs_check = lambda == 0.0 || self.solutions.is_empty();
            if needs_check && let Some(step) = self.continuation.separation(&optimum.theta, lambda)
            {
                let slopes = self.continuation.models(&self.job, &[step])?.slopes;
                let Summary { moments, units, .. } = &self.summary;
                let effect =
                    |j: usize| slopes.row(j).norm_l2() * moments.norm(j, true) / units.columns[j];
                return Err(separation(lambda, (0..slopes.nrows()).map(effect).collect()));
            }
            self.solutions.push((lambda, solution));
        }
        Ok(optima)
    }

    fn finish(mut self, lambdas: Vec<f64>) -> Attempt<Fit> {
        let unsolved: Vec<f64> =
            lambdas.iter().copied().filter(|&lambda| self.solution(lambda).is_none()).collect();
        for batch in unsolved.chunks(self.batch_size()) {
            self.warm_start(batch)?;
        }
        let solution = |&lambda: &f64| self.solution(lambda).expect("it was solved").clone();
        let solutions: Vec<Parameters> = lambdas.iter().map(solution).collect();
        let continuation = &self.continuation;
        let (null_loss, scaling) = (continuation.null_loss, continuation.coordinates.scaling());
        let losses =
            solutions.chunks(self.batch_size()).flat_map(|batch| continuation.losses(batch));
        let columns =
            if continuation.coordinates.are_principal() { "components" } else { "columns" };
        Ok(Fit {
            coefficients: Some(continuation.models(&self.job, &solutions)?),
            degrees_of_freedom: self.degrees_of_freedom(&lambdas, &solutions),
            explained: losses
                .map(|loss| if null_loss > 0.0 { 1.0 - loss / null_loss } else { 0.0 })
                .collect(),
            null_deviance: 2.0 * null_loss / self.summary.units.weight,
            full_rank: (scaling.penalised.len() + scaling.unpenalised.len())
                * continuation.family.outputs(),
            route: vec!["newton", columns, continuation.form.name()],
            summary: self.summary,
            lambdas,
        })
    }
}
