//! A likelihood of one output near a fitted model. There it is that of a weighted least-squares
//! problem with unit variance.

use super::decomposition::{Decomposition, decompose};
use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::data::storage::Storage;
use crate::data::storage::dense::Dense;
use crate::data::summary::pass::checked_summary;
use crate::data::summary::{Form, Summary};
use crate::design::Design;
use crate::design::model::Model;
use crate::design::scaling::Scaling;
use crate::design::streamed::Streamed;
use crate::error::{Error, Result};
use crate::family::Family;
use crate::family::gaussian::Gaussian;
use crate::linalg::products::product;
use crate::linalg::spectral::eigen;
use crate::linalg::{scale_columns, scale_rows};
use crate::penalty::ridge::Ridge;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, require};
use crate::solve::newton::hessian::Hessian;
use crate::solve::plan::cost::HessianForm;
use crate::solve::problem::Problem;
use faer::{ColRef, Mat, MatRef};

/// An eigenvalue of the information below this share of its norm is rounding error.
const NEGLIGIBLE_INFORMATION: f64 = 1e-14;

/// The decomposition of that least-squares problem, at the linear predictors `eta` of the rows of
/// positive weight.
pub fn decompose_at(
    problem: &Problem<'_>,
    eta: MatRef<'_, f64>,
    control: &Control,
) -> Result<Decomposition> {
    let (mut data, family) =
        (problem.data.clone().ok_or(Error::NeedsRows)?, problem.family.as_ref());
    let summary = checked_summary(&mut data, Form::Diagonal, control)?;
    let mut weights = data.weights_within(&data.rows);
    weights.iter_mut().for_each(|weight| *weight /= data.units.weight);
    let eta = copy(eta) + Mat::full(eta.nrows(), 1, problem.offset_level(0));
    let of_working = |x: &dyn Storage, weights: Option<&[f64]>| {
        let (data, penalty) =
            (Data::new(x, None, weights), unstandardised(&problem.model, &summary)?);
        let model =
            Model { intercept: problem.has_intercept(), standardize: false, ..Model::new(penalty) };
        let mut working =
            Problem::new(model, Box::new(Gaussian::of_rows(&data)), Some(data), None)?;
        working.forced = problem.forced;
        decompose(&working, control)
    };
    if !family.is_rowwise() {
        let root = information_root(&data, &summary, family, &weights, eta.as_ref(), control)?;
        return of_working(&Dense::of_matrix(root.as_ref()), None);
    }
    let (information, mut working) =
        (family.information(&weights, eta.as_ref()), vec![0.0; data.x.nrows()]);
    for (&row, &weight) in data.rows.iter().zip(information.col_as_slice(0)) {
        working[row as usize] = weight;
    }
    of_working(data.x, Some(&working))
}

/// The fit's penalty for each unit of `λ`, on the slopes of the data's own columns. It keeps the
/// scales of the fit, which are not those of the working weights.
fn unstandardised(model: &Model, summary: &Summary) -> Result<Ridge> {
    let (scaling, units) = (Scaling::new(model, summary, &summary.moments)?, &summary.units);
    let mut factors = vec![f64::INFINITY; model.predictors()];
    scaling.unpenalised.iter().for_each(|x| factors[x.index] = 0.0);
    for x in scaling.penalised.iter() {
        factors[x.index] =
            (scaling.shift_root / x.factor / units.columns[x.index]).powi(2) / units.weight;
    }
    Ok(Ridge { factors })
}

/// Rows whose cross-products are the information about the slopes, found on the smaller side.
fn information_root(
    data: &Data<'_>,
    summary: &Summary,
    family: &dyn Family,
    weights: &[f64],
    eta: MatRef<'_, f64>,
    control: &Control,
) -> Result<Mat<f64>> {
    let (nrows, ncols) = (data.rows.len(), data.x.ncols());
    let standardised = |j: usize| {
        let norm = summary.moments.norm(j, true);
        let factor = if norm > 0.0 { summary.moments.weight.sqrt() / norm } else { 1.0 };
        ScaledColumn { factor, ..ScaledColumn::centred(j, summary.moments.columns[j].mean) }
    };
    let columns: Vec<ScaledColumn> = (0..ncols).map(standardised).collect();
    require(2.0 * (nrows * ncols) as f64);
    let z = Streamed::new(data, data.rows.clone(), 0, columns[..].into()).block(
        0..nrows,
        0..ncols,
        control,
    );
    let identity = (ncols > nrows).then(|| Mat::<f64>::identity(nrows, nrows));
    let hessian = Hessian::new(
        HessianForm::Full,
        identity.as_ref().unwrap_or(&z),
        family,
        weights,
        eta,
        control,
    );
    let (values, vectors) = eigen(hessian.into_lower(), control)?;
    let least = NEGLIGIBLE_INFORMATION * ColRef::from_slice(&values).norm_l2();
    let roots: Vec<f64> = values.iter().map(|&d| if d > least { d.sqrt() } else { 0.0 }).collect();
    let mut root = match identity {
        Some(_) => product(vectors.transpose(), z.as_ref(), control),
        None => copy(vectors.transpose()),
    };
    scale_rows(root.as_mut(), &roots);
    scale_columns(root.as_mut(), |j| (columns[j].factor * data.units.columns[j]).recip());
    Ok(root)
}
