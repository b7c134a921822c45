//! A gaussian problem, and the retries that settle how it must be solved.

use super::least_squares::training::{Aim, Solver, Training};
use crate::data::Data;
use crate::data::summary::pass::summarise;
use crate::data::summary::{Form, Summary};
use crate::design::model::{Model, Route};
use crate::design::sample::Source;
use crate::error::{Error, Result};
use crate::penalty::path::{Grid, Path, PathEnd};
use crate::runtime::control::Control;
use crate::runtime::memory::require;
use crate::validate::search::RETREAT;

/// Up to this order a decomposition is always tried first, and past the other never for sparse data.
pub(crate) const DIRECT_ORDER: usize = 2500;
const MAX_SPARSE_ORDER: usize = 8000;
/// The iterations that a decomposition must cost before iterating is tried in its place, and those
/// beyond which it is no fallback.
const WORTH_TRYING: f64 = 100.0;
const MAX_ITERATIONS: f64 = 50_000.0;
/// The iterations that a penalty of the engine's own choosing may take, before the search ends there.
const SEARCH_ITERATIONS: f64 = 3000.0;
/// How often a default path is shortened before the solver's failure is reported.
const MAX_RETREATS: i32 = 10;

/// The iterative solver's allowance.
#[derive(Clone, Copy)]
pub(crate) struct Iterations {
    pub budget: usize,
    /// Whether a decomposition follows if the budget is not enough.
    pub has_fallback: bool,
}

