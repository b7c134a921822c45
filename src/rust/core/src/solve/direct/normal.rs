//! Solutions of the normal equations, each trusted by an error bound or refined against the rows.

use super::system::{RightHandSides, System, squared_norms};
use super::{Solution, TRUSTED_ERROR};
use crate::design::regression::Regression;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::{add_outer, project_out};
use crate::linalg::reduction::Reduction;
use crate::linalg::{scale_columns, select_columns};
use crate::penalty::layout::{PathIndex, PathLayout, add_at_each_penalty};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatMut};

/// The estimated relative error up to which refinement converges in a few steps.
const REFINABLE_ERROR: f64 = 0.05;
/// So many steps take that error to `REFINED_ERROR`.
const MAX_STEPS: usize = 8;
/// The estimated relative error at which refinement stops.
const REFINED_ERROR: f64 = 1e-10;
/// In a null space each step leaves new rounding noise, so the step itself must be nearly as small.
const NULL_SPACE_SHARE: f64 = 0.2;

pub struct NormalEquations {
    factored: Factored,
    pub sides: RightHandSides,
    /// An estimate of the matrix's least eigenvalue.
    pub least: f64,
    /// Its lower triangle, where that was to be kept.
    pub matrix: Option<Mat<f64>>,
    null: Option<NullSpace>,
}

/// Null vectors that were deflated to the greatest eigenvalue. No solution has a part along them.
struct NullSpace {
    vectors: Mat<f64>,
    /// Each right-hand side's squares along them: in the dual, what no penalty can fit.
    squares: Vec<f64>,
}

enum Factored {
    /// For one shift, with the trace of the inverse.
    Cholesky(Cholesky, f64),
    Band(Reduction),
}

impl NormalEquations {
    /// Prepares for any number of shifts.
    pub fn for_path(
        System { matrix, sides }: System,
        keeps_matrix: bool,
        control: &Control,
    ) -> Self {
        let kept = keeps_matrix.then(|| copy(matrix.as_ref()));
        let reduction = Reduction::new(matrix, control);
        let least = reduction.band.least_eigenvalue(control);
        Self { factored: Factored::Band(reduction), sides, least, matrix: kept, null: None }
    }

    /// The same equations without their orthonormal null `vectors`. `matrix` is their lower triangle.
    pub fn deflated(self, mut matrix: Mat<f64>, vectors: Mat<f64>, control: &Control) -> Self {
        add_outer(matrix.as_mut(), vectors.as_ref(), self.spectrum().1, control);
        let mut sides = self.sides;
        let squares = squared_norms(&project_out(vectors.as_ref(), sides.right.as_mut(), control));
        let null = Some(NullSpace { vectors, squares });
        Self {
            matrix: self.matrix,
            null,
            ..Self::for_path(System { matrix, sides }, false, control)
        }
    }

