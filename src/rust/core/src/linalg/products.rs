//! Matrix products, halved by shape until each piece is a brief call to faer.

use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use faer::{Accum, Mat, MatMut, MatRef, Par};

/// A piece of about half a millisecond: long enough to pay for packing its operands.
const PIECE_FLOPS: usize = 60_000_000;
/// The row count of faer's widest kernel; pieces start at multiples of it.
const KERNEL_ROWS: usize = 48;

fn halfway(len: usize) -> usize {
    (len / 2).next_multiple_of(KERNEL_ROWS)
}

/// `target (+)= factor · left · right`.
pub fn multiply(
    mut target: MatMut<'_, f64>,
    accum: Accum,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    factor: f64,
    control: &Control,
) {
    let (nrows, ncols) = target.shape();
    let flops = 2 * nrows * ncols * left.ncols();
    if flops <= PIECE_FLOPS || nrows.max(ncols) < 6 * KERNEL_ROWS {
        control.step(flops);
        // faer cuts a deep product into strips of 256 rows, which leaves its kernel a slow remainder.
        let height = if left.ncols() > 64 && nrows > 256 { 5 * KERNEL_ROWS } else { nrows.max(1) };
        for start in (0..nrows).step_by(height) {
            let rows = start..nrows.min(start + height);
            let (strip, left) = (target.as_mut().get_mut(rows.clone(), ..), left.get(rows, ..));
            faer::linalg::matmul::matmul(strip, accum, left, right, factor, Par::Seq);
        }
    } else if 2 * nrows >= ncols && nrows >= 4 * KERNEL_ROWS {
        let (top, bottom) = target.split_at_row_mut(halfway(nrows));
        let (left_top, left_bottom) = left.split_at_row(halfway(nrows));
        rayon::join(
            || multiply(top, accum, left_top, right, factor, control),
            || multiply(bottom, accum, left_bottom, right, factor, control),
        );
    } else {
        let (first, second) = target.split_at_col_mut(halfway(ncols));
        let (right_first, right_second) = right.split_at_col(halfway(ncols));
        rayon::join(
            || multiply(first, accum, left, right_first, factor, control),
            || multiply(second, accum, left, right_second, factor, control),
        );
    }
}

/// `left · right`.
pub fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
    let mut target = zeros(left.nrows(), right.ncols());
    multiply(target.as_mut(), Accum::Replace, left, right, 1.0, control);
    target
}

/// Adds `factor · root · root'` to the lower triangle of `target`, whose upper one must be zero.
pub fn add_outer(target: MatMut<'_, f64>, root: MatRef<'_, f64>, factor: f64, control: &Control) {
    add_lower_product(target, root, root.transpose(), factor, control);
}

/// The same for `factor · left · right`.
pub fn add_lower_product(
    mut target: MatMut<'_, f64>,
    left: MatRef<'_, f64>,
    right: MatRef<'_, f64>,
    factor: f64,
    control: &Control,
) {
    let order = target.nrows();
    if order <= 256 {
        // Plain products over thin strips outrun faer's triangular product, waste included.
        for end in (1..=order).rev().step_by(KERNEL_ROWS / 2) {
            let start = end.saturating_sub(KERNEL_ROWS / 2);
            let strip = target.as_mut().get_mut(start..end, ..end);
            multiply(
                strip,
                Accum::Add,
                left.get(start..end, ..),
                right.get(.., ..end),
                factor,
                control,
            );
            (start..end).for_each(|j| target.as_mut().get_mut(start..j, j).fill(0.0));
        }
        return;
    }
    let (top, _, corner, bottom) = target.split_at_mut(halfway(order), halfway(order));
    let (left_top, left_bottom) = left.split_at_row(halfway(order));
    let (right_first, right_second) = right.split_at_col(halfway(order));
    rayon::join(
        || multiply(corner, Accum::Add, left_bottom, right_first, factor, control),
        || {
            rayon::join(
                || add_lower_product(top, left_top, right_first, factor, control),
                || add_lower_product(bottom, left_bottom, right_second, factor, control),
            )
        },
    );
}

/// `left + right`, in the memory of `left`.
pub fn sum(mut left: Mat<f64>, right: Mat<f64>) -> Mat<f64> {
    left += right;
    left
}
