//! The minimum of a loss curve over all penalties, found in a few batches of evaluations.

use super::curve::Score;
use crate::penalty::path::{CLEAR_RISE, Path, PathEnd, SHORTENING, log_spaced};
use crate::solve::attempt::{Attempt, Shortfall, Stop};
use crate::solve::solver::{Effort, Stages};

/// Enough to refine a minimum to rounding, or to go many decades past the path.
const MAX_ROUNDS: usize = 24;
/// A round refines only the most promising minima of a curve. On a plateau of rounding errors they would multiply.
const MAX_MINIMA: usize = 12;
/// The relative gains worth leaving the path for, above it and below it.
const GAIN_ABOVE: f64 = 2e-4;
const GAIN_BELOW: f64 = 2e-5;
/// The steps in which a round extends the path.
const EXTENSION_STEPS: usize = 4;
/// A staged search ends once the loss is above its least by this share, and by a standard error.
const STAGED_RISE: f64 = 2e-2;
/// Past the best penalty the rise is soon clear, and each step costs more than the last.
const SHORT_EXTENSION: f64 = 4.0;
/// A step function is followed to this ratio below its best penalty.
const DISCRETE_REACH: f64 = 10.0;
/// An extension by less than this in `ln λ` is not worth a batch.
const LEAST_EXTENSION: f64 = 0.1;

pub struct Search {
    pub effort: Effort,
    /// Losses below this share of the null model's are rounding errors.
    pub noise: f64,
    /// Whether the loss is a step function, which is not refined, and is followed only while it improves.
    pub is_discrete: bool,
}

/// A limit of the penalty at which the loss is least.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Largest,
    Smallest,
}

/// The scores of a path, with any penalties that a search added to it.
pub struct ScoredPath {
    pub path: Path,
    /// For each penalty, and within it each curve.
    pub scores: Vec<Score>,
    /// For each curve.
    pub limits: Vec<Option<Limit>>,
}

#[derive(Clone, Copy)]
struct Point {
    lambda: f64,
    score: Score,
}

/// One score for each curve, at each of some decreasing penalties.
type Table = Vec<(f64, Vec<Score>)>;

fn tabulate(lambdas: &[f64], scores: &[Score]) -> Table {
    let rows = scores.chunks(scores.len() / lambdas.len()).map(<[_]>::to_vec);
    lambdas.iter().copied().zip(rows).collect()
}

fn curves(table: &Table) -> Vec<Vec<Point>> {
    let curve = |k: usize| {
        table.iter().map(|(lambda, scores)| Point { lambda: *lambda, score: scores[k] }).collect()
    };
    (0..table[0].1.len()).map(curve).collect()
}

impl ScoredPath {
    /// A path that is not searched.
    pub fn new(path: Path, scores: Vec<Score>) -> Self {
        let curves = curves(&tabulate(&path.lambdas, &scores));
        let limits = curves.iter().map(|points| limit(points, &path, false)).collect();
        Self { path, scores, limits }
    }
}

