//! The validation axis: folds, loss curves and the search for their minimum, for any family.

pub mod assignment;
pub mod criteria;
pub mod curve;
pub mod driver;
pub mod least_squares;
pub mod leave_one_out;
pub mod search;

use crate::data::summary::Summary;
use crate::design::coefficients::Fit;
use crate::error::Result;
use crate::penalty::path::{Grid, Path};
use crate::runtime::memory::require;
use crate::solve::predictions::Predictions;
use crate::validate::criteria::Criterion;
use curve::Score;
use faer::Mat;
use search::{ScoredPath, Search};

pub enum Scheme<'a> {
    /// The fold of each row, numbered from 1, in each repeat.
    KFold(Vec<&'a [i32]>),
    /// A summary of each fold, for gaussian data whose rows cannot be read again.
    Summarised(Vec<Summary>),
    LeaveOneOut,
    Criterion(Criterion),
}

/// A loss of held-out predictions, as glmnet defines it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Deviance,
    Squared,
    Absolute,
    Misclassified,
    /// Minus the area under the ROC curve, or minus Harrell's C.
    Discordance,
}

pub struct Request<'a> {
    pub scheme: Scheme<'a>,
    pub measure: Measure,
    /// Whether each gaussian response has its own curve, in place of their sum.
    pub is_per_response: bool,
    pub penalties: Grid,
    pub keeps_predictions: bool,
}

pub struct Curve {
    pub scored: ScoredPath,
    pub left_out: LeftOut,
    /// Held-out predictions for each repeat, where they were asked for.
    pub predictions: Vec<Mat<f64>>,
}

/// What could not be scored, over all the repeats.
#[derive(Clone, Copy, Default)]
pub struct LeftOut {
    /// Held-out rows of a class that their training set lacks.
    pub rows: usize,
    /// Folds in which the measure is undefined.
    pub folds: usize,
}

pub struct Validation {
    pub fit: Fit,
    pub curve: Curve,
}

impl Request<'_> {
    /// The search that goes with the default path, for a measure that is continuous.
    pub fn search(&self, path: &Path, tolerance: f64, first_batch: usize) -> Option<Search> {
        let Grid::Path { min_ratio, .. } = self.penalties else { return None };
        let noise = match self.measure {
            Measure::Misclassified | Measure::Discordance => return None,
            Measure::Absolute => 1e-13,
            Measure::Deviance | Measure::Squared => 1e-26,
        };
        let floor = if min_ratio.is_some() { path.last() } else { 0.0 };
        Some(Search { tolerance, first_batch, noise, floor, survives_failure: true })
    }

    /// Scores decreasing penalties, and the best of all if there is a search. `evaluate` is given
    /// somewhere to record each repeat's predictions, of `nrows` rows and `outputs` columns for
    /// each penalty, once the penalties are final and only if they are wanted.
    pub fn curve(
        &self,
        path: &Path,
        search: Option<Search>,
        (nrows, outputs): (usize, usize),
        mut evaluate: impl FnMut(&[f64], &[Predictions]) -> Result<Vec<Score>>,
    ) -> Result<Curve> {
        let repeats = if let Scheme::KFold(labels) = &self.scheme { labels.len() } else { 1 };
        let kept = if self.keeps_predictions { repeats } else { 0 };
        require(2.0 * (kept * nrows * outputs) as f64 * (path.lambdas.len() + 1) as f64);
        let searched =
            search.map(|search| search.run(path, |lambdas| evaluate(lambdas, &[]))).transpose()?;
        let lambdas = &searched.as_ref().map_or(path, |scored| &scored.path).lambdas;
        let predictions: Vec<_> =
            (0..kept).map(|_| Predictions::new(nrows, lambdas.len() * outputs)).collect();
        let is_pending = searched.is_none() || kept > 0;
        let scores = if is_pending { evaluate(lambdas, &predictions)? } else { Vec::new() };
        Ok(Curve {
            scored: searched.unwrap_or_else(|| ScoredPath::new(path.clone(), scores)),
            left_out: LeftOut::default(),
            predictions: predictions.into_iter().map(Predictions::into_matrix).collect(),
        })
    }
}
