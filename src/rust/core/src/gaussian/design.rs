//! Products with the standardised design `Z`, which is only ever formed a block at a time.

use super::basis::Basis;
use super::source::Source;
use crate::control::Control;
use crate::linalg::products::{add_outer, multiply, sum};
use crate::memory::zeros;
use crate::parallel::{blocks, for_column_tiles, for_row_tiles, reduce};
use faer::{Accum, Mat, MatRef};
use std::ops::Range;

/// Columns and rows in a block.
const WIDTH: usize = 256;
pub const HEIGHT: usize = 480;

#[derive(Clone, Copy)]
pub struct Design<'a> {
    pub basis: &'a Basis,
    pub source: &'a Source<'a>,
    pub control: &'a Control,
}

impl Design<'_> {
    pub fn all_rows(&self) -> Range<usize> {
        0..self.source.nrows()
    }

    /// A span of rows of some columns of `[Z y]`.
    pub fn block(&self, span: Range<usize>, columns: Range<usize>) -> Mat<f64> {
        let mut block = zeros(span.len(), columns.len());
        for_column_tiles(block.as_mut(), WIDTH, &|part, tile| {
            let part = columns.start + part.start..columns.start + part.end;
            self.basis.fill(self.source, span.clone(), part, tile, self.control);
        });
        block
    }

    pub fn responses(&self, span: Range<usize>) -> Mat<f64> {
        self.block(span, self.basis.penalised()..self.basis.scaling.terms.len())
    }

    /// The lower triangle of `[Z y]'[Z y]`.
    pub fn gram(&self) -> Mat<f64> {
        let order = self.basis.scaling.terms.len();
        let mut gram = zeros(order, order);
        for span in blocks(self.all_rows(), HEIGHT) {
            add_outer(gram.as_mut(), self.block(span, 0..order).transpose(), 1.0, self.control);
        }
        gram
    }

    /// The lower triangle of `Z Z'`, with the rows of `extra` appended to `Z`.
    pub fn kernel(&self, extra: Option<&Source<'_>>) -> Mat<f64> {
        let own = self.source.nrows();
        let order = own + extra.map_or(0, Source::nrows);
        let stripe = |stripe: Range<usize>| {
            let mut kernel = zeros(order, order);
            let mut buffer = zeros(order, WIDTH.min(stripe.len()));
            for columns in blocks(stripe, WIDTH) {
                let mut block = buffer.get_mut(.., ..columns.len());
                let (top, bottom) = block.as_mut().split_at_row_mut(own);
                self.basis.fill(self.source, 0..own, columns.clone(), top, self.control);
                if let Some(extra) = extra {
                    self.basis.fill(extra, 0..order - own, columns, bottom, self.control);
                }
                add_outer(kernel.as_mut(), block.as_ref(), 1.0, self.control);
            }
            kernel
        };
        let penalised = self.basis.penalised();
        reduce(0..penalised, (penalised / 32 + 1).max(6 * order).max(4 * WIDTH), &stripe, &sum)
    }

    /// `y − Z b` over a span of rows. The columns of `b` cycle through the responses.
    pub fn residuals(&self, span: Range<usize>, b: MatRef<'_, f64>) -> Mat<f64> {
        let stripe = |stripe: Range<usize>| {
            let mut negated = zeros(span.len(), b.ncols());
            for columns in blocks(stripe, WIDTH) {
                let (block, b) = (self.block(span.clone(), columns.clone()), b.get(columns, ..));
                multiply(negated.as_mut(), Accum::Add, block.as_ref(), b, -1.0, self.control);
            }
            negated
        };
        let mut residuals = reduce(0..b.nrows(), (b.nrows() / 32).max(4 * WIDTH), &stripe, &sum);
        add_cyclically(&mut residuals, self.responses(span).as_ref());
        residuals
    }

    /// `Z' a` over a span of rows.
    pub fn transpose_times(&self, span: Range<usize>, a: MatRef<'_, f64>) -> Mat<f64> {
        let mut result = zeros(self.basis.penalised(), a.ncols());
        for_row_tiles(result.as_mut(), 240, &|columns, tile| {
            let block = self.block(span.clone(), columns);
            multiply(tile, Accum::Replace, block.transpose(), a, 1.0, self.control);
        });
        result
    }

    /// `Z'(y − Z b)`.
    pub fn gradient(&self, b: MatRef<'_, f64>) -> Mat<f64> {
        let part = |span: Range<usize>| {
            self.transpose_times(span.clone(), self.residuals(span, b).as_ref())
        };
        reduce(self.all_rows(), HEIGHT, &part, &sum)
    }
}

/// Adds the columns of `cycle`, in turn, to those of `target`.
pub fn add_cyclically(target: &mut Mat<f64>, cycle: MatRef<'_, f64>) {
    for (k, mut column) in target.col_iter_mut().enumerate() {
        column += cycle.col(k % cycle.ncols());
    }
}
