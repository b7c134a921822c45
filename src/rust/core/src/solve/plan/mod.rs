//! The plan: which route solves a problem, what follows if it falls short, and what each will cost.
//! It is a value, made from the problem's sizes before any row is read.

mod choose;
pub mod cost;
pub mod job;

use super::attempt::{Attempt, Shortfall, Stop};
use super::problem::Problem;
use super::solver::Capacity;
use crate::data::split::Resampling;
use crate::data::summary::Form;
use crate::error::{Error, Result};
use crate::penalty::path::{Grid, PathEnd, SHORTENING};
use crate::runtime::control::Control;
use crate::runtime::memory::require;
use job::Job;

/// How often a default path is shortened before the solver's shortfall is reported as a failure.
const MAX_SHORTENINGS: i32 = 10;
/// The best penalty is often the last before the edge of a link's range, so there the path loses little at a time.
const EDGE_SHORTENING: f64 = 1.1;

/// What is wanted of a problem.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Fit(&'a Grid),
    Splits {
        grid: &'a Grid,
        resamplings: &'a [Resampling],
    },
    LeaveOneOut(&'a Grid),
    /// A criterion that needs only the spectrum.
    Criterion(&'a Grid),
    /// REML, which can do without it.
    Reml(&'a Grid),
    Inference,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Least squares by a factorisation of each training set.
    Direct,
    /// Least squares by conjugate gradients, for at most so many iterations.
    Krylov { iterations: usize },
    /// Any family, by Newton's method and L-BFGS.
    Newton(Components),
    /// A likelihood of one output, by the same iteration on sums over rows that are read in chunks.
    ChunkedNewton,
    /// The elastic net and bounds: any family from the rows, or least squares from summaries.
    ActiveSet { reads_rows: bool },
}

/// When Newton's method works on the principal components, in place of the columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Components {
    Always,
    /// Where the columns are dependent at the least penalty. If the components are expensive, a
    /// Cholesky factor is asked first.
    IfNeeded {
        are_expensive: bool,
    },
    Never,
}

/// What a direct solver will be asked for, which decides its factorisation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// A Cholesky factor.
    OnePenalty(f64),
    /// A reduction to band form.
    Path,
    /// Eigenvectors.
    Spectrum,
}

/// When a direct solver decomposes the rows themselves, in place of their cross-products.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowSvd {
    Always,
    /// Where the cross-products fall short.
    IfNeeded,
    /// A dense copy of the rows would be too large.
    Never,
}

/// How the splits are solved by projection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProjectionPlan {
    /// The most dimensions that a subspace may have.
    pub dimensions: usize,
    /// The Chebyshev steps in each application of the preconditioner.
    pub steps: usize,
    /// The rows that a training set lacks, on average.
    pub lacking: usize,
    /// Whether the default path may end once it is past its best.
    pub ends_early: bool,
}

/// One way to solve a problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Route {
    pub method: Method,
    /// How rows that outnumber the columns are summarised.
    pub tall_form: Form,
    /// Whether the problem's own summary, if it has one, spares a pass over the rows.
    pub reuses_summary: bool,
    /// For the fit to all the rows, and for each split.
    pub aim: Aim,
    pub split_aim: Aim,
    pub row_svd: RowSvd,
    /// Whether the splits of a wide likelihood adapt the components of all the rows, and do not find their own.
    pub shares_components: bool,
    /// Whether the responses are so many that what they share is best computed first.
    pub has_many_responses: bool,
    /// Whether several penalties are wanted, and each penalises every slope.
    pub is_penalised_path: bool,
    /// Tried before the splits are factorised.
    pub projection: Option<ProjectionPlan>,
    /// For least squares: the most penalties to solve at once, and the training sets to hold.
    pub batch_size: usize,
    pub capacity: Capacity,
    /// The estimated operations, which no iteration can foresee.
    pub work: Option<f64>,
    /// The numbers held at once, besides any cached training sets.
    pub memory: f64,
    /// Whether both sides of the data are too long for this route.
    pub is_too_large: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The first choice, and then each one's fallback.
    pub routes: Vec<Route>,
    /// Whether the engine chooses how far down the penalties go, and so may stop short.
    pub is_open_ended: bool,
}

impl Plan {
    /// Makes `attempt` by each route in turn, until one keeps the promised accuracy. Where an
    /// iteration has no fallback, a default path is shortened instead.
    pub fn run<'a, T>(
        &self,
        problem: &'a Problem<'a>,
        control: &'a Control,
        attempt: impl Fn(Job<'a>) -> Attempt<T>,
    ) -> Result<T> {
        let (mut position, mut shortenings, mut least_lambda) = (0, 0, 0.0);
        let mut least_reason = PathEnd::Budget;
        loop {
            let (route, is_last) = (self.routes[position], position + 1 == self.routes.len());
            if route.is_too_large {
                return Err(Error::TooLargeToDecompose);
            }
            require(route.memory);
            control.expect(route.work);
            let job = Job {
                problem,
                data: problem.data.clone(),
                route,
                has_direct_fallback: matches!(route.method, Method::Krylov { .. }) && !is_last,
                is_open_ended: self.is_open_ended,
                least_lambda,
                least_reason,
                control,
            };
            let has_direct_fallback = job.has_direct_fallback;
            match attempt(job) {
                Ok(value) => return Ok(value),
                Err(Stop::Failure(error)) => return Err(error),
                Err(Stop::Shortfall(shortfall)) => match shortfall {
                    Shortfall::IllConditioned if !is_last => position += 1,
                    Shortfall::Unconverged { .. } if has_direct_fallback => position += 1,
                    Shortfall::Unconverged { lambda }
                        if self.is_open_ended && shortenings < MAX_SHORTENINGS =>
                    {
                        shortenings += 1;
                        if problem.family.scale().has_edges && problem.source.is_some() {
                            least_reason = PathEnd::Edge;
                        }
                        least_lambda = lambda.max(least_lambda) * SHORTENING.powi(shortenings);
                    }
                    Shortfall::OnEdge { lambda }
                        if self.is_open_ended && shortenings < MAX_SHORTENINGS =>
                    {
                        (shortenings, least_reason) = (shortenings + 1, PathEnd::Edge);
                        least_lambda = lambda.max(least_lambda) * EDGE_SHORTENING.powi(shortenings);
                    }
                    _ => return Err(shortfall.into()),
                },
            }
        }
    }
}
