//! The change of variables that leaves a plain ridge problem, `‖y − Z b‖² + s ‖b‖²`.
//!
//! Centring projects the intercept out of the penalised columns and the responses. Unpenalised
//! columns are projected out in the same way.

use super::coefficients::Coefficients;
use super::rank::reveal_rank;
use super::sample::Sample;
use super::scaling::Scaling;
use crate::error::Result;
use crate::linalg::products::{multiply, product};
use crate::linalg::scale_columns;
use crate::penalty::layout::{PathLayout, add_at_each_penalty};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Accum, Mat, MatRef};
use std::ops::Range;

pub struct Basis {
    pub scaling: Scaling,
    /// The weighted unpenalised columns times this matrix are orthonormal.
    pub orthonormaliser: Mat<f64>,
    /// The coordinates of the penalised columns, and of the responses, on those orthonormal columns.
    pub loadings: Mat<f64>,
    pub response_loadings: Mat<f64>,
    pub intercept: bool,
    /// The number of training rows.
    pub count: usize,
}

impl Basis {
    /// `sample` is required where there are unpenalised columns.
    pub fn new(
        scaling: Scaling,
        sample: Option<&Sample<'_>>,
        intercept: bool,
        count: usize,
        control: &Control,
    ) -> Result<Self> {
        let mut basis = Self {
            orthonormaliser: zeros(0, 0),
            loadings: zeros(0, scaling.penalised.len()),
            response_loadings: zeros(0, scaling.responses.len()),
            scaling,
            intercept,
            count,
        };
        let unpenalised = &basis.scaling.unpenalised;
        if unpenalised.is_empty() {
            return Ok(basis);
        }
        let sample = sample.expect("unpenalised columns are projected out of rows");
        let rows = 0..sample.nrows();
        let mut block = sample.unpenalised.block(rows.clone(), 0..unpenalised.len(), control);
        sample.weigh(rows.clone(), block.as_mut());
        let mut svd = reveal_rank(block, unpenalised, count - usize::from(intercept), control)?;
        sample.weigh(rows, svd.left.as_mut());
        [basis.loadings, basis.response_loadings] = [&sample.penalised, &sample.responses]
            .map(|columns| copy(columns.transpose_times(svd.left.as_ref(), control).transpose()));
        basis.orthonormaliser = svd.right;
        scale_columns(basis.orthonormaliser.as_mut(), |k| svd.values[k].recip());
        Ok(basis)
    }

    pub fn penalised(&self) -> usize {
        self.scaling.penalised.len()
    }

    pub fn responses(&self) -> usize {
        self.scaling.responses.len()
    }

    pub fn unpenalised_rank(&self) -> usize {
        self.orthonormaliser.ncols()
    }

    /// The dimensions left to the penalised columns: the most that their rank can be.
    pub fn max_rank(&self) -> usize {
        self.count - usize::from(self.intercept) - self.unpenalised_rank()
    }

    /// Whether the penalised columns could fill those dimensions.
    pub fn is_wide(&self) -> bool {
        self.max_rank() <= self.penalised()
    }

    /// A span of rows of the orthonormal unpenalised columns.
    pub fn orthonormal_rows(
        &self,
        sample: &Sample<'_>,
        rows: Range<usize>,
        control: &Control,
    ) -> Mat<f64> {
        let mut q = zeros(rows.len(), self.unpenalised_rank());
        let orthonormaliser = self.orthonormaliser.as_ref();
        sample.unpenalised.write_product(rows.clone(), orthonormaliser, q.as_mut(), control);
        sample.weigh(rows, q.as_mut());
        q
    }

    /// The least-squares models of a path `b`, for the columns as they are read.
    pub fn models(&self, b: MatRef<'_, f64>, predictors: usize, control: &Control) -> Coefficients {
        let mut coordinates = zeros(self.unpenalised_rank(), b.ncols());
        add_at_each_penalty(coordinates.as_mut(), self.response_loadings.as_ref());
        let mut models = Coefficients::zeros(predictors, b.ncols());
        for (column, index) in PathLayout::of_columns(b.ncols(), self.responses()).indices() {
            models.intercepts[column] = self.scaling.responses[index.output].centre.value();
        }
        self.add_to_models(&mut models, b, coordinates, control);
        models
    }

    /// Adds to each model its `b`, and its `coordinates` on the orthonormal unpenalised columns.
    pub fn add_to_models(
        &self,
        models: &mut Coefficients,
        b: MatRef<'_, f64>,
        mut coordinates: Mat<f64>,
        control: &Control,
    ) {
        multiply(coordinates.as_mut(), Accum::Add, self.loadings.as_ref(), b, -1.0, control);
        let unpenalised = product(self.orthonormaliser.as_ref(), coordinates.as_ref(), control);
        models.add(&self.scaling.penalised, b);
        models.add(&self.scaling.unpenalised, unpenalised.as_ref());
    }
}
