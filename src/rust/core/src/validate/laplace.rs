//! REML for a likelihood of one output, by Laplace's approximation.
//!
//! With `H` the loss's Hessian at the optimum and `P` the penalty, it is the part in [`super::dispersion`] plus
//! `ln |H + P| − ln |P|₊`. The unpenalised columns' own Gram matrix is taken out, so that no change of basis matters.

use super::Validation;
use super::curve::Score;
use super::path::Scorer;
use crate::error::Error;
use crate::linalg::simd::sum_pairs;
use crate::runtime::memory::copy;
use crate::runtime::parallel::map_bounded;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::newton::continuation::WarmStart;
use crate::solve::newton::fit::NewtonFit;
use crate::solve::newton::hessian::Hessian;
use crate::solve::plan::cost::HessianForm;
use crate::solve::solver::{Effort, PathSolver};
use std::collections::HashMap;

/// The criterion is a log-likelihood, so its minimum is refined to about this much, whatever its size.
const TOLERANCE: f64 = 1e-6;
/// The parts into which each round cuts the gaps beside the minimum.
const REFINEMENT: usize = 4;

pub fn validate(scorer: Scorer<'_>, mut full: NewtonFit<'_>) -> Attempt<Validation> {
    if full.continuation.form == HessianForm::Diagonal {
        return Err(Error::TooLargeToDecompose.into());
    }
    let (path, size) = (full.path().clone(), full.batch_size());
    let rows = full.continuation.weights.len() as f64;
    let effort =
        Effort { tolerance: TOLERANCE / rows, refinement: REFINEMENT, ..full.effort(None) };
    let (unpenalised, mut dispersions) = (unpenalised_terms(&full), HashMap::new());
    let mut evaluate = |lambdas: &[f64]| -> Attempt<Vec<Score>> {
        let optima = full.warm_start(lambdas)?;
        let at = |(&lambda, optimum)| criterion(scorer, &full, unpenalised, lambda, optimum);
        let found = map_bounded(lambdas.iter().zip(&optima), rayon::current_num_threads(), &at)?;
        dispersions.extend(
            lambdas
                .iter()
                .zip(&found)
                .map(|(lambda, (_, dispersion))| (lambda.to_bits(), *dispersion)),
        );
        Ok(found.into_iter().map(|(mean, _)| Score { mean, error: f64::NAN }).collect())
    };
    let in_batches = |lambdas: &[f64]| {
        Ok(lambdas.chunks(size).map(&mut evaluate).collect::<Attempt<Vec<_>>>()?.concat())
    };
    let mut validation =
        scorer.score(&path, scorer.search(&path, effort), in_batches)?.finish(full)?;
    validation.dispersions =
        validation.fit.lambdas.iter().map(|lambda| dispersions[&lambda.to_bits()]).collect();
    Ok(validation)
}

/// The rank of the unpenalised columns, and the logarithm of their Gram matrix's determinant.
fn unpenalised_terms(full: &NewtonFit<'_>) -> (f64, f64) {
    let (continuation, control) = (&full.continuation, full.job.control);
    let (design, count) = (&continuation.coordinates.design, continuation.coordinates.unpenalised);
    let gram =
        design.gram_columns(Some(&continuation.weights), &(0..count).collect::<Vec<_>>(), control);
    let jitter = &continuation.penalty(0.0)[..count];
    let inverse = Hessian::Full(copy(gram.get(..count, ..))).invert(jitter, control);
    (inverse.degrees_of_freedom(jitter, control).round(), inverse.cholesky().log_determinant())
}

/// With the dispersion.
fn criterion(
    scorer: Scorer<'_>,
    full: &NewtonFit<'_>,
    (rank, log_gram): (f64, f64),
    lambda: f64,
    optimum: &WarmStart,
) -> Attempt<(f64, f64)> {
    let (continuation, theta) = (&full.continuation, std::slice::from_ref(&optimum.theta));
    // The approximation knows nothing of the rows that an edge holds in place.
    if !continuation.is_in_range(&optimum.theta) {
        return Err(Shortfall::OnEdge { lambda }.into());
    }
    let (free, unit) = (continuation.coordinates.unpenalised, full.job.rows()?.units.weight);
    let mut penalty = continuation.penalty(lambda);
    penalty[..free].copy_from_slice(&continuation.penalty(0.0)[..free]);
    let inverse = continuation
        .hessian(HessianForm::Full, continuation.eta(theta).as_ref())
        .invert(&penalty, full.job.control);
    let log_ratio = inverse.cholesky().log_determinant()
        - penalty[free..].iter().map(|p| p.ln()).sum::<f64>()
        - log_gram;
    let squares = sum_pairs(&penalty[free..], &optimum.theta[free..], |p, b| p * b * b);
    let weights: Vec<f64> = continuation.weights.iter().map(|weight| weight / unit).collect();
    let deviance = (2.0 * continuation.losses(theta)[0] + squares) / unit;
    let profile =
        scorer.request.dispersion.profile(deviance, weights.len() as f64 - rank, &weights);
    Ok((profile.value + log_ratio, profile.dispersion))
}
