//! Cross-validation of a penalised likelihood.

use super::design::HEIGHT;
use super::family::HeldOut;
use super::fit::{Whole, models};
use super::frame::Frame;
use super::hessian::Shape;
use super::trainer::{Guide, Trainer};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::gaussian::kfold::KFold;
use crate::gaussian::problem::Problem;
use crate::gaussian::solver::Aim;
use crate::glm::family::Family;
use crate::memory::require;
use crate::parallel::{Kept, blocks, map_bounded};
use crate::predict::predict_rows;
use crate::scaling::Scaling;
use crate::summary::Form;
use crate::summary::moments::Moments;
use crate::summary::tree::Tree;
use crate::validation::curve::{Score, average, scores};
use crate::validation::folds::Folds;
use crate::validation::predictions::Predictions;
use crate::validation::search::Search;
use crate::validation::{Measure, Request, Scheme, Validation};
use faer::Mat;
use std::sync::Arc;

/// How far below the default path the search may go. Under separation the fit never stops changing.
const REACH: f64 = 1e-6;

pub fn validate(
    problem: Problem<'_>,
    family: &dyn Family,
    request: &Request<'_>,
    control: &Control,
) -> Result<Validation> {
    problem.settle(|problem| {
        let data = problem.rows()?;
        let partitions: Vec<Folds> = match &request.scheme {
            Scheme::KFold(labels) => labels.iter().map(|labels| Folds::new(labels, data)).collect(),
            _ => Vec::new(),
        };
        let sets = 1 + partitions.iter().map(|folds| folds.held).sum::<usize>();
        let (mut whole, path) = Whole::new(problem, family, &request.penalties, sets, control)?;
        let repeats = partitions.iter().map(|folds| Repeat::new(&whole, folds, sets));
        let mut repeats: Vec<Repeat<'_>> = repeats.collect::<Result<_>>()?;

        let search = request
            .search(2e-4, 100)
            .map(|search| Search { reach: search.reach.max(REACH), ..search });
        let shown = family.presentation().ncols();
        let curve =
            request.curve(&path, search, (data.x.nrows(), shown), |lambdas, predictions| {
                let mut curve = Vec::new();
                for lambdas in lambdas.chunks(whole.batch_size()) {
                    let (solutions, guide) = whole.solve(lambdas)?;
                    let first = curve.len();
                    let batch = |k: usize| Batch {
                        lambdas,
                        first,
                        measure: request.measure,
                        predictions: predictions.get(k),
                    };
                    let of_repeat =
                        |(k, repeat): (usize, &mut Repeat<'_>)| repeat.scores(&guide, batch(k));
                    curve.extend(match request.scheme {
                        Scheme::KFold(_) => average(
                            &repeats
                                .iter_mut()
                                .enumerate()
                                .map(of_repeat)
                                .collect::<Result<Vec<_>>>()?,
                        ),
                        _ => leave_one_out(&whole, &solutions, batch(0))?,
                    });
                }
                Ok(curve)
            })?;
        Ok(Validation { fit: whole.finish(curve.lambdas.clone())?, curve })
    })
}

#[derive(Clone, Copy)]
struct Batch<'a> {
    lambdas: &'a [f64],
    /// The position of the first among all the penalties.
    first: usize,
    measure: Measure,
    predictions: Option<&'a Predictions>,
}

/// Where a fold's coordinates come from.
enum Origin<'a> {
    /// The full fit's columns, and each training set's moments.
    Shared(Arc<Frame<'a>>, Tree),
    Own(KFold<'a>),
}

/// One partition's training sets.
struct Repeat<'a> {
    context: Context<'a>,
    trainers: Kept<Trainer<'a>>,
}

struct Context<'a> {
    problem: &'a Problem<'a>,
    family: &'a dyn Family,
    folds: &'a Folds,
    origin: Origin<'a>,
    control: &'a Control,
}

impl<'a> Repeat<'a> {
    fn new(whole: &Whole<'a>, folds: &'a Folds, sets: usize) -> Result<Self> {
        let Whole { problem, data, family, control, .. } = *whole;
        let frame = &whole.trainer.frame;
        let (nrows, ncols) = (frame.design.nrows(), frame.design.ncols());
        let (origin, size) = if frame.is_shareable() {
            (
                Origin::Shared(frame.clone(), Tree::new(data, folds, Form::Diagonal, control)),
                nrows + 100 * ncols,
            )
        } else {
            (
                Origin::Own(KFold::new(problem, folds, None, 0, control)?),
                3 * nrows * ncols + 6 * data.ncols(),
            )
        };
        let trainers = Kept::new(folds.held.min(200_000_000 / size * folds.held / sets));
        Ok(Self { context: Context { problem, family, folds, origin, control }, trainers })
    }

    fn scores(&mut self, guide: &Guide, batch: Batch<'_>) -> Result<Vec<Score>> {
        let context = &self.context;
        let folds = self.trainers.map(
            0..context.folds.held,
            rayon::current_num_threads(),
            &|fold| context.trainer(fold),
            &|fold, trainer| context.losses(fold, trainer, guide, batch),
        )?;
        let over_folds = |k: usize| {
            let losses = folds.iter().filter_map(|fold| fold[k].clone());
            let losses = losses.map(|fold| context.folds.observations(fold));
            Ok(scores(&losses.reduce(Moments::merged).ok_or(Error::NoComparablePairs)?)[0])
        };
        (0..batch.lambdas.len()).map(over_folds).collect()
    }
}

