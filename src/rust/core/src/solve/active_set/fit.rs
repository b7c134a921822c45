//! The elastic net on all the rows: its default path, the search that it can afford, and the result.

use super::face::Local;
use super::group::{Group, add_curvature, parameters_of};
use super::rows::Rows;
use super::terms::elastic_net;
use super::training::{Trainer, TrainingSet};
use crate::data::summary::{Form, Summary};
use crate::error::Error;
use crate::linalg::cholesky::Cholesky;
use crate::penalty::path::{ANY_ENDS, END_MARGIN, Grid, Path, PathEnd, SATURATED, log_spaced};
use crate::runtime::memory::zeros;
use crate::solve::attempt::Attempt;
use crate::solve::plan::Method;
use crate::solve::plan::cost::{DIRECT_ORDER, Size};
use crate::solve::plan::job::Job;
use crate::solve::solver::{Effort, Fit, PathSolver, Stages};
use std::sync::{Arc, Mutex, MutexGuard};

/// The default path's last penalty over its first, on tall data and on wide data, as in glmnet.
const PATH_RATIOS: [f64; 2] = [1e-4, 1e-2];
/// Below this `α` the default path is longer, so that it still ends with little shrinkage.
const SMALL_ALPHA: f64 = 1e-3;
/// It is also longer where some columns are penalised more than so many times as hard as others.
const UNEVEN: f64 = 10.0;
/// Penalties that are solved between two looks at whether the path should end.
const STAGE: usize = 4;
/// A staged search goes on to so many times below its best penalty, up to each order. The larger the data, the faster
/// the non-zeros multiply down there.
const REACHES_PAST_BEST: [(usize, f64); 3] = [(400, 3.0), (1500, 2.0), (usize::MAX, 1.5)];
/// A search is staged from so many possible free parameters: with summaries, and with rows.
const COSTLY_ORDERS: [usize; 2] = [300, 120];
/// An unstaged search goes on this far below the path in any case, for a second minimum: for tall least squares, and
/// otherwise. Any search ends at the second ratio.
const DEPTHS: [f64; 2] = [1e-4, 1e-2];
const REACHES: [f64; 2] = [1e-10, 1e-4];
/// The ratios by which a round extends the path, upwards and downwards. A staged search goes down by its reach squared.
const EXTENSIONS: [f64; 2] = [2.0, 10.0];
/// A curve with kinks is refined to this relative gain, by cutting its gaps into so many parts.
const REFINEMENT: (f64, usize) = (2e-4, 4);
/// A path goes without degrees of freedom that would take more multiplications than this.
const DEGREES_LIMIT: usize = 300_000_000;

pub struct ActiveSetFit<'a> {
    pub trainer: Arc<Trainer<'a>>,
    /// The splits take it along, so that it shares their passes.
    pub set: Arc<Mutex<TrainingSet>>,
    summary: Summary,
    path: Path,
}

pub fn lock(set: &Mutex<TrainingSet>) -> MutexGuard<'_, TrainingSet> {
    set.lock().expect("a job ends at its first panic")
}

impl<'a> ActiveSetFit<'a> {
    /// Without splits to end it, a default path ends where the fit is saturated or very large.
    pub fn alone(mut job: Job<'a>, grid: &Grid) -> Attempt<Self> {
        let summary =
            if reads_rows(&job) { job.summary_as(Form::Diagonal)? } else { job.summary()? };
        let mut fit = Self::of_summary(job, summary, grid)?;
        if grid.is_open_ended() {
            let is_likelihood = !fit.trainer.job.problem.family.is_least_squares();
            fit.end_before(|set, lambda| {
                let loss = set.solution(lambda).loss - set.saturated;
                (is_likelihood && loss < SATURATED * set.null_loss)
                    || set.solution(lambda).nonzeros.len() > DIRECT_ORDER
            })?;
        }
        Ok(fit)
    }

    pub fn of_summary(job: Job<'a>, summary: Summary, grid: &Grid) -> Attempt<Self> {
        let data = job.data.as_ref();
        if !reads_rows(&job) && summary.form == Form::Diagonal {
            return Err(Error::NeedsRows.into());
        }
        let rows = data
            .filter(|_| reads_rows(&job))
            .map(|data| Rows::new(job.problem, data, &summary, job.control));
        let trainer = Trainer { job, rows };
        let mut set = trainer.training_set(&summary, || {
            let data = trainer.job.data.as_ref().expect("it reads rows");
            data.weights_within(&data.rows)
        });
        trainer.solve(vec![&mut set], &[f64::INFINITY])?;
        set.check_separation(&[f64::INFINITY])?;
        let path = match *grid {
            Grid::Given(ref lambdas) => Path::requested(lambdas.clone()),
            Grid::DegreesOfFreedom(_) => {
                panic!("the caller refuses degrees of freedom for an elastic net")
            }
            Grid::Default { count, min_ratio } => {
                default_path(&trainer.job, &set, count, min_ratio)?
            }
        };
        let most = elastic_net(trainer.job.problem).most_nonzero;
        let mut fit =
            Self { trainer: Arc::new(trainer), set: Arc::new(Mutex::new(set)), summary, path };
        if let Some(most) = most {
            fit.end_before(|set, lambda| {
                set.support(&[lambda]).len() - set.continuation.iteration.terms.intercept > most
            })?;
        }
        Ok(fit)
    }

