//! The designs of all the runs, each `(X − 1 gaps') diag(factors)` for one shared `X`.

use crate::data::Data;
use crate::data::moments::{Mean, Moments};
use crate::design::sample::Source;
use crate::design::scaling::{ScaledColumn, Scaling};
use crate::linalg::column_mut;
use crate::linalg::products::{multiply, sum};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::blocks;
use faer::{Accum, Mat, MatMut, MatRef};
use rayon::prelude::*;
use std::ops::Range;

/// Columns in a block, which must stay in the cache between its two products.
const WIDTH: usize = 24;
/// How many of its standard deviations a run's centre may lie from that of `X`, since the
/// difference is taken off after the products.
const FARTHEST_CENTRE: f64 = 10.0;

pub struct Columns<'a> {
    shared: Shared<'a>,
    /// Runs × columns, as is `right`, which holds each run's `v`.
    factors: Mat<f64>,
    gaps: Mat<f64>,
    right: Vec<f64>,
}

enum Shared<'a> {
    /// The user's own matrix, which the products read as fast as memory gives it.
    InPlace(MatRef<'a, f64>),
    /// Columns that are copied and centred, a block at a time.
    Centred(Source<'a>, Vec<ScaledColumn>),
}

impl<'a> Columns<'a> {
    /// A run for each scaling and response; `None` if some fold lies too far from the `total`.
    pub fn new(
        data: &'a Data<'a>,
        scalings: &[Scaling],
        total: &Moments,
        intercept: bool,
    ) -> Option<Self> {
        let term = |column: usize, is_centred: bool| {
            let centre = if is_centred { total.columns[column].mean } else { Mean::default() };
            ScaledColumn { column, centre, factor: 1.0, norm: f64::NAN, raw_norm: f64::NAN }
        };
        let (predictors, each) = (data.x.ncols(), data.y.ncols());
        let about = |shared: Shared<'a>| {
            let is_centred = intercept && matches!(shared, Shared::Centred(..));
            let [mut factors, mut gaps] =
                [(); 2].map(|()| zeros(scalings.len() * each, predictors));
            for (fold, scaling) in scalings.iter().enumerate() {
                for own in &scaling.terms[..scaling.penalised] {
                    let gap = own.centre.minus(term(own.column, is_centred).centre);
                    if gap.abs() * own.factor * total.weight.sqrt() > FARTHEST_CENTRE * own.norm {
                        return None;
                    }
                    for k in fold * each..(fold + 1) * each {
                        (factors[(k, own.column)], gaps[(k, own.column)]) = (own.factor, gap);
                    }
                }
            }
            Some(Self { shared, right: vec![0.0; factors.nrows() * predictors], factors, gaps })
        };
        data.as_matrix().and_then(|x| about(Shared::InPlace(x))).or_else(|| {
            let terms = (0..predictors).map(|column| term(column, intercept)).collect();
            about(Shared::Centred(Source::held_out(data, &data.rows), terms))
        })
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
        let stripe = (factors.ncols() / 32 + 1).max(480).next_multiple_of(WIDTH);
        let totals: Vec<f64> = left.row_iter().map(|u| u.sum()).collect();
        let part = |(position, right): (usize, &mut [f64])| {
            let (mut image, mut overlaps) = (zeros(nrows, count), zeros(count, WIDTH));
            // For each run, gaps'(factors ∘ v) and v'v.
            let mut sums = zeros(count, 2);
            let (first, mut buffer) = (position * stripe, Mat::new());
            for span in blocks(first..first + right.len() / count, WIDTH) {
                let block = shared.block(span.clone(), &mut buffer);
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

impl Shared<'_> {
    fn block<'b>(&'b self, span: Range<usize>, buffer: &'b mut Mat<f64>) -> MatRef<'b, f64> {
        match self {
            Self::InPlace(x) => x.get(.., span),
            Self::Centred(source, terms) => {
                if buffer.ncols() == 0 {
                    *buffer = zeros(source.nrows(), WIDTH);
                }
                source.fill(0..source.nrows(), &terms[span.clone()], buffer.as_mut());
                buffer.get(.., ..span.len())
            }
        }
    }
}
