//! Refits on each training set of one partition, and scores the rows held out.

use super::training::{Aim, HeldOut, Solver, Training};
use crate::data::Data;
use crate::data::moments::{ColumnMoments, Moments};
use crate::data::split::Folds;
use crate::data::summary::chunk::share_units;
use crate::data::summary::pass::summarise;
use crate::data::summary::tree::SummaryTree;
use crate::data::summary::{Form, Summary};
use crate::design::projected::Design;
use crate::design::sample::{Source, centre_gap};
use crate::design::scaling::Scaling;
use crate::error::{Error, Result};
use crate::family::gaussian::Batch;
use crate::linalg::column;
use crate::linalg::products::multiply;
use crate::linalg::simd::{dot, sum_pairs};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{Kept, blocks, for_row_tiles, reduce};
use crate::solve::problem::Problem;
use crate::validate::Measure;
use crate::validate::curve::as_one_observation;
use faer::{Accum, MatRef};
use std::ops::Range;

pub struct KFold<'a> {
    context: Context<'a>,
    kept: Kept<Solver<'a>>,
}

struct Context<'a> {
    problem: &'a Problem<'a>,
    /// Absent where only each fold's summary is known.
    rows: Option<(&'a Data<'a>, &'a Folds)>,
    tree: SummaryTree,
    /// The moments that set every fold's scales, where folds do not use their own.
    reference: Option<&'a Moments>,
    control: &'a Control,
}

impl<'a> KFold<'a> {
    /// Makes the pass over the data. Up to `keep` solvers will be kept between batches.
    pub fn new(
        problem: &'a Problem<'a>,
        folds: &'a Folds,
        reference: Option<&'a Moments>,
        keep: usize,
        control: &'a Control,
    ) -> Result<Self> {
        let data = problem.rows()?;
        let tree = SummaryTree::new(data, folds, problem.form_for(data.rows.len()), control);
        let kept = Kept::new(keep.min(folds.held));
        Ok(Self {
            context: Context { problem, rows: Some((data, folds)), tree, reference, control },
            kept,
        })
    }

    /// For squared error alone, from a factor of each fold.
    pub fn of_summaries(
        problem: &'a Problem<'a>,
        mut summaries: Vec<Summary>,
        keep: usize,
        control: &'a Control,
    ) -> Self {
        share_units(&mut summaries, problem.model.predictors());
        let kept = Kept::new(keep.min(summaries.len()));
        let tree = SummaryTree::of_folds(summaries, control);
        Self { context: Context { problem, rows: None, tree, reference: None, control }, kept }
    }

    /// A new solver for the rows outside `fold`.
    pub fn solver(&self, fold: usize, aim: Aim) -> Result<Solver<'a>> {
        self.context.solver(fold, aim)
    }

    /// The summary of all the rows.
    pub fn total(&self) -> Result<Summary> {
        let Context { rows, tree, .. } = &self.context;
        rows.map_or(Ok(()), |(data, _)| data.check(&tree.total.moments))?;
        Ok(tree.total.clone())
    }

    /// The moments of the held-out losses over folds, or over rows where folds are tiny.
    pub fn losses(&mut self, batch: Batch<'_>) -> Result<Moments> {
        let context = &self.context;
        let held = context.rows.map_or(context.tree.count(), |(_, folds)| folds.held);
        let build = |fold| context.solver(fold, batch.aim);
        let score = |fold, solver: &mut Solver<'a>| context.score(fold, solver, batch);
        let mut losses = Moments::default();
        // A thousand results at a time: there may be as many folds as rows.
        for folds in blocks(0..held, 1024) {
            for fold in self.kept.map(folds, folds_in_flight(context.problem), &build, &score)? {
                losses.merge(&fold);
            }
        }
        Ok(losses)
    }
}

/// How many solvers are built at once. Each holds a square matrix, or a copy of the sparse rows.
pub fn folds_in_flight(problem: &Problem<'_>) -> usize {
    let stored =
        problem.data.as_ref().and_then(|data| data.x.as_sparse()).map_or(0, |x| x.values.len());
    let size =
        if problem.iterations.is_some() { 12.0 * stored as f64 } else { problem.order().powi(2) };
    rayon::current_num_threads().min((5e8 / size) as usize).max(1)
}

