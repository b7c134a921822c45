//! What each method costs. Time is counted in the operations that a large matrix product does in it.

use super::Aim;
use crate::data::summary::{Form, Summary};
use crate::design::Design;
use crate::design::operator::VECTOR_PRODUCT_COST;
use crate::family::Family;
use crate::solve::problem::Problem;

/// Up to this order a decomposition takes a few seconds, and is always tried first.
pub const DIRECT_ORDER: usize = 2500;
/// Past this order sparse data are never decomposed.
pub const MAX_SPARSE_ORDER: usize = 8000;
/// Past so many cells, sparse rows are not copied to a dense matrix.
pub const MAX_DENSIFIED_CELLS: usize = 20_000_000;
/// Up to so many cells, extra passes for the last digits cost nothing that anyone would notice.
pub const SMALL_CELLS: usize = 100_000;
/// Up to so many rows for each column, the rows are decomposed themselves, and not their factor.
pub const MAX_SVD_ASPECT: usize = 4;
/// From this order on, a triangular factor costs far more than passes over the rows.
pub const LARGE_ORDER: usize = 400;
/// Below it, refinement is cheaper than a factor up to `order / 8` rows for each column.
const ORDER_PER_ASPECT: usize = 8;

/// A factorisation's operations over its order cubed, for one penalty, a path and a spectrum. The
/// first row counts them as the progress bar does; the second is their time.
const FACTORISATION_WORK: [f64; 3] = [0.7, 1.5, 10.0];
const FACTORISATION_TIME: [f64; 3] = [0.7, 3.0, 15.0];
/// The square matrices that an eigendecomposition holds besides its input.
const SPECTRUM_WORKSPACE: f64 = 5.0;
/// The operations for each entry of the matrix, in finding a solution and in scoring it.
const SOLUTION_WORK: f64 = 8.0;
/// A triangular factor takes so many times the operations of cross-products.
const FACTOR_PASS_WORK: f64 = 3.0;
/// The penalties whose products leave-one-out takes for each of many responses.
const SHRINKAGE_RANK: usize = 16;
/// The copies of a path's coefficients that exist at once, for each method.
const DIRECT_COPIES: f64 = 3.0;
const KRYLOV_COPIES: f64 = 6.0;
const NEWTON_COPIES: f64 = 5.0;
/// An elastic net with more free slopes than this iterates without a factor, where its squared term allows.
pub const FACTORED_FACE: usize = 1200;
/// The vectors as long as the parameters that an active set holds.
const ACTIVE_SET_VECTORS: usize = 10;
/// The time of a likelihood and its gradient, for one row and output.
const LOSS_TIME: usize = 100;
/// The time of an active set's step, for each entry of its Hessian. It waits on memory.
const STEP_TIME: f64 = 30.0;
/// Eigenvectors pay from so many responses, and from one for so many dimensions.
const MANY_RESPONSES: (usize, usize) = (8, 40);
/// The coefficients of many responses that are solved for at once.
const BATCH_COEFFICIENTS: usize = 5_000_000;

/// The iterations that conjugate gradients typically take.
pub const TYPICAL_ITERATIONS: f64 = 100.0;
/// In an iteration on sparse data, the vectors of a column cost as much as so many non-zeros.
const COLUMN_COST: usize = 10;
/// The time for each cell to centre it in a copy.
const COPY_TIME: usize = 60;
/// For each direction of a projection, the time for each cell of a pass, for each entry of the
/// preconditioner, and for each unknown in keeping the subspace.
const PASS_TIME: f64 = 5.0;
const PRECONDITIONER_TIME: f64 = 3.0;
const SUBSPACE_TIME: f64 = 4000.0;
/// What each dimension that the subspace already has adds to the last of those.
const DIMENSION_TIME: f64 = 120.0;
/// The dimensions that a response's path typically takes, on data that are so many times wider than tall
/// and on other data.
const WIDE_DIMENSIONS: (usize, f64) = (4, 35.0);
const TYPICAL_DIMENSIONS: f64 = 120.0;
/// The square of the steps is so many times the columns for each row.
const STEPS_PER_ASPECT: usize = 2;
/// After so many steps the preconditioner is as close as the splits' scales allow.
const MAX_PRECONDITIONER_STEPS: usize = 7;

/// From so many multiplications in a pass, the penalties far below the best take noticeable time.
pub const COSTLY_PASS: usize = 100_000;
/// The greatest order of a Hessian that is factored for each group of penalties. Its diagonal blocks
/// may be twice that.
const MAX_HESSIAN_ORDER: usize = 3000;
/// With several outputs a full Hessian takes a Gram matrix for each pair, which on a path pays up to
/// this order.
const MAX_COUPLED_ORDER: usize = 500;
/// A Hessian up to this order is always worth factoring. A larger one is if its order cubed is
/// within `HESSIAN_PASSES` times the cells of a pass, which is some hundreds of passes in time.
const SMALL_HESSIAN_ORDER: usize = 500;
const HESSIAN_PASSES: f64 = 2e4;

