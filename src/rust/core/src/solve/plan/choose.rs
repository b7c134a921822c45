//! The rules by which a plan is made.

use super::cost::{
    DIRECT_ORDER, MAX_DENSIFIED_CELLS, MAX_SPARSE_ORDER, SMALL_CELLS, Size, TYPICAL_ITERATIONS,
    factorisation_pays,
};
use super::{Aim, Components, Goal, Method, Plan, ProjectionPlan, Route, RowSvd};
use crate::data::split::{LARGE_SHARE, Resampling};
use crate::data::summary::Form;
use crate::data::summary::tree::has_leaf_each;
use crate::penalty::elastic_net::ElasticNet;
use crate::penalty::path::Grid;
use crate::solve::problem::{Forced, Problem};
use crate::solve::solver::Capacity;

/// The iterations that a penalty may take where nothing follows: one that the caller gave, and one
/// of the engine's own choosing, at which a search can end.
const GIVEN_ITERATIONS: usize = 50_000;
const CHOSEN_ITERATIONS: usize = 3000;
/// A factorisation that costs more iterations than this is no fallback.
const MAX_FALLBACK_ITERATIONS: f64 = 5000.0;
/// Sparse iterations are cheap, and get at least so many before a fallback.
const LEAST_SPARSE_ITERATIONS: f64 = 1000.0;
/// How many times more a triangular factor and its SVD cost than the normal equations.
const SVD_COST_RATIO: f64 = 20.0;
/// Above this order, principal components cost enough to be avoided where they are not needed.
const EXPENSIVE_COMPONENTS: usize = 300;

/// From this order, REML tries a reduction to band form, which takes a third as long as eigenvectors.
const BAND_REML_ORDER: usize = 500;

/// Up to so many columns for each row, the components are hardly fewer than the columns.
const NEARLY_SQUARE: usize = 2;
/// Sparse splits iterate from this order on, since they would be decomposed many times.
const SPARSE_SPLITS_ORDER: usize = 1000;
/// A subspace is given up on once it has cost a factorisation, and has so many times the typical dimensions.
const PROJECTION_ALLOWANCE: f64 = 2.0;
/// From so many rows, a split's own components cost more than the passes that they save.
const SHARED_COMPONENTS: usize = 250;

/// A bar that ends a little short of its end is better than one that outruns it.
const WORK_MARGIN: f64 = 1.1;
/// For the progress count, a training set's factor costs as much as so many square blocks of rows.
const MERGES: f64 = 4.0;

/// The square matrices that a fit holds, and that each split in progress adds.
const FIT_MATRICES: usize = 3;
const SPLIT_MATRICES: usize = 3;
/// The numbers that the splits in progress may hold; and what a sparse one holds for each non-zero.
const WORKERS_BUDGET: f64 = 5e8;
const NUMBERS_PER_NON_ZERO: usize = 12;
/// Cached training sets may hold as much as the data, or this many numbers, or be this many.
const LEAST_CACHE: (f64, usize) = (1e7, 10);
/// Training sets that share the rows hold little else, and so many of them are cached.
const CACHED_SETS: usize = 100;
/// Up to this order, the summaries of an elastic net cost less than its passes over the rows would.
const SUMMARISED_ORDER: usize = 1200;

impl Plan {
    pub fn new(problem: &Problem<'_>, goal: Goal<'_>) -> Self {
        let (grid, resamplings) = match goal {
            Goal::Splits { grid, resamplings } => (Some(grid), resamplings),
            Goal::Fit(grid)
            | Goal::LeaveOneOut(grid)
            | Goal::Criterion(grid)
            | Goal::Reml(grid) => (Some(grid), &[][..]),
            Goal::Inference => (None, &[][..]),
        };
        let splits = resamplings.iter().map(|resampling| resampling.splits.len()).sum();
        let planner = Planner { problem, size: Size::of(problem), goal, grid, resamplings, splits };
        Self { routes: planner.routes(), is_open_ended: planner.is_open_ended() }
    }
}

struct Planner<'a> {
    problem: &'a Problem<'a>,
    size: Size,
    goal: Goal<'a>,
    grid: Option<&'a Grid>,
    resamplings: &'a [Resampling],
    /// In all the resamplings.
    splits: usize,
}

