//! The spectrum of least squares on the scale of the data.
//!
//! With `B` the map from `b` to the slopes, `M = B V` and `F` the unpenalised directions, the
//! inverse of the penalised cross-products is `F F' + M (D + λ)⁻¹ M' + B (I − V V') B'/λ`.

use crate::data::column::ScaledColumn;
use crate::data::summary::{Form, Summary};
use crate::error::Result;
use crate::linalg::products::product;
use crate::linalg::scale_rows;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::solve::least_squares::training::LeastSquares;
use crate::solve::plan::{Goal, Plan};
use crate::solve::problem::Problem;
use faer::Mat;

pub struct Decomposition {
    /// `D`, on the scale of the penalties.
    pub values: Vec<f64>,
    /// `V`, a row for each penalised column; or, if `is_dual`, a row for each row of `x`, as the `A` in
    /// `V = diag(factors) x'A`. That spares wide sparse data a dense matrix of their size.
    pub vectors: Mat<f64>,
    pub is_dual: bool,
    /// The penalised and the unpenalised columns of `x`.
    pub penalised: Vec<usize>,
    pub unpenalised: Vec<usize>,
    /// The rows of `B` for the penalised columns are this diagonal; the others are `coupling`.
    pub factors: Vec<f64>,
    pub coupling: Mat<f64>,
    /// The rows of `F` for the unpenalised columns; its other rows are zero.
    pub unpenalised_directions: Mat<f64>,
    /// The unpenalised columns' multipliers: the metric in which their solution has least norm.
    pub unpenalised_factors: Vec<f64>,
    /// For each response, `U'y` and the least-squares residual norm.
    pub coordinates: Mat<f64>,
    pub residual_norms: Vec<f64>,
    /// The dimensions that the intercept and the unpenalised columns leave.
    pub max_rank: usize,
    pub summary: Summary,
}

pub fn decompose(problem: &Problem<'_>, control: &Control) -> Result<Decomposition> {
    Plan::new(problem, Goal::Inference).run(problem, control, |mut job| {
        let summary = job.summary()?;
        let solver = LeastSquares::of_all_rows(&job, &summary, job.route.aim)?;
        let (basis, spectrum, units) = (&solver.basis, solver.spectrum(), &summary.units);
        let (scaling, root_weight) = (&basis.scaling, units.weight.sqrt());
        let per_root_lambda = scaling.lambda(1.0).sqrt();
        let response_unit = units.response(problem.model.predictors()) * root_weight;
        let factors = |columns: &[ScaledColumn], gain: f64| -> Vec<f64> {
            columns.iter().map(|x| x.factor * units.columns[x.index] * root_weight * gain).collect()
        };
        let indices = |columns: &[ScaledColumn]| columns.iter().map(|x| x.index).collect();
        let mut directions = copy(basis.orthonormaliser.as_ref());
        scale_rows(directions.as_mut(), &factors(&scaling.unpenalised, 1.0));
        let norms = spectrum.least_squares_rss.iter().map(|rss| rss.sqrt() / response_unit);
        let sparse = job
            .data
            .as_ref()
            .filter(|data| data.x.as_sparse().is_some() && spectrum.right.is_none());
        let dual = sparse.zip(spectrum.left.as_ref()).map(|(data, left)| {
            let mut vectors = zeros(data.x.nrows(), left.ncols());
            for (k, &d) in spectrum.values.iter().enumerate() {
                for (&row, u) in data.rows.iter().zip(left.col_as_slice(k)) {
                    vectors[(row as usize, k)] =
                        u * (data.weight(row) / units.weight / scaling.lambda(d)).sqrt();
                }
            }
            vectors
        });
        Ok(Decomposition {
            values: spectrum.values.iter().map(|&d| scaling.lambda(d)).collect(),
            is_dual: dual.is_some(),
            vectors: dual.unwrap_or_else(|| spectrum.right_vectors(solver.regression())),
            penalised: indices(&scaling.penalised),
            unpenalised: indices(&scaling.unpenalised),
            factors: factors(&scaling.penalised, per_root_lambda),
            coupling: product(directions.as_ref(), basis.loadings.as_ref(), control)
                * -per_root_lambda,
            unpenalised_directions: directions,
            unpenalised_factors: factors(&scaling.unpenalised, per_root_lambda),
            coordinates: &spectrum.coordinates / response_unit,
            residual_norms: norms.collect(),
            max_rank: basis.max_rank(),
            summary: Summary {
                moments: summary.moments.clone(),
                ..Summary::empty(Form::Diagonal, units)
            },
        })
    })
}
