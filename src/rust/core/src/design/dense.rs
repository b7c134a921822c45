//! A matrix in memory as a design, whose blocks are used in place.

use super::Design;
use crate::runtime::control::Control;
use faer::mat::AsMatRef;
use faer::{MatMut, MatRef};
use std::ops::Range;

impl<M: AsMatRef<T = f64, Rows = usize, Cols = usize> + Send + Sync> Design for M {
    fn nrows(&self) -> usize {
        self.as_mat_ref().nrows()
    }

    fn ncols(&self) -> usize {
        self.as_mat_ref().ncols()
    }

    fn write_block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut out: MatMut<'_, f64>,
        _: &Control,
    ) {
        out.copy_from(self.as_mat_ref().get(rows, columns));
    }

    fn as_matrix(&self) -> Option<MatRef<'_, f64>> {
        Some(self.as_mat_ref())
    }
}
