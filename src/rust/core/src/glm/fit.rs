//! Coefficient paths by penalised likelihood.

use super::descent::MEMORY;
use super::family::Family;
use super::frame::Frame;
use super::hessian::Shape;
use super::trainer::{Guide, Trainer};
use crate::control::Control;
use crate::data::Data;
use crate::error::Result;
use crate::fit::{Coefficients, Fit};
use crate::gaussian::problem::{DIRECT_ORDER, Problem};
use crate::gaussian::solver::Aim;
use crate::memory::{require, zeros};
use crate::model::Route;
use crate::path::{END_MARGIN, Penalties, default_path};
use crate::scaling::Scaling;
use crate::summary::{Form, Summary};
use rayon::prelude::*;
use std::sync::Arc;

/// The least ratio of a penalty to the design's curvature for which the columns serve as they are.
const SAFE_PENALTY: f64 = 1e-12;
/// Where the spectrum is out of reach, the default path ends at this share of its mean.
const LARGE_PATH_END: f64 = 3e-2;

/// `problem` describes the predictors, with a response of zeros: its summaries give the scales, and
/// its solver the spectrum. Given penalties must decrease.
pub fn fit(
    problem: Problem<'_>,
    family: &dyn Family,
    penalties: &Penalties,
    control: &Control,
) -> Result<Fit> {
    problem.settle(|problem| {
        let (mut whole, path) = Whole::new(problem, family, penalties, 1, control)?;
        whole.finish(path)
    })
}

/// The fit on all the rows.
pub(super) struct Whole<'a> {
    pub problem: &'a Problem<'a>,
    pub data: &'a Data<'a>,
    pub family: &'a dyn Family,
    pub trainer: Trainer<'a>,
    summary: Summary,
    /// Every solution found, for the fit to be assembled from.
    solutions: Vec<(f64, Vec<f64>)>,
    pub control: &'a Control,
}

impl<'a> Whole<'a> {
    /// Also gives the penalties as numbers. `sets` is the number of training sets to come.
    pub fn new(
        problem: &'a Problem<'a>,
        family: &'a dyn Family,
        penalties: &Penalties,
        sets: usize,
        control: &'a Control,
    ) -> Result<(Self, Vec<f64>)> {
        let data = problem.rows()?;
        let (count, predictors, _) = problem.shape();
        let models = (family.outputs() * penalties.count()) as f64;
        let is_decomposable =
            problem.order() <= DIRECT_ORDER as f64 && problem.model.route != Route::Iterative;
        require(4.0 * predictors as f64 * models);
        let summary = problem.summary_as(Form::Diagonal, control)?;
        let intercept = problem.model.intercept && family.is_rowwise();
        let trainer = |frame: Frame<'a>| {
            let weights = data.rows.iter().map(|&row| data.weight(row)).collect();
            let per_lambda = frame.penalties(frame.scaling());
            Trainer::new(Arc::new(frame), per_lambda, weights, family, problem.model.route, control)
        };
        let principal = || -> Result<_> {
            let mut solver = problem.solver(&problem.summary(control)?, Aim::Spectrum, control)?;
            Ok((
                solver.path_ends()?,
                trainer(Frame::principal(solver, data, &[], intercept, control)),
            ))
        };
        let is_forced = matches!(problem.model.route, Route::Eigen | Route::Orthogonal);
        let is_principal = is_decomposable && (problem.model.is_wide(count) || is_forced);
        let (ends, mut chosen) = if is_principal {
            principal().map(|(ends, trainer)| (Some(ends), trainer))?
        } else {
            let scaling = Scaling::new(&problem.model, &summary, &summary.moments)?;
            (None, trainer(Frame::standardised(data, scaling, intercept, control)))
        };

