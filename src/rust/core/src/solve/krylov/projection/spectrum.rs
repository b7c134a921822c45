//! What to expect of a training set's eigenvalues, from those of all the rows.

use crate::penalty::path::log_spaced;
use crate::runtime::control::Control;
use crate::solve::direct::TRUSTED_ERROR;
use crate::solve::direct::normal::NormalEquations;

/// So many shifts between the extreme eigenvalues place an estimate to within a factor of about two.
const TRIED_SHIFTS: usize = 32;

/// On the scales of all the rows. These steer the iteration; its accuracy is checked apart from them.
#[derive(Clone, Copy)]
pub struct ExpectedSpectrum {
    pub least: f64,
    pub greatest: f64,
}

impl ExpectedSpectrum {
    /// For a training set that lacks so many of all the `rows`.
    pub fn new(normal: &NormalEquations, rows: usize, lacking: usize, control: &Control) -> Self {
        let (least, greatest) = normal.spectrum();
        if least <= 0.0 {
            return Self { least: 0.0, greatest };
        }
        if normal.sides.dual.is_none() {
            // The lower edge of the Marchenko–Pastur law.
            let edge =
                |rows: usize| (rows as f64).sqrt() - (normal.sides.right.nrows() as f64).sqrt();
            return Self {
                least: least * (edge(rows - lacking) / edge(rows)).max(0.0).powi(2),
                greatest,
            };
        }
        // A kernel loses its least eigenvalues with its rows. Under the same law, the new least is the shift `s` at
        // which `Σ s/(d + s)` is half the rows that went.
        let shifts = log_spaced(greatest, least, TRIED_SHIFTS);
        let mut counts = shifts.iter().zip(normal.inverse_traces(&shifts, control).0);
        let found = counts.find(|&(shift, trace)| 2.0 * shift * trace <= lacking as f64);
        Self { least: found.map_or(least, |(&shift, _)| shift), greatest }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { least: factor * self.least, greatest: factor * self.greatest }
    }

    /// The least shift at which rounding lets a residual show accuracy, given the `least` eigenvalue.
    pub fn least_shift(self, least: f64) -> f64 {
        (f64::EPSILON * self.greatest / TRUSTED_ERROR - least).max(0.0)
    }
}
