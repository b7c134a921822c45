//! Coefficient paths by penalised likelihood.

use super::continuation::{Continuation, WarmStarts};
use super::hessian::HessianForm;
use super::setup::prepare;
use crate::data::Data;
use crate::data::summary::{Form, Summary};
use crate::design::coefficients::{Coefficients, Fit};
use crate::error::Result;
use crate::family::Family;
use crate::penalty::path::{Grid, Path};
use crate::runtime::control::Control;
use crate::runtime::memory::{require, zeros};
use crate::solve::problem::Problem;
use rayon::prelude::*;

/// The copies of a path's coefficients that exist while the fit is put together.
const COEFFICIENT_COPIES: f64 = 5.0;

/// `problem` describes the predictors, with a response of zeros: its summaries give the scales, and
/// its solver the spectrum. Given penalties must decrease.
pub fn fit(
    problem: Problem<'_>,
    family: &dyn Family,
    penalties: &Grid,
    control: &Control,
) -> Result<Fit> {
    problem.solving_for(penalties).settle(|problem| {
        let (mut whole, path) = Whole::new(problem, family, penalties, 1, control)?;
        whole.finish(path.lambdas)
    })
}

/// The fit on all the rows.
pub(crate) struct Whole<'a> {
    pub problem: &'a Problem<'a>,
    pub data: &'a Data<'a>,
    pub family: &'a dyn Family,
    pub continuation: Continuation<'a>,
    summary: Summary,
    /// Every solution found, for the fit to be assembled from.
    solutions: Vec<(f64, Vec<f64>)>,
    /// The numbers that the coefficients will take.
    pub coefficients: f64,
    pub control: &'a Control,
}

impl<'a> Whole<'a> {
    /// Also gives the penalties as numbers. `sets` is the number of training sets to come.
    pub fn new(
        problem: &'a Problem<'a>,
        family: &'a dyn Family,
        penalties: &Grid,
        sets: usize,
        control: &'a Control,
    ) -> Result<(Self, Path)> {
        let data = problem.rows()?;
        let (count, predictors, _) = problem.shape();
        let models = (family.outputs() * penalties.count()) as f64;
        let coefficients = COEFFICIENT_COPIES * predictors as f64 * models;
        require(coefficients);
        let summary = problem.summary_as(Form::Diagonal, control)?;
        let (continuation, path) = prepare(problem, family, &summary, penalties, control)?;
        require(coefficients + continuation.footprint(family, penalties.count()));
        let row_cost = continuation.coordinates.design.row_cost();
        control.plan(sets as f64 * 8.0 * models * (count * (4 * row_cost + 40)) as f64);
        let solutions = Vec::new();
        Ok((
            Self { problem, data, family, continuation, summary, solutions, coefficients, control },
            path,
        ))
    }

    pub fn batch_size(&self) -> usize {
        self.continuation.batch_size(self.family)
    }

    pub fn solve(&mut self, lambdas: &[f64]) -> Result<(Vec<Vec<f64>>, WarmStarts)> {
        let (solutions, warm_starts) = self.continuation.solve(lambdas)?;
        for (&lambda, solution) in lambdas.iter().zip(&solutions) {
            if lambda == 0.0 || self.solutions.is_empty() {
                self.continuation.check_exists(solution, lambda)?;
            }
            self.solutions.push((lambda, solution.clone()));
        }
        Ok((solutions, warm_starts))
    }

    pub fn finish(&mut self, lambdas: Vec<f64>) -> Result<Fit> {
        let find = |solutions: &[(f64, Vec<f64>)], lambda: f64| {
            solutions.iter().position(|(at, _)| *at == lambda)
        };
        let unsolved: Vec<f64> = lambdas
            .iter()
            .copied()
            .filter(|&lambda| find(&self.solutions, lambda).is_none())
            .collect();
        for batch in unsolved.chunks(self.batch_size()) {
            self.solve(batch)?;
        }
        let solution = |&lambda: &f64| {
            self.solutions[find(&self.solutions, lambda).expect("it was solved")].1.clone()
        };
        let solutions: Vec<Vec<f64>> = lambdas.iter().map(solution).collect();
        let continuation = &self.continuation;
        let coefficients = models(continuation, self.family, &solutions, self.data, self.control)?;

        let explained = |loss: f64| {
            if continuation.null_loss > 0.0 { 1.0 - loss / continuation.null_loss } else { 0.0 }
        };
        let scaling = continuation.coordinates.scaling();
        Ok(Fit {
            coefficients: Some(coefficients),
            degrees_of_freedom: self.degrees_of_freedom(&lambdas, &solutions),
            explained: solutions
                .chunks(self.batch_size())
                .flat_map(|batch| continuation.losses(batch))
                .map(explained)
                .collect(),
            null_deviance: 2.0 * continuation.null_loss / self.summary.units.weight,
            full_rank: (scaling.penalised + scaling.free.len()) * self.family.outputs(),
            summary: self.summary.clone(),
            lambdas,
        })
    }

    /// `tr (H + P)⁻¹ H` less the intercepts. Each takes a Hessian, so a large path goes without.
    fn degrees_of_freedom(&self, lambdas: &[f64], solutions: &[Vec<f64>]) -> Vec<f64> {
        let (continuation, outputs) = (&self.continuation, self.family.outputs());
        let design = &continuation.coordinates.design;
        let order = design.ncols() * outputs;
        let cost = lambdas.len() * (design.nrows() + order) * order * order;
        let is_dear = continuation.shape != HessianForm::Full
            || (lambdas.len() > 1 && order > 16 && cost > 300_000_000);
        let rank = (order - continuation.coordinates.intercept * outputs) as f64;
        let df = |(&lambda, solution): (&f64, &Vec<f64>)| {
            // Dependent columns are fitted as their principal components, where those can be found.
            if lambda == 0.0
                && (continuation.shape == HessianForm::Full
                    || !continuation.coordinates.is_shareable())
            {
                return rank;
            } else if is_dear {
                return f64::NAN;
            }
            let hessian = continuation.hessian(
                HessianForm::Full,
                continuation.eta(std::slice::from_ref(solution)).as_ref(),
            );
            let penalty = continuation.penalty(lambda);
            let diagonal =
                hessian.invert(&penalty, self.control).cholesky().inverse_diagonal(self.control);
            let is_penalised =
                |k: &usize| k % design.ncols() >= continuation.coordinates.unpenalised;
            let shrunk: f64 = (0..order)
                .filter(is_penalised)
                .map(|k| penalty[k % penalty.len()] * diagonal[k])
                .sum();
            (rank - shrunk).max(0.0)
        };
        lambdas.par_iter().zip(solutions).map(df).collect()
    }
}

/// Solutions as users see them: for each class, on the scale of the data.
pub(crate) fn models(
    continuation: &Continuation<'_>,
    family: &dyn Family,
    solutions: &[Vec<f64>],
    data: &Data<'_>,
    control: &Control,
) -> Result<Coefficients> {
    let (theta, presentation) = (continuation.as_columns(solutions), family.presentation());
    let (outputs, shown) = presentation.shape();
    let mut presented = zeros(theta.nrows(), solutions.len() * shown);
    for k in 0..solutions.len() {
        presented
            .subcols_mut(k * shown, shown)
            .copy_from(theta.subcols(k * outputs, outputs) * &presentation);
    }
    let mut models = continuation.coordinates.restore(presented.as_ref(), data.x.ncols(), control);
    if !family.is_rowwise() {
        // A model without an intercept is reported for uncentred columns.
        models.intercepts.fill(0.0);
    }
    models.undo(&data.units)?;
    Ok(models)
}
