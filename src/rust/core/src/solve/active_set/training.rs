//! A training set, fitted from its summary or from the rows, and its solutions as models.

use super::continuation::{Continuation, Solution};
use super::face::Local;
use super::hessian::Hessian;
use super::iteration::Iteration;
use super::lockstep::{self, Member};
use super::rows::Rows;
use super::summarised::Summarised;
use super::terms::{Terms, elastic_net, scaled_columns};
use crate::data::Units;
use crate::data::column::ScaledColumn;
use crate::data::summary::{Form, Summary};
use crate::design::coefficients::Coefficients;
use crate::design::scaling::Scaling;
use crate::error::Result;
use crate::family::stiffened;
use crate::penalty::layout::PathLayout;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::map_bounded;
use crate::solve::attempt::{Attempt, Shortfall, separation};
use crate::solve::newton::continuation::null_model;
use crate::solve::plan::job::Job;
use faer::{Mat, RowRef};
use std::sync::Arc;

/// What all the training sets of a job share.
pub struct Trainer<'a> {
    pub job: Job<'a>,
    /// Unless they are fitted from their summaries.
    pub rows: Option<Rows<'a>>,
}

pub enum Loss {
    Summarised(Summarised),
    /// For each row of positive weight: zero outside the training set.
    Weights(Vec<f64>),
}

pub struct TrainingSet {
    pub continuation: Continuation,
    pub loss: Loss,
    /// The predictors, then any responses.
    columns: Arc<[ScaledColumn]>,
    /// The least loss, and that of the model without predictors above it.
    pub saturated: f64,
    pub null_loss: f64,
}

/// Some solutions, on the columns that any of them uses.
pub struct SparsePath {
    /// Its `penalised` columns are those predictors.
    pub scaling: Scaling,
    /// The number of intercepts, 0 or 1, which lead the rows of `theta`.
    pub intercept: usize,
    pub theta: Mat<f64>,
}

fn scaling(predictors: &[ScaledColumn], responses: &[ScaledColumn]) -> Scaling {
    Scaling {
        penalised: predictors.into(),
        unpenalised: [].into(),
        responses: responses.into(),
        shift_root: 1.0,
    }
}

impl TrainingSet {
    pub fn solution(&self, lambda: f64) -> &Solution {
        self.continuation.solution(lambda).expect("it was solved")
    }

    /// Fails at the first penalty that has no finite optimum.
    pub fn check_separation(&self, lambdas: &[f64]) -> Attempt<()> {
        let separated =
            |&lambda: &f64| Some(separation(lambda, self.solution(lambda).separation.clone()?));
        lambdas.iter().find_map(separated).map_or(Ok(()), Err)
    }

    /// The increasing columns of the design on which any of some solutions has a non-zero.
    pub fn support(&self, lambdas: &[f64]) -> Vec<usize> {
        let terms = &self.continuation.iteration.terms;
        let mut is_used: Vec<bool> = (0..terms.ncols()).map(|j| j < terms.intercept).collect();
        lambdas
            .iter()
            .flat_map(|&lambda| &self.solution(lambda).nonzeros)
            .for_each(|&(i, _)| is_used[terms.column_of(i)] = true);
        (0..terms.ncols()).filter(|&j| is_used[j]).collect()
    }

