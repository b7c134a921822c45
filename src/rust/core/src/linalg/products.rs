//! Matrix products, halved by shape until each piece is a brief call to faer.

use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use faer::{Accum, Mat, MatMut, MatRef, Par};

/// A piece of about half a millisecond: long enough to pay for packing its operands.
const PIECE_FLOPS: usize = 60_000_000;
/// The row count of faer's widest kernel; pieces start at multiples of it.
const KERNEL_ROWS: usize = 48;
/// A product is halved only along a side of at least so many: its columns, or for preference its rows.
const LEAST_HALVED: (usize, usize) = (6 * KERNEL_ROWS, 4 * KERNEL_ROWS);
/// A triangle up to this order is formed by plain products over thin strips. With faer's triangular
/// product, cross-validating tall data takes 15% longer on AVX-512.
const MAX_STRIP_ORDER: usize = 256;

/// With up to so many columns on the right, a transposed left operand is faster on the other side.
const THIN: usize = 16;

/// Double or single precision.
pub trait Real: faer::traits::RealField + Copy {}
impl Real for f64 {}
impl Real for f32 {}

fn halfway(len: usize) -> usize {
    (len / 2).next_multiple_of(KERNEL_ROWS)
}

/// `target (+)= factor · left · right`.
pub fn multiply<T: Real>(
    target: MatMut<'_, T>,
    accum: Accum,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
    factor: T,
    control: &Control,
) {
    let (nrows, ncols) = target.shape();
    let flops = 2 * nrows * ncols * left.ncols();
    if flops <= PIECE_FLOPS || nrows.max(ncols) < LEAST_HALVED.0 {
        control.step(flops);
        if (2..=THIN).contains(&ncols)
            && nrows > THIN
            && left.col_stride() == 1
            && left.ncols() > THIN
        {
            // faer would pack the large operand, to use it for only a few columns.
            let mut transposed = Mat::zeros(ncols, nrows);
            faer::linalg::matmul::matmul(
                transposed.as_mut(),
                Accum::Replace,
                right.transpose().to_owned(),
                left.transpose(),
                factor,
                Par::Seq,
            );
            let mut target = target;
            return if accum == Accum::Add {
                target += transposed.transpose()
            } else {
                target.copy_from(transposed.transpose())
            };
        }
        faer::linalg::matmul::matmul(target, accum, left, right, factor, Par::Seq);
    } else if 2 * nrows >= ncols && nrows >= LEAST_HALVED.1 {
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

/// Takes from `target` its part along an orthonormal `basis`, and returns the coordinates of that part.
pub fn project_out(basis: MatRef<'_, f64>, target: MatMut<'_, f64>, control: &Control) -> Mat<f64> {
    let coordinates = product(basis.transpose(), target.as_ref(), control);
    multiply(target, Accum::Add, basis, coordinates.as_ref(), -1.0, control);
    coordinates
}

/// Adds `factor · root · root'` to the lower triangle of `target`, whose upper one must be zero.
pub fn add_outer(target: MatMut<'_, f64>, root: MatRef<'_, f64>, factor: f64, control: &Control) {
    add_lower_product(target, root, root.transpose(), factor, control);
}

/// The same for `factor · left · right`.
pub fn add_lower_product<T: Real>(
    mut target: MatMut<'_, T>,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
    factor: T,
    control: &Control,
) {
    let order = target.nrows();
    if order <= MAX_STRIP_ORDER {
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
            (start..end).for_each(|j| target.as_mut().get_mut(start..j, j).fill(T::zero()));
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
