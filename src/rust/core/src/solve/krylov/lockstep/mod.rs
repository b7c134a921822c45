//! Iterates on all the folds of dense data at once, in place of decomposing each.
//!
//! Every training set is the same matrix under its own row weights, centres and scales. So one
//! pass, of two thin matrix products, takes a Golub–Kahan step for each fold and response. The pass
//! also gives `Z_held V`, which with the bidiagonal predicts the held-out rows at any penalty.

mod golub_kahan;
mod pass;

use crate::data::Data;
use crate::data::moments::Moments;
use crate::data::split::Folds;
use crate::data::summary::Form;
use crate::data::summary::tree::SummaryTree;
use crate::design::model::Route;
use crate::design::sample::Source;
use crate::design::scaling::Scaling;
use crate::error::Result;
use crate::family::gaussian::Batch;
use crate::linalg::bidiagonal::Accuracy;
use crate::linalg::ritz::TOLERANCE;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::solve::least_squares::training::Aim;
use crate::solve::problem::Problem;
use faer::Mat;
use golub_kahan::Run;
use pass::Columns;
use rayon::prelude::*;

/// The share of its budget after which a run must be on course to end within it.
const GRACE: f64 = 0.15;

pub struct Lockstep<'a> {
    data: &'a Data<'a>,
    folds: &'a Folds,
    scalings: Vec<Scaling>,
    /// For each fold, and within it each response.
    runs: Vec<Run>,
}

/// The steps that cost as much as decomposing every fold; `None` if even uncorrelated columns
/// would need about so many.
pub fn budget(problem: &Problem<'_>, folds: &Folds, aim: Aim) -> Option<usize> {
    let (count, predictors, responses) = problem.shape();
    if problem.is_sparse() || problem.model.penalty_factors.contains(&0.0) {
        return None;
    }
    let runs = folds.held * responses;
    let training = count - count / folds.held;
    let (short, long) = (training.min(predictors), training.max(predictors));
    if problem.model.route == Route::Lockstep {
        return Some(100 * short);
    }
    let budget = folds.held as f64 * problem.fold_flops(training, aim) / step_flops(problem, runs);
    // By Marchenko and Pastur's law, a step then multiplies the error by √(short/long).
    let expected = 4.0 + 44.0 / (long as f64 / short as f64).ln();
    let is_light = 8 * runs <= short;
    (problem.model.route == Route::Automatic && is_light && expected <= 0.9 * budget)
        .then_some(budget as usize)
}

/// What the time of a step buys in a large matrix product.
fn step_flops(problem: &Problem<'_>, runs: usize) -> f64 {
    let (count, predictors, _) = problem.shape();
    let is_in_place = problem.data.as_ref().is_some_and(|data| data.as_matrix().is_some());
    ((count + 100) * predictors) as f64
        * (if is_in_place { 20.0 } else { 60.0 } + 5.0 * runs as f64)
}

impl<'a> Lockstep<'a> {
    /// Converges for every penalty from `lambda` up; `None` if the budget will not be enough.
    pub fn new(
        problem: &'a Problem<'a>,
        folds: &'a Folds,
        lambda: f64,
        budget: usize,
        control: &Control,
    ) -> Result<Option<Self>> {
        let data = problem.rows()?;
        let tree = SummaryTree::new(data, folds, Form::Diagonal, control);
        let scaling = |fold: usize| {
            let training = tree.training(Some((data, folds)), fold, control);
            Scaling::new(&problem.model, &training, &training.moments)
        };
        let scalings: Vec<_> =
            (0..folds.held).into_par_iter().map(scaling).collect::<Result<_>>()?;
        let Some(mut columns) =
            Columns::new(data, &scalings, &tree.total.moments, problem.model.intercept)
        else {
            return Ok(None);
        };
        let runs_of = |(fold, scaling): (usize, &Scaling)| {
            let (held, shift) = (folds.positions(fold, data), scaling.shift(lambda));
            scaling
                .responses()
                .iter()
                .map(|&y| Run::new(data, held.clone(), y, shift))
                .collect::<Vec<_>>()
        };
        let mut runs: Vec<Run> = scalings.iter().enumerate().flat_map(runs_of).collect();
        control.plan(0.5 * budget as f64 * step_flops(problem, runs.len()));
        for step in 0..budget {
            let left = Mat::from_fn(runs.len(), data.rows.len(), |k, i| runs[k].weighted_left(i));
            let carries: Vec<f64> = runs.iter().map(|run| run.carry).collect();
            let (image, alphas) = columns.step(left.as_ref(), &carries, control);
            for (k, run) in runs.iter_mut().enumerate().filter(|(_, run)| !run.is_final) {
                if !is_on_course(run.advance(alphas[k], image.col_as_slice(k)), step, budget) {
                    return Ok(None);
                }
            }
            if runs.iter().all(|run| run.is_final) {
                return Ok(Some(Self { data, folds, scalings, runs }));
            }
        }
        Ok(None)
    }

