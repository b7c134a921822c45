//! A Cholesky factor whose matrix gains and loses rows and columns.

use super::cholesky::Cholesky;
use super::products::multiply;
use super::simd::{PANEL, add_columns, add_panel, add_scaled, dot, dot_panel, vectorised};
use super::{column, column_mut};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, Mat, MatRef, Par};

/// A column is dependent if the others leave less than this share of its diagonal entry.
const DEPENDENT: f64 = 1e-13;
/// The share that a dependent column is given, where it is added all the same.
const LEAST_PIVOT: f64 = 1e-14;
/// From so many right-hand sides and this order, faer's blocked solve repays its overhead.
const BLOCKED_SOLVE: (usize, usize) = (4, 32);

/// `A = L L'`.
pub struct UpdatableCholesky {
    /// `L`, in the leading corner. Nothing above the diagonal is read.
    lower: Mat<f64>,
    /// That of `A`.
    diagonal: Vec<f64>,
}

impl Default for UpdatableCholesky {
    fn default() -> Self {
        Self { lower: Mat::new(), diagonal: Vec::new() }
    }
}

impl UpdatableCholesky {
    pub fn order(&self) -> usize {
        self.diagonal.len()
    }

    pub fn clear(&mut self) {
        self.diagonal.clear();
    }

    /// Column `j` of `L`, from the diagonal down.
    #[inline(always)]
    fn below(&self, j: usize) -> &[f64] {
        &self.lower.col_as_slice(j)[j..self.order()]
    }

    fn reserve(&mut self, order: usize) {
        if order > self.lower.nrows() {
            let mut larger = zeros(order + order / 2, order + order / 2);
            for j in 0..self.order() {
                larger.col_as_slice_mut(j)[j..self.order()].copy_from_slice(self.below(j));
            }
            self.lower = larger;
        }
    }

    /// Factors a whole matrix afresh, and returns `true`, if its columns are independent.
    pub fn replace(&mut self, matrix: Mat<f64>, control: &Control) -> bool {
        let diagonal: Vec<f64> = matrix.diagonal().column_vector().iter().copied().collect();
        let is_sound = |factor: &Cholesky| {
            diagonal
                .iter()
                .enumerate()
                .all(|(j, size)| factor.lower()[(j, j)].powi(2) > DEPENDENT * size)
        };
        let Some(factor) = Cholesky::new(matrix, control).filter(is_sound) else { return false };
        self.clear();
        self.reserve(diagonal.len());
        self.lower.get_mut(..diagonal.len(), ..diagonal.len()).copy_from(factor.lower());
        self.diagonal = diagonal;
        true
    }

    /// Appends columns, given their entries in the present rows and then in their own. Returns the positions of
    /// those that were taken: the independent ones, or all if `takes_dependent`.
    pub fn append(
        &mut self,
        mut columns: Mat<f64>,
        takes_dependent: bool,
        control: &Control,
    ) -> Vec<usize> {
        let (old, count) = (self.order(), columns.ncols());
        self.reserve(old + count);
        let (mut rows, mut corner) = columns.split_at_row_mut(old);
        let diagonal: Vec<f64> = (0..count).map(|k| corner[(k, k)]).collect();
        if count >= BLOCKED_SOLVE.0 && old >= BLOCKED_SOLVE.1 {
            solve_lower_triangular_in_place(self.lower.get(..old, ..old), rows.as_mut(), Par::Seq);
        } else {
            (0..count).for_each(|k| self.forward(column_mut(rows.as_mut(), k), |_, rest| rest));
        }
        let rows: MatRef<'_, f64> = rows.as_ref();
        multiply(corner.as_mut(), Accum::Add, rows.transpose(), rows, -1.0, control);
        let mut taken: Vec<usize> = Vec::new();
        for (k, &size) in diagonal.iter().enumerate() {
            let (earlier, later) = corner.as_mut().split_at_col_mut(k);
            let own = &mut column_mut(later, 0)[k..];
            vectorised(
                #[inline(always)]
                || {
                    let others = taken.iter().map(|&j| &column(earlier.as_ref(), j)[k..]);
                    add_columns(own, others.map(|other| (-other[0], other)));
                },
            );
            if size > 0.0 && (takes_dependent || own[0] > DEPENDENT * size) {
                let pivot = own[0].max(LEAST_PIVOT * size).sqrt();
                let inverse = pivot.recip();
                own.iter_mut().for_each(|entry| *entry *= inverse);
                own[0] = pivot;
                taken.push(k);
            }
        }
        for j in 0..old {
            let targets = self.lower.col_as_slice_mut(j)[old..].iter_mut();
            targets.zip(&taken).for_each(|(target, &k)| *target = rows[(j, k)]);
        }
        for (j, &own) in taken.iter().enumerate() {
            let targets = self.lower.col_as_slice_mut(old + j)[old + j..].iter_mut();
            targets.zip(&taken[j..]).for_each(|(target, &k)| *target = corner[(k, own)]);
        }
        self.diagonal.extend(taken.iter().map(|&k| diagonal[k]));
        taken
    }