    /// Cuts the path before the first penalty that `is_past` its end. Its first penalty always stays.
    fn end_before(&mut self, is_past: impl Fn(&TrainingSet, f64) -> bool) -> Attempt<()> {
        let mut set = lock(&self.set);
        for (first, stage) in (0..).step_by(STAGE).zip(self.path.lambdas.chunks(STAGE)) {
            self.trainer.solve(vec![&mut set], stage)?;
            if let Some(position) = stage.iter().position(|&lambda| is_past(&set, lambda)) {
                self.path =
                    Path::requested(self.path.lambdas[..(first + position).max(1)].to_vec());
                break;
            }
        }
        Ok(())
    }

    pub fn effort(&self) -> Effort {
        let (job, last) = (&self.trainer.job, self.path.last());
        let (size, is_likelihood) = (Size::of(job.problem), !job.problem.family.is_least_squares());
        let order = size.rows.min(size.predictors) * job.problem.reported_outputs();
        let is_open = self.path.end != PathEnd::Requested;
        let is_staged = is_open && order > COSTLY_ORDERS[usize::from(reads_rows(job))];
        let depth = if is_likelihood && size.is_wide {
            1.0
        } else {
            DEPTHS[usize::from(is_likelihood || size.is_wide)]
        };
        let (_, reach) =
            REACHES_PAST_BEST[REACHES_PAST_BEST.partition_point(|&(most, _)| most < order)];
        let base = if reads_rows(job) || is_staged {
            Effort::ITERATIVE
        } else {
            Effort { tolerance: REFINEMENT.0, refinement: REFINEMENT.1, ..Effort::CHEAP }
        };
        Effort {
            floor: job
                .least_lambda
                .max(last * if is_open { REACHES[usize::from(is_likelihood)] } else { 1.0 }),
            depth: if is_staged {
                self.path.lambdas[0] * lengthening(&lock(&self.set))
            } else {
                depth * last
            },
            extension: [EXTENSIONS[0], if is_staged { reach * reach } else { EXTENSIONS[1] }],
            stages: is_staged.then_some(Stages { size: STAGE, reach }),
            ..base
        }
    }

    /// `tr (H + P)⁻¹ H` on the free slopes, with `P` the penalty's Hessian. For the lasso that is their number.
    fn degrees_of_freedom(&self, set: &mut TrainingSet, lambdas: &[f64]) -> Vec<f64> {
        let (job, terms) = (&self.trainer.job, &set.continuation.iteration.terms);
        let intercepts = terms.intercept * terms.outputs;
        let is_free = |&&(i, value): &&(usize, f64)| {
            i >= intercepts && terms.of_parameter(i, 1.0).is_free(value)
        };
        let counts: Vec<usize> = lambdas
            .iter()
            .map(|&lambda| set.solution(lambda).nonzeros.iter().filter(is_free).count())
            .collect();
        if elastic_net(job.problem).alpha == 1.0 && !terms.is_grouped {
            return counts.into_iter().map(|count| count as f64).collect();
        }
        let rows = if terms.is_least_squares { 0 } else { self.summary.moments.count };
        let cost: f64 =
            counts.iter().map(|&count| (count as f64).powi(2) * (count + rows) as f64).sum();
        let is_affordable =
            cost <= DEGREES_LIMIT as f64 || (lambdas.len() == 1 && counts[0] <= DIRECT_ORDER);
        let of_penalty = |(&lambda, count): (&f64, usize)| match count {
            0 => 0.0,
            _ if !is_affordable => f64::NAN,
            _ if lambda == 0.0 => count as f64,
            _ => self.effective_parameters(set, lambda).unwrap_or(f64::NAN),
        };
        lambdas.iter().zip(counts).map(of_penalty).collect()
    }

