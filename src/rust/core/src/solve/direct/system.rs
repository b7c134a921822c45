//! The normal equations, on the smaller side: `(Z'Z + s I) b = Z'y`, or in the dual
//! `(Z Z' + s I) α = y` with `b = Z'α`.

use crate::data::summary::Summary;
use crate::design::Design;
use crate::design::regression::Regression;
use crate::design::sample::Sample;
use crate::design::scaling::Scaling;
use crate::linalg::products::add_outer;
use crate::runtime::memory::{copy, zeros};
use faer::Mat;

/// Deflated eigenvalues lie this far above the matrix's norm, so that they are listed last.
const DEFLATION_MARGIN: f64 = 1.25;

pub struct System {
    /// The lower triangle.
    pub matrix: Mat<f64>,
    pub sides: RightHandSides,
}

/// All that a [`System`] holds besides its matrix.
pub struct RightHandSides {
    /// A column for each response.
    pub right: Mat<f64>,
    /// `y'y` for each response.
    pub totals: Vec<f64>,
    pub trace: f64,
    /// The size of the matrix's rounding errors.
    pub rounding: f64,
    pub dual: Option<Dual>,
}

pub struct Dual {
    /// The unpenalised directions are null vectors of `Z Z'`, orthogonal to `y`. So many were
    /// deflated to the eigenvalue `deflation`, which changes no solution and lets `s` be 0.
    pub deflated: usize,
    pub deflation: f64,
    /// `Z_test Z'`, which predicts the test rows from `α`.
    pub test_kernel: Mat<f64>,
}

impl System {
    /// From a summary's cross-products.
    pub fn of_summary(summary: &Summary, scaling: &Scaling) -> Self {
        let columns = scaling.penalised.iter().chain(scaling.responses.iter());
        let gaps: Vec<f64> = columns.clone().map(|column| summary.centre_gap(column)).collect();
        let (indices, factors): (Vec<_>, Vec<_>) = columns.map(|c| (c.index, c.factor)).unzip();
        // The lower triangle of [Z y]'[Z y].
        let mut gram = zeros(indices.len(), indices.len());
        for j in 0..indices.len() {
            let (cross, below) =
                (summary.scatter.col_as_slice(indices[j]), &mut gram.col_as_slice_mut(j)[j..]);
            below.iter_mut().zip(&indices[j..]).for_each(|(entry, &i)| *entry = cross[i]);
            let (own_gap, own_factor) = (gaps[j], factors[j]);
            for (entry, (gap, factor)) in below.iter_mut().zip(gaps[j..].iter().zip(&factors[j..]))
            {
                *entry = (*entry + gap * own_gap) * factor * own_factor;
            }
        }
        let order = scaling.penalised.len();
        let right = copy(gram.get(order.., ..order).transpose());
        let totals = (order..indices.len()).map(|j| gram[(j, j)]).collect();
        gram.truncate(order, order);
        Self::with_primal(gram, right, totals)
    }

    pub fn primal(regression: Regression<'_>) -> Self {
        let y = regression.responses(regression.all_rows());
        let matrix = regression.z().gram(None, regression.control);
        Self::with_primal(matrix, regression.transpose_times(y.as_ref()), squared_norms(&y))
    }

    fn with_primal(matrix: Mat<f64>, right: Mat<f64>, totals: Vec<f64>) -> Self {
        let (trace, norm) = trace_and_norm(&matrix);
        let rounding = f64::EPSILON * norm;
        Self { matrix, sides: RightHandSides { right, totals, trace, rounding, dual: None } }
    }

    pub fn dual(regression: Regression<'_>, test: Option<&Sample<'_>>) -> Self {
        let order = regression.sample.nrows();
        let mut matrix = regression.kernel(test);
        let test_kernel = copy(matrix.get(order.., ..order));
        matrix.truncate(order, order);
        let (trace, norm) = trace_and_norm(&matrix);
        let (deflation, unpenalised) =
            (DEFLATION_MARGIN * norm, regression.unpenalised_directions());
        add_outer(matrix.as_mut(), unpenalised.as_ref(), deflation, regression.control);
        let right = regression.responses(0..order);
        let (totals, rounding) = (squared_norms(&right), f64::EPSILON * deflation);
        let dual = Some(Dual { deflated: unpenalised.ncols(), deflation, test_kernel });
        Self { matrix, sides: RightHandSides { right, totals, trace, rounding, dual } }
    }
}

pub fn squared_norms(columns: &Mat<f64>) -> Vec<f64> {
    columns.col_iter().map(|column| column.squared_norm_l2()).collect()
}

/// The trace and Frobenius norm of a symmetric matrix, from its lower triangle.
pub fn trace_and_norm(lower: &Mat<f64>) -> (f64, f64) {
    let diagonal = lower.diagonal().column_vector();
    let below =
        (0..lower.ncols()).fold(0.0, |norm: f64, j| norm.hypot(lower.get(j + 1.., j).norm_l2()));
    (diagonal.sum(), diagonal.norm_l2().hypot(below * std::f64::consts::SQRT_2))
}
