//! One training set's solver. It takes the cheapest route whose error bound keeps the promise:
//! the normal equations, then those refined against the rows, then an orthogonal decomposition.

use crate::data::moments::Moments;
use crate::data::summary::{Form, Summary};
use crate::design::basis::Basis;
use crate::design::model::Route;
use crate::design::projected::{Design, add_cyclically};
use crate::design::sample::Source;
use crate::design::scaling::Scaling;
use crate::error::{Error, Result};
use crate::linalg::products::{multiply, product};
use crate::linalg::scale_columns;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::solve::direct::normal::{NormalEquations, Solution};
use crate::solve::direct::spectrum::Spectrum;
use crate::solve::direct::system::{System, TRUSTED_ERROR, scaled_gram};
use crate::solve::krylov::multishift::Krylov;
use crate::solve::problem::Problem;
use faer::{Accum, Mat, MatRef};

/// From this order on, an orthogonal decomposition costs far more than passes over the rows.
const LARGE_ORDER: usize = 400;

/// What the solver will be asked for.
#[derive(Clone, Copy)]
pub enum Aim {
    Penalty(f64),
    Path,
    Spectrum,
}

impl Aim {
    pub fn for_penalties(lambdas: &[f64]) -> Self {
        if let [lambda] = lambdas { Self::Penalty(*lambda) } else { Self::Path }
    }
}

/// A training set.
pub struct Training<'a, 'b> {
    pub summary: &'b Summary,
    /// The moments that set the columns' scales.
    pub reference: &'b Moments,
    /// Required for a diagonal summary; see [`Solver::can_use_rows`] for the others.
    pub rows: Option<Source<'a>>,
    /// Rows that will be predicted.
    pub held_out: Option<&'b Source<'a>>,
}

pub enum Method {
    NormalEquations(NormalEquations),
    Spectral(Spectrum),
    Iterative(Krylov),
}

pub struct Solver<'a> {
    pub basis: Basis,
    source: Option<Source<'a>>,
    pub(super) method: Method,
    pub(super) problem: &'a Problem<'a>,
    pub(crate) control: &'a Control,
}

impl<'a> Solver<'a> {
    /// Whether going back to the rows could be cheaper than summarising them again as a factor.
    pub fn can_use_rows(summary: &Summary) -> bool {
        let order = summary.moments.columns.len();
        summary.form == Form::Diagonal
            || (summary.form == Form::Cross
                && (order >= LARGE_ORDER || summary.moments.count <= order * (order / 8).max(4)))
    }

    pub fn new(
        problem: &'a Problem<'a>,
        training: Training<'a, '_>,
        aim: Aim,
        control: &'a Control,
    ) -> Result<Self> {
        let (Training { summary, reference, rows, held_out }, model) = (training, &problem.model);
        let scaling = Scaling::new(model, summary, reference)?;
        let source = if summary.form == Form::Factor {
            Some(Source::factor(summary, &scaling))
        } else {
            rows
        };
        let basis = Basis::new(
            scaling,
            source.as_ref(),
            (model.intercept, summary.moments.count),
            control,
        )?;
        let design = source.as_ref().map(|source| Design { basis: &basis, source, control });

        if let Some((design, iterations)) = design.zip(problem.iterations) {
            let method = Method::Iterative(Krylov::new(design, iterations.budget));
            return Ok(Self { basis, source, method, problem, control });
        }
        let is_wide = basis.max_rank() <= basis.penalised();
        let system = match design {
            _ if model.route == Route::Orthogonal
                || basis.penalised().min(basis.max_rank()) == 0 =>
            {
                None
            }
            _ if summary.form == Form::Cross => {
                Some(System::primal(scaled_gram(summary, &basis.scaling), basis.penalised()))
            }
            Some(design) if !is_wide => Some(System::primal(design.gram(), basis.penalised())),
            Some(design) if summary.form == Form::Diagonal => Some(System::dual(design, held_out)),
            _ => None,
        };
        let aim = if model.route == Route::Eigen { Aim::Spectrum } else { aim };
        let method = match (system, aim) {
            (None, _) => None,
            (Some(system), Aim::Path) => {
                Some(Method::NormalEquations(NormalEquations::for_path(system, control)))
            }
            (Some(system), Aim::Penalty(lambda)) => {
                NormalEquations::for_shift(system, basis.scaling.shift(lambda), control)
                    .map(Method::NormalEquations)
            }
            (Some(system), Aim::Spectrum) => match design.filter(|_| system.sides.dual.is_some()) {
                Some(design) => Spectrum::dual(system, design)?.map(Method::Spectral),
                None => Spectrum::primal(system, control)?.map(Method::Spectral),
            },
        };
        let method = method.map_or_else(|| orthogonal(design, problem), Ok)?;
        Ok(Self { basis, source, method, problem, control })
    }

