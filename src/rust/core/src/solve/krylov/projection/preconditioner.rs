//! The inverse `B` of the normal equations of all the rows, at one shift: the pole. A long path has
//! several poles, each for the shifts around it.
//!
//! A training set lacks some rows `h`. In the dual its inverse is nearly `B − B[:, h] B[h, h]⁻¹ B[h, :]`, and in the
//! primal `B + B Zₕ' (I − Zₕ B Zₕ')⁻¹ Zₕ B`. At `δ` from the pole the inverse is `(I + δ B)⁻¹ B`, which a few
//! Chebyshev steps approximate.

use super::operator::Operator;
use super::spans;
use super::spectrum::ExpectedSpectrum;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::{add_lower_product, multiply, product};
use crate::linalg::{column, scale_columns, select_columns, select_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Accum, Mat, MatRef, unzip, zip};
use rayon::prelude::*;
use std::ops::Range;

/// With the least eigenvalue added to each, the pole is so many times the least shift. It serves shifts
/// up to so many times itself, times the square of the steps; larger ones do better without it.
const REACH: f64 = 3.0;

/// The ratio between poles; and the most from the last to the top of the spectrum, times the square of the steps.
const POLE_RATIOS: (f64, f64) = (40.0, 400.0);
/// Too few eigenvalues exceed so many times their mean to slow the iteration, so that counts as the top.
const TOP_OVER_MEAN: f64 = 20.0;

pub struct Preconditioner {
    inverse: Mat<f64>,
    /// With the least eigenvalue added.
    pole: f64,
    /// The shifts that it is used for, with the same added.
    served: Range<f64>,
    spectrum: ExpectedSpectrum,
    /// The products with `B` in each application.
    steps: usize,
}

/// What a training set's inverse adds to `B`: `sign · root root'`.
pub struct Downdate {
    root: Mat<f64>,
    sign: f64,
}

/// A training set's vectors, each with its shift.
pub struct Sides<'a> {
    pub vectors: MatRef<'a, f64>,
    pub shifts: Vec<f64>,
    pub operator: &'a Operator,
    pub downdate: &'a Downdate,
}

impl Preconditioner {
    /// One for each pole, for shifts from `shift` up; `None` if the matrix cannot be factored.
    pub fn for_path(
        lower: MatRef<'_, f64>,
        spectrum: ExpectedSpectrum,
        shift: f64,
        steps: usize,
        control: &Control,
    ) -> Option<Vec<Self>> {
        let ((ratio, last_ratio), gain) = (POLE_RATIOS, (steps * steps) as f64);
        let mean = lower.diagonal().column_vector().sum() / lower.nrows() as f64;
        let is_last =
            |pole: f64| last_ratio * gain * pole >= spectrum.greatest.min(TOP_OVER_MEAN * mean);
        let first = REACH * (spectrum.least + shift);
        let at_pole = |pole: f64| {
            let mut matrix = copy(lower);
            (0..matrix.nrows()).for_each(|k| matrix[(k, k)] += pole - spectrum.least);
            let lowest = if pole == first { 0.0 } else { pole / ratio * ratio.sqrt() };
            let served = lowest..pole * if is_last(pole) { REACH * gain } else { ratio.sqrt() };
            let inverse = Cholesky::new(matrix, control)?.inverse(control);
            Some(Self { inverse, pole, served, spectrum, steps })
        };
        std::iter::successors(Some(first), |&pole| (!is_last(pole)).then_some(ratio * pole))
            .map(at_pole)
            .collect()
    }

    /// In the dual, for a training set that lacks the rows at these positions.
    pub fn without_unknowns(&self, lacking: &[usize], control: &Control) -> Option<Downdate> {
        let mut root = select_columns(self.inverse.as_ref(), lacking);
        Cholesky::new(select_rows(root.as_ref(), lacking), control)?
            .divide_rows(root.as_mut(), control);
        Some(Downdate { root, sign: -1.0 })
    }

    /// In the primal, for a training set that lacks these weighted `rows`.
    pub fn without_rows(&self, rows: MatRef<'_, f64>, control: &Control) -> Option<Downdate> {
        let mut root = product(self.inverse.as_ref(), rows.transpose(), control);
        let mut middle = zeros(rows.nrows(), rows.nrows());
        middle.diagonal_mut().fill(1.0);
        add_lower_product(middle.as_mut(), rows, root.as_ref(), -1.0, control);
        Cholesky::new(middle, control)?.divide_rows(root.as_mut(), control);
        Some(Downdate { root, sign: 1.0 })
    }