    pub fn path(&self, lambdas: &[f64]) -> SparsePath {
        let (terms, support) = (&self.continuation.iteration.terms, self.support(lambdas));
        let (layout, intercept) = (PathLayout::new(lambdas.len(), terms.outputs), terms.intercept);
        let mut theta = zeros(support.len(), layout.ncols());
        for (k, &lambda) in lambdas.iter().enumerate() {
            let mut row = 0;
            for &(i, value) in &self.solution(lambda).nonzeros {
                let column = terms.column_of(i);
                row += support[row..].iter().take_while(|&&j| j < column).count();
                theta[(row, layout.column(k, i - column * terms.outputs))] = value;
            }
            // Of the slopes that nothing tells apart, those that sum to zero over the classes are reported.
            for (row, &j) in support.iter().enumerate().filter(|_| terms.is_shift_invariant) {
                let term = terms.of_column(j, lambda);
                if !term.is_penalised() && term.lower.is_infinite() && term.upper.is_infinite() {
                    let values = theta.get_mut(row, layout.columns(k));
                    let mean = values.as_ref().sum() / terms.outputs as f64;
                    values.iter_mut().for_each(|value| *value -= mean);
                }
            }
        }
        let predictors: Vec<_> =
            support[intercept..].iter().map(|j| self.columns[j - intercept]).collect();
        SparsePath {
            scaling: scaling(&predictors, &self.columns[terms.ncols() - intercept..]),
            intercept,
            theta,
        }
    }
}

