//! A training set and any test set, in the form on which the penalties of blocks are tuned.

use super::Blocks;
use super::columns::{Columns, Form, kernel};
use crate::data::column::ScaledColumn;
use crate::data::summary::{Summary, stack};
use crate::data::{Data, RowList};
use crate::design::sample::Sample;
use crate::design::scaling::Scaling;
use crate::design::streamed::Streamed;
use crate::design::{Design, in_memory, with_ones};
use crate::error::Result;
use crate::family::Family;
use crate::linalg::scale_rows;
use crate::runtime::control::Control;
use crate::runtime::memory::require;
use crate::solve::newton::continuation::null_model;
use crate::solve::plan::job::Job;
use faer::Mat;
use std::sync::Arc;

/// The sets hold copies of their columns if those take up to so many numbers in all.
const COPIED_NUMBERS: usize = 100_000_000;

pub struct Set<'a> {
    pub columns: Columns<'a>,
    pub loss: Loss,
    /// The weights of the design's rows in each half.
    pub train: Vec<f64>,
    pub test: Vec<f64>,
    /// The numbers of training and test rows that those stand for, and of intercepts that centring has taken out.
    pub counts: [usize; 2],
    pub centred: usize,
    /// The unit of the weights.
    pub unit: f64,
    /// For each block, its sum of squares under the null model, as a penalty; and its number of columns.
    pub sizes: Vec<(f64, usize)>,
}

pub enum Loss {
    /// The responses; and, if the design never changes, its cross-products with itself and with them.
    Squares(Mat<f64>, Option<[Mat<f64>; 2]>),
    Likelihood(Box<dyn Family>, NullModel),
}

pub struct NullModel {
    pub intercepts: Vec<f64>,
    /// Above that of the saturated model, and that one's.
    pub loss: f64,
    pub saturated: f64,
    /// For each unit of weight.
    pub curvature: f64,
}

fn squares(columns: &[ScaledColumn]) -> impl Iterator<Item = f64> {
    columns.iter().map(|column| column.norm * column.norm)
}

fn sizes(scaling: &Scaling, blocks: &Blocks, curvature: f64) -> Vec<(f64, usize)> {
    let mut sizes = vec![(0.0, 0); blocks.count];
    for column in scaling.penalised.iter() {
        let (size, count) = &mut sizes[blocks.of[column.index]];
        (*size, *count) =
            (*size + scaling.lambda(curvature * column.norm * column.norm), *count + 1);
    }
    sizes
}

fn primal<'a>(design: Arc<dyn Design + 'a>, scaling: &Scaling, blocks: &Blocks) -> Form<'a> {
    Form::Primal(design, scaling.penalised.iter().map(|column| blocks.of[column.index]).collect())
}

fn all_columns(scaling: &Scaling) -> Arc<[ScaledColumn]> {
    scaling.unpenalised.iter().chain(scaling.penalised.iter()).copied().collect()
}

impl<'a> Set<'a> {
    /// Tall least squares, whose factors stand in for its rows.
    pub fn of_summaries(
        job: &Job<'a>,
        blocks: &Blocks,
        train: Summary,
        test: Option<Summary>,
    ) -> Result<Self> {
        let (model, control) = (&job.problem.model, job.control);
        let scaling = Scaling::new(model, &train, &train.moments)?;
        let (counts, unit) = (
            [train.moments.count, test.as_ref().map_or(0, |test| test.moments.count)],
            train.units.weight,
        );
        let factors: Vec<Summary> =
            [train].into_iter().chain(test).map(|half| half.into_rough_factor(control)).collect();
        let stacked = |columns: &[ScaledColumn]| {
            let parts: Vec<_> =
                factors.iter().map(|factor| Sample::factor_columns(factor, columns)).collect();
            stack(&parts.iter().map(Mat::as_ref).collect::<Vec<_>>())
        };
        let (design, y) = (stacked(&all_columns(&scaling)), stacked(&scaling.responses));
        let train: Vec<f64> =
            (0..y.nrows()).map(|i| f64::from(i <= factors[0].scatter.nrows())).collect();
        let form = primal(Arc::new(design), &scaling, blocks);
        let set = Self {
            columns: Columns {
                form,
                free_squares: squares(&scaling.unpenalised).collect(),
                shift: scaling.shift(1.0),
            },
            loss: Loss::Squares(y, None),
            test: train.iter().map(|weight| 1.0 - weight).collect(),
            centred: usize::from(model.intercept),
            sizes: sizes(&scaling, blocks, 1.0),
            train,
            counts,
            unit,
        };
        Ok(set.with_cross_products(job))
    }

