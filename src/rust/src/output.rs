//! From the engine's results to R's lists. Names and classes are set in R.

use crate::summary;
use exactridge_core::data::grouping::Grouping;
use exactridge_core::family::cox::baseline::Baseline;
use exactridge_core::infer::decomposition::Decomposition;
use exactridge_core::infer::shrinkage::Shrinkage;
use exactridge_core::linalg::column;
use exactridge_core::penalty::path::PathEnd;
use exactridge_core::runtime::memory::{prefer_huge_pages, require};
use exactridge_core::solve::solver::Fit;
use exactridge_core::validate::Validation;
use exactridge_core::validate::search::{Limit, ScoredPath};
use extendr_api::prelude::*;
use extendr_ffi::{REAL, Rf_allocMatrix, SEXPTYPE};
use faer::MatRef;
use std::mem::MaybeUninit;

/// A failed R allocation would jump past every destructor, so from this size on it is made sure of first.
const LARGE_RESULT: usize = 1 << 20;

/// A double matrix, by columns, of which `fill` must write every entry unless it fails.
pub fn filled<E>(
    nrows: usize,
    ncols: usize,
    fill: impl FnOnce(&mut [MaybeUninit<f64>]) -> std::result::Result<(), E>,
) -> std::result::Result<Robj, E> {
    if nrows * ncols > LARGE_RESULT {
        require((nrows * ncols) as f64);
    }
    let [rows, columns] = [nrows, ncols].map(|len| i32::try_from(len).expect("a dimension fits R"));
    // SAFETY: this runs on R's thread, and `Robj` protects the matrix before R allocates again.
    let result = unsafe { Robj::from_sexp(Rf_allocMatrix(SEXPTYPE::REALSXP, rows, columns)) };
    if nrows * ncols > 0 {
        // SAFETY: the matrix is new, so nothing else refers to its `nrows * ncols` doubles.
        let values =
            unsafe { std::slice::from_raw_parts_mut(REAL(result.get()).cast(), nrows * ncols) };
        prefer_huge_pages(<[MaybeUninit<f64>]>::as_ptr(values).cast(), values.len());
        fill(values)?;
    }
    Ok(result)
}

pub fn matrix(source: MatRef<'_, f64>) -> Robj {
    let Ok(result) = filled::<!>(source.nrows(), source.ncols(), |values| {
        for (j, target) in values.chunks_mut(source.nrows()).enumerate() {
            target
                .iter_mut()
                .zip(column(source, j))
                .for_each(|(out, &x)| *out = MaybeUninit::new(x));
        }
        Ok(())
    });
    result
}

pub fn positions(indices: &[usize]) -> Vec<i32> {
    indices.iter().map(|&index| index as i32 + 1).collect()
}

pub fn fit(fit: &Fit) -> Robj {
    // Slopes that are too many to hold are those of ridge, which has one for every column.
    let nonzero = fit.coefficients.as_ref().map_or_else(
        || vec![fit.full_rank; fit.lambdas.len()],
        |models| models.count_nonzero(models.intercepts.len() / fit.lambdas.len()),
    );
    list!(
        lambda = &fit.lambdas,
        intercepts =
            fit.coefficients.as_ref().map_or(().into(), |models| Robj::from(&models.intercepts)),
        slopes =
            fit.coefficients.as_ref().map_or(().into(), |models| matrix(models.slopes.as_ref())),
        null_deviance = fit.null_deviance,
        df = &fit.degrees_of_freedom,
        nzero = nonzero.into_iter().map(|count| count as i32).collect::<Vec<_>>(),
        explained = &fit.explained,
        route = &fit.route[..],
        full_rank = fit.full_rank as f64,
        summary = summary::write(&fit.summary)
    )
    .into()
}

pub fn validation(validation: &Validation) -> Robj {
    let ScoredPath { path, scores, limits } = &validation.curve;
    let limit = |limit: &Option<Limit>| match limit {
        Some(Limit::Largest) => "largest",
        Some(Limit::Smallest) => "smallest",
        None => "none",
    };
    let end = match path.end {
        PathEnd::Requested => "requested",
        PathEnd::Complete => "complete",
        PathEnd::Saturated => "saturated",
        PathEnd::Overfitted { .. } => "overfitted",
        PathEnd::Budget => "budget",
        PathEnd::Edge => "edge",
        PathEnd::Interpolation => "interpolation",
    };
    list!(
        fit = fit(&validation.fit),
        mean = scores.iter().map(|score| score.mean).collect::<Vec<_>>(),
        error = scores.iter().map(|score| score.error).collect::<Vec<_>>(),
        limits = limits.iter().map(limit).collect::<Vec<_>>(),
        end = end,
        rows_left_out = validation.left_out.rows as f64,
        dispersions = &validation.dispersions,
        folds_left_out = validation.left_out.splits as f64,
        predictions =
            List::from_values(validation.predictions.iter().map(|kept| matrix(kept.as_ref())))
    )
    .into()
}

pub fn grouping(Grouping { labels, sets }: Grouping) -> Robj {
    let split = |halves: &[Vec<i32>]| list!(train = &halves[0], test = &halves[1]);
    list!(labels = labels, splits = List::from_values(sets.chunks(2).map(split))).into()
}

pub fn decomposition(parts: &Decomposition) -> Robj {
    list!(
        values = &parts.values,
        vectors = matrix(parts.vectors.as_ref()),
        is_dual = parts.is_dual,
        penalised = positions(&parts.penalised),
        unpenalised = positions(&parts.unpenalised),
        factors = &parts.factors,
        coupling = matrix(parts.coupling.as_ref()),
        unpenalised_directions = matrix(parts.unpenalised_directions.as_ref()),
        unpenalised_factors = &parts.unpenalised_factors,
        coordinates = matrix(parts.coordinates.as_ref()),
        residual_norms = &parts.residual_norms,
        max_rank = parts.max_rank as f64,
        summary = summary::write(&parts.summary)
    )
    .into()
}

pub fn baseline(baseline: &Baseline) -> Robj {
    list!(
        rows = positions(&baseline.rows),
        hazards = &baseline.hazards,
        variances = &baseline.variances,
        gradients = matrix(baseline.gradients.as_ref())
    )
    .into()
}

pub fn shrinkage(shrinkage: &Shrinkage) -> Robj {
    list!(
        df = shrinkage.degrees_of_freedom,
        df_residual = shrinkage.residual_degrees_of_freedom,
        rss = &shrinkage.rss,
        variance = &shrinkage.variances
    )
    .into()
}
