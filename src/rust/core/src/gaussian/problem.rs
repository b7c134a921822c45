//! A gaussian problem, and the retries that settle how its rows must be summarised.

use super::solver::{Aim, Solver, Training};
use super::source::Source;
use crate::control::Control;
use crate::data::{Data, Units};
use crate::error::{Error, Result};
use crate::memory::require;
use crate::model::{Model, Route};
use crate::summary::pass::summarise;
use crate::summary::{Form, Summary};
use std::sync::Arc;

pub struct Problem<'a> {
    pub model: Model,
    pub data: Option<Data<'a>>,
    /// An earlier fit's summary of the same rows.
    saved: Option<Summary>,
    /// How to summarise rows that outnumber the columns.
    pub(crate) tall_form: Form,
    /// Whether the fit's summary must serve any later penalty without the rows.
    pub(crate) stands_alone: bool,
    /// Whether an earlier fit is being solved again, for its coefficients.
    pub(crate) is_refit: bool,
}

impl<'a> Problem<'a> {
    /// At least one of `data` and `saved` is required.
    pub fn new(
        model: Model,
        mut data: Option<Data<'a>>,
        saved: Option<Summary>,
        stands_alone: bool,
    ) -> Self {
        if let Some((data, saved)) = data.as_mut().zip(saved.as_ref()) {
            data.units = saved.units.clone();
        }
        // Projecting unpenalised columns out of cross-products would square their condition too.
        let needs_factor = stands_alone
            || model.penalty_factors.contains(&0.0)
            || matches!(model.route, Route::Factor | Route::Orthogonal);
        let tall_form = if needs_factor { Form::Factor } else { Form::Cross };
        Self { is_refit: saved.is_some(), model, data, saved, tall_form, stands_alone }
    }

    /// Runs `job`, and again with better units or a factor for as long as it asks for them.
    pub(crate) fn settle<T>(mut self, job: impl Fn(&Self) -> Result<T>) -> Result<T> {
        loop {
            match (job(&self), &mut self.data) {
                (Err(Error::Units(columns)), Some(data)) => {
                    data.units = Arc::new(Units { columns, weight: data.units.weight });
                }
                (Err(Error::Inexact), Some(_))
                    if self.tall_form == Form::Cross || self.saved.is_some() =>
                {
                    (self.tall_form, self.saved) = (Form::Factor, None);
                }
                (result, _) => return result,
            }
        }
    }

    pub(crate) fn rows(&self) -> Result<&Data<'a>> {
        self.data.as_ref().ok_or(Error::Inexact)
    }

    /// The numbers of rows, predictors and responses.
    pub(crate) fn shape(&self) -> (usize, usize, usize) {
        let (count, ncols) = match (&self.saved, &self.data) {
            (Some(saved), _) => (saved.moments.count, saved.moments.columns.len()),
            (None, data) => data.as_ref().map_or((0, 0), |data| (data.rows.len(), data.ncols())),
        };
        (count, self.model.predictors(), ncols - self.model.predictors())
    }

    /// The order of the matrix that a solver decomposes.
    pub(crate) fn order(&self) -> f64 {
        let (count, predictors, responses) = self.shape();
        (if self.model.is_wide(count) { count } else { predictors + responses }) as f64
    }

    /// Refuses at once a job that cannot fit in memory, and sets the scale of its progress. It
    /// solves `sets` training sets, holds `matrices` of the solver's order, and returns `models`.
    pub(crate) fn plan(
        &self,
        aim: Aim,
        sets: usize,
        matrices: usize,
        models: usize,
        control: &Control,
    ) {
        let (count, predictors, responses) = self.shape();
        let order = self.order();
        let (workspace, decomposition) = match aim {
            Aim::Penalty(_) => (0.0, 0.7),
            Aim::Path => (0.0, 1.5),
            Aim::Spectrum => (5.0, 10.0),
        };
        let held = if self.is_refit { models } else { models.min(self.batch_size()) };
        let coefficients = (predictors * responses * held) as f64;
        require((matrices as f64 + workspace) * order * order + 3.0 * coefficients);
        let passes = if self.model.is_wide(count) { sets } else { 1 };
        let pass = (count * predictors * passes) as f64 * order;
        control.plan(
            pass + sets as f64 * (decomposition * order.powi(3) + 4.0 * order * coefficients),
        );
    }

    /// How many penalties are solved together. With many responses their coefficients must not
    /// become a large array of three dimensions.
    pub(crate) fn batch_size(&self) -> usize {
        let (_, predictors, responses) = self.shape();
        if responses == 1 { usize::MAX } else { (5_000_000 / (predictors * responses).max(1)).max(1) }
    }

    pub(crate) fn form_for(&self, rows: usize) -> Form {
        if self.model.is_wide(rows) { Form::Diagonal } else { self.tall_form }
    }

    /// The summary of all the rows.
    pub(crate) fn summary(&self, control: &Control) -> Result<Summary> {
        if let Some(saved) = &self.saved {
            return Ok(saved.clone());
        }
        self.summary_as(self.form_for(self.rows()?.rows.len()), control)
    }

    pub(crate) fn summary_as(&self, form: Form, control: &Control) -> Result<Summary> {
        let data = self.rows()?;
        let summary = summarise(data, &data.rows, form, control);
        summary.check(data)?;
        Ok(summary)
    }

    /// The solver for all the rows.
    pub(crate) fn solver<'b>(
        &'b self,
        summary: &Summary,
        aim: Aim,
        control: &'b Control,
    ) -> Result<Solver<'b>> {
        let data = self.data.as_ref().filter(|_| Solver::can_use_rows(summary));
        let rows = data.map(|data| Source::training(data, &data.rows[..]));
        let training = Training { summary, reference: &summary.moments, rows, held_out: None };
        Solver::new(&self.model, training, aim, control)
    }
}
