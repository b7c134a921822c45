//! A few exact dependences among the columns, or in the dual the rows, found without an SVD.

use super::normal::NormalEquations;
use crate::design::Design;
use crate::design::rank::{arithmetic_noise, is_graded};
use crate::design::regression::Regression;
use crate::linalg::qr::Qr;
use faer::Mat;

/// Inverse iteration is shifted by so many times the matrix's rounding error.
const SHIFT: f64 = 30.0;
/// The trace must count the small eigenvalues to within this, which shows a gap above them.
const COUNT_ERROR: f64 = 0.1;
/// Steps on the matrix, and then against the rows. Past that gap each gains two digits or more.
const STEPS: (usize, usize) = (4, 4);
/// With more than one dependence for so many dimensions, the SVD costs no more.
const DIMENSIONS_PER_DEPENDENCE: usize = 2;

/// An orthonormal basis of the matrix's tiny eigenvalues; `None` unless the rows show all of them to be zero.
pub fn null_space(normal: &NormalEquations, regression: Regression<'_>) -> Option<Mat<f64>> {
    let (control, columns, z) =
        (regression.control, &regression.basis.scaling.penalised, regression.z());
    let (order, shift) = (normal.sides.right.nrows(), SHIFT * normal.sides.rounding);
    let small = shift * normal.inverse_traces(&[shift], control).0[0];
    let count = small.round() as usize;
    if is_graded(columns)
        || !(1..=order / DIMENSIONS_PER_DEPENDENCE).contains(&count)
        || (small - count as f64).abs() > COUNT_ERROR
    {
        return None;
    }
    let across = |vectors: &Mat<f64>, is_transposed: bool| match is_transposed {
        true => z.transpose_times(vectors.as_ref(), control),
        false => z.times(vectors.as_ref(), control),
    };
    let is_dual = normal.sides.dual.is_some();
    let mut vectors = Mat::from_fn(order, count, |i, k| ((i * count + k).pow(2) as f64).cos());
    for step in 0..STEPS.0 + STEPS.1 {
        let is_refining = step >= STEPS.0;
        let mut solved = if is_refining {
            across(&across(&vectors, is_dual), !is_dual)
        } else {
            vectors.clone()
        };
        normal.solve_in_place(&[shift], solved.as_mut(), control);
        let next = if is_refining { vectors - solved } else { solved };
        vectors = Qr::new(next, control).thin_q(control);
    }
    // The Frobenius norm overstates the largest singular value, so this takes the mean one.
    let size = (normal.sides.trace / order as f64).sqrt();
    let (images, noise) = (across(&vectors, is_dual), arithmetic_noise(size, order));
    images.col_iter().all(|image| image.norm_l2() <= noise).then_some(vectors)
}
