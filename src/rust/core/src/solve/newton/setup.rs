//! The coordinates in which a likelihood is fitted to all the rows, and its default path.

use super::continuation::Continuation;
use super::coordinates::Coordinates;
use super::hessian::HessianForm;
use super::memory;
use crate::data::summary::Summary;
use crate::design::model::Route;
use crate::design::scaling::Scaling;
use crate::error::Result;
use crate::family::Family;
use crate::linalg::cholesky::Cholesky;
use crate::penalty::path::{ANY_ENDS, END_MARGIN, Grid, Path, PathEnd};
use crate::runtime::control::Control;
use crate::runtime::memory::require;
use crate::solve::least_squares::training::Aim;
use crate::solve::problem::{DIRECT_ORDER, Problem};
use std::cell::LazyCell;
use std::sync::Arc;

/// The least ratio of a penalty to the curvature at which dependent columns serve as they are.
const SAFE_PENALTY: f64 = 1e-12;
/// Where the spectrum is out of reach, the path ends at the lower of these shares of the median
/// column's curvature and of the least's.
const LARGE_PATH_END: (f64, f64) = (3e-2, 0.3);
/// Above this order, principal components cost enough to be avoided where they are not needed.
const COSTLY_ORDER: f64 = 300.0;
/// Columns count as independent while their variance inflation factors sum to less than this.
const INDEPENDENT: f64 = 1e9;
/// A fit is saturated once it leaves this share of the null deviance, and this much for each row.
const SATURATED: f64 = 1e-3;

/// The trainer for all the rows, and the penalties as numbers.
pub fn prepare<'a>(
    problem: &'a Problem<'a>,
    family: &'a dyn Family,
    summary: &Summary,
    penalties: &Grid,
    control: &'a Control,
) -> Result<(Continuation<'a>, Path)> {
    let (data, model) = (problem.rows()?, &problem.model);
    let intercept = model.intercept && family.is_rowwise();
    let continuation = |coordinates: Coordinates<'a>| {
        require(memory::of_one_penalty(coordinates.design.as_ref(), family));
        let weights = data.rows.iter().map(|&row| data.weight(row)).collect();
        let per_lambda = coordinates.penalties(coordinates.scaling());
        Continuation::new(Arc::new(coordinates), per_lambda, weights, family, problem, control)
    };
    let principal = || -> Result<_> {
        let mut solver = problem.solver(&problem.summary(control)?, Aim::Spectrum, control)?;
        let ends = solver.path_ends()?;
        Ok((
            Some(ends),
            continuation(Coordinates::principal(solver, data, &[], intercept, control)),
        ))
    };
    let is_decomposable = problem.order() <= DIRECT_ORDER as f64 && model.route != Route::Iterative;
    let is_forced = matches!(model.route, Route::Eigen | Route::Orthogonal);
    let is_principal = is_decomposable && (model.is_wide(data.rows.len()) || is_forced);
    let (ends, mut chosen) = if is_principal {
        principal()?
    } else {
        let scaling = Scaling::new(model, summary, &summary.moments)?;
        (None, continuation(Coordinates::standardised(data, scaling, intercept, control)))
    };

    let is_costly = problem.order() > COSTLY_ORDER;
    let is_iterated = !is_decomposable || (is_costly && chosen.shape != HessianForm::Full);
    let independent = LazyCell::new(|| {
        (is_decomposable && is_costly).then(|| independent_ends(&chosen, control))?
    });
    let mut columns: Vec<f64> = chosen.column_penalties().collect();
    columns.sort_by(f64::total_cmp);
    let median = columns.get(columns.len() / 2).copied().unwrap_or(0.0);
    let path = match *penalties {
        Grid::Given(ref lambdas) => Path::requested(lambdas.clone()),
        Grid::DegreesOfFreedom(_) => panic!("degrees of freedom are converted by the caller"),
        Grid::Path { count, min_ratio } => {
            let scaled = |((first, last), end): ((f64, f64), PathEnd)| {
                ((first * chosen.null_curvature, last * chosen.null_curvature), end)
            };
            let factored = || independent.filter(|_| chosen.shape != HessianForm::Diagonal);
            let (ends, end) = match ends.or_else(|| Some((factored()?, PathEnd::Complete))) {
                Some(ends) => scaled(ends),
                None if columns.is_empty() => (ANY_ENDS, PathEnd::Complete),
                None if is_iterated => {
                    let last = (LARGE_PATH_END.0 * median).min(LARGE_PATH_END.1 * columns[0]);
                    let last = last.max(2.0 * SAFE_PENALTY * median);
                    ((chosen.null_lambda / END_MARGIN, last), PathEnd::Budget)
                }
                None => scaled(
                    problem.solver(&problem.summary(control)?, Aim::Path, control)?.path_ends()?,
                ),
            };
            problem.within_reach(Path::between(ends, end, count, min_ratio)?)
        }
    };

    let is_safe = path.last()
        >= SAFE_PENALTY * if is_iterated { median } else { chosen.null_lambda }
        || ((!is_iterated || path.last() > 0.0) && !is_principal && independent.is_some());
    if is_decomposable && !is_principal && !is_safe {
        drop(chosen);
        chosen = principal()?.1;
    }
    // On even columns an iteration is sure to reach the end, and would pay twice for finding out.
    let mean = chosen.null_lambda / columns.len() as f64;
    let is_sure =
        chosen.shape == HessianForm::Diagonal && path.last() >= 0.5 * LARGE_PATH_END.0 * mean;
    if path.end == PathEnd::Requested || is_sure {
        return Ok((chosen, path));
    }
    let rows = (data.rows.len() as f64 * data.units.weight).min(summary.moments.weight);
    let path = chosen.shorten(path, SATURATED * chosen.null_loss.min(0.5 * rows));
    Ok((chosen, path))
}

/// The ends of the gaussian path from a Cholesky factor, whose accuracy does not depend on the
/// columns' scales; `None` unless the columns are independent.
fn independent_ends(continuation: &Continuation<'_>, control: &Control) -> Option<(f64, f64)> {
    let (coordinates, scaling) = (&continuation.coordinates, continuation.coordinates.scaling());
    let gram = coordinates.design.gram(&continuation.weights, control);
    let squares: Vec<f64> = gram.diagonal().column_vector().iter().copied().collect();
    let inverse = Cholesky::new(gram, control)?.inverse_diagonal(control);
    let inflation: f64 = squares.iter().zip(&inverse).map(|(a, b)| a * b).sum();
    let inverse_trace: f64 = inverse[coordinates.unpenalised..].iter().sum();
    (inflation < INDEPENDENT && inverse_trace > 0.0).then(|| {
        (scaling.lambda(scaling.trace() / END_MARGIN), scaling.lambda(END_MARGIN / inverse_trace))
    })
}
