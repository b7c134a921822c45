//! The minimum of a loss curve over all penalties, found in a few batches of evaluations.

use super::curve::Score;
use crate::error::Result;
use crate::path::log_spaced;

const MAX_ROUNDS: usize = 16;
/// The relative gains worth leaving the path for, above it and below it.
const GAIN_ABOVE: f64 = 2e-4;
const GAIN_BELOW: f64 = 2e-5;

pub struct Search {
    /// The relative gain below which a minimum is not refined.
    pub tolerance: f64,
    /// The fewest penalties in the first batch. A loss varies on a scale of about 1 in log λ.
    pub first_batch: usize,
    /// Losses below this share of the greatest are rounding errors.
    pub noise: f64,
    /// The least penalty that may be tried, as a share of the path's last.
    pub reach: f64,
}

#[derive(Clone, Copy)]
struct Point {
    lambda: f64,
    score: Score,
}

impl Search {
    /// Scores a decreasing, log-spaced `path`, to which each curve's best penalty is added.
    /// `evaluate` gives the same number of scores, one for each curve, at each penalty.
    pub fn run(
        &self,
        path: &[f64],
        mut evaluate: impl FnMut(&[f64]) -> Result<Vec<Score>>,
    ) -> Result<(Vec<f64>, Vec<Score>)> {
        let parts = (self.first_batch - 1).div_ceil(path.len().max(2) - 1);
        let floor = self.reach * path[path.len() - 1];
        let mut batch = path.to_vec();
        batch.extend(path.windows(2).flat_map(|pair| between(pair[0], pair[1], parts)));
        let mut table: Vec<(f64, Vec<Score>)> = Vec::new();
        let curves = |table: &[(f64, Vec<Score>)]| -> Vec<Vec<Point>> {
            let curve = |k| {
                table
                    .iter()
                    .map(|(lambda, scores): &(f64, Vec<Score>)| Point {
                        lambda: *lambda,
                        score: scores[k],
                    })
                    .collect()
            };
            (0..table[0].1.len()).map(curve).collect()
        };
        for _ in 0..MAX_ROUNDS {
            batch.sort_by(|a, b| b.total_cmp(a));
            batch.dedup();
            let scores = evaluate(&batch)?;
            table.extend(
                batch
                    .iter()
                    .copied()
                    .zip(scores.chunks(scores.len() / batch.len()).map(<[_]>::to_vec)),
            );
            table.sort_by(|a, b| b.0.total_cmp(&a.0));
            table.dedup_by_key(|(lambda, _)| *lambda);
            batch =
                curves(&table).iter().flat_map(|points| self.next_batch(points, floor)).collect();
            if batch.is_empty() {
                break;
            }
        }
        let winners: Vec<f64> = curves(&table).iter().map(|points| best(points).lambda).collect();
        table.retain(|(lambda, _)| winners.contains(lambda) || path.contains(lambda));
        let (lambdas, scores): (_, Vec<Vec<Score>>) = table.into_iter().unzip();
        Ok((lambdas, scores.concat()))
    }

    /// New penalties around each local minimum that might beat the best so far.
    fn next_batch(&self, points: &[Point], floor: f64) -> Vec<f64> {
        let least = best(points).score.mean;
        let greatest = points.iter().map(|point| point.score.mean).fold(least, f64::max);
        let mut batch = Vec::new();
        if (0.0..=self.noise * greatest).contains(&least) {
            return batch;
        }
        for (k, here) in points.iter().enumerate() {
            let beats = |gain: f64, tolerance: f64| {
                here.score.mean - gain < least - tolerance * least.abs()
            };
            // The rise to a neighbour, and the distance to it in log λ.
            let step = |other: &Point| {
                (other.score.mean - here.score.mean, (other.lambda / here.lambda).ln().abs())
            };
            let (above, below) = (k.checked_sub(1).map(|k| &points[k]), points.get(k + 1));
            if above.into_iter().chain(below).any(|other| other.score.mean < here.score.mean) {
                continue;
            }
            let gain = match (above, below) {
                // A convex curve falls no faster beyond a point than it did on the way there.
                (Some(above), Some(below)) => {
                    let ((rise, gap), (other_rise, other_gap)) = (step(above), step(below));
                    (rise * other_gap / gap).max(other_rise * gap / other_gap)
                }
                // Past an end the loss nears its limit linearly in λ, or in 1/λ.
                (Some(inner), None) | (None, Some(inner)) => {
                    let (rise, gap) = step(inner);
                    let (worth, far) = match above {
                        None => (GAIN_ABOVE, here.lambda * 1e2),
                        Some(_) => {
                            (GAIN_BELOW.max(self.tolerance), (here.lambda * 1e-2).max(floor))
                        }
                    };
                    if far != here.lambda && beats(rise + 2.0 * rise / gap.exp_m1(), worth) {
                        let beyond = log_spaced(here.lambda, far, 5).into_iter().skip(1);
                        batch.extend(beyond.filter(|lambda| lambda.is_normal()));
                    }
                    rise
                }
                (None, None) => 0.0,
            };
            if beats(gain, self.tolerance) {
                let neighbours = above.into_iter().chain(below);
                batch.extend(neighbours.flat_map(|other| between(here.lambda, other.lambda, 9)));
            }
        }
        batch
    }
}

/// The penalties that cut an interval into `parts` equal ratios, whichever end is named first.
fn between(one: f64, other: f64, parts: usize) -> impl Iterator<Item = f64> {
    log_spaced(one.max(other), one.min(other), parts + 1).into_iter().take(parts).skip(1)
}

/// The first of the least.
fn best(points: &[Point]) -> Point {
    points.iter().fold(
        points[0],
        |best, &point| if point.score.mean < best.score.mean { point } else { best },
    )
}
