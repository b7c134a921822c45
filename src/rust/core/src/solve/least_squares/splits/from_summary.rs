//! The squared error on a test set, from its summary in place of its rows.

use crate::data::moments::{ColumnMoments, Moments};
use crate::data::summary::{Form, Summary};
use crate::design::basis::Basis;
use crate::design::regression::Regression;
use crate::design::sample::Sample;
use crate::design::scaling::Scaling;
use crate::linalg::column;
use crate::linalg::products::multiply;
use crate::linalg::simd::{dot, sum_pairs};
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::for_row_tiles;
use crate::solve::direct::system::squared_norms;
use faer::{Accum, MatRef};

/// A sum of squares below this share of the terms that cancel in it has too few digits left.
pub const MAX_CANCELLATION: f64 = 1e-6;
/// The rows of the triangle that one task multiplies.
const TASK_ROWS: usize = 240;

/// The mean squared residuals of a path `b`, added over each run of `pooled` responses; `None` if
/// cancellation would spoil them.
pub fn mean_squares(
    summary: &Summary,
    basis: &Basis,
    b: MatRef<'_, f64>,
    pooled: usize,
    control: &Control,
) -> Option<Moments> {
    let scaling = &basis.scaling;
    let squares = if summary.form == Form::Factor {
        let sample = Sample::of_factor(summary, scaling);
        squared_norms(
            &Regression { basis, sample: &sample, control }.residuals(0..sample.nrows(), b),
        )
    } else {
        from_cross_products(summary, scaling, b, control)?
    };
    Some(pooled_means(&squares, pooled, summary.moments.count, summary.moments.weight))
}

/// From sums of squares over so many rows, of that total weight.
pub fn pooled_means(squares: &[f64], pooled: usize, count: usize, weight: f64) -> Moments {
    let mean = |squares: &[f64]| ColumnMoments::at(squares.iter().sum::<f64>() / weight);
    Moments { count, weight, columns: squares.chunks(pooled).map(mean).collect() }
}

/// `u'C u + (g'u)²`, where `u` weighs the columns of `[x y]` into a residual.
fn from_cross_products(
    summary: &Summary,
    scaling: &Scaling,
    b: MatRef<'_, f64>,
    control: &Control,
) -> Option<Vec<f64>> {
    let (cross, Scaling { penalised, responses, .. }) = (summary.scatter.as_ref(), scaling);
    let mut gaps = vec![0.0; cross.nrows()];
    for column in penalised.iter().chain(responses.iter()) {
        gaps[column.index] = summary.centre_gap(column);
    }
    let mut weights = zeros(cross.nrows(), b.ncols());
    for (k, index) in PathLayout::of_columns(b.ncols(), responses.len()).indices() {
        let u = weights.col_as_slice_mut(k);
        penalised.iter().zip(column(b, k)).for_each(|(x, slope)| u[x.index] = slope * x.factor);
        u[responses[index.output].index] = -1.0;
    }
    // Only the lower triangle L is stored, with zeros above it: u'C u = 2 u'L u − Σ u² diag.
    let mut image = zeros(cross.nrows(), b.ncols());
    for_row_tiles(image.as_mut(), TASK_ROWS, &|rows, tile| {
        let (lower, weights) = (cross.get(rows.clone(), ..rows.end), weights.get(..rows.end, ..));
        multiply(tile, Accum::Replace, lower, weights, 1.0, control);
    });
    let diagonal: Vec<f64> = cross.diagonal().column_vector().iter().copied().collect();
    let squares = |k: usize| {
        let u = weights.col_as_slice(k);
        let size = sum_pairs(u, &diagonal, |u, c| u * u * c);
        let squares = 2.0 * dot(u, image.col_as_slice(k)) - size + dot(u, &gaps).powi(2);
        (squares >= MAX_CANCELLATION * size).then_some(squares)
    };
    (0..b.ncols()).map(squares).collect()
}
