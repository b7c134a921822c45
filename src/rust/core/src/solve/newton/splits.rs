//! Cross-validation of a penalised likelihood.

use super::continuation::{Continuation, WarmStarts};
use super::coordinates::Coordinates;
use super::fit::{Whole, models};
use super::hessian::HessianForm;
use crate::data::moments::Moments;
use crate::data::split::Folds;
use crate::data::summary::Form;
use crate::data::summary::tree::SummaryTree;
use crate::design::dense::HEIGHT;
use crate::design::predict::predict_rows;
use crate::design::scaling::Scaling;
use crate::error::{Error, Result};
use crate::family::Family;
use crate::family::HeldOut;
use crate::penalty::path::PathEnd;
use crate::runtime::control::Control;
use crate::runtime::memory::{fits, require};
use crate::runtime::parallel::{Kept, blocks, map_bounded};
use crate::solve::least_squares::splits::KFold;
use crate::solve::least_squares::training::Aim;
use crate::solve::predictions::Predictions;
use crate::solve::problem::Problem;
use crate::validate::curve::{Score, average, scores};
use crate::validate::search::Search;
use crate::validate::{LeftOut, Measure, Request, Scheme, Validation};
use faer::Mat;
use std::sync::{Arc, OnceLock};

/// The relative gain worth another batch of penalties.
const TOLERANCE: f64 = 2e-4;
/// The numbers that the trainers kept between batches may hold.
const KEPT_TRAINERS: usize = 200_000_000;

