//! A plain ridge problem, `‖y − Z b‖² + s ‖b‖²`, on the rows of a sample.

use super::Design;
use super::basis::Basis;
use super::projected::Projected;
use super::sample::Sample;
use crate::linalg::simd::{add_scaled, dot};
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use faer::{ColRef, Mat, MatMut, MatRef};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Regression<'a> {
    pub basis: &'a Basis,
    pub sample: &'a Sample<'a>,
    pub control: &'a Control,
}

impl<'a> Regression<'a> {
    pub fn z(self) -> Projected<'a> {
        self.projected(self.sample.penalised.as_ref(), &self.basis.loadings)
    }

    fn projected(self, columns: &'a dyn Design, loadings: &'a Mat<f64>) -> Projected<'a> {
        Projected { columns, loadings: loadings.as_ref(), basis: self.basis, sample: self.sample }
    }

    pub fn all_rows(self) -> Range<usize> {
        0..self.sample.nrows()
    }

    /// A span of rows of `Z`.
    pub fn rows(self, rows: Range<usize>) -> Mat<f64> {
        self.z().block(rows, 0..self.basis.penalised(), self.control)
    }

    /// A span of rows of `y`.
    pub fn responses(self, rows: Range<usize>) -> Mat<f64> {
        let y = self.projected(self.sample.responses.as_ref(), &self.basis.response_loadings);
        y.block(rows, 0..y.ncols(), self.control)
    }

    /// `Z'a`.
    pub fn transpose_times(self, a: MatRef<'_, f64>) -> Mat<f64> {
        self.z().transpose_times(a, self.control)
    }

    /// `y − Z b` over a span of rows, for a path `b`.
    pub fn residuals(self, rows: Range<usize>, b: MatRef<'_, f64>) -> Mat<f64> {
        let mut residuals = zeros(rows.len(), b.ncols());
        self.z().write_product(rows.clone(), b, residuals.as_mut(), self.control);
        self.subtract_from_responses(rows.start, residuals.as_mut());
        residuals
    }

    /// `fitted ← y − fitted`, for a path and the rows from `first` on.
    pub fn subtract_from_responses(self, first: usize, mut fitted: MatMut<'_, f64>) {
        let y = self.responses(first..first + fitted.as_ref().nrows());
        let layout = PathLayout::of_columns(fitted.as_ref().ncols(), self.basis.responses());
        for (column, index) in layout.indices() {
            faer::zip!(fitted.as_mut().col_mut(column), y.col(index.output))
                .for_each(|faer::unzip!(fitted, y)| *fitted = y - *fitted);
        }
    }

    /// `Z'(y − Z b)`.
    pub fn residual_products(self, b: MatRef<'_, f64>) -> Mat<f64> {
        let residuals = |first: usize, fitted: MatMut<'_, f64>| {
            self.subtract_from_responses(first, fitted);
            Vec::new()
        };
        self.z().loss_and_gradient(b, self.z().block_rows(), &residuals, self.control).gradient
    }

    /// `Z'Z b`.
    pub fn gram_times_matrix(self, b: MatRef<'_, f64>) -> Mat<f64> {
        let z = self.z();
        z.loss_and_gradient(b, z.block_rows(), &|_, _| Vec::new(), self.control).gradient
    }

    /// `Z'Z v`, reading the rows once.
    pub fn gram_times(self, v: &[f64]) -> Vec<f64> {
        let columns = &self.sample.penalised;
        if self.basis.unpenalised_rank() > 0 && columns.as_compressed().is_none() {
            return self.z().gram_times(None, v, self.control);
        }
        // Z'Z = X'WX − L'L, which keeps the zeros of sparse columns.
        let mut image = columns.gram_times(self.sample.weights.as_deref(), v, self.control);
        for loading in self.basis.loadings.row_iter() {
            let loading: Vec<f64> = loading.iter().copied().collect();
            add_scaled(&mut image, -dot(&loading, v), &loading);
        }
        image
    }

    /// As [`Design::kernel`], with the rows of `test` below those of `Z`.
    pub fn kernel(self, test: Option<&Sample<'_>>) -> Mat<f64> {
        if self.basis.unpenalised_rank() > 0 {
            let below = test.map(|sample| Regression { sample, ..self }.z());
            return self.z().kernel(below.as_ref().map(|z| z as &dyn Design), self.control);
        }
        let (below, own) = (test.map(|sample| sample.penalised.as_ref()), self.all_rows());
        let mut kernel = self.sample.penalised.kernel(below, self.control);
        self.sample.weigh(own.clone(), kernel.get_mut(own.clone(), own.clone()));
        self.sample.weigh(own.clone(), kernel.get_mut(.., own).transpose_mut());
        kernel
    }

    /// An orthonormal basis of the intercept and the unpenalised columns.
    pub fn unpenalised_directions(self) -> Mat<f64> {
        let Self { basis, sample, control } = self;
        let first = usize::from(basis.intercept);
        let mut directions = zeros(sample.nrows(), first + basis.unpenalised_rank());
        if basis.intercept {
            let roots = sample.root_weights_of(self.all_rows());
            let roots = ColRef::from_slice(&roots);
            directions.col_mut(0).copy_from(roots / roots.norm_l2());
        }
        let q = basis.orthonormal_rows(sample, self.all_rows(), control);
        directions.get_mut(.., first..).copy_from(q);
        directions
    }
}
