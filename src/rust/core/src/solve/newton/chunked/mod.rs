//! A likelihood of one output on rows that are read in chunks, in few passes.
//!
//! Every training set is first fitted to a sample in memory. That is only a start: L-BFGS then goes on with sums over all
//! the rows, for all the sets and penalties at once. A sample can separate a rare level that all the rows do not, so its
//! fits have a weak prior, worth one sampled row.

mod hessians;
mod passes;
pub mod splits;
pub mod sums;

use super::continuation::{Continuation, Parameters, solve_from};
use super::coordinates::Coordinates;
use super::hessian::independent_inverse;
use super::levels::interpolation;
use super::setup::{SAFE_PENALTY, shortened};
use crate::data::column::ScaledColumn;
use crate::data::moments::{ColumnMoments, Moments};
use crate::data::split::{Groups, LARGE_SHARE, Resampling};
use crate::data::summary::Summary;
use crate::design::Design;
use crate::design::sample::Sample;
use crate::design::scaling::Scaling;
use crate::error::Error;
use crate::linalg::simd::add_scaled;
use crate::penalty::path::{Grid, Path, PathEnd, rounded};
use crate::runtime::memory::require;
use crate::solve::attempt::{Attempt, Shortfall, separation};
use crate::solve::least_squares::training::LeastSquares;
use crate::solve::plan::Aim;
use crate::solve::plan::job::Job;
use crate::solve::solver::{Effort, Fit, PathSolver};
use crate::solve::source::{Source, Use};
use passes::{MAX_PASSES, Model};
use std::sync::Arc;

/// About so many penalties of a batch get a lead of so many passes. The others then start from between them, and so
/// take fewer.
const LEAD: (usize, usize) = (26, 3);
/// A search goes at most this far below the path. Each round costs passes, so it cuts its gaps into so many parts.
const REACH: f64 = 1e-4;
const REFINEMENT: usize = 6;
/// Keeps a penalty at a limit from being rounded past it.
const ROUNDING_MARGIN: f64 = 1.01;

/// For each split, its test set's losses at the penalties of a batch; `None` if its training set has no optimum.
pub type Scores = Vec<Option<Moments>>;

pub struct ChunkedFit<'a> {
    job: Job<'a>,
    summary: Summary,
    /// All the rows, and then each split's.
    sets: Vec<TrainingSet<'a>>,
    groups: usize,
    /// The greatest size of each column of the design.
    extents: Vec<f64>,
    path: Path,
    /// The least penalty at which the columns serve as they are.
    floor: f64,
    null_loss: f64,
}

struct TrainingSet<'a> {
    sample: Continuation<'a>,
    /// For each group; and the weight of those that it tests.
    uses: Vec<Use>,
    test_weight: f64,
    /// Whether it has too few of the rows to use their Hessians as they are.
    is_small: bool,
    has_optimum: bool,
    solutions: Vec<Solution>,
    /// At some penalties, the solution less the sample's.
    departures: Vec<(f64, Parameters)>,
}

struct Solution {
    lambda: f64,
    theta: Parameters,
    loss: f64,
    score: f64,
}

impl TrainingSet<'_> {
    fn solution(&self, lambda: f64) -> Option<&Solution> {
        self.solutions.iter().find(|solution| solution.lambda == lambda)
    }

    /// The sample's solution `theta`, corrected as those at the neighbouring penalties were.
    fn start(&self, lambda: f64, mut theta: Parameters) -> Parameters {
        let lambdas: Vec<f64> = self.departures.iter().map(|&(lambda, _)| lambda).collect();
        let mut nodes = interpolation(&lambdas, 0..lambdas.len(), lambda);
        if nodes.is_empty() {
            let gap = |k: &usize| (lambdas[*k] - lambda).abs();
            nodes.extend(
                (0..lambdas.len()).min_by(|a, b| gap(a).total_cmp(&gap(b))).map(|k| (k, 1.0)),
            );
        }
        nodes
            .into_iter()
            .for_each(|(k, weight)| add_scaled(&mut theta, weight, &self.departures[k].1));
        theta
    }
}

