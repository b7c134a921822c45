//! The [`Design`] trait. A design need only write out a block of itself: every product has a blocked
//! default, which a storage overrides where it can skip work.

use crate::data::compressed::Compressed;
use crate::linalg::products::{add_lower_product, add_outer, multiply, sum};
use crate::linalg::simd::{add_scaled, sum_pairs};
use crate::linalg::{column, column_mut, scale_rows, select_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{blocks, for_column_tiles, for_row_tiles, reduce};
use faer::{Accum, ColRef, Mat, MatMut, MatRef};
use std::ops::Range;

/// A block that stays in the second-level cache, in multiples of faer's kernel.
pub const BLOCK_ROWS: usize = 480;
const BLOCK_COLUMNS: usize = 240;
/// So many columns of the other operand repay reading a design from memory.
const BLOCK_SIDES: usize = 96;
/// The fewest columns that a parallel task writes.
const TASK_COLUMNS: usize = 24;
/// A sum is cut into at most so many parallel stripes. Each has its own accumulator, which it repays
/// from `STRIPE_BLOCKS` blocks on.
const MAX_STRIPES: usize = 32;
const STRIPE_BLOCKS: usize = 4;
/// A product with one vector is bound by memory: a cell takes as long as so many operations of a
/// matrix product.
pub const VECTOR_PRODUCT_COST: usize = 120;

/// Replaces a block of linear predictors, from the given row on, by the gradient of some losses,
/// and returns those losses.
pub type BlockLoss<'a> = dyn Fn(usize, MatMut<'_, f64>) -> Vec<f64> + Sync + 'a;

pub struct LossAndGradient {
    pub losses: Vec<f64>,
    pub gradient: Mat<f64>,
}

/// A matrix `Z`.
pub trait Design: Send + Sync {
    fn nrows(&self) -> usize;

    fn ncols(&self) -> usize;

