//! The Hessian of the loss, as much of it as can be afforded, and its penalised inverse.

use crate::design::dense::Design;
use crate::family::Family;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::{column, mirror_lower};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatMut, MatRef};

/// The greatest order of a matrix that is factored for each group of penalties.
const FACTORED_ORDER: usize = 3000;

#[derive(Clone, Copy, PartialEq)]
pub enum HessianForm {
    Full,
    /// Without the terms between different outputs, or between the rows of a sparse design.
    Blocks,
    Diagonal,
}

impl HessianForm {
    pub fn affordable(design: &dyn Design, family: &dyn Family) -> Self {
        let (outputs, is_exact) =
            (family.outputs(), family.is_rowwise() || design.as_dense().is_some());
        // A factorisation may cost as much as some hundreds of passes over the data.
        let pass = (design.nrows() * design.row_cost() * outputs) as f64;
        let pays = |order: usize| order <= 500 || (order as f64).powi(3) <= 2e4 * pass;
        let dimension = design.ncols();
        if is_exact && dimension * outputs <= FACTORED_ORDER && pays(dimension * outputs) {
            Self::Full
        } else if dimension <= 2 * FACTORED_ORDER && pays(dimension) {
            Self::Blocks
        } else {
            Self::Diagonal
        }
    }

    /// The numbers in one Hessian.
    pub fn size(self, dimension: usize, outputs: usize) -> usize {
        match self {
            Self::Full => (dimension * outputs).pow(2),
            Self::Blocks => dimension * dimension * outputs,
            Self::Diagonal => dimension * outputs,
        }
    }
}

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
        shape: HessianForm,
        design: &dyn Design,
        family: &dyn Family,
        weights: &[f64],
        eta: MatRef<'_, f64>,
        control: &Control,
    ) -> Self {
        let (curvature, outputs, size) =
            (family.curvature(weights, eta), family.outputs(), design.ncols());
        let within = |k: usize| curvature.diagonal.col_as_slice(k);
        if shape == HessianForm::Diagonal {
            return Self::Diagonal((0..outputs).flat_map(|k| design.squares(within(k))).collect());
        }
        let mut blocks: Vec<_> = (0..outputs).map(|k| design.gram(within(k), control)).collect();
        if let Some(dense) = design.as_dense() {
            family.add_row_coupling(weights, column(eta, 0), dense, blocks[0].as_mut(), control);
        }
        if shape == HessianForm::Blocks || outputs == 1 {
            return Self::Blocks(blocks);
        }
        let mut full = zeros(size * outputs, size * outputs);
        for (k, diagonal) in blocks.into_iter().enumerate() {
            full.submatrix_mut(k * size, k * size, size, size).copy_from(diagonal);
            for l in 0..k {
                let mut block = design.gram(&curvature.between(k, l), control);
                mirror_lower(block.as_mut());
                full.submatrix_mut(k * size, l * size, size, size).copy_from(block);
            }
        }
        Self::Blocks(vec![full])
    }

    /// The inverse after adding `penalty`, which repeats for each output. Where rounding has made
    /// the sum indefinite, its diagonal is inflated until it factors.
    pub fn invert(&self, penalty: &[f64], control: &Control) -> Inverse {
        let penalised =
            |diagonal: f64, k: usize| (diagonal + penalty[k % penalty.len()]).clamp(1e-300, 1e300);
        let factor = |block: &Mat<f64>| {
            let attempt = |inflation: f64| {
                let mut matrix = copy(block.as_ref());
                (0..matrix.nrows()).for_each(|k| {
                    matrix[(k, k)] = penalised(block[(k, k)].abs() * (1.0 + inflation), k)
                });
                Cholesky::new(matrix, control)
            };
            let identity = || Cholesky::new(Mat::identity(block.nrows(), block.nrows()), control);
            [0.0, 1e-14, 1e-11, 1e-7, 1e-2]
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
