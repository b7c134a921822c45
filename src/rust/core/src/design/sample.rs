//! The rows of a least-squares problem: the data's own, or a summary's factor standing in for them.

use super::scaling::Scaling;
use super::streamed::Streamed;
use super::{Design, of_rows};
use crate::data::column::ScaledColumn;
use crate::data::summary::Summary;
use crate::data::{Data, RowList};
use crate::linalg::scale_rows;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use faer::{Mat, MatMut};
use std::ops::Range;
use std::sync::Arc;

/// The three kinds of column of a [`Scaling`], centred and scaled but not weighted.
pub struct Sample<'a> {
    pub penalised: Box<dyn Design + 'a>,
    pub unpenalised: Box<dyn Design + 'a>,
    pub responses: Box<dyn Design + 'a>,
    /// `w` and `√w`, for training rows of unequal weight.
    pub weights: Option<Vec<f64>>,
    pub root_weights: Option<Vec<f64>>,
    pub is_factor: bool,
}

impl<'a> Sample<'a> {
    /// Rows to be predicted.
    pub fn unweighted(
        data: &Data<'a>,
        rows: &RowList,
        scaling: &Scaling,
        control: &'a Control,
    ) -> Self {
        let streamed = |columns: &Arc<[ScaledColumn]>| {
            Box::new(Streamed::new(data, rows.clone(), 0, columns.clone()))
        };
        Self {
            penalised: of_rows(data, rows.clone(), scaling.penalised.clone(), control),
            unpenalised: streamed(&scaling.unpenalised),
            responses: streamed(&scaling.responses),
            weights: None,
            root_weights: None,
            is_factor: false,
        }
    }

    /// Rows to be fitted.
    pub fn weighted(
        data: &Data<'a>,
        rows: &RowList,
        scaling: &Scaling,
        control: &'a Control,
    ) -> Self {
        let weights = data.weights_of(rows);
        let root_weights = weights.as_ref().map(|w| w.iter().map(|w| w.sqrt()).collect());
        Self { weights, root_weights, ..Self::unweighted(data, rows, scaling, control) }
    }

    /// A factor of the summarised rows' weighted cross-products about the centres of `scaling`.
    pub fn of_factor(summary: &Summary, scaling: &Scaling) -> Self {
        let select = |columns: &[ScaledColumn]| Box::new(Self::factor_columns(summary, columns));
        Self {
            penalised: select(&scaling.penalised),
            unpenalised: select(&scaling.unpenalised),
            responses: select(&scaling.responses),
            weights: None,
            root_weights: None,
            is_factor: true,
        }
    }

    /// Some columns of that factor.
    pub fn factor_columns(summary: &Summary, columns: &[ScaledColumn]) -> Mat<f64> {
        let mut matrix = zeros(summary.scatter.nrows() + 1, columns.len());
        for (j, column) in columns.iter().enumerate() {
            let stored = summary.scatter.col_as_slice(column.index).iter().copied();
            let values = stored.chain([summary.centre_gap(column)]);
            let targets = matrix.col_as_slice_mut(j).iter_mut();
            targets.zip(values).for_each(|(target, x)| *target = x * column.factor);
        }
        matrix
    }

    pub fn nrows(&self) -> usize {
        self.penalised.nrows()
    }

    /// `√w` for a span of rows.
    pub fn root_weights_of(&self, rows: Range<usize>) -> Vec<f64> {
        self.root_weights
            .as_ref()
            .map_or_else(|| vec![1.0; rows.len()], |w| w[rows.clone()].to_vec())
    }

    /// Multiplies a span of rows by `√w`.
    pub fn weigh(&self, rows: Range<usize>, values: MatMut<'_, f64>) {
        if let Some(roots) = &self.root_weights {
            scale_rows(values, &roots[rows]);
        }
    }
}