impl Trainer<'_> {
    /// `weights` gives those of [`Loss::Weights`], where the rows are at hand.
    pub fn training_set(
        &self,
        summary: &Summary,
        weights: impl FnOnce() -> Vec<f64>,
    ) -> TrainingSet {
        let (problem, control) = (self.job.problem, self.job.control);
        let Some(shared) = &self.rows else {
            let columns = scaled_columns(problem, summary, |j| summary.moments.columns[j].mean);
            let (predictors, responses) = columns.split_at(problem.model.predictors());
            let mut iteration = Iteration::new(
                Terms::new(problem, summary, &columns, 0, 1.0),
                summary.form == Form::Factor,
            );
            return TrainingSet {
                loss: Loss::Summarised(Summarised::new(
                    summary,
                    &scaling(predictors, responses),
                    &mut iteration.hessian,
                )),
                continuation: Continuation::new(iteration, &[]),
                null_loss: responses.iter().map(|y| y.norm * y.norm / 2.0).sum(),
                saturated: 0.0,
                columns: columns.into(),
            };
        };
        let (weights, family) = (weights(), shared.family());
        let saturated = family.saturated(&weights);
        let (intercepts, null_loss, curvature) = if family.is_least_squares() {
            let responses = &shared.columns[problem.model.predictors()..];
            let squares = responses
                .iter()
                .map(|y| summary.moments.norm(y.index, problem.model.intercept).powi(2));
            let means =
                responses.iter().map(|y| summary.moments.columns[y.index].mean.minus(y.centre));
            (means.filter(|_| shared.intercept > 0).collect(), squares.sum::<f64>() / 2.0, 1.0)
        } else {
            null_model(family, &weights, shared.intercept, saturated, control)
        };
        let mut terms = Terms::new(problem, summary, &shared.columns, shared.intercept, curvature);
        terms.lacks_outcome =
            family.predictable(&(0..weights.len()).collect::<Vec<_>>(), &weights).len()
                < weights.len();
        let reported = shared.convert(RowRef::from_slice(&intercepts).as_mat().to_owned(), true);
        let level =
            if terms.is_shift_invariant && shared.intercept > 0 { reported[(0, 0)] } else { 0.0 };
        let intercepts: Vec<f64> = reported.row(0).iter().map(|value| value - level).collect();
        let continuation = Continuation::new(Iteration::new(terms, true), &intercepts);
        TrainingSet {
            continuation,
            loss: Loss::Weights(weights),
            columns: shared.columns.clone(),
            saturated,
            null_loss,
        }
    }

    /// At decreasing penalties.
    pub fn solve(&self, mut sets: Vec<&mut TrainingSet>, lambdas: &[f64]) -> Attempt<()> {
        let mut members = Vec::new();
        for TrainingSet { continuation, loss, .. } in sets.iter_mut().map(|set| &mut **set) {
            match loss {
                Loss::Summarised(loss) => loss.solve(continuation, lambdas, self.job.control)?,
                Loss::Weights(weights) => members.push(Member { continuation, weights }),
            }
        }
        let Some(rows) = &self.rows else { return Ok(()) };
        lockstep::solve(rows, members, lambdas)?;
        let bounded = sets.into_iter().filter(|_| rows.family().scale().has_edges);
        map_bounded(bounded, rayon::current_num_threads(), &|set| {
            Self::keep_in_range(rows, set, lambdas)
        })
        .map(drop)
    }

    /// Brings solutions that leave the link's range back to its edge; see [`stiffened`].
    fn keep_in_range(rows: &Rows<'_>, set: &mut TrainingSet, lambdas: &[f64]) -> Attempt<()> {
        let Loss::Weights(weights) = &set.loss else { return Ok(()) };
        for &lambda in lambdas {
            let mut families = stiffened(rows.family());
            loop {
                let theta = set.path(&[lambda]).theta;
                let eta = rows.view(&set.support(&[lambda])).times(theta.as_ref(), rows.control);
                if rows.family().is_in_range(weights, eta.as_ref()) {
                    break;
                }
                let on_edge = Shortfall::OnEdge { lambda };
                let family = families
                    .next()
                    .filter(|_| lambda < set.continuation.null_lambda)
                    .ok_or(on_edge)?;
                let mut again = set.continuation.again(lambda);
                let member = Member { continuation: &mut again, weights };
                lockstep::solve(&rows.with_family(family), vec![member], &[lambda])
                    .map_err(|_| on_edge)?;
                set.continuation.adopt(&again, lambda);
            }
        }
        Ok(())
    }

    pub fn supply(&self, loss: &Loss, hessian: &mut Hessian, at: Local<'_>, needed: &[usize]) {
        match loss {
            Loss::Summarised(loss) => loss.supply(hessian, at, needed),
            Loss::Weights(weights) => self
                .rows
                .as_ref()
                .expect("weights are of rows")
                .supply(weights, hessian, at, needed),
        }
    }

    /// Solutions as they are reported, on the scale of the data, whose `units` are given.
    pub fn models(
        &self,
        set: &TrainingSet,
        lambdas: &[f64],
        units: &Units,
    ) -> Result<Coefficients> {
        let (problem, terms) = (self.job.problem, &set.continuation.iteration.terms);
        let (SparsePath { scaling, intercept, theta }, predictors) =
            (set.path(lambdas), problem.model.predictors());
        let layout = PathLayout::new(lambdas.len(), terms.outputs);
        let mut models = Coefficients::zeros(predictors, layout.ncols());
        models.add(&scaling.penalised, theta.get(intercept.., ..));
        for (k, index) in layout.indices() {
            let centre = scaling.responses.get(index.output).map_or(0.0, |y| y.centre.value());
            let own = theta.get(..intercept, k).sum() + centre - problem.offset_level(index.output);
            // A model without an intercept is reported for uncentred columns.
            models.intercepts[k] =
                if problem.has_intercept() { models.intercepts[k] + own } else { 0.0 };
        }
        for intercepts in
            models.intercepts.chunks_mut(terms.outputs).filter(|_| terms.is_shift_invariant)
        {
            let mean = intercepts.iter().sum::<f64>() / terms.outputs as f64;
            intercepts.iter_mut().for_each(|value| *value -= mean);
        }
        models.convert_to_data_units(units, units.response(predictors))?;
        // A slope at a bound is that bound exactly, whatever the changes of scale have rounded.
        for (row, column) in scaling.penalised.iter().enumerate() {
            let (term, [lower, upper]) = (
                terms.of_column(intercept + column.index, 1.0),
                elastic_net(problem).limits(column.index),
            );
            for k in (0..layout.ncols()).filter(|_| lower.is_finite() || upper.is_finite()) {
                let (value, slope) =
                    (theta[(intercept + row, k)], &mut models.slopes[(column.index, k)]);
                *slope = match value {
                    _ if term.lower == term.upper => 0f64.clamp(lower, upper),
                    _ if value == term.lower => lower,
                    _ if value == term.upper => upper,
                    _ => slope.clamp(lower, upper),
                };
            }
        }
        Ok(models)
    }
}
