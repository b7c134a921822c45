//! `Z = U √D V'`, from which every quantity at every penalty is a sum.

use super::system::{System, squared_norms};
use super::{Solution, TRUSTED_ERROR};
use crate::design::rank::reveal_rank;
use crate::design::regression::Regression;
use crate::design::scaling::MAX_SHIFT;
use crate::error::Result;
use crate::linalg::products::{product, project_out};
use crate::linalg::qr::Qr;
use crate::linalg::scale_columns;
use crate::linalg::spectral::{Svd, eigen};
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, require, zeros};
use faer::{ColRef, Mat};

/// The copies of the design that its singular value decomposition holds.
const SVD_COPIES: f64 = 4.0;
/// The relative error of the least dual eigenvalue up to which a second decomposition mends it.
const MENDABLE_ERROR: f64 = 1e-3;
/// The share of the rounding error that couples any two eigenvectors: it is spread among many.
const COUPLING_SHARE: f64 = 0.15;
/// A shift of this share of the least eigenvalue acts as 0, but still gives limits as ratios.
const VANISHING_SHIFT: f64 = 1e-30;

pub struct Spectrum {
    /// The positive eigenvalues `d` of `Z'Z`.
    pub values: Vec<f64>,
    /// `U'y`, a column for each response.
    pub coordinates: Mat<f64>,
    /// For each response.
    pub least_squares_rss: Vec<f64>,
    /// `U`, where the training rows are few, and `V`, unless it must be had from `U`.
    pub left: Option<Mat<f64>>,
    pub right: Option<Mat<f64>>,
    /// The rounding error in `d` where it came from primal cross-products, else 0.
    pub rounding: f64,
    /// `Z_test Z'`, where it came from dual cross-products.
    pub test_kernel: Option<Mat<f64>>,
}

impl Spectrum {
    /// Without vectors: enough for the sums.
    pub fn new(values: Vec<f64>, coordinates: Mat<f64>, least_squares_rss: Vec<f64>) -> Self {
        let (left, right, test_kernel) = (None, None, None);
        Self { values, coordinates, least_squares_rss, left, right, rounding: 0.0, test_kernel }
    }

    /// From the singular value decomposition of the design: as accurate as the data allow.
    pub fn by_svd(regression: Regression<'_>) -> Result<Self> {
        let Regression { basis, sample, control } = regression;
        require(SVD_COPIES * (sample.nrows() * basis.penalised()) as f64);
        let matrix = regression.rows(regression.all_rows());
        let svd = reveal_rank(matrix, &basis.scaling.penalised, basis.max_rank(), control)?;
        let (left, mut residuals) =
            (svd.left.as_ref(), regression.responses(regression.all_rows()));
        let coordinates = project_out(left, residuals.as_mut(), control);
        if svd.values.len() == basis.max_rank() {
            residuals.fill(0.0);
        }
        let values = svd.values.iter().map(|value| value * value).collect();
        Ok(Self {
            left: (!sample.is_factor).then_some(svd.left),
            right: Some(svd.right),
            ..Self::new(values, coordinates, squared_norms(&residuals))
        })
    }

    /// From the primal normal equations, if they are accurate enough without any penalty.
    pub fn primal(System { matrix, sides }: System, control: &Control) -> Result<Option<Self>> {
        let (values, right) = eigen(matrix, control)?;
        if values[0] * TRUSTED_ERROR <= sides.rounding {
            return Ok(None);
        }
        let mut coordinates = product(right.transpose(), sides.right.as_ref(), control);
        scale_columns(coordinates.as_mut().transpose_mut(), |k| values[k].sqrt().recip());
        let rss = |(total, c): (&f64, ColRef<'_, f64>)| {
            let slopes: f64 = c.iter().zip(&values).map(|(c, d)| c * c / d).sum();
            let rss = total - c.squared_norm_l2();
            let error =
                sides.rounding * slopes / (values.len() as f64).sqrt() + f64::EPSILON * total;
            (error <= TRUSTED_ERROR * rss).then_some(rss)
        };
        let rss: Option<_> = sides.totals.iter().zip(coordinates.col_iter()).map(rss).collect();
        let (right, rounding) = (Some(right), sides.rounding);
        Ok(rss.map(|rss| Self { right, rounding, ..Self::new(values, coordinates, rss) }))
    }

    /// From the dual normal equations, unless they are nearly singular.
    pub fn dual(
        System { matrix, sides }: System,
        regression: Regression<'_>,
    ) -> Result<Option<Self>> {
        let (control, rounding) = (regression.control, sides.rounding);
        let (mut values, mut left) = eigen(matrix, control)?;
        values.truncate(regression.basis.max_rank());
        left.truncate(left.nrows(), values.len());
        if values[0] * MENDABLE_ERROR <= rounding {
            return Ok(None);
        }
        if values[0] * TRUSTED_ERROR < rounding {
            // Rounding couples two eigenvectors by rounding/√(d d'). Those coupled too strongly to
            // the least are decomposed again, together, from the rows.
            let coupled = (COUPLING_SHARE * rounding / TRUSTED_ERROR).powi(2) / values[0];
            let count = values.partition_point(|&d| d < coupled.max(rounding / TRUSTED_ERROR));
            let image = regression.transpose_times(left.get(.., ..count));
            let svd = Svd::new(Qr::new(image, control).r, control)?;
            let rotated = product(left.get(.., ..count), svd.right.as_ref(), control);
            left.get_mut(.., ..count).copy_from(rotated);
            values.iter_mut().zip(&svd.values).for_each(|(value, root)| *value = root * root);
        }
        let coordinates = product(left.transpose(), sides.right.as_ref(), control);
        Ok(Some(Self {
            left: Some(left),
            test_kernel: sides.dual.map(|dual| dual.test_kernel),
            ..Self::new(values, coordinates, vec![0.0; sides.totals.len()])
        }))
    }

