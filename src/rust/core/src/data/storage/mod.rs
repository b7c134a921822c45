//! The storage axis: borrowed columns of numbers. Reading a column is enough for every solver; the
//! other methods only make some faster.

pub mod dense;
pub mod sparse;

use crate::linalg::simd::add_scaled;
use faer::MatRef;

pub trait Storage: Sync {
    fn nrows(&self) -> usize;

    fn ncols(&self) -> usize;

    /// Writes the values of `column` at `rows`, which are strictly increasing, to `out`.
    fn read(&self, column: usize, rows: &[u32], out: &mut [f64]);

    /// Adds `factor` times the values of `column`, from `first_row` on, to `out`.
    fn add_scaled(&self, column: usize, first_row: usize, factor: f64, out: &mut [f64]) {
        let rows: Vec<u32> = (first_row as u32..).take(out.len()).collect();
        let mut values = vec![0.0; out.len()];
        self.read(column, &rows, &mut values);
        add_scaled(out, factor, &values);
    }

    /// All the columns, if they are one matrix of doubles.
    fn as_matrix(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    /// The non-zeros, for work that can skip the zeros.
    fn as_sparse(&self) -> Option<&sparse::Sparse<'_>> {
        None
    }
}
