//! Conjugate gradients on `(Z'Z + s I) b = Z'y`, for all shifts in one run.
//!
//! Every shift has the same Krylov space, so one product with the data serves them all. The least
//! shift's recurrence is carried; each other's residual is a multiple `ζ` of its residual.
//! Shifts that uneven column scales put out of its reach go on to [`super::preconditioned`]. Both are
//! needed: on word counts that solver alone takes seven times as long, and on scales that span six
//! decades this one alone stops at a loss 50% above the best.

use super::Convergence;
use super::preconditioned::Preconditioned;
use crate::design::regression::Regression;
use crate::linalg::ritz::Ritz;
use crate::linalg::simd::{add_scaled, dot, vectorised};
use crate::linalg::{column, column_mut};
use crate::penalty::layout::PathLayout;
use crate::penalty::path::{END_MARGIN, PathEnd, log_spaced};
use crate::runtime::memory::zeros;
use crate::solve::direct::Solution;
use crate::solve::direct::system::squared_norms;
use faer::{Mat, MatMut};

/// The iterations within which the default path must end.
const PATH_ITERATIONS: usize = 150;
/// A preconditioned run seeks more digits, and is given so many times the iterations.
const PRECONDITIONED_ALLOWANCE: usize = 2;
/// The end of the default path is sought at so many shifts a decade, for at most so many decades,
/// down to this share of the least column's squared norm.
const PROBES_PER_DECADE: usize = 3;
const MAX_DECADES: f64 = 100.0;
const LOWEST_PROBE: f64 = 1e-8;
/// Only the next so many shifts to converge have their norms computed at each step.
const WATCHED_SHIFTS: usize = 8;
/// `ζ` is kept a normal double once a large shift has long converged.
const LEAST_ZETA: f64 = 1e-300;
/// The true residual may be so many times the one allowed to the recurrence, or so many ulps.
const DRIFT: f64 = 2.0;
const RESIDUAL_ULPS: f64 = 1e3;

pub struct Krylov {
    /// `Z'y` and `y'y`, for each response.
    right: Mat<f64>,
    totals: Vec<f64>,
    /// The most iterations in a run.
    budget: usize,
    /// Those to try where the columns' scales differ.
    preconditioned: Vec<Preconditioned>,
}

/// One shift's recurrence.
struct Shifted {
    direction: Vec<f64>,
    zeta: f64,
    previous_zeta: f64,
    norm: f64,
}

impl Krylov {
    pub fn new(regression: Regression<'_>, budget: usize) -> Self {
        let y = regression.responses(regression.all_rows());
        Self {
            right: regression.transpose_times(y.as_ref()),
            totals: squared_norms(&y),
            budget,
            preconditioned: Preconditioned::choices(regression.basis),
        }
    }

    /// For decreasing shifts; or the position of the first that did not converge.
    pub fn solve(&self, shifts: &[f64], regression: Regression<'_>) -> Result<Solution, usize> {
        let (order, layout) =
            (self.right.nrows(), PathLayout::new(shifts.len(), self.totals.len()));
        let (mut values, mut rss) = (zeros(order, layout.ncols()), vec![0.0; layout.ncols()]);
        let is_single = layout.outputs == 1;
        let mut solutions = zeros(order, if is_single { 0 } else { shifts.len() });
        for response in 0..layout.outputs {
            let target = if is_single { values.as_mut() } else { solutions.as_mut() };
            let run = self.run(response, shifts, self.budget, target, regression);
            if run.converged < shifts.len() {
                return Err(run.converged);
            }
            for (k, shift) in shifts.iter().enumerate() {
                let column = layout.column(k, response);
                if !is_single {
                    values.col_mut(column).copy_from(solutions.col(k));
                }
                let b = values.col_as_slice(column);
                let explained = dot(b, self.right.col_as_slice(response)) + shift * dot(b, b);
                rss[column] = (self.totals[response] - explained).max(0.0);
            }
        }
        Ok(Solution { values, is_dual: false, rss })
    }

    /// The default path's last shift: from the least eigenvalue if the iteration converges with next
    /// to no penalty, and otherwise the least that it reaches, for the response with the most signal.
    pub fn path_end(&self, regression: Regression<'_>) -> (f64, PathEnd) {
        let scaling = &regression.basis.scaling;
        let (trace, smallest) = (scaling.trace(), scaling.least_squared_norm());
        let lowest = LOWEST_PROBE * smallest;
        let decades = (trace / lowest).log10().min(MAX_DECADES) as usize;
        let mut shifts = log_spaced(trace, lowest, PROBES_PER_DECADE * decades);
        shifts.push(0.0);
        let strength = |&k: &usize| self.right.col(k).norm_l2().to_bits();
        let response = (0..self.right.ncols()).max_by_key(strength).expect("there is a response");
        let mut solutions = zeros(self.right.nrows(), shifts.len());
        let run = self.run(response, &shifts, PATH_ITERATIONS, solutions.as_mut(), regression);
        let complete =
            END_MARGIN * if run.least > 0.0 { run.least.min(smallest) } else { smallest };
        // Rounding, not time, tends to stop a preconditioned run, and a split may meet it up to a decade sooner.
        let is_near_rounding = !self.preconditioned.is_empty() && run.converged < shifts.len();
        let reached = shifts
            [run.converged.saturating_sub(if is_near_rounding { PROBES_PER_DECADE } else { 1 })];
        if reached > complete { (reached, PathEnd::Budget) } else { (complete, PathEnd::Complete) }
    }