impl<'a> ChunkedFit<'a> {
    /// No split of the `resampling` may repeat rows.
    pub fn new(mut job: Job<'a>, grid: &Grid, resampling: Option<&Resampling>) -> Attempt<Self> {
        let (problem, control) = (job.problem, job.control);
        let tree = resampling.map(|resampling| job.tree(resampling, false)).transpose()?;
        let summary = tree
            .as_ref()
            .map(|tree| &tree.total)
            .or(problem.summary.as_ref())
            .ok_or(Error::NeedsRows)?
            .clone();
        job.data.as_mut().ok_or(Error::NeedsRows)?.units = summary.units.clone();
        let (data, labels) = (job.rows()?, problem.source.expect("the plan has a source").groups);
        let scaling = |summary: &Summary| Scaling::new(&problem.model, summary, &summary.moments);
        let coordinates = Arc::new(Coordinates::standardised(
            data,
            scaling(&summary)?,
            problem.has_intercept(),
            control,
        ));
        let extent = |column: ScaledColumn| {
            let ColumnMoments { min, max, .. } = summary.moments.columns[column.index];
            column.apply(max).abs().max(column.apply(min).abs())
        };
        let extents = std::iter::repeat_n(1.0, coordinates.intercept)
            .chain(coordinates.columns().map(extent))
            .collect();
        let training_set = |own: &Summary, uses: Vec<Use>, test_weight: f64| -> Attempt<_> {
            let is_used = |&row: &u32| uses[labels[row as usize] as usize - 1] == Use::Train;
            let weights =
                data.weights_within(&data.rows.iter().copied().filter(is_used).collect::<Vec<_>>());
            let has_optimum =
                problem.family.predictable(&(0..weights.len()).collect::<Vec<_>>(), &weights).len()
                    == weights.len();
            let mut sample = Continuation::new(
                &job,
                coordinates.clone(),
                coordinates.penalties(&scaling(own)?),
                weights,
            );
            let share = (data.rows.len() as f64).recip() - (summary.moments.count as f64).recip();
            if share > 0.0 {
                let prior = coordinates
                    .columns()
                    .map(|column| share * sample.null_curvature * column.norm * column.norm);
                sample.prior =
                    std::iter::repeat_n(0.0, coordinates.intercept).chain(prior).collect();
            }
            Ok(TrainingSet {
                sample,
                uses,
                test_weight,
                is_small: own.moments.weight < LARGE_SHARE * summary.moments.weight,
                has_optimum,
                solutions: Vec::new(),
                departures: Vec::new(),
            })
        };
        let groups = resampling.map_or(1, |resampling| resampling.groups.count());
        let mut sets = vec![training_set(&summary, vec![Use::Train; groups], 0.0)?];
        if let Some((Resampling { groups: Groups::Summaries(groups), splits, .. }, tree)) =
            resampling.zip(tree)
        {
            for split in splits {
                let own = tree.stored(&split.train, control).expect("each group has its summary");
                let mut uses = vec![Use::Ignore; groups.len()];
                split.train.iter().for_each(|range| uses[range.clone()].fill(Use::Train));
                split.test.iter().for_each(|range| uses[range.clone()].fill(Use::Test));
                let tested = split.test.iter().flat_map(|range| &groups[range.clone()]);
                sets.push(training_set(
                    &own,
                    uses,
                    tested.map(|group| group.moments.weight).sum(),
                )?);
            }
        }
        require(sets.len() as f64 * sets[0].sample.batch_memory(grid.count()));
        let (path, floor) = path_and_floor(&job, &summary, &mut sets[0].sample, grid)?;
        Ok(Self { job, summary, sets, groups, extents, path, floor, null_loss: f64::NAN })
    }