    fn write_block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        out: MatMut<'_, f64>,
        control: &Control,
    );

    /// The matrix itself, where it is held in memory.
    fn as_matrix(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    /// The non-zeros, where products skip the zeros.
    fn as_compressed(&self) -> Option<&Compressed> {
        None
    }

    /// The numbers that a product reads in the average row.
    fn stored_per_row(&self) -> usize {
        self.ncols()
    }

    /// The rows that a product is best given at a time.
    fn block_rows(&self) -> usize {
        BLOCK_ROWS
    }

    /// The columns of its other operand that a product is best given at a time.
    fn block_sides(&self) -> usize {
        BLOCK_SIDES
    }

    /// A copy of a block.
    fn block(&self, rows: Range<usize>, columns: Range<usize>, control: &Control) -> Mat<f64> {
        let mut block = zeros(rows.len(), columns.len());
        write_in_parallel(self, rows, columns, block.as_mut(), control);
        block
    }

    /// Some increasing rows, as a design.
    fn select_rows(&self, rows: &[usize], control: &Control) -> Box<dyn Design + '_> {
        let mut buffer = Mat::new();
        Box::new(select_rows(
            self.view(0..self.nrows(), 0..self.ncols(), &mut buffer, control),
            rows,
        ))
    }

    /// A block: in place where it is held in memory, and otherwise written to `buffer`.
    fn view<'a>(
        &'a self,
        rows: Range<usize>,
        columns: Range<usize>,
        buffer: &'a mut Mat<f64>,
        control: &Control,
    ) -> MatRef<'a, f64> {
        if let Some(matrix) = self.as_matrix() {
            return matrix.get(rows, columns);
        }
        let (height, width) = (rows.len(), columns.len());
        if buffer.as_ref().nrows() < height || buffer.as_ref().ncols() < width {
            *buffer = zeros(height, width);
        }
        write_in_parallel(self, rows, columns, buffer.get_mut(..height, ..width), control);
        buffer.get(..height, ..width)
    }

    /// `out = Z[rows] b`.
    fn write_product(
        &self,
        rows: Range<usize>,
        b: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        let (ncols, width) = (self.ncols(), block_columns(self));
        let write = |stripe: Range<usize>, mut out: MatMut<'_, f64>| {
            let (mut buffer, mut accum) = (Mat::new(), Accum::Replace);
            for columns in blocks(stripe, width) {
                let block = self.view(rows.clone(), columns.clone(), &mut buffer, control);
                multiply(out.as_mut(), accum, block, b.get(columns, ..), 1.0, control);
                accum = Accum::Add;
            }
        };
        let stripe = |stripe: Range<usize>| {
            let mut image = zeros(rows.len(), b.ncols());
            write(stripe, image.as_mut());
            image
        };
        match stripe_length(ncols, width) {
            _ if ncols == 0 => out.fill(0.0),
            length if ncols <= length => write(0..ncols, out),
            length => out.copy_from(reduce(0..ncols, length, &stripe, &sum)),
        }
    }

    /// `out += Z[rows]' a`.
    fn add_transpose_product(
        &self,
        rows: Range<usize>,
        a: MatRef<'_, f64>,
        out: MatMut<'_, f64>,
        control: &Control,
    ) {
        for_row_tiles(out, block_columns(self), &|columns, tile| {
            let mut buffer = Mat::new();
            let block = self.view(rows.clone(), columns, &mut buffer, control);
            multiply(tile, Accum::Add, block.transpose(), a, 1.0, control);
        });
    }

    /// `Z b`.
    fn times(&self, b: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        let mut image = zeros(self.nrows(), b.ncols());
        self.write_product(0..self.nrows(), b, image.as_mut(), control);
        image
    }

    /// `Z'a`.
    fn transpose_times(&self, a: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        let mut image = zeros(self.ncols(), a.ncols());
        self.add_transpose_product(0..self.nrows(), a, image.as_mut(), control);
        image
    }

    /// The summed losses of `Z b`, taken `height` rows at a time, and `Z'` times their gradient.
    fn loss_and_gradient(
        &self,
        b: MatRef<'_, f64>,
        height: usize,
        loss: &BlockLoss<'_>,
        control: &Control,
    ) -> LossAndGradient {
        let stripe = |stripe: Range<usize>| {
            let (mut losses, mut gradient) = (Vec::new(), zeros(b.nrows(), b.ncols()));
            let mut buffer = zeros(height.min(stripe.len()), b.ncols());
            for first in stripe.clone().step_by(height) {
                let rows = first..stripe.end.min(first + height);
                let mut eta = buffer.get_mut(..rows.len(), ..);
                self.write_product(rows.clone(), b, eta.as_mut(), control);
                add_losses(&mut losses, loss(first, eta.as_mut()));
                self.add_transpose_product(rows, eta.as_ref(), gradient.as_mut(), control);
            }
            LossAndGradient { losses, gradient }
        };
        let merge = |mut total: LossAndGradient, part: LossAndGradient| {
            add_losses(&mut total.losses, part.losses);
            total.gradient += part.gradient;
            total
        };
        let length = stripe_length(self.nrows(), BLOCK_ROWS).max(height);
        reduce(0..self.nrows(), length, &stripe, &merge)
    }

    /// The lower triangle of `Z' diag(weights) Z`.
    fn gram(&self, weights: Option<&[f64]>, control: &Control) -> Mat<f64> {
        let ncols = self.ncols();
        let stripe = |stripe: Range<usize>| {
            let (mut gram, mut buffer) = (zeros(ncols, ncols), Mat::new());
            let mut weighted = zeros(weights.map_or(0, |_| BLOCK_ROWS.min(stripe.len())), ncols);
            for rows in blocks(stripe, BLOCK_ROWS) {
                let block = self.view(rows.clone(), 0..ncols, &mut buffer, control);
                let left = weights.map_or(block, |weights| {
                    for j in 0..ncols {
                        let values = column(block, j).iter().zip(&weights[rows.clone()]);
                        let targets = column_mut(weighted.as_mut(), j).iter_mut();
                        targets.zip(values).for_each(|(out, (x, w))| *out = x * w);
                    }
                    weighted.get(..rows.len(), ..)
                });
                add_lower_product(gram.as_mut(), left.transpose(), block, 1.0, control);
            }
            gram
        };
        reduce(0..self.nrows(), stripe_length(self.nrows(), BLOCK_ROWS.max(ncols)), &stripe, &sum)
    }

    /// Some whole columns of that matrix.
    fn gram_columns(
        &self,
        weights: Option<&[f64]>,
        columns: &[usize],
        control: &Control,
    ) -> Mat<f64> {
        let mut chosen = zeros(self.nrows(), columns.len());
        for (k, &j) in columns.iter().enumerate() {
            self.write_block(0..self.nrows(), j..j + 1, chosen.subcols_mut(k, 1), control);
        }
        weights.inspect(|weights| scale_rows(chosen.as_mut(), weights));
        self.transpose_times(chosen.as_ref(), control)
    }

    /// The diagonal of [`Self::gram`].
    fn gram_diagonal(&self, weights: &[f64], control: &Control) -> Vec<f64> {
        let mut buffer = Mat::new();
        let squares = |j: usize| {
            let values = self.view(0..self.nrows(), j..j + 1, &mut buffer, control);
            sum_pairs(column(values, 0), weights, |x, w| w * x * x)
        };
        (0..self.ncols()).map(squares).collect()
    }

    /// `Z' diag(weights) Z v`, reading the rows once.
    fn gram_times(&self, weights: Option<&[f64]>, v: &[f64], control: &Control) -> Vec<f64> {
        let part = |rows: Range<usize>| {
            let mut buffer = Mat::new();
            let block = self.view(rows.clone(), 0..v.len(), &mut buffer, control);
            control.step(VECTOR_PRODUCT_COST * rows.len() * v.len());
            let mut image = block * ColRef::from_slice(v).as_mat();
            weights.inspect(|weights| scale_rows(image.as_mut(), &weights[rows]));
            block.transpose() * image
        };
        reduce(0..self.nrows(), BLOCK_ROWS / 2, &part, &sum).col_as_slice(0).to_vec()
    }

    /// The lower triangle of `Z Z'`, with the rows of `below` appended to `Z`. The block between
    /// those rows themselves may be left out.
    fn kernel(&self, below: Option<&dyn Design>, control: &Control) -> Mat<f64> {
        let own = self.nrows();
        let order = own + below.map_or(0, Design::nrows);
        let stripe = |stripe: Range<usize>| {
            let mut kernel = zeros(order, order);
            let mut buffer = zeros(order, BLOCK_COLUMNS.min(stripe.len()));
            for columns in blocks(stripe, BLOCK_COLUMNS) {
                let mut block = buffer.get_mut(.., ..columns.len());
                let (top, bottom) = block.as_mut().split_at_row_mut(own);
                self.write_block(0..own, columns.clone(), top, control);
                below.inspect(|below| below.write_block(0..order - own, columns, bottom, control));
                add_outer(kernel.as_mut(), block.as_ref(), 1.0, control);
            }
            kernel
        };
        let length = stripe_length(self.ncols(), BLOCK_COLUMNS.max(order + order / 2));
        reduce(0..self.ncols(), length, &stripe, &sum)
    }
}

fn block_columns(design: &(impl Design + ?Sized)) -> usize {
    if design.as_matrix().is_some() { design.ncols().max(1) } else { BLOCK_COLUMNS }
}

fn stripe_length(total: usize, block: usize) -> usize {
    total.div_ceil(MAX_STRIPES).max(STRIPE_BLOCKS * block)
}

fn write_in_parallel(
    design: &(impl Design + ?Sized),
    rows: Range<usize>,
    columns: Range<usize>,
    out: MatMut<'_, f64>,
    control: &Control,
) {
    let width = (BLOCK_ROWS * BLOCK_COLUMNS / rows.len().max(1)).max(TASK_COLUMNS);
    for_column_tiles(out, width, &|part, tile| {
        let part = columns.start + part.start..columns.start + part.end;
        design.write_block(rows.clone(), part, tile, control);
    });
}

pub(super) fn add_losses(totals: &mut Vec<f64>, losses: Vec<f64>) {
    totals.resize(losses.len(), 0.0);
    add_scaled(totals, 1.0, &losses);
}
