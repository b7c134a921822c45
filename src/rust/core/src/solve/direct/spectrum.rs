//! `Z = U √D V'`, from which every quantity at every penalty is a sum.

use super::normal::Solution;
use super::system::{System, TRUSTED_ERROR};
use crate::design::projected::Design;
use crate::design::rank::reveal_rank;
use crate::design::sample::Source;
use crate::error::Result;
use crate::linalg::products::{multiply, product};
use crate::linalg::qr::Qr;
use crate::linalg::scale_columns;
use crate::linalg::spectral::{Svd, eigen};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, require, zeros};
use faer::{Accum, Mat};

pub struct Spectrum {
    /// The positive eigenvalues `d` of `Z'Z`.
    pub values: Vec<f64>,
    /// `U`, where the training rows are few, and `V`, unless it must be had from `U`.
    pub left: Option<Mat<f64>>,
    pub right: Option<Mat<f64>>,
    /// `U'y`, a column for each response.
    pub coordinates: Mat<f64>,
    /// Each response's least-squares residual sum of squares.
    pub least_squares_rss: Vec<f64>,
    /// The rounding error in `d` where it came from primal cross-products, else 0.
    pub noise: f64,
    /// `Z_held Z'`, where it came from dual cross-products.
    pub held_out: Option<Mat<f64>>,
}

impl Spectrum {
    /// From the design itself: as accurate as the data allow.
    pub fn orthogonal(design: Design<'_>) -> Result<Self> {
        let Design { basis, source, control } = design;
        let penalised = basis.penalised();
        require(4.0 * (source.nrows() * penalised) as f64);
        let matrix = design.block(design.all_rows(), 0..penalised);
        let svd =
            reveal_rank(matrix, &basis.scaling.terms[..penalised], basis.max_rank(), control)?;
        let mut residuals = design.responses(design.all_rows());
        let coordinates = product(svd.left.transpose(), residuals.as_ref(), control);
        multiply(
            residuals.as_mut(),
            Accum::Add,
            svd.left.as_ref(),
            coordinates.as_ref(),
            -1.0,
            control,
        );
        let interpolates = svd.values.len() == basis.max_rank();
        let least_squares_rss =
            |y: faer::ColRef<'_, f64>| if interpolates { 0.0 } else { y.squared_norm_l2() };
        Ok(Self {
            values: svd.values.iter().map(|value| value * value).collect(),
            left: matches!(source, Source::Rows { .. }).then_some(svd.left),
            right: Some(svd.right),
            coordinates,
            least_squares_rss: residuals.col_iter().map(least_squares_rss).collect(),
            noise: 0.0,
            held_out: None,
        })
    }

    /// From the primal normal equations, if they are accurate enough without any penalty.
    pub fn primal(System { matrix, sides }: System, control: &Control) -> Result<Option<Self>> {
        let (values, right) = eigen(matrix, control)?;
        if values[0] * TRUSTED_ERROR <= sides.noise {
            return Ok(None);
        }
        let mut coordinates = product(right.transpose(), sides.right.as_ref(), control);
        scale_columns(coordinates.as_mut().transpose_mut(), |k| values[k].sqrt().recip());
        let least_squares_rss = |(total, c): (&f64, faer::ColRef<'_, f64>)| {
            let slopes: f64 = c.iter().zip(&values).map(|(c, d)| c * c / d).sum();
            let least_squares_rss = total - c.squared_norm_l2();
            let error = sides.noise * slopes / (values.len() as f64).sqrt() + f64::EPSILON * total;
            (error <= TRUSTED_ERROR * least_squares_rss).then_some(least_squares_rss)
        };
        let least_squares_rss: Option<Vec<f64>> =
            sides.totals.iter().zip(coordinates.col_iter()).map(least_squares_rss).collect();
        let (left, right, noise) = (None, Some(right), sides.noise);
        Ok(least_squares_rss.map(|least_squares_rss| Self {
            values,
            left,
            right,
            coordinates,
            least_squares_rss,
            noise,
            held_out: None,
        }))
    }

    /// From the dual normal equations, unless they are nearly singular.
    pub fn dual(System { matrix, sides }: System, design: Design<'_>) -> Result<Option<Self>> {
        let (mut values, mut left) = eigen(matrix, design.control)?;
        values.truncate(design.basis.max_rank());
        left.truncate(left.nrows(), values.len());
        if values[0] * 1e-3 <= sides.noise {
            return Ok(None);
        }
        if values[0] * TRUSTED_ERROR < sides.noise {
            // Rounding couples two eigenvectors by noise/√(d d'). Those coupled too strongly to
            // the least are decomposed again, together, from the rows.
            // The coupling is shared among many eigenvectors, most of them far above the cut.
            let coupled = (0.15 * sides.noise / TRUSTED_ERROR).powi(2) / values[0];
            let count =
                values.partition_point(|&value| value < coupled.max(sides.noise / TRUSTED_ERROR));
            let image = design.transpose_times(design.all_rows(), left.get(.., ..count));
            let svd = Svd::new(Qr::new(image, design.control).r, design.control)?;
            let rotated = product(left.get(.., ..count), svd.right.as_ref(), design.control);
            left.get_mut(.., ..count).copy_from(rotated);
            values.iter_mut().zip(&svd.values).for_each(|(value, root)| *value = root * root);
        }
        let coordinates = product(left.transpose(), sides.right.as_ref(), design.control);
        let least_squares_rss = vec![0.0; sides.totals.len()];
        let held_out = sides.dual.map(|dual| dual.held_out);
        Ok(Some(Self {
            values,
            left: Some(left),
            right: None,
            coordinates,
            least_squares_rss,
            noise: 0.0,
            held_out,
        }))
    }

