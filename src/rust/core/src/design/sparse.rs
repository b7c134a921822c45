//! A design whose products skip the zeros of sparse data.

use super::operator::{BLOCK_ROWS, BlockLoss, Design, LossAndGradient, add_losses};
use super::streamed::Streamed;
use crate::data::compressed::{Compressed, TransposeProduct};
use crate::linalg::simd::LANES;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{for_row_tiles, reduce};
use faer::{Mat, MatMut, MatRef};
use std::ops::Range;
use std::sync::OnceLock;

/// A product packs its other operand, which has a row for each column. Blocks of so many rows for
/// each column repay that, up to a limit that keeps the result small.
const ROWS_PER_COLUMN: usize = 4;
const MAX_BLOCK_ROWS: usize = 1 << 16;
/// The rows in one parallel task of a product.
const TASK_ROWS: usize = 2048;

pub struct SparseDesign<'a> {
    streamed: Streamed<'a>,
    /// Built for the first product, which a fit from a summary never makes.
    compressed: OnceLock<Compressed>,
    control: &'a Control,
}

impl<'a> SparseDesign<'a> {
    pub fn new(streamed: Streamed<'a>, control: &'a Control) -> Self {
        Self { streamed, compressed: OnceLock::new(), control }
    }

    fn compressed(&self) -> &Compressed {
        let Streamed { data, rows, ones, columns } = &self.streamed;
        self.compressed.get_or_init(|| Compressed::new(data, rows, *ones, columns, self.control))
    }
}

impl Design for SparseDesign<'_> {
    fn nrows(&self) -> usize {
        self.streamed.nrows()
    }

    fn ncols(&self) -> usize {
        self.streamed.ncols()
    }

    fn write_block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        out: MatMut<'_, f64>,
        control: &Control,
    ) {
        self.streamed.write_block(rows, columns, out, control);
    }

    fn as_compressed(&self) -> Option<&Compressed> {
        Some(self.compressed())
    }

    fn stored_per_row(&self) -> usize {
        self.compressed().stored().div_ceil(self.nrows())
    }

    fn block_rows(&self) -> usize {
        (ROWS_PER_COLUMN * self.ncols()).clamp(BLOCK_ROWS, MAX_BLOCK_ROWS)
    }

    fn block_sides(&self) -> usize {
        2 * LANES
    }

    fn select_rows(&self, rows: &[usize], _: &Control) -> Box<dyn Design + '_> {
        Box::new(SparseDesign::new(self.streamed.of_some_rows(rows), self.control))
    }

    fn write_product(
        &self,
        rows: Range<usize>,
        b: MatRef<'_, f64>,
        out: MatMut<'_, f64>,
        control: &Control,
    ) {
        let z = self.compressed();
        let packed = z.pack(b);
        for_row_tiles(out, TASK_ROWS, &|part, tile| {
            z.write_product(rows.start + part.start, &packed, tile, control)
        });
    }

    fn add_transpose_product(
        &self,
        rows: Range<usize>,
        a: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        let z = self.compressed();
        let mut product = z.start_transpose_product(a.ncols());
        z.add_transpose_product(rows.start, a, &mut product, control);
        out += z.finish_transpose_product(product);
    }

    /// Packs `b` once for all the blocks.
    fn loss_and_gradient(
        &self,
        b: MatRef<'_, f64>,
        height: usize,
        loss: &BlockLoss<'_>,
        control: &Control,
    ) -> LossAndGradient {
        let z = self.compressed();
        let packed = z.pack(b);
        let stripe = |stripe: Range<usize>| {
            let (mut losses, mut product) = (Vec::new(), z.start_transpose_product(b.ncols()));
            let mut buffer = zeros(height.min(stripe.len()), b.ncols());
            for first in stripe.clone().step_by(height) {
                let mut eta = buffer.get_mut(..height.min(stripe.end - first), ..);
                z.write_product(first, &packed, eta.as_mut(), control);
                add_losses(&mut losses, loss(first, eta.as_mut()));
                z.add_transpose_product(first, eta.as_ref(), &mut product, control);
            }
            (losses, product)
        };
        let merge = |(mut losses, product): (Vec<f64>, TransposeProduct), (more, other)| {
            add_losses(&mut losses, more);
            (losses, product.merged(other))
        };
        let (losses, product) = reduce(0..self.nrows(), z.grain().max(height), &stripe, &merge);
        LossAndGradient { losses, gradient: z.finish_transpose_product(product) }
    }

    fn gram(&self, weights: Option<&[f64]>, control: &Control) -> Mat<f64> {
        self.compressed().gram(weights.unwrap_or(&vec![1.0; self.nrows()]), control)
    }

    fn gram_columns(
        &self,
        weights: Option<&[f64]>,
        columns: &[usize],
        control: &Control,
    ) -> Mat<f64> {
        self.compressed().gram_columns(
            weights.unwrap_or(&vec![1.0; self.nrows()]),
            columns,
            control,
        )
    }

    fn gram_diagonal(&self, weights: &[f64], _: &Control) -> Vec<f64> {
        self.compressed().gram_diagonal(weights)
    }

    fn gram_times(&self, weights: Option<&[f64]>, v: &[f64], control: &Control) -> Vec<f64> {
        self.compressed().gram_times(weights, v, control)
    }

    fn kernel(&self, below: Option<&dyn Design>, control: &Control) -> Mat<f64> {
        let (z, own) = (self.compressed(), self.nrows());
        let order = own + below.map_or(0, Design::nrows);
        let mut kernel = zeros(order, order);
        let (mut top, _, bottom, _) = kernel.split_at_mut(own, own);
        z.write_kernel(z, top.as_mut(), control);
        (0..own).for_each(|j| top.as_mut().get_mut(..j, j).fill(0.0));
        if let Some(below) = below {
            below
                .as_compressed()
                .expect("the rows are stored alike")
                .write_kernel(z, bottom, control);
        }
        kernel
    }
}
