//! The leverages `h₀` and residuals `r₀` of unpenalised least squares, with the errors of the first.

use crate::design::regression::Regression;
use crate::linalg::products::{multiply, product, project_out};
use crate::linalg::simd::vectorised;
use crate::runtime::memory::{copy, zeros};
use crate::solve::direct::spectrum::Spectrum;
use faer::{Accum, Mat, MatRef, RowRef};
use std::ops::Range;

/// The absolute error of an entry of `U`.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// Rounding errors in `Z'Z` meet a row from random directions, which averages them down to within so
/// many times their size over the root of the rank.
const AVERAGED_ERROR: f64 = 4.0;
/// A row whose leverage on the unpenalised columns alone is above this changes their rank if it leaves.
const ABSORBED_LEVERAGE: f64 = 1.0 - 1e-6;
/// The ratio of column norms from which a refit is more accurate than the formula.
const GRADED_NORMS: f64 = 1e4;
/// A row with `1 − h₀` below this is interpolated, but for rounding.
const INTERPOLATED: f64 = 1e-20;

/// For some rows, each multiplied by `√w`.
pub struct Leverages {
    /// `U` and `r₀`.
    pub left: Mat<f64>,
    pub residuals: Mat<f64>,
    /// `1 − h₀`, and an estimate of its absolute error.
    pub complements: Vec<f64>,
    pub errors: Vec<f64>,
}

impl Leverages {
    /// From `U = Z directions`, with `directions = V/√d`. Here `1 − h₀` is a difference.
    pub fn of_block(
        regression: Regression<'_>,
        spectrum: &Spectrum,
        directions: MatRef<'_, f64>,
        rows: Range<usize>,
        total_weight: f64,
    ) -> Self {
        let Regression { basis, sample, control } = regression;
        let left = product(regression.rows(rows.clone()).as_ref(), directions, control);
        let (mut residuals, coordinates) =
            (regression.responses(rows.clone()), spectrum.coordinates.as_ref());
        multiply(residuals.as_mut(), Accum::Add, left.as_ref(), coordinates, -1.0, control);

        let share = if basis.intercept { total_weight.recip() } else { 0.0 };
        let mut complements = sample.root_weights_of(rows.clone());
        complements.iter_mut().for_each(|root| *root = 1.0 - share * *root * *root);
        let mut errors = vec![ROUNDING; rows.len()];
        let q = basis.orthonormal_rows(sample, rows, control);
        let typical =
            spectrum.rounding * (AVERAGED_ERROR / (spectrum.values.len() as f64).sqrt()).min(1.0);
        let penalised =
            spectrum.values.iter().enumerate().map(|(k, d)| (left.col_as_slice(k), typical / d));
        for (values, relative) in penalised.chain((0..q.ncols()).map(|k| (q.col_as_slice(k), 0.0)))
        {
            vectorised(
                #[inline(always)]
                || {
                    for ((complement, error), u) in
                        complements.iter_mut().zip(&mut errors).zip(values)
                    {
                        *complement -= u * u;
                        *error += u * u * relative;
                    }
                },
            );
        }
        Self { left, residuals, complements, errors }
    }

    /// From `U` itself. An interpolated row gets `1 − h₀` and `r₀` of exactly 0. Its errors then scale
    /// with `largest_shrinkage`, the greatest `s/(d + s)` at the least penalty.
    pub fn of_few_rows(
        regression: Regression<'_>,
        left: MatRef<'_, f64>,
        largest_shrinkage: f64,
    ) -> Self {
        let (nrows, basis, control) = (left.nrows(), regression.basis, regression.control);
        let unpenalised = regression.unpenalised_directions();
        // Rounding tilts the least singular vectors towards the unpenalised directions, which a row
        // of high leverage would magnify.
        let mut left = copy(left);
        project_out(unpenalised.as_ref(), left.as_mut(), control);
        let norms = basis.scaling.penalised.iter().map(|column| column.norm);
        let is_graded =
            norms.clone().fold(0.0, f64::max) > GRADED_NORMS * norms.fold(f64::INFINITY, f64::min);
        let rounding = if is_graded { ROUNDING * (nrows as f64).sqrt() } else { 0.0 };
        let error = |row: RowRef<'_, f64>| match row.squared_norm_l2() > ABSORBED_LEVERAGE {
            true => f64::INFINITY,
            false => rounding * largest_shrinkage,
        };
        let mut errors: Vec<f64> = unpenalised.row_iter().map(error).collect();
        let (mut residuals, mut complements) = (zeros(nrows, basis.responses()), vec![0.0; nrows]);
        if left.ncols() < basis.max_rank() {
            // A row of the projector on the residual space has squared norm 1 − h₀, with no cancellation.
            let mut projector = zeros(nrows, nrows);
            projector.diagonal_mut().fill(1.0);
            for known in [unpenalised.as_ref(), left.as_ref()] {
                multiply(projector.as_mut(), Accum::Add, known, known.transpose(), -1.0, control);
            }
            let projected =
                product(projector.as_ref(), regression.responses(0..nrows).as_ref(), control);
            for (i, complement) in complements.iter_mut().enumerate() {
                let squares = projector.col(i).squared_norm_l2();
                if squares > INTERPOLATED {
                    (*complement, errors[i]) = (squares, errors[i].max(rounding).max(ROUNDING));
                    residuals.row_mut(i).copy_from(projector.col(i).transpose() * &projected);
                }
            }
        }
        Self { left, residuals, complements, errors }
    }
}
