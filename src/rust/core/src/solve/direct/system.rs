//! The normal equations, on the smaller side: `(Z'Z + s I) b = Z'y`, or in the dual
//! `(Z Z' + s I) α = y` with `b = Z'α`.

use crate::data::summary::Summary;
use crate::design::projected::Design;
use crate::design::sample::{Source, centre_gap};
use crate::design::scaling::Scaling;
use crate::linalg::products::add_outer;
use crate::runtime::memory::{copy, zeros};
use faer::Mat;

/// The estimated relative error up to which cross-products are trusted. Measured errors are about
/// a tenth of the estimate, and the promise is 1e-8.
pub const TRUSTED_ERROR: f64 = 2e-9;

pub struct System {
    /// The lower triangle.
    pub matrix: Mat<f64>,
    pub sides: RightHandSides,
}

/// All that a [`System`] holds besides its matrix.
pub struct RightHandSides {
    /// A right-hand side for each response.
    pub right: Mat<f64>,
    /// `y'y` for each response.
    pub totals: Vec<f64>,
    pub trace: f64,
    /// The size of the matrix's rounding errors.
    pub noise: f64,
    pub dual: Option<Dual>,
}

pub struct Dual {
    /// The unpenalised directions are null vectors of `Z Z'`, orthogonal to `y`. So many were
    /// given the eigenvalue `lift`, which changes no solution and lets `s` be 0.
    pub lifted: usize,
    pub lift: f64,
    /// `Z_held Z'`, which predicts the held-out rows from `α`.
    pub held_out: Mat<f64>,
}

impl System {
    /// From the lower triangle of `[Z y]'[Z y]`.
    pub fn primal(mut gram: Mat<f64>, penalised: usize) -> Self {
        let right = copy(gram.get(penalised.., ..penalised).transpose());
        let totals = (penalised..gram.nrows()).map(|j| gram[(j, j)]).collect();
        gram.truncate(penalised, penalised);
        let (trace, norm) = trace_and_norm(&gram);
        let sides = RightHandSides { right, totals, trace, noise: f64::EPSILON * norm, dual: None };
        Self { matrix: gram, sides }
    }

    pub fn dual(design: Design<'_>, held_out: Option<&Source<'_>>) -> Self {
        let order = design.source.nrows();
        let mut matrix = design.kernel(held_out);
        let held_out = copy(matrix.get(order.., ..order));
        matrix.truncate(order, order);
        let (trace, norm) = trace_and_norm(&matrix);
        // Above every eigenvalue, so that an eigendecomposition lists the lifted ones last.
        let lift = 1.25 * norm;
        let unpenalised = unpenalised_directions(design);
        add_outer(matrix.as_mut(), unpenalised.as_ref(), lift, design.control);
        let right = design.responses(0..order);
        let totals = right.col_iter().map(|y| y.squared_norm_l2()).collect();
        let dual = Some(Dual { lifted: unpenalised.ncols(), lift, held_out });
        Self {
            matrix,
            sides: RightHandSides { right, totals, trace, noise: f64::EPSILON * lift, dual },
        }
    }
}

/// The trace and Frobenius norm of a symmetric matrix, from its lower triangle.
fn trace_and_norm(lower: &Mat<f64>) -> (f64, f64) {
    let diagonal = lower.diagonal().column_vector();
    let below =
        (0..lower.ncols()).fold(0.0, |norm: f64, j| norm.hypot(lower.get(j + 1.., j).norm_l2()));
    (diagonal.sum(), diagonal.norm_l2().hypot(below * std::f64::consts::SQRT_2))
}

/// An orthonormal basis of the training rows' intercept and unpenalised columns.
pub fn unpenalised_directions(design: Design<'_>) -> Mat<f64> {
    let Design { basis, source, control } = design;
    let (nrows, first) = (source.nrows(), usize::from(basis.intercept));
    let mut directions = zeros(nrows, first + basis.unpenalised_rank());
    if basis.intercept {
        let roots = source.root_weights(0..nrows).unwrap_or_else(|| vec![1.0; nrows]);
        let roots = faer::ColRef::from_slice(&roots);
        directions.col_mut(0).copy_from(roots / roots.norm_l2());
    }
    directions.get_mut(.., first..).copy_from(basis.free_block(source, 0..nrows, control));
    directions
}

/// The lower triangle of `[Z y]'[Z y]` over rows summarised by their cross-products.
pub fn scaled_gram(summary: &Summary, scaling: &Scaling) -> Mat<f64> {
    let terms = &scaling.terms;
    let gaps: Vec<f64> = terms.iter().map(|term| centre_gap(summary, term)).collect();
    let (columns, factors): (Vec<_>, Vec<_>) =
        terms.iter().map(|term| (term.column, term.factor)).unzip();
    let mut gram = zeros(terms.len(), terms.len());
    for j in 0..terms.len() {
        let (cross, below) =
            (summary.scatter.col_as_slice(columns[j]), &mut gram.col_as_slice_mut(j)[j..]);
        below.iter_mut().zip(&columns[j..]).for_each(|(entry, &i)| *entry = cross[i]);
        let (own_gap, own_factor) = (gaps[j], factors[j]);
        for (entry, (gap, factor)) in below.iter_mut().zip(gaps[j..].iter().zip(&factors[j..])) {
            *entry = (*entry + gap * own_gap) * factor * own_factor;
        }
    }
    gram
}
