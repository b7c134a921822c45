//! Conjugate gradients on `(Z'Z + s I) b = Z'y`, preconditioned by its diagonal `M`, so that the
//! columns' scales do not matter. Each shift has its own Krylov space; several share each product.

use super::basis::Basis;
use super::design::Design;
use super::krylov::Run;
use crate::linalg::ritz::{Ritz, TOLERANCE};
use crate::linalg::simd::{add_scaled, dot};
use crate::memory::{require, zeros};
use faer::{ColRef, Mat, MatMut};

/// The ratio of squared column norms from which preconditioning helps.
const UNEVEN: f64 = 30.0;
/// Shifts that are solved side by side: what one pass over sparse rows serves best.
const TOGETHER: usize = 16;
/// Below this share of the least diagonal entry, a shift is too small to steer the iteration.
const NEGLIGIBLE_SHIFT: f64 = 1e-10;

pub struct Preconditioned {
    /// The diagonal of `Z'Z`, and its least entry.
    diagonal: Vec<f64>,
    least: f64,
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

impl Preconditioned {
    /// `None` where the columns are of much the same size.
    pub fn new(basis: &Basis) -> Option<Self> {
        let terms = basis.scaling.terms[..basis.penalised()].iter();
        let diagonal: Vec<f64> = (terms.zip(basis.loadings.col_iter()))
            .map(|(term, loadings)| {
                let squares = term.norm * term.norm;
                (squares - loadings.squared_norm_l2()).max(1e-8 * squares)
            })
            .collect();
        let least = diagonal.iter().copied().fold(f64::INFINITY, f64::min);
        diagonal.iter().any(|&entry| entry > UNEVEN * least).then_some(Self { diagonal, least })
    }

    /// Solves for decreasing shifts, up to the first that does not converge within `budget`.
    pub fn run(
        &self,
        right: &[f64],
        shifts: &[f64],
        budget: usize,
        mut out: MatMut<'_, f64>,
        design: Design<'_>,
    ) -> Run {
        require((8 * TOGETHER * right.len()) as f64);
        let mut run = Run { converged: 0, least: f64::NAN };
        let mut is_unique = None;
        for shifts in shifts.chunks(TOGETHER) {
            for (solved, is_sound) in self.solve(right, shifts, budget, design) {
                // With no shift to speak of, a solution is the shortest only if it is the only one.
                let is_shortest = solved.shift > NEGLIGIBLE_SHIFT * self.least
                    || *is_unique.get_or_insert_with(|| self.has_full_rank(budget, design));
                if !(is_sound && is_shortest) {
                    return run;
                }
                out.as_mut().col_mut(run.converged).copy_from(ColRef::from_slice(&solved.solution));
                run = Run { converged: run.converged + 1, least: solved.ritz.least * self.least };
            }
        }
        run
    }

    /// Whether an arbitrary vector can be recovered from its product with `Z'Z`.
    fn has_full_rank(&self, budget: usize, design: Design<'_>) -> bool {
        let arbitrary = |j: usize| (j as f64).powi(2).cos();
        let known =
            Mat::from_fn(self.diagonal.len(), 1, |j, _| arbitrary(j) / self.diagonal[j].sqrt());
        let right = design.normal_products(known.as_ref());
        let (solved, is_sound) =
            self.solve(right.col_as_slice(0), &[0.0], budget, design).remove(0);
        let is_recovered =
            |(j, b): (usize, &f64)| (b * self.diagonal[j].sqrt() - arbitrary(j)).abs() < 1e-6;
        is_sound && solved.solution.iter().enumerate().all(is_recovered)
    }

    /// Each shift's recurrence, and whether its true residual bounds its error by the tolerance.
    fn solve(
        &self,
        right: &[f64],
        shifts: &[f64],
        budget: usize,
        design: Design<'_>,
    ) -> Vec<(Recurrence, bool)> {
        let images = |vectors: Vec<&[f64]>| {
            let mut matrix = zeros(right.len(), vectors.len());
            for (k, vector) in vectors.into_iter().enumerate() {
                matrix.col_as_slice_mut(k).copy_from_slice(vector);
            }
            design.normal_products(matrix.as_ref())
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
        let judge = |(k, one): (usize, Recurrence)| {
            let excess = images.col_as_slice_mut(k);
            add_scaled(excess, one.shift, &one.solution);
            add_scaled(excess, -1.0, right);
            let entries = self.diagonal.iter().map(|entry| entry + one.shift);
            let size: f64 = entries.zip(&one.solution).map(|(entry, b)| entry * b * b).sum();
            let error = dot(excess, &self.divided(excess, one.shift));
            let is_sound = one.is_final && error <= (TOLERANCE * one.ritz.least).powi(2) * size;
            (one, is_sound)
        };
        all.into_iter().enumerate().map(judge).collect()
    }

    /// `M⁻¹ vector`.
    fn divided(&self, vector: &[f64], shift: f64) -> Vec<f64> {
        vector.iter().zip(&self.diagonal).map(|(value, entry)| value / (entry + shift)).collect()
    }

    fn start(&self, right: &[f64], shift: f64) -> Recurrence {
        let direction = self.divided(right, shift);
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
        let mut direction = self.divided(&one.residual, one.shift);
        let ratio = dot(&one.residual, &direction) / one.squares;
        add_scaled(&mut direction, ratio, &one.direction);
        one.ritz.push(step.recip() + one.carry, ratio / step / step);
        (one.direction, one.squares, one.carry) = (direction, ratio * one.squares, ratio / step);
        // An error `e` has `‖M^½ e‖ ≤ ‖M^-½ r‖` over the least Ritz value.
        let size = (self.least + one.shift) * dot(&one.solution, &one.solution);
        one.is_final = one.squares <= one.ritz.allowed(0.0).powi(2) * size || one.squares.is_nan();
    }
}