/// The sizes of a problem.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub rows: usize,
    pub predictors: usize,
    pub responses: usize,
    /// For sparse predictors.
    pub non_zeros: Option<usize>,
    pub is_wide: bool,
}

impl Size {
    pub fn of(problem: &Problem<'_>) -> Self {
        let (rows, ncols) = match (&problem.data, &problem.summary) {
            (Some(data), _) => (data.rows.len(), data.ncols()),
            (None, Some(summary)) => (summary.moments.count, summary.moments.columns.len()),
            (None, None) => unreachable!("a problem has rows or their summary"),
        };
        let (data, predictors) = (problem.data.as_ref(), problem.model.predictors());
        Self {
            rows,
            predictors,
            responses: ncols - predictors,
            non_zeros: data.and_then(|data| data.x.as_sparse()).map(|x| x.values.len()),
            is_wide: problem.model.is_wide(rows),
        }
    }

    pub fn is_sparse(self) -> bool {
        self.non_zeros.is_some()
    }

    pub fn cells(self) -> usize {
        self.rows * self.predictors
    }

    /// The order of the matrix that a direct solver decomposes.
    pub fn order(self) -> usize {
        if self.is_wide { self.rows } else { self.predictors + self.responses }
    }

    /// The numbers in a matrix of that order.
    pub fn square(self) -> f64 {
        (self.order() as f64).powi(2)
    }

    pub fn has_many_responses(self) -> bool {
        self.responses >= MANY_RESPONSES.0.max(self.rows.min(self.predictors) / MANY_RESPONSES.1)
    }

    /// How many penalties least squares solves together.
    pub fn batch_size(self) -> usize {
        match self.responses {
            0 | 1 => usize::MAX,
            responses => (BATCH_COEFFICIENTS / (self.predictors * responses).max(1)).max(1),
        }
    }

    /// One pass that forms a summary, or the kernel. Sparse data make it negligible.
    pub fn pass_work(self, form: Form) -> f64 {
        let each = if form == Form::Factor && !self.is_wide { FACTOR_PASS_WORK } else { 1.0 };
        if self.is_sparse() {
            0.0
        } else {
            each * (self.rows * (self.predictors + self.responses)) as f64 * self.order() as f64
        }
    }

    fn iteration_time(self) -> f64 {
        let stored = self.non_zeros.map(|count| count + self.rows + COLUMN_COST * self.predictors);
        (VECTOR_PRODUCT_COST * stored.unwrap_or(self.cells())) as f64
    }

    /// The iterations of conjugate gradients that take as long as one direct solve of a path.
    pub fn iterations_per_direct(self) -> f64 {
        let factorisation = of_aim(FACTORISATION_WORK, Aim::Path) * (self.order() as f64).powi(3);
        (self.pass_work(Form::Cross) + factorisation) / self.iteration_time()
    }

    /// The work of factorising one training set, and of solving it at so many `penalties`.
    pub fn set_work(self, aim: Aim, penalties: usize) -> f64 {
        let order = if self.is_wide { self.rows } else { self.predictors } as f64;
        let solutions =
            if self.has_many_responses() { self.responses } else { self.responses * penalties };
        of_aim(FACTORISATION_WORK, aim) * order.powi(3)
            + SOLUTION_WORK * order * order * solutions as f64
    }

    /// The numbers in so many square `matrices`, and in the coefficients at so many `penalties`.
    pub fn direct_memory(self, aim: Aim, matrices: usize, penalties: usize) -> f64 {
        let workspace = if aim == Aim::Spectrum { SPECTRUM_WORKSPACE } else { 0.0 };
        (matrices as f64 + workspace) * self.square() + DIRECT_COPIES * self.coefficients(penalties)
    }

    pub fn krylov_memory(self, penalties: usize) -> f64 {
        KRYLOV_COPIES * self.coefficients(penalties)
    }

    /// For so many `models`. The solver's own vectors are counted once their length is known.
    pub fn newton_memory(self, models: usize) -> f64 {
        NEWTON_COPIES * self.predictors as f64 * models as f64
    }

    /// For so many training `sets` and `penalties`. The factors are counted as they grow.
    pub fn active_set_memory(self, outputs: usize, sets: usize, penalties: usize) -> f64 {
        let each = self.rows * (1 + outputs) + ACTIVE_SET_VECTORS * self.predictors * outputs;
        (sets * each) as f64 + DIRECT_COPIES * (self.predictors * outputs) as f64 * penalties as f64
    }

    /// The work of the leave-one-out formula: `U`, and two products with it for each penalty.
    pub fn leave_one_out_work(self, penalties: usize) -> f64 {
        let order = self.rows.min(self.predictors);
        let each =
            if self.has_many_responses() { SHRINKAGE_RANK.min(penalties) } else { penalties };
        // A search takes a second, smaller batch.
        (2 * self.rows * order) as f64
            * (2 * order + penalties + 3 * self.responses * each / 2) as f64
    }

    fn coefficients(self, penalties: usize) -> f64 {
        (self.predictors * self.responses) as f64 * penalties as f64
    }

