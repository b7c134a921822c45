//! Products with the standardised design `Z`, which is only ever formed a block at a time.

use super::basis::Basis;
use super::sample::Source;
use crate::data::compressed::Compressed;
use crate::linalg::products::{add_outer, multiply, product, sum};
use crate::linalg::simd::{add_scaled, dot};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{blocks, for_column_tiles, for_row_tiles, reduce};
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

    fn compressed(&self) -> Option<&Compressed> {
        self.source.compressed(&self.basis.scaling, self.control)
    }

    /// The rows in a block. A sparse product repacks its other operand for each, so they are many.
    pub fn height(&self) -> usize {
        if self.compressed().is_some() {
            (4 * self.basis.penalised()).clamp(HEIGHT, 1 << 16)
        } else {
            HEIGHT
        }
    }

    /// The coordinates of the penalised columns on the orthonormal unpenalised ones.
    fn loadings(&self) -> MatRef<'_, f64> {
        self.basis.loadings.get(.., ..self.basis.penalised())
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
        if let Some(training) = self.compressed().filter(|_| self.basis.unpenalised_rank() == 0) {
            let mut kernel = zeros(order, order);
            let (mut top, _, bottom, _) = kernel.split_at_mut(own, own);
            training.write_kernel(training, top.as_mut(), self.control);
            self.source.weigh(0..own, top.as_mut());
            (0..own).for_each(|j| top.as_mut().get_mut(..j, j).fill(0.0));
            if let Some(extra) =
                extra.and_then(|extra| extra.compressed(&self.basis.scaling, self.control))
            {
                extra.write_kernel(training, bottom, self.control);
            }
            self.source.weigh(0..own, kernel.get_mut(.., ..own).transpose_mut());
            return kernel;
        }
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

    /// `Z b` over a span of rows.
    pub fn times(&self, span: Range<usize>, b: MatRef<'_, f64>) -> Mat<f64> {
        let control = self.control;
        if let Some(compressed) = self.compressed() {
            let mut image = compressed.times(span.clone(), b, control);
            self.source.weigh(span.clone(), image.as_mut());
            let (free, along) = (
                self.basis.free_block(self.source, span, control),
                product(self.loadings(), b, control),
            );
            multiply(image.as_mut(), Accum::Add, free.as_ref(), along.as_ref(), -1.0, control);
            return image;
        }
        let stripe = |stripe: Range<usize>| {
            let mut image = zeros(span.len(), b.ncols());
            for columns in blocks(stripe, WIDTH) {
                let (block, b) = (self.block(span.clone(), columns.clone()), b.get(columns, ..));
                multiply(image.as_mut(), Accum::Add, block.as_ref(), b, 1.0, control);
            }
            image
        };
        reduce(0..b.nrows(), (b.nrows() / 32).max(4 * WIDTH), &stripe, &sum)
    }

    /// `y − Z b` over a span of rows. The columns of `b` cycle through the responses.
    pub fn residuals(&self, span: Range<usize>, b: MatRef<'_, f64>) -> Mat<f64> {
        let (mut residuals, y) = (self.times(span.clone(), b), self.responses(span));
        for k in 0..residuals.ncols() {
            let pairs = residuals.col_as_slice_mut(k).iter_mut().zip(y.col_as_slice(k % y.ncols()));
            pairs.for_each(|(fitted, y)| *fitted = y - *fitted);
        }
        residuals
    }

    /// `Z' a` over a span of rows.
    pub fn transpose_times(&self, span: Range<usize>, a: MatRef<'_, f64>) -> Mat<f64> {
        let control = self.control;
        if let Some(mut result) =
            self.source.sparse_transpose_times(&self.basis.scaling, span.clone(), a, control)
        {
            let along =
                product(self.basis.free_block(self.source, span, control).transpose(), a, control);
            multiply(
                result.as_mut(),
                Accum::Add,
                self.loadings().transpose(),
                along.as_ref(),
                -1.0,
                control,
            );
            return result;
        }
        let mut result = zeros(self.basis.penalised(), a.ncols());
        for_row_tiles(result.as_mut(), 240, &|columns, tile| {
            let block = self.block(span.clone(), columns);
            multiply(tile, Accum::Replace, block.transpose(), a, 1.0, control);
        });
        result
    }

    /// `Z'(y − Z b)`.
    pub fn gradient(&self, b: MatRef<'_, f64>) -> Mat<f64> {
        let part = |span: Range<usize>| {
            self.transpose_times(span.clone(), self.residuals(span, b).as_ref())
        };
        reduce(self.all_rows(), self.height(), &part, &sum)
    }

    /// `Z'Z b`.
    pub fn normal_products(&self, b: MatRef<'_, f64>) -> Mat<f64> {
        let part =
            |span: Range<usize>| self.transpose_times(span.clone(), self.times(span, b).as_ref());
        reduce(self.all_rows(), self.height(), &part, &sum)
    }

    /// `Z'Z v`, reading the training rows once.
    pub fn normal_product(&self, v: &[f64]) -> Vec<f64> {
        let (Some(compressed), Source::Rows { data, rows, .. }) = (self.compressed(), self.source)
        else {
            let part = |span: Range<usize>| {
                let block = self.block(span, 0..v.len());
                self.control.step(120 * block.nrows() * v.len());
                block.transpose() * (&block * faer::ColRef::from_slice(v).as_mat())
            };
            return reduce(self.all_rows(), 256, &part, &sum).col_as_slice(0).to_vec();
        };
        let mut result =
            compressed.normal_product(data.weights_of(rows).as_deref(), v, self.control);
        for loading in self.loadings().row_iter() {
            let loading: Vec<f64> = loading.iter().copied().collect();
            add_scaled(&mut result, -dot(&loading, v), &loading);
        }
        result
    }
}

/// Adds the columns of `cycle`, in turn, to those of `target`.
pub fn add_cyclically(target: &mut Mat<f64>, cycle: MatRef<'_, f64>) {
    for (k, mut column) in target.col_iter_mut().enumerate() {
        column += cycle.col(k % cycle.ncols());
    }
}
