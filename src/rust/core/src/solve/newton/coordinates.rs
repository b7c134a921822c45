//! The coordinates in which a loss is minimised: the intercept, then the unpenalised columns, then
//! the penalised ones.

use super::rescaled::Rescaling;
use crate::data::column::ScaledColumn;
use crate::data::{Data, RowList};
use crate::design::coefficients::Coefficients;
use crate::design::scaling::{Scaling, match_columns};
use crate::design::{Design, in_memory};
use crate::linalg::scale_rows;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, require, zeros};
use crate::solve::least_squares::training::LeastSquares;
use faer::MatRef;
use std::sync::Arc;

pub struct Coordinates<'a> {
    /// A row for each row of positive weight.
    pub design: Box<dyn Design + 'a>,
    /// The number of intercept columns, 0 or 1, and of unpenalised ones with those.
    pub intercept: usize,
    pub unpenalised: usize,
    kind: Kind<'a>,
}

enum Kind<'a> {
    /// The standardised columns. Splits can share them, as a change of scale is one of penalty.
    Standardised(Scaling),
    /// One training set's principal components: as few as its rank, and orthogonal.
    Principal(Box<LeastSquares<'a>>),
    /// The principal components of all the rows, adapted to one training set's scales.
    Rescaled(Arc<Coordinates<'a>>, Rescaling),
}

impl<'a> Coordinates<'a> {
    pub fn standardised(
        data: &Data<'a>,
        scaling: Scaling,
        intercept: bool,
        control: &'a Control,
    ) -> Self {
        let intercept = usize::from(intercept);
        let columns = scaling.unpenalised.iter().chain(scaling.penalised.iter()).copied().collect();
        let design = in_memory(data, intercept, columns, control);
        let unpenalised = intercept + scaling.unpenalised.len();
        Self { design, intercept, unpenalised, kind: Kind::Standardised(scaling) }
    }

    /// `sets` are the training and test rows that `solver` was built for.
    pub fn principal(
        solver: LeastSquares<'a>,
        data: &Data<'a>,
        sets: (&RowList, &RowList),
        intercept: bool,
        control: &Control,
    ) -> Self {
        let (nrows, intercept) = (data.rows.len(), usize::from(intercept));
        let unpenalised = intercept + solver.basis.unpenalised_rank();
        let ncols = unpenalised + solver.spectrum().values.len();
        require((nrows * ncols) as f64);
        let mut matrix = zeros(nrows, ncols);
        matrix.get_mut(.., ..intercept).fill(1.0);
        let q =
            solver.basis.orthonormal_rows(&solver.sample_of(data, &data.rows), 0..nrows, control);
        matrix.get_mut(.., intercept..unpenalised).copy_from(q);
        solver.write_components(data, sets, matrix.get_mut(.., unpenalised..));
        let (design, kind) = (Box::new(matrix), Kind::Principal(Box::new(solver)));
        Self { design, intercept, unpenalised, kind }
    }

    pub fn rescaled(full: &Arc<Self>, rescaling: Rescaling, control: &Control) -> Self {
        let Self { intercept, unpenalised, .. } = **full;
        let components = full.design.as_matrix().expect("components are held in memory");
        let mut matrix = copy(components);
        if let Some(factor) = &rescaling.factor {
            factor.multiply_rows(
                components.get(.., unpenalised..),
                matrix.get_mut(.., unpenalised..),
                control,
            );
        }
        Self {
            design: Box::new(matrix),
            intercept,
            unpenalised,
            kind: Kind::Rescaled(full.clone(), rescaling),
        }
    }

    /// The solver whose spectrum gave the components, if these are components.
    pub fn solver(&self) -> Option<&LeastSquares<'a>> {
        match &self.kind {
            Kind::Standardised(_) => None,
            Kind::Principal(solver) => Some(solver),
            Kind::Rescaled(full, _) => full.solver(),
        }
    }

    pub fn scaling(&self) -> &Scaling {
        match &self.kind {
            Kind::Standardised(scaling) => scaling,
            Kind::Principal(solver) => &solver.basis.scaling,
            Kind::Rescaled(full, _) => full.scaling(),
        }
    }

    /// The standardised predictors, in order.
    pub fn columns(&self) -> impl Iterator<Item = ScaledColumn> {
        let Scaling { unpenalised, penalised, .. } = self.scaling();
        unpenalised.iter().chain(penalised.iter()).copied()
    }

    /// For each column, the square of its factor over the largest; none for components.
    pub fn squared_factors(&self) -> Vec<f64> {
        let largest = self.columns().map(|column| column.factor).fold(0.0, f64::max);
        let squares = self.columns().map(|column| (column.factor / largest).powi(2));
        if self.are_principal() {
            Vec::new()
        } else {
            std::iter::repeat_n(0.0, self.intercept).chain(squares).collect()
        }
    }

    pub fn are_principal(&self) -> bool {
        self.solver().is_some()
    }

    /// Each column's penalty for each unit of `λ`, where the training set is scaled by `own`:
    /// infinite for a column that is constant there.
    pub fn penalties(&self, own: &Scaling) -> Vec<f64> {
        let mean = if let Kind::Rescaled(_, rescaling) = &self.kind { rescaling.mean } else { 1.0 };
        let mut penalties = vec![own.shift(1.0) / mean; self.design.ncols()];
        penalties[..self.unpenalised].fill(0.0);
        if let Kind::Standardised(shared) = &self.kind {
            let ratios = factor_ratios(&shared.unpenalised, &own.unpenalised)
                .chain(factor_ratios(&shared.penalised, &own.penalised));
            for (penalty, ratio) in penalties[self.intercept..].iter_mut().zip(ratios) {
                *penalty = ratio.map_or(f64::INFINITY, |ratio| *penalty * ratio * ratio);
            }
        }
        penalties
    }

    /// The models, one in each column of `theta`, for the columns as they are read.
    pub fn models(
        &self,
        theta: MatRef<'_, f64>,
        predictors: usize,
        control: &Control,
    ) -> Coefficients {
        let (intercepts, slopes) = theta.split_at_row(self.intercept);
        let (unpenalised, penalised) = slopes.split_at_row(self.unpenalised - self.intercept);
        let mut models = Coefficients::zeros(predictors, theta.ncols());
        match &self.kind {
            Kind::Standardised(scaling) => {
                models.add(&scaling.unpenalised, unpenalised);
                models.add(&scaling.penalised, penalised);
            }
            Kind::Principal(solver) => {
                let b = solver.combine_components(penalised);
                solver.basis.add_to_models(&mut models, b.as_ref(), copy(unpenalised), control);
            }
            Kind::Rescaled(full, Rescaling { ratios, factor, .. }) => {
                let (solver, mut theta) =
                    (full.solver().expect("components have a solver"), copy(penalised));
                factor.iter().for_each(|factor| factor.divide_by_transpose(theta.as_mut()));
                let mut b = solver.combine_components(theta.as_ref());
                scale_rows(b.as_mut(), ratios);
                solver.basis.add_to_models(&mut models, b.as_ref(), copy(unpenalised), control);
            }
        }
        for (intercept, own) in models.intercepts.iter_mut().zip(intercepts.col_iter()) {
            *intercept += own.sum();
        }
        models
    }
}

/// Each shared column's factor over its factor in `own`; `None` where `own` lacks it.
fn factor_ratios<'a>(
    shared: &'a [ScaledColumn],
    own: &'a [ScaledColumn],
) -> impl Iterator<Item = Option<f64>> {
    match_columns(shared, own).zip(shared).map(|(own, shared)| Some(shared.factor / own?.factor))
}