    fn source(&self) -> Source<'a> {
        self.job.problem.source.expect("the plan has a source")
    }

    pub fn effort(&self) -> Effort {
        let floor = self.job.least_lambda.max(self.floor).max(REACH * self.path.last());
        Effort { floor, refinement: REFINEMENT, ..Effort::ITERATIVE }
    }

    /// For each training set, the sample's solutions; none where there is no optimum.
    fn solve_sample(&mut self, lambdas: &[f64]) -> Attempt<Vec<Vec<Parameters>>> {
        let (full, splits) = self.sets.split_first_mut().expect("there is a set of all the rows");
        let optima = full.sample.solve(lambdas)?;
        let samples =
            splits.iter_mut().filter(|set| set.has_optimum).map(|set| &mut set.sample).collect();
        let mut found =
            solve_from(samples, lambdas, &optima, rayon::current_num_threads())?.into_iter();
        let of_split = |set: &TrainingSet<'_>| {
            if set.has_optimum { found.next().unwrap_or_default() } else { Vec::new() }
        };
        let full = optima.into_iter().map(|optimum| optimum.theta).collect();
        Ok(std::iter::once(full).chain(splits.iter().map(of_split)).collect())
    }

    fn solve(&mut self, lambdas: &[f64]) -> Attempt<()> {
        let lambdas: Vec<f64> = lambdas
            .iter()
            .copied()
            .filter(|&lambda| self.sets[0].solution(lambda).is_none())
            .collect();
        if lambdas.is_empty() {
            return Ok(());
        }
        let sampled = self.solve_sample(&lambdas)?;
        let is_whole = self.sets[0].sample.prior.is_empty();
        let stride = if is_whole { 1 } else { lambdas.len().div_ceil(LEAD.0) };
        let is_leading = |k: usize| k.is_multiple_of(stride) || k + 1 == lambdas.len();
        let start = |fit: &Self, leading: bool| -> Vec<Model> {
            let wanted = (0..lambdas.len()).filter(|&k| is_leading(k) == leading);
            let wanted = wanted.flat_map(|k| (0..fit.sets.len()).map(move |set| (k, set)));
            let wanted = wanted.filter(|&(_, set)| fit.sets[set].has_optimum);
            wanted.map(|(k, set)| fit.model(set, lambdas[k], sampled[set][k].clone())).collect()
        };
        let null = self
            .null_loss
            .is_nan()
            .then(|| self.model(0, f64::INFINITY, self.sets[0].sample.null.clone()));
        let mut models: Vec<Model> = null.into_iter().chain(start(self, true)).collect();
        self.iterate(&mut models, LEAD.1);
        self.record_departures(&models);
        models.extend(start(self, false));
        models.sort_by(|a, b| b.lambda.total_cmp(&a.lambda));
        self.iterate(&mut models, MAX_PASSES);
        self.record_departures(&models);
        models.into_iter().try_for_each(|model| self.keep(model))
    }

    fn record_departures(&mut self, models: &[Model]) {
        for model in models.iter().filter(|model| model.lambda.is_finite()) {
            let departures = &mut self.sets[model.set].departures;
            departures.retain(|&(lambda, _)| lambda != model.lambda);
            departures.push((model.lambda, model.departure()));
        }
    }

    fn keep(&mut self, model: Model) -> Attempt<()> {
        let Model { lambda, loss, score, .. } = model;
        let coordinates = &self.sets[0].sample.coordinates;
        if !model.is_in_range {
            return Err(Shortfall::OnEdge { lambda }.into());
        } else if model.is_separated() && model.set == 0 {
            let mut effects = vec![0.0; self.job.problem.model.predictors()];
            let steps = coordinates.columns().zip(&model.state.step()[coordinates.intercept..]);
            steps.for_each(|(column, step)| effects[column.index] = step.abs() * column.norm);
            return Err(separation(lambda, effects));
        }
        let set = &mut self.sets[model.set];
        set.has_optimum &= !model.is_separated();
        if set.has_optimum && !model.state.is_converged {
            return Err(Shortfall::Unconverged { lambda }.into());
        } else if lambda.is_infinite() {
            self.null_loss = loss;
        }
        set.solutions.push(Solution { lambda, theta: model.state.theta, loss, score });
        Ok(())
    }
}

