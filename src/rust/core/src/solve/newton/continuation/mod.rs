//! Numerical continuation along one training set's path of penalties.
//!
//! Newton's method solves a few reference penalties in turn. The others start from between their
//! references, and iterate a grid level at a time, preconditioned by the references' Hessians. Splits
//! on the same columns need no references: they start from the full path, with its preconditioners.

mod batch;
mod edge;
mod null;
mod one_penalty;
mod pilot;
mod reference;
mod separation;

use super::coordinates::Coordinates;
use super::hessian::{Hessian, Inverse};
use super::lbfgs::{NOISE, Scales};
use super::objective::Objective;
use crate::design::coefficients::Coefficients;
use crate::design::scaling::MAX_SHIFT;
use crate::error::Result;
use crate::family::Family;
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::solve::plan::cost::HessianForm;
use crate::solve::plan::job::Job;
use crate::solve::problem::Forced;
pub use batch::solve_from;
use faer::{Mat, MatRef};
pub use null::null_model;
pub use one_penalty::STALE_MOVE;
use reference::Reference;
use std::sync::Arc;

/// The penalty, relative to its null curvature, that keeps an unpenalised parameter finite.
const JITTER: f64 = 1e-11;
/// Under separation all curvature falls with the penalty, so the jitter stays within this share of it.
const JITTER_PER_PENALTY: f64 = 1e-8;
/// Where the null model fits almost perfectly, this share of its total curvature is the loss's scale.
const LEAST_LOSS_SCALE: f64 = 1e-4;

/// Parameters for each column of the design, for one output and then for the next.
pub type Parameters = Vec<f64>;

/// Where the iteration for one penalty starts.
pub struct WarmStart {
    pub theta: Parameters,
    preconditioner: Arc<Inverse>,
    /// The null diagonal of the training set that it is for.
    diagonal: Vec<f64>,
}

pub struct Continuation<'a> {
    pub coordinates: Arc<Coordinates<'a>>,
    /// For each row of positive weight: zero outside the training set.
    pub weights: Vec<f64>,
    pub(super) family: &'a dyn Family,
    /// Each column's penalty for each unit of `λ`, and its curvature under the null model.
    pub(super) per_lambda: Vec<f64>,
    null_curvatures: Vec<f64>,
    /// See [`Scales`].
    squared_factors: Vec<f64>,
    /// Where the rows are only a sample, what is added to each column's penalty; see [`super::chunked`].
    pub(super) prior: Vec<f64>,
    saturated: f64,
    /// The null model, and its loss above the saturated one.
    pub(super) null: Parameters,
    pub null_loss: f64,
    /// The null model's curvature for each unit of weight.
    pub null_curvature: f64,
    /// The penalty from which on the fit is nearly the null model.
    pub null_lambda: f64,
    pub form: HessianForm,
    /// Whether the penalties are the engine's own choice, which it may give up on.
    is_open_ended: bool,
    /// Those solved while the default path's end was sought.
    references: Vec<Reference>,
    /// Solutions so far, by decreasing penalty.
    solved: Vec<(f64, Parameters)>,
    control: &'a Control,
}

impl<'a> Continuation<'a> {
    pub(super) fn new(
        job: &Job<'a>,
        coordinates: Arc<Coordinates<'a>>,
        per_lambda: Vec<f64>,
        weights: Vec<f64>,
    ) -> Self {
        let (family, control) = (job.problem.family.as_ref(), job.control);
        let (design, saturated) = (coordinates.design.as_ref(), family.saturated(&weights));
        let (intercepts, null_loss, null_curvature) =
            null_model(family, &weights, coordinates.intercept, saturated, control);
        let mut null = vec![0.0; design.ncols() * family.outputs()];
        for (output, intercept) in intercepts.into_iter().enumerate() {
            null[output * design.ncols()] = intercept;
        }
        let mut null_curvatures = design.gram_diagonal(&weights, control);
        null_curvatures.iter_mut().for_each(|squares| *squares *= null_curvature);
        let penalised = null_curvatures.iter().zip(&per_lambda).skip(coordinates.unpenalised);
        let null_lambda: f64 = penalised.map(|(curvature, penalty)| curvature / penalty).sum();
        Self {
            form: match job.problem.forced {
                Some(Forced::Iterative) => HessianForm::Diagonal,
                _ => HessianForm::affordable(design, family, job.route.is_penalised_path),
            },
            null_lambda: null_lambda.max(f64::MIN_POSITIVE),
            is_open_ended: job.is_open_ended,
            squared_factors: coordinates.squared_factors(),
            prior: Vec::new(),
            references: Vec::new(),
            solved: Vec::new(),
            coordinates,
            weights,
            family,
            per_lambda,
            null_curvatures,
            saturated,
            null,
            null_loss,
            null_curvature,
            control,
        }
    }

