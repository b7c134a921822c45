//! One training set's solver. A direct one takes the cheapest factorisation whose error bound keeps
//! the promise: the normal equations, then those refined against the rows, then the SVD.

use super::traces::TRACE_ERROR;
use crate::data::moments::Moments;
use crate::data::summary::{Form, Summary};
use crate::data::{Data, RowList};
use crate::design::basis::Basis;
use crate::design::regression::Regression;
use crate::design::sample::Sample;
use crate::design::scaling::Scaling;
use crate::linalg::products::product;
use crate::linalg::scale_columns;
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::direct::normal::NormalEquations;
use crate::solve::direct::null_space::null_space;
use crate::solve::direct::spectrum::Spectrum;
use crate::solve::direct::system::System;
use crate::solve::direct::{Solution, TRUSTED_ERROR};
use crate::solve::krylov::multishift::Krylov;
use crate::solve::krylov::projection::{ProjectedSystem, Projection};
use crate::solve::plan::cost::{LARGE_ORDER, MAX_SVD_ASPECT, are_rows_useful};
use crate::solve::plan::job::Job;
use crate::solve::plan::{Aim, Method, RowSvd};
use faer::{Mat, MatRef};
use std::sync::Arc;

pub struct TrainingSet<'a> {
    pub summary: &'a Summary,
    /// The moments that set the columns' scales.
    pub reference: &'a Moments,
    /// Needed where [`are_rows_useful`].
    pub rows: Option<RowList>,
    /// Rows that will be predicted.
    pub test_rows: Option<RowList>,
    pub is_all_rows: bool,
}

impl TrainingSet<'_> {
    fn basis_and_sample<'a>(&self, job: &Job<'a>) -> Attempt<(Basis, Option<Sample<'a>>)> {
        let (model, control, summary) = (&job.problem.model, job.control, self.summary);
        let scaling = Scaling::new(model, summary, self.reference)?;
        let sample = match job.data.as_ref().zip(self.rows.as_ref()) {
            _ if summary.form == Form::Factor => Some(Sample::of_factor(summary, &scaling)),
            Some((data, rows)) => Some(Sample::weighted(data, rows, &scaling, control)),
            None if scaling.unpenalised.is_empty() => None,
            None => return Err(Shortfall::IllConditioned.into()),
        };
        Ok((
            Basis::new(scaling, sample.as_ref(), model.intercept, summary.moments.count, control)?,
            sample,
        ))
    }
}

pub(super) enum Backend {
    Normal(Arc<NormalEquations>),
    Spectral(Spectrum),
    Krylov(Krylov),
    /// For a split, whose subspace has been grown to serve the penalties that it is asked for.
    Projected(Box<ProjectedSystem>),
}

pub struct LeastSquares<'a> {
    pub basis: Basis,
    sample: Option<Sample<'a>>,
    /// Whether the sample is short enough to be decomposed. Many rows are not copied: the plan's next
    /// route summarises them as a factor.
    allows_svd: bool,
    pub(super) backend: Backend,
    pub(super) control: &'a Control,
}

/// A path of solutions, in whichever form predicts the test rows more cheaply.
pub enum TestSolution {
    Residuals(Mat<f64>),
    Slopes(Mat<f64>),
}

impl<'a> LeastSquares<'a> {
    pub fn of_all_rows(job: &Job<'a>, summary: &Summary, aim: Aim) -> Attempt<Self> {
        let rows = job.data.as_ref().filter(|_| are_rows_useful(summary));
        let (rows, reference) = (rows.map(|data| data.rows.clone()), &summary.moments);
        Self::new(
            job,
            TrainingSet { summary, reference, rows, test_rows: None, is_all_rows: true },
            aim,
        )
    }

    /// `None` where the projection cannot serve this training set.
    pub fn by_projection(
        job: &Job<'a>,
        set: TrainingSet<'_>,
        projection: &Projection<'_>,
    ) -> Attempt<Option<Self>> {
        let ((basis, sample), control) = (set.basis_and_sample(job)?, job.control);
        let regression =
            sample.as_ref().map(|sample| Regression { basis: &basis, sample, control });
        let sets =
            set.rows.as_ref().zip(set.test_rows.as_ref()).map(|(train, test)| [&train[..], test]);
        let system =
            regression.zip(sets).and_then(|(regression, sets)| projection.system(regression, sets));
        let backend = system.map(|system| Backend::Projected(system.into()));
        Ok(backend.map(|backend| Self { basis, sample, allows_svd: false, backend, control }))
    }

