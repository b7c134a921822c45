//! What every solver offers: a fit to all the rows, and the losses of a split's test set.

use super::attempt::Attempt;
use super::batch::Batch;
use crate::data::moments::Moments;
use crate::data::split::{Resampling, Split};
use crate::data::summary::Summary;
use crate::design::coefficients::Coefficients;
use crate::penalty::path::Path;

/// A fitted path, of any family.
pub struct Fit {
    pub lambdas: Vec<f64>,
    /// Absent where many responses would make them a large array of three dimensions.
    pub coefficients: Option<Coefficients>,
    /// Without the intercept; NaN where they would cost more than the fit.
    pub degrees_of_freedom: Vec<f64>,
    /// The share of the null model's deviance that is explained, and that deviance.
    pub explained: Vec<f64>,
    pub null_deviance: f64,
    /// The degrees of freedom at which the unpenalised solution is unique.
    pub full_rank: usize,
    pub summary: Summary,
    /// The names of the methods that gave the result, after any fallback.
    pub route: Vec<&'static str>,
}

/// The fit to all the rows.
pub trait PathSolver {
    /// What the splits can reuse of it.
    type Shared: Sync;

    /// The penalties that were asked for, as numbers.
    fn path(&self) -> &Path;

    /// The most penalties to solve at once.
    fn batch_size(&self) -> usize;

    /// The unit in which it reads the responses, and so gives its residuals.
    fn response_unit(&self) -> f64 {
        1.0
    }

    fn warm_start(&mut self, lambdas: &[f64]) -> Attempt<Self::Shared>;

    fn finish(self, lambdas: Vec<f64>) -> Attempt<Fit>;
}

/// Fits the training sets of one resampling.
pub trait SplitSolver: Sync {
    type Shared: Sync;
    /// What is worth keeping of one training set, from one batch of penalties to the next.
    type Trained: Send;

    /// Its name in [`Fit::route`].
    fn name(&self) -> &'static str;

    fn resampling(&self) -> &Resampling;

    fn capacity(&self) -> Capacity;

    /// `index` is the split's position in the resampling.
    fn train(&self, index: usize) -> Attempt<Self::Trained>;

    /// How many training sets are passed to [`Self::solve`] at once.
    fn together(&self) -> usize {
        1
    }

    /// Whatever is best done for several training sets at once, before each is tested.
    fn solve(
        &self,
        _trained: &mut [&mut Self::Trained],
        _shared: &Self::Shared,
        _lambdas: &[f64],
    ) -> Attempt<()> {
        Ok(())
    }

    fn test(
        &self,
        split: &Split,
        trained: &mut Self::Trained,
        batch: Batch<'_>,
    ) -> Attempt<TestLosses>;
}

/// How many training sets memory allows to be fitted at once, and to be kept between batches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    pub workers: usize,
    pub cached: usize,
}

pub struct TestLosses {
    /// Over the test rows, with a column for each penalty and curve. `None` if the measure is
    /// undefined there.
    pub moments: Option<Moments>,
    /// Test rows that hold an outcome, such as a class, that the training set lacks.
    pub unscored_rows: usize,
}

impl From<Moments> for TestLosses {
    fn from(moments: Moments) -> Self {
        Self { moments: Some(moments), unscored_rows: 0 }
    }
}

/// How hard a search for the best penalty should try, given what a batch costs the solver.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The relative gain below which a minimum is not refined.
    pub tolerance: f64,
    /// The fewest penalties in the first batch.
    pub first_batch: usize,
    /// The parts into which each round cuts the gaps beside a minimum.
    pub refinement: usize,
    /// The least penalty that may be tried.
    pub floor: f64,
    /// Below this penalty the search goes on only while the loss falls, and not for want of a clear rise.
    pub plateau_floor: f64,
    /// The search goes down to this penalty, whatever the curve does above it.
    pub depth: f64,
    /// The ratios by which a round extends the path, upwards and downwards.
    pub extension: [f64; 2],
    pub stages: Option<Stages>,
    /// Whether a shortfall below the path ends the search. If not, it goes to the plan's next route.
    pub ends_at_shortfall: bool,
}

/// Where smaller penalties cost ever more, the path is scored `size` at a time. It is left once the loss has clearly
/// risen, at a penalty that is at least `reach` times below the best.
#[derive(Clone, Copy, Debug)]
pub struct Stages {
    pub size: usize,
    pub reach: f64,
}

impl Effort {
    /// Where a batch costs little. A loss varies on a scale of about 1 in `ln λ`, so a hundred
    /// penalties miss no minimum.
    pub const CHEAP: Self = Self {
        tolerance: 1e-5,
        first_batch: 100,
        refinement: 9,
        floor: 0.0,
        plateau_floor: 0.0,
        depth: f64::INFINITY,
        extension: [100.0; 2],
        stages: None,
        ends_at_shortfall: true,
    };
    /// Where a batch is expensive: half the promised 0.1%.
    pub const EXPENSIVE: Self = Self { tolerance: 5e-4, ..Self::CHEAP };
    /// Where each penalty of a batch is expensive.
    pub const ITERATIVE: Self = Self { refinement: 2, ..Self::EXPENSIVE };
}
