//! A problem on one route of its plan.

use super::{Method, Route};
use crate::data::Data;
use crate::data::split::{Groups, Resampling, Split};
use crate::data::summary::pass::checked_summary;
use crate::data::summary::tree::SummaryTree;
use crate::data::summary::{Form, Summary};
use crate::error::{Error, Result};
use crate::penalty::path::{Path, PathEnd};
use crate::runtime::control::Control;
use crate::solve::problem::Problem;
use std::sync::Arc;

/// However soon a solver falls short, a path keeps this ratio between its ends.
const SHORTEST_PATH: f64 = 0.999;

#[derive(Clone)]
pub struct Job<'a> {
    pub problem: &'a Problem<'a>,
    /// The problem's rows, in the units that the first pass finds safe.
    pub data: Option<Data<'a>>,
    pub route: Route,
    /// Whether a factorisation follows if conjugate gradients do not converge.
    pub has_direct_fallback: bool,
    /// Whether the penalties are the engine's own choice, and the least that it may then choose.
    pub is_open_ended: bool,
    pub least_lambda: f64,
    pub least_reason: PathEnd,
    pub control: &'a Control,
}

impl<'a> Job<'a> {
    pub fn rows(&self) -> Result<&Data<'a>> {
        self.data.as_ref().ok_or(Error::NeedsRows)
    }

    /// With the rows weighted as the split counts them.
    pub fn for_split(&self, resampling: &Resampling, split: &Split) -> Self {
        let rows = self.data.as_ref().zip(resampling.partition());
        let data = rows.map(|(data, partition)| split.weighted(data, partition).into_owned());
        Self { data, ..self.clone() }
    }

    /// A default path without the penalties that an earlier attempt fell short at.
    pub fn within_reach(&self, path: Path) -> Path {
        let least = self.least_lambda.min(SHORTEST_PATH * path.lambdas[0]);
        path.ending_by(least, self.least_reason)
    }

    /// How a training set of so many rows is summarised.
    pub fn form_for(&self, rows: usize) -> Form {
        let is_iterated = matches!(self.route.method, Method::Krylov { .. });
        if is_iterated || self.problem.model.is_wide(rows) {
            Form::Diagonal
        } else {
            self.route.tall_form
        }
    }

    /// The summary of all the rows, in the route's form.
    pub fn summary(&mut self) -> Result<Summary> {
        let form = self.data.as_ref().map(|data| self.form_for(data.rows.len()));
        // A solver that works from the rows needs a diagonal summary, and any other needs cross-products.
        let suits = |saved: &&Summary| {
            form.is_none_or(|form| (saved.form == Form::Diagonal) == (form == Form::Diagonal))
        };
        match self.problem.summary.as_ref().filter(|_| self.route.reuses_summary).filter(suits) {
            Some(saved) => Ok(saved.clone()),
            None => self.summary_as(form.ok_or(Error::NeedsRows)?),
        }
    }

    pub fn summary_as(&mut self, form: Form) -> Result<Summary> {
        checked_summary(self.data.as_mut().ok_or(Error::NeedsRows)?, form, self.control)
    }

    /// The summary that a fit keeps. Without its rows, dense least squares needs a factor to solve at other penalties.
    pub fn summary_to_keep(&mut self, summary: Summary) -> Result<Summary> {
        let is_dense = self.data.as_ref().is_some_and(|data| data.x.as_sparse().is_none());
        let is_solved_again = self.problem.family.is_least_squares()
            && !matches!(self.route.method, Method::Krylov { .. });
        let needs_factor = self.problem.discards_rows
            && is_dense
            && is_solved_again
            && summary.form != Form::Factor;
        if needs_factor { self.summary_as(Form::Factor) } else { Ok(summary) }
    }

    /// The summaries of a resampling's groups: diagonal, or else in the route's form.
    pub fn tree(&mut self, resampling: &Resampling, is_diagonal: bool) -> Result<Arc<SummaryTree>> {
        let partition = match &resampling.groups {
            Groups::Rows(partition) => partition,
            Groups::Summaries(all) => {
                return Ok(SummaryTree::of_summaries(all.clone(), self.control).into());
            }
        };
        let form =
            if is_diagonal { Form::Diagonal } else { self.form_for(self.rows()?.rows.len()) };
        let data = self.data.as_mut().ok_or(Error::NeedsRows)?;
        let latest = resampling.latest_tree().take();
        let tree = match latest.and_then(|tree| tree.in_form(form, self.control)) {
            Some(tree) => tree,
            None => Arc::new(data.checked_pass(
                |data| {
                    SummaryTree::of_rows(
                        data,
                        partition,
                        form,
                        resampling.shares_summaries(),
                        self.control,
                    )
                },
                |tree| tree.total.moments.clone(),
            )?),
        };
        data.units = tree.total.units.clone();
        Ok(resampling.latest_tree().insert(tree).clone())
    }
}
