//! The inverse `B` of the normal equations of all the rows, at one shift: the pole.
//!
//! In the dual, a training set's matrix is nearly the same one without some rows and columns `h`. The
//! inverse of that is `B − B[:, h] B[h, h]⁻¹ B[h, :]`. At `δ` from the pole the inverse is
//! `(I + δ B)⁻¹ B`, which a few Chebyshev steps approximate.

use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::product;
use crate::linalg::simd::{add_scaled, vectorised};
use crate::linalg::{column, column_mut, scale_columns, select_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatRef, unzip, zip};
use rayon::prelude::*;

/// With the least eigenvalue added to each, the pole is so many times the least shift. It serves shifts
/// up to so many times itself, times the square of the steps; larger ones do better without it.
const REACH: f64 = 3.0;

pub struct Preconditioner {
    inverse: Mat<f64>,
    /// With the least eigenvalue added.
    pole: f64,
    /// The matrix's least and greatest eigenvalues, roughly.
    spectrum: (f64, f64),
    /// The products with `B` in each application.
    steps: usize,
}

/// The unknowns `h` that a training set lacks, and the factor of `B[h, h]`.
pub struct Downdate {
    lacking: Vec<usize>,
    factor: Cholesky,
}

/// Vectors on some `positions` of the unknowns, each with its shift.
pub struct Sides<'a> {
    pub vectors: MatRef<'a, f64>,
    pub shifts: Vec<f64>,
    pub positions: &'a [usize],
    pub downdate: Option<&'a Downdate>,
}

impl Preconditioner {
    /// For shifts from `shift` up; `None` if the matrix cannot be factored.
    pub fn new(
        lower: MatRef<'_, f64>,
        spectrum: (f64, f64),
        shift: f64,
        steps: usize,
        control: &Control,
    ) -> Option<Self> {
        let (pole, mut matrix) = (REACH * (spectrum.0 + shift), copy(lower));
        matrix
            .diagonal_mut()
            .column_vector_mut()
            .iter_mut()
            .for_each(|entry| *entry += pole - spectrum.0);
        Some(Self {
            inverse: Cholesky::new(matrix, control)?.inverse(control),
            pole,
            spectrum,
            steps,
        })
    }

    /// For a training set that has only these increasing `positions`.
    pub fn downdate(&self, positions: &[usize], control: &Control) -> Option<Downdate> {
        let lacking: Vec<usize> =
            (0..self.inverse.nrows()).filter(|i| positions.binary_search(i).is_err()).collect();
        let corner = Mat::from_fn(lacking.len(), lacking.len(), |i, j| {
            self.inverse[(lacking[i], lacking[j])]
        });
        Some(Downdate { factor: Cholesky::new(corner, control)?, lacking })
    }

    /// Each training set's inverse times its sides. All of them share the products with `B`.
    pub fn apply(&self, all: &[Sides<'_>], control: &Control) -> Vec<Mat<f64>> {
        let highest = REACH * self.pole * (self.steps * self.steps) as f64 - self.spectrum.0;
        let of_set = |(set, sides): (usize, &Sides<'_>)| -> Vec<(usize, usize)> {
            (0..sides.shifts.len())
                .filter(|&k| sides.shifts[k] <= highest)
                .map(|k| (set, k))
                .collect()
        };
        let by_set: Vec<_> = all.iter().enumerate().map(of_set).collect();
        let (chosen, mut embedded) =
            (by_set.concat(), zeros(self.inverse.nrows(), by_set.iter().map(Vec::len).sum()));
        for (j, &(set, k)) in chosen.iter().enumerate() {
            let (Sides { vectors, positions, .. }, target) =
                (&all[set], embedded.col_as_slice_mut(j));
            positions.iter().zip(column(*vectors, k)).for_each(|(&i, &x)| target[i] = x);
        }
        let sets: Vec<_> =
            all.iter().zip(&by_set).map(|(sides, own)| (sides.downdate, own.len())).collect();
        let shifts: Vec<f64> = chosen.iter().map(|&(set, k)| all[set].shifts[k]).collect();
        let solved =
            self.chebyshev(&shifts, &embedded, |vectors| self.times(vectors, &sets, control));
        let mut results: Vec<Mat<f64>> = all.iter().map(|sides| copy(sides.vectors)).collect();
        for (j, (set, k)) in chosen.into_iter().enumerate() {
            results[set]
                .col_mut(k)
                .copy_from(select_rows(solved.subcols(j, 1), all[set].positions).col(0));
        }
        results
    }

    /// `(I + δ B)⁻¹ B sides`, with each column's `δ` given by its shift.
    fn chebyshev(
        &self,
        shifts: &[f64],
        sides: &Mat<f64>,
        times: impl Fn(&Mat<f64>) -> Mat<f64>,
    ) -> Mat<f64> {
        let ((least, greatest), at) = (self.spectrum, self.pole);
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
        sets: &[(Option<&Downdate>, usize)],
        control: &Control,
    ) -> Mat<f64> {
        let inverse = &self.inverse;
        let mut images = product(inverse.as_ref(), vectors.as_ref(), control);
        let (mut rest, mut parts) = (images.as_mut(), Vec::new());
        for &(downdate, count) in sets {
            let part;
            (part, rest) = rest.split_at_col_mut(count);
            parts.extend(downdate.map(|downdate| (part, downdate)));
        }
        parts.into_par_iter().for_each(|(mut images, Downdate { lacking, factor })| {
            let mut weights = select_rows(images.as_ref(), lacking);
            factor.solve(weights.as_mut());
            vectorised(
                #[inline(always)]
                || {
                    for (i, &j) in lacking.iter().enumerate() {
                        for k in 0..weights.ncols() {
                            add_scaled(
                                column_mut(images.as_mut(), k),
                                -weights[(i, k)],
                                inverse.col_as_slice(j),
                            );
                        }
                    }
                },
            );
        });
        images
    }
}
