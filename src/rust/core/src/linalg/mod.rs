//! Dense linear algebra: loops over faer's sequential kernels, shared out through rayon, that
//! read the stop flag between panels.

pub mod band;
pub mod bfgs;
pub mod cholesky;
pub mod elementary;
pub mod jacobi;
pub mod lbfgs;
pub mod low_rank;
pub mod products;
pub mod qr;
pub mod reduction;
pub mod reflectors;
pub mod ritz;
pub mod semidefinite;
pub mod simd;
pub mod spectral;
pub mod tridiagonal;
pub mod updatable;

use crate::runtime::parallel::for_column_tiles;
use faer::{ColRef, MatMut, MatRef};

/// So many rows of a matrix stay in the cache while they are transposed.
const MIRRORED_BLOCK: usize = 64;

/// Column `j` of a column-major matrix.
#[inline]
pub fn column(matrix: MatRef<'_, f64>, j: usize) -> &[f64] {
    matrix.col(j).try_as_col_major().expect("columns are contiguous").as_slice()
}

/// Column `j` of a column-major matrix.
#[inline]
pub fn column_mut(matrix: MatMut<'_, f64>, j: usize) -> &mut [f64] {
    matrix.col_mut(j).try_as_col_major_mut().expect("columns are contiguous").as_slice_mut()
}

/// The chosen columns, in the order given.
pub fn select_columns(matrix: MatRef<'_, f64>, chosen: &[usize]) -> faer::Mat<f64> {
    let mut selection = crate::runtime::memory::zeros(matrix.nrows(), chosen.len());
    for (target, &j) in selection.col_iter_mut().zip(chosen) {
        { target }.copy_from(matrix.col(j));
    }
    selection
}

/// The chosen rows of a column-major matrix, in the order given.
pub fn select_rows(matrix: MatRef<'_, f64>, chosen: &[usize]) -> faer::Mat<f64> {
    let mut selection = crate::runtime::memory::zeros(chosen.len(), matrix.ncols());
    for j in 0..matrix.ncols() {
        let (targets, values) = (selection.col_as_slice_mut(j).iter_mut(), column(matrix, j));
        targets.zip(chosen).for_each(|(target, &i)| *target = values[i]);
    }
    selection
}

/// Puts `more` after the last column.
pub fn append_columns(matrix: &mut faer::Mat<f64>, more: MatRef<'_, f64>) {
    let old = matrix.ncols();
    crate::runtime::memory::reserve(matrix, more.nrows(), (old + more.ncols()).next_power_of_two());
    matrix.resize_with(more.nrows(), old + more.ncols(), |_, _| 0.0);
    matrix.get_mut(.., old..).copy_from(more);
}

/// Multiplies column `j` by `factor(j)`.
pub fn scale_columns(matrix: MatMut<'_, f64>, factor: impl Fn(usize) -> f64) {
    for (j, mut values) in matrix.col_iter_mut().enumerate() {
        values *= factor(j);
    }
}

/// Multiplies row `i` by `factors[i]`.
pub fn scale_rows(matrix: MatMut<'_, f64>, factors: &[f64]) {
    for mut values in matrix.col_iter_mut() {
        faer::zip!(&mut values, ColRef::from_slice(factors)).for_each(|faer::unzip!(x, f)| *x *= f);
    }
}

/// Copies the lower triangle of a square matrix over its upper one.
pub fn mirror_lower(matrix: MatMut<'_, f64>) {
    let order = matrix.nrows();
    if order <= MIRRORED_BLOCK {
        let mut matrix = matrix;
        return (0..order).for_each(|j| (0..j).for_each(|i| matrix[(i, j)] = matrix[(j, i)]));
    }
    let (top, upper, lower, bottom) = matrix.split_at_mut(order / 2, order / 2);
    for_column_tiles(upper, MIRRORED_BLOCK, &|columns, mut tile| {
        tile.copy_from(lower.as_ref().get(columns, ..).transpose())
    });
    mirror_lower(top);
    mirror_lower(bottom);
}
