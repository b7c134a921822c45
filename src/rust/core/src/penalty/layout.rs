//! How a path is laid out in a matrix: a column for each penalty and, within it, each output.

use faer::{MatMut, MatRef};
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct PathLayout {
    pub penalties: usize,
    /// Responses, or linear predictors.
    pub outputs: usize,
}

/// One column of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathIndex {
    pub penalty: usize,
    pub output: usize,
}

impl PathLayout {
    pub fn new(penalties: usize, outputs: usize) -> Self {
        Self { penalties, outputs }
    }

    /// The layout of a matrix of `ncols` columns.
    pub fn of_columns(ncols: usize, outputs: usize) -> Self {
        Self::new(ncols / outputs, outputs)
    }

    pub fn ncols(self) -> usize {
        self.penalties * self.outputs
    }

    pub fn column(self, penalty: usize, output: usize) -> usize {
        penalty * self.outputs + output
    }

    /// The columns of one penalty.
    pub fn columns(self, penalty: usize) -> Range<usize> {
        self.column(penalty, 0)..self.column(penalty + 1, 0)
    }

    pub fn index(self, column: usize) -> PathIndex {
        PathIndex { penalty: column / self.outputs, output: column % self.outputs }
    }

    /// Each column in turn, with its index.
    pub fn indices(self) -> impl Iterator<Item = (usize, PathIndex)> {
        (0..self.ncols()).map(move |column| (column, self.index(column)))
    }
}

/// Adds `by_output`, which has a column for each output, to each penalty's columns of `path`.
pub fn add_at_each_penalty(mut path: MatMut<'_, f64>, by_output: MatRef<'_, f64>) {
    for (column, index) in PathLayout::of_columns(path.ncols(), by_output.ncols()).indices() {
        let mut target = path.as_mut().col_mut(column);
        target += by_output.col(index.output);
    }
}