impl Search {
    /// Scores a log-spaced `path`, to which are added each curve's best penalty and the steps that
    /// led below the path. `evaluate` gives one score for each curve at each penalty.
    pub fn run(
        mut self,
        path: &Path,
        mut evaluate: impl FnMut(&[f64]) -> Attempt<Vec<Score>>,
    ) -> Attempt<ScoredPath> {
        let (mut grid, mut end) = (path.lambdas.clone(), path.end);
        let parts = (self.effort.first_batch - 1).div_ceil(grid.len().max(2) - 1);
        let mut batch = grid.clone();
        batch.extend(grid.windows(2).flat_map(|pair| between(pair[0], pair[1], parts)));
        let is_overfitted = matches!(end, PathEnd::Overfitted { .. });
        let ratio = if is_overfitted { SHORT_EXTENSION } else { self.effort.extension[1] };
        // Penalties that are tried only for the sake of a second minimum are kept only if they lead to one.
        let (mut table, mut probes) = (Table::new(), Vec::new());
        if let Some(Stages { size, reach }) = self.effort.stages {
            batch.sort_by(|a, b| b.total_cmp(a));
            for lambdas in std::mem::take(&mut batch).chunks(size) {
                table.extend(tabulate(lambdas, &evaluate(lambdas)?));
                let least = lambdas[lambdas.len() - 1];
                if least > path.last()
                    && least <= self.effort.depth
                    && curves(&table).iter().all(|points| has_risen_for_good(points, reach))
                {
                    grid.retain(|&lambda| lambda > least);
                    grid.push(least);
                    (self.effort.floor, end) = (least, PathEnd::Budget);
                    break;
                }
            }
        }
        for _ in 0..MAX_ROUNDS {
            batch.sort_by(|a, b| b.total_cmp(a));
            batch.dedup();
            let least = table.last().map_or(0.0, |(lambda, _)| *lambda);
            match (!batch.is_empty()).then(|| evaluate(&batch)) {
                None => {}
                Some(Err(Stop::Shortfall(Shortfall::Unconverged { lambda })))
                    if self.effort.ends_at_shortfall && lambda < least =>
                {
                    (self.effort.floor, end) = (least.min(SHORTENING * lambda), PathEnd::Budget);
                }
                Some(scores) => table.extend(tabulate(&batch, &scores?)),
            }
            table.sort_by(|a, b| b.0.total_cmp(&a.0));
            table.dedup_by_key(|(lambda, _)| *lambda);
            let curves = curves(&table);
            batch = curves.iter().flat_map(|points| self.refinements(points)).collect();
            let least = table[table.len() - 1].0;
            let is_wanted = curves.iter().any(|points| self.goes_lower(points, path.end));
            if is_wanted || (least > self.effort.depth && !self.is_discrete) {
                let is_falling =
                    curves.iter().any(|points| self.goes_lower(points, PathEnd::Complete));
                let floor =
                    self.effort.floor.max(if is_falling { 0.0 } else { self.effort.plateau_floor });
                let steps = extension(least, floor.clamp(least / ratio, least));
                (if is_wanted { &mut grid } else { &mut probes }).extend(&steps);
                batch.extend(steps);
            }
            if batch.is_empty() {
                break;
            }
        }
        let curves = curves(&table);
        if (end == PathEnd::Complete || is_overfitted)
            && curves.iter().any(|points| self.may_improve_below(points, end))
        {
            end = PathEnd::Budget;
        }
        let limits =
            curves.iter().map(|points| limit(points, path, self.is_exact(points))).collect();
        grid.extend(curves.iter().map(|points| best(points).lambda));
        let lowest = grid.iter().copied().fold(f64::INFINITY, f64::min);
        grid.extend(
            probes
                .into_iter()
                .filter(|&lambda: &f64| lowest < path.last() && lambda * ratio >= lowest),
        );
        table.retain(|(lambda, _)| grid.contains(lambda));
        let (lambdas, scores): (_, Vec<Vec<Score>>) = table.into_iter().unzip();
        Ok(ScoredPath { path: Path { lambdas, end }, scores: scores.concat(), limits })
    }

    /// Whether the least loss is zero, but for rounding.
    fn is_exact(&self, points: &[Point]) -> bool {
        (0.0..=self.noise * points[0].score.mean).contains(&best(points).score.mean)
    }

    fn goes_lower(&self, points: &[Point], end: PathEnd) -> bool {
        let is_improving = best(points).lambda < DISCRETE_REACH * points[points.len() - 1].lambda;
        self.may_improve_below(points, end) && (is_improving || !self.is_discrete)
    }

