//! The Hessian of the loss, as much of it as can be afforded, and its penalised inverse.

use crate::design::Design;
use crate::design::scaling::MAX_SHIFT;
use crate::family::Family;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::{column, mirror_lower};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::solve::plan::cost::HessianForm;
use faer::{Mat, MatMut, MatRef};

/// Where rounding has made a matrix indefinite, its diagonal is inflated by each of these shares in
/// turn, until it factors.
const INFLATIONS: [f64; 5] = [0.0, 1e-14, 1e-11, 1e-7, 1e-2];

/// Parameters run through the design's columns for one output, then for the next.
pub enum Hessian {
    /// The lower triangles of the diagonal blocks.
    Blocks(Vec<Mat<f64>>),
    Diagonal(Vec<f64>),
}

pub enum Inverse {
    Blocks(Vec<Cholesky>),
    Diagonal(Vec<f64>),
}

impl Hessian {
    pub fn new(
        form: HessianForm,
        design: &dyn Design,
        family: &dyn Family,
        weights: &[f64],
        eta: MatRef<'_, f64>,
        control: &Control,
    ) -> Self {
        let (curvature, outputs, size) =
            (family.curvature(weights, eta), family.outputs(), design.ncols());
        let within = |k: usize| curvature.diagonal.col_as_slice(k);
        if form == HessianForm::Diagonal {
            return Self::Diagonal(
                (0..outputs).flat_map(|k| design.gram_diagonal(within(k), control)).collect(),
            );
        }
        let mut blocks: Vec<_> =
            (0..outputs).map(|k| design.gram(Some(within(k)), control)).collect();
        if let Some(dense) = design.as_matrix() {
            family.add_row_coupling(weights, column(eta, 0), dense, blocks[0].as_mut(), control);
        }
        if form == HessianForm::Blocks || outputs == 1 {
            return Self::Blocks(blocks);
        }
        let mut full = zeros(size * outputs, size * outputs);
        for (k, diagonal) in blocks.into_iter().enumerate() {
            full.submatrix_mut(k * size, k * size, size, size).copy_from(diagonal);
            for l in 0..k {
                let mut block = design.gram(Some(&curvature.between(k, l)), control);
                mirror_lower(block.as_mut());
                full.submatrix_mut(k * size, l * size, size, size).copy_from(block);
            }
        }
        Self::Blocks(vec![full])
    }

    /// The lower triangle of a full Hessian.
    pub fn into_lower(self) -> Mat<f64> {
        let Self::Blocks(mut blocks) = self else { panic!("the Hessian is not full") };
        blocks.remove(0)
    }

    /// The inverse after adding `penalty`, which repeats for each output.
    pub fn invert(&self, penalty: &[f64], control: &Control) -> Inverse {
        let penalised = |diagonal: f64, k: usize| {
            (diagonal + penalty[k % penalty.len()]).clamp(MAX_SHIFT.recip(), MAX_SHIFT)
        };
        let factor = |block: &Mat<f64>| {
            let attempt = |inflation: f64| {
                let mut matrix = copy(block.as_ref());
                (0..matrix.nrows()).for_each(|k| {
                    matrix[(k, k)] = penalised(block[(k, k)].abs() * (1.0 + inflation), k)
                });
                Cholesky::new(matrix, control)
            };
            let identity = || Cholesky::new(Mat::identity(block.nrows(), block.nrows()), control);
            INFLATIONS
                .into_iter()
                .find_map(attempt)
                .or_else(identity)
                .expect("the identity factors")
        };
        match self {
            Self::Blocks(blocks) => Inverse::Blocks(blocks.iter().map(factor).collect()),
            Self::Diagonal(diagonal) => Inverse::Diagonal(
                diagonal.iter().enumerate().map(|(k, &d)| penalised(d, k).recip()).collect(),
            ),
        }
    }
}

impl Inverse {
    /// Multiplies each column in place.
    pub fn apply(&self, mut vectors: MatMut<'_, f64>) {
        match self {
            Self::Blocks(blocks) => {
                let size = vectors.nrows() / blocks.len();
                for (k, block) in blocks.iter().enumerate() {
                    block.solve(vectors.as_mut().subrows_mut(k * size, size));
                }
            }
            Self::Diagonal(diagonal) => {
                for vector in vectors.col_iter_mut() {
                    vector.iter_mut().zip(diagonal).for_each(|(value, factor)| *value *= factor);
                }
            }
        }
    }

    /// The factor of a full Hessian.
    pub fn cholesky(&self) -> &Cholesky {
        let Self::Blocks(blocks) = self else { panic!("the Hessian is not full") };
        &blocks[0]
    }
}
