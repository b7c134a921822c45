//! Reduction of a symmetric matrix to band form, `A = Q B Q'`.
//!
//! Stopping at a band, short of a tridiagonal, leaves only matrix products, and `A + s I` still
//! factors cheaply for each shift `s`.

use super::band::Band;
use super::mirror_lower;
use super::products::{multiply, product};
use super::qr::factor_panel;
use super::reflectors::Reflectors;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::runtime::parallel::{blocks, for_column_tiles};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef};
use std::ops::Range;

/// Columns in a parallel task. Tiles are counted from the last column, so that they stay in place
/// as the matrix shrinks, and those on the diagonal hold both triangles.
const TILE: usize = 192;
/// The bandwidth for each order, up to which it serves. A wider band makes the reduction less bound by
/// memory, and each shift more expensive.
const WIDTHS: [(usize, usize); 3] = [(8, 320), (24, 2500), (48, usize::MAX)];
/// Rows of a tile are strided, and so many of their entries stay within reach of the cache.
const STRIDED_RUN: usize = 48;

pub struct Reduction {
    pub band: Band,
    pub rotation: Reflectors,
}

impl Reduction {
    /// Reduces the matrix whose lower triangle is given.
    pub fn new(mut matrix: Mat<f64>, control: &Control) -> Self {
        let order = matrix.nrows();
        let (width, _) = WIDTHS[WIDTHS.partition_point(|&(_, most)| most < order)];
        for_tiles(matrix.as_mut(), &|tile, columns| mirror_lower(columns.get_mut(tile, ..)));
        let mut band = Band::zeros(order, width);
        let mut couplings = Vec::new();
        for start in (0..order).step_by(width) {
            let size = width.min(order - start);
            let (diagonal, _, mut panel, trailing) =
                matrix.get_mut(start.., start..).split_at_mut(size, size);
            let mut r = zeros(panel.nrows().min(size), size);
            if panel.nrows() > 0 {
                let t = factor_panel(panel.rb_mut(), r.as_mut(), control);
                reflect_both_sides(panel.rb().get(.., ..t.ncols()), t.as_ref(), trailing, control);
                couplings.push(t);
            }
            for j in 0..size {
                let inside = (j..size).map(|i| diagonal[(i, j)]);
                let below = (0..r.nrows().min(j + 1)).map(|i| r[(i, j)]);
                for (slot, value) in band.column_mut(start + j).iter_mut().zip(inside.chain(below))
                {
                    *slot = value;
                }
            }
        }
        Self { band, rotation: Reflectors { vectors: matrix, width, drop: width, couplings } }
    }

    /// `(A + s I)⁻¹ sides` for each shift `s` in turn.
    pub fn solve_each(
        &self,
        shifts: &[f64],
        sides: MatRef<'_, f64>,
        control: &Control,
    ) -> Mat<f64> {
        let (mut rotated, count) = (copy(sides), sides.ncols());
        self.rotation.apply_transpose(rotated.as_mut(), control);
        let mut values = zeros(sides.nrows(), count * shifts.len());
        (0..shifts.len()).for_each(|k| values.subcols_mut(k * count, count).copy_from(&rotated));
        self.band.solve(shifts, values.as_mut(), control);
        self.rotation.apply(values.as_mut(), control);
        values
    }
}

fn for_tiles(matrix: MatMut<'_, f64>, task: &(impl Fn(Range<usize>, MatMut<'_, f64>) + Sync)) {
    let order = matrix.ncols();
    for_column_tiles(matrix.reverse_cols_mut(), TILE, &|from_end, columns| {
        task(order - from_end.end..order - from_end.start, columns.reverse_cols_mut());
    });
}

/// `A ← H'A H` for `H = I − V T V'`, as `A − V W' − W V'` with `Y = V T`, `W = A Y − ½ V Y'A Y`.
fn reflect_both_sides(
    v: MatRef<'_, f64>,
    t: MatRef<'_, f64>,
    matrix: MatMut<'_, f64>,
    control: &Control,
) {
    let (order, size) = v.shape();
    let y_rows = product(t.transpose(), v.transpose(), control);
    let mut w_rows = zeros(size, order);
    for_tiles(w_rows.as_mut(), &|tile, mut target| {
        let (y_before, y_from) = y_rows.split_at_col(tile.start);
        let below = matrix.rb().get(tile.start.., tile.clone());
        let beside = matrix.rb().get(tile.clone(), ..tile.start);
        multiply(target.rb_mut(), Accum::Replace, y_from, below, 1.0, control);
        for part in blocks(0..tile.start, STRIDED_RUN) {
            let (left, right) = (y_before.get(.., part.clone()), beside.get(.., part).transpose());
            multiply(target.rb_mut(), Accum::Add, left, right, 1.0, control);
        }
    });
    let inner = product(w_rows.as_ref(), y_rows.transpose(), control);
    let v_rows = copy(v.transpose());
    multiply(w_rows.as_mut(), Accum::Add, inner.as_ref(), v_rows.as_ref(), -0.5, control);

    let (mut left, mut right) = (zeros(order, 2 * size), zeros(2 * size, order));
    left.get_mut(.., ..size).copy_from(v);
    left.get_mut(.., size..).copy_from(w_rows.transpose());
    right.get_mut(..size, ..).copy_from(&w_rows);
    right.get_mut(size.., ..).copy_from(&v_rows);
    for_tiles(matrix, &|tile, columns| {
        let (target, left) = (columns.get_mut(tile.start.., ..), left.get(tile.start.., ..));
        multiply(target, Accum::Add, left, right.get(.., tile), -1.0, control);
    });
}
