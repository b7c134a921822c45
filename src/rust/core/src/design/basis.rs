//! The change of variables that leaves a plain ridge problem, `‖y − Z b‖² + s ‖b‖²`.
//!
//! Centring projects the intercept out of the penalised columns and the responses. Unpenalised
//! columns are projected out in the same way.

use super::projected::add_cyclically;
use super::rank::reveal_rank;
use super::sample::Source;
use crate::design::coefficients::Coefficients;
use crate::design::scaling::Scaling;
use crate::error::{Error, Result};
use crate::linalg::products::{multiply, product};
use crate::linalg::scale_columns;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::for_column_tiles;
use faer::{Accum, Mat, MatMut, MatRef};
use std::ops::Range;

pub struct Basis {
    pub scaling: Scaling,
    /// The unpenalised columns times this matrix are orthonormal.
    pub unpenalised_root: Mat<f64>,
    /// The coordinates of each term on those orthonormal columns.
    pub loadings: Mat<f64>,
    /// Whether an intercept is fitted, and the number of training rows.
    pub intercept: bool,
    pub count: usize,
}

impl Basis {
    /// `source` is required where there are unpenalised columns.
    pub fn new(
        scaling: Scaling,
        source: Option<&Source<'_>>,
        (intercept, count): (bool, usize),
        control: &Control,
    ) -> Result<Self> {
        let (mut unpenalised_root, mut loadings) = (zeros(0, 0), zeros(0, scaling.terms.len()));
        if !scaling.free.is_empty() {
            let source = source.ok_or(Error::Inexact)?;
            let nrows = source.nrows();
            let mut free = zeros(nrows, scaling.free.len());
            source.fill(0..nrows, &scaling.free, free.as_mut());
            let svd = reveal_rank(free, &scaling.free, count - usize::from(intercept), control)?;
            loadings = zeros(svd.values.len(), scaling.terms.len());
            let sparse =
                source.sparse_transpose_times(&scaling, 0..nrows, svd.left.as_ref(), control);
            let first = sparse.map_or(0, |found| {
                loadings.get_mut(.., ..scaling.penalised).copy_from(found.transpose());
                scaling.penalised
            });
            for_column_tiles(loadings.get_mut(.., first..), 256, &|columns, tile| {
                let mut block = zeros(nrows, columns.len());
                source.fill(0..nrows, &scaling.terms[first..][columns], block.as_mut());
                multiply(tile, Accum::Replace, svd.left.transpose(), block.as_ref(), 1.0, control);
            });
            unpenalised_root = svd.right;
            scale_columns(unpenalised_root.as_mut(), |k| svd.values[k].recip());
        }
        Ok(Self { scaling, unpenalised_root, loadings, intercept, count })
    }

    pub fn penalised(&self) -> usize {
        self.scaling.penalised
    }

    pub fn responses(&self) -> usize {
        self.scaling.responses().len()
    }

    pub fn unpenalised_rank(&self) -> usize {
        self.unpenalised_root.ncols()
    }

    /// The dimensions left to the penalised columns: the most that their rank can be.
    pub fn max_rank(&self) -> usize {
        self.count - usize::from(self.intercept) - self.unpenalised_rank()
    }

    /// A span of rows of the orthonormal unpenalised columns.
    pub fn free_block(
        &self,
        source: &Source<'_>,
        span: Range<usize>,
        control: &Control,
    ) -> Mat<f64> {
        let mut free = zeros(span.len(), self.scaling.free.len());
        source.fill(span, &self.scaling.free, free.as_mut());
        product(free.as_ref(), self.unpenalised_root.as_ref(), control)
    }

    /// Writes a span of rows of some columns of `[Z y]` to `out`.
    pub fn fill(
        &self,
        source: &Source<'_>,
        span: Range<usize>,
        columns: Range<usize>,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        source.fill(span.clone(), &self.scaling.terms[columns.clone()], out.as_mut());
        if self.unpenalised_rank() > 0 {
            let free = self.free_block(source, span, control);
            multiply(out, Accum::Add, free.as_ref(), self.loadings.get(.., columns), -1.0, control);
        }
    }

    /// The models, for the columns as they are read, of solutions `b` whose columns cycle through
    /// the responses. Their coordinates on the orthonormal unpenalised columns are those of least
    /// squares, unless `free` gives others.
    pub fn restore(
        &self,
        b: MatRef<'_, f64>,
        free: Option<MatRef<'_, f64>>,
        predictors: usize,
        control: &Control,
    ) -> Coefficients {
        let responses = self.scaling.responses();
        let (on_terms, on_responses) = self.loadings.split_at_col(self.penalised());
        let mut left = zeros(self.unpenalised_rank(), b.ncols());
        add_cyclically(&mut left, free.unwrap_or(on_responses));
        multiply(left.as_mut(), Accum::Add, on_terms, b, -1.0, control);
        let free = product(self.unpenalised_root.as_ref(), left.as_ref(), control);
        let mut models = Coefficients::zeros(predictors, b.ncols());
        for (intercept, response) in models.intercepts.iter_mut().zip(responses.iter().cycle()) {
            *intercept = response.centre.value();
        }
        models.add(&self.scaling.terms, b);
        models.add(&self.scaling.free, free.as_ref());
        models
    }
}