    /// One of so many `sets`. `data` has the rows of both `halves`, and `summary` is that of the first.
    pub fn of_rows(
        job: &Job<'a>,
        blocks: &Blocks,
        data: &Data<'a>,
        halves: [&RowList; 2],
        summary: &Summary,
        sets: usize,
    ) -> Result<Self> {
        let (problem, control) = (job.problem, job.control);
        let (scaling, nrows) =
            (Scaling::new(&problem.model, summary, &summary.moments)?, data.rows.len());
        let ([train, mut test], ones) =
            (halves.map(|rows| data.weights_within(rows)), usize::from(problem.has_intercept()));
        let view = |ones, columns: &Arc<[ScaledColumn]>| {
            Streamed::new(data, data.rows.clone(), ones, columns.clone()).block(
                0..nrows,
                0..ones + columns.len(),
                control,
            )
        };
        let form = if scaling.penalised.len() > nrows {
            require((sets * blocks.count * nrows * nrows) as f64);
            let of_block = |block: usize| {
                let own =
                    scaling.penalised.iter().filter(|column| blocks.of[column.index] == block);
                kernel(
                    with_ones(data, data.rows.clone(), 0, own.copied().collect(), control).as_ref(),
                    control,
                )
            };
            Form::Dual(view(ones, &scaling.unpenalised), (0..blocks.count).map(of_block).collect())
        } else if sets * nrows * data.ncols() <= COPIED_NUMBERS {
            primal(in_memory(data, ones, all_columns(&scaling), control).into(), &scaling, blocks)
        } else {
            primal(
                with_ones(data, data.rows.clone(), ones, all_columns(&scaling), control).into(),
                &scaling,
                blocks,
            )
        };
        let (loss, curvature) = match problem.family.on_rows(&job.rows()?.positions(&data.rows)) {
            None => (Loss::Squares(view(0, &scaling.responses), None), 1.0),
            Some(family) => {
                let scored = family.predictable(&(0..nrows).collect::<Vec<_>>(), &train);
                (0..nrows).filter(|i| scored.binary_search(i).is_err()).for_each(|i| test[i] = 0.0);
                let saturated = family.saturated(&train);
                let (intercepts, loss, curvature) =
                    null_model(family.as_ref(), &train, ones, saturated, control);
                (
                    Loss::Likelihood(family, NullModel { intercepts, loss, saturated, curvature }),
                    curvature,
                )
            }
        };
        let free =
            std::iter::repeat_n(summary.moments.weight, ones).chain(squares(&scaling.unpenalised));
        let set = Self {
            columns: Columns {
                form,
                free_squares: free.map(|squares| curvature * squares).collect(),
                shift: scaling.shift(1.0),
            },
            counts: halves.map(|rows| rows.len()),
            centred: 0,
            unit: data.units.weight,
            sizes: sizes(&scaling, blocks, curvature),
            loss,
            train,
            test,
        };
        Ok(set.with_cross_products(job))
    }

    fn with_cross_products(mut self, job: &Job<'_>) -> Self {
        if let (Form::Primal(design, _), Loss::Squares(y, products)) =
            (&self.columns.form, &mut self.loss)
        {
            *products = Some(cross_products(design.as_ref(), y, &self.train, job.control));
        }
        self
    }
}

/// `Z'W Z` and `Z'W y`.
pub fn cross_products(
    design: &dyn Design,
    y: &Mat<f64>,
    weights: &[f64],
    control: &Control,
) -> [Mat<f64>; 2] {
    let mut weighted = y.clone();
    scale_rows(weighted.as_mut(), weights);
    [design.gram(Some(weights), control), design.transpose_times(weighted.as_ref(), control)]
}
