//! Dense designs that are laid out for products with only a few columns.

use super::Design;
use super::operator::BLOCK_ROWS;
use crate::linalg::products::{multiply, product, sum};
use crate::linalg::simd::{add_columns, dot, vectorised};
use crate::linalg::{column, column_mut, select_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{blocks, for_column_tiles, reduce};
use faer::{Accum, Mat, MatMut, MatRef};
use std::ops::Range;

/// With more columns on the other side than this, a selection is copied so many columns at a time for a matrix product.
const DIRECT_SIDES: usize = 6;
const GATHERED: usize = 48;

/// A copy with each row in one piece. A pass over tall data then reads memory in order, and takes half as long.
pub struct RowMajor(Mat<f64>);

impl RowMajor {
    pub fn new(design: &dyn Design, control: &Control) -> Self {
        let mut rows = zeros(design.ncols(), design.nrows());
        for_column_tiles(rows.as_mut(), BLOCK_ROWS, &|span, mut tile| {
            tile.copy_from(design.block(span, 0..design.ncols(), control).transpose());
        });
        Self(rows)
    }

    pub fn select_columns(matrix: MatRef<'_, f64>, columns: &[usize]) -> Self {
        let mut rows = zeros(columns.len(), matrix.nrows());
        for_column_tiles(rows.as_mut(), BLOCK_ROWS, &|span, mut tile| {
            tile.copy_from(select_rows(matrix.get(span, ..).transpose(), columns))
        });
        Self(rows)
    }
}

impl Design for RowMajor {
    fn nrows(&self) -> usize {
        self.0.ncols()
    }

    fn ncols(&self) -> usize {
        self.0.nrows()
    }

    fn write_block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut out: MatMut<'_, f64>,
        _: &Control,
    ) {
        out.copy_from(self.0.get(columns, rows).transpose());
    }

    fn as_matrix(&self) -> Option<MatRef<'_, f64>> {
        Some(self.0.transpose())
    }

    fn transpose_times(&self, a: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        let stripe =
            |rows: Range<usize>| product(self.0.get(.., rows.clone()), a.get(rows, ..), control);
        reduce(0..self.nrows(), BLOCK_ROWS.max(self.ncols()), &stripe, &sum)
    }
}

/// Some columns of a matrix, used where they lie. A product skips the zeros of its other operand.
pub struct Selection<'a> {
    pub matrix: MatRef<'a, f64>,
    pub columns: Vec<usize>,
}

impl Design for Selection<'_> {
    fn nrows(&self) -> usize {
        self.matrix.nrows()
    }

    fn ncols(&self) -> usize {
        self.columns.len()
    }

    fn write_block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        out: MatMut<'_, f64>,
        _: &Control,
    ) {
        for (mut target, &j) in out.col_iter_mut().zip(&self.columns[columns]) {
            target.copy_from(self.matrix.get(rows.clone(), j));
        }
    }

    fn write_product(
        &self,
        rows: Range<usize>,
        b: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        control.step(2 * rows.len() * b.nrows() * b.ncols());
        out.fill(0.0);
        vectorised(
            #[inline(always)]
            || {
                for (k, factors) in b.col_iter().enumerate() {
                    let nonzeros =
                        factors.iter().zip(&self.columns).filter(|(factor, _)| **factor != 0.0);
                    add_columns(
                        column_mut(out.as_mut(), k),
                        nonzeros
                            .map(|(&factor, &j)| (factor, &column(self.matrix, j)[rows.clone()])),
                    );
                }
            },
        );
    }

    fn add_transpose_product(
        &self,
        rows: Range<usize>,
        a: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        if a.ncols() > DIRECT_SIDES {
            for span in blocks(0..self.ncols(), GATHERED) {
                let block = self.block(rows.clone(), span.clone(), control);
                multiply(
                    out.as_mut().get_mut(span, ..),
                    Accum::Add,
                    block.transpose(),
                    a,
                    1.0,
                    control,
                );
            }
            return;
        }
        vectorised(
            #[inline(always)]
            || {
                for (row, &j) in self.columns.iter().enumerate() {
                    for k in 0..a.ncols() {
                        out[(row, k)] += dot(&column(self.matrix, j)[rows.clone()], column(a, k));
                    }
                }
            },
        );
    }
}
