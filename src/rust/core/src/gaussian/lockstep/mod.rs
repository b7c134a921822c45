//! Iterates on all the folds of dense data at once, in place of decomposing each.
//!
//! Every training set is the same matrix under its own row weights, centres and scales. So one
//! pass, of two thin matrix products, takes a Golub–Kahan step for each fold and response. The pass
//! also gives `Z_held V`, which with the bidiagonal predicts the held-out rows at any penalty.

mod columns;

use super::loss::Batch;
use super::problem::Problem;
use super::solver::Aim;
use super::source::Source;
use crate::control::Control;
use crate::data::Data;
use crate::error::Result;
use crate::linalg::bidiagonal::{Accuracy, Bidiagonal};
use crate::linalg::products::product;
use crate::linalg::ritz::TOLERANCE;
use crate::memory::zeros;
use crate::model::Route;
use crate::scaling::Scaling;
use crate::summary::Form;
use crate::summary::moments::Moments;
use crate::summary::tree::Tree;
use crate::validation::folds::Folds;
use columns::Columns;
use faer::{Mat, MatRef};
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

struct Run {
    bidiagonal: Bidiagonal,
    /// `Z_held V`, by columns.
    images: Vec<f64>,
    /// What `V`'s last column, which is stored without being normalised, is taken off with.
    carry: f64,
    is_final: bool,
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
        let tree = Tree::new(data, folds, Form::Diagonal, control);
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
        let mut lockstep = Self { data, folds, scalings, runs: Vec::new() };
        let step = step_flops(problem, folds.held * data.y.ncols());
        control.plan(0.5 * budget as f64 * step);
        Ok(lockstep.converge(&mut columns, lambda, budget, control).then_some(lockstep))
    }

    fn converge(
        &mut self,
        columns: &mut Columns<'_>,
        lambda: f64,
        budget: usize,
        control: &Control,
    ) -> bool {
        let (data, each) = (self.data, self.data.y.ncols());
        let (nrows, count) = (data.rows.len(), self.folds.held * each);
        let held: Vec<_> =
            (0..self.folds.held).map(|fold| self.folds.positions(fold, data)).collect();
        // For each run, √w on its training rows and 0 on the others, and the last column of U.
        let (mut roots, mut left) = (zeros(nrows, count), zeros(nrows, count));
        for k in 0..count {
            let (root, u) = (roots.col_as_slice_mut(k), left.get_mut(.., k..k + 1));
            root.iter_mut()
                .zip(&*data.rows)
                .for_each(|(root, &row)| *root = data.weight(row).sqrt());
            held[k / each].iter().for_each(|&i| root[i] = 0.0);
            let response = &self.scalings[k / each].responses()[k % each..][..1];
            Source::training(data, &data.rows[..]).fill(0..nrows, response, u);
            held[k / each].iter().for_each(|&i| left[(i, k)] = 0.0);
            let bidiagonal = Bidiagonal::new(normalise(left.col_mut(k)));
            self.runs.push(Run { bidiagonal, images: Vec::new(), carry: 0.0, is_final: false });
        }
        for step in 0..budget {
            let weighted = Mat::from_fn(count, nrows, |k, i| left[(i, k)] * roots[(i, k)]);
            let carries: Vec<f64> = self.runs.iter().map(|run| run.carry).collect();
            let (image, alphas) = columns.step(weighted.as_ref(), &carries, control);
            let lateness = ((step as f64 - 3.0) / budget as f64 - GRACE) / (1.0 - GRACE);
            for (k, run) in self.runs.iter_mut().enumerate().filter(|(_, run)| !run.is_final) {
                let (alpha, image, u) =
                    (alphas[k], image.col_as_slice(k), left.col_as_slice_mut(k));
                let inverse = if alpha > 0.0 { alpha.recip() } else { 0.0 };
                for ((u, root), image) in u.iter_mut().zip(roots.col_as_slice(k)).zip(image) {
                    *u = root * image * inverse - alpha * *u;
                }
                let beta = normalise(left.col_mut(k));
                run.carry = beta * inverse;
                match run.bidiagonal.extend(alpha, beta, self.scalings[k / each].shift(lambda)) {
                    Accuracy::Final => (run.is_final, run.carry) = (true, 0.0),
                    Accuracy::Within(error)
                        if lateness <= 0.0 || error <= TOLERANCE.powf(lateness) =>
                    {
                        run.images.extend(held[k / each].iter().map(|&i| image[i] * inverse));
                    }
                    _ => return false,
                }
            }
            if self.runs.iter().all(|run| run.is_final) {
                return true;
            }
        }
        false
    }

    /// As [`super::kfold::KFold::losses`].
    pub fn losses(&self, batch: Batch<'_>, control: &Control) -> Moments {
        let each = self.data.y.ncols();
        let score = |(fold, scaling): (usize, &Scaling)| {
            let rows = self.folds.members(fold);
            let mut residuals = zeros(rows.len(), each * batch.lambdas.len());
            let responses = scaling.responses().repeat(batch.lambdas.len());
            Source::held_out(self.data, rows).fill(0..rows.len(), &responses, residuals.as_mut());
            for (k, run) in self.runs[fold * each..][..each].iter().enumerate() {
                let steps = run.images.len() / rows.len();
                let solve = |&lambda: &f64| run.bidiagonal.solve(scaling.shift(lambda));
                let solutions: Vec<f64> = batch.lambdas.iter().flat_map(solve).collect();
                let solutions =
                    MatRef::from_column_major_slice(&solutions, steps, batch.lambdas.len());
                let images = MatRef::from_column_major_slice(&run.images, rows.len(), steps);
                let fitted = product(images, solutions, control);
                for (l, fitted) in fitted.col_iter().enumerate() {
                    let mut column = residuals.col_mut(l * each + k);
                    column -= fitted;
                }
            }
            self.folds.observations(batch.tally(residuals.as_ref(), rows, self.data))
        };
        let losses: Vec<Moments> = self.scalings.par_iter().enumerate().map(score).collect();
        losses.into_iter().fold(Moments::default(), Moments::merged)
    }
}

/// Scales a vector to unit length, unless it is zero, and returns the length that it had.
fn normalise(mut vector: faer::ColMut<'_, f64>) -> f64 {
    let norm = vector.norm_l2();
    vector *= if norm > 0.0 { norm.recip() } else { 0.0 };
    norm
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::dense::{Column, Dense};
    use crate::model::{LambdaScale, Model};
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