    pub fn new(job: &Job<'a>, set: TrainingSet<'_>, aim: Aim) -> Attempt<Self> {
        let (route, control, summary) = (job.route, job.control, set.summary);
        let (basis, sample) = set.basis_and_sample(job)?;
        let is_short = basis.count <= MAX_SVD_ASPECT * summary.moments.columns.len();
        let allows_svd =
            summary.form == Form::Factor || (is_short && route.row_svd != RowSvd::Never);
        let regression =
            sample.as_ref().map(|sample| Regression { basis: &basis, sample, control });

        let system = || match regression {
            _ if route.row_svd == RowSvd::Always
                || basis.penalised().min(basis.max_rank()) == 0 =>
            {
                None
            }
            _ if summary.form == Form::Cross => Some(System::of_summary(summary, &basis.scaling)),
            Some(regression) if !basis.is_wide() => Some(System::primal(regression)),
            Some(regression) if summary.form == Form::Diagonal => {
                let test = job.data.as_ref().zip(set.test_rows.as_ref());
                let test = test
                    .map(|(data, rows)| Sample::unweighted(data, rows, &basis.scaling, control));
                Some(System::dual(regression, test.as_ref()))
            }
            _ => None,
        };
        let is_shared = route.projection.is_some() && set.is_all_rows;
        let may_deflate = job.is_open_ended
            && set.is_all_rows
            && basis.penalised().min(basis.count) >= LARGE_ORDER;
        let for_path = |equations: System| {
            let normal = NormalEquations::for_path(equations, is_shared, control);
            let rows = regression.filter(|_| may_deflate && normal.error(0.0) > TRACE_ERROR);
            let matrix = || normal.matrix.clone().or_else(|| Some(system()?.matrix));
            match rows.and_then(|rows| Some((null_space(&normal, rows)?, matrix()?))) {
                Some((vectors, matrix)) => normal.deflated(matrix, vectors, control),
                None => normal,
            }
        };
        let factorise = |system: System| -> Attempt<_> {
            Ok(match (aim, regression.filter(|_| system.sides.dual.is_some())) {
                (Aim::Path, _) => Some(Backend::Normal(for_path(system).into())),
                (Aim::OnePenalty(lambda), _) => {
                    let shift = basis.scaling.shift(lambda);
                    NormalEquations::for_shift(system, shift, control)
                        .map(Arc::new)
                        .map(Backend::Normal)
                }
                (Aim::Spectrum, Some(rows)) => Spectrum::dual(system, rows)?.map(Backend::Spectral),
                (Aim::Spectrum, None) => Spectrum::primal(system, control)?.map(Backend::Spectral),
            })
        };
        let backend = match (route.method, regression) {
            (Method::Krylov { iterations }, Some(rows)) => {
                Backend::Krylov(Krylov::new(rows, iterations))
            }
            _ => match system().map(factorise).transpose()?.flatten() {
                Some(backend) => backend,
                None => by_svd(regression.filter(|_| allows_svd))?,
            },
        };
        Ok(Self { basis, sample, allows_svd, backend, control })
    }