    /// `None` where the free columns are dependent.
    fn effective_parameters(&self, set: &mut TrainingSet, lambda: f64) -> Option<f64> {
        let (control, working, nonzeros) = (
            self.trainer.job.control,
            set.support(&[lambda]),
            set.solution(lambda).nonzeros.clone(),
        );
        let iteration = &mut set.continuation.iteration;
        iteration.jump(&nonzeros);
        let (terms, hessian) = (&iteration.terms, &mut iteration.hessian);
        let at = Local { terms, point: &iteration.point, lambda, working: &working, control };
        let groups: Vec<Group> =
            working.iter().map(|&column| Group::of_solution(at, column)).collect();
        let free = parameters_of(&groups);
        at.require(
            hessian,
            &|hessian, at, needed| self.trainer.supply(&set.loss, hessian, at, needed),
            &free,
        );
        let mut penalty = zeros(free.len(), free.len());
        add_curvature(&groups, &mut penalty);
        let factor = Cholesky::new(hessian.block(&free, &free) + &penalty, control)?;
        let shrunk: f64 = match terms.is_grouped {
            true => factor
                .inverse(control)
                .col_iter()
                .zip(penalty.col_iter())
                .map(|(a, b)| a.transpose() * b)
                .sum(),
            false => factor
                .inverse_diagonal(control)
                .iter()
                .enumerate()
                .map(|(k, entry)| entry * penalty[(k, k)])
                .sum(),
        };
        Some(
            (free.iter().filter(|&&i| terms.column_of(i) >= terms.intercept).count() as f64
                - shrunk)
                .max(0.0),
        )
    }
}

pub fn reads_rows(job: &Job<'_>) -> bool {
    job.route.method == Method::ActiveSet { reads_rows: true }
}

/// The ratio by which a path must go further for its most penalised columns to have their turn.
fn lengthening(set: &TrainingSet) -> f64 {
    (UNEVEN * set.continuation.evenness).min(1.0)
}

fn default_path(
    job: &Job<'_>,
    set: &TrainingSet,
    count: usize,
    min_ratio: Option<f64>,
) -> Attempt<Path> {
    let (continuation, ratio) =
        (&set.continuation, PATH_RATIOS[usize::from(Size::of(job.problem).is_wide)]);
    let (top, alpha) = (continuation.top, elastic_net(job.problem).alpha);
    let (first, last) = match continuation.null_lambda {
        0.0 => ANY_ENDS,
        f64::INFINITY => (
            top / END_MARGIN,
            ratio * top / continuation.iteration.terms.ridge_lambdas().count() as f64,
        ),
        _ => (top, ratio * top * if alpha > 0.0 { (alpha / SMALL_ALPHA).min(1.0) } else { 1.0 }),
    };
    let last = last * lengthening(set);
    // The path starts at that very penalty, and not at a rounded one.
    let end = Path::between((first, last), PathEnd::Complete, 1, min_ratio)?.end;
    let lambdas = log_spaced(first, min_ratio.map_or(last, |ratio| first * ratio), count);
    Ok(job.within_reach(Path { lambdas, end }))
}

impl PathSolver for ActiveSetFit<'_> {
    type Shared = ();

    fn path(&self) -> &Path {
        &self.path
    }

    fn batch_size(&self) -> usize {
        self.trainer.job.route.batch_size
    }

    fn response_unit(&self) -> f64 {
        self.summary.units.response(self.trainer.job.problem.model.predictors())
    }

    fn warm_start(&mut self, _lambdas: &[f64]) -> Attempt<()> {
        Ok(())
    }

    fn finish(self, lambdas: Vec<f64>) -> Attempt<Fit> {
        let (trainer, unit, mut set) = (&self.trainer, self.response_unit(), lock(&self.set));
        trainer.solve(vec![&mut set], &lambdas)?;
        set.check_separation(&lambdas)?;
        let explained = |&lambda: &f64| match set.null_loss {
            null if null > 0.0 => {
                (1.0 - (set.solution(lambda).loss - set.saturated) / null).min(1.0)
            }
            _ => 0.0,
        };
        Ok(Fit {
            coefficients: Some(trainer.models(&set, &lambdas, &self.summary.units)?),
            explained: lambdas.iter().map(explained).collect(),
            null_deviance: 2.0 * set.null_loss / unit / unit / self.summary.units.weight,
            degrees_of_freedom: self.degrees_of_freedom(&mut set, &lambdas),
            // Any solution will do where there are many, so no rank is asked of it.
            full_rank: 0,
            route: vec![
                "active set",
                if reads_rows(&trainer.job) { "rows" } else { self.summary.form.name() },
            ],
            summary: trainer.job.clone().summary_to_keep(self.summary.clone())?,
            lambdas,
        })
    }
}