    pub fn design(&self) -> Option<Design<'_>> {
        self.source.as_ref().map(|source| Design {
            basis: &self.basis,
            source,
            control: self.control,
        })
    }

    pub fn has_spectrum(&self) -> bool {
        matches!(self.method, Method::Spectral(_))
    }

    /// The spectrum of a solver built with [`Aim::Spectrum`].
    pub fn spectrum(&self) -> &Spectrum {
        let Method::Spectral(spectrum) = &self.method else { panic!("no spectrum was asked for") };
        spectrum
    }

    /// Leaves the normal equations for good.
    pub fn decompose_orthogonally(&mut self) -> Result<()> {
        self.method = orthogonal(self.design(), self.problem)?;
        Ok(())
    }

    fn solution(&mut self, lambdas: &[f64]) -> Result<Solution> {
        let shifts = self.basis.scaling.shifts(lambdas);
        if let (Method::Iterative(krylov), Some(design)) = (&self.method, self.design()) {
            return krylov
                .solve(&shifts, design)
                .map_err(|k| Error::Unconverged { lambda: lambdas[k] });
        }
        if let Method::NormalEquations(normal) = &self.method {
            match normal.solve(&shifts, self.design(), self.control) {
                Some(solution) => return Ok(solution),
                None => self.decompose_orthogonally()?,
            }
        }
        let spectrum = self.spectrum();
        let solution = spectrum.solve(&shifts, self.control);
        Ok(match self.design().filter(|_| solution.is_dual && spectrum.is_ill_conditioned()) {
            Some(design) => Solution {
                values: spectrum.primal_from(solution.values, &shifts, design),
                is_dual: false,
                ..solution
            },
            None => solution,
        })
    }

    fn primal(&self, solution: Solution) -> Mat<f64> {
        match self.design().filter(|_| solution.is_dual) {
            Some(design) => design.transpose_times(design.all_rows(), solution.values.as_ref()),
            None => solution.values,
        }
    }

    /// `b` and its residual sum of squares, for each penalty and within it each response.
    pub fn solve(&mut self, lambdas: &[f64]) -> Result<(Mat<f64>, Vec<f64>)> {
        let mut solution = self.solution(lambdas)?;
        let rss = std::mem::take(&mut solution.rss);
        Ok((self.primal(solution), rss))
    }

    /// Solves for the rows named at construction: their residuals where the dual gives them
    /// without another pass over the columns, else `b`.
    pub fn solve_for(&mut self, lambdas: &[f64], held_out: &Source<'_>) -> Result<HeldOut> {
        let solution = self.solution(lambdas)?;
        let dual = if let Method::NormalEquations(normal) = &self.method {
            normal.sides.dual.as_ref()
        } else {
            None
        };
        let Some(dual) = dual.filter(|_| solution.is_dual) else {
            return Ok(HeldOut::Slopes(self.primal(solution)));
        };
        let design = Design { basis: &self.basis, source: held_out, control: self.control };
        let mut residuals = zeros(held_out.nrows(), solution.values.ncols());
        add_cyclically(&mut residuals, design.responses(design.all_rows()).as_ref());
        let (kernel, alpha) = (dual.held_out.as_ref(), solution.values.as_ref());
        multiply(residuals.as_mut(), Accum::Add, kernel, alpha, -1.0, self.control);
        Ok(HeldOut::Residuals(residuals))
    }

    /// Whether every direction that the rows determine is, at this penalty, large enough for an
    /// iteration to notice before it stops.
    pub fn suits_iteration(&self, lambda: f64) -> bool {
        let least = match &self.method {
            Method::NormalEquations(normal) => normal.least,
            Method::Spectral(spectrum) => spectrum.values.iter().copied().fold(f64::MAX, f64::min),
            Method::Iterative(_) => 0.0,
        };
        least + self.basis.scaling.shift(lambda) >= 1e-14 * self.basis.scaling.trace()
    }

    /// Whether unpenalised cross-products fall short of the promise.
    pub fn is_ill_conditioned(&self) -> bool {
        match &self.method {
            Method::NormalEquations(normal) => normal.error(0.0) > TRUSTED_ERROR,
            Method::Spectral(spectrum) => spectrum.is_ill_conditioned(),
            Method::Iterative(_) => false,
        }
    }

    /// `(Z'Z)⁻¹ sides`, for a solver that has solved without a penalty; `None` unless `Z` is long
    /// and of full column rank.
    pub fn divide(&self, sides: MatRef<'_, f64>) -> Option<Mat<f64>> {
        match &self.method {
            Method::NormalEquations(normal) if normal.sides.dual.is_none() => {
                let mut solution = crate::runtime::memory::copy(sides);
                normal.divide(&[0.0], solution.as_mut(), self.control);
                Some(solution)
            }
            Method::Spectral(Spectrum { values, right: Some(right), .. })
                if values.len() == sides.nrows() =>
            {
                let mut rotated = product(right.transpose(), sides, self.control);
                scale_columns(rotated.as_mut().transpose_mut(), |k| values[k].recip());
                Some(product(right.as_ref(), rotated.as_ref(), self.control))
            }
            _ => None,
        }
    }
}

pub enum HeldOut {
    Residuals(Mat<f64>),
    Slopes(Mat<f64>),
}

/// Many rows are not copied: they are summarised again, as a factor, by whoever sees the error.
fn orthogonal(design: Option<Design<'_>>, problem: &Problem<'_>) -> Result<Method> {
    let is_short = |design: &Design<'_>| match design.source {
        Source::Rows { data, rows, .. } => {
            rows.len() <= 4 * data.ncols() && !problem.prefers_iteration()
        }
        Source::Factor(_) => true,
    };
    Spectrum::orthogonal(design.filter(is_short).ok_or(Error::Inexact)?).map(Method::Spectral)
}