    /// Prepares for this shift alone; `None` if it leaves the matrix singular.
    pub fn for_shift(
        System { mut matrix, sides }: System,
        shift: f64,
        control: &Control,
    ) -> Option<Self> {
        matrix.diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += shift);
        let cholesky = Cholesky::new(matrix, control)?;
        let trace: f64 = cholesky.inverse_diagonal(control).iter().sum();
        let least = (trace.recip() - shift).max(0.0);
        Some(Self {
            factored: Factored::Cholesky(cholesky, trace),
            sides,
            least,
            matrix: None,
            null: None,
        })
    }

    pub fn name(&self) -> &'static str {
        match self.factored {
            Factored::Cholesky(..) => "cholesky",
            Factored::Band(_) => "band",
        }
    }

    /// Estimates of the matrix's least and greatest eigenvalues, before any deflation of null vectors.
    pub fn spectrum(&self) -> (f64, f64) {
        (if self.null.is_some() { 0.0 } else { self.least }, self.sides.rounding / f64::EPSILON)
    }

    /// The estimated relative error of an unrefined solution.
    pub fn error(&self, shift: f64) -> f64 {
        let error = self.sides.rounding / (self.least + shift);
        if error.is_nan() { f64::INFINITY } else { error }
    }

    /// `Σ 1/(d + s)` over the eigenvalues `d` that were not deflated, and their number.
    pub fn inverse_traces(&self, shifts: &[f64], control: &Control) -> (Vec<f64>, usize) {
        let mut traces = match &self.factored {
            Factored::Cholesky(_, trace) => vec![*trace; shifts.len()],
            Factored::Band(reduction) => reduction.band.inverse_traces(shifts, control),
        };
        let mut order = self.sides.right.nrows();
        for (count, value) in self.deflations() {
            traces
                .iter_mut()
                .zip(shifts)
                .for_each(|(trace, shift)| *trace -= count as f64 / (value + shift));
            order -= count;
        }
        (traces, order)
    }

    /// The numbers of null vectors that were deflated, each with its new eigenvalue.
    fn deflations(&self) -> impl Iterator<Item = (usize, f64)> {
        let unpenalised = self.sides.dual.iter().map(|dual| (dual.deflated, dual.deflation));
        unpenalised.chain(self.null.iter().map(|null| (null.vectors.ncols(), self.spectrum().1)))
    }

    /// For each shift, `Σ ln(1 + d/s)` over the eigenvalues, and each response's `rss + s b'b`. `None` if they would not
    /// be accurate.
    pub fn restricted_terms(
        &self,
        shifts: &[f64],
        control: &Control,
    ) -> Option<Vec<(f64, Vec<f64>)>> {
        let (Factored::Band(reduction), RightHandSides { right, totals, dual, .. }) =
            (&self.factored, &self.sides)
        else {
            return None;
        };
        let (values, layout) =
            (self.solve_unrefined(shifts, control), PathLayout::new(shifts.len(), totals.len()));
        let terms = |(k, total): (usize, f64)| {
            let shift = shifts[k];
            let squares = |response: usize| {
                let product =
                    values.col(layout.column(k, response)).transpose() * right.col(response);
                match dual {
                    Some(_) => Some(
                        shift * product
                            + self.null.as_ref().map_or(0.0, |null| null.squares[response]),
                    ),
                    None => Some(totals[response] - product)
                        .filter(|left| f64::EPSILON * totals[response] < TRUSTED_ERROR * left),
                }
            };
            let deflated: f64 = self
                .deflations()
                .map(|(count, value)| count as f64 * (value / shift).ln_1p())
                .sum();
            let squares = (0..totals.len()).map(squares).collect::<Option<_>>()?;
            (shift > 0.0 && self.error(shift) <= TRUSTED_ERROR)
                .then_some((total - deflated, squares))
        };
        reduction
            .band
            .log_determinants(shifts, control)
            .into_iter()
            .enumerate()
            .map(terms)
            .collect()
    }

    /// Solves in place, for an equal run of columns for each shift.
    pub fn solve_in_place(&self, shifts: &[f64], mut sides: MatMut<'_, f64>, control: &Control) {
        if let Some(null) = &self.null {
            project_out(null.vectors.as_ref(), sides.as_mut(), control);
        }
        match &self.factored {
            Factored::Cholesky(cholesky, _) => cholesky.solve(sides),
            Factored::Band(reduction) => {
                reduction.rotation.apply_transpose(sides.as_mut(), control);
                reduction.band.solve(shifts, sides.as_mut(), control);
                reduction.rotation.apply(sides, control);
            }
        }
    }

    /// `None` if some shift cannot be solved to the promised accuracy.
    pub fn solve(
        &self,
        shifts: &[f64],
        regression: Option<Regression<'_>>,
        control: &Control,
    ) -> Option<Solution> {
        let doubtful: Vec<usize> =
            (0..shifts.len()).filter(|&k| self.error(shifts[k]) > TRUSTED_ERROR).collect();
        if doubtful.iter().any(|&k| regression.is_none() || self.error(shifts[k]) > REFINABLE_ERROR)
        {
            return None;
        }
        let mut values = self.solve_unrefined(shifts, control);
        let is_dual = self.sides.dual.is_some();
        let Some(regression) = regression.filter(|_| !doubtful.is_empty()) else {
            let rss = self.rss(shifts, &values);
            return Some(Solution { values, is_dual, rss });
        };
        let mut primal = is_dual.then(|| regression.transpose_times(values.as_ref()));
        self.refine(shifts, doubtful, &mut values, primal.as_mut(), regression)?;
        let rss = self.rss(shifts, &values);
        Some(Solution { values: primal.unwrap_or(values), is_dual: false, rss })
    }

    /// For each column of a path, without refinement.
    pub fn rough_rss(&self, shifts: &[f64], control: &Control) -> Vec<f64> {
        self.rss(shifts, &self.solve_unrefined(shifts, control))
    }

    fn solve_unrefined(&self, shifts: &[f64], control: &Control) -> Mat<f64> {
        let right = self.sides.right.as_ref();
        if let Factored::Band(reduction) = &self.factored {
            return reduction.solve_each(shifts, right, control);
        }
        let mut values = zeros(right.nrows(), right.ncols() * shifts.len());
        add_at_each_penalty(values.as_mut(), right);
        self.solve_in_place(shifts, values.as_mut(), control);
        values
    }

    /// Corrects `values` by the residuals of the rows themselves, which the cross-products'
    /// rounding never touched. In the dual, `primal = Z'α` is kept in step.
    fn refine(
        &self,
        shifts: &[f64],
        mut pending: Vec<usize>,
        values: &mut Mat<f64>,
        mut primal: Option<&mut Mat<f64>>,
        regression: Regression<'_>,
    ) -> Option<()> {
        let (responses, is_singular) = (self.sides.totals.len(), self.error(0.0) > REFINABLE_ERROR);
        let all = PathLayout::new(shifts.len(), responses);
        for _ in 0..MAX_STEPS {
            let active: Vec<f64> = pending.iter().map(|&k| shifts[k]).collect();
            let layout = PathLayout::new(active.len(), responses);
            let columns: Vec<usize> = pending.iter().flat_map(|&k| all.columns(k)).collect();
            let mut current = select_columns(values.as_ref(), &columns);
            let mut step = match &primal {
                None => regression.residual_products(current.as_ref()),
                Some(b) => regression.residuals(
                    regression.all_rows(),
                    select_columns(b.as_ref(), &columns).as_ref(),
                ),
            };
            scale_columns(current.as_mut(), |k| active[layout.index(k).penalty]);
            step -= current;
            self.solve_in_place(&active, step.as_mut(), regression.control);
            let mut changes = add_columns(values, &columns, &step);
            if let Some(b) = &mut primal {
                changes = add_columns(b, &columns, &regression.transpose_times(step.as_ref()));
            }
            let mut changes = changes.chunks(responses);
            pending.retain(|&k| {
                let contraction =
                    if is_singular { NULL_SPACE_SHARE } else { self.error(shifts[k]) };
                let is_small = |change: &f64| change * contraction <= REFINED_ERROR;
                !changes.next().expect("a run for each shift").iter().all(is_small)
            });
            if pending.is_empty() {
                return Some(());
            }
        }
        None
    }

    /// `y'y − b'Z'y − s b'b`, or in the dual `‖s α‖²`.
    fn rss(&self, shifts: &[f64], values: &Mat<f64>) -> Vec<f64> {
        let RightHandSides { right, totals, dual, .. } = &self.sides;
        let rss = |(column, index): (usize, PathIndex)| {
            let (shift, x) = (shifts[index.penalty], values.col(column));
            let norm = x.norm_l2();
            if dual.is_some() {
                return (shift * norm).powi(2)
                    + self.null.as_ref().map_or(0.0, |null| null.squares[index.output]);
            }
            let explained = x.transpose() * right.col(index.output);
            (totals[index.output] - explained - shift * norm * norm).max(0.0)
        };
        PathLayout::new(shifts.len(), totals.len()).indices().map(rss).collect()
    }
}

/// Adds each step to its column of `target`, and returns the relative changes.
fn add_columns(target: &mut Mat<f64>, columns: &[usize], steps: &Mat<f64>) -> Vec<f64> {
    let add = |(&j, step): (&usize, faer::ColRef<'_, f64>)| {
        let mut column = target.col_mut(j);
        column += step;
        step.norm_l2() / column.norm_l2().max(f64::MIN_POSITIVE)
    };
    columns.iter().zip(steps.col_iter()).map(add).collect()
}