        let path = match *penalties {
            Penalties::Given(ref lambdas) => lambdas.clone(),
            Penalties::DegreesOfFreedom(_) => {
                panic!("degrees of freedom are converted by the caller")
            }
            Penalties::Path { count, min_ratio } => {
                let spectral =
                    || problem.solver(&problem.summary(control)?, Aim::Path, control)?.path_ends();
                let (first, last) = match ends {
                    Some(ends) => ends,
                    None if is_decomposable => spectral()?,
                    None => {
                        let scaling = chosen.frame.scaling();
                        let trace = scaling.lambda(scaling.trace());
                        (
                            trace / END_MARGIN,
                            LARGE_PATH_END * trace / scaling.penalised.max(1) as f64,
                        )
                    }
                };
                default_path(
                    first * chosen.null_curvature,
                    last * chosen.null_curvature,
                    count,
                    min_ratio,
                )?
            }
        };
        if is_decomposable && !is_principal && path[path.len() - 1] < SAFE_PENALTY * chosen.swamping
        {
            drop(chosen);
            chosen = principal()?.1;
        }
        let design = &chosen.frame.design;
        control.plan(sets as f64 * 8.0 * models * (count * (4 * design.row_cost() + 40)) as f64);
        Ok((
            Self {
                problem,
                data,
                family,
                trainer: chosen,
                summary,
                solutions: Vec::new(),
                control,
            },
            path,
        ))
    }

    /// How many penalties are solved together: their preconditioners, their remembered steps and,
    /// where a loss needs all rows at once, their linear predictors must fit a fixed budget.
    pub fn batch_size(&self) -> usize {
        let (design, outputs) = (&self.trainer.frame.design, self.family.outputs());
        let rows = if self.family.is_rowwise() { 0 } else { 2 * design.nrows() };
        let steps = 2 * MEMORY * design.ncols() * outputs;
        (100_000_000 / (1 + self.trainer.shape.size(design.ncols(), outputs) / 2 + steps + rows))
            .clamp(8, 128)
            / 8
            * 8
    }

    pub fn solve(&mut self, lambdas: &[f64]) -> Result<(Vec<Vec<f64>>, Guide)> {
        let (solutions, guide) = self.trainer.solve(lambdas)?;
        for (&lambda, solution) in lambdas.iter().zip(&solutions) {
            if lambda == 0.0 || self.solutions.is_empty() {
                self.trainer.check_exists(solution, lambda)?;
            }
            self.solutions.push((lambda, solution.clone()));
        }
        Ok((solutions, guide))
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
        let trainer = &self.trainer;
        let coefficients = models(trainer, self.family, &solutions, self.data, self.control)?;

        let losses = |batch: &[Vec<f64>]| {
            trainer.objective().sweep(trainer.as_columns(batch).as_ref()).losses
        };
        let explained =
            |loss: f64| if trainer.null_loss > 0.0 { 1.0 - loss / trainer.null_loss } else { 0.0 };
        let scaling = trainer.frame.scaling();
        Ok(Fit {
            coefficients: Some(coefficients),
            degrees_of_freedom: self.degrees_of_freedom(&lambdas, &solutions),
            explained: solutions
                .chunks(self.batch_size())
                .flat_map(losses)
                .map(explained)
                .collect(),
            null_deviance: 2.0 * trainer.null_loss / self.summary.units.weight,
            full_rank: (scaling.penalised + scaling.free.len()) * self.family.outputs(),
            summary: self.summary.clone(),
            lambdas,
        })
    }

    /// `tr (H + P)⁻¹ H` less the intercepts. Each takes a Hessian, so a large path goes without.
    fn degrees_of_freedom(&self, lambdas: &[f64], solutions: &[Vec<f64>]) -> Vec<f64> {
        let (trainer, outputs) = (&self.trainer, self.family.outputs());
        let design = &trainer.frame.design;
        let order = design.ncols() * outputs;
        let cost = lambdas.len() * (design.nrows() + order) * order * order;
        if trainer.shape != Shape::Full || (lambdas.len() > 1 && order > 16 && cost > 300_000_000) {
            return vec![f64::NAN; lambdas.len()];
        }
        let df = |(&lambda, solution): (&f64, &Vec<f64>)| {
            let hessian =
                trainer.hessian(Shape::Full, trainer.eta(std::slice::from_ref(solution)).as_ref());
            let penalty = trainer.penalty(lambda);
            let diagonal =
                hessian.invert(&penalty, self.control).cholesky().inverse_diagonal(self.control);
            let is_penalised =
                |k: &usize| lambda > 0.0 && k % design.ncols() >= trainer.frame.unpenalised;
            let shrunk: f64 = (0..order)
                .filter(is_penalised)
                .map(|k| penalty[k % penalty.len()] * diagonal[k])
                .sum();
            ((order - trainer.frame.intercept * outputs) as f64 - shrunk).max(0.0)
        };
        lambdas.par_iter().zip(solutions).map(df).collect()
    }
}

/// Solutions as users see them: for each class, on the scale of the data.
pub(super) fn models(
    trainer: &Trainer<'_>,
    family: &dyn Family,
    solutions: &[Vec<f64>],
    data: &Data<'_>,
    control: &Control,
) -> Result<Coefficients> {
    let (theta, presentation) = (trainer.as_columns(solutions), family.presentation());
    let (outputs, shown) = presentation.shape();
    let mut presented = zeros(theta.nrows(), solutions.len() * shown);
    for k in 0..solutions.len() {
        presented
            .subcols_mut(k * shown, shown)
            .copy_from(theta.subcols(k * outputs, outputs) * &presentation);
    }
    let mut models = trainer.frame.restore(presented.as_ref(), data.x.ncols(), control);
    if !family.is_rowwise() {
        // A model without an intercept is reported for uncentred columns.
        models.intercepts.fill(0.0);
    }
    models.undo(&data.units)?;
    Ok(models)
}
