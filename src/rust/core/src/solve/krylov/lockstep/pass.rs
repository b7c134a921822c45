//! The designs of all the runs, each `(X − 1 gaps') diag(factors)` for one shared `X`.

use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::data::moments::{Mean, Moments};
use crate::design::Design;
use crate::design::scaling::Scaling;
use crate::design::streamed::Streamed;
use crate::linalg::column_mut;
use crate::linalg::products::{multiply, sum};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::blocks;
use faer::{Accum, Mat, MatMut, MatRef};
use rayon::prelude::*;

/// Columns in a block, which must stay in the cache between its two products.
const WIDTH: usize = 24;
/// How many of its standard deviations a run's centre may lie from that of `X`, since the
/// difference is taken off after the products.
const FARTHEST_CENTRE: f64 = 10.0;
/// The columns are cut into at most so many parallel stripes, each of at least so many columns.
const STRIPES: (usize, usize) = (32, 20 * WIDTH);

pub struct SharedPass<'a> {
    /// The user's own matrix where possible, and otherwise its centred columns.
    shared: Box<dyn Design + 'a>,
    /// Runs × columns, as is `right`, which holds each run's `v`.
    factors: Mat<f64>,
    gaps: Mat<f64>,
    right: Vec<f64>,
}

impl<'a> SharedPass<'a> {
    /// A run for each scaling and response; `None` if some training set lies too far from the `total`.
    pub fn new(
        data: &Data<'a>,
        scalings: &[Scaling],
        total: &Moments,
        intercept: bool,
    ) -> Option<Self> {
        let centre = |j: usize, is_centred: bool| match is_centred {
            true => total.columns[j].mean,
            false => Mean::default(),
        };
        let (predictors, responses) = (data.x.ncols(), data.responses());
        let about = |shared: Box<dyn Design + 'a>, is_centred: bool| {
            let runs = scalings.len() * responses;
            let [mut factors, mut gaps] = [(); 2].map(|()| zeros(runs, predictors));
            for (split, scaling) in scalings.iter().enumerate() {
                for own in scaling.penalised.iter() {
                    let gap = own.centre.minus(centre(own.index, is_centred));
                    if gap.abs() * own.factor * total.weight.sqrt() > FARTHEST_CENTRE * own.norm {
                        return None;
                    }
                    for k in split * responses..(split + 1) * responses {
                        (factors[(k, own.index)], gaps[(k, own.index)]) = (own.factor, gap);
                    }
                }
            }
            Some(Self { shared, right: vec![0.0; runs * predictors], factors, gaps })
        };
        data.as_matrix().and_then(|x| about(Box::new(x), false)).or_else(|| {
            let columns = (0..predictors).map(|j| ScaledColumn::centred(j, centre(j, intercept)));
            about(Box::new(Streamed::new(data, data.rows.clone(), 0, columns.collect())), intercept)
        })
    }

    pub fn nrows(&self) -> usize {
        self.shared.nrows()
    }

    /// For each run, sets `v ← Z'u − carry · v`, and returns `Z v` on every row, and `‖v‖`.
    /// `left` has a row `u` for each run.
    pub fn step(
        &mut self,
        left: MatRef<'_, f64>,
        carries: &[f64],
        control: &Control,
    ) -> (Mat<f64>, Vec<f64>) {
        let Self { shared, factors, gaps, right } = self;
        let (count, nrows) = left.shape();
        let stripe = (factors.ncols() / STRIPES.0 + 1).max(STRIPES.1).next_multiple_of(WIDTH);
        let totals: Vec<f64> = left.row_iter().map(|u| u.sum()).collect();
        let part = |(position, right): (usize, &mut [f64])| {
            let (mut image, mut overlaps) = (zeros(nrows, count), zeros(count, WIDTH));
            // For each run, gaps'(factors ∘ v) and v'v.
            let mut sums = zeros(count, 2);
            let (first, mut buffer) = (position * stripe, Mat::new());
            for span in blocks(first..first + right.len() / count, WIDTH) {
                let block = shared.view(0..nrows, span.clone(), &mut buffer, control);
                let mut overlaps: MatMut<'_, f64> = overlaps.get_mut(.., ..span.len());
                multiply(overlaps.as_mut(), Accum::Replace, left, block, 1.0, control);
                let (mut along, mut squares) = sums.split_at_col_mut(1);
                let (along, squares) =
                    (column_mut(along.as_mut(), 0), column_mut(squares.as_mut(), 0));
                for (local, j) in span.enumerate() {
                    let (factors, gaps) = (factors.col_as_slice(j), gaps.col_as_slice(j));
                    let (v, overlaps) =
                        (&mut right[(j - first) * count..], column_mut(overlaps.as_mut(), local));
                    for k in 0..count {
                        v[k] = factors[k] * (overlaps[k] - gaps[k] * totals[k]) - carries[k] * v[k];
                        overlaps[k] = factors[k] * v[k];
                        along[k] += gaps[k] * overlaps[k];
                        squares[k] += v[k] * v[k];
                    }
                }
                multiply(
                    image.as_mut(),
                    Accum::Add,
                    block,
                    overlaps.as_ref().transpose(),
                    1.0,
                    control,
                );
            }
            (image, sums)
        };
        let parts: Vec<_> = right.par_chunks_mut(stripe * count).enumerate().map(part).collect();
        let (mut image, sums) = parts
            .into_iter()
            .reduce(|a, b| (sum(a.0, b.0), sum(a.1, b.1)))
            .expect("there is a column");
        for k in 0..count {
            let along = sums[(k, 0)];
            image.col_as_slice_mut(k).iter_mut().for_each(|value| *value -= along);
        }
        (image, sums.col(1).iter().map(|squares| squares.sqrt()).collect())
    }
}
