//! Solves the splits of dense data by projection, in place of factorising each.
//!
//! A training set's solutions at all penalties lie, to the tolerance, in a subspace of some 30 to 150
//! dimensions. It is grown from the worst residuals, preconditioned by an inverse for all the rows.
//! The splits take each step together, so that one pass over the data serves them all.

mod operator;
mod preconditioner;
pub mod spectrum;
mod subspace;

use crate::data::Data;
use crate::design::Design;
use crate::design::regression::Regression;
use crate::design::scaling::Scaling;
use crate::design::streamed::Streamed;
use crate::linalg::{column, scale_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::solve::direct::normal::NormalEquations;
use crate::solve::plan::ProjectionPlan;
use faer::{Mat, MatRef};
use operator::{Operator, pass};
use preconditioner::{Downdate, Preconditioner, Sides};
use rayon::prelude::*;
use spectrum::ExpectedSpectrum;
use std::ops::Range;
use std::sync::Arc;
use subspace::{Residuals, Subspace};

/// What the splits share of the fit to all the rows.
pub struct Projection<'a> {
    data: Data<'a>,
    scaling: Scaling,
    normal: Arc<NormalEquations>,
    preconditioners: Vec<Preconditioner>,
    spectrum: ExpectedSpectrum,
    /// The most dimensions that a subspace may have.
    budget: usize,
    control: &'a Control,
}

/// One training set's normal equations.
pub struct ProjectedSystem {
    operator: Operator,
    /// One for each preconditioner.
    downdates: Vec<Downdate>,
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
        spectrum: ExpectedSpectrum,
        lambda: f64,
        plan: ProjectionPlan,
        control: &'a Control,
    ) -> Option<Self> {
        let (matrix, shift) = (normal.matrix.as_ref()?.as_ref(), scaling.shift(lambda));
        if shift < spectrum.least_shift(spectrum.least) {
            return None;
        }
        let preconditioners =
            Preconditioner::for_path(matrix, spectrum, shift, plan.steps, control)?;
        Some(Self {
            data: data.clone(),
            scaling,
            normal,
            preconditioners,
            spectrum,
            budget: plan.dimensions,
            control,
        })
    }

    fn is_dual(&self) -> bool {
        self.normal.sides.dual.is_some()
    }

    pub fn serves(&self, lambda: f64) -> bool {
        self.scaling.shift(lambda) >= self.spectrum.least_shift(self.spectrum.least)
    }

    /// `sets` are the training and test rows. `None` where the training set is too unlike all the rows.
    pub fn system(&self, regression: Regression<'_>, sets: [&[u32]; 2]) -> Option<ProjectedSystem> {
        let (full, own, data) = (&self.scaling, &regression.basis.scaling, &self.data);
        let y = regression.responses(regression.all_rows());
        let lacking: Vec<u32> =
            data.rows.iter().copied().filter(|row| sets[0].binary_search(row).is_err()).collect();
        let (preconditioners, control) = (self.preconditioners.iter(), self.control);
        let size = own.trace() / full.trace() * data.rows.len() as f64 / sets[0].len() as f64;
        let (operator, sides, downdates) = if self.is_dual() {
            let operator = Operator::dual(full, own, data, sets, regression.basis.intercept)?;
            let lacking = data.positions(&lacking);
            let downdates =
                preconditioners.map(|at_pole| at_pole.without_unknowns(&lacking, control));
            (operator, y, downdates.collect::<Option<_>>()?)
        } else {
            let operator = Operator::primal(full, own, data, sets[0])?;
            let roots: Vec<f64> = lacking.iter().map(|&row| data.weight(row).sqrt()).collect();
            let mut rows = Streamed::new(data, lacking.into(), 0, full.penalised.clone()).block(
                0..roots.len(),
                0..full.penalised.len(),
                control,
            );
            scale_rows(rows.as_mut(), &roots);
            let downdates =
                preconditioners.map(|at_pole| at_pole.without_rows(rows.as_ref(), control));
            (operator, regression.transpose_times(y.as_ref()), downdates.collect::<Option<_>>()?)
        };
        let subspace = Subspace::new(sides, self.spectrum.times(size));
        (size > 0.0).then_some(ProjectedSystem { operator, downdates, subspace, size })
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
                    let (is_solved, least) = (worst.shifts.is_empty(), shifts[shifts.len() - 1]);
                    *has_converged = is_solved && system.subspace.is_accurate(least, self.control);
                    let most = self.budget.min(system.operator.positions.len());
                    let goes_on = !is_solved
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
        let mut directions: Vec<_> =
            residuals.iter().map(|worst| copy(worst.vectors.as_ref())).collect();
        for (k, preconditioner) in self.preconditioners.iter().enumerate() {
            let sides: Vec<Sides<'_>> = (systems.iter().zip(residuals))
                .map(|(system, worst)| Sides {
                    vectors: worst.vectors.as_ref(),
                    shifts: worst.shifts.iter().map(|shift| shift / system.size).collect(),
                    operator: &system.operator,
                    downdate: &system.downdates[k],
                })
                .collect();
            preconditioner.apply(&sides, &mut directions, control);
        }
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

/// Consecutive ranges of these lengths.
fn spans(lengths: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let span = |end: &mut usize, length: usize| Some(std::mem::replace(end, *end + length)..*end);
    lengths.scan(0, span).collect()
}
