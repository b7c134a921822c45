//! Solves the splits of dense data by projection, in place of factorising each.
//!
//! A training set's solutions at all penalties lie, to the tolerance, in a subspace of some 30 to 150
//! dimensions. It is grown from the worst residuals, preconditioned by an inverse for all the rows.
//! The splits take each step together, so that one pass over the data serves them all.

mod operator;
mod preconditioner;
mod subspace;

use crate::data::Data;
use crate::design::Design;
use crate::design::regression::Regression;
use crate::design::scaling::Scaling;
use crate::design::streamed::Streamed;
use crate::linalg::column;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::solve::direct::TRUSTED_ERROR;
use crate::solve::direct::normal::NormalEquations;
use crate::solve::plan::ProjectionPlan;
use faer::{Mat, MatRef};
use operator::{Operator, pass};
use preconditioner::{Downdate, Preconditioner, Sides};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;
use subspace::{Residuals, Subspace};

/// Keeps a penalty at a limit from being rounded past it.
const ROUNDING_MARGIN: f64 = 1.01;

/// What the splits share of the fit to all the rows.
pub struct Projection<'a> {
    data: Data<'a>,
    scaling: Scaling,
    normal: Arc<NormalEquations>,
    preconditioner: Preconditioner,
    /// The most dimensions that a subspace may have.
    budget: usize,
    control: &'a Control,
}

/// One training set's normal equations.
pub struct ProjectedSystem {
    operator: Operator,
    downdate: Option<Downdate>,
    pub subspace: Subspace,
    /// The size of its matrix, relative to that of all the rows.
    size: f64,
}

impl ProjectedSystem {
    /// In the dual, what turns coordinates in the subspace into the test rows' predictions.
    pub fn test_images(&self) -> Option<MatRef<'_, f64>> {
        self.operator.test_images()
    }
}

impl<'a> Projection<'a> {
    /// For penalties from `lambda` up; `None` if those are too small. `normal` must have kept its matrix.
    pub fn new(
        data: &Data<'a>,
        scaling: Scaling,
        normal: Arc<NormalEquations>,
        lambda: f64,
        plan: ProjectionPlan,
        control: &'a Control,
    ) -> Option<Self> {
        let (matrix, shift) = (normal.matrix.as_ref()?.as_ref(), scaling.shift(lambda));
        if !is_attainable(&normal, shift) {
            return None;
        }
        let preconditioner =
            Preconditioner::new(matrix, normal.spectrum(), shift, plan.steps, control)?;
        Some(Self {
            data: data.clone(),
            scaling,
            normal,
            preconditioner,
            budget: plan.dimensions,
            control,
        })
    }

    fn is_dual(&self) -> bool {
        self.normal.sides.dual.is_some()
    }

    /// A penalty just above the least that it serves.
    pub fn least_lambda(&self) -> f64 {
        self.scaling.lambda(
            (ROUNDING_MARGIN * self.normal.sides.rounding / TRUSTED_ERROR
                - self.normal.spectrum().0)
                .max(0.0),
        )
    }

    pub fn serves(&self, lambda: f64) -> bool {
        is_attainable(&self.normal, self.scaling.shift(lambda))
    }

    /// `sets` are the training and test rows. `None` where the training set is too unlike all the rows.
    pub fn system(&self, regression: Regression<'_>, sets: [&[u32]; 2]) -> Option<ProjectedSystem> {
        let (full, own, data) = (&self.scaling, &regression.basis.scaling, &self.data);
        let (y, mut size) =
            (regression.responses(regression.all_rows()), own.trace() / full.trace());
        let (operator, sides) = if self.is_dual() {
            size *= data.rows.len() as f64 / sets[0].len() as f64;
            (Operator::dual(full, own, data, sets, regression.basis.intercept)?, y)
        } else {
            (Operator::primal(full, own, data, sets[0])?, regression.transpose_times(y.as_ref()))
        };
        let (least, greatest) = self.normal.spectrum();
        let downdate = match self.is_dual() {
            true => Some(self.preconditioner.downdate(&operator.positions, self.control)?),
            false => None,
        };
        let subspace = Subspace::new(sides, (size * least, size * greatest));
        (size > 0.0).then_some(ProjectedSystem { operator, downdate, subspace, size })
    }

