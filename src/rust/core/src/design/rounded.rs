//! A matrix in single precision, whose products take a third as long and come with a bound on their error.

use crate::linalg::products::multiply;
use crate::runtime::control::Control;
use crate::runtime::memory::require;
use crate::runtime::parallel::for_column_tiles;
use faer::{Accum, Mat, MatRef};
use rayon::prelude::*;

/// The columns in a tile: the rows of faer's widest kernel.
const TILE: usize = 96;

pub struct Rounded {
    /// Each is transposed, so that a product reads it in order.
    tiles: Vec<Mat<f32>>,
    /// For each column, a bound on the error of its product with a vector of unit length.
    errors: Vec<f64>,
}

/// `Z'a`, each of whose columns is to be multiplied by its `norms`.
pub struct RoundedProduct<'a> {
    values: Mat<f32>,
    norms: Vec<f64>,
    errors: &'a [f64],
}

impl Rounded {
    pub fn new(source: MatRef<'_, f64>) -> Self {
        require((source.nrows() * source.ncols() / 2) as f64);
        let tile = |first: usize| {
            let columns = source.subcols(first, TILE.min(source.ncols() - first));
            let error = (source.nrows() + 2) as f64 * f64::from(f32::EPSILON) / 2.0;
            let errors: Vec<f64> =
                columns.col_iter().map(|values| error * values.squared_norm_l2().sqrt()).collect();
            (Mat::from_fn(columns.ncols(), columns.nrows(), |j, i| columns[(i, j)] as f32), errors)
        };
        let (tiles, errors): (_, Vec<_>) =
            (0..source.ncols()).into_par_iter().step_by(TILE).map(tile).unzip();
        Self { tiles, errors: errors.concat() }
    }

    pub fn transpose_times(&self, a: MatRef<'_, f64>, control: &Control) -> RoundedProduct<'_> {
        let norms: Vec<f64> =
            a.col_iter().map(|values| values.norm_l2().max(f64::MIN_POSITIVE)).collect();
        let unit = Mat::from_fn(a.nrows(), a.ncols(), |i, k| (a[(i, k)] / norms[k]) as f32);
        let mut values = Mat::zeros(self.errors.len(), a.ncols());
        for_column_tiles(values.as_mut().transpose_mut(), TILE, &|columns, target| {
            multiply(
                target.transpose_mut(),
                Accum::Replace,
                self.tiles[columns.start / TILE].as_ref(),
                unit.as_ref(),
                1.0,
                control,
            );
        });
        RoundedProduct { values, norms, errors: &self.errors }
    }
}

impl RoundedProduct<'_> {
    /// Each entry of column `k`, with the bound on its error.
    #[inline(always)]
    pub fn column(&self, k: usize) -> impl Iterator<Item = (f64, f64)> {
        let (norm, values) = (self.norms[k], self.values.col_as_slice(k).iter());
        values.zip(self.errors).map(move |(&value, error)| (f64::from(value) * norm, error * norm))
    }
}