    /// Below a complete path the loss nears its limit linearly in λ. Below one that was cut short
    /// it may do anything, so a plateau is no reason to stop.
    fn may_improve_below(&self, points: &[Point], end: PathEnd) -> bool {
        let (least, [.., inner, last]) = (best(points).score.mean, points) else { return false };
        let (is_cut, possible_fall) = match end {
            PathEnd::Overfitted { possible_fall } => {
                (true, possible_fall * points[0].score.mean.abs())
            }
            _ => (matches!(end, PathEnd::Saturated | PathEnd::Budget), 0.0),
        };
        let has_risen = last.score.mean > least + possible_fall.max(CLEAR_RISE * least.abs());
        let is_falling = promises(inner, last, least, GAIN_BELOW.max(self.effort.tolerance));
        !self.is_exact(points) && (is_falling || (is_cut && !has_risen))
    }

    /// New penalties around each local minimum that might beat the best so far, and above the path.
    fn refinements(&self, points: &[Point]) -> Vec<f64> {
        let least = best(points).score.mean;
        let mut batch = Vec::new();
        if self.is_discrete || self.is_exact(points) {
            return batch;
        }
        if let [first, inner, ..] = points
            && promises(inner, first, least, GAIN_ABOVE)
        {
            batch = extension(first.lambda, first.lambda * self.effort.extension[0]);
        }
        let mut minima = Vec::new();
        for (k, here) in points.iter().enumerate() {
            let (above, below) = (k.checked_sub(1).map(|k| &points[k]), points.get(k + 1));
            let neighbours = above.into_iter().chain(below);
            if neighbours.clone().any(|other| other.score.mean < here.score.mean) {
                continue;
            }
            let gain = match (
                above.map(|other| step(here, other)),
                below.map(|other| step(here, other)),
            ) {
                // A convex curve falls no faster beyond a point than it did on the way there.
                (Some((rise, gap)), Some((other_rise, other_gap))) => {
                    (rise * other_gap / gap).max(other_rise * gap / other_gap)
                }
                (above, below) => above.or(below).map_or(0.0, |(rise, _)| rise),
            };
            if here.score.mean - gain < least - self.effort.tolerance * least.abs() {
                minima.push((here.score.mean - gain, here.lambda, neighbours));
            }
        }
        minima.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, lambda, neighbours) in minima.into_iter().take(MAX_MINIMA) {
            batch.extend(
                neighbours.flat_map(|other| between(lambda, other.lambda, self.effort.refinement)),
            );
        }
        batch
    }
}

fn has_risen_for_good(points: &[Point], reach: f64) -> bool {
    let (best, last) = (best(points), points[points.len() - 1]);
    let rise = (STAGED_RISE * best.score.mean.abs()).max(best.score.error);
    last.score.mean > best.score.mean + rise && reach * last.lambda <= best.lambda
}

/// The rise to a neighbour, and the distance to it in log λ.
fn step(here: &Point, other: &Point) -> (f64, f64) {
    (other.score.mean - here.score.mean, (other.lambda / here.lambda).ln().abs())
}

/// Whether a loss that goes on past `outer` linearly in λ, or in 1/λ, might beat `least` by `gain`.
fn promises(inner: &Point, outer: &Point, least: f64, gain: f64) -> bool {
    let (rise, gap) = step(outer, inner);
    rise >= 0.0 && outer.score.mean - rise - 2.0 * rise / gap.exp_m1() < least - gain * least.abs()
}

/// The steps that lead from one penalty to another; none where the two are much the same.
fn extension(from: f64, to: f64) -> Vec<f64> {
    let steps = log_spaced(from, to, EXTENSION_STEPS + 1).into_iter().skip(1);
    steps.filter(|lambda| lambda.is_normal() && (to / from).ln().abs() > LEAST_EXTENSION).collect()
}

/// The end of `path` at or past which the loss is least, unless it clearly rises again beyond.
fn limit(points: &[Point], path: &Path, is_exact: bool) -> Option<Limit> {
    let (best, last) = (best(points), points[points.len() - 1]);
    let is_level = last.score.mean <= best.score.mean + GAIN_BELOW * best.score.mean.abs();
    if path.lambdas[0] == path.last() {
        None
    } else if best.lambda >= path.lambdas[0] {
        Some(Limit::Largest)
    } else {
        (best.lambda <= path.last() && (is_level || is_exact)).then_some(Limit::Smallest)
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
