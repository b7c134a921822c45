//! A column of the data as the solvers see it.

use super::moments::Mean;

/// `(x − centre) · factor`.
#[derive(Clone, Copy, Debug)]
pub struct ScaledColumn {
    /// Its position among the data's columns.
    pub index: usize,
    pub centre: Mean,
    pub factor: f64,
    /// Its weighted norm over the training rows; NaN where that was not measured.
    pub norm: f64,
    /// That norm without centring: the scale of the rounding errors in the data themselves.
    pub raw_norm: f64,
}

impl ScaledColumn {
    /// A column that is centred but neither scaled nor measured.
    pub fn centred(index: usize, centre: Mean) -> Self {
        Self { index, centre, factor: 1.0, norm: f64::NAN, raw_norm: f64::NAN }
    }

    #[inline(always)]
    pub fn apply(&self, x: f64) -> f64 {
        ((x - self.centre.base) - self.centre.offset) * self.factor
    }
}
