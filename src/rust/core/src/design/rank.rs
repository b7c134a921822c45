//! The singular value decomposition of a design, without the directions that rounding made.

use crate::data::column::ScaledColumn;
use crate::error::Result;
use crate::linalg::jacobi::graded_svd;
use crate::linalg::products::product;
use crate::linalg::spectral::Svd;
use crate::linalg::{scale_columns, select_columns};
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use faer::Mat;

/// Columns whose norms differ by less than this are treated as alike.
const EVEN_NORMS: f64 = 64.0;
/// The rounding error of a singular value is taken as so many ulps of the largest for each root of
/// the order, and at least `LEAST_ULPS`. That of the data is so many ulps of their uncentred norm.
const ULPS: f64 = 4.0;
const LEAST_ULPS: f64 = 64.0;

/// Whether the columns' norms differ widely.
pub fn is_graded(columns: &[ScaledColumn]) -> bool {
    let largest = columns.iter().map(|column| column.norm).fold(0.0, f64::max);
    columns.iter().any(|column| column.norm * EVEN_NORMS < largest)
}

/// The singular value that rounding alone can give a matrix of this order, whose largest is `size`.
pub fn arithmetic_noise(size: f64, order: usize) -> f64 {
    f64::EPSILON * size * (ULPS * (order as f64).sqrt()).max(LEAST_ULPS)
}

/// Decomposes a matrix of `columns`, whose rank is at most `max_rank`. Rank is judged on columns of
/// like size, so that a small column is never mistaken for a dependent one.
pub fn reveal_rank(
    matrix: Mat<f64>,
    columns: &[ScaledColumn],
    max_rank: usize,
    control: &Control,
) -> Result<Svd> {
    let largest = columns.iter().map(|column| column.norm).fold(0.0, f64::max);
    let is_graded = is_graded(columns);
    let factor = |j: usize| if is_graded { largest / columns[j].norm } else { 1.0 };
    let original = is_graded.then(|| copy(matrix.as_ref()));
    let mut even = matrix;
    scale_columns(even.as_mut(), factor);
    let svd = Svd::new(even, control)?;

    // Noise comes from the arithmetic, and from the rounding of the uncentred data themselves.
    let size = svd.values.first().map_or(0.0, |first| first.max(largest));
    let arithmetic = arithmetic_noise(size, max_rank.max(columns.len()));
    let is_signal = |&k: &usize| {
        let along = |(j, column): (usize, &ScaledColumn)| {
            (column.raw_norm * factor(j) * svd.right[(j, k)] / size).powi(2)
        };
        let data = ULPS * size * columns.iter().enumerate().map(along).sum::<f64>().sqrt();
        svd.values[k] > arithmetic.max(f64::EPSILON * data)
    };
    let kept: Vec<usize> = (0..svd.values.len()).filter(is_signal).take(max_rank).collect();
    let left = select_columns(svd.left.as_ref(), &kept);
    let Some(original) = original.filter(|_| !kept.is_empty()) else {
        let values = kept.iter().map(|&k| svd.values[k]).collect();
        return Ok(Svd { left, values, right: select_columns(svd.right.as_ref(), &kept) });
    };
    let graded =
        graded_svd(product(left.transpose(), original.as_ref(), control).as_ref(), control)?;
    Ok(Svd { left: product(left.as_ref(), graded.left.as_ref(), control), ..graded })
}
