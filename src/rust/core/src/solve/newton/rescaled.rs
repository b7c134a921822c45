//! A training set's principal components, from those of all the rows.
//!
//! Let `Z = Φ V'`, and let a training set's own scales make the penalty `Σ b²/ρ`. The least penalty that
//! gives `Z b = Φ θ` is `θ'M⁻¹θ`, with `M = V' diag(ρ) V = L L'`. So `Φ L` is a design with a plain penalty,
//! and so near `Φ` that the full path serves it as warm starts and preconditioners.

use crate::design::Design;
use crate::design::scaling::{Scaling, match_columns};
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::{add_lower_product, product};
use crate::linalg::scale_columns;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, fits, require, zeros};
use crate::runtime::parallel::{blocks, for_column_tiles};
use crate::solve::least_squares::training::LeastSquares;
use faer::{Mat, unzip, zip};

/// `M − I` is about a hundredth of `M`, so single precision gives `M` to nine digits. That holds while each
/// `ρ` is within this ratio of their mean.
const MAX_RATIO: f64 = 100.0;
/// Ratios within this of their mean differ only by rounding.
const ROUNDING: f64 = 1e-13;
/// The predictors in a block.
const BLOCK: usize = 480;

/// `V'`.
pub struct RightVectors(Mat<f32>);

pub struct Rescaling {
    /// `ρ`, divided by its `mean`.
    pub ratios: Vec<f64>,
    pub mean: f64,
    /// `L`; none where it is the identity.
    pub factor: Option<Cholesky>,
}

impl RightVectors {
    /// `None` unless the spectrum is a well-conditioned dual one.
    pub fn new(solver: &LeastSquares<'_>, control: &Control) -> Option<Self> {
        let (spectrum, regression) = (solver.spectrum(), solver.regression()?);
        let (d, mut scaled, z) =
            (&spectrum.values, copy(spectrum.left.as_ref()?.as_ref()), regression.z());
        if spectrum.is_ill_conditioned() || !fits((d.len() * z.ncols() / 2) as f64) {
            return None;
        }
        scale_columns(scaled.as_mut(), |k| d[k].sqrt().recip());
        let mut vectors = Mat::<f32>::zeros(d.len(), z.ncols());
        for_column_tiles(vectors.as_mut(), BLOCK, &|columns, tile| {
            let block = product(
                scaled.transpose(),
                z.block(regression.all_rows(), columns, control).as_ref(),
                control,
            );
            zip!(tile, &block).for_each(|unzip!(single, &double)| *single = double as f32);
        });
        Some(Self(vectors))
    }

    /// `None` where the training set's scales are too unlike those of all the rows.
    pub fn rescaling(&self, full: &Scaling, own: &Scaling, control: &Control) -> Option<Rescaling> {
        let pairs = || match_columns(&full.penalised, &own.penalised).zip(full.penalised.iter());
        let ratios =
            || pairs().map(|(own, full)| own.map(|own| (own.factor / full.factor).powi(2)));
        let mean = ratios().flatten().sum::<f64>() / own.penalised.len() as f64;
        // A column that is constant on the training rows gets no slope, whatever its penalty.
        let ratios: Vec<f64> =
            ratios().map(|ratio| ratio.map_or(1.0, |ratio| ratio / mean)).collect();
        if !(mean.is_normal() && ratios.iter().all(|ratio| ratio.max(ratio.recip()) <= MAX_RATIO)) {
            return None;
        }
        if ratios.iter().all(|ratio| (ratio - 1.0).abs() <= ROUNDING) {
            return Some(Rescaling { ratios, mean, factor: None });
        }
        let rank = self.0.nrows();
        require((rank * (rank + BLOCK) / 2) as f64);
        let (mut change, mut scaled) =
            (Mat::<f32>::zeros(rank, rank), Mat::<f32>::zeros(rank, BLOCK));
        for columns in blocks(0..ratios.len(), BLOCK) {
            for (k, j) in columns.clone().enumerate() {
                let (targets, by) =
                    (scaled.col_as_slice_mut(k).iter_mut(), (ratios[j] - 1.0) as f32);
                targets.zip(self.0.col_as_slice(j)).for_each(|(target, v)| *target = by * v);
            }
            add_lower_product(
                change.as_mut(),
                scaled.get(.., ..columns.len()),
                self.0.get(.., columns).transpose(),
                1.0,
                control,
            );
        }
        let mut matrix = zeros(rank, rank);
        matrix.diagonal_mut().fill(1.0);
        zip!(&mut matrix, &change).for_each(|unzip!(entry, &change)| *entry += f64::from(change));
        Some(Rescaling { factor: Some(Cholesky::new(matrix, control)?), ratios, mean })
    }
}
