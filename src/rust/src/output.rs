//! From the engine's results to R's lists. Names and classes are set in R.

use exactridge_core::fit::Fit;
use exactridge_core::gaussian::decomposition::Decomposition;
use exactridge_core::glm::local::Expansion;
use exactridge_core::memory::{prefer_huge_pages, require};
use exactridge_core::summary::{Form, Summary};
use exactridge_core::validation::Validation;
use extendr_api::prelude::*;
use extendr_ffi::{Rf_allocMatrix, SEXPTYPE};
use faer::{Mat, MatMut, MatRef};

/// A double matrix for the caller to fill.
pub fn uninitialised(nrows: usize, ncols: usize) -> Robj {
    // A failed R allocation would jump past every destructor, so make sure of a large one first.
    if nrows * ncols > 1 << 20 {
        require((nrows * ncols) as f64);
    }
    let [rows, columns] = [nrows, ncols].map(|len| i32::try_from(len).expect("a dimension fits R"));
    // SAFETY: this runs on R's thread, and `Robj` protects the matrix before R allocates again.
    let result = unsafe { Robj::from_sexp(Rf_allocMatrix(SEXPTYPE::REALSXP, rows, columns)) };
    if let Some(values) = result.as_real_slice() {
        prefer_huge_pages(values.as_ptr(), values.len());
    }
    result
}

fn matrix(source: MatRef<'_, f64>) -> Robj {
    let (nrows, ncols) = source.shape();
    let mut result = uninitialised(nrows, ncols);
    if nrows * ncols > 0 {
        let values = result.as_real_slice_mut().expect("the result is a double matrix");
        MatMut::from_column_major_slice_mut(values, nrows, ncols).copy_from(source);
    }
    result
}

fn positions(indices: &[usize]) -> Vec<i32> {
    indices.iter().map(|&index| index as i32 + 1).collect()
}

pub fn summary(summary: &Summary) -> Robj {
    let columns = &summary.moments.columns;
    let moments = Mat::from_fn(columns.len(), 5, |j, k| {
        let spread = &columns[j];
        [spread.mean.anchor, spread.mean.offset, spread.squares, spread.low, spread.high][k]
    });
    let form = match summary.form {
        Form::Diagonal => "diagonal",
        Form::Cross => "cross",
        Form::Factor => "factor",
    };
    list!(
        form = form,
        count = summary.moments.count as f64,
        weight = summary.moments.weight,
        moments = matrix(moments.as_ref()),
        scatter = matrix(summary.scatter.as_ref()),
        units = &summary.units.columns,
        weight_unit = summary.units.weight
    )
    .into()
}

pub fn fit(fit: &Fit) -> Robj {
    list!(
        lambda = &fit.lambdas,
        intercepts =
            fit.coefficients.as_ref().map_or(().into(), |models| Robj::from(&models.intercepts)),
        slopes =
            fit.coefficients.as_ref().map_or(().into(), |models| matrix(models.slopes.as_ref())),
        null_deviance = fit.null_deviance,
        df = &fit.degrees_of_freedom,
        explained = &fit.explained,
        full_rank = fit.full_rank as f64,
        summary = summary(&fit.summary)
    )
    .into()
}

pub fn validation(validation: &Validation) -> Robj {
    let curve = &validation.curve;
    let (scores, (first, last)) = (&curve.scores, curve.ends);
    list!(
        fit = fit(&validation.fit),
        mean = scores.iter().map(|score| score.mean).collect::<Vec<_>>(),
        error = scores.iter().map(|score| score.error).collect::<Vec<_>>(),
        ends = vec![first, last],
        floor = curve.floor.unwrap_or(0.0),
        predictions = List::from_values(curve.predictions.iter().map(|kept| matrix(kept.as_ref())))
    )
    .into()
}

pub fn decomposition(parts: &Decomposition) -> Robj {
    list!(
        values = &parts.values,
        vectors = matrix(parts.vectors.as_ref()),
        penalised = positions(&parts.penalised),
        free = positions(&parts.free),
        factors = &parts.factors,
        coupling = matrix(parts.coupling.as_ref()),
        free_directions = matrix(parts.free_directions.as_ref()),
        free_factors = &parts.free_factors,
        coordinates = matrix(parts.coordinates.as_ref()),
        leftover = &parts.leftover,
        summary = summary(&parts.summary)
    )
    .into()
}

pub fn expansion(parts: &Expansion) -> Robj {
    list!(
        loss = parts.loss,
        gradient = parts.gradient.col_as_slice(0),
        hessian = matrix(parts.hessian.as_ref())
    )
    .into()
}
