//! What a step starts from, and what it proposes. A face is a choice of the free parameters and of their signs.

use super::hessian::Hessian;
use super::terms::{Term, Terms};
use crate::linalg::simd::vectorised;
use crate::runtime::control::Control;
use crate::runtime::parallel::blocks;

/// A step frees at most so many parameters or groups, or one for so many that are free already. On correlated columns
/// most of a longer list would be fixed again at once.
const MOST_ENTERING: (usize, usize) = (8, 2);

/// The columns that a scan tests together.
const SCANNED_RUN: usize = 32;

pub struct Point {
    pub theta: Vec<f64>,
    /// Of the loss alone. The gradient is kept up to date only on the working columns.
    pub gradient: Vec<f64>,
    pub loss: f64,
    /// On the way to a new penalty: the gradient at the solution before this one, and the share of the change since then
    /// that is expected again.
    pub trend: (Vec<f64>, f64),
}

impl Point {
    /// The gradient that is expected at the new penalty.
    #[inline(always)]
    pub fn forecast(&self, parameter: usize) -> f64 {
        let (gradient, (earlier, share)) = (self.gradient[parameter], &self.trend);
        if *share == 0.0 { gradient } else { gradient + share * (gradient - earlier[parameter]) }
    }
}

/// New values of some parameters, in any order except that a group's are together.
pub type Moves = Vec<(usize, f64)>;

pub struct Step {
    pub moves: Moves,
    /// The largest gradient that the step must be seen to remove, for a column of size 1.
    pub residual: f64,
    /// Whether the step frees or fixes any parameter.
    pub changes_face: bool,
    /// A bound on the distance to the optimum, where the step is no estimate of that.
    pub error: Option<f64>,
}

/// Makes a Hessian fresh, and gives it the entries among some parameters.
pub type Supply<'a> = dyn Fn(&mut Hessian, Local<'_>, &[usize]) + 'a;

/// The problem around one point.
#[derive(Clone, Copy)]
pub struct Local<'a> {
    pub terms: &'a Terms,
    pub point: &'a Point,
    pub lambda: f64,
    /// The columns that may move, in increasing order. They include every one that has a non-zero parameter.
    pub working: &'a [usize],
    pub control: &'a Control,
}

impl Local<'_> {
    #[inline(always)]
    pub fn term(self, parameter: usize) -> Term {
        self.terms.of_parameter(parameter, self.lambda)
    }

    pub fn parameters(self) -> impl Iterator<Item = usize> {
        self.working.iter().flat_map(move |&column| self.terms.parameters(column))
    }

    pub fn require(self, hessian: &mut Hessian, supply: &Supply<'_>, needed: &[usize]) {
        if hessian.is_stale || needed.iter().any(|&i| !hessian.has(i)) {
            supply(hessian, self, needed);
        }
    }

    pub fn norm(self, column: usize) -> f64 {
        self.point.theta[self.terms.parameters(column)].iter().map(|x| x * x).sum::<f64>().sqrt()
    }

    #[inline(always)]
    pub fn is_zero(self, column: usize) -> bool {
        self.point.theta[self.terms.parameters(column)].iter().all(|&x| x == 0.0)
    }

    /// A quick test that passes most of the columns that have no slope and no violation, and no other.
    #[inline(always)]
    fn is_far(self, column: usize) -> bool {
        let (gradient, l1) = (&self.point.gradient, self.lambda * self.terms.l1[column]);
        gradient[self.terms.parameters(column)].iter().map(|g| g * g).sum::<f64>() < l1 * l1
            && self.is_zero(column)
    }

    /// The working columns that fail that test.
    pub fn candidates(self) -> Vec<usize> {
        let (Point { theta, gradient, .. }, l1) = (self.point, &self.terms.l1);
        if self.working.len() < gradient.len() {
            return self.working.iter().copied().filter(|&j| !self.is_far(j)).collect();
        }
        // With one output and all the columns, a run of them is passed at once.
        let mut found = Vec::new();
        vectorised(
            #[inline(always)]
            || {
                for run in blocks(0..l1.len(), SCANNED_RUN) {
                    let columns =
                        theta[run.clone()].iter().zip(&gradient[run.clone()]).zip(&l1[run.clone()]);
                    if !columns.fold(true, |all, ((&x, g), l1)| {
                        all & (x == 0.0) & (g.abs() < self.lambda * l1)
                    }) {
                        found.extend(run.filter(|&j| !self.is_far(j)));
                    }
                }
            },
        );
        found
    }

    /// For a column whose parameters are zero, the rate beyond rounding at which the objective falls as it enters.
    #[inline(always)]
    pub fn violation(self, column: usize) -> f64 {
        let (term, gradient) = (
            self.terms.of_column(column, self.lambda),
            &self.point.gradient[self.terms.parameters(column)],
        );
        let pulls = gradient.iter().map(|&g| {
            if (g < 0.0 && term.upper > 0.0) | (g > 0.0 && term.lower < 0.0) {
                g.abs()
            } else {
                0.0
            }
        });
        let pull = if self.terms.is_grouped {
            pulls.map(|x| x * x).sum::<f64>().sqrt()
        } else {
            pulls.fold(0.0, f64::max)
        };
        pull - term.l1 - self.terms.noise(term)
    }

    /// The rate at which the objective falls as a fixed parameter is freed, with its group if it has one.
    #[inline(always)]
    pub fn entry_rate(self, parameter: usize) -> f64 {
        if self.terms.is_grouped {
            return self.violation(self.terms.column_of(parameter));
        }
        self.term(parameter).descent(self.point.theta[parameter], self.point.gradient[parameter]).1
    }

    /// The changes that `moves` make in the loss, to first order, and in the penalty. No difference cancels.
    pub fn changes(self, moves: &[(usize, f64)]) -> (f64, f64) {
        let (Point { theta, gradient, .. }, terms) = (self.point, self.terms);
        let of_column = |moves: &[(usize, f64)]| {
            let (column, term) = (terms.column_of(moves[0].0), self.term(moves[0].0));
            let squares: f64 =
                moves.iter().map(|&(i, new)| (new - theta[i]) * (new + theta[i])).sum();
            let absolute = if terms.is_grouped {
                let value = |i: usize| {
                    moves.iter().find(|(moved, _)| *moved == i).map_or(theta[i], |&(_, new)| new)
                };
                let norm = terms.parameters(column).map(|i| value(i).powi(2)).sum::<f64>().sqrt();
                squares / (norm + self.norm(column)).max(f64::MIN_POSITIVE)
            } else {
                moves.iter().map(|&(i, new)| new.abs() - theta[i].abs()).sum()
            };
            term.l1 * absolute + term.l2 * squares / 2.0
        };
        let columns = moves.chunk_by(|a, b| terms.column_of(a.0) == terms.column_of(b.0));
        (
            moves.iter().map(|&(i, new)| gradient[i] * (new - theta[i])).sum(),
            columns.map(of_column).sum(),
        )
    }
}

/// Keeps the worst violators, worst first, where so many parameters or groups are `free`.
pub fn keep_worst(violators: &mut Vec<(usize, f64)>, free: usize) {
    // In single precision duplicated columns tie, so that the first of them is chosen and not one by rounding.
    let scale = violators.iter().map(|violator| violator.1).fold(f64::MIN_POSITIVE, f64::max);
    violators.sort_by(|a, b| ((b.1 / scale) as f32).total_cmp(&((a.1 / scale) as f32)));
    violators.truncate(MOST_ENTERING.0.max(free / MOST_ENTERING.1));
}