    pub fn name(&self) -> &'static str {
        if self.rounding > 0.0 || self.right.is_none() { "eigen" } else { "svd" }
    }

    /// The layout of a path at these shifts.
    pub fn layout(&self, shifts: &[f64]) -> PathLayout {
        PathLayout::new(shifts.len(), self.least_squares_rss.len())
    }

    /// `V`.
    pub fn right_vectors(&self, regression: Option<Regression<'_>>) -> Mat<f64> {
        if let Some(right) = &self.right {
            return copy(right.as_ref());
        }
        let (left, regression) =
            self.left.as_ref().zip(regression).expect("a dual spectrum has its rows");
        let mut right = regression.transpose_times(left.as_ref());
        scale_columns(right.as_mut(), |k| self.values[k].sqrt().recip());
        right
    }

    /// `Σ d/(d + s)`.
    pub fn degrees_of_freedom(&self, shift: f64) -> f64 {
        self.values.iter().map(|d| d / (d + shift)).sum()
    }

    /// `g = s/(d + s)`: the share of each coordinate that the penalty takes away.
    pub fn shrinkage(&self, shift: f64) -> impl Iterator<Item = f64> + Clone {
        self.values.iter().map(move |d| shift / (d + shift))
    }

    /// The shift at which [`Self::degrees_of_freedom`] is `target`, which must be positive.
    pub fn shift_for(&self, target: f64) -> f64 {
        if target >= self.values.len() as f64 {
            return 0.0;
        }
        // Bisection on the bits: positive doubles are ordered as their bits are.
        let (mut low, mut high) = (0u64, MAX_SHIFT.to_bits());
        while high - low > 1 {
            let middle = low.midpoint(high);
            let is_below = self.degrees_of_freedom(f64::from_bits(middle)) > target;
            *if is_below { &mut low } else { &mut high } = middle;
        }
        f64::from_bits(high)
    }

    /// `shift`, but never so near 0 that ratios of the shrinkages lose their limit.
    pub fn positive(&self, shift: f64) -> f64 {
        shift.max(VANISHING_SHIFT * self.values.iter().copied().fold(1.0, f64::min))
    }

    /// `Σ c² gᵖ` over one response's coordinates, plus its least-squares RSS. The power 2 gives the
    /// RSS, 1 the penalised RSS, and 0 the total sum of squares.
    pub fn squares(&self, shift: f64, response: usize, power: usize) -> f64 {
        let parts = self.coordinates.col_as_slice(response).iter().zip(self.shrinkage(shift));
        let term = |(c, g): (&f64, f64)| c * c * [1.0, g, g * g][power];
        self.least_squares_rss[response] + parts.map(term).sum::<f64>()
    }

    /// For each column of a path.
    pub fn rss(&self, shifts: &[f64]) -> Vec<f64> {
        let indices = self.layout(shifts).indices();
        indices.map(|(_, index)| self.squares(shifts[index.penalty], index.output, 2)).collect()
    }

    /// Whether cross-products alone would fall short of the promise without a penalty.
    pub fn is_ill_conditioned(&self) -> bool {
        let largest = self.values.iter().copied().fold(0.0, f64::max);
        self.values.iter().any(|d| d * TRUSTED_ERROR < largest * f64::EPSILON)
    }

    /// `b = Z'α` loses the digits that predictions need where `α` is long. One step of iterative
    /// refinement restores them.
    pub fn refined_primal(
        &self,
        alpha: Mat<f64>,
        shifts: &[f64],
        regression: Regression<'_>,
    ) -> Mat<f64> {
        let (left, control) =
            (self.left.as_ref().expect("a dual spectrum has U"), regression.control);
        let shift = |column: usize| shifts[self.layout(shifts).index(column).penalty];
        let b = regression.transpose_times(alpha.as_ref());
        let (mut residuals, mut shrunk) =
            (regression.residuals(regression.all_rows(), b.as_ref()), alpha);
        scale_columns(shrunk.as_mut(), shift);
        residuals -= shrunk;
        let rotated = product(left.transpose(), residuals.as_ref(), control);
        let solved = |i: usize, k: usize| rotated[(i, k)] / (self.values[i] + shift(k));
        let step = Mat::from_fn(rotated.nrows(), rotated.ncols(), solved);
        b + regression.transpose_times(product(left.as_ref(), step.as_ref(), control).as_ref())
    }

    /// `b = V √d c/(d + s)`, or `α = U c/(d + s)`.
    pub fn solve(&self, shifts: &[f64], control: &Control) -> Solution {
        let (layout, is_dual) = (self.layout(shifts), self.right.is_none());
        let mut shrunk = zeros(self.values.len(), layout.ncols());
        for (column, index) in layout.indices() {
            let parts = self.coordinates.col_as_slice(index.output).iter().zip(&self.values);
            for (target, (c, d)) in shrunk.col_as_slice_mut(column).iter_mut().zip(parts) {
                *target = c * (if is_dual { 1.0 } else { d.sqrt() } / (d + shifts[index.penalty]));
            }
        }
        let vectors = self.right.as_ref().or(self.left.as_ref()).expect("one side is kept");
        let values = product(vectors.as_ref(), shrunk.as_ref(), control);
        Solution { values, is_dual, rss: self.rss(shifts) }
    }
}
