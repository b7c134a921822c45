//! The covariance of a likelihood of several outputs, from its whole Hessian.

use crate::data::summary::Form;
use crate::data::summary::pass::checked_summary;
use crate::design::scaling::Scaling;
use crate::error::{Error, Result};
use crate::linalg::products::product;
use crate::linalg::scale_rows;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, require, zeros};
use crate::solve::newton::coordinates::Coordinates;
use crate::solve::newton::hessian::{Hessian, independent_inverse};
use crate::solve::plan::cost::HessianForm;
use crate::solve::problem::Problem;
use faer::{Mat, MatRef};

/// The square matrices that are held at once.
const MATRICES: usize = 6;

pub struct Covariance {
    /// Among the intercept and slopes of each reported output in turn. It is NaN where they cannot be told apart.
    pub matrix: Mat<f64>,
    /// Without the intercepts.
    pub degrees_of_freedom: f64,
}

/// The posterior covariance `A = (H + P)⁻¹` at the reported linear predictors `eta`, or else the sampling one, `A H A`.
pub fn covariance_at(
    problem: &Problem<'_>,
    eta: MatRef<'_, f64>,
    lambda: f64,
    is_sampling: bool,
    control: &Control,
) -> Result<Covariance> {
    let (mut data, family) =
        (problem.data.clone().ok_or(Error::NeedsRows)?, problem.family.as_ref());
    let summary = checked_summary(&mut data, Form::Diagonal, control)?;
    let (scaling, contrasts) =
        (Scaling::new(&problem.model, &summary, &summary.moments)?, family.contrasts());
    let coordinates = Coordinates::standardised(&data, scaling, problem.has_intercept(), control);
    let (design, predictors) = (coordinates.design.as_ref(), data.x.ncols());
    let reported = contrasts.ncols() * (1 + predictors);
    require((MATRICES * reported * reported) as f64);

    let eta = Mat::from_fn(eta.nrows(), eta.ncols(), |i, k| eta[(i, k)] + problem.offset_level(k));
    let (eta, weights) = (eta * contrasts.transpose(), data.weights_within(&data.rows));
    let mut hessian =
        Hessian::new(HessianForm::Full, design, family, &weights, eta.as_ref(), control)
            .into_lower();
    let per_lambda = coordinates.penalties(coordinates.scaling()).repeat(family.outputs());
    let penalty: Vec<f64> = per_lambda.iter().map(|factor| lambda * factor).collect();
    penalty.iter().enumerate().for_each(|(k, added)| hessian[(k, k)] += added);
    let Some((factor, diagonal)) = independent_inverse(hessian, control) else {
        return Ok(Covariance {
            matrix: Mat::full(reported, reported, f64::NAN),
            degrees_of_freedom: f64::NAN,
        });
    };
    let shrunk: f64 = penalty.iter().zip(diagonal).map(|(added, inverse)| added * inverse).sum();
    let mut inverse = factor.inverse(control);
    if is_sampling {
        let mut scaled = copy(inverse.as_ref());
        scale_rows(scaled.as_mut(), &penalty);
        inverse -= product(inverse.as_ref(), scaled.as_ref(), control);
    }

    let mut models = coordinates.models(
        Mat::identity(design.ncols(), design.ncols()).as_ref(),
        predictors,
        control,
    );
    models.convert_to_data_units(&data.units, 1.0)?;
    let mut of_output = zeros(1 + predictors, design.ncols());
    of_output.row_mut(0).copy_from(faer::RowRef::from_slice(&models.intercepts));
    of_output.get_mut(1.., ..).copy_from(&models.slopes);
    let map = contrasts.transpose().kron(&of_output);
    let matrix = product(
        product(map.as_ref(), inverse.as_ref(), control).as_ref(),
        map.transpose(),
        control,
    );
    Ok(Covariance {
        matrix: (&matrix + matrix.transpose()) * (data.units.weight / 2.0),
        degrees_of_freedom: (penalty.len() - coordinates.intercept * family.outputs()) as f64
            - shrunk,
    })
}
