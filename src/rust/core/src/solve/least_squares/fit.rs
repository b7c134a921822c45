//! Least squares on all the rows.

use super::refinement::refine;
use super::training::LeastSquares;
use crate::data::summary::Summary;
use crate::error::Error;
use crate::penalty::layout::PathLayout;
use crate::penalty::path::{Grid, Path};
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::plan::job::Job;
use crate::solve::solver::{Effort, Fit, PathSolver};

pub struct LeastSquaresFit<'a> {
    pub job: Job<'a>,
    pub summary: Summary,
    pub solver: LeastSquares<'a>,
    pub path: Path,
}

impl<'a> LeastSquaresFit<'a> {
    pub fn new(mut job: Job<'a>, grid: &Grid) -> Attempt<Self> {
        let summary = job.summary()?;
        Self::of_summary(job, summary, grid)
    }

    pub fn of_summary(job: Job<'a>, summary: Summary, grid: &Grid) -> Attempt<Self> {
        let mut solver = LeastSquares::of_all_rows(&job, &summary, job.route.aim)?;
        let path = match *grid {
            Grid::Given(ref lambdas) => Path::requested(lambdas.clone()),
            Grid::DegreesOfFreedom(ref targets) => {
                let (least, most) = solver.degrees_range();
                let lambdas = targets.iter().map(|&requested| {
                    solver.lambda_for(requested).ok_or(Error::DegreesOfFreedom {
                        requested,
                        least,
                        most,
                    })
                });
                Path::requested(lambdas.collect::<Result<_, _>>()?)
            }
            Grid::Default { count, min_ratio } => {
                let ((first, last), end) = solver.path_ends()?;
                // If the smallest columns have yet to enter the fit, a factorisation is worth its cost.
                let scaling = &solver.basis.scaling;
                let is_early = scaling.shift(last) > scaling.least_squared_norm();
                if job.has_direct_fallback && is_early && !solver.basis.is_wide() {
                    return Err(Shortfall::Unconverged { lambda: last }.into());
                }
                job.within_reach(Path::between((first, last), end, count, min_ratio)?)
            }
        };
        Ok(Self { job, summary, solver, path })
    }

    /// `effort`, or less where the path takes several batches.
    pub fn affordable(&self, effort: Effort) -> Effort {
        let is_batched = self.path.lambdas.len() > self.job.route.batch_size;
        if is_batched {
            Effort { tolerance: Effort::EXPENSIVE.tolerance, ..effort }
        } else {
            effort
        }
    }
}

impl PathSolver for LeastSquaresFit<'_> {
    type Shared = ();

    fn path(&self) -> &Path {
        &self.path
    }

    fn batch_size(&self) -> usize {
        self.job.route.batch_size
    }

    fn response_unit(&self) -> f64 {
        self.summary.units.response(self.job.problem.model.predictors())
    }

    fn warm_start(&mut self, _lambdas: &[f64]) -> Attempt<()> {
        Ok(())
    }

    fn finish(self, lambdas: Vec<f64>) -> Attempt<Fit> {
        let unit = self.response_unit();
        let Self { mut job, summary, mut solver, .. } = self;
        let (problem, control) = (job.problem, job.control);
        let degrees_of_freedom = solver.degrees_of_freedom(&lambdas)?;
        let layout = PathLayout::new(lambdas.len(), solver.basis.responses());
        // A fit that is solved again from its summary is wanted for its coefficients.
        let is_too_many = lambdas.len() > job.route.batch_size && problem.summary.is_none();
        let (coefficients, rss) = if is_too_many && solver.has_spectrum() {
            (None, solver.spectrum().rss(&solver.basis.scaling.shifts(&lambdas)))
        } else {
            let (b, rss) = solver.solve(&lambdas)?;
            let mut models = solver.basis.models(b.as_ref(), problem.model.predictors(), control);
            if let Some(data) = &job.data {
                for k in (0..lambdas.len()).filter(|&k| lambdas[k] == 0.0) {
                    refine(&mut models, layout.columns(k), data, &solver, summary.moments.weight);
                }
            }
            models.convert_to_data_units(&summary.units, unit)?;
            (Some(models), rss)
        };
        let route = vec![summary.form.name(), solver.name()];
        let summary = job.summary_to_keep(summary)?;
        let scaling = &solver.basis.scaling;
        let null: f64 = scaling.responses.iter().map(|y| y.norm * y.norm).sum();
        let explained =
            |rss: &[f64]| if null > 0.0 { 1.0 - rss.iter().sum::<f64>() / null } else { 0.0 };
        Ok(Fit {
            explained: rss.chunks(layout.outputs).map(explained).collect(),
            null_deviance: null / unit / unit / summary.units.weight,
            full_rank: scaling.penalised.len() + scaling.unpenalised.len(),
            lambdas,
            coefficients,
            degrees_of_freedom,
            summary,
            route,
        })
    }
}
