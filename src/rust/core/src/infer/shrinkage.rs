//! Degrees of freedom and the residual variance at one penalty.

use crate::solve::direct::spectrum::Spectrum;

pub struct Shrinkage {
    /// Of the penalised columns alone.
    pub degrees_of_freedom: f64,
    pub residual_degrees_of_freedom: f64,
    /// For each response.
    pub rss: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Shrinkage {
    /// `max_rank` is the dimensions that the intercept and the unpenalised columns leave.
    pub fn new(spectrum: &Spectrum, max_rank: usize, shift: f64) -> Self {
        let squares = |power: usize| -> Vec<f64> {
            let responses = 0..spectrum.least_squares_rss.len();
            responses.map(|response| spectrum.squares(shift, response, power)).collect()
        };
        // Where the design has rank n, n − tr(2H − H²) can vanish. The mixed model's estimate, from
        // the penalised RSS, does not.
        let (residual, power) = match max_rank - spectrum.values.len() {
            0 if shift > 0.0 => (max_rank as f64, 1),
            spare => (spare as f64 + spectrum.shrinkage(shift).map(|g| g * g).sum::<f64>(), 2),
        };
        Self {
            degrees_of_freedom: spectrum.degrees_of_freedom(shift),
            residual_degrees_of_freedom: residual,
            rss: squares(2),
            variances: squares(power).into_iter().map(|squares| squares / residual).collect(),
        }
    }
}
