//! Least squares by one factorisation, which then serves every penalty.

pub mod normal;
pub mod null_space;
pub mod spectrum;
pub mod system;

use faer::Mat;

/// The estimated relative error up to which cross-products are trusted. Measured errors are about
/// a tenth of the estimate, and the promise is 1e-8.
pub const TRUSTED_ERROR: f64 = 2e-9;

/// A path of solutions.
pub struct Solution {
    pub values: Mat<f64>,
    /// Whether `values` holds the dual `α` in place of `b = Z'α`.
    pub is_dual: bool,
    /// The residual sum of squares of each column.
    pub rss: Vec<f64>,
}
