//! Upper bounds on the numbers that fitting a likelihood holds at once. The solver's many vectors
//! cannot fail softly, so their memory is made sure of before they are allocated.

use super::continuation::Continuation;
use super::hessian::HessianForm;
use super::lbfgs::MEMORY;
use crate::design::dense::Design;
use crate::family::Family;

/// Vectors as long as the parameters that one descent holds, or passes through.
const PARAMETER_VECTORS: usize = 2 * MEMORY + 10;
/// Vectors as long as the rows, for each output; and more where a loss needs all rows at once.
const ROW_VECTORS: usize = 8;
const RISK_SET_VECTORS: usize = 16;
/// The numbers that the penalties solved together should stay within.
const BATCH_BUDGET: usize = 100_000_000;

/// For Newton's method at one penalty.
pub fn of_one_penalty(design: &dyn Design, family: &dyn Family) -> f64 {
    let (rows, columns, outputs) = (design.nrows(), design.ncols(), family.outputs());
    let means = if design.as_dense().is_some() { columns } else { 0 };
    let risk_sets = if family.is_rowwise() { 0 } else { RISK_SET_VECTORS + means };
    let hessians = 4 * HessianForm::affordable(design, family).size(columns, outputs);
    (rows * (ROW_VECTORS * outputs + risk_sets) + PARAMETER_VECTORS * columns * outputs + hessians)
        as f64
}

impl Continuation<'_> {
    /// For each penalty of a batch: its share of the preconditioners, and so many vectors of
    /// parameters and, where a loss needs all rows at once, of rows.
    fn per_penalty(
        &self,
        family: &dyn Family,
        parameter_vectors: usize,
        row_vectors: usize,
    ) -> usize {
        let (design, outputs) = (&self.coordinates.design, family.outputs());
        let rows = if family.is_rowwise() { 0 } else { row_vectors * design.nrows() };
        self.shape.size(design.ncols(), outputs) / 2
            + parameter_vectors * design.ncols() * outputs
            + rows
    }

    /// How many penalties are solved together.
    pub fn batch_size(&self, family: &dyn Family) -> usize {
        (BATCH_BUDGET / (1 + self.per_penalty(family, 2 * MEMORY, 2))).clamp(8, 128) / 8 * 8
    }

    /// For one training set's batch, of at most `count` penalties.
    pub fn footprint(&self, family: &dyn Family, count: usize) -> f64 {
        let batch =
            self.batch_size(family).min(count) * self.per_penalty(family, PARAMETER_VECTORS, 1);
        of_one_penalty(self.coordinates.design.as_ref(), family) + batch as f64
    }
}
