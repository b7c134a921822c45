//! The spectrum on the scale of the data, for inference.
//!
//! With `B` the map from `b` to the slopes, `M = B V` and `F` the unpenalised directions, the
//! inverse of the penalised cross-products is `F F' + M (D + λ)⁻¹ M' + B (I − V V') B'/λ`.

use crate::data::summary::{Form, Summary};
use crate::error::Result;
use crate::linalg::products::product;
use crate::linalg::scale_columns;
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use crate::solve::least_squares::training::Aim;
use crate::solve::problem::Problem;
use faer::Mat;

pub struct Decomposition {
    /// `D`, on the scale of the penalties.
    pub values: Vec<f64>,
    /// `V`, a row for each penalised column.
    pub vectors: Mat<f64>,
    /// The penalised and the unpenalised columns of `x`.
    pub penalised: Vec<usize>,
    pub free: Vec<usize>,
    /// The rows of `B` for the penalised columns are this diagonal; the others are `coupling`.
    pub factors: Vec<f64>,
    pub coupling: Mat<f64>,
    /// The rows of `F` for the unpenalised columns; its other rows are zero.
    pub free_directions: Mat<f64>,
    /// The unpenalised columns' multipliers: the metric in which their solution has least norm.
    pub free_factors: Vec<f64>,
    /// For each response, `U'y` and the least-squares residual norm.
    pub coordinates: Mat<f64>,
    pub least_squares_rss: Vec<f64>,
    pub summary: Summary,
}

pub fn decompose(problem: Problem<'_>, control: &Control) -> Result<Decomposition> {
    problem.settle(|problem| {
        problem.plan(Aim::Spectrum, 1, 3, problem.order() as usize, control)?;
        let summary = problem.summary(control)?;
        let solver = problem.solver(&summary, Aim::Spectrum, control)?;
        let (basis, spectrum, units) = (&solver.basis, solver.spectrum(), &summary.units);
        let (scaling, penalised) = (&basis.scaling, &basis.scaling.terms[..basis.penalised()]);
        let root_weight = units.weight.sqrt();
        let per_root_lambda = scaling.lambda(1.0).sqrt();
        let response_unit = units.columns[problem.model.predictors()] * root_weight;

        let mut free_directions = copy(basis.unpenalised_root.as_ref());
        scale_columns(free_directions.as_mut().transpose_mut(), |j| {
            scaling.free[j].factor * units.columns[scaling.free[j].column] * root_weight
        });
        let loadings = basis.loadings.get(.., ..penalised.len());
        let factor = |term: &crate::design::scaling::ScaledColumn| {
            term.factor * units.columns[term.column] * root_weight * per_root_lambda
        };
        Ok(Decomposition {
            values: spectrum.values.iter().map(|&d| scaling.lambda(d)).collect(),
            vectors: spectrum.right_vectors(solver.design()),
            penalised: penalised.iter().map(|term| term.column).collect(),
            free: scaling.free.iter().map(|term| term.column).collect(),
            factors: penalised.iter().map(factor).collect(),
            coupling: product(free_directions.as_ref(), loadings, control) * -per_root_lambda,
            free_directions,
            free_factors: scaling.free.iter().map(factor).collect(),
            coordinates: &spectrum.coordinates / response_unit,
            least_squares_rss: spectrum
                .least_squares_rss
                .iter()
                .map(|squares| squares.sqrt() / response_unit)
                .collect(),
            summary: Summary {
                moments: summary.moments.clone(),
                ..Summary::empty(Form::Diagonal, units)
            },
        })
    })
}