    /// Grows each system's subspace until it serves that system's decreasing shifts. Returns which do.
    pub fn solve(&self, systems: Vec<(&mut ProjectedSystem, Vec<f64>)>) -> Vec<bool> {
        let mut has_converged = vec![false; systems.len()];
        let mut active: Vec<_> = systems.into_iter().zip(&mut has_converged).collect();
        loop {
            let residuals: Vec<Residuals>;
            (active, residuals) = (active.into_par_iter())
                .filter_map(|((system, shifts), has_converged)| {
                    let worst = system.subspace.worst_residuals(&shifts, self.control);
                    *has_converged = worst.shifts.is_empty();
                    let most = self.budget.min(system.operator.positions.len());
                    let goes_on = !*has_converged
                        && worst.vectors.is_all_finite()
                        && system.subspace.dimension() < most;
                    goes_on.then_some((((system, shifts), has_converged), worst))
                })
                .unzip();
            if active.is_empty() {
                return has_converged;
            }
            self.extend(
                active.iter_mut().map(|((system, _), _)| &mut **system).collect(),
                &residuals,
            );
        }
    }

    fn extend(&self, mut systems: Vec<&mut ProjectedSystem>, residuals: &[Residuals]) {
        let control = self.control;
        let sides: Vec<Sides<'_>> = (systems.iter().zip(residuals))
            .map(|(system, worst)| Sides {
                vectors: worst.vectors.as_ref(),
                shifts: worst.shifts.iter().map(|shift| shift / system.size).collect(),
                positions: &system.operator.positions,
                downdate: system.downdate.as_ref(),
            })
            .collect();
        let directions = self.preconditioner.apply(&sides, control);
        let directions: Vec<Mat<f64>> = (systems.par_iter().zip(directions))
            .map(|(system, directions)| {
                system.subspace.orthonormalise(directions.as_ref(), control)
            })
            .collect();
        let images = self.apply(&mut systems, &directions);
        (systems, &directions, images).into_par_iter().for_each(|(system, directions, images)| {
            system.subspace.extend(directions.as_ref(), images.as_ref(), control);
        });
    }

    /// Each system's matrix times its directions.
    fn apply(
        &self,
        systems: &mut [&mut ProjectedSystem],
        directions: &[Mat<f64>],
    ) -> Vec<Mat<f64>> {
        let spans = spans(directions.iter().map(Mat::ncols));
        let mut input = zeros(self.normal.sides.right.nrows(), spans[spans.len() - 1].end);
        let mut between = Vec::new();
        for (system, directions) in systems.iter().zip(directions) {
            for k in 0..directions.ncols() {
                let target = input.col_as_slice_mut(between.len());
                system.operator.before(column(directions.as_ref(), k), target);
                between.push(system.operator.between(target));
            }
        }
        let design =
            Streamed::new(&self.data, self.data.rows.clone(), 0, self.scaling.penalised.clone());
        let output =
            pass(&design as &dyn Design, self.is_dual(), input.as_ref(), &between, self.control);
        let after = |((system, directions), span): (
            (&mut &mut ProjectedSystem, &Mat<f64>),
            Range<usize>,
        )| { system.operator.after(directions.as_ref(), output.get(.., span)) };
        systems.iter_mut().zip(directions).zip(spans).map(after).collect()
    }
}

/// Whether rounding lets a residual show that a solution at this shift is accurate.
fn is_attainable(normal: &NormalEquations, shift: f64) -> bool {
    normal.sides.rounding <= TRUSTED_ERROR * (normal.spectrum().0 + shift)
}

/// Consecutive ranges of these lengths.
fn spans(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let span = |end: &mut usize, length: usize| Some(std::mem::replace(end, *end + length)..*end);
    lengths.scan(0, span).collect()
}
