//! Upper bounds on the numbers that fitting a likelihood holds at once. The solver's many vectors
//! cannot fail softly, so their memory is made sure of before they are allocated.

use super::continuation::Continuation;
use crate::solve::plan::cost::HessianForm;

use crate::design::Design;
use crate::family::Family;
use crate::linalg::lbfgs::MEMORY;
use crate::linalg::simd::LANES;

/// Vectors as long as the parameters that one L-BFGS state holds, or passes through.
const PARAMETER_VECTORS: usize = 2 * MEMORY + 10;
/// Vectors as long as the rows, for each output; and more where a loss needs all rows at once.
const ROW_VECTORS: usize = 8;
const RISK_SET_VECTORS: usize = 16;
/// The numbers that the penalties solved together should stay within.
const BATCH_BUDGET: usize = 150_000_000;
/// A batch is a whole number of vectors of penalties, and holds a default path if it can.
const MAX_BATCH: usize = 128;
/// However many outputs they have, so many models share each reading of a preconditioner.
const LEAST_TOGETHER: usize = 5;
/// On a default path, so many penalties hold one Hessian or factor between them.
const PENALTIES_PER_HESSIAN: usize = 3;
/// The Hessians that exist at once: the cached one, its replacement, a block, and a factor.
const HESSIANS: usize = 4;

/// For Newton's method at one penalty.
pub fn of_one_penalty(design: &dyn Design, family: &dyn Family, form: HessianForm) -> f64 {
    let (rows, columns, outputs) = (design.nrows(), design.ncols(), family.outputs());
    let means = if form == HessianForm::Full { columns } else { 0 };
    let risk_sets = if family.is_rowwise() { 0 } else { RISK_SET_VECTORS + means };
    let hessians = HESSIANS * form.size(columns, outputs);
    (rows * (ROW_VECTORS * outputs + risk_sets) + PARAMETER_VECTORS * columns * outputs + hessians)
        as f64
}

impl Continuation<'_> {
    /// For each penalty of a batch: its share of the preconditioners, and so many vectors of
    /// parameters and, where a loss needs all rows at once, of rows.
    fn per_penalty(&self, parameter_vectors: usize, row_vectors: usize) -> usize {
        let (design, outputs) = (&self.coordinates.design, self.family.outputs());
        let rows = if self.family.is_rowwise() { 0 } else { row_vectors * design.nrows() };
        self.form.size(design.ncols(), outputs) / PENALTIES_PER_HESSIAN
            + parameter_vectors * design.ncols() * outputs
            + rows
    }

    /// How many penalties are solved together.
    pub fn batch_size(&self) -> usize {
        (BATCH_BUDGET / (1 + self.per_penalty(2 * MEMORY, 2))).clamp(LANES, MAX_BATCH) / LANES
            * LANES
    }

    /// How many of a batch's models share each pass.
    pub fn models_together(&self) -> usize {
        (self.coordinates.design.block_sides() / self.family.outputs())
            .clamp(LEAST_TOGETHER, self.batch_size())
    }

    /// For one training set's batch, of at most `count` penalties.
    pub fn batch_memory(&self, count: usize) -> f64 {
        let batch = self.batch_size().min(count) * self.per_penalty(PARAMETER_VECTORS, 1);
        of_one_penalty(self.coordinates.design.as_ref(), self.family, self.form) + batch as f64
    }
}
