//! Dense linear algebra: loops over faer's sequential kernels, shared out through rayon, that
//! read the stop flag between panels.

pub mod band;
pub mod bidiagonal;
pub mod cholesky;
pub mod elementary;
pub mod jacobi;
pub mod products;
pub mod qr;
pub mod reduction;
pub mod reflectors;
pub mod ritz;
pub mod simd;
pub mod spectral;
pub mod tridiagonal;

use faer::{ColRef, MatMut, MatRef};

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
    if order <= 1 {
        return;
    }
    let (top, mut upper, lower, bottom) = matrix.split_at_mut(order / 2, order / 2);
    upper.copy_from(lower.transpose());
    mirror_lower(top);
    mirror_lower(bottom);
}
