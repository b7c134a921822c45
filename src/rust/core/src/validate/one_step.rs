//! Approximate leave-one-out for a likelihood of one output: one Newton step away from each row.
//!
//! With `g` and `c` the derivatives of a row's loss and `h = d'(H + P)⁻¹d`, its linear predictor
//! moves by `g h/(1 − c h)`.

use super::Validation;
use super::curve::{Score, scores};
use super::path::Scorer;
use crate::design::operator::BLOCK_ROWS;
use crate::error::{Error, Result};
use crate::family::measure::TestSet;
use crate::penalty::path::PathEnd;
use crate::runtime::memory::require;
use crate::runtime::parallel::{blocks, map_bounded};
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::batch::Batch;
use crate::solve::newton::continuation::WarmStart;
use crate::solve::newton::fit::NewtonFit;
use crate::solve::plan::cost::HessianForm;
use crate::solve::solver::PathSolver;
use faer::Mat;

/// Near separation one step falls far short of the refit. So the search does not go below a
/// saturated path, and below any other only by this ratio.
const REACH: f64 = 1e-2;
/// The square matrices that each worker holds.
const MATRICES: usize = 3;

pub fn validate(scorer: Scorer<'_>, mut full: NewtonFit<'_>) -> Attempt<Validation> {
    if full.continuation.form == HessianForm::Diagonal {
        return Err(Error::TooLargeToDecompose.into());
    }
    let workers = rayon::current_num_threads();
    require((MATRICES * workers * full.continuation.coordinates.design.ncols().pow(2)) as f64);
    let effort = full.effort(Some(if full.path().end == PathEnd::Saturated { 1.0 } else { REACH }));
    let size = full.batch_size();
    let scored = scorer.score_rows(&mut full, effort, size, |full, batches| {
        let optima = full.warm_start(batches[0].lambdas)?;
        // One step knows nothing of the rows that an edge holds in place.
        if let Some(k) =
            optima.iter().position(|optimum| !full.continuation.is_in_range(&optimum.theta))
        {
            return Err(Shortfall::OnEdge { lambda: batches[0].lambdas[k] }.into());
        }
        let score = |(k, optimum)| score(full, optimum, k, batches[0]);
        Ok(map_bounded(optima.iter().enumerate(), workers, &score)?)
    })?;
    scored.finish(full)
}

/// At the `k`th penalty of the batch.
fn score(full: &NewtonFit<'_>, optimum: &WarmStart, k: usize, batch: Batch<'_>) -> Result<Score> {
    let (NewtonFit { job, continuation, .. }, control) = (full, full.job.control);
    let (family, weights) = (&job.problem.family, &continuation.weights);
    let (design, mut eta) =
        (&continuation.coordinates.design, continuation.eta(std::slice::from_ref(&optimum.theta)));
    let hessian = continuation.hessian(HessianForm::Full, eta.as_ref());
    let inverse = hessian.invert(&continuation.penalty(batch.lambdas[k]), control);
    let (curvature, mut gradient) = (family.curvature(weights, eta.as_ref()).diagonal, eta.clone());
    family.loss_and_gradient(0, weights, gradient.as_mut());
    for rows in blocks(0..design.nrows(), BLOCK_ROWS) {
        let block = design.block(rows.clone(), 0..design.ncols(), control);
        for (i, h) in rows.zip(inverse.cholesky().inverse_forms(block, control)) {
            eta[(i, 0)] += gradient[(i, 0)] * h / (1.0 - curvature[(i, 0)] * h).max(f64::EPSILON);
        }
    }
    if let Some(predictions) = batch.predictions {
        let level = Mat::full(weights.len(), 1, job.problem.offset_level(0));
        predictions.record(&job.rows()?.rows, batch.first_column + k, (&eta - level).as_ref());
    }
    let all: Vec<usize> = (0..weights.len()).collect();
    let losses = family.score(
        batch.measure,
        eta.as_ref(),
        TestSet { rows: &all, weights, training: weights },
    );
    Ok(scores(&losses.ok_or(Error::NothingToScore)?)[0])
}
