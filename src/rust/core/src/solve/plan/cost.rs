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
const LARGE_ORDER: usize = 400;
/// Below it, refinement is cheaper than a factor up to `order / 8` rows for each column.
const ORDER_PER_ASPECT: usize = 8;

/// A factorisation's operations over its order cubed, for one penalty, a path and a spectrum. The
/// first row counts them as the progress bar does; the second is their time.
const FACTORISATION_WORK: [f64; 3] = [0.7, 1.5, 10.0];
const FACTORISATION_TIME: [f64; 3] = [0.7, 3.0, 15.0];
/// The square matrices that an eigendecomposition holds besides its input.
const SPECTRUM_WORKSPACE: f64 = 5.0;
/// The operations for each coefficient and unit of order, in rotating a solution back.
const SOLUTION_WORK: f64 = 4.0;
/// The copies of a path's coefficients that exist at once, for each method.
const DIRECT_COPIES: f64 = 3.0;
const KRYLOV_COPIES: f64 = 6.0;
const NEWTON_COPIES: f64 = 5.0;
/// The coefficients of many responses that are solved for at once.
const BATCH_COEFFICIENTS: usize = 5_000_000;

/// The iterations that conjugate gradients typically take.
pub const TYPICAL_ITERATIONS: f64 = 100.0;
/// In an iteration on sparse data, the vectors of a column cost as much as so many non-zeros.
const COLUMN_COST: usize = 10;
/// The time for each cell to centre it in a copy, and to read it in place.
const COPY_TIME: usize = 60;
const READ_TIME: usize = 20;
/// In a lockstep, the time for each cell and run; and the rows that a column's vectors are worth.
const RUN_TIME: usize = 5;
const COLUMN_ROWS: usize = 100;
/// On uncorrelated columns a Golub–Kahan step multiplies the error by `√(short/long)`, by Marchenko
/// and Pastur's law. So the tolerance takes `STEPS.0 + STEPS.1 / ln(long/short)` steps.
const LOCKSTEP_STEPS: (f64, f64) = (4.0, 44.0);

