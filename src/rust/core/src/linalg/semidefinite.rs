//! Square roots of positive semi-definite matrices, which turn a quadratic penalty into a plain one.

use super::products::multiply;
use super::spectral::eigen;
use super::{scale_columns, select_columns, select_rows};
use crate::error::{Error, Result};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, require, zeros};
use crate::runtime::parallel::for_row_tiles;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt_pivoting::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatRef, Par};

/// A matrix that was saved in single precision, or with six digits, is wrong by about this share of its size.
const SAVED_ROUNDING: f64 = 1e-6;
/// An eigenvalue is zero up to so many ulps of the largest, times the square root of the order.
const ZERO_ULPS: f64 = 8.0;
/// What a pivoted factor leaves is zero up to so many ulps of the largest entry, times the order.
const REMAINDER_ULPS: f64 = 100.0;
/// The rows that one task solves for.
const TASK_ROWS: usize = 192;

/// The eigenvalues that are not zero, and their vectors; and the vectors of the others.
pub struct Eigenspaces {
    pub values: Vec<f64>,
    pub range: Mat<f64>,
    pub null: Mat<f64>,
}

/// The mean of a matrix and its transpose, which may differ only by rounding.
pub fn symmetrised(matrix: MatRef<'_, f64>) -> Result<Mat<f64>> {
    let (mut lower, allowed) = (copy(matrix.transpose()), SAVED_ROUNDING * matrix.norm_max());
    for column in 0..matrix.ncols() {
        for (row, (entry, own)) in
            lower.col_as_slice_mut(column).iter_mut().zip(matrix.col(column).iter()).enumerate()
        {
            if (*entry - own).abs() > allowed {
                return Err(Error::Asymmetric { row, column });
            }
            *entry = entry.midpoint(*own);
        }
    }
    Ok(lower)
}

/// Negative eigenvalues show the size of the rounding errors, so positive ones of that size are zero too.
pub fn eigenspaces(symmetric: Mat<f64>, control: &Control) -> Result<Eigenspaces> {
    let (values, vectors) = eigen(symmetric, control)?;
    let (least, largest) = (values[0], values[values.len() - 1].max(0.0));
    if least < -SAVED_ROUNDING * largest {
        return Err(Error::Indefinite { least, largest });
    }
    let zero =
        (ZERO_ULPS * f64::EPSILON * (values.len() as f64).sqrt() * largest).max(-2.0 * least);
    let nullity = values.partition_point(|&value| value <= zero);
    let (null, range) = vectors.split_at_col(nullity);
    Ok(Eigenspaces { values: values[nullity..].to_vec(), range: copy(range), null: copy(null) })
}

/// `K = L L'`, where `L` has independent columns. New rows of `K` give new rows of `L`; see [`features`].
pub struct KernelRoot {
    pub features: Mat<f64>,
    /// The rows of `L` that form a lower triangle. If there are none, its columns are orthogonal.
    pub pivots: Vec<usize>,
}

/// By Cholesky's method with pivoting. A matrix that is not semi-definite to full precision takes its eigenvectors.
pub fn kernel_root(symmetric: Mat<f64>, control: &Control) -> Result<KernelRoot> {
    if let Some(root) = pivoted_root(symmetric.as_ref(), control) {
        return Ok(root);
    }
    let Eigenspaces { values, mut range, .. } = eigenspaces(symmetric, control)?;
    scale_columns(range.as_mut(), |k| values[k].sqrt());
    Ok(KernelRoot { features: range, pivots: Vec::new() })
}

fn pivoted_root(symmetric: MatRef<'_, f64>, control: &Control) -> Option<KernelRoot> {
    let order = symmetric.nrows();
    require(3.0 * (order * order) as f64);
    let mut lower = copy(symmetric);
    let factorise = move || {
        let [mut rows, mut places] = [(); 2].map(|()| vec![0usize; order]);
        let mut buffer = MemBuffer::new(cholesky_in_place_scratch::<usize, f64>(
            order,
            Par::Seq,
            Default::default(),
        ));
        let stack = MemStack::new(&mut buffer);
        let rank = cholesky_in_place(
            lower.as_mut(),
            &mut rows,
            &mut places,
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()?
        .0
        .rank;
        Some((lower, rows, places, rank))
    };
    let (mut lower, mut rows, places, rank) =
        control.run_uninterruptible(order.pow(3) / 3, factorise)?;
    (1..rank).for_each(|j| lower.col_as_slice_mut(j)[..j].fill(0.0));
    let (others, below) = (rows.split_off(rank), lower.get(rank.., ..rank));
    let mut remainder = select_rows(select_columns(symmetric, &others).as_ref(), &others);
    multiply(remainder.as_mut(), Accum::Add, below, below.transpose(), -1.0, control);
    let is_exact = lower.get(.., ..rank).is_all_finite()
        && remainder.norm_max()
            <= REMAINDER_ULPS * f64::EPSILON * order as f64 * symmetric.norm_max();
    is_exact
        .then(|| KernelRoot { features: select_rows(lower.get(.., ..rank), &places), pivots: rows })
}

/// The rows `F` for which `F L'` is `new`, a kernel between some rows and those of the root `L`.
pub fn features(
    root: MatRef<'_, f64>,
    pivots: &[usize],
    new: MatRef<'_, f64>,
    control: &Control,
) -> Mat<f64> {
    if pivots.is_empty() {
        let mut found = zeros(new.nrows(), root.ncols());
        multiply(found.as_mut(), Accum::Replace, new, root, 1.0, control);
        scale_columns(found.as_mut(), |k| root.col(k).squared_norm_l2().recip());
        return found;
    }
    let (triangle, mut found) = (select_rows(root, pivots), select_columns(new, pivots));
    for_row_tiles(found.as_mut(), TASK_ROWS, &|rows, tile| {
        control.step(rows.len() * pivots.len().pow(2));
        solve_lower_triangular_in_place(triangle.as_ref(), tile.transpose_mut(), Par::Seq);
    });
    found
}