/// The path, whose ends are those of the rows in memory; and the least penalty that the columns allow.
fn path_and_floor(
    job: &Job<'_>,
    summary: &Summary,
    sample: &mut Continuation<'_>,
    grid: &Grid,
) -> Attempt<(Path, f64)> {
    let columns: Vec<ScaledColumn> = sample.coordinates.columns().collect();
    let gram = Sample::factor_columns(summary, &columns).gram(None, job.control);
    let safe = rounded(ROUNDING_MARGIN * SAFE_PENALTY * sample.null_lambda);
    let floor = if independent_inverse(gram, job.control).is_some() { 0.0 } else { safe };
    let path = match *grid {
        Grid::Given(ref lambdas) => Path::requested(lambdas.clone()),
        Grid::DegreesOfFreedom(_) => {
            panic!("the caller refuses degrees of freedom for data in chunks")
        }
        Grid::Default { count, min_ratio } => {
            let ((first, last), end) =
                LeastSquares::of_all_rows(job, summary, Aim::Path)?.path_ends()?;
            let path = Path::between(
                (first * sample.null_curvature, last * sample.null_curvature),
                end,
                count,
                min_ratio,
            )?;
            let rows =
                (summary.moments.count as f64 * summary.units.weight).min(summary.moments.weight);
            shortened(sample, job.within_reach(path).ending_by(floor, PathEnd::Budget), rows, 0.0)
        }
    };
    if path.last() < floor {
        return Err(Error::DependentColumns { least: floor }.into());
    }
    Ok((path, floor))
}

impl PathSolver for ChunkedFit<'_> {
    type Shared = Scores;

    fn path(&self) -> &Path {
        &self.path
    }

    fn batch_size(&self) -> usize {
        usize::MAX
    }

    fn warm_start(&mut self, lambdas: &[f64]) -> Attempt<Scores> {
        self.solve(lambdas)?;
        let losses = |set: &TrainingSet<'_>| {
            let mean = |&lambda: &f64| {
                Some(ColumnMoments::at(set.solution(lambda)?.score / set.test_weight))
            };
            let columns =
                lambdas.iter().map(mean).collect::<Option<_>>().filter(|_| set.has_optimum)?;
            Some(Moments { count: 1, weight: set.test_weight, columns })
        };
        Ok(self.sets[1..].iter().map(losses).collect())
    }

    fn finish(mut self, lambdas: Vec<f64>) -> Attempt<Fit> {
        self.solve(&lambdas)?;
        let (full, null_loss) = (&self.sets[0], self.null_loss);
        let solutions: Vec<&Solution> =
            lambdas.iter().map(|&lambda| full.solution(lambda).expect("it was solved")).collect();
        let thetas: Vec<Parameters> =
            solutions.iter().map(|solution| solution.theta.clone()).collect();
        let full_rank = full.sample.coordinates.columns().count();
        Ok(Fit {
            coefficients: Some(full.sample.models(&self.job, &thetas)?),
            degrees_of_freedom: lambdas
                .iter()
                .map(|&lambda| if lambda == 0.0 { full_rank as f64 } else { f64::NAN })
                .collect(),
            explained: solutions
                .iter()
                .map(|solution| if null_loss > 0.0 { 1.0 - solution.loss / null_loss } else { 0.0 })
                .collect(),
            null_deviance: 2.0 * null_loss / self.summary.units.weight,
            full_rank,
            route: vec!["newton", "chunks"],
            summary: self.summary.clone(),
            lambdas,
        })
    }
}
