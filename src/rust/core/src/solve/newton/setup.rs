//! The coordinates in which all the rows are fitted, and their default path.

use super::continuation::Continuation;
use super::coordinates::Coordinates;
use super::hessian::independent_inverse;
use super::memory;
use crate::data::RowList;
use crate::data::summary::Summary;
use crate::design::scaling::Scaling;
use crate::penalty::path::{ANY_ENDS, END_MARGIN, Grid, Path, PathEnd, SATURATED};
use crate::runtime::control::Control;
use crate::runtime::memory::require;
use crate::solve::attempt::Attempt;
use crate::solve::least_squares::training::LeastSquares;
use crate::solve::plan::cost::HessianForm;
use crate::solve::plan::job::Job;
use crate::solve::plan::{Aim, Components};
use std::cell::LazyCell;
use std::sync::Arc;

/// The least ratio of a penalty to the curvature at which dependent columns serve as they are.
pub const SAFE_PENALTY: f64 = 1e-12;
/// Where the spectrum is out of reach, the path ends at the lower of these shares of the median
/// column's curvature and of the least's.
const LARGE_PATH_END: (f64, f64) = (3e-2, 0.3);
/// An iteration is sure to converge down to this share of the mean column's curvature.
const SURE_PATH_END: f64 = 1.5e-2;

/// The continuation for all the rows, and the penalties as numbers. `summary` is their diagonal one.
pub fn prepare<'a>(
    job: &Job<'a>,
    components: Components,
    summary: &Summary,
    grid: &Grid,
) -> Attempt<(Continuation<'a>, Path)> {
    let (data, problem, control) = (job.rows()?, job.problem, job.control);
    let start = |coordinates: Coordinates<'a>| {
        let (design, family) = (coordinates.design.as_ref(), problem.family.as_ref());
        let form = HessianForm::affordable(design, family, job.route.is_penalised_path);
        require(memory::of_one_penalty(design, family, form));
        let per_lambda = coordinates.penalties(coordinates.scaling());
        Continuation::new(job, Arc::new(coordinates), per_lambda, data.weights_within(&data.rows))
    };
    let least_squares = |aim| LeastSquares::of_all_rows(job, &job.clone().summary()?, aim);
    let principal = || -> Attempt<_> {
        let (mut solver, sets) = (least_squares(Aim::Spectrum)?, (&data.rows, &RowList::default()));
        let ends = solver.path_ends()?;
        Ok((
            Some(ends),
            start(Coordinates::principal(solver, data, sets, problem.has_intercept(), control)),
        ))
    };
    let (known_ends, mut chosen) = if components == Components::Always {
        principal()?
    } else {
        let scaling = Scaling::new(&problem.model, summary, &summary.moments)?;
        (None, start(Coordinates::standardised(data, scaling, problem.has_intercept(), control)))
    };

    let are_expensive = components == Components::IfNeeded { are_expensive: true };
    let is_iterated =
        components == Components::Never || (are_expensive && chosen.form != HessianForm::Full);
    let independent =
        LazyCell::new(|| are_expensive.then(|| independent_ends(&chosen, control))?);
    let mut columns: Vec<f64> = chosen.column_lambdas().collect();
    columns.sort_by(f64::total_cmp);
    let median = columns.get(columns.len() / 2).copied().unwrap_or(0.0);
    let path = match *grid {
        Grid::Given(ref lambdas) => Path::requested(lambdas.clone()),
        Grid::DegreesOfFreedom(_) => panic!("degrees of freedom are converted by the caller"),
        Grid::Default { count, min_ratio } => {
            // The ends of least squares, at the null model's curvature.
            let scaled = |((first, last), end): ((f64, f64), PathEnd)| {
                ((first * chosen.null_curvature, last * chosen.null_curvature), end)
            };
            let factored = || independent.filter(|_| chosen.form != HessianForm::Diagonal);
            let (ends, end) = match known_ends.or_else(|| Some((factored()?, PathEnd::Complete))) {
                Some(ends) => scaled(ends),
                None if columns.is_empty() => (ANY_ENDS, PathEnd::Complete),
                None if is_iterated => {
                    let last = (LARGE_PATH_END.0 * median).min(LARGE_PATH_END.1 * columns[0]);
                    let last = last.max(2.0 * SAFE_PENALTY * median);
                    ((chosen.null_lambda / END_MARGIN, last), PathEnd::Budget)
                }
                None => scaled(least_squares(Aim::Path)?.path_ends()?),
            };
            job.within_reach(Path::between(ends, end, count, min_ratio)?)
        }
    };

    let safe = SAFE_PENALTY * if is_iterated { median } else { chosen.null_lambda };
    let needs_components = |path: &Path| {
        matches!(components, Components::IfNeeded { .. })
            && path.last() < safe
            && ((is_iterated && path.last() == 0.0) || independent.is_none())
    };
    let is_doubtful = needs_components(&path);
    let rows = (data.rows.len() as f64 * data.units.weight).min(summary.moments.weight);
    // Expensive components are spared if the path ends before it needs them.
    let mut path = path;
    if !is_doubtful || are_expensive {
        path = shortened(&mut chosen, path, rows, if is_doubtful { safe } else { 0.0 });
    }
    if is_doubtful && path.last() < safe {
        drop(chosen);
        chosen = principal()?.1;
        path = shortened(&mut chosen, path, rows, 0.0);
    }
    Ok((chosen, path))
}

/// A default path without the penalties that are not worth solving. `rows` is their number, or their weight.
pub fn shortened(continuation: &mut Continuation<'_>, path: Path, rows: f64, floor: f64) -> Path {
    // On columns of like size an iteration always reaches this end, so it need not be tried first.
    let mean = continuation.null_lambda / continuation.column_lambdas().count() as f64;
    let is_sure = continuation.form == HessianForm::Diagonal && path.last() >= SURE_PATH_END * mean;
    if path.end == PathEnd::Requested || is_sure {
        return path;
    }
    // The deviance that is left must also be small for each row.
    let null_deviance = 2.0 * continuation.null_loss;
    let saturation = SATURATED * null_deviance.min(rows * continuation.family.scale().loss()) / 2.0;
    continuation.shorten(path, saturation, floor)
}

/// The ends of the least-squares path from a Cholesky factor, whose accuracy does not depend on the
/// columns' scales; `None` unless the columns are independent.
fn independent_ends(continuation: &Continuation<'_>, control: &Control) -> Option<(f64, f64)> {
    let (coordinates, scaling) = (&continuation.coordinates, continuation.coordinates.scaling());
    let gram = coordinates.design.gram(Some(&continuation.weights), control);
    let (_, inverse) = independent_inverse(gram, control)?;
    let inverse_trace: f64 = inverse[coordinates.unpenalised..].iter().sum();
    (inverse_trace > 0.0).then(|| {
        (scaling.lambda(scaling.trace() / END_MARGIN), scaling.lambda(END_MARGIN / inverse_trace))
    })
}
