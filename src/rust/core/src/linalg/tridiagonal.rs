//! Reduction of a symmetric matrix to tridiagonal form, `A = Q T Q'`.
//!
//! A panel's reflections reach the rest of the matrix together, as `A − V W' − W V'`. Until then
//! each column only reads it, once, in a product that the threads share. With faer's own, which cannot
//! share the work or be interrupted, leave-one-out on 2,000 × 2,000 takes 45% longer.

use super::products::{add_lower_product, multiply};
use super::reflectors::Reflectors;
use super::simd::{add_scaled, dot};
use super::{column, column_mut};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::reduce;
use faer::linalg::householder::make_householder_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Col, Mat, MatMut, MatRef};
use pulp::Simd;
use std::array::from_fn;
use std::ops::Range;

/// Columns whose reflections are applied together.
const PANEL: usize = 32;
/// Columns that a product reads side by side.
const GROUP: usize = 4;
/// A product is cut into at most so many parallel tasks, each of at least so many groups.
const TASKS: (usize, usize) = (32, 64);
/// For the progress count, the operations that each entry of a product is worth.
const ENTRY_COST: usize = 8;

pub struct Tridiagonal {
    pub diagonal: Col<f64>,
    /// The entry below each diagonal one.
    pub below: Col<f64>,
    pub rotation: Reflectors,
}

impl Tridiagonal {
    /// Reduces the matrix whose lower triangle is given.
    pub fn new(mut matrix: Mat<f64>, control: &Control) -> Self {
        let order = matrix.nrows();
        let (mut diagonal, mut below) = (Col::zeros(order), Col::zeros(order));
        let mut couplings = Vec::new();
        for start in (0..order - 1).step_by(PANEL) {
            let size = PANEL.min(order - 1 - start);
            let mut rest = matrix.get_mut(start.., start..);
            // The columns of `pairs` alternate between those of V and of W.
            let (mut pairs, mut t) = (zeros(order - start, 2 * size), zeros(size, size));
            for j in 0..size {
                (diagonal[start + j], below[start + j]) =
                    reflect_column(rest.rb_mut(), j, pairs.as_mut(), t.as_mut(), control);
            }
            (0..size).for_each(|j| rest.rb_mut().col_mut(j).copy_from(pairs.col(2 * j)));
            let (pairs, trailing) = (pairs.get(size.., ..), rest.get_mut(size.., size..));
            add_lower_product(trailing, pairs, swapped(pairs.transpose()).as_ref(), -1.0, control);
            couplings.push(t);
        }
        diagonal[order - 1] = matrix[(order - 1, order - 1)];
        let rotation = Reflectors { vectors: matrix, width: PANEL, drop: 1, couplings };
        Self { diagonal, below, rotation }
    }
}

/// With each even row and the next exchanged: `V W' + W V'` is `pairs · swapped(pairs')`.
fn swapped(rows: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(rows.nrows(), rows.ncols(), |k, j| rows[(k ^ 1, j)])
}

/// Finds column `j` of `V`, `W` and `T`, and returns that of the tridiagonal matrix.
fn reflect_column(
    mut matrix: MatMut<'_, f64>,
    j: usize,
    pairs: MatMut<'_, f64>,
    mut t: MatMut<'_, f64>,
    control: &Control,
) -> (f64, f64) {
    let (earlier, new) = pairs.get_mut(j.., ..2 * j + 2).split_at_col_mut(2 * j);
    let (earlier, mut own) = (earlier.rb(), matrix.rb_mut().get_mut(j.., j..j + 1));
    let across = swapped(earlier.get(..1, ..).transpose());
    multiply(own.rb_mut(), Accum::Add, earlier, across.as_ref(), -1.0, control);
    let (mut head, mut tail) = own.col_mut(0).split_at_row_mut(2);
    let tau = make_householder_in_place(&mut head[1], tail.rb_mut()).tau.recip();
    let entries = (head[0], head[1]);
    let (mut v, mut w) = new.get_mut(1.., ..).split_at_col_mut(1);
    v[(0, 0)] = 1.0;
    v.rb_mut().get_mut(1.., 0).copy_from(tail);

    // w = τ A v − ½ τ² (v'A v) v, for the matrix as the panel has left it so far.
    let (earlier, rest) = (earlier.get(1.., ..), matrix.rb().get(j + 1.., j + 1..));
    let pending = || {
        let overlaps = earlier.transpose() * v.rb();
        multiply(
            w.rb_mut(),
            Accum::Replace,
            earlier,
            swapped(overlaps.as_ref()).as_ref(),
            -tau,
            control,
        );
        overlaps
    };
    let (image, overlaps) =
        rayon::join(|| symmetric_times(rest, column(v.rb(), 0), control), pending);
    let (v, w) = (column(v.rb(), 0), column_mut(w, 0));
    add_scaled(w, tau, &image);
    add_scaled(w, -0.5 * tau * dot(w, v), v);
    for i in 0..j {
        t[(i, j)] = -tau * (i..j).map(|k| t[(i, k)] * overlaps[(2 * k, 0)]).sum::<f64>();
    }
    t[(j, j)] = tau;
    entries
}

/// `A v`, from the lower triangle.
fn symmetric_times(lower: MatRef<'_, f64>, v: &[f64], control: &Control) -> Vec<f64> {
    let order = v.len();
    control.step(ENTRY_COST * order * order);
    let part = |groups: Range<usize>| {
        let mut image = vec![0.0; order];
        for first in groups.map(|group| GROUP * group) {
            let end = order.min(first + GROUP);
            for (i, j) in (first..end).flat_map(|i| (first..end).map(move |j| (i, j))) {
                image[i] += lower[(i.max(j), i.min(j))] * v[j];
            }
            if end < order {
                add_group(
                    from_fn(|k| &column(lower, first + k)[end..]),
                    &v[first..],
                    &mut image[first..],
                );
            }
        }
        image
    };
    let merge = |mut image: Vec<f64>, other: Vec<f64>| {
        add_scaled(&mut image, 1.0, &other);
        image
    };
    reduce(0..order.div_ceil(GROUP), (order / GROUP / TASKS.0).max(TASKS.1), &part, &merge)
}

/// Adds the part of `A v` that is due to a group of columns below the diagonal, and to their mirror.
#[pulp::with_simd(add_group = pulp::Arch::new())]
#[inline(always)]
fn add_group_with<S: Simd>(simd: S, columns: [&[f64]; GROUP], v: &[f64], image: &mut [f64]) {
    let ((weights, v), (own, image)) = (v.split_at(GROUP), image.split_at_mut(GROUP));
    let ((v, v_rest), (image, image_rest)) = (S::as_simd_f64s(v), S::as_mut_simd_f64s(image));
    let vectors = columns.map(|column| &S::as_simd_f64s(column).0[..v.len()]);
    let splats: [_; GROUP] = from_fn(|k| simd.splat_f64s(weights[k]));
    let mut sums = [simd.splat_f64s(0.0); GROUP];
    for (i, (target, &v)) in image.iter_mut().zip(v).enumerate() {
        for k in 0..GROUP {
            *target = simd.mul_add_e_f64s(vectors[k][i], splats[k], *target);
            sums[k] = simd.mul_add_e_f64s(vectors[k][i], v, sums[k]);
        }
    }
    for k in 0..GROUP {
        let rest = S::as_simd_f64s(columns[k]).1;
        add_scaled(image_rest, weights[k], rest);
        own[k] += simd.reduce_sum_f64s(sums[k])
            + rest.iter().zip(v_rest).map(|(a, v)| a * v).sum::<f64>();
    }
}
