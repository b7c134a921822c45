//! Linear predictors, and quadratic forms, of any rows.

use super::coefficients::Coefficients;
use super::operator::BLOCK_ROWS;
use super::streamed::Streamed;
use super::{Design, of_rows};
use crate::data::column::ScaledColumn;
use crate::data::moments::Mean;
use crate::data::storage::Storage;
use crate::data::{Data, RowList};
use crate::linalg::column_mut;
use crate::linalg::products::multiply;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{for_column_tiles, for_row_tiles};
use faer::{Accum, Mat, MatMut, MatRef};
use std::sync::Arc;

/// One model's rows are cut into so many parallel tasks. The limits on a task's rows keep its reads
/// long, and its sums in the first-level cache.
const TASKS: usize = 8;
const TASK_ROWS: (usize, usize) = (256, 4096);

/// `out = 1 intercepts' + x slopes`. A row with a missing value gives NaN.
pub fn predict(
    x: &dyn Storage,
    intercepts: &[f64],
    slopes: MatRef<'_, f64>,
    out: MatMut<'_, f64>,
    control: &Control,
) {
    let by_columns = |model: usize, first_row: usize, sums: &mut [f64]| {
        control.step(2 * sums.len() * x.ncols());
        sums.fill(intercepts[model]);
        (0..x.ncols()).for_each(|j| x.add_scaled(j, first_row, slopes[(j, model)], sums));
    };
    if x.as_sparse().is_some() {
        // A sparse column is searched once for each task, so a task takes all the rows.
        for_column_tiles(out, 1, &|models, tile| by_columns(models.start, 0, column_mut(tile, 0)));
    } else if intercepts.len() == 1 {
        let height = (x.nrows() / TASKS).clamp(TASK_ROWS.0, TASK_ROWS.1);
        for_row_tiles(out, height, &|rows, tile| by_columns(0, rows.start, column_mut(tile, 0)));
    } else {
        write_predictions(&all_rows(x, |_| 0.0), intercepts, slopes, out, control);
    }
}

/// The linear predictors of some rows.
pub fn predict_rows(
    x: &dyn Storage,
    rows: RowList,
    models: &Coefficients,
    control: &Control,
) -> Mat<f64> {
    let mut out = zeros(rows.len(), models.intercepts.len());
    let design = of_rows(&Data::new(x, None, None), rows, centred(x, |_| 0.0), control);
    let Coefficients { intercepts, slopes } = models;
    write_predictions(design.as_ref(), intercepts, slopes.as_ref(), out.as_mut(), control);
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
    let design = all_rows(x, |j| centre[j]);
    for_row_tiles(out, BLOCK_ROWS, &|rows, tile| {
        let mut scores = zeros(rows.len(), directions.ncols());
        design.write_product(rows, directions, scores.as_mut(), control);
        faer::zip!(&mut scores).for_each(|faer::unzip!(score)| *score *= *score);
        multiply(tile, Accum::Replace, scores.as_ref(), weights, 1.0, control);
    });
}

fn write_predictions(
    design: &dyn Design,
    intercepts: &[f64],
    slopes: MatRef<'_, f64>,
    out: MatMut<'_, f64>,
    control: &Control,
) {
    for_row_tiles(out, design.block_rows(), &|rows, mut tile| {
        design.write_product(rows, slopes, tile.as_mut(), control);
        for (k, intercept) in intercepts.iter().enumerate() {
            column_mut(tile.as_mut(), k).iter_mut().for_each(|value| *value += intercept);
        }
    });
}

fn centred(x: &dyn Storage, centre: impl Fn(usize) -> f64) -> Arc<[ScaledColumn]> {
    let column = |j| ScaledColumn::centred(j, Mean { base: centre(j), offset: 0.0 });
    (0..x.ncols()).map(column).collect()
}

fn all_rows(x: &dyn Storage, centre: impl Fn(usize) -> f64) -> Streamed<'_> {
    let data = Data::new(x, None, None);
    Streamed::new(&data, data.rows.clone(), 0, centred(x, centre))
}