impl<'a> Context<'a> {
    fn solver(&self, fold: usize, aim: Aim) -> Result<Solver<'a>> {
        let Self { problem, rows, control, .. } = *self;
        let is_narrowed = |(data, folds): &(&Data<'_>, &Folds)| {
            problem.form_for(data.rows.len() - folds.members(fold).len()) != self.tree.total.form
        };
        let summary = &match rows.filter(is_narrowed) {
            Some((data, folds)) => {
                summarise(data, &folds.training_rows(fold, data), Form::Diagonal, control)
            }
            None => self.tree.training(rows, fold, control),
        };
        let held_out = rows.map(|(data, folds)| Source::held_out(data, folds.members(fold)));
        let usable = rows.filter(|_| Solver::can_use_rows(summary));
        let training = Training {
            summary,
            reference: self.reference.unwrap_or(&summary.moments),
            rows: usable
                .map(|(data, folds)| Source::training(data, folds.training_rows(fold, data))),
            held_out: held_out.as_ref(),
        };
        Solver::new(problem, training, aim, control)
    }

    /// What `fold` adds to the observations of the loss.
    fn score(&self, fold: usize, solver: &mut Solver<'a>, batch: Batch<'_>) -> Result<Moments> {
        if let Some((data, folds)) = self.rows {
            return Ok(folds.observations(self.score_rows(data, folds, fold, solver, batch)?));
        }
        let (b, _) = solver.solve(batch.lambdas)?;
        let summary = self.tree.held_out(fold).expect("each fold has its summary");
        let losses = mean_squares(summary, solver, b.as_ref(), batch.pooled, self.control);
        losses.map(as_one_observation).ok_or(Error::Inexact)
    }

    fn score_rows(
        &self,
        data: &Data<'_>,
        folds: &Folds,
        fold: usize,
        solver: &mut Solver<'a>,
        batch: Batch<'_>,
    ) -> Result<Moments> {
        let control = self.control;
        let rows = folds.members(fold);
        let held_out = Source::held_out(data, rows);
        let tally = |residuals: MatRef<'_, f64>, rows: &[u32]| batch.tally(residuals, rows, data);
        let tally_rows = |solver: &Solver<'_>, b: MatRef<'_, f64>, rows: &[u32]| {
            let design =
                Design { basis: &solver.basis, source: &Source::held_out(data, rows), control };
            let part =
                |span: Range<usize>| tally(design.residuals(span.clone(), b).as_ref(), &rows[span]);
            reduce(0..rows.len(), design.height(), &part, &Moments::merged)
        };
        if batch.predictions.is_some() && !folds.weightless(fold).is_empty() {
            let (b, _) = solver.solve(batch.lambdas)?;
            tally_rows(solver, b.as_ref(), folds.weightless(fold));
        }
        let b = match solver.solve_for(batch.lambdas, &held_out)? {
            HeldOut::Residuals(residuals) => return Ok(tally(residuals.as_ref(), rows)),
            HeldOut::Slopes(b) => b,
        };
        // With many responses the summary is the larger of the two.
        let is_larger = 4 * data.y.ncols() > data.x.ncols().max(4) && rows.len() < 2 * data.ncols();
        let needs_rows = folds.are_scored_by_row
            || is_larger
            || batch.measure == Measure::Absolute
            || batch.predictions.is_some();
        let summary = self
            .tree
            .held_out(fold)
            .filter(|summary| !needs_rows && summary.form != Form::Diagonal);
        let from_summary = summary
            .and_then(|summary| mean_squares(summary, solver, b.as_ref(), batch.pooled, control));
        Ok(from_summary.unwrap_or_else(|| tally_rows(solver, b.as_ref(), rows)))
    }
}

/// The mean squared residuals of the summarised rows; `None` if cancellation would spoil them.
fn mean_squares(
    summary: &Summary,
    solver: &Solver<'_>,
    b: MatRef<'_, f64>,
    pooled: usize,
    control: &Control,
) -> Option<Moments> {
    let basis = &solver.basis;
    let squares: Vec<f64> = if summary.form == Form::Factor {
        let design = Design { basis, source: &Source::factor(summary, &basis.scaling), control };
        design.residuals(design.all_rows(), b).col_iter().map(|r| r.squared_norm_l2()).collect()
    } else {
        cross_squares(summary, &basis.scaling, b, control)?
    };
    let Moments { count, weight, .. } = summary.moments;
    let stats = |squares: &[f64]| ColumnMoments::at(squares.iter().sum::<f64>() / weight);
    Some(Moments { count, weight, columns: squares.chunks(pooled).map(stats).collect() })
}

/// `u'C u + (g'u)²`, where `u` weighs the columns of `[x y]` into a residual.
fn cross_squares(
    summary: &Summary,
    scaling: &Scaling,
    b: MatRef<'_, f64>,
    control: &Control,
) -> Option<Vec<f64>> {
    let (cross, responses) = (summary.scatter.as_ref(), scaling.responses());
    let mut gaps = vec![0.0; cross.nrows()];
    scaling.terms.iter().for_each(|term| gaps[term.column] = centre_gap(summary, term));
    let mut weights = zeros(cross.nrows(), b.ncols());
    for k in 0..b.ncols() {
        let u = weights.col_as_slice_mut(k);
        scaling
            .terms
            .iter()
            .zip(column(b, k))
            .for_each(|(term, slope)| u[term.column] = slope * term.factor);
        u[responses[k % responses.len()].column] = -1.0;
    }
    // Only the lower triangle L is stored, with zeros above it: u'C u = 2 u'L u − Σ u² diag.
    let mut image = zeros(cross.nrows(), b.ncols());
    for_row_tiles(image.as_mut(), 240, &|rows, tile| {
        let (lower, weights) = (cross.get(rows.clone(), ..rows.end), weights.get(..rows.end, ..));
        multiply(tile, Accum::Replace, lower, weights, 1.0, control);
    });
    let diagonal: Vec<f64> = cross.diagonal().column_vector().iter().copied().collect();
    let squares = |k: usize| {
        let u = weights.col_as_slice(k);
        let size = sum_pairs(u, &diagonal, |u, c| u * u * c);
        let squares = 2.0 * dot(u, image.col_as_slice(k)) - size + dot(u, &gaps).powi(2);
        (squares >= 1e-6 * size).then_some(squares)
    };
    (0..b.ncols()).map(squares).collect()
}
