//! Conjugate gradients on `(Z'Z + s I) b = Z'y`, preconditioned by its diagonal `M`, so that the
//! columns' scales do not matter. Each shift has its own Krylov space; several share each product.
//!
//! Scaling dependent columns unequally takes the iterates out of the row space, and only the shift
//! brings them back. So a second choice of `M` scales whole clusters of similar columns alike.

use super::Convergence;
use crate::design::Design;
use crate::design::basis::Basis;
use crate::design::regression::Regression;
use crate::linalg::ritz::{Ritz, TOLERANCE};
use crate::linalg::simd::{add_scaled, dot};
use crate::runtime::memory::{require, zeros};
use faer::{ColRef, Mat, MatMut};
use std::cell::LazyCell;

/// The ratio of squared column norms from which preconditioning helps.
const UNEVEN: f64 = 30.0;
/// The ratio from which it is needed, and so worth trying on wide data too.
const VERY_UNEVEN: f64 = 1e6;
/// The ratio between neighbouring squared norms that parts two clusters.
const CLUSTER_GAP: f64 = 100.0;
/// Shifts that are solved side by side: what one pass over sparse rows serves best.
const SHIFTS_TOGETHER: usize = 16;
/// Below this share of the median of `M`, a residual may not show an error in the null space.
const FAINT_SHIFT: f64 = 1e-4;
/// A shift above this share of the least Ritz value shows that the null space has been found.
const NULL_SPACE_RITZ: f64 = 0.1;
/// The relative norm under `Z` up to which a vector counts as a null vector.
const NULL_NORM: f64 = 1e-7;
/// An entry of `M` keeps at least this share of itself when the unpenalised columns are projected out.
const LEAST_PROJECTED: f64 = 1e-8;
/// The vectors that each recurrence holds, or passes through.
const VECTORS: usize = 8;

pub struct Preconditioned {
    /// `M` without the shift, and its least and median entries.
    diagonal: Vec<f64>,
    least: f64,
    median: f64,
}

/// One shift's recurrence.
struct Recurrence {
    shift: f64,
    solution: Vec<f64>,
    residual: Vec<f64>,
    direction: Vec<f64>,
    /// `r'M⁻¹r`, and what the last step carries into the Lanczos matrix.
    squares: f64,
    carry: f64,
    ritz: Ritz,
    is_final: bool,
}

impl Recurrence {
    /// Whether the shift alone bounds the error by so many times the tolerance.
    fn is_proved_by(&self, residual: &[f64], times: f64) -> bool {
        let allowed =
            (times * TOLERANCE * self.shift).powi(2) * dot(&self.solution, &self.solution);
        dot(residual, residual) < allowed
    }
}

impl Preconditioned {
    /// The choices of `M` worth trying, in order; none where the columns are of much the same size.
    pub fn choices(basis: &Basis) -> Vec<Self> {
        let diagonal: Vec<f64> = (basis.scaling.penalised.iter().zip(basis.loadings.col_iter()))
            .map(|(column, loadings)| {
                let squares = column.norm * column.norm;
                (squares - loadings.squared_norm_l2()).max(LEAST_PROJECTED * squares)
            })
            .collect();
        let mut order: Vec<usize> = (0..diagonal.len()).collect();
        order.sort_by(|&a, &b| diagonal[a].total_cmp(&diagonal[b]));
        let [smallest, .., largest] = order[..] else { return Vec::new() };
        let mut clustered = diagonal.clone();
        for cluster in order.chunk_by(|&a, &b| diagonal[b] < CLUSTER_GAP * diagonal[a]) {
            cluster.iter().for_each(|&j| clustered[j] = diagonal[cluster[cluster.len() / 2]]);
        }
        let uneven_by = |diagonal: Vec<f64>, ratio: f64| {
            let (least, median) = (diagonal[smallest], diagonal[order[order.len() / 2]]);
            (diagonal[largest] > ratio * least).then_some(Self { diagonal, least, median })
        };
        let choices = if basis.is_wide() {
            [uneven_by(clustered, UNEVEN), uneven_by(diagonal, VERY_UNEVEN)]
        } else {
            [uneven_by(diagonal, UNEVEN), uneven_by(clustered, UNEVEN)]
        };
        choices.into_iter().flatten().collect()
    }

    /// Solves for decreasing shifts, up to the first that does not converge within `budget`.
    pub(super) fn run(
        &self,
        right: &[f64],
        shifts: &[f64],
        budget: usize,
        mut out: MatMut<'_, f64>,
        regression: Regression<'_>,
    ) -> Convergence {
        require((VECTORS * SHIFTS_TOGETHER * right.len()) as f64);
        let mut run = Convergence { converged: 0, least: f64::NAN };
        let keeps_row_space = LazyCell::new(|| self.keeps_row_space(budget, regression));
        for shifts in shifts.chunks(SHIFTS_TOGETHER) {
            for (solved, is_accurate) in self.solve(right, shifts, budget, regression) {
                let faint = FAINT_SHIFT.min(NULL_SPACE_RITZ * solved.ritz.least) * self.median;
                if !(is_accurate && (solved.shift > faint || *keeps_row_space)) {
                    return run;
                }
                out.as_mut().col_mut(run.converged).copy_from(ColRef::from_slice(&solved.solution));
                run = Convergence {
                    converged: run.converged + 1,
                    least: solved.ritz.least * self.least,
                };
            }
        }
        run
    }

