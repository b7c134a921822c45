//! The family axis: a loss, its derivatives in the linear predictors, and its measures.
//!
//! Rows are numbered among those of positive weight. A training set gives the rows outside it a
//! weight of zero.

pub mod binomial;
pub mod concordance;
pub mod cox;
pub mod gaussian;
pub mod glm;
pub mod link;
pub mod measure;
pub mod multinomial;
mod offset;
pub mod poisson;
pub mod rowwise;
pub mod variance;

use crate::data::moments::Moments;
use crate::design::Design;
use crate::error::Result;
use crate::runtime::control::Control;
use faer::{Mat, MatMut, MatRef};
use measure::{Measure, TestSet};

/// A loss is made so many times steeper, up to so many times. After that, rounding would swamp the Hessian.
const STIFFENING: (f64, i32) = (30.0, 9);

/// The second derivatives of each row's loss, in matrices of rows by outputs.
pub struct Curvature {
    pub diagonal: Mat<f64>,
    /// Between outputs `k > l` they are column `k` of the first times column `l` of the second.
    pub factors: [Mat<f64>; 2],
}

impl Curvature {
    pub fn of_one_output(diagonal: Mat<f64>) -> Self {
        Self { diagonal, factors: [Mat::new(), Mat::new()] }
    }

    pub fn between(&self, k: usize, l: usize) -> Vec<f64> {
        let [first, second] = &self.factors;
        first.col_as_slice(k).iter().zip(second.col_as_slice(l)).map(|(a, b)| a * b).collect()
    }
}

/// The sizes by which a solver judges its steps. They follow the response's units, where it has any.
#[derive(Clone, Copy)]
pub struct FamilyScale {
    /// A change in a linear predictor that changes its mean by about its own size.
    pub link: f64,
    /// A typical row's curvature, for each unit of weight.
    pub curvature: f64,
    /// Whether the linear predictors must stay within a range, near whose edges the curvature changes fast.
    pub has_edges: bool,
    /// Whether the curvature may overstate the loss's, so that a Newton step is shorter than the error.
    pub may_overstate: bool,
}

impl FamilyScale {
    pub const UNIT: Self =
        Self { link: 1.0, curvature: 1.0, has_edges: false, may_overstate: false };

    /// A typical row's loss.
    pub fn loss(self) -> f64 {
        self.curvature * self.link * self.link
    }
}

/// `eta` has a column for each output, and never includes the offset, which the family holds.
pub trait Family: Send + Sync {
    /// Linear predictors for each row.
    fn outputs(&self) -> usize {
        1
    }

    /// Whether the loss is a sum over rows. If not it is shift-invariant, and has no intercept.
    fn is_rowwise(&self) -> bool {
        true
    }

    /// Whether the loss is half the weighted squared error of the data's response columns. Such a
    /// family is fitted from summaries, by faster solvers than Newton's.
    fn is_least_squares(&self) -> bool {
        false
    }

    fn scale(&self) -> FamilyScale {
        FamilyScale::UNIT
    }

    /// Whether every row of positive weight has a valid mean.
    fn is_in_range(&self, _weights: &[f64], _eta: MatRef<'_, f64>) -> bool {
        true
    }

    /// The same family, but with a loss that curves so many times as steeply outside its range.
    fn stiffened(&self, _factor: f64) -> Option<Box<dyn Family>> {
        None
    }

    /// The same likelihood on some of its rows. Least squares reads its rows from the data, and has none.
    fn on_rows(&self, _rows: &[usize]) -> Option<Box<dyn Family>> {
        None
    }

    /// Newton's method starts from a linear predictor of zero. So where there are intercepts, this
    /// takes a typical level out of the offset, and returns it for each reported output.
    fn centre_offset(&mut self, _has_intercept: bool) -> Result<Vec<f64>> {
        Ok(Vec::new())
    }

    /// Each row's stratum, where the loss is the same for any shift within a stratum.
    fn strata(&self) -> Option<&[f64]> {
        None
    }

    /// Returns the loss of the rows from `first` on, and replaces `eta` by its gradient.
    fn loss_and_gradient(&self, first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64;

    /// The least loss that any linear predictor could give.
    fn saturated(&self, weights: &[f64]) -> f64;

    /// Each row's second derivatives. For a likelihood of one output, `eta` may hold only the leading rows.
    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature;

    /// The expected value of their diagonal, which differs from it only under a link that is not canonical.
    fn information(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64> {
        self.curvature(weights, eta).diagonal
    }

    /// Each row's curvature in each reported linear predictor, as if they were independent.
    fn reported_curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64> {
        self.curvature(weights, eta).diagonal
    }

    /// Each row's probability of each reported output, where the loss is that of a softmax.
    fn probabilities(&self, _eta: MatRef<'_, f64>) -> Option<Mat<f64>> {
        None
    }

    /// Those of `rows` that hold no outcome of a kind, such as a class, that the rows of positive
    /// `training` weight lack. A model fitted to those gives such an outcome no chance at all.
    fn predictable(&self, rows: &[usize], _training: &[f64]) -> Vec<usize> {
        rows.to_vec()
    }

    /// Adds the part of the Hessian that couples rows to its lower triangle.
    fn add_row_coupling(
        &self,
        _weights: &[f64],
        _eta: &[f64],
        _design: &dyn Design,
        _to: MatMut<'_, f64>,
        _: &Control,
    ) {
    }

    /// The losses of held-out rows; `None` where they have none. `eta` holds those rows alone if the
    /// loss is a sum over rows, and otherwise all the rows.
    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, test: TestSet<'_>) -> Option<Moments>;

    /// Half the deviance of the rows that have `test` weights, up to a constant. Replaces `eta` by its gradient.
    fn test_loss_and_gradient(&self, _training: &[f64], test: &[f64], eta: MatMut<'_, f64>) -> f64 {
        self.loss_and_gradient(0, test, eta) - self.saturated(test)
    }

    /// The matrix that turns the outputs into the linear predictors that are reported.
    fn contrasts(&self) -> Mat<f64> {
        Mat::identity(self.outputs(), self.outputs())
    }
}

/// The quadratic penalty method, for an optimum on the edge of a family's range. Each family's loss is steeper outside
/// the range than the one before. The rows that overstep are pulled back in proportion, so a Newton step or two from the
/// last optimum finds the next.
pub fn stiffened(family: &dyn Family) -> impl Iterator<Item = Box<dyn Family>> {
    (1..=STIFFENING.1).map_while(|power| family.stiffened(STIFFENING.0.powi(power)))
}

/// `y ln y`, and 0 at 0.
fn entropy(y: f64) -> f64 {
    if y > 0.0 { y * y.ln() } else { 0.0 }
}

/// The `rows` whose `share(row, class)` is zero in every class that no training row has.
fn in_known_classes(
    rows: &[usize],
    training: &[f64],
    classes: usize,
    share: impl Fn(usize, usize) -> f64,
) -> Vec<usize> {
    let is_known =
        |class: usize| (0..training.len()).any(|i| training[i] > 0.0 && share(i, class) > 0.0);
    let unknown: Vec<usize> = (0..classes).filter(|&class| !is_known(class)).collect();
    rows.iter().copied().filter(|&i| unknown.iter().all(|&class| share(i, class) == 0.0)).collect()
}
