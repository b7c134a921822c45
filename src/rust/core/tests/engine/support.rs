//! Arbitrary data in each storage, and ridge regression done plainly.

use exactridge_core::data::Data;
use exactridge_core::data::storage::Storage;
use exactridge_core::data::storage::dense::{Column, Dense};
use exactridge_core::data::storage::sparse::Sparse;
use exactridge_core::design::coefficients::Coefficients;
use exactridge_core::design::model::Model;
use exactridge_core::family::Family;
use exactridge_core::family::gaussian::Gaussian;
use exactridge_core::penalty::ridge::Ridge;
use exactridge_core::solve::problem::{Forced, Problem};
use faer::linalg::solvers::SolveLstsq;
use faer::{Mat, MatRef};
use std::hash::{DefaultHasher, Hash, Hasher};

pub fn noise(nrows: usize, ncols: usize) -> Mat<f64> {
    Mat::from_fn(nrows, ncols, |i, j| {
        let mut hasher = DefaultHasher::new();
        (i, j).hash(&mut hasher);
        hasher.finish() as f64 / u64::MAX as f64 - 0.5
    })
}

#[track_caller]
pub fn assert_close(actual: MatRef<'_, f64>, expected: MatRef<'_, f64>, tolerance: f64) {
    let error = (actual - expected).norm_l2() / expected.norm_l2();
    assert!(error <= tolerance, "relative error {error:e} at shape {:?}", expected.shape());
}

pub fn as_column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

/// A storage that the engine does not know, with only the required methods.
pub struct Computed<F> {
    pub shape: (usize, usize),
    pub entry: F,
}

impl<F: Fn(usize, usize) -> f64 + Sync> Storage for Computed<F> {
    fn nrows(&self) -> usize {
        self.shape.0
    }

    fn ncols(&self) -> usize {
        self.shape.1
    }

    fn read(&self, column: usize, rows: &[u32], out: &mut [f64]) {
        out.iter_mut().zip(rows).for_each(|(out, &row)| *out = (self.entry)(row as usize, column));
    }
}

/// Whole numbers, half of them zero, with two responses and uneven weights.
pub struct Case {
    pub x: Mat<f64>,
    pub y: Mat<f64>,
    pub weights: Vec<f64>,
    pub factors: Vec<f64>,
    integers: Vec<i32>,
    starts: Vec<i32>,
    rows: Vec<i32>,
    values: Vec<f64>,
}

impl Case {
    pub fn new(nrows: usize, ncols: usize) -> Self {
        let drawn = noise(nrows, ncols + 2);
        let x = Mat::from_fn(nrows, ncols, |i, j| (40.0 * drawn[(i, j)]).round().max(0.0));
        let y = &x * noise(ncols, 2) / (ncols as f64).sqrt() + 5.0 * drawn.get(.., ncols..);
        let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
        for column in x.col_iter() {
            for (row, &value) in (0..).zip(column.iter()).filter(|(_, value)| **value != 0.0) {
                rows.push(row);
                values.push(value);
            }
            starts.push(rows.len() as i32);
        }
        Self {
            weights: (0..nrows).map(|i| [1.0, 0.5, 3.0, 0.0, 2.0, 1.0, 1.5][i % 7]).collect(),
            factors: (0..ncols).map(|j| [1.0, 2.0, 0.5][j % 3]).collect(),
            integers: x.col_iter().flat_map(|column| column.iter().map(|&x| x as i32)).collect(),
            x,
            y,
            starts,
            rows,
            values,
        }
    }

    pub fn dense(&self) -> Dense<'_> {
        Dense::of_matrix(self.x.as_ref())
    }

    pub fn sparse(&self) -> Sparse<'_> {
        Sparse {
            nrows: self.x.nrows(),
            starts: &self.starts,
            rows: &self.rows,
            values: &self.values,
        }
    }

    pub fn storages(&self) -> [Box<dyn Storage + '_>; 4] {
        let (nrows, shape) = (self.x.nrows(), self.x.shape());
        let columns = self.integers.chunks(nrows).map(Column::Integer).collect();
        [
            Box::new(self.dense()),
            Box::new(Dense { nrows, columns, matrix: None }),
            Box::new(self.sparse()),
            Box::new(Computed { shape, entry: |i, j| self.x[(i, j)] }),
        ]
    }

    pub fn responses(&self) -> Dense<'_> {
        Dense::of_matrix(self.y.as_ref())
    }

    pub fn model(&self) -> Model {
        Model::new(Ridge { factors: self.factors.clone() })
    }

    pub fn least_squares<'a>(
        &'a self,
        x: &'a dyn Storage,
        y: &'a dyn Storage,
        forced: Option<Forced>,
    ) -> Problem<'a> {
        let data = Data::new(x, Some(y), Some(&self.weights));
        let family = Box::new(Gaussian::of_rows(&data));
        let mut problem = Problem::new(self.model(), family, Some(data), None).unwrap();
        problem.forced = forced;
        problem
    }

    /// `family` holds the rows of positive weight.
    pub fn likelihood<'a>(&'a self, x: &'a dyn Storage, family: impl Family + 'a) -> Problem<'a> {
        let data = Data::new(x, None, Some(&self.weights));
        Problem::new(self.model(), Box::new(family), Some(data), None).unwrap()
    }

    pub fn used_rows(&self) -> Vec<usize> {
        (0..self.x.nrows()).filter(|&i| self.weights[i] > 0.0).collect()
    }

    /// `[1 x]`.
    pub fn with_ones(&self) -> Mat<f64> {
        let (nrows, ncols) = self.x.shape();
        Mat::from_fn(nrows, 1 + ncols, |i, j| if j == 0 { 1.0 } else { self.x[(i, j - 1)] })
    }

    /// For the intercept and each slope, its factor times its column's variance under `weights`.
    pub fn penalties(&self, weights: &[f64]) -> Vec<f64> {
        let total: f64 = weights.iter().sum();
        let mean = |term: &dyn Fn(usize) -> f64| {
            weights.iter().enumerate().map(|(i, w)| w * term(i)).sum::<f64>() / total
        };
        let of_column = |j: usize| {
            let centre = mean(&|i| self.x[(i, j)]);
            self.factors[j] * mean(&|i| (self.x[(i, j)] - centre).powi(2))
        };
        [0.0].into_iter().chain((0..self.x.ncols()).map(of_column)).collect()
    }

    /// The intercepts and slopes of both responses, by QR on rows augmented with the penalty.
    pub fn plain_ridge(&self, weights: &[f64], lambda: f64) -> Mat<f64> {
        let (x, penalties, nrows) = (self.with_ones(), self.penalties(weights), weights.len());
        let augmented =
            Mat::from_fn(nrows + x.ncols(), x.ncols(), |i, j| match i.checked_sub(nrows) {
                None => weights[i].sqrt() * x[(i, j)],
                Some(k) => f64::from(k == j) * (lambda * penalties[j]).sqrt(),
            });
        let y = Mat::from_fn(augmented.nrows(), self.y.ncols(), |i, k| {
            if i < nrows { weights[i].sqrt() * self.y[(i, k)] } else { 0.0 }
        });
        augmented.qr().solve_lstsq(y)
    }
}

/// Each model's intercept above its slopes.
pub fn stacked(models: &Coefficients) -> Mat<f64> {
    let (nrows, ncols) = models.slopes.shape();
    Mat::from_fn(1 + nrows, ncols, |j, k| {
        if j == 0 { models.intercepts[k] } else { models.slopes[(j - 1, k)] }
    })
}
