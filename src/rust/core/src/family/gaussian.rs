//! Least squares, for one response or several. Its responses are columns of the data, already less
//! any offset, so that they can be summarised with the predictors.

use super::measure::{Measure, TestSet};
use super::{Curvature, Family};
use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::data::moments::{Mean, Moments};
use crate::linalg::column_mut;
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatMut, MatRef};
use std::ops::Range;

pub struct Gaussian<'a> {
    /// `None` where only a summary is known.
    data: Option<Data<'a>>,
    /// As they are fitted.
    responses: Vec<ScaledColumn>,
}

fn uncentred(columns: Range<usize>) -> Vec<ScaledColumn> {
    columns.map(|index| ScaledColumn::centred(index, Mean::default())).collect()
}

impl<'a> Gaussian<'a> {
    pub fn of_rows(data: &Data<'a>) -> Self {
        Self::of_columns(data, uncentred(data.x.ncols()..data.ncols()))
    }

    pub fn of_columns(data: &Data<'a>, responses: Vec<ScaledColumn>) -> Self {
        Self { data: Some(data.clone()), responses }
    }

    pub fn of_summary(responses: usize) -> Self {
        Self { data: None, responses: uncentred(0..responses) }
    }

    fn data(&self) -> &Data<'a> {
        self.data.as_ref().expect("only a solver that has the rows asks for a loss")
    }

    /// `eta ← eta − y`.
    fn subtract_responses(&self, rows: &[u32], mut eta: MatMut<'_, f64>) {
        let (data, mut y) = (self.data(), vec![0.0; rows.len()]);
        for (k, response) in self.responses.iter().enumerate() {
            data.read(response.index, rows, &mut y);
            column_mut(eta.as_mut(), k)
                .iter_mut()
                .zip(&y)
                .for_each(|(eta, &y)| *eta -= response.apply(y));
        }
    }
}

impl Family for Gaussian<'_> {
    fn outputs(&self) -> usize {
        self.responses.len()
    }

    fn is_least_squares(&self) -> bool {
        true
    }

    fn loss_and_gradient(&self, first: usize, weights: &[f64], mut eta: MatMut<'_, f64>) -> f64 {
        self.subtract_responses(&self.data().rows[first..][..eta.nrows()], eta.as_mut());
        let mut squares = 0.0;
        for errors in eta.col_iter_mut() {
            for (error, w) in errors.iter_mut().zip(&weights[first..]) {
                squares += w * *error * *error;
                *error *= w;
            }
        }
        squares / 2.0
    }

    fn saturated(&self, _weights: &[f64]) -> f64 {
        0.0
    }

    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature {
        let (nrows, outputs) = eta.shape();
        let diagonal = Mat::from_fn(nrows, outputs, |i, _| weights[i]);
        Curvature { diagonal, factors: [(); 2].map(|()| zeros(nrows, outputs)) }
    }

    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, test: TestSet<'_>) -> Option<Moments> {
        let mut errors = copy(eta);
        let rows: Vec<u32> = test.rows.iter().map(|&i| self.data().rows[i]).collect();
        self.subtract_responses(&rows, errors.as_mut());
        test.by_row(|i| errors.row(i).iter().map(|&error| measure.of_error(error)).sum())
    }
}