impl<'a> Context<'a> {
    fn trainer(&self, fold: usize) -> Result<Trainer<'a>> {
        let Self { problem, family, folds, control, .. } = *self;
        let data = problem.rows()?;
        let (frame, per_lambda) = match &self.origin {
            Origin::Shared(frame, tree) => {
                let summary = tree.training(Some((data, folds)), fold, control);
                (
                    frame.clone(),
                    frame.penalties(&Scaling::new(&problem.model, &summary, &summary.moments)?),
                )
            }
            Origin::Own(kfold) => {
                let intercept = problem.model.intercept && family.is_rowwise();
                let frame = Frame::principal(
                    kfold.solver(fold, Aim::Spectrum)?,
                    data,
                    folds.members(fold),
                    intercept,
                    control,
                );
                let per_lambda = frame.penalties(frame.scaling());
                (Arc::new(frame), per_lambda)
            }
        };
        let mut weights: Vec<f64> = data.rows.iter().map(|&row| data.weight(row)).collect();
        folds.positions(fold, data).into_iter().for_each(|position| weights[position] = 0.0);
        Ok(Trainer::new(frame, per_lambda, weights, family, problem.model.route, control))
    }

    /// The held-out losses at each penalty.
    fn losses(
        &self,
        fold: usize,
        trainer: &mut Trainer<'a>,
        guide: &Guide,
        batch: Batch<'_>,
    ) -> Result<Vec<Option<Moments>>> {
        let (data, rows, outputs) =
            (self.problem.rows()?, self.folds.members(fold), self.family.outputs());
        let positions = self.folds.positions(fold, data);
        let solutions = match self.origin {
            Origin::Shared(..) => trainer.follow(batch.lambdas, guide)?,
            Origin::Own(_) => trainer.solve(batch.lambdas)?.0,
        };
        let weights: Vec<f64> = rows.iter().map(|&row| data.weight(row)).collect();
        let held_out = HeldOut { rows: &positions, weights: &weights, training: &trainer.weights };
        let mut losses = Vec::new();
        for solutions in solutions.chunks((2_000_000 / (outputs * data.rows.len())).clamp(4, 128)) {
            let eta = trainer.eta(solutions);
            if let Some(predictions) = batch.predictions {
                let first = (batch.first + losses.len()) * self.family.presentation().ncols();
                let models = models(trainer, self.family, solutions, data, self.control)?;
                for rows in [rows, self.folds.weightless(fold)] {
                    predictions.record(
                        rows,
                        first,
                        predict_rows(data.x, rows, &models, self.control).as_ref(),
                    );
                }
            }
            let score =
                |k| self.family.score(batch.measure, eta.subcols(k * outputs, outputs), held_out);
            losses.extend((0..solutions.len()).map(score));
        }
        Ok(losses)
    }
}

/// One Newton step away from each row: with `g` and `c` its loss's derivatives and
/// `h = d'(H + P)⁻¹d`, its linear predictor moves by `g h/(1 − c h)`.
fn leave_one_out(
    whole: &Whole<'_>,
    solutions: &[Vec<f64>],
    batch: Batch<'_>,
) -> Result<Vec<Score>> {
    let Whole { data, family, trainer, control, .. } = whole;
    let (design, weights) = (&trainer.frame.design, &trainer.weights);
    if trainer.shape == Shape::Diagonal {
        return Err(Error::TooLargeToDecompose);
    }
    let workers = rayon::current_num_threads();
    require((3 * workers * design.ncols().pow(2)) as f64);
    let all: Vec<usize> = (0..design.nrows()).collect();
    let score = |(k, solution): (usize, &Vec<f64>)| {
        let mut eta = trainer.eta(std::slice::from_ref(solution));
        let inverse = trainer
            .hessian(Shape::Full, eta.as_ref())
            .invert(&trainer.penalty(batch.lambdas[k]), control);
        let (curvature, mut gradient): (Mat<f64>, _) =
            (family.curvature(weights, eta.as_ref()), eta.clone());
        family.descend(0, weights, gradient.as_mut());
        for span in blocks(0..design.nrows(), HEIGHT) {
            for (i, h) in
                span.clone().zip(inverse.cholesky().inverse_forms(design.rows(span), control))
            {
                eta[(i, 0)] +=
                    gradient[(i, 0)] * h / (1.0 - curvature[(i, 0)] * h).max(f64::EPSILON);
            }
        }
        batch
            .predictions
            .inspect(|predictions| predictions.record(&data.rows, batch.first + k, eta.as_ref()));
        let losses = family.score(
            batch.measure,
            eta.as_ref(),
            HeldOut { rows: &all, weights, training: weights },
        );
        Ok(scores(&losses.ok_or(Error::NoComparablePairs)?)[0])
    };
    map_bounded(solutions.iter().enumerate(), workers, &score)
}