    fn run(
        &self,
        response: usize,
        shifts: &[f64],
        budget: usize,
        mut out: MatMut<'_, f64>,
        regression: Regression<'_>,
    ) -> Convergence {
        let first = if self.preconditioned.is_empty() { budget } else { PATH_ITERATIONS };
        let mut run = self.run_multishift(response, shifts, first, out.as_mut(), regression);
        let mut go_on = |solve: &dyn Fn(&[f64], MatMut<'_, f64>) -> Convergence| {
            let done = run.converged;
            if done < shifts.len() {
                let more = solve(&shifts[done..], out.as_mut().get_mut(.., done..));
                run.least = if more.converged > 0 { more.least } else { run.least };
                run.converged += more.converged;
            }
        };
        let (right, allowance) =
            (self.right.col_as_slice(response), PRECONDITIONED_ALLOWANCE * budget);
        for preconditioned in &self.preconditioned {
            go_on(&|shifts, out| preconditioned.run(right, shifts, allowance, out, regression));
        }
        if budget > first {
            go_on(&|shifts, out| self.run_multishift(response, shifts, budget, out, regression));
        }
        run
    }

    fn run_multishift(
        &self,
        response: usize,
        shifts: &[f64],
        budget: usize,
        mut out: MatMut<'_, f64>,
        regression: Regression<'_>,
    ) -> Convergence {
        let (right, seed) = (self.right.col_as_slice(response), shifts[shifts.len() - 1]);
        let (mut residual, mut direction) = (right.to_vec(), right.to_vec());
        let start =
            |_| Shifted { direction: right.to_vec(), zeta: 1.0, previous_zeta: 1.0, norm: 0.0 };
        let mut states: Vec<Shifted> = shifts.iter().map(start).collect();
        let (mut squares, mut ritz) = (dot(right, right), Ritz::default());
        let (mut previous_step, mut previous_ratio, mut converged) = (1.0, 0.0, 0);
        out.fill(0.0);
        if squares == 0.0 {
            return Convergence { converged: shifts.len(), least: f64::NAN };
        }
        for _ in 0..budget {
            let mut image = regression.gram_times(&direction);
            add_scaled(&mut image, seed, &direction);
            let step = squares / dot(&direction, &image);
            add_scaled(&mut residual, -step, &image);
            let ratio = dot(&residual, &residual) / squares;
            squares *= ratio;
            ritz.push(1.0 / step + previous_ratio / previous_step - seed, ratio / step / step);
            direction.iter_mut().zip(&residual).for_each(|(p, r)| *p = r + ratio * *p);
            for (k, state) in states.iter_mut().enumerate().skip(converged) {
                let lag = previous_ratio * step / previous_step
                    * (1.0 - state.zeta / state.previous_zeta);
                let shrink = (1.0 + step * (shifts[k] - seed) + lag).recip();
                (state.previous_zeta, state.zeta) =
                    (state.zeta, (state.zeta * shrink).max(LEAST_ZETA));
                let solution = column_mut(out.as_mut(), k);
                let (advance, keep, zeta) = (step * shrink, ratio * shrink * shrink, state.zeta);
                state.norm = vectorised(
                    #[inline(always)]
                    || {
                        for ((b, p), r) in
                            solution.iter_mut().zip(&mut state.direction).zip(&residual)
                        {
                            *b += advance * *p;
                            *p = zeta * r + keep * *p;
                        }
                        if k <= converged + WATCHED_SHIFTS {
                            dot(solution, solution).sqrt()
                        } else {
                            0.0
                        }
                    },
                );
            }
            (previous_step, previous_ratio) = (step, ratio);
            let is_final = |k: usize| {
                states[k].zeta * squares.sqrt() <= ritz.allowed(shifts[k]) * states[k].norm
            };
            converged = (converged..shifts.len())
                .find(|&k| squares > 0.0 && !is_final(k))
                .unwrap_or(shifts.len());
            if converged == shifts.len() || !squares.is_finite() {
                break;
            }
        }
        // The recurrence can drift from the true residual, so the hardest solution is checked.
        let is_confirmed = |k: usize| {
            let b = column(out.as_ref(), k);
            let mut excess = regression.gram_times(b);
            add_scaled(&mut excess, shifts[k], b);
            add_scaled(&mut excess, -1.0, right);
            let limit = (DRIFT * ritz.allowed(shifts[k]))
                .max(RESIDUAL_ULPS * f64::EPSILON * (ritz.largest + shifts[k]));
            ritz.is_attainable(shifts[k])
                && dot(&excess, &excess).sqrt() <= limit * dot(b, b).sqrt()
        };
        Convergence {
            converged: (0..converged).rfind(|&k| is_confirmed(k)).map_or(0, |k| k + 1),
            least: ritz.least,
        }
    }
}
