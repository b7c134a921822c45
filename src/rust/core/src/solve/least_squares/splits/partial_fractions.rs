//! A test set's squared errors for many responses, at a cost for each penalty that is linear in the rank.
//!
//! The predictions are `S f a`, with `S = Z V` on the test rows, `f = 1/(d + s)` and `a = V'Z'y`. With
//! `M = S'S`, each product `fⱼ fₖ` in their squares is `(fⱼ − fₖ)/(dₖ − dⱼ)`. So the squared error is
//! `y'y + Σ (αⱼ fⱼ² + βⱼ fⱼ)`, where `α` and `β` do not depend on the penalty.

use super::from_summary::MAX_CANCELLATION;
use crate::design::Design;
use crate::design::sample::Sample;
use crate::linalg::products::{add_outer, multiply, product};
use crate::linalg::{mirror_lower, scale_columns, scale_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::runtime::parallel::blocks;
use crate::solve::direct::system::squared_norms;
use crate::solve::least_squares::training::LeastSquares;
use faer::{Accum, ColRef, Mat, unzip, zip};

/// For eigenvalues this close, `fⱼ fₖ` is `(fⱼ² + fₖ²)/2` but for the square of this.
const TIED: f64 = 1e-6;

pub struct PartialFractions {
    values: Vec<f64>,
    /// For each response a column: `α`, then `β`, then `y'y`.
    coefficients: Mat<f64>,
}

impl PartialFractions {
    /// `solver` must have its spectrum, and `test` its weights.
    pub fn new(solver: &LeastSquares<'_>, test: &Sample<'_>, control: &Control) -> Self {
        let (spectrum, regression) = (solver.spectrum(), solver.on(test));
        let (d, responses) = (&spectrum.values, solver.basis.responses());
        let (rank, roots): (usize, Vec<f64>) = (d.len(), d.iter().map(|d| d.sqrt()).collect());
        let dual = spectrum.test_kernel.as_ref().zip(spectrum.left.as_ref());
        let vectors =
            if dual.is_some() { Mat::new() } else { spectrum.right_vectors(solver.regression()) };
        let (mut gram, mut coefficients) = (zeros(rank, rank), zeros(2 * rank + 1, responses));
        let (mut alpha, rest) = coefficients.split_at_row_mut(rank);
        let (mut beta, mut totals) = rest.split_at_row_mut(rank);
        for rows in blocks(regression.all_rows(), regression.z().block_rows()) {
            let mut scores = zeros(rows.len(), rank);
            if let Some((kernel, left)) = dual {
                multiply(
                    scores.as_mut(),
                    Accum::Replace,
                    kernel.get(rows.clone(), ..),
                    left.as_ref(),
                    1.0,
                    control,
                );
                scale_columns(scores.as_mut(), |k| roots[k].recip());
                test.weigh(rows.clone(), scores.as_mut());
            } else {
                regression.z().write_product(
                    rows.clone(),
                    vectors.as_ref(),
                    scores.as_mut(),
                    control,
                );
            }
            let y = regression.responses(rows);
            add_outer(gram.as_mut(), scores.transpose(), 1.0, control);
            multiply(beta.as_mut(), Accum::Add, scores.transpose(), y.as_ref(), -2.0, control);
            totals += ColRef::from_slice(&squared_norms(&y)).transpose().as_mat();
        }
        mirror_lower(gram.as_mut());
        let is_tied = |j: usize, k: usize| (d[j] - d[k]).abs() <= TIED * d[j].max(d[k]);
        let tied = Mat::from_fn(rank, rank, |j, k| if is_tied(j, k) { gram[(j, k)] } else { 0.0 });
        let apart = Mat::from_fn(rank, rank, |j, k| {
            if is_tied(j, k) { 0.0 } else { gram[(j, k)] / (d[k] - d[j]) }
        });
        let mut a = copy(spectrum.coordinates.as_ref());
        scale_rows(a.as_mut(), &roots);
        multiply(alpha.as_mut(), Accum::Replace, tied.as_ref(), a.as_ref(), 1.0, control);
        multiply(beta.as_mut(), Accum::Add, apart.as_ref(), a.as_ref(), 2.0, control);
        for part in [alpha, beta] {
            zip!(part, &a).for_each(|unzip!(value, a)| *value *= a);
        }
        Self { values: d.clone(), coefficients }
    }

    /// For each column of a path; `None` if cancellation would spoil any.
    pub fn squares(&self, shifts: &[f64], control: &Control) -> Option<Vec<f64>> {
        let rank = self.values.len();
        let powers = Mat::from_fn(2 * rank + 1, shifts.len(), |i, k| match i.checked_sub(rank) {
            None => (self.values[i] + shifts[k]).powi(-2),
            Some(j) => self.values.get(j).map_or(1.0, |d| (d + shifts[k]).recip()),
        });
        let squares = product(self.coefficients.transpose(), powers.as_ref(), control);
        let sizes = zip!(&self.coefficients).map(|unzip!(value)| value.abs());
        let sizes = product(sizes.transpose(), powers.as_ref(), control);
        let pairs = (0..shifts.len())
            .flat_map(|k| squares.col_as_slice(k).iter().zip(sizes.col_as_slice(k)));
        pairs
            .map(|(&squares, size)| (squares >= MAX_CANCELLATION * size).then_some(squares))
            .collect()
    }
}