/// Newton's method takes about so many passes for each model. A pass costs so many operations for
/// each stored number, and `LOSS_COST` for each row's loss.
const NEWTON_PASSES: f64 = 8.0;
const PASS_COST: usize = 4;
pub const LOSS_COST: usize = 40;
/// The greatest order of a Hessian that is factored for each group of penalties. Its diagonal blocks
/// may be twice that.
const MAX_HESSIAN_ORDER: usize = 3000;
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
    /// Whether the predictors are one matrix that products can read where it lies.
    is_in_place: bool,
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
            is_in_place: data.is_some_and(|data| data.as_matrix().is_some()),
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

    /// How many penalties least squares solves together.
    pub fn batch_size(self) -> usize {
        match self.responses {
            0 | 1 => usize::MAX,
            responses => (BATCH_COEFFICIENTS / (self.predictors * responses).max(1)).max(1),
        }
    }

    /// One pass that forms the cross-products, or the kernel. Sparse data make it negligible.
    fn pass_work(self) -> f64 {
        if self.is_sparse() { 0.0 } else { self.cells() as f64 * self.order() as f64 }
    }

    fn iteration_time(self) -> f64 {
        let stored = self.non_zeros.map(|count| count + self.rows + COLUMN_COST * self.predictors);
        (VECTOR_PRODUCT_COST * stored.unwrap_or(self.cells())) as f64
    }

    /// The iterations of conjugate gradients that take as long as one direct solve of a path.
    pub fn iterations_per_direct(self) -> f64 {
        let factorisation = of_aim(FACTORISATION_WORK, Aim::Path) * (self.order() as f64).powi(3);
        (self.pass_work() + factorisation) / self.iteration_time()
    }

    /// The work and memory of solving `sets` training sets directly, while holding so many square
    /// `matrices` and the coefficients at so many `penalties`.
    pub fn direct(self, aim: Aim, sets: usize, matrices: usize, penalties: usize) -> (f64, f64) {
        let (order, coefficients) = (self.order() as f64, self.coefficients(penalties));
        let passes = if self.is_wide { sets } else { 1 };
        let each =
            of_aim(FACTORISATION_WORK, aim) * order.powi(3) + SOLUTION_WORK * order * coefficients;
        let workspace = if aim == Aim::Spectrum { SPECTRUM_WORKSPACE } else { 0.0 };
        (
            passes as f64 * self.pass_work() + sets as f64 * each,
            (matrices as f64 + workspace) * self.square() + DIRECT_COPIES * coefficients,
        )
    }

    /// The same by conjugate gradients.
    pub fn krylov(self, sets: usize, penalties: usize) -> (f64, f64) {
        let iterations = (sets * self.responses) as f64 * TYPICAL_ITERATIONS;
        (iterations * self.iteration_time(), KRYLOV_COPIES * self.coefficients(penalties))
    }

    /// The same by Newton's method, for so many `models`. Its own vectors are counted once their
    /// length is known.
    pub fn newton(self, sets: usize, models: usize) -> (f64, f64) {
        let per_row = self.non_zeros.map_or(self.order(), |count| count / self.rows);
        let pass = (self.rows * (PASS_COST * per_row + LOSS_COST)) as f64;
        let coefficients = self.predictors as f64 * models as f64;
        ((sets * models) as f64 * NEWTON_PASSES * pass, NEWTON_COPIES * coefficients)
    }

    /// The work of the leave-one-out formula: `U`, and two products with it for each penalty.
    pub fn leave_one_out_work(self, penalties: usize) -> f64 {
        let order = self.rows.min(self.predictors);
        (3 * self.rows * order) as f64 * (order + (1 + self.responses) * penalties) as f64
    }

    fn coefficients(self, penalties: usize) -> f64 {
        (self.predictors * self.responses) as f64 * penalties as f64
    }

    /// The time to factorise a dense training set of so many `rows`.
    pub fn split_time(self, rows: usize, is_wide: bool, aim: Aim) -> f64 {
        let kernel = if is_wide { (self.cells() * (self.rows + COPY_TIME)) as f64 } else { 0.0 };
        kernel + of_aim(FACTORISATION_TIME, aim) * (rows.min(self.predictors) as f64).powi(3)
    }

    /// The time of one step of so many `runs` in lockstep.
    pub fn lockstep_time(self, runs: usize) -> f64 {
        let read = if self.is_in_place { READ_TIME } else { COPY_TIME };
        ((self.rows + COLUMN_ROWS) * self.predictors) as f64 * (read + RUN_TIME * runs) as f64
    }

    /// The steps that a training set of so many `rows` takes if its columns are uncorrelated.
    pub fn lockstep_steps(self, rows: usize) -> f64 {
        let aspect = rows.max(self.predictors) as f64 / rows.min(self.predictors) as f64;
        LOCKSTEP_STEPS.0 + LOCKSTEP_STEPS.1 / aspect.ln()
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

/// How much of the Hessian Newton's method forms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HessianForm {
    Full,
    /// Without the terms between different outputs, or between the rows of a sparse design.
    Blocks,
    Diagonal,
}

impl HessianForm {
    pub fn affordable(design: &dyn Design, family: &dyn Family) -> Self {
        let (dimension, outputs) = (design.ncols(), family.outputs());
        let is_exact = family.is_rowwise() || design.as_matrix().is_some();
        let pass = (design.nrows() * design.stored_per_row() * outputs) as f64;
        let pays = |order: usize| {
            order <= SMALL_HESSIAN_ORDER || (order as f64).powi(3) <= HESSIAN_PASSES * pass
        };
        if is_exact && dimension * outputs <= MAX_HESSIAN_ORDER && pays(dimension * outputs) {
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
            Self::Blocks => dimension * dimension * outputs,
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