    pub(super) fn objective(&self) -> Objective<'_> {
        let Self { family, saturated, control, .. } = *self;
        let total = self.null_curvature * self.weights.iter().sum::<f64>();
        let least = LEAST_LOSS_SCALE * total * family.scale().link.powi(2);
        let loss = self.null_loss.max(least);
        let scales = Scales {
            unpenalised: self.coordinates.unpenalised,
            null_curvatures: &self.null_curvatures,
            squared_factors: &self.squared_factors,
            has_partial_hessian: self.form != HessianForm::Full,
            loss,
            // Where the rows' losses tend to zero, so do their rounding errors.
            noise: if saturated == 0.0 && family.is_rowwise() { 0.0 } else { NOISE * loss },
        };
        let design = self.coordinates.design.as_ref();
        Objective { design, family, weights: &self.weights, saturated, scales, control }
    }

    /// Each solution's loss above the saturated model's.
    pub fn losses(&self, solutions: &[Parameters]) -> Vec<f64> {
        self.objective().evaluate(self.as_path(solutions).as_ref()).losses
    }

    /// For each penalised column, the penalty that equals its curvature under the null model.
    pub fn column_lambdas(&self) -> impl Iterator<Item = f64> {
        let columns = self.null_curvatures.iter().zip(&self.per_lambda);
        let lambdas = columns.map(|(curvature, per_lambda)| curvature / per_lambda);
        lambdas.skip(self.coordinates.unpenalised).filter(|&lambda| lambda > 0.0)
    }

    /// What `lambda` adds to each column's curvature.
    pub fn penalty(&self, lambda: f64) -> Vec<f64> {
        let most =
            if lambda > 0.0 { JITTER_PER_PENALTY * lambda / self.null_lambda } else { JITTER };
        self.penalty_with(lambda, JITTER.min(most))
    }

    fn penalty_with(&self, lambda: f64, jitter: f64) -> Vec<f64> {
        let of_column = |(&per_lambda, &curvature): (&f64, &f64)| match per_lambda * lambda {
            _ if per_lambda.is_infinite() => per_lambda,
            0.0 => jitter * curvature,
            penalty => penalty.min(MAX_SHIFT),
        };
        let mut penalty: Vec<f64> =
            self.per_lambda.iter().zip(&self.null_curvatures).map(of_column).collect();
        penalty.iter_mut().zip(&self.prior).for_each(|(penalty, prior)| *penalty += prior);
        penalty
    }

    /// The path of every row's linear predictors.
    pub fn eta(&self, solutions: &[Parameters]) -> Mat<f64> {
        self.coordinates.design.times(self.as_path(solutions).as_ref(), self.control)
    }

    pub(super) fn as_path(&self, solutions: &[Parameters]) -> Mat<f64> {
        let dimension = self.coordinates.design.ncols();
        let layout = PathLayout::new(solutions.len(), self.family.outputs());
        let mut path = zeros(dimension, layout.ncols());
        for (column, index) in layout.indices() {
            let theta = &solutions[index.penalty][index.output * dimension..][..dimension];
            path.col_as_slice_mut(column).copy_from_slice(theta);
        }
        path
    }

    pub fn hessian(&self, form: HessianForm, eta: MatRef<'_, f64>) -> Hessian {
        let design = self.coordinates.design.as_ref();
        Hessian::new(form, design, self.family, &self.weights, eta, self.control)
    }

    /// The full Hessian's expected value.
    pub fn information(&self, eta: MatRef<'_, f64>) -> Hessian {
        if self.family.outputs() > 1 || !self.family.is_rowwise() {
            return self.hessian(HessianForm::Full, eta);
        }
        let weights = self.family.information(&self.weights, eta);
        Hessian::Full(self.coordinates.design.gram(Some(weights.col_as_slice(0)), self.control))
    }

    /// Solutions as they are reported: for each class, on the scale of the data.
    pub(super) fn models(&self, job: &Job<'_>, solutions: &[Parameters]) -> Result<Coefficients> {
        let (theta, contrasts, data) =
            (self.as_path(solutions), self.family.contrasts(), job.rows()?);
        let [own, reported] = [contrasts.nrows(), contrasts.ncols()]
            .map(|outputs| PathLayout::new(solutions.len(), outputs));
        let mut path = zeros(theta.nrows(), reported.ncols());
        for k in 0..solutions.len() {
            path.get_mut(.., reported.columns(k))
                .copy_from(theta.get(.., own.columns(k)) * &contrasts);
        }
        let mut models = self.coordinates.models(path.as_ref(), data.x.ncols(), self.control);
        for (intercept, (_, index)) in models.intercepts.iter_mut().zip(reported.indices()) {
            let level = job.problem.offset_level(index.output);
            // A model without an intercept is reported for uncentred columns.
            *intercept = if self.family.is_rowwise() { *intercept - level } else { 0.0 };
        }
        models.convert_to_data_units(&data.units, 1.0)?;
        Ok(models)
    }
}
