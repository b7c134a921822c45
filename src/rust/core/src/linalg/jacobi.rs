//! The SVD of a matrix whose columns differ in size by many decades.
//!
//! Sorted, pivoted QR followed by one-sided Jacobi rotations perturbs each column only by a
//! rounding error of its own size, where bidiagonalisation perturbs all by that of the largest.

use super::simd::{dot, vectorised};
use super::spectral::Svd;
use super::{column, column_mut, products::product, select_columns};
use crate::error::{Error, Result};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::reborrow::ReborrowMut;
use faer::{Mat, MatMut, MatRef};

/// After pivoted QR, convergence takes well under half as many.
const MAX_SWEEPS: usize = 40;
/// Two blocks of so many columns stay in the cache while they are rotated.
const BLOCK_COLUMNS: usize = 16;
/// For the progress count: the operations for each multiplication of pivoted QR, which is bound by
/// memory, and for each entry of a rotation.
const PIVOTED_QR_COST: usize = 40;
const ROTATION_COST: usize = 9;

/// Decomposes a matrix of full row rank. The values come in no particular order.
pub fn graded_svd(matrix: MatRef<'_, f64>, control: &Control) -> Result<Svd> {
    let (rank, ncols) = matrix.shape();
    let sizes: Vec<f64> = matrix.col_iter().map(|values| values.norm_max()).collect();
    let mut by_size: Vec<usize> = (0..ncols).collect();
    by_size.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let sorted = select_columns(matrix, &by_size);

    // A' P = Q R and R' J = U S give A = (P U) S (Q J)'.
    let (q, r, pivots) =
        control.run_uninterruptible(PIVOTED_QR_COST * rank * rank * ncols, move || {
            let qr = sorted.transpose().col_piv_qr();
            (qr.compute_thin_Q(), copy(qr.thin_R()), qr.P().arrays().0.to_vec())
        });
    let mut stacked = zeros(2 * rank, rank);
    stacked.get_mut(..rank, ..).copy_from(r.transpose());
    stacked.get_mut(rank.., ..).diagonal_mut().fill(1.0);
    if !(0..MAX_SWEEPS).any(|_| !sweep(stacked.as_mut(), control)) {
        return Err(Error::NoConvergence);
    }

    let (rotated, rotations) = stacked.split_at_row(rank);
    let values: Vec<f64> = rotated.col_iter().map(|values| values.norm_l2()).collect();
    let mut left = unsort_rows(rotated, &pivots);
    super::scale_columns(left.as_mut(), |j| values[j].recip());
    let right = unsort_rows(product(q.as_ref(), rotations, control).as_ref(), &by_size);
    Ok(Svd { left, values, right })
}

fn unsort_rows(sorted: MatRef<'_, f64>, origins: &[usize]) -> Mat<f64> {
    let mut matrix = zeros(sorted.nrows(), sorted.ncols());
    for j in 0..sorted.ncols() {
        for (&value, &origin) in column(sorted, j).iter().zip(origins) {
            matrix[(origin, j)] = value;
        }
    }
    matrix
}

/// Rotates each pair of columns until their top halves are orthogonal. True if any pair moved.
fn sweep(stacked: MatMut<'_, f64>, control: &Control) -> bool {
    if stacked.ncols() < 2 {
        return false;
    }
    let half = stacked.ncols() / 2;
    let (mut left, mut right) = stacked.split_at_col_mut(half);
    let (a, b) = rayon::join(|| sweep(left.rb_mut(), control), || sweep(right.rb_mut(), control));
    sweep_between(left, right, control) | a | b
}

/// Rotates each column of `left` against each of `right`, in halves that stay in cache.
fn sweep_between(mut left: MatMut<'_, f64>, mut right: MatMut<'_, f64>, control: &Control) -> bool {
    let (width, other_width) = (left.ncols(), right.ncols());
    if width.min(other_width) <= BLOCK_COLUMNS {
        control.step(ROTATION_COST * left.nrows() * width * other_width);
        let pairs = (0..width).flat_map(|i| (0..other_width).map(move |j| (i, j)));
        return pairs.fold(false, |moved, (i, j)| {
            rotate(column_mut(left.rb_mut(), i), column_mut(right.rb_mut(), j)) | moved
        });
    }
    let (mut a, mut b) = left.split_at_col_mut(width / 2);
    let (mut c, mut d) = right.split_at_col_mut(other_width / 2);
    let straight = rayon::join(
        || sweep_between(a.rb_mut(), c.rb_mut(), control),
        || sweep_between(b.rb_mut(), d.rb_mut(), control),
    );
    let crossed = rayon::join(|| sweep_between(a, d, control), || sweep_between(b, c, control));
    straight.0 | straight.1 | crossed.0 | crossed.1
}

fn rotate(first: &mut [f64], second: &mut [f64]) -> bool {
    let top = first.len() / 2;
    vectorised(
        #[inline(always)]
        || {
            let (a, b) = (&first[..top], &second[..top]);
            let (aa, bb, ab) = (dot(a, a), dot(b, b), dot(a, b));
            if ab.abs() <= 2.0 * f64::EPSILON * (top as f64).sqrt() * aa.sqrt() * bb.sqrt() {
                return false;
            }
            let cotangent = (bb - aa) / (2.0 * ab);
            let tangent = cotangent.signum() / (cotangent.abs() + cotangent.hypot(1.0));
            let cosine = tangent.hypot(1.0).recip();
            let sine = cosine * tangent;
            for (a, b) in first.iter_mut().zip(second.iter_mut()) {
                (*a, *b) = (cosine * *a - sine * *b, sine * *a + cosine * *b);
            }
            true
        },
    )
}