    /// Whether `M` maps the null space of `Z` to itself, as it does if there is none. An arbitrary
    /// vector less its solution is a null vector, and must stay one when scaled by a function of `M`.
    fn keeps_row_space(&self, budget: usize, regression: Regression<'_>) -> bool {
        let of_columns = |entry: &dyn Fn(usize, f64) -> f64| {
            Mat::from_fn(self.diagonal.len(), 1, |j, _| entry(j, self.diagonal[j]))
        };
        let known = of_columns(&|j, size| (j as f64).powi(2).cos() / size.sqrt());
        let right = regression.gram_times_matrix(known.as_ref());
        let (solved, is_accurate) =
            self.solve(right.col_as_slice(0), &[0.0], budget, regression).remove(0);
        let scaled = of_columns(&|j, size| (known[(j, 0)] - solved.solution[j]) * size.ln().cos());
        let norm = |b: &Mat<f64>| regression.z().times(b.as_ref(), regression.control).norm_l2();
        is_accurate && norm(&scaled) <= NULL_NORM * norm(&known)
    }

    /// Each shift's recurrence, and whether its true residual bounds its error by the tolerance.
    fn solve(
        &self,
        right: &[f64],
        shifts: &[f64],
        budget: usize,
        regression: Regression<'_>,
    ) -> Vec<(Recurrence, bool)> {
        let images = |vectors: Vec<&[f64]>| {
            let mut matrix = zeros(right.len(), vectors.len());
            for (k, vector) in vectors.into_iter().enumerate() {
                matrix.col_as_slice_mut(k).copy_from_slice(vector);
            }
            regression.gram_times_matrix(matrix.as_ref())
        };
        let mut all: Vec<Recurrence> =
            shifts.iter().map(|&shift| self.start(right, shift)).collect();
        for _ in 0..budget {
            let mut active: Vec<_> = all.iter_mut().filter(|one| !one.is_final).collect();
            if active.is_empty() {
                break;
            }
            let mut images = images(active.iter().map(|one| &one.direction[..]).collect());
            for (k, one) in active.iter_mut().enumerate() {
                self.advance(one, images.col_as_slice_mut(k));
            }
        }
        let mut images = images(all.iter().map(|one| &one.solution[..]).collect());
        let check = |(k, one): (usize, Recurrence)| {
            let excess = images.col_as_slice_mut(k);
            add_scaled(excess, one.shift, &one.solution);
            add_scaled(excess, -1.0, right);
            let entries = self.diagonal.iter().map(|entry| entry + one.shift);
            let size: f64 = entries.zip(&one.solution).map(|(entry, b)| entry * b * b).sum();
            let error = dot(excess, &self.preconditioned(excess, one.shift));
            let is_estimated = one.is_final && error <= (TOLERANCE * one.ritz.least).powi(2) * size;
            let is_accurate = is_estimated || one.is_proved_by(excess, 2.0);
            (one, is_accurate)
        };
        all.into_iter().enumerate().map(check).collect()
    }

    /// `M⁻¹ vector`.
    fn preconditioned(&self, vector: &[f64], shift: f64) -> Vec<f64> {
        vector.iter().zip(&self.diagonal).map(|(value, entry)| value / (entry + shift)).collect()
    }

    fn start(&self, right: &[f64], shift: f64) -> Recurrence {
        let direction = self.preconditioned(right, shift);
        let squares = dot(right, &direction);
        Recurrence {
            shift,
            solution: vec![0.0; right.len()],
            residual: right.to_vec(),
            direction,
            squares,
            carry: 0.0,
            ritz: Ritz::default(),
            is_final: squares == 0.0,
        }
    }

    /// One step, given `Z'Z` times the direction.
    fn advance(&self, one: &mut Recurrence, image: &mut [f64]) {
        add_scaled(image, one.shift, &one.direction);
        let step = one.squares / dot(&one.direction, image);
        add_scaled(&mut one.solution, step, &one.direction);
        add_scaled(&mut one.residual, -step, image);
        let mut direction = self.preconditioned(&one.residual, one.shift);
        let ratio = dot(&one.residual, &direction) / one.squares;
        add_scaled(&mut direction, ratio, &one.direction);
        one.ritz.push(step.recip() + one.carry, ratio / step / step);
        (one.direction, one.squares, one.carry) = (direction, ratio * one.squares, ratio / step);
        // An error `e` has `‖M^½ e‖ ≤ ‖M^-½ r‖` over the least Ritz value.
        let size = (self.least + one.shift) * dot(&one.solution, &one.solution);
        one.is_final = one.squares <= one.ritz.allowed(0.0).powi(2) * size
            || one.squares.is_nan()
            || one.is_proved_by(&one.residual, 1.0);
    }
}
