//! The Hessian of the loss, as much of it as can be afforded, and its penalised inverse.

use crate::design::Design;
use crate::design::scaling::MAX_SHIFT;
use crate::family::Family;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::simd::dot;
use crate::linalg::{column, mirror_lower};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::for_column_tiles;
use crate::solve::plan::cost::HessianForm;
use faer::{Mat, MatMut, MatRef};
use rayon::prelude::*;

/// Where rounding has made a matrix indefinite, its diagonal is inflated by each of these shares in
/// turn, until it factors.
const INFLATIONS: [f64; 5] = [0.0, 1e-14, 1e-11, 1e-7, 1e-2];
/// Columns count as independent while their variance inflation factors sum to less than this.
const INDEPENDENT: f64 = 1e9;

/// The factor of a Gram matrix or Hessian, and the diagonal of its inverse; `None` unless its columns are independent.
pub fn independent_inverse(lower: Mat<f64>, control: &Control) -> Option<(Cholesky, Vec<f64>)> {
    let squares: Vec<f64> = lower.diagonal().column_vector().iter().copied().collect();
    let factor = Cholesky::new(lower, control)?;
    let inverse = factor.inverse_diagonal(control);
    (dot(&squares, &inverse) < INDEPENDENT).then_some((factor, inverse))
}

/// Parameters run through the design's columns for one output, then for the next.
pub enum Hessian {
    /// A lower triangle.
    Full(Mat<f64>),
    /// A lower triangle for each reported output, and the family's contrasts. Leaving out the terms between
    /// classes loses far less than leaving out those between contrasts would.
    Blocks(Vec<Mat<f64>>, Mat<f64>),
    Diagonal(Vec<f64>),
}

pub enum Inverse {
    Full(Cholesky),
    Blocks(Vec<Cholesky>, Mat<f64>),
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
        let gram = |weights: &[f64]| design.gram(Some(weights), control);
        if form == HessianForm::Blocks {
            let curvature = family.reported_curvature(weights, eta);
            let blocks =
                (0..curvature.ncols()).into_par_iter().map(|k| gram(curvature.col_as_slice(k)));
            return Self::Blocks(blocks.collect(), family.contrasts());
        }
        let (curvature, outputs, size) =
            (family.curvature(weights, eta), family.outputs(), design.ncols());
        let within = |k: usize| curvature.diagonal.col_as_slice(k);
        if form == HessianForm::Diagonal {
            return Self::Diagonal(
                (0..outputs).flat_map(|k| design.gram_diagonal(within(k), control)).collect(),
            );
        }
        if outputs == 1 {
            let mut full = gram(within(0));
            family.add_row_coupling(weights, column(eta, 0), design, full.as_mut(), control);
            return Self::Full(full);
        }
        let mut full = zeros(size * outputs, size * outputs);
        for_column_tiles(full.as_mut(), size, &|columns, mut tile| {
            let l = columns.start / size;
            tile.as_mut().subrows_mut(l * size, size).copy_from(gram(within(l)));
            for k in l + 1..outputs {
                let mut block = gram(&curvature.between(k, l));
                mirror_lower(block.as_mut());
                tile.as_mut().subrows_mut(k * size, size).copy_from(block);
            }
        });
        Self::Full(full)
    }

    /// The lower triangle of a full Hessian.
    pub fn into_lower(self) -> Mat<f64> {
        let Self::Full(lower) = self else { panic!("the Hessian is not full") };
        lower
    }

    /// The inverse after adding `penalty`, which repeats for each output.
    pub fn invert(&self, penalty: &[f64], control: &Control) -> Inverse {
        let penalised = |diagonal: f64, k: usize| {
            (diagonal + penalty[k % penalty.len()]).clamp(MAX_SHIFT.recip(), MAX_SHIFT)
        };
        let factor =
            |block: &Mat<f64>| Cholesky::inflated(block.as_ref(), &INFLATIONS, penalised, control);
        match self {
            Self::Full(lower) => Inverse::Full(factor(lower)),
            Self::Blocks(blocks, contrasts) => {
                Inverse::Blocks(blocks.par_iter().map(factor).collect(), contrasts.clone())
            }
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
            Self::Full(cholesky) => cholesky.solve(vectors),
            Self::Blocks(blocks, contrasts) => {
                let (size, count) = (vectors.nrows() / contrasts.nrows(), vectors.ncols());
                // A column for each output, in which the vectors' parts lie end to end.
                let mut parts = zeros(size * count, contrasts.nrows());
                for k in 0..parts.ncols() {
                    MatMut::from_column_major_slice_mut(parts.col_as_slice_mut(k), size, count)
                        .copy_from(vectors.as_ref().subrows(k * size, size));
                }
                let mut reported = &parts * contrasts;
                for (k, block) in blocks.iter().enumerate() {
                    block.solve(MatMut::from_column_major_slice_mut(
                        reported.col_as_slice_mut(k),
                        size,
                        count,
                    ));
                }
                parts = reported * contrasts.transpose();
                for k in 0..parts.ncols() {
                    let part = MatRef::from_column_major_slice(parts.col_as_slice(k), size, count);
                    vectors.as_mut().subrows_mut(k * size, size).copy_from(part);
                }
            }
            Self::Diagonal(diagonal) => {
                for vector in vectors.col_iter_mut() {
                    vector.iter_mut().zip(diagonal).for_each(|(value, factor)| *value *= factor);
                }
            }
        }
    }

    /// `tr (H + P)⁻¹ H`, given the penalty that was added. Without a full Hessian it is approximate.
    pub fn degrees_of_freedom(&self, penalty: &[f64], control: &Control) -> f64 {
        let of_diagonal = |diagonal: &[f64]| -> f64 {
            diagonal
                .iter()
                .zip(penalty.iter().cycle())
                .map(|(inverse, penalty)| 1.0 - inverse * penalty)
                .sum()
        };
        let of_block = |block: &Cholesky| of_diagonal(&block.inverse_diagonal(control));
        match self {
            Self::Full(cholesky) => of_block(cholesky),
            Self::Blocks(blocks, contrasts) => {
                let parts: Vec<f64> = blocks.par_iter().map(of_block).collect();
                parts.iter().sum::<f64>() * contrasts.nrows() as f64 / blocks.len() as f64
            }
            Self::Diagonal(diagonal) => of_diagonal(diagonal),
        }
    }

    /// The factor of a full Hessian.
    pub fn cholesky(&self) -> &Cholesky {
        let Self::Full(cholesky) = self else { panic!("the Hessian is not full") };
        cholesky
    }
}
