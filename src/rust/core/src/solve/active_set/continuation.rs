//! One training set's way down its penalties, from the null model, and the solutions that it has found.

use super::face::Moves;
use super::iteration::{Iteration, Status};
use crate::runtime::control::Control;
use std::collections::BTreeMap;

/// The least ratio between a penalty and the one that it starts from. Each applies down to the given share of the
/// top of the path, lowered where the penalties are uneven: far below that, the face has all but stopped changing.
const STRIDES: [(f64, f64); 2] = [(1e-4, 0.6), (1e-10, 0.2)];
/// From this share of the top, the next step is to `λ = 0`, if that is wanted.
const BEFORE_ZERO: f64 = 1e-5;

#[derive(Clone)]
pub struct Solution {
    /// In increasing order of the parameters.
    pub nonzeros: Moves,
    pub loss: f64,
    /// If the likelihood has no maximum, each predictor's part in that.
    pub separation: Option<Vec<f64>>,
}

pub struct Continuation {
    pub iteration: Iteration,
    /// By the bits of the penalty, which are ordered as it is. Infinity has the null model.
    solutions: BTreeMap<u64, Solution>,
    /// The least penalty that gives the null model; and that, or for ridge one that nearly does.
    pub null_lambda: f64,
    pub top: f64,
    pub evenness: f64,
    /// The penalty that was started from.
    pub origin: f64,
    /// The only columns that are near to having a slope, where those have been picked out.
    pub near: Option<Vec<usize>>,
}

impl Continuation {
    /// `intercepts` are those of the model without predictors.
    pub fn new(mut iteration: Iteration, intercepts: &[f64]) -> Self {
        let terms = &iteration.terms;
        let least =
            (0..terms.ncols() * terms.outputs).map(|i| (i, terms.of_parameter(i, 1.0).least()));
        let start: Moves = least
            .filter(|&(_, value)| value != 0.0)
            .chain(intercepts.iter().copied().enumerate())
            .collect();
        iteration.jump(&start);
        Self {
            evenness: iteration.terms.evenness(),
            iteration,
            solutions: BTreeMap::new(),
            null_lambda: f64::INFINITY,
            top: f64::INFINITY,
            origin: f64::INFINITY,
            near: None,
        }
    }

    /// A fresh way to the same penalty, from its present solution.
    pub fn again(&self, lambda: f64) -> Self {
        let mut again = Self::new(Iteration::new(self.iteration.terms.clone(), true), &[]);
        again.solutions.insert(
            lambda.abs().next_up().to_bits(),
            self.solution(lambda).expect("it was solved").clone(),
        );
        Self { top: self.top, ..again }
    }

    /// Takes the solution that `other` has found at this penalty.
    pub fn adopt(&mut self, other: &Self, lambda: f64) {
        self.solutions
            .extend(other.solution(lambda).map(|found| (lambda.abs().to_bits(), found.clone())));
    }

    /// Where the null model is separated, it stands for every penalty.
    pub fn solution(&self, lambda: f64) -> Option<&Solution> {
        let lambda = if lambda >= self.null_lambda { f64::INFINITY } else { lambda };
        self.solutions.get(&lambda.abs().to_bits())
    }

    /// Starts on the next penalty on the way through some decreasing ones; `false` once they are all solved.
    pub fn start_next(&mut self, lambdas: &[f64]) -> bool {
        // The solved ones nearly always lead, so a long path is not searched from its start each time.
        let from = lambdas.partition_point(|&lambda| lambda > self.iteration.lambda);
        let is_unsolved = |lambda: &&f64| self.solution(**lambda).is_none();
        let first = lambdas.first().filter(is_unsolved);
        let Some(&wanted) = first
            .or_else(|| lambdas[from..].iter().find(is_unsolved))
            .or_else(|| lambdas.iter().find(is_unsolved))
        else {
            return false;
        };
        let Some((&bits, nearest)) = self.solutions.range(wanted.abs().to_bits()..).next() else {
            self.iteration.start(f64::INFINITY, false);
            return true;
        };
        let (iteration, solved) = (&mut self.iteration, f64::from_bits(bits));
        self.origin = iteration.lambda;
        if iteration.status != Status::Converged
            || !(STRIDES[0].1 * wanted..=solved).contains(&self.origin)
        {
            iteration.jump(&nearest.nonzeros);
            self.origin = solved;
        }
        let from = self.origin.min(self.top);
        let top = self.top * self.evenness;
        let stride =
            STRIDES.iter().find(|(share, _)| from > share * top).map_or(0.0, |&(_, stride)| stride);
        let next = if wanted == 0.0 && from <= BEFORE_ZERO * top {
            0.0
        } else {
            wanted.max(stride * from)
        };
        self.origin = from.max(next);
        iteration.start(next, next != wanted);
        true
    }

    /// Keeps the solution of a penalty that has ended. The gradient must be known on every column.
    pub fn record(&mut self, working: &[usize], control: &Control) {
        let iteration = &self.iteration;
        let is_separated = iteration.status == Status::Separated;
        if iteration.lambda == f64::INFINITY {
            let null_lambda =
                iteration.terms.null_lambda(&iteration.point.theta, &iteration.point.gradient);
            self.null_lambda = if is_separated { 0.0 } else { null_lambda };
            self.top = if null_lambda.is_finite() {
                null_lambda
            } else {
                iteration.terms.ridge_lambdas().sum()
            };
        }
        if !iteration.is_rough {
            let (nonzeros, loss) = iteration.solution(working, control);
            self.solutions.insert(
                iteration.lambda.abs().to_bits(),
                Solution {
                    nonzeros,
                    loss,
                    separation: is_separated.then(|| iteration.last_effects()),
                },
            );
            control.count_models(1);
        }
    }
}
