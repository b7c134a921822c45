//! A training set's columns under a penalty for each block.
//!
//! At `ρ = ln λ` they are a design whose coefficients have a diagonal penalty `Λ`, and `E_b` is the derivative of `Λ` in
//! `ρ_b`. Tall data keep their columns, and `E_b` is block `b` of `Λ`. Wide data have a kernel for each block, and take
//! the design `Φ` with `Φ Φ' = Σ K_b/λ_b`. Then `Λ = I` and `E_b = Φ⁻¹ K_b Φ'⁻¹/λ_b`.

use crate::design::Design;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::mirror_lower;
use crate::linalg::products::product;
use crate::linalg::simd::dot;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatRef, unzip, zip};
use rayon::prelude::*;
use std::sync::Arc;

/// A singular sum of kernels factors once its diagonal gains one of these shares of its mean.
const KERNEL_JITTERS: [f64; 3] = [1e-11, 1e-8, 1e-4];
/// The penalty, relative to its sum of squares, that keeps an unpenalised coefficient finite.
const JITTER: f64 = 1e-11;

pub struct Columns<'a> {
    pub form: Form<'a>,
    /// The weighted sums of squares of the unpenalised columns, which lead the design.
    pub free_squares: Vec<f64>,
    /// What a penalty of 1 adds to the diagonal.
    pub shift: f64,
}

pub enum Form<'a> {
    /// With the block of each penalised column.
    Primal(Arc<dyn Design + 'a>, Vec<usize>),
    /// The unpenalised columns, and each block's kernel.
    Dual(Mat<f64>, Vec<Mat<f64>>),
}

pub struct Penalised<'a> {
    columns: &'a Columns<'a>,
    /// Each block's `λ`, as it is added to the diagonal.
    shifts: Vec<f64>,
    pub design: Arc<dyn Design + 'a>,
    /// `Λ`, with a jitter for the unpenalised columns.
    pub penalty: Vec<f64>,
    /// `Φ`.
    pub root: Option<Cholesky>,
}

impl<'a> Columns<'a> {
    pub fn at(&'a self, logs: &[f64], control: &Control) -> Penalised<'a> {
        let shifts: Vec<f64> = logs.iter().map(|log| self.shift * log.exp()).collect();
        let mut penalty: Vec<f64> =
            self.free_squares.iter().map(|squares| JITTER * squares).collect();
        let (design, root) = match &self.form {
            Form::Primal(design, blocks) => {
                penalty.extend(blocks.iter().map(|&block| shifts[block]));
                (design.clone(), None)
            }
            Form::Dual(free, kernels) => {
                let order = free.nrows();
                let mut total = zeros(order, order);
                for (kernel, shift) in kernels.iter().zip(&shifts) {
                    let share = shift.recip();
                    zip!(&mut total, kernel)
                        .for_each(|unzip!(total, entry)| *total += share * entry);
                }
                (1..order).for_each(|j| total.col_as_slice_mut(j)[..j].fill(0.0));
                let least =
                    KERNEL_JITTERS[0] * total.diagonal().column_vector().sum() / order as f64;
                let root = Cholesky::inflated(
                    total.as_ref(),
                    &KERNEL_JITTERS,
                    |diagonal, _| diagonal + least,
                    control,
                );
                let mut design = zeros(order, free.ncols() + order);
                design.get_mut(.., ..free.ncols()).copy_from(free);
                design.get_mut(.., free.ncols()..).copy_from(root.lower());
                penalty.resize(design.ncols(), 1.0);
                (Arc::new(design) as Arc<dyn Design>, Some(root))
            }
        };
        Penalised { columns: self, shifts, design, penalty, root }
    }
}

/// A block's kernel, in both triangles.
pub fn kernel(design: &dyn Design, control: &Control) -> Mat<f64> {
    let mut kernel = design.kernel(None, control);
    mirror_lower(kernel.as_mut());
    kernel
}

impl Penalised<'_> {
    /// The number of unpenalised columns.
    pub fn free(&self) -> usize {
        self.columns.free_squares.len()
    }

    /// The block of each penalised column, unless the data are wide.
    pub fn blocks(&self) -> Option<&[usize]> {
        if let Form::Primal(_, blocks) = &self.columns.form { Some(blocks) } else { None }
    }

    /// `tr(left' E_b right)` for each block.
    pub fn forms(
        &self,
        left: MatRef<'_, f64>,
        right: MatRef<'_, f64>,
        control: &Control,
    ) -> Vec<f64> {
        let [mut left, mut right] = [left, right].map(|values| copy(values.get(self.free().., ..)));
        let Some(root) = &self.root else {
            return self.sum_by_block(|j| left.row(j) * right.row(j).transpose());
        };
        root.divide_by_transpose(left.as_mut());
        root.divide_by_transpose(right.as_mut());
        self.dot_kernels(&product(left.as_ref(), right.transpose(), control))
    }

    /// `tr(E_b matrix)` for each block, for a symmetric matrix.
    pub fn traces(&self, matrix: MatRef<'_, f64>, control: &Control) -> Vec<f64> {
        let matrix = matrix.get(self.free().., self.free()..);
        let Some(root) = &self.root else { return self.sum_by_block(|j| matrix[(j, j)]) };
        let mut half = copy(matrix);
        root.divide_rows_by_lower(half.as_mut(), control);
        let mut whole = copy(half.transpose());
        root.divide_rows_by_lower(whole.as_mut(), control);
        self.dot_kernels(&whole)
    }

    fn sum_by_block(&self, diagonal: impl Fn(usize) -> f64) -> Vec<f64> {
        let blocks = self.blocks().expect("only the dual has a root");
        let mut sums = vec![0.0; self.shifts.len()];
        blocks
            .iter()
            .enumerate()
            .for_each(|(j, &block)| sums[block] += self.shifts[block] * diagonal(j));
        sums
    }

    fn dot_kernels(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let Form::Dual(_, kernels) = &self.columns.form else { panic!("the primal has no root") };
        let of_block = |(kernel, shift): (&Mat<f64>, &f64)| {
            (0..kernel.ncols())
                .map(|j| dot(kernel.col_as_slice(j), matrix.col_as_slice(j)))
                .sum::<f64>()
                / shift
        };
        kernels.par_iter().zip(&self.shifts).map(of_block).collect()
    }
}
