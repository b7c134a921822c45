//! Coefficient paths.

use super::refinement::sharpen;
use super::training::{Aim, Solver};
use crate::data::summary::pass::summarise;
use crate::data::summary::{Form, Summary};
use crate::design::coefficients::Fit;
use crate::error::{Error, Result};
use crate::penalty::path::{Grid, Path};
use crate::runtime::control::Control;
use crate::solve::problem::Problem;

pub fn fit(problem: Problem<'_>, penalties: &Grid, control: &Control) -> Result<Fit> {
    problem.solving_for(penalties).allowing_iteration(penalties).settle(|problem| {
        let aim = aim_for(problem, penalties);
        problem.plan(aim, 1, 3, penalties.count(), control)?;
        let summary = problem.summary(control)?;
        let mut solver = problem.solver(&summary, aim, control)?;
        let lambdas = resolve(problem, penalties, &mut solver)?.lambdas;
        finish(problem, &mut solver, summary, lambdas, control)
    })
}

pub(crate) fn aim_for(problem: &Problem<'_>, penalties: &Grid) -> Aim {
    match penalties {
        _ if penalties.count() >= problem.batch_size() => Aim::Spectrum,
        Grid::Given(lambdas) => Aim::for_penalties(lambdas),
        Grid::DegreesOfFreedom(_) => Aim::Spectrum,
        Grid::Path { .. } => Aim::Path,
    }
}

/// The penalties as numbers.
pub(crate) fn resolve(
    problem: &Problem<'_>,
    penalties: &Grid,
    solver: &mut Solver<'_>,
) -> Result<Path> {
    match penalties {
        Grid::Given(lambdas) => Ok(Path::requested(lambdas.clone())),
        Grid::DegreesOfFreedom(targets) => {
            let lambdas = targets.iter().map(|&df| lambda_for(df, solver));
            Ok(Path::requested(lambdas.collect::<Result<_>>()?))
        }
        &Grid::Path { count, min_ratio } => {
            let (ends, end) = solver.path_ends()?;
            Ok(problem.within_reach(Path::between(ends, end, count, min_ratio)?))
        }
    }
}

pub(crate) fn lambda_for(df: f64, solver: &Solver<'_>) -> Result<f64> {
    let spectrum = solver.spectrum();
    let least = solver.basis.unpenalised_rank() as f64;
    let most = least + spectrum.values.len() as f64;
    if df <= least || df > most {
        return Err(Error::DegreesOfFreedom { requested: df, least, most });
    }
    Ok(solver.basis.scaling.lambda(spectrum.shift_for(df - least)))
}

/// Solves for `lambdas` on all the rows.
pub(crate) fn finish(
    problem: &Problem<'_>,
    solver: &mut Solver<'_>,
    mut summary: Summary,
    lambdas: Vec<f64>,
    control: &Control,
) -> Result<Fit> {
    let degrees_of_freedom = solver.degrees_of_freedom(&lambdas)?;
    let responses = solver.basis.responses();
    let (coefficients, rss) = if lambdas.len() > problem.batch_size()
        && !problem.is_refit
        && solver.has_spectrum()
    {
        (None, solver.spectrum().rss(&solver.basis.scaling.shifts(&lambdas)))
    } else {
        let (b, rss) = solver.solve(&lambdas)?;
        let mut models =
            solver.basis.restore(b.as_ref(), None, problem.model.predictors(), control);
        for k in (0..lambdas.len()).filter(|&k| lambdas[k] == 0.0) {
            if let Some(data) = &problem.data {
                sharpen(&mut models, k * responses, data, solver, summary.moments.weight, control);
            }
        }
        models.undo(&summary.units)?;
        (Some(models), rss)
    };
    if let Some(data) = problem.data.as_ref().filter(|_| {
        problem.stands_alone && summary.form != Form::Factor && problem.iterations.is_none()
    }) {
        summary = summarise(data, &data.rows, Form::Factor, control);
    }

    let basis = &solver.basis;
    let unit = summary.units.columns[problem.model.predictors()];
    let null: f64 = basis.scaling.responses().iter().map(|y| y.norm * y.norm).sum();
    let explained =
        |squares: &[f64]| if null > 0.0 { 1.0 - squares.iter().sum::<f64>() / null } else { 0.0 };
    Ok(Fit {
        explained: rss.chunks(responses).map(explained).collect(),
        null_deviance: null / unit / unit / summary.units.weight,
        full_rank: basis.penalised() + basis.scaling.free.len(),
        lambdas,
        coefficients,
        degrees_of_freedom,
        summary,
    })
}