pub fn validate(
    problem: Problem<'_>,
    family: &dyn Family,
    request: &Request<'_>,
    control: &Control,
) -> Result<Validation> {
    problem.solving_for(&request.penalties).settle(|problem| {
        let data = problem.rows()?;
        let partitions: Vec<Folds> = match &request.scheme {
            Scheme::KFold(labels) => labels.iter().map(|labels| Folds::new(labels, data)).collect(),
            _ => Vec::new(),
        };
        let sets = 1 + partitions.iter().map(|folds| folds.held).sum::<usize>();
        let (mut whole, path) = Whole::new(problem, family, &request.penalties, sets, control)?;
        let repeats = partitions
            .iter()
            .map(|folds| Repeat::new(&whole, folds, sets, request.penalties.count()));
        let mut repeats: Vec<Repeat<'_>> = repeats.collect::<Result<_>>()?;

        let floor =
            problem.least_penalty.max(path.last() * reach(&whole, path.end, &request.scheme));
        let search = (request.search(&path, TOLERANCE, 100))
            .map(|search| Search { floor: search.floor.max(floor), ..search });
        let shown = family.presentation().ncols();
        let mut curve =
            request.curve(&path, search, (data.x.nrows(), shown), |lambdas, predictions| {
                let mut curve = Vec::new();
                for lambdas in lambdas.chunks(whole.batch_size()) {
                    let (solutions, warm_starts) = whole.solve(lambdas)?;
                    let first = curve.len();
                    let batch = |k: usize| Batch {
                        lambdas,
                        first,
                        measure: request.measure,
                        predictions: predictions.get(k),
                    };
                    let of_repeat = |(k, repeat): (usize, &mut Repeat<'_>)| {
                        repeat.scores(&warm_starts, batch(k))
                    };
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
        for repeat in repeats {
            curve.left_out.rows += repeat.left_out.rows;
            curve.left_out.folds += repeat.left_out.folds;
        }
        Ok(Validation { fit: whole.finish(curve.scored.path.lambdas.clone())?, curve })
    })
}

/// How far below the default path the search may go: under separation the fit never stops changing.
fn reach(whole: &Whole<'_>, end: PathEnd, scheme: &Scheme<'_>) -> f64 {
    match (scheme, end) {
        // One Newton step takes a separated row hardly any of the way to its refit.
        (Scheme::LeaveOneOut, PathEnd::Saturated) => 1.0,
        (Scheme::LeaveOneOut, _) => 1e-2,
        // Further down an iteration is too slow, and Cox's tiny gradients lose their digits.
        _ if end == PathEnd::Budget
            || whole.continuation.shape != HessianForm::Full
            || !whole.family.is_rowwise() =>
        {
            1e-6
        }
        _ => 1e-10,
    }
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
    Shared(Arc<Coordinates<'a>>, SummaryTree),
    Own(KFold<'a>),
}

/// One partition's training sets.
struct Repeat<'a> {
    context: Context<'a>,
    trainers: Kept<Continuation<'a>>,
    /// How many folds are fitted at once.
    workers: usize,
    left_out: LeftOut,
}

struct Context<'a> {
    problem: &'a Problem<'a>,
    family: &'a dyn Family,
    folds: &'a Folds,
    origin: Origin<'a>,
    /// For each fold, whether its training set has no optimum at any penalty.
    is_separated: Vec<OnceLock<bool>>,
    control: &'a Control,
}

impl<'a> Repeat<'a> {
    fn new(whole: &Whole<'a>, folds: &'a Folds, sets: usize, penalties: usize) -> Result<Self> {
        let Whole { problem, data, family, control, .. } = *whole;
        let coordinates = &whole.continuation.coordinates;
        let (nrows, ncols) = (coordinates.design.nrows(), coordinates.design.ncols());
        let (origin, size) = if coordinates.is_shareable() {
            (
                Origin::Shared(
                    coordinates.clone(),
                    SummaryTree::new(data, folds, Form::Diagonal, control),
                ),
                nrows + 100 * ncols,
            )
        } else {
            (
                Origin::Own(KFold::new(problem, folds, None, 0, control)?),
                3 * nrows * ncols + 6 * data.ncols(),
            )
        };
        // Where memory is short, fewer folds are fitted at once and none is kept.
        let kept = folds.held.min(KEPT_TRAINERS / size * folds.held / sets);
        let each =
            size as f64 + whole.continuation.footprint(family, penalties.max(whole.batch_size()));
        let needed = |workers: usize, kept: usize| {
            whole.coefficients + workers as f64 * each + (kept * sets / folds.held * size) as f64
        };
        require(needed(1, 0));
        let most = rayon::current_num_threads().min(folds.held);
        let workers = (2..=most).rfind(|&workers| fits(needed(workers, 0))).unwrap_or(1);
        let trainers = Kept::new(if fits(needed(workers, kept)) { kept } else { 0 });
        let is_separated = vec![OnceLock::new(); folds.held];
        let context = Context { problem, family, folds, origin, is_separated, control };
        Ok(Self { context, trainers, workers, left_out: LeftOut::default() })
    }

    fn scores(&mut self, warm_starts: &WarmStarts, batch: Batch<'_>) -> Result<Vec<Score>> {
        let context = &self.context;
        let outcomes = self.trainers.map(
            0..context.folds.held,
            self.workers,
            &|fold| context.continuation(fold),
            &|fold, continuation| context.losses(fold, continuation, warm_starts, batch),
        )?;
        let (folds, rows): (Vec<_>, Vec<usize>) = outcomes.into_iter().unzip();
        let is_undefined = |&fold: &usize| {
            folds[fold][0].is_none() && rows[fold] < context.folds.members(fold).len()
        };
        self.left_out = LeftOut {
            rows: rows.iter().sum(),
            folds: (0..folds.len()).filter(is_undefined).count(),
        };
        let over_folds = |k: usize| {
            let losses = folds.iter().filter_map(|fold| fold[k].clone());
            let losses = losses.map(|fold| context.folds.observations(fold));
            Ok(scores(&losses.reduce(Moments::merged).ok_or(Error::NothingToScore)?)[0])
        };
        (0..batch.lambdas.len()).map(over_folds).collect()
    }
}

impl<'a> Context<'a> {
    fn continuation(&self, fold: usize) -> Result<Continuation<'a>> {
        let Self { problem, family, folds, control, .. } = *self;
        let data = problem.rows()?;
        let (coordinates, per_lambda) = match &self.origin {
            Origin::Shared(coordinates, tree) => {
                let summary = tree.training(Some((data, folds)), fold, control);
                (
                    coordinates.clone(),
                    coordinates.penalties(&Scaling::new(
                        &problem.model,
                        &summary,
                        &summary.moments,
                    )?),
                )
            }
            Origin::Own(kfold) => {
                let intercept = problem.model.intercept && family.is_rowwise();
                let coordinates = Coordinates::principal(
                    kfold.solver(fold, Aim::Spectrum)?,
                    data,
                    folds.members(fold),
                    intercept,
                    control,
                );
                let per_lambda = coordinates.penalties(coordinates.scaling());
                (Arc::new(coordinates), per_lambda)
            }
        };
        let mut weights: Vec<f64> = data.rows.iter().map(|&row| data.weight(row)).collect();
        folds.positions(fold, data).into_iter().for_each(|position| weights[position] = 0.0);
        Ok(Continuation::new(coordinates, per_lambda, weights, family, problem, control))
    }

    /// The held-out losses at each penalty, and the number of rows that could not be predicted.
    fn losses(
        &self,
        fold: usize,
        continuation: &mut Continuation<'a>,
        warm_starts: &WarmStarts,
        batch: Batch<'_>,
    ) -> Result<(Vec<Option<Moments>>, usize)> {
        let (data, rows, outputs) =
            (self.problem.rows()?, self.folds.members(fold), self.family.outputs());
        let undefined = (vec![None; batch.lambdas.len()], 0);
        if self.is_separated[fold].get() == Some(&true) {
            return Ok(undefined);
        }
        let solutions = match self.origin {
            Origin::Shared(..) => continuation.follow(batch.lambdas, warm_starts)?,
            Origin::Own(_) => continuation.solve(batch.lambdas)?.0,
        };
        let is_separated = || continuation.check_exists(&solutions[0], batch.lambdas[0]).is_err();
        if *self.is_separated[fold].get_or_init(is_separated) {
            return Ok(undefined);
        }
        let positions =
            self.family.predictable(&self.folds.positions(fold, data), &continuation.weights);
        let weights: Vec<f64> = positions.iter().map(|&i| data.weight(data.rows[i])).collect();
        let held_out =
            HeldOut { rows: &positions, weights: &weights, training: &continuation.weights };
        let mut losses = Vec::new();
        for solutions in solutions.chunks((2_000_000 / (outputs * data.rows.len())).clamp(4, 128)) {
            let eta = continuation.eta(solutions);
            if let Some(predictions) = batch.predictions {
                let first = (batch.first + losses.len()) * self.family.presentation().ncols();
                let models = models(continuation, self.family, solutions, data, self.control)?;
                for rows in [rows, self.folds.weightless(fold)] {
                    predictions.record(
                        rows,
                        first,
                        predict_rows(data.x, rows, &models, self.control).as_ref(),
                    );
                }
            }
            let score = |k| {
                self.control.step(0);
                let eta =
                    Some(eta.subcols(k * outputs, outputs)).filter(|_| !positions.is_empty())?;
                self.family.score(batch.measure, eta, held_out)
            };
            losses.extend((0..solutions.len()).map(score));
        }
        Ok((losses, rows.len() - positions.len()))
    }
}

/// One Newton step away from each row: with `g` and `c` its loss's derivatives and
/// `h = d'(H + P)⁻¹d`, its linear predictor moves by `g h/(1 − c h)`.
fn leave_one_out(
    whole: &Whole<'_>,
    solutions: &[Vec<f64>],
    batch: Batch<'_>,
) -> Result<Vec<Score>> {
    let Whole { data, family, continuation, control, .. } = whole;
    let (design, weights) = (&continuation.coordinates.design, &continuation.weights);
    if continuation.shape == HessianForm::Diagonal {
        return Err(Error::TooLargeToDecompose);
    }
    let workers = rayon::current_num_threads();
    require((3 * workers * design.ncols().pow(2)) as f64);
    let all: Vec<usize> = (0..design.nrows()).collect();
    let score = |(k, solution): (usize, &Vec<f64>)| {
        let mut eta = continuation.eta(std::slice::from_ref(solution));
        let inverse = continuation
            .hessian(HessianForm::Full, eta.as_ref())
            .invert(&continuation.penalty(batch.lambdas[k]), control);
        let (curvature, mut gradient): (Mat<f64>, _) =
            (family.curvature(weights, eta.as_ref()).diagonal, eta.clone());
        family.loss_and_gradient(0, weights, gradient.as_mut());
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
        Ok(scores(&losses.ok_or(Error::NothingToScore)?)[0])
    };
    map_bounded(solutions.iter().enumerate(), workers, &score)
}
