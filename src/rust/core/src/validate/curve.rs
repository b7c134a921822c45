//! Held-out loss as a function of the penalty.

use crate::data::moments::Moments;

/// The mean loss at one penalty, and its standard error (NaN where there is none).
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub mean: f64,
    pub error: f64,
}

/// Lets a test set's losses count as a single observation, of the set's weight.
pub fn as_one_observation(mut losses: Moments) -> Moments {
    losses.count = 1;
    losses.columns.iter_mut().for_each(|stats| stats.squares = 0.0);
    losses
}

/// One score for each column of losses: `error² = Σ w (loss − mean)² / Σ w / (count − 1)`.
pub fn scores(losses: &Moments) -> Vec<Score> {
    let denominator = losses.weight * (losses.count as f64 - 1.0);
    (losses.columns.iter())
        .map(|stats| Score {
            mean: stats.mean.value(),
            error: (stats.squares / denominator).sqrt(),
        })
        .collect()
}

/// The mean of several repeats' curves.
pub fn average(curves: &[Vec<Score>]) -> Vec<Score> {
    let mean = |k: usize, part: fn(&Score) -> f64| {
        curves.iter().map(|curve| part(&curve[k])).sum::<f64>() / curves.len() as f64
    };
    (0..curves[0].len())
        .map(|k| Score { mean: mean(k, |score| score.mean), error: mean(k, |score| score.error) })
        .collect()
}