    /// The time to factorise a dense training set of so many `rows`, with a pass of its own if it `reads_rows`.
    pub fn split_time(self, rows: usize, reads_rows: bool, aim: Aim) -> f64 {
        let pass =
            if reads_rows { (self.cells() * (self.order() + COPY_TIME)) as f64 } else { 0.0 };
        pass + of_aim(FACTORISATION_TIME, aim) * (rows.min(self.predictors) as f64).powi(3)
    }

    /// The time that one more dimension of a split's subspace takes.
    pub fn direction_time(self) -> f64 {
        PASS_TIME * self.cells() as f64
            + PRECONDITIONER_TIME * self.preconditioner_steps() as f64 * self.square()
            + SUBSPACE_TIME * self.order() as f64
    }

    /// The time to adapt a preconditioner to a training set that lacks so many `rows`.
    pub fn downdate_time(self, rows: usize) -> f64 {
        let (lacking, order) = (rows as f64, self.order() as f64);
        let product = if self.is_wide { 0.0 } else { lacking * order * (2.0 * order + lacking) };
        product + lacking * lacking * (order + lacking / 3.0)
    }

    /// The dimensions that a subspace reaches in this `time`.
    pub fn dimensions_within(self, time: f64) -> f64 {
        let (first, growth) = (self.direction_time(), DIMENSION_TIME * self.order() as f64);
        ((first * first + 2.0 * growth * time).sqrt() - first) / growth
    }

    /// The wider the data, the more a better preconditioner is worth beside a pass.
    pub fn preconditioner_steps(self) -> usize {
        ((STEPS_PER_ASPECT * self.predictors / self.rows).isqrt())
            .clamp(1, MAX_PRECONDITIONER_STEPS)
    }

    pub fn typical_dimensions(self) -> f64 {
        let (aspect, few) = WIDE_DIMENSIONS;
        self.responses as f64
            * if self.predictors >= aspect * self.rows { few } else { TYPICAL_DIMENSIONS }
    }
}

fn of_aim([one, path, spectrum]: [f64; 3], aim: Aim) -> f64 {
    match aim {
        Aim::OnePenalty(_) => one,
        Aim::Path => path,
        Aim::Spectrum => spectrum,
    }
}

/// Whether going back to the summarised rows could be cheaper than summarising them again as a factor.
pub fn are_rows_useful(summary: &Summary) -> bool {
    let order = summary.moments.columns.len();
    let aspect = (order / ORDER_PER_ASPECT).max(MAX_SVD_ASPECT);
    match summary.form {
        Form::Diagonal => true,
        Form::Cross => order >= LARGE_ORDER || summary.moments.count <= aspect * order,
        Form::Factor => false,
    }
}

/// Whether a matrix of this order is worth factoring, where a pass reads so many `cells`.
pub fn factorisation_pays(order: usize, cells: usize) -> bool {
    order <= SMALL_HESSIAN_ORDER || (order as f64).powi(3) <= HESSIAN_PASSES * cells as f64
}

/// The passes over a design that take as long as forming and factoring a Hessian of this order.
pub fn renewal_passes(design: &dyn Design, outputs: usize, order: usize) -> f64 {
    let (rows, stored) = (design.nrows() as f64, design.stored_per_row());
    let pass = rows * outputs as f64 * (PASS_TIME * stored as f64 + LOSS_TIME as f64);
    let gram = rows * (if outputs > 1 { order } else { order.min(stored) } as f64).powi(2);
    1.0 + (gram + FACTORISATION_TIME[0] * (order as f64).powi(3))
        / (pass + STEP_TIME * (order * order) as f64)
}

/// How much of the Hessian Newton's method forms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HessianForm {
    Full,
    /// Without the terms between different outputs, or between the rows of a sparse design.
    Blocks,
    Diagonal,
}

impl HessianForm {
    /// `is_path` says that several penalties are wanted, and that each penalises every slope.
    pub fn affordable(design: &dyn Design, family: &dyn Family, is_path: bool) -> Self {
        let (dimension, outputs) = (design.ncols(), family.outputs());
        // The terms between rows are dense, however the design is stored.
        let is_exact = family.is_rowwise()
            || design.as_matrix().is_some()
            || design.nrows() * dimension <= MAX_DENSIFIED_CELLS;
        let pays = |order: usize| {
            factorisation_pays(order, design.nrows() * design.stored_per_row() * outputs)
        };
        let most = if outputs > 1 && is_path { MAX_COUPLED_ORDER } else { MAX_HESSIAN_ORDER };
        if is_exact && dimension * outputs <= most && pays(dimension * outputs) {
            Self::Full
        } else if dimension <= 2 * MAX_HESSIAN_ORDER && pays(dimension) {
            Self::Blocks
        } else {
            Self::Diagonal
        }
    }

    /// The numbers in one Hessian.
    pub fn size(self, dimension: usize, outputs: usize) -> usize {
        match self {
            Self::Full => (dimension * outputs).pow(2),
            Self::Blocks => dimension * dimension * (outputs + 1),
            Self::Diagonal => dimension * outputs,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Full => "full hessian",
            Self::Blocks => "block hessian",
            Self::Diagonal => "diagonal hessian",
        }
    }
}
