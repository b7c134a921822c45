//! Linear predictors for new rows.

use crate::data::Storage;
use crate::design::coefficients::Coefficients;
use crate::linalg::column_mut;
use crate::linalg::products::multiply;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{blocks, for_column_tiles, for_row_tiles};
use faer::{Accum, Mat, MatMut, MatRef};
use std::ops::Range;

/// `out = 1 intercepts' + x slopes`. A row with a missing value gives NaN.
pub fn predict(
    x: &dyn Storage,
    intercepts: &[f64],
    slopes: MatRef<'_, f64>,
    out: MatMut<'_, f64>,
    control: &Control,
) {
    // A sparse column is searched once for each tile, so there the tiles are whole columns.
    if x.as_sparse().is_some() {
        return for_column_tiles(out, 1, &|columns, tile| {
            let (k, sums) = (columns.start, column_mut(tile, 0));
            control.step(0);
            sums.fill(intercepts[k]);
            (0..x.ncols()).for_each(|j| x.add_scaled(j, 0, slopes[(j, k)], sums));
        });
    }
    let is_single = intercepts.len() == 1;
    let height = if is_single { (x.nrows() / 8).clamp(256, 4096) } else { 480 };
    for_row_tiles(out, height, &|span, mut tile| {
        for (k, &intercept) in intercepts.iter().enumerate() {
            column_mut(tile.as_mut(), k).fill(intercept);
        }
        if is_single {
            control.step(2 * span.len() * x.ncols());
            let sums = column_mut(tile, 0);
            (0..x.ncols()).for_each(|j| x.add_scaled(j, span.start, slopes[(j, 0)], sums));
            return;
        }
        add_product(x, &numbered(span), None, slopes, tile, control);
    });
}

/// The linear predictors of some increasing rows.
pub fn predict_rows(
    x: &dyn Storage,
    rows: &[u32],
    models: &Coefficients,
    control: &Control,
) -> Mat<f64> {
    let mut out = Mat::from_fn(rows.len(), models.intercepts.len(), |_, k| models.intercepts[k]);
    for_row_tiles(out.as_mut(), 480, &|span, tile| {
        add_product(x, &rows[span], None, models.slopes.as_ref(), tile, control)
    });
    out
}

/// `out = ((x − centre) directions)² weights`, the square taken entry by entry: variances and
/// leverages of rows, without holding all their coordinates at once.
pub fn quadratic_forms(
    x: &dyn Storage,
    centre: &[f64],
    directions: MatRef<'_, f64>,
    weights: MatRef<'_, f64>,
    out: MatMut<'_, f64>,
    control: &Control,
) {
    for_row_tiles(out, 480, &|span, tile| {
        let mut scores = zeros(span.len(), directions.ncols());
        add_product(x, &numbered(span), Some(centre), directions, scores.as_mut(), control);
        faer::zip!(&mut scores).for_each(|faer::unzip!(score)| *score *= *score);
        multiply(tile, Accum::Replace, scores.as_ref(), weights, 1.0, control);
    });
}

fn numbered(span: Range<usize>) -> Vec<u32> {
    span.map(|row| row as u32).collect()
}

/// `out += (x[rows, ] − centre) matrix`.
fn add_product(
    x: &dyn Storage,
    rows: &[u32],
    centre: Option<&[f64]>,
    matrix: MatRef<'_, f64>,
    mut out: MatMut<'_, f64>,
    control: &Control,
) {
    let mut buffer = zeros(rows.len(), x.ncols().min(256));
    for columns in blocks(0..x.ncols(), 256) {
        for (k, j) in columns.clone().enumerate() {
            let values = buffer.col_as_slice_mut(k);
            x.read(j, rows, values);
            if let Some(centre) = centre {
                values.iter_mut().for_each(|value| *value -= centre[j]);
            }
        }
        let block = buffer.get(.., ..columns.len());
        multiply(out.as_mut(), Accum::Add, block, matrix.get(columns, ..), 1.0, control);
    }
}
