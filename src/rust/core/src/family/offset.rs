//! What the families share in centring an offset.

use crate::error::{Error, Result};

/// The largest offset, on the scale of the linear predictor, that Newton's method can make up for.
const LARGEST_OFFSET: f64 = 100.0;

pub fn median(values: &[f64]) -> f64 {
    let mut values = values.to_vec();
    let [lower, upper] = [(values.len() - 1) / 2, values.len() / 2]
        .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    lower.midpoint(upper)
}

/// Subtracts `level(offset)` where an intercept can take it up, and returns what was subtracted.
pub fn centre(offset: &mut [f64], has_intercept: bool, level: impl Fn(&[f64]) -> f64) -> f64 {
    if !has_intercept || offset.iter().all(|&value| value == 0.0) {
        return 0.0;
    }
    let level = level(offset);
    offset.iter_mut().for_each(|value| *value -= level);
    level
}

pub fn check_range(mut offsets: impl Iterator<Item = f64>) -> Result<()> {
    match offsets.any(|value| value.abs() > LARGEST_OFFSET) {
        true => Err(Error::OffsetOutOfRange),
        false => Ok(()),
    }
}
