//! faer's eigenvalue and singular value decompositions, made safe to call on any scale and size.

use super::qr::Qr;
use super::tridiagonal::Tridiagonal;
use crate::error::{Error, Result};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, prefer_huge_pages, require, zeros};
use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{
    ComputeEigenvectors, self_adjoint_evd_scratch, tridiagonal_self_adjoint_evd,
};
use faer::{Mat, Par};

/// faer starts an SVD with its own QR, which skips dependent columns, from a little above this ratio
/// of rows to columns.
const MAX_ASPECT: f64 = 1.5;
/// The copies of the matrix that each decomposition holds, and for the progress count its operations
/// for each multiplication in the matrix's cross-products.
const SVD_COPIES: f64 = 10.0;
const SVD_COST: usize = 20;
const EIGEN_COPIES: f64 = 6.0;
const EIGEN_COST: usize = 3;
/// Both a power of two up to this exponent and its reciprocal are normal doubles.
const MAX_POWER: f64 = 1000.0;

/// `A = left · diag(values) · right'`, thin.
pub struct Svd {
    pub left: Mat<f64>,
    pub values: Vec<f64>,
    pub right: Mat<f64>,
}

impl Svd {
    /// Values come in decreasing order, each accurate to a rounding error of the largest.
    pub fn new(matrix: Mat<f64>, control: &Control) -> Result<Self> {
        let (nrows, ncols) = matrix.shape();
        if nrows < ncols {
            let Self { left, values, right } = Self::new(copy(matrix.transpose()), control)?;
            return Ok(Self { left: right, values, right: left });
        }
        if ncols == 0 {
            return Ok(Self { left: matrix, values: Vec::new(), right: zeros(0, 0) });
        }
        if nrows as f64 > MAX_ASPECT * ncols as f64 {
            let qr = Qr::new(matrix, control);
            let square = Self::new(copy(qr.r.as_ref()), control)?;
            return Ok(Self { left: qr.expand(square.left.as_ref(), control), ..square });
        }
        require(SVD_COPIES * (nrows * ncols) as f64);
        let (matrix, size) = normalised(matrix);
        let decompose = move || matrix.thin_svd().map_err(|_| Error::NoConvergence);
        let svd = control.run_uninterruptible(SVD_COST * nrows * ncols * ncols, decompose)?;
        let values = svd.S().column_vector().iter().map(|value| value * size).collect();
        Ok(Self { left: copy(svd.U()), values, right: copy(svd.V()) })
    }
}

/// The increasing eigenvalues, and the eigenvectors, of the matrix whose lower triangle is given.
pub fn eigen(lower: Mat<f64>, control: &Control) -> Result<(Vec<f64>, Mat<f64>)> {
    let order = lower.nrows();
    if order == 0 {
        return Ok((Vec::new(), lower));
    }
    require(EIGEN_COPIES * (order * order) as f64);
    let (lower, size) = normalised(lower);
    let Tridiagonal { diagonal, below, rotation } = Tridiagonal::new(lower, control);
    let (mut values, mut vectors) = (Diag::zeros(order), zeros(order, order));
    let divide_and_conquer = move || {
        let size = self_adjoint_evd_scratch::<f64>(
            order,
            ComputeEigenvectors::Yes,
            Par::Seq,
            Default::default(),
        );
        let mut scratch = MemBuffer::new(size);
        prefer_huge_pages(scratch.as_ptr().cast(), scratch.len() / 8);
        let outcome = tridiagonal_self_adjoint_evd(
            diagonal.as_diagonal(),
            below.as_diagonal(),
            values.as_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        );
        outcome.map(|()| (values, vectors)).map_err(|_| Error::NoConvergence)
    };
    let (values, mut vectors) =
        control.run_uninterruptible(EIGEN_COST * order * order * order, divide_and_conquer)?;
    rotation.apply(vectors.as_mut(), control);
    Ok((values.column_vector().iter().map(|value| value * size).collect(), vectors))
}

/// faer's divide and conquer takes its tolerances for a matrix of about unit size.
fn normalised(mut matrix: Mat<f64>) -> (Mat<f64>, f64) {
    let size = power_of_two(matrix.norm_max());
    matrix *= size.recip();
    (matrix, size)
}

/// A power of two near `size`, by which to scale without rounding; 1 for zero.
pub fn power_of_two(size: f64) -> f64 {
    if size > 0.0 { size.log2().floor().clamp(-MAX_POWER, MAX_POWER).exp2() } else { 1.0 }
}
