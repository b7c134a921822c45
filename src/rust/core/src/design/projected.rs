//! Columns `X` of a sample as least squares sees them: `Z = √W X − Q L`, with `Q` the orthonormal
//! unpenalised columns and `L` the loadings on them.

use super::Design;
use super::basis::Basis;
use super::sample::Sample;
use crate::linalg::products::{multiply, product};
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use faer::{Accum, MatMut, MatRef};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Projected<'a> {
    pub columns: &'a dyn Design,
    pub loadings: MatRef<'a, f64>,
    pub basis: &'a Basis,
    pub sample: &'a Sample<'a>,
}

impl Projected<'_> {
    /// `out −= Q[rows] coordinates`.
    fn subtract_unpenalised(
        &self,
        rows: Range<usize>,
        coordinates: MatRef<'_, f64>,
        out: MatMut<'_, f64>,
        control: &Control,
    ) {
        let q = self.basis.orthonormal_rows(self.sample, rows, control);
        multiply(out, Accum::Add, q.as_ref(), coordinates, -1.0, control);
    }

    fn has_loadings(&self) -> bool {
        self.basis.unpenalised_rank() > 0
    }
}

impl Design for Projected<'_> {
    fn nrows(&self) -> usize {
        self.columns.nrows()
    }

    fn ncols(&self) -> usize {
        self.columns.ncols()
    }

    fn block_rows(&self) -> usize {
        self.columns.block_rows()
    }

    fn write_block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        self.columns.write_block(rows.clone(), columns.clone(), out.as_mut(), control);
        self.sample.weigh(rows.clone(), out.as_mut());
        if self.has_loadings() {
            self.subtract_unpenalised(rows, self.loadings.get(.., columns), out, control);
        }
    }

    fn write_product(
        &self,
        rows: Range<usize>,
        b: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        self.columns.write_product(rows.clone(), b, out.as_mut(), control);
        self.sample.weigh(rows.clone(), out.as_mut());
        if self.has_loadings() {
            let coordinates = product(self.loadings, b, control);
            self.subtract_unpenalised(rows, coordinates.as_ref(), out, control);
        }
    }

    fn add_transpose_product(
        &self,
        rows: Range<usize>,
        a: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        let mut weighted = self.sample.root_weights.as_ref().map(|_| copy(a));
        weighted.iter_mut().for_each(|a| self.sample.weigh(rows.clone(), a.as_mut()));
        let weighted = weighted.as_ref().map_or(a, |a| a.as_ref());
        self.columns.add_transpose_product(rows.clone(), weighted, out.as_mut(), control);
        if self.has_loadings() {
            let q = self.basis.orthonormal_rows(self.sample, rows, control);
            let coordinates = product(q.transpose(), a, control);
            let loadings = self.loadings.transpose();
            multiply(out, Accum::Add, loadings, coordinates.as_ref(), -1.0, control);
        }
    }
}
