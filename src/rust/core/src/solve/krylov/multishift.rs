//! Conjugate gradients on `(Z'Z + s I) b = Z'y`, for all shifts in one run.
//!
//! Every shift has the same Krylov space, so one product with the data serves them all. The least
//! shift's recurrence is carried; each other's residual is a multiple `ζ` of its residual.
//! Shifts that uneven column scales put out of its reach go on to [`super::preconditioned`].

use super::preconditioned::Preconditioned;
use crate::design::projected::Design;
use crate::linalg::ritz::Ritz;
use crate::linalg::simd::{add_scaled, dot, vectorised};
use crate::penalty::path::{END_MARGIN, PathEnd, log_spaced};
use crate::runtime::memory::zeros;
use crate::solve::direct::normal::Solution;
use faer::{Mat, MatMut};

/// The iterations within which the default path must end.
const PATH_ITERATIONS: usize = 150;
/// A preconditioned run seeks more digits, and is given so many times the iterations.
const PRECONDITIONED_ALLOWANCE: usize = 2;

pub struct Krylov {
    /// `Z'y` and `y'y`, for each response.
    right: Mat<f64>,
    totals: Vec<f64>,
    /// The most iterations in a run.
    budget: usize,
    /// Those to try where the columns' scales differ.
    preconditioned: Vec<Preconditioned>,
}

/// What a run learnt.
pub struct Run {
    /// How many of the leading shifts converged.
    pub converged: usize,
    /// An estimate of the least eigenvalue of `Z'Z` that the response excites.
    pub least: f64,
}

struct Shifted {
    direction: Vec<f64>,
    zeta: f64,
    previous_zeta: f64,
    norm: f64,
}

impl Krylov {
    pub fn new(design: Design<'_>, budget: usize) -> Self {
        let y = design.responses(design.all_rows());
        let totals = y.col_iter().map(|y| y.squared_norm_l2()).collect();
        Self {
            right: design.transpose_times(design.all_rows(), y.as_ref()),
            totals,
            budget,
            preconditioned: Preconditioned::choices(design.basis),
        }
    }

    /// For decreasing shifts; or the position of the first that did not converge.
    pub fn solve(&self, shifts: &[f64], design: Design<'_>) -> Result<Solution, usize> {
        let (order, each) = self.right.shape();
        let (mut values, mut rss) =
            (zeros(order, each * shifts.len()), vec![0.0; each * shifts.len()]);
        let mut solutions = zeros(order, if each > 1 { shifts.len() } else { 0 });
        for response in 0..each {
            let target = if each > 1 { solutions.as_mut() } else { values.as_mut() };
            let run = self.run(response, shifts, self.budget, target, design);
            if run.converged < shifts.len() {
                return Err(run.converged);
            }
            for (k, shift) in shifts.iter().enumerate() {
                if each > 1 {
                    values.col_mut(k * each + response).copy_from(solutions.col(k));
                }
                let b = values.col_as_slice(k * each + response);
                let explained = dot(b, self.right.col_as_slice(response)) + shift * dot(b, b);
                rss[k * each + response] = (self.totals[response] - explained).max(0.0);
            }
        }
        Ok(Solution { values, is_dual: false, rss })
    }

    /// The default path's last shift: from the least eigenvalue if the iteration converges with next
    /// to no penalty, and otherwise the least that it reaches, for the response with the most signal.
    pub fn path_end(&self, design: Design<'_>) -> (f64, PathEnd) {
        let scaling = &design.basis.scaling;
        let (trace, smallest) = (scaling.trace(), scaling.least_squared_norm());
        let lowest = 1e-8 * smallest;
        let mut shifts =
            log_spaced(trace, lowest, 3 * (trace / lowest).log10().min(100.0) as usize);
        shifts.push(0.0);
        let strength = |&k: &usize| self.right.col(k).norm_l2().to_bits();
        let response = (0..self.right.ncols()).max_by_key(strength).expect("there is a response");
        let mut solutions = zeros(self.right.nrows(), shifts.len());
        let run = self.run(response, &shifts, PATH_ITERATIONS, solutions.as_mut(), design);
        let settled = END_MARGIN * if run.least > 0.0 { run.least.min(smallest) } else { smallest };
        // Rounding, not time, tends to stop a preconditioned run, and a fold may meet it a little sooner.
        let is_near_rounding = !self.preconditioned.is_empty() && run.converged < shifts.len();
        let reached = shifts[run.converged.saturating_sub(if is_near_rounding { 3 } else { 1 })];
        if reached > settled { (reached, PathEnd::Budget) } else { (settled, PathEnd::Complete) }
    }

    fn run(
        &self,
        response: usize,
        shifts: &[f64],
        budget: usize,
        mut out: MatMut<'_, f64>,
        design: Design<'_>,
    ) -> Run {
        let first = if self.preconditioned.is_empty() { budget } else { PATH_ITERATIONS };
        let mut run = self.run_together(response, shifts, first, out.as_mut(), design);
        let mut go_on = |solve: &dyn Fn(&[f64], MatMut<'_, f64>) -> Run| {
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
            go_on(&|shifts, out| preconditioned.run(right, shifts, allowance, out, design));
        }
        if budget > first {
            go_on(&|shifts, out| self.run_together(response, shifts, budget, out, design));
        }
        run
    }

    fn run_together(
        &self,
        response: usize,
        shifts: &[f64],
        budget: usize,
        mut out: MatMut<'_, f64>,
        design: Design<'_>,
    ) -> Run {
        let (right, seed) = (self.right.col_as_slice(response), shifts[shifts.len() - 1]);
        let (mut residual, mut direction) = (right.to_vec(), right.to_vec());
        let start =
            |_| Shifted { direction: right.to_vec(), zeta: 1.0, previous_zeta: 1.0, norm: 0.0 };
        let mut states: Vec<Shifted> = shifts.iter().map(start).collect();
        let (mut squares, mut ritz) = (dot(right, right), Ritz::default());
        let (mut previous_step, mut previous_ratio, mut converged) = (1.0, 0.0, 0);
        out.fill(0.0);
        if squares == 0.0 {
            return Run { converged: shifts.len(), least: f64::NAN };
        }
        for _ in 0..budget {
            let mut image = design.normal_product(&direction);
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
                (state.previous_zeta, state.zeta) = (state.zeta, (state.zeta * shrink).max(1e-300));
                let solution = crate::linalg::column_mut(out.as_mut(), k);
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
                        if k <= converged + 8 { dot(solution, solution).sqrt() } else { 0.0 }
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
            let b = crate::linalg::column(out.as_ref(), k);
            let mut excess = design.normal_product(b);
            add_scaled(&mut excess, shifts[k], b);
            add_scaled(&mut excess, -1.0, right);
            let limit = (2.0 * ritz.allowed(shifts[k]))
                .max(1e3 * f64::EPSILON * (ritz.largest + shifts[k]));
            ritz.is_sound(shifts[k]) && dot(&excess, &excess).sqrt() <= limit * dot(b, b).sqrt()
        };
        Run {
            converged: (0..converged).rfind(|&k| is_confirmed(k)).map_or(0, |k| k + 1),
            least: ritz.least,
        }
    }
}