    /// Takes out one row and column of `A`. Givens rotations fold that column of `L` into the later ones.
    pub fn remove(&mut self, position: usize) {
        let (order, mut rest) = (self.order(), self.below(position)[1..].to_vec());
        if !rest.is_empty() {
            (0..position).for_each(|j| {
                self.lower.col_as_slice_mut(j).copy_within(position + 1..order, position)
            });
        }
        vectorised(
            #[inline(always)]
            || {
                for j in position + 1..order {
                    let (earlier, later) = self.lower.split_at_col_mut(j);
                    let (target, source) = (column_mut(earlier, j - 1), column(later.as_ref(), 0));
                    let rest = &mut rest[j - position - 1..];
                    let norm = (source[j] * source[j] + rest[0] * rest[0]).sqrt();
                    let (cosine, sine) = (source[j] / norm, rest[0] / norm);
                    for ((target, x), rest) in
                        target[j - 1..].iter_mut().zip(&source[j..order]).zip(rest)
                    {
                        (*target, *rest) = (cosine * x + sine * *rest, cosine * *rest - sine * x);
                    }
                }
            },
        );
        self.diagonal.remove(position);
    }

    /// Forward substitution, in which `adjust(j, rest)` may change what is left of each entry before it is used.
    #[inline(always)]
    fn forward(&self, side: &mut [f64], adjust: impl Fn(usize, f64) -> f64) {
        vectorised(
            #[inline(always)]
            || {
                for first in (0..side.len()).step_by(PANEL) {
                    let (head, tail) = side.split_at_mut(self.order().min(first + PANEL));
                    for j in first..head.len() {
                        let below = self.below(j);
                        head[j] = adjust(j, head[j]) * below[0].recip();
                        (j + 1..head.len()).for_each(|i| head[i] -= head[j] * below[i - j]);
                    }
                    if !tail.is_empty() {
                        add_panel(
                            tail,
                            std::array::from_fn(|k| -head[first + k]),
                            self.panel(first),
                        );
                    }
                }
            },
        );
    }

    /// Some columns of `L` from `first` on, below their own triangle.
    #[inline(always)]
    fn panel(&self, first: usize) -> [&[f64]; PANEL] {
        std::array::from_fn(|k| &self.lower.col_as_slice(first + k)[first + PANEL..self.order()])
    }

    /// `side ← A⁻¹ side`.
    pub fn solve(&self, side: &mut [f64]) {
        self.forward(side, |_, rest| rest);
        vectorised(
            #[inline(always)]
            || {
                for first in (0..side.len()).step_by(PANEL).rev() {
                    let (head, tail) = side.split_at_mut(self.order().min(first + PANEL));
                    let sums = if tail.is_empty() {
                        [0.0; PANEL]
                    } else {
                        dot_panel(self.panel(first), tail)
                    };
                    for j in (first..head.len()).rev() {
                        let below = self.below(j);
                        let within: f64 = (j + 1..head.len()).map(|i| below[i - j] * head[i]).sum();
                        head[j] = (head[j] - sums[j - first] - within) * below[0].recip();
                    }
                }
            },
        );
    }

    /// The last entry of `side` less its regression on the others: `side'v`, for the `v` that ends in 1 and that
    /// `A` takes to zero in every other row.
    pub fn reduced_last(&self, mut side: Vec<f64>) -> f64 {
        self.forward(&mut side, |_, rest| rest);
        side[side.len() - 1] * self.below(side.len() - 1)[0]
    }

    /// `L'x`, given the non-zeros of `x`.
    pub fn transpose_times(&self, x: &[(usize, f64)]) -> Vec<f64> {
        let mut image = vec![0.0; self.order()];
        for (j, sum) in image.iter_mut().enumerate() {
            let below = self.below(j);
            *sum = x.iter().filter(|(i, _)| *i >= j).map(|(i, value)| below[i - j] * value).sum();
        }
        image
    }

    /// `L x`.
    pub fn times(&self, x: &[f64]) -> Vec<f64> {
        let mut image = vec![0.0; self.order()];
        vectorised(
            #[inline(always)]
            || {
                x.iter()
                    .enumerate()
                    .for_each(|(j, &value)| add_scaled(&mut image[j..], value, self.below(j)))
            },
        );
        image
    }

    /// An estimate of the condition number of `A` with a unit diagonal: `u'A⁻¹u`, for signs `u` that are chosen in
    /// turn to make it large.
    pub fn condition(&self) -> f64 {
        let mut side = vec![0.0; self.order()];
        self.forward(&mut side, |j, rest| rest + self.diagonal[j].sqrt().copysign(rest));
        dot(&side, &side)
    }
}