pub struct Problem<'a> {
    pub model: Model,
    pub data: Option<Data<'a>>,
    /// An earlier fit's summary of the same rows.
    saved: Option<Summary>,
    /// How to summarise rows that outnumber the columns.
    tall_form: Form,
    /// Set while the iterative solver is in use, and whether it is yet to be tried.
    pub(crate) iterations: Option<Iterations>,
    may_iterate: bool,
    /// Whether the fit's summary must serve any later penalty without the rows.
    pub(crate) stands_alone: bool,
    /// Whether an earlier fit is being solved again, for its coefficients.
    pub(crate) is_refit: bool,
    /// Whether the penalties are the engine's own choice, and the least that it may then choose.
    pub(crate) chooses_penalties: bool,
    pub(crate) least_penalty: f64,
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
        let is_sparse = data.as_ref().is_some_and(|data| data.x.as_sparse().is_some());
        // Projecting unpenalised columns out of cross-products would square their condition too.
        let needs_factor = (stands_alone && !is_sparse)
            || model.penalty_factors.contains(&0.0)
            || matches!(model.route, Route::Factor | Route::Orthogonal);
        let tall_form = if needs_factor { Form::Factor } else { Form::Cross };
        let (is_refit, stands_alone) = (saved.is_some(), stands_alone && !is_sparse);
        Self {
            model,
            data,
            saved,
            tall_form,
            iterations: None,
            may_iterate: false,
            stands_alone,
            is_refit,
            chooses_penalties: false,
            least_penalty: 0.0,
        }
    }

    pub(crate) fn solving_for(self, penalties: &Grid) -> Self {
        Self { chooses_penalties: penalties.are_chosen(), ..self }
    }

    /// A default path without the penalties that the solver has failed at.
    pub(crate) fn within_reach(&self, path: Path) -> Path {
        path.ending_by(self.least_penalty, PathEnd::Budget)
    }

    /// For a job that needs only solutions: chooses by estimated cost whether to iterate first.
    pub(crate) fn allowing_iteration(mut self, penalties: &Grid) -> Self {
        let (count, predictors, responses) = self.shape();
        let needs_spectrum = matches!(penalties, Grid::DegreesOfFreedom(_));
        if needs_spectrum
            || self.data.is_none()
            || !matches!(self.model.route, Route::Automatic | Route::Iterative)
        {
            return self;
        }
        // A dense default path reaches too far down for iteration to win.
        let is_far = !self.is_sparse() && matches!(penalties, Grid::Path { .. });
        let is_large = count.min(predictors) > DIRECT_ORDER;
        let is_dear =
            is_large && !is_far && self.iterations_in_direct() >= WORTH_TRYING * responses as f64;
        // Where cross-products fail, large sparse data are iterated on rather than factored.
        self.may_iterate = self.is_sparse() && count * predictors > 20_000_000;
        if is_dear
            || self.model.route == Route::Iterative
            || (self.may_iterate && self.tall_form == Form::Factor)
        {
            self.iterate(if is_dear { 1.0 } else { 20.0 });
        }
        self
    }

    fn iterate(&mut self, dearness: f64) {
        let budget = dearness * self.iterations_in_direct();
        let has_fallback = budget < 0.1 * MAX_ITERATIONS
            && self.check_decomposable().is_ok()
            && self.model.route != Route::Iterative;
        let budget = if has_fallback {
            budget.max(10.0 * WORTH_TRYING * f64::from(self.is_sparse()))
        } else if self.chooses_penalties {
            SEARCH_ITERATIONS
        } else {
            MAX_ITERATIONS
        } as usize;
        (self.iterations, self.may_iterate) = (Some(Iterations { budget, has_fallback }), false);
    }

    /// Whether a decomposition follows if the iteration fails.
    pub(crate) fn has_fallback(&self) -> bool {
        self.iterations.is_some_and(|iterations| iterations.has_fallback)
    }

    /// The cost of one decomposition, in iterations.
    fn iterations_in_direct(&self) -> f64 {
        let (count, predictors, _) = self.shape();
        let pass = if self.is_sparse() { 0.0 } else { (count * predictors) as f64 * self.order() };
        (pass + 1.5 * self.order().powi(3)) / self.iteration_flops()
    }

    /// What the time of decomposing a dense fold of `rows` training rows buys in a matrix product.
    pub(crate) fn fold_flops(&self, rows: usize, aim: Aim) -> f64 {
        let (count, predictors, _) = self.shape();
        let is_wide = self.model.is_wide(rows);
        let kernel = if is_wide { (count * predictors * (count + 60)) as f64 } else { 0.0 };
        let decomposition = match aim {
            _ if !is_wide && self.tall_form == Form::Factor => 15.0,
            Aim::Penalty(_) => 0.7,
            Aim::Path => 3.0,
            Aim::Spectrum => 15.0,
        };
        kernel + decomposition * (rows.min(predictors) as f64).powi(3)
    }

    /// An iteration is bound by memory; this is what the same time buys in a matrix product.
    fn iteration_flops(&self) -> f64 {
        let (count, predictors, _) = self.shape();
        let sparse = self.data.as_ref().and_then(|data| data.x.as_sparse());
        120.0
            * sparse.map_or(count * predictors, |x| x.values.len() + count + 10 * predictors) as f64
    }

    pub(crate) fn is_sparse(&self) -> bool {
        self.data.as_ref().is_some_and(|data| data.x.as_sparse().is_some())
    }

    pub(crate) fn check_decomposable(&self) -> Result<()> {
        let is_too_large = self.is_sparse() && self.order() > MAX_SPARSE_ORDER as f64;
        if is_too_large { Err(Error::TooLargeToDecompose) } else { Ok(()) }
    }

    /// Runs `job`, and again with better units, by a surer route or on a shorter default path for as
    /// long as it needs them.
    pub(crate) fn settle<T>(mut self, job: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let mut retreats = 0;
        loop {
            // A summary without cross-products serves only a solver that reads the rows.
            let wants_diagonal = self.form_for(self.shape().0) == Form::Diagonal;
            if self.data.is_some() {
                self.saved.take_if(|saved| (saved.form == Form::Diagonal) != wants_diagonal);
            }
            let has_fallback = self.has_fallback();
            match (job(&self), &mut self.data) {
                (Err(Error::Units(columns)), Some(data)) => data.change_units(columns),
                (Err(Error::Unconverged { .. }), _) if has_fallback => self.iterations = None,
                (Err(Error::Unconverged { lambda }), _)
                    if self.chooses_penalties && retreats < MAX_RETREATS =>
                {
                    retreats += 1;
                    self.least_penalty = lambda.max(self.least_penalty) * RETREAT.powi(retreats);
                }
                (Err(Error::Inexact), Some(_)) if self.may_iterate => self.iterate(20.0),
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

    /// The order of the matrix that a direct solver decomposes.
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
    ) -> Result<()> {
        let (count, predictors, responses) = self.shape();
        let held = if self.is_refit { models } else { models.min(self.batch_size()) };
        let coefficients = (predictors * responses * held) as f64;
        if self.iterations.is_some() {
            require(6.0 * coefficients);
            control.plan((sets * responses) as f64 * WORTH_TRYING * self.iteration_flops());
            return Ok(());
        }
        self.check_decomposable()?;
        let order = self.order();
        let (workspace, decomposition) = match aim {
            Aim::Penalty(_) => (0.0, 0.7),
            Aim::Path => (0.0, 1.5),
            Aim::Spectrum => (5.0, 10.0),
        };
        require((matrices as f64 + workspace) * order * order + 3.0 * coefficients);
        let passes = if self.is_sparse() {
            0
        } else if self.model.is_wide(count) {
            sets
        } else {
            1
        };
        let pass = (count * predictors * passes) as f64 * order;
        control.plan(
            pass + sets as f64 * (decomposition * order.powi(3) + 4.0 * order * coefficients),
        );
        Ok(())
    }

    /// How many penalties are solved together. With many responses their coefficients must not
    /// become a large array of three dimensions.
    pub(crate) fn batch_size(&self) -> usize {
        let (_, predictors, responses) = self.shape();
        if responses == 1 {
            usize::MAX
        } else {
            (5_000_000 / (predictors * responses).max(1)).max(1)
        }
    }

    pub(crate) fn form_for(&self, rows: usize) -> Form {
        if self.model.is_wide(rows) || self.iterations.is_some() {
            Form::Diagonal
        } else {
            self.tall_form
        }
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
        data.check(&summary.moments)?;
        Ok(summary)
    }

    /// Whether a solver that needs an orthogonal decomposition should ask to iterate instead.
    pub(crate) fn prefers_iteration(&self) -> bool {
        self.may_iterate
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
        Solver::new(self, training, aim, control)
    }
}
