//! From a way to score a batch of penalties to a scored path, for any scheme.

use super::curve::Score;
use super::search::{ScoredPath, Search};
use super::{LeftOut, Request, Scheme, Validation};
use crate::error::Error;
use crate::family::measure::Measure;
use crate::penalty::path::{Grid, Path, PathEnd};
use crate::penalty::scale::LambdaScale;
use crate::runtime::memory::require;
use crate::solve::attempt::Attempt;
use crate::solve::batch::{Batch, Predictions};
use crate::solve::problem::Problem;
use crate::solve::solver::{Effort, PathSolver};

/// An error below this share of the null model's is rounding.
const ROUNDING_ERROR: f64 = 1e-13;

#[derive(Clone, Copy)]
pub struct Scorer<'a> {
    pub request: &'a Request,
    pub scale: LambdaScale,
    /// Of the data, with any of zero weight.
    rows: usize,
    predictors: usize,
    outputs: usize,
}

/// A curve that awaits its fit.
pub struct Scored {
    curve: ScoredPath,
    predictions: Vec<Predictions>,
    /// The column to blame if its losses cannot be represented.
    response: usize,
}

impl<'a> Scorer<'a> {
    pub fn new(problem: &Problem<'_>, request: &'a Request) -> Self {
        let rows = problem.data.as_ref().map_or(0, |data| data.x.nrows());
        Self {
            request,
            scale: problem.model.scale,
            rows,
            predictors: problem.model.predictors(),
            outputs: problem.reported_outputs(),
        }
    }

    /// The outputs whose losses are added up in one curve.
    pub fn pooled(self) -> usize {
        if self.request.is_per_response { 1 } else { self.outputs }
    }

    /// The search that goes with a default path. A step function needs one only where that path may end early.
    pub fn search(self, path: &Path, mut effort: Effort) -> Option<Search> {
        let Grid::Default { min_ratio, .. } = self.request.grid else { return None };
        let noise = match self.request.measure {
            Measure::Misclassified | Measure::Discordance => {
                let search = Search {
                    effort: Effort { first_batch: 2, ..effort },
                    noise: 0.0,
                    is_discrete: true,
                };
                return (effort.stages.is_some() || matches!(path.end, PathEnd::Overfitted { .. }))
                    .then_some(search);
            }
            Measure::Absolute => ROUNDING_ERROR,
            Measure::Deviance | Measure::Squared => ROUNDING_ERROR * ROUNDING_ERROR,
        };
        if min_ratio.is_some() {
            effort.floor = effort.floor.max(path.last());
        }
        Some(Search { effort, noise, is_discrete: false })
    }

    /// Scores by a criterion, which `evaluate` gives in the units of the data.
    pub fn score(
        self,
        path: &Path,
        search: Option<Search>,
        mut evaluate: impl FnMut(&[f64]) -> Attempt<Vec<Score>>,
    ) -> Attempt<Scored> {
        let curve = match search {
            Some(search) => search.run(path, evaluate)?,
            None => ScoredPath::new(path.clone(), evaluate(&path.lambdas)?),
        };
        Ok(Scored { curve, predictions: Vec::new(), response: self.predictors })
    }

    /// Scores by held-out rows. `evaluate` is given the same penalties, at most `size`, in a batch for
    /// each resampling.
    pub fn score_rows<F: PathSolver>(
        self,
        full: &mut F,
        mut effort: Effort,
        size: usize,
        mut evaluate: impl FnMut(&mut F, &[Batch<'_>]) -> Attempt<Vec<Score>>,
    ) -> Attempt<Scored> {
        let Request { scheme, measure, is_per_response, keeps_predictions, .. } = self.request;
        let (path, unit) = (full.path().clone(), full.response_unit());
        let repeats = if let Scheme::Splits(resamplings) = scheme { resamplings.len() } else { 1 };
        let kept = if *keeps_predictions { repeats } else { 0 };
        // They are copied once more on their way out.
        require(2.0 * (kept * self.rows * self.outputs) as f64 * (path.lambdas.len() + 1) as f64);
        let mut in_batches = |lambdas: &[f64], predictions: &[Predictions]| {
            let mut curve = Vec::new();
            for (position, lambdas) in lambdas.chunks(size).enumerate() {
                let batch = |repeat: usize| Batch {
                    lambdas,
                    measure: *measure,
                    pooled: self.pooled(),
                    predictions: predictions.get(repeat),
                    first_column: position * size * self.outputs,
                };
                curve.extend(evaluate(full, &(0..repeats).map(batch).collect::<Vec<_>>())?);
            }
            Ok(curve)
        };
        // A penalty added for one response is scored for all, so refinement stops at the promised accuracy.
        if *is_per_response {
            effort.tolerance = effort.tolerance.max(Effort::ITERATIVE.tolerance);
            effort.refinement = Effort::ITERATIVE.refinement;
        }
        let predictions = |count: usize| -> Vec<_> {
            (0..kept).map(|_| Predictions::new(self.rows, count * self.outputs)).collect()
        };
        let mut scored = match self.search(&path, effort) {
            None => {
                let predictions = predictions(path.lambdas.len());
                let scored =
                    self.score(&path, None, |lambdas| in_batches(lambdas, &predictions))?;
                Scored { predictions, ..scored }
            }
            search => {
                // Predictions wait until the penalties are final.
                let scored = self.score(&path, search, |lambdas| in_batches(lambdas, &[]))?;
                let predictions = predictions(scored.curve.path.lambdas.len());
                if kept > 0 {
                    in_batches(&scored.curve.path.lambdas, &predictions)?;
                }
                Scored { predictions, ..scored }
            }
        };
        let in_data_units =
            |loss: f64| loss / unit / if *measure == Measure::Absolute { 1.0 } else { unit };
        for score in &mut scored.curve.scores {
            *score = Score { mean: in_data_units(score.mean), error: in_data_units(score.error) };
        }
        Ok(scored)
    }
}

impl Scored {
    pub fn lambdas(&self) -> &[f64] {
        &self.curve.path.lambdas
    }

    /// Fits all the rows at the curve's penalties.
    pub fn finish(self, full: impl PathSolver) -> Attempt<Validation> {
        let Self { curve, predictions, response } = self;
        // The losses of a response in extreme units may not survive the return to its own.
        if full.response_unit() != 1.0 && !curve.scores.iter().all(|score| score.mean.is_normal()) {
            return Err(Error::OutOfRange { column: response }.into());
        }
        Ok(Validation {
            fit: full.finish(curve.path.lambdas.clone())?,
            curve,
            left_out: LeftOut::default(),
            dispersions: Vec::new(),
            predictions: predictions.into_iter().map(Predictions::into_matrix).collect(),
        })
    }
}