    /// As [`crate::solve::least_squares::splits::KFold::losses`].
    pub fn losses(&self, batch: Batch<'_>, control: &Control) -> Moments {
        let each = self.data.y.ncols();
        let score = |(fold, scaling): (usize, &Scaling)| {
            let (rows, shifts) = (self.folds.members(fold), scaling.shifts(batch.lambdas));
            let mut residuals = zeros(rows.len(), each * shifts.len());
            let responses = scaling.responses().repeat(shifts.len());
            Source::held_out(self.data, rows).fill(0..rows.len(), &responses, residuals.as_mut());
            for (k, run) in self.runs[fold * each..][..each].iter().enumerate() {
                let (columns, fitted) =
                    (residuals.col_iter_mut().skip(k).step_by(each), run.predict(&shifts, control));
                columns.zip(fitted.col_iter()).for_each(|(mut column, fitted)| column -= fitted);
            }
            self.folds.observations(batch.tally(residuals.as_ref(), rows, self.data))
        };
        let losses: Vec<Moments> = self.scalings.par_iter().enumerate().map(score).collect();
        losses.into_iter().fold(Moments::default(), Moments::merged)
    }
}

/// The error stays near 1 until the least eigenvalue is found, and then falls geometrically. So an
/// ill-conditioned design is given up on after a small share of the budget.
fn is_on_course(accuracy: Accuracy, step: usize, budget: usize) -> bool {
    let elapsed = ((step as f64 - 3.0) / budget as f64 - GRACE) / (1.0 - GRACE);
    match accuracy {
        Accuracy::Final => true,
        Accuracy::Within(error) => elapsed <= 0.0 || error <= TOLERANCE.powf(elapsed),
        Accuracy::Hopeless => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::storage::dense::{Column, Dense};
    use crate::design::model::{LambdaScale, Model};
    use std::hash::{DefaultHasher, Hash, Hasher};

    /// Whether 200 × 80 columns converge in 100 steps, when each is `decay` times the one before.
    fn converges(decay: f64) -> bool {
        let noise = |k: usize| {
            let mut hasher = DefaultHasher::new();
            k.hash(&mut hasher);
            (hasher.finish() as f64 / u64::MAX as f64 - 0.5) * decay.powi(k as i32 / 200)
        };
        let values: Vec<f64> = (0..200 * 81).map(noise).collect();
        let [y, x] = [&values[..200], &values[200..]].map(|values| Dense {
            nrows: 200,
            columns: values.chunks(200).map(Column::Real).collect(),
            matrix: None,
        });
        let model = Model {
            intercept: true,
            standardize: false,
            penalty_factors: vec![1.0; 80],
            scale: LambdaScale::Textbook,
            route: Route::Automatic,
        };
        let problem = Problem::new(model, Some(Data::new(&x, &y, None)), None, false);
        let labels: Vec<i32> = (0..200).map(|row| row % 5 + 1).collect();
        let folds = Folds::new(&labels, problem.rows().unwrap());
        Lockstep::new(&problem, &folds, 0.0, 100, &Control::default()).unwrap().is_some()
    }

    // A refusal is silent, so tests of the answers alone would pass if it refused everything.
    #[test]
    fn it_converges_on_even_columns_and_gives_up_on_a_falling_spectrum() {
        assert!(converges(1.0));
        assert!(!converges(0.93));
    }
}