impl Planner<'_> {
    fn is_forced(&self, forced: Forced) -> bool {
        self.problem.forced == Some(forced)
    }

    fn is_open_ended(&self) -> bool {
        self.grid.is_some_and(Grid::is_open_ended)
    }

    /// Whether every training set is near enough to all the rows to adapt their factorisations.
    fn are_splits_like_all_rows(&self) -> bool {
        let least = if self.is_forced(Forced::Projection) { 0.0 } else { LARGE_SHARE };
        let is_like = |resampling: &Resampling| {
            !resampling.has_repeats() && resampling.least_share() >= least
        };
        self.resamplings.iter().all(is_like)
    }

    fn penalties(&self) -> usize {
        self.grid.map_or(self.size.order(), Grid::count)
    }

    fn routes(&self) -> Vec<Route> {
        if self.problem.source.is_some() {
            return vec![self.route(Method::ChunkedNewton, Form::Factor)];
        }
        if let Some(net) = self.problem.model.penalty.as_elastic_net() {
            return self.active_set(net);
        }
        if !self.problem.family.is_least_squares() || self.is_forced(Forced::Newton) {
            return self.factorising(Method::Newton(self.components()));
        }
        let direct = self.factorising(Method::Direct);
        let is_large = self.size.order() >= BAND_REML_ORDER && self.size.responses == 1;
        if matches!(self.goal, Goal::Reml(Grid::Default { .. }))
            && is_large
            && self.problem.forced.is_none()
        {
            return [vec![Route { aim: Aim::Path, work: None, ..direct[0] }], direct].concat();
        }
        let needs_spectrum = !matches!(self.goal, Goal::Fit(_) | Goal::Splits { .. })
            || matches!(self.grid, Some(Grid::DegreesOfFreedom(_)));
        let may_iterate = self.problem.forced.is_none() || self.is_forced(Forced::Iterative);
        if needs_spectrum || !may_iterate || self.problem.data.is_none() {
            return direct;
        }
        let size = self.size;
        // A dense default path reaches too far down for iteration to win.
        let is_square = size.rows.max(size.predictors) <= NEARLY_SQUARE * size.order();
        let has_thin_splits = size.is_sparse() && self.splits > 0 && (size.is_wide || is_square);
        let is_cheaper = size.rows.min(size.predictors)
            > if has_thin_splits { SPARSE_SPLITS_ORDER } else { DIRECT_ORDER }
            && (size.is_sparse() || !matches!(self.grid, Some(Grid::Default { .. })))
            && size.iterations_per_direct() >= TYPICAL_ITERATIONS * size.responses as f64;
        let is_dense_copy_large = size.is_sparse() && size.cells() > MAX_DENSIFIED_CELLS;
        if is_cheaper {
            self.iterating(1.0, direct)
        } else if self.is_forced(Forced::Iterative)
            || (is_dense_copy_large && self.first_form() == Form::Factor)
        {
            self.iterating(SVD_COST_RATIO, direct)
        } else if is_dense_copy_large {
            let cross_products = Route { row_svd: RowSvd::Never, ..direct[0] };
            [vec![cross_products], self.iterating(SVD_COST_RATIO, direct)].concat()
        } else {
            direct
        }
    }

    /// The rows cost a few passes for each penalty, so summaries serve least squares unless they are large.
    fn active_set(&self, net: &ElasticNet) -> Vec<Route> {
        let (size, problem) = (self.size, self.problem);
        // Groups have no bound on the error of cross-products.
        let is_grouped = net.is_grouped && size.responses > 1;
        let is_large =
            size.is_wide || size.order() > SUMMARISED_ORDER || (is_grouped && size.is_sparse());
        let is_forced =
            [Forced::Newton, Forced::Iterative].iter().any(|&forced| self.is_forced(forced));
        if !problem.family.is_least_squares() || (problem.data.is_some() && (is_large || is_forced))
        {
            return vec![self.route(Method::ActiveSet { reads_rows: true }, Form::Diagonal)];
        }
        let mut routes = self.factorising(Method::ActiveSet { reads_rows: false });
        if is_grouped {
            routes.drain(..routes.len() - 1);
        }
        routes
    }

    /// Cross-products where they may do, and then a triangular factor.
    fn factorising(&self, method: Method) -> Vec<Route> {
        let first = self.route(method, self.first_form());
        let is_surest = first.tall_form == Form::Factor && self.problem.summary.is_none();
        if is_surest || self.problem.data.is_none() {
            return vec![first];
        }
        vec![first, Route { reuses_summary: false, ..self.route(method, Form::Factor) }]
    }

    /// Conjugate gradients for as long as the `fallback` would take, which is `ratio` times the
    /// normal equations; or, where that is too long, with no fallback.
    fn iterating(&self, ratio: f64, mut fallback: Vec<Route>) -> Vec<Route> {
        let budget = ratio * self.size.iterations_per_direct();
        if budget >= MAX_FALLBACK_ITERATIONS
            || fallback[0].is_too_large
            || self.is_forced(Forced::Iterative)
        {
            fallback.clear();
        }
        let iterations = match fallback.is_empty() {
            false if self.size.is_sparse() => budget.max(LEAST_SPARSE_ITERATIONS) as usize,
            false => budget as usize,
            true if self.is_open_ended() => CHOSEN_ITERATIONS,
            true => GIVEN_ITERATIONS,
        };
        [vec![self.route(Method::Krylov { iterations }, self.first_form())], fallback].concat()
    }

    fn first_form(&self) -> Form {
        // Projecting unpenalised columns out of cross-products would square their condition too.
        let needs_factor = (self.problem.discards_rows && !self.size.is_sparse())
            || self.problem.model.penalty.has_unpenalised()
            || self.is_forced(Forced::Factor)
            || self.row_svd() == RowSvd::Always;
        if needs_factor { Form::Factor } else { Form::Cross }
    }

    /// Inference on small data takes the most accurate route, since the last digits cost nothing.
    fn is_small_inference(&self) -> bool {
        matches!(self.goal, Goal::Inference)
            && self.problem.data.is_some()
            && self.size.cells() <= SMALL_CELLS
    }

    fn row_svd(&self) -> RowSvd {
        let is_always = self.is_forced(Forced::Svd) || self.is_small_inference();
        if is_always { RowSvd::Always } else { RowSvd::IfNeeded }
    }

    fn is_penalised_path(&self) -> bool {
        self.penalties() > 1
            && !self.problem.model.penalty.has_unpenalised()
            && !self.grid.is_some_and(Grid::has_zero)
    }

    fn components(&self) -> Components {
        let (size, order) = (self.size, self.size.order());
        // Leave-one-out and REML need the Hessian, whatever it costs.
        let may_iterate =
            self.is_penalised_path() && !matches!(self.goal, Goal::LeaveOneOut(_) | Goal::Reml(_));
        let is_thin =
            may_iterate && size.non_zeros.is_some_and(|count| !factorisation_pays(order, count));
        let are_expensive = order > EXPENSIVE_COMPONENTS;
        let is_nearly_square =
            !size.is_sparse() && size.predictors <= (NEARLY_SQUARE * size.rows).min(DIRECT_ORDER);
        let is_forced = [Forced::Eigen, Forced::Svd].iter().any(|&forced| self.is_forced(forced));
        if order > DIRECT_ORDER || self.is_forced(Forced::Iterative) || (is_thin && !is_forced) {
            Components::Never
        } else if is_forced
            || (size.is_wide && !(are_expensive && is_nearly_square && self.is_penalised_path()))
        {
            Components::Always
        } else {
            Components::IfNeeded { are_expensive }
        }
    }

    /// For all the rows, and for a split.
    fn aims(&self, method: Method) -> (Aim, Aim) {
        let (penalties, batch_size) = (self.penalties(), self.size.batch_size());
        match self.goal {
            _ if self.is_forced(Forced::Eigen) || matches!(method, Method::Newton(_)) => {
                (Aim::Spectrum, Aim::Spectrum)
            }
            Goal::LeaveOneOut(_) | Goal::Criterion(_) | Goal::Reml(_) | Goal::Inference => {
                (Aim::Spectrum, Aim::Path)
            }
            // Eigenvectors serve many batches for the price of one.
            _ if penalties > batch_size => (Aim::Spectrum, Aim::Spectrum),
            Goal::Splits { .. } if penalties > 1 && self.size.has_many_responses() => {
                (Aim::Spectrum, Aim::Spectrum)
            }
            Goal::Fit(grid) | Goal::Splits { grid, .. } => match grid {
                _ if penalties == batch_size => (Aim::Spectrum, Aim::Path),
                Grid::DegreesOfFreedom(_) => (Aim::Spectrum, Aim::Path),
                Grid::Given(lambdas) if lambdas.len() == 1 => {
                    (Aim::OnePenalty(lambdas[0]), Aim::OnePenalty(lambdas[0]))
                }
                _ => (Aim::Path, Aim::Path),
            },
        }
    }

    fn route(&self, method: Method, tall_form: Form) -> Route {
        let (size, (aim, split_aim)) = (self.size, self.aims(method));
        let (capacity, projection) =
            (self.capacity(method), self.projection(method, tall_form, aim));
        // A fit that is solved again is wanted for its coefficients, so it holds them all.
        let batched = if self.problem.summary.is_some() { usize::MAX } else { size.batch_size() };
        let held = self.penalties().min(batched);
        let (work, memory) = match method {
            Method::Direct => {
                let (aim, matrices) = if self.splits == 0 {
                    (aim, FIT_MATRICES)
                } else {
                    (split_aim, self.matrices(capacity))
                };
                let work = projection.is_none().then(|| self.direct_work(aim, tall_form));
                (work, size.direct_memory(aim, matrices, held))
            }
            Method::Krylov { .. } => (None, size.krylov_memory(held)),
            Method::ActiveSet { reads_rows: false } => (
                None,
                size.direct_memory(
                    Aim::Path,
                    self.matrices(capacity) + 2 * capacity.cached,
                    self.penalties(),
                ),
            ),
            Method::ActiveSet { reads_rows: true } => (
                None,
                size.active_set_memory(
                    self.problem.reported_outputs(),
                    capacity.cached + 1,
                    self.penalties(),
                ),
            ),
            Method::Newton(_) | Method::ChunkedNewton => {
                (None, size.newton_memory(self.problem.family.outputs() * self.penalties()))
            }
        };
        Route {
            method,
            tall_form,
            reuses_summary: !self.is_small_inference(),
            aim,
            split_aim,
            row_svd: self.row_svd(),
            shares_components: size.is_wide
                && self.is_penalised_path()
                && self.problem.model.intercept
                && self.are_splits_like_all_rows()
                && (size.rows >= SHARED_COMPONENTS || self.is_forced(Forced::Projection)),
            has_many_responses: size.has_many_responses(),
            is_penalised_path: self.is_penalised_path(),
            projection,
            batch_size: size.batch_size(),
            capacity,
            work,
            memory,
            is_too_large: method == Method::Direct
                && size.is_sparse()
                && size.order() > MAX_SPARSE_ORDER,
        }
    }

    fn direct_work(&self, aim: Aim, form: Form) -> f64 {
        let (size, sets, penalties) = (self.size, self.splits + 1, self.penalties());
        let passes = if size.is_wide { sets } else { self.resamplings.len().max(1) };
        let extra = match self.goal {
            Goal::LeaveOneOut(_) => size.leave_one_out_work(penalties),
            Goal::Splits { .. } if form == Form::Factor => {
                self.splits as f64 * MERGES * Size { rows: size.order(), ..size }.pass_work(form)
            }
            _ => 0.0,
        };
        WORK_MARGIN
            * (passes as f64 * size.pass_work(form)
                + sets as f64 * size.set_work(aim, penalties)
                + extra)
    }

    /// Each split in progress holds square matrices, or a copy of the sparse rows. The number that
    /// is cached does not grow with the splits.
    fn capacity(&self, method: Method) -> Capacity {
        let (size, (least_numbers, least_count)) = (self.size, LEAST_CACHE);
        let (each, cached) = match method {
            Method::Krylov { .. } => {
                ((NUMBERS_PER_NON_ZERO * size.non_zeros.unwrap_or(0)) as f64, 0)
            }
            Method::ActiveSet { reads_rows: true } => {
                (size.rows as f64, self.splits.min(CACHED_SETS))
            }
            _ => {
                let affordable = (size.cells() as f64).max(least_numbers) / size.square();
                (size.square(), (affordable as usize).max(least_count).min(self.splits))
            }
        };
        let workers = rayon::current_num_threads().min((WORKERS_BUDGET / each) as usize).max(1);
        Capacity { workers, cached }
    }

    /// The square matrices held at once: the fit's with its summary, the workers', and the trees'.
    fn matrices(&self, capacity: Capacity) -> usize {
        let Size { rows, predictors, is_wide, .. } = self.size;
        let leaves = if is_wide { 0 } else { 2 * rows / predictors.max(1) };
        let partitions = self.resamplings.iter().filter_map(Resampling::partition).count();
        (FIT_MATRICES + 1)
            + SPLIT_MATRICES * capacity.workers.min(self.splits)
            + 2 * self.splits.min(partitions * leaves)
    }

    /// `None` unless a typical subspace costs less than a factorisation.
    fn projection(&self, method: Method, tall_form: Form, aim: Aim) -> Option<ProjectionPlan> {
        let (size, Problem { model, forced, .. }) = (self.size, self.problem);
        let Goal::Splits { resamplings: [first, ..], .. } = self.goal else { return None };
        let is_possible = method == Method::Direct
            && (tall_form == Form::Cross || size.is_wide)
            && aim == Aim::Path
            && !size.is_sparse()
            && self.are_splits_like_all_rows()
            && !model.penalty.has_unpenalised();
        let partition = first.partition().filter(|_| is_possible)?;
        let trained = first.splits.iter().map(|split| partition.count(&split.train));
        let rows = trained.sum::<usize>().div_ceil(first.splits.len());
        let reads_rows =
            size.is_wide || !has_leaf_each(partition.groups(), size.rows, size.order());
        let time = size.split_time(rows, reads_rows, aim)
            - size.downdate_time(size.rows.saturating_sub(rows));
        let dimensions = match forced {
            Some(Forced::Projection) => size.order(),
            None if time > size.typical_dimensions() * size.direction_time() => {
                size.dimensions_within(time).max(PROJECTION_ALLOWANCE * size.typical_dimensions())
                    as usize
            }
            _ => return None,
        };
        Some(ProjectionPlan {
            dimensions,
            steps: size.preconditioner_steps(),
            lacking: size.rows.saturating_sub(rows),
            ends_early: forced.is_none(),
        })
    }
}