    /// Each training set's inverse times the sides that it serves. All of them share the products with `B`.
    pub fn apply(&self, all: &[Sides<'_>], results: &mut [Mat<f64>], control: &Control) {
        let of_set = |(set, sides): (usize, &Sides<'_>)| -> Vec<(usize, usize)> {
            (0..sides.shifts.len())
                .filter(|&k| self.served.contains(&(sides.shifts[k] + self.spectrum.least)))
                .map(|k| (set, k))
                .collect()
        };
        let by_set: Vec<_> = all.iter().enumerate().map(of_set).collect();
        let (chosen, mut embedded) =
            (by_set.concat(), zeros(self.inverse.nrows(), by_set.iter().map(Vec::len).sum()));
        for (j, &(set, k)) in chosen.iter().enumerate() {
            let (Sides { vectors, operator, .. }, target) =
                (&all[set], embedded.col_as_slice_mut(j));
            operator
                .scaled_positions()
                .zip(column(*vectors, k))
                .for_each(|((i, scale), x)| target[i] = x / scale);
        }
        let sets: Vec<_> =
            all.iter().zip(&by_set).map(|(sides, own)| (sides.downdate, own.len())).collect();
        let shifts: Vec<f64> = chosen.iter().map(|&(set, k)| all[set].shifts[k]).collect();
        let solved =
            self.chebyshev(&shifts, &embedded, |vectors| self.times(vectors, &sets, control));
        for (j, (set, k)) in chosen.into_iter().enumerate() {
            let targets = results[set].col_as_slice_mut(k).iter_mut();
            targets
                .zip(all[set].operator.scaled_positions())
                .for_each(|(x, (i, scale))| *x = solved[(i, j)] / scale);
        }
    }

    /// `(I + δ B)⁻¹ B sides`, with each column's `δ` given by its shift.
    fn chebyshev(
        &self,
        shifts: &[f64],
        sides: &Mat<f64>,
        times: impl Fn(&Mat<f64>) -> Mat<f64>,
    ) -> Mat<f64> {
        let (ExpectedSpectrum { least, greatest }, at) = (self.spectrum, self.pole);
        let mut residuals = times(sides);
        // For each column: δ, the centre and half-width of the spectrum of I + δ B, and the recurrence's ratio.
        let start = |shift: &f64| {
            let gap = shift + least - at;
            let [near, far] = [at, at + greatest].map(|value| 1.0 + gap / value);
            let (centre, radius) = (near.midpoint(far), (near - far).abs() / 2.0);
            [gap, centre, radius, radius / centre]
        };
        let mut states: Vec<[f64; 4]> = shifts.iter().map(start).collect();
        let mut steps = residuals.clone();
        scale_columns(steps.as_mut(), |k| states[k][1].recip());
        let mut solutions = steps.clone();
        for _ in 1..self.steps {
            let images = times(&steps);
            for (k, [gap, centre, radius, ratio]) in states.iter_mut().enumerate() {
                let scale = (2.0 * *centre - *ratio * *radius).recip();
                let kept = std::mem::replace(ratio, *radius * scale) * *ratio;
                zip!(residuals.col_mut(k), steps.col_mut(k), images.col(k)).for_each(
                    |unzip!(residual, step, image)| {
                        *residual -= *step + *gap * image;
                        *step = kept * *step + 2.0 * scale * *residual;
                    },
                );
            }
            solutions += &steps;
        }
        solutions
    }

    /// `B vectors`, where each run of so many columns has its own downdate.
    fn times(
        &self,
        vectors: &Mat<f64>,
        sets: &[(&Downdate, usize)],
        control: &Control,
    ) -> Mat<f64> {
        let mut images = product(self.inverse.as_ref(), vectors.as_ref(), control);
        let (mut rest, mut parts) = (images.as_mut(), Vec::new());
        for (&(downdate, _), span) in sets.iter().zip(spans(sets.iter().map(|set| set.1))) {
            let part;
            (part, rest) = rest.split_at_col_mut(span.len());
            parts.push((part, vectors.get(.., span), downdate));
        }
        parts.into_par_iter().for_each(|(images, vectors, Downdate { root, sign })| {
            let weights = product(root.transpose(), vectors, control);
            multiply(images, Accum::Add, root.as_ref(), weights.as_ref(), *sign, control);
        });
        images
    }
}