    /// `V`.
    pub fn right_vectors(&self, design: Option<Design<'_>>) -> Mat<f64> {
        if let Some(right) = &self.right {
            return copy(right.as_ref());
        }
        let (left, design) = self.left.as_ref().zip(design).expect("a dual spectrum has its rows");
        let mut right = design.transpose_times(design.all_rows(), left.as_ref());
        scale_columns(right.as_mut(), |k| self.values[k].sqrt().recip());
        right
    }

    /// `Σ d/(d + s)`.
    pub fn degrees_of_freedom(&self, shift: f64) -> f64 {
        self.values.iter().map(|d| d / (d + shift)).sum()
    }

    /// The shift at which [`Self::degrees_of_freedom`] is `target`, which must be positive.
    pub fn shift_for(&self, target: f64) -> f64 {
        if target >= self.values.len() as f64 {
            return 0.0;
        }
        // Positive doubles are ordered as their bits are.
        let (mut low, mut high) = (0u64, 1e300f64.to_bits());
        while high - low > 1 {
            let middle = low + (high - low) / 2;
            *if self.degrees_of_freedom(f64::from_bits(middle)) > target {
                &mut low
            } else {
                &mut high
            } = middle;
        }
        f64::from_bits(high)
    }

    /// `shift`, but never so near 0 that ratios of the shares `s/(d + s)` lose their limit.
    pub fn positive(&self, shift: f64) -> f64 {
        shift.max(1e-30 * self.values.iter().copied().fold(1.0, f64::min))
    }

    /// `Σ c² share(s/(d + s))` over one response's coordinates, plus its leftover.
    pub fn unexplained(&self, shift: f64, response: usize, share: impl Fn(f64) -> f64) -> f64 {
        let parts = self.coordinates.col_as_slice(response).iter().zip(&self.values);
        self.least_squares_rss[response]
            + parts.map(|(c, d)| c * c * share(shift / (d + shift))).sum::<f64>()
    }

    /// For each shift, and within it each response.
    pub fn rss(&self, shifts: &[f64]) -> Vec<f64> {
        let at = |&shift: &f64| {
            (0..self.least_squares_rss.len())
                .map(move |k| self.unexplained(shift, k, |share| share * share))
        };
        shifts.iter().flat_map(at).collect()
    }

    /// Whether cross-products alone would fall short of the promise without a penalty.
    pub fn is_ill_conditioned(&self) -> bool {
        let largest = self.values.iter().copied().fold(0.0, f64::max);
        self.values.iter().any(|d| d * TRUSTED_ERROR < largest * f64::EPSILON)
    }

    /// `b = Z'α` loses the digits that predictions need where `α` is long. One step against the
    /// rows restores them.
    pub fn primal_from(&self, alpha: Mat<f64>, shifts: &[f64], design: Design<'_>) -> Mat<f64> {
        let (left, each) =
            (self.left.as_ref().expect("a dual spectrum has U"), self.least_squares_rss.len());
        let b = design.transpose_times(design.all_rows(), alpha.as_ref());
        let (mut residuals, mut shrunk) = (design.residuals(design.all_rows(), b.as_ref()), alpha);
        scale_columns(shrunk.as_mut(), |k| shifts[k / each]);
        residuals -= shrunk;
        let rotated = product(left.transpose(), residuals.as_ref(), design.control);
        let divide = |i: usize, k: usize| rotated[(i, k)] / (self.values[i] + shifts[k / each]);
        let step = Mat::from_fn(rotated.nrows(), rotated.ncols(), divide);
        b + design.transpose_times(
            design.all_rows(),
            product(left.as_ref(), step.as_ref(), design.control).as_ref(),
        )
    }

    /// `b = V √d c/(d + s)`, or `α = U c/(d + s)`.
    pub fn solve(&self, shifts: &[f64], control: &Control) -> Solution {
        let (each, is_dual) = (self.least_squares_rss.len(), self.right.is_none());
        let mut shrunk = zeros(self.values.len(), each * shifts.len());
        for k in 0..shrunk.ncols() {
            let parts = self.coordinates.col_as_slice(k % each).iter().zip(&self.values);
            for (target, (c, d)) in shrunk.col_as_slice_mut(k).iter_mut().zip(parts) {
                *target = c * (if is_dual { 1.0 } else { d.sqrt() } / (d + shifts[k / each]));
            }
        }
        let vectors = self.right.as_ref().or(self.left.as_ref()).expect("one side is kept");
        let rss = self.rss(shifts);
        Solution { values: product(vectors.as_ref(), shrunk.as_ref(), control), is_dual, rss }
    }
}