    /// Of the method that is in use.
    pub fn name(&self) -> &'static str {
        match &self.backend {
            Backend::Normal(normal) => normal.name(),
            Backend::Spectral(spectrum) => spectrum.name(),
            Backend::Krylov(_) => "krylov",
            Backend::Projected(_) => "projection",
        }
    }

    /// On the training rows, where they are at hand.
    pub fn regression(&self) -> Option<Regression<'_>> {
        self.sample.as_ref().map(|sample| self.on(sample))
    }

    /// The same change of variables, on other rows.
    pub fn on<'b>(&'b self, sample: &'b Sample<'b>) -> Regression<'b> {
        Regression { basis: &self.basis, sample, control: self.control }
    }

    /// Rows to be predicted.
    pub fn sample_of(&self, data: &Data<'a>, rows: &RowList) -> Sample<'a> {
        Sample::unweighted(data, rows, &self.basis.scaling, self.control)
    }

    /// Its factorisation, if that serves any penalty.
    pub fn normal_equations(&self) -> Option<&Arc<NormalEquations>> {
        if let Backend::Normal(normal) = &self.backend { Some(normal) } else { None }
    }

    /// Its system and shifts, if it is solved by projection.
    pub fn projected(&mut self, lambdas: &[f64]) -> Option<(&mut ProjectedSystem, Vec<f64>)> {
        let Backend::Projected(system) = &mut self.backend else { return None };
        Some((system, self.basis.scaling.shifts(lambdas)))
    }

    pub fn is_projected(&self) -> bool {
        matches!(self.backend, Backend::Projected(_))
    }

    pub fn has_spectrum(&self) -> bool {
        matches!(self.backend, Backend::Spectral(_))
    }

    /// The spectrum of a solver built with [`Aim::Spectrum`].
    pub fn spectrum(&self) -> &Spectrum {
        let Backend::Spectral(spectrum) = &self.backend else {
            panic!("no spectrum was asked for")
        };
        spectrum
    }

    /// Leaves the cross-products for good.
    pub fn switch_to_svd(&mut self) -> Attempt<()> {
        self.backend = by_svd(self.regression().filter(|_| self.allows_svd))?;
        Ok(())
    }

    fn solution(&mut self, lambdas: &[f64]) -> Attempt<Solution> {
        let shifts = self.basis.scaling.shifts(lambdas);
        if let (Backend::Krylov(krylov), Some(regression)) = (&self.backend, self.regression()) {
            let shortfall = |k: usize| Shortfall::Unconverged { lambda: lambdas[k] }.into();
            return krylov.solve(&shifts, regression).map_err(shortfall);
        }
        if let Backend::Projected(system) = &self.backend {
            let coordinates = system.subspace.coordinates(&shifts, self.control);
            let values = product(system.subspace.basis(), coordinates.as_ref(), self.control);
            return Ok(Solution {
                values,
                is_dual: system.test_images().is_some(),
                rss: Vec::new(),
            });
        }
        if let Backend::Normal(normal) = &self.backend {
            match normal.solve(&shifts, self.regression(), self.control) {
                Some(solution) => return Ok(solution),
                None => self.switch_to_svd()?,
            }
        }
        let spectrum = self.spectrum();
        let solution = spectrum.solve(&shifts, self.control);
        Ok(match self.regression().filter(|_| solution.is_dual && spectrum.is_ill_conditioned()) {
            Some(regression) => {
                let values = spectrum.refined_primal(solution.values, &shifts, regression);
                Solution { values, is_dual: false, ..solution }
            }
            None => solution,
        })
    }

    fn primal(&self, solution: Solution) -> Mat<f64> {
        match self.regression().filter(|_| solution.is_dual) {
            Some(regression) => regression.transpose_times(solution.values.as_ref()),
            None => solution.values,
        }
    }

    /// The path `b`, and the residual sum of squares of each of its columns.
    pub fn solve(&mut self, lambdas: &[f64]) -> Attempt<(Mat<f64>, Vec<f64>)> {
        let mut solution = self.solution(lambdas)?;
        let rss = std::mem::take(&mut solution.rss);
        Ok((self.primal(solution), rss))
    }

    /// Solves for the `test` rows, which were named at construction. The dual gives their residuals
    /// without another pass over the columns.
    pub fn solve_for(&mut self, lambdas: &[f64], test: &Sample<'_>) -> Attempt<TestSolution> {
        let mut fitted = if let Backend::Projected(system) = &self.backend
            && let Some(images) = system.test_images()
        {
            let coordinates =
                system.subspace.coordinates(&self.basis.scaling.shifts(lambdas), self.control);
            product(images, coordinates.as_ref(), self.control)
        } else {
            let solution = self.solution(lambdas)?;
            let dual = match &self.backend {
                Backend::Normal(normal) if solution.is_dual => normal.sides.dual.as_ref(),
                _ => None,
            };
            let Some(dual) = dual else { return Ok(TestSolution::Slopes(self.primal(solution))) };
            product(dual.test_kernel.as_ref(), solution.values.as_ref(), self.control)
        };
        self.on(test).subtract_from_responses(0, fitted.as_mut());
        Ok(TestSolution::Residuals(fitted))
    }

    /// Whether unpenalised cross-products fall short of the promise.
    pub fn is_ill_conditioned(&self) -> bool {
        match &self.backend {
            Backend::Normal(normal) => normal.error(0.0) > TRUSTED_ERROR,
            Backend::Spectral(spectrum) => spectrum.is_ill_conditioned(),
            Backend::Krylov(_) | Backend::Projected(_) => false,
        }
    }

    /// `(Z'Z)⁻¹ sides`, for a solver that has solved without a penalty; `None` unless `Z` is tall
    /// and of full column rank.
    pub fn solve_unpenalised(&self, sides: MatRef<'_, f64>) -> Option<Mat<f64>> {
        match &self.backend {
            Backend::Normal(normal) if normal.sides.dual.is_none() => {
                let mut solution = copy(sides);
                normal.solve_in_place(&[0.0], solution.as_mut(), self.control);
                Some(solution)
            }
            Backend::Spectral(Spectrum { values, right: Some(right), .. })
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

fn by_svd(regression: Option<Regression<'_>>) -> Attempt<Backend> {
    Ok(Backend::Spectral(Spectrum::by_svd(regression.ok_or(Shortfall::IllConditioned)?)?))
}
