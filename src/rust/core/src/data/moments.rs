//! Weighted means, sums of squares and ranges of columns, mergeable without cancellation.

use crate::linalg::simd::{dot, extremes, sum_pairs, two_sum, vectorised};

/// A column whose range is within so many ulps of its size is constant.
const CONSTANT_ULPS: f64 = 4.0;

/// A mean held as an unevaluated sum, so that data far from zero keep all their digits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    pub base: f64,
    pub offset: f64,
}

impl Mean {
    pub fn value(self) -> f64 {
        self.base + self.offset
    }

    pub fn minus(self, other: Self) -> f64 {
        (self.base - other.base) + (self.offset - other.offset)
    }
}

/// One column's moments.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColumnMoments {
    pub mean: Mean,
    /// `Σ w (x − mean)²`
    pub squares: f64,
    pub min: f64,
    pub max: f64,
}

/// The positive weights of a block of rows.
pub struct BlockWeights {
    /// `w` and `√w`, unless all are 1.
    unequal: Option<(Vec<f64>, Vec<f64>)>,
    heaviest: usize,
    pub count: usize,
    pub total: f64,
}

impl BlockWeights {
    pub fn new(count: usize, weights: Option<Vec<f64>>) -> Self {
        let Some(weights) = weights else {
            return Self { unequal: None, heaviest: 0, count, total: count as f64 };
        };
        let heaviest = (0..count).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
        let (total, roots) = (weights.iter().sum(), weights.iter().map(|w| w.sqrt()).collect());
        Self { unequal: Some((weights, roots)), heaviest, count, total }
    }
}

impl ColumnMoments {
    /// Measures one or more values, and replaces them by `√w (x − mean)`.
    pub fn centre(values: &mut [f64], weights: &BlockWeights) -> Self {
        let (min, max) = extremes(values);
        // The heaviest row cannot lie many standard deviations from the mean.
        let base = values[weights.heaviest];
        vectorised(
            #[inline(always)]
            || {
                let offset;
                if let Some((w, roots)) = &weights.unequal {
                    offset = sum_pairs(values, w, |x, w| w * (x - base)) / weights.total;
                    for (x, root) in values.iter_mut().zip(roots) {
                        *x = root * ((*x - base) - offset);
                    }
                } else {
                    offset = sum_pairs(values, values, |x, _| x - base) / weights.total;
                    values.iter_mut().for_each(|x| *x = (*x - base) - offset);
                }
                Self { mean: Mean { base, offset }, squares: dot(values, values), min, max }
            },
        )
    }

    /// Adds other rows. Returns the gap between the means, weighted so that its square is what the
    /// union's squares have beyond those of the parts.
    pub fn merge(&mut self, weight: f64, other: &Self, other_weight: f64) -> f64 {
        let (share, other_share) =
            (weight / (weight + other_weight), other_weight / (weight + other_weight));
        let gap = other.mean.minus(self.mean);
        // Move from the heavier mean, by the shorter step.
        let (start, step) = if share >= other_share {
            (self.mean, gap * other_share)
        } else {
            (other.mean, -gap * share)
        };
        let (base, offset) = two_sum(start.base, start.offset + step);
        let correction = (share * other_weight).sqrt() * gap;
        self.mean = Mean { base, offset };
        self.squares += other.squares + correction * correction;
        (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
        correction
    }

    /// A mean alone.
    pub fn at(mean: f64) -> Self {
        Self { mean: Mean { base: mean, offset: 0.0 }, ..Self::default() }
    }

    pub fn magnitude(&self) -> f64 {
        self.min.abs().max(self.max.abs())
    }

    pub fn is_constant(&self) -> bool {
        self.max - self.min <= CONSTANT_ULPS * f64::EPSILON * self.magnitude()
    }
}

/// The moments of several columns over the same rows.
#[derive(Clone, Debug, Default)]
pub struct Moments {
    pub count: usize,
    pub weight: f64,
    pub columns: Vec<ColumnMoments>,
}

impl Moments {
    /// Adds other rows. Returns the row `g` for which the centred cross-products of the union are
    /// those of the two parts plus `g g'`.
    pub fn merge(&mut self, other: &Self) -> Vec<f64> {
        if self.count == 0 || other.count == 0 {
            if other.count > 0 {
                self.clone_from(other);
            }
            return vec![0.0; self.columns.len()];
        }
        let merge_column = |(own, part): (&mut ColumnMoments, &ColumnMoments)| {
            own.merge(self.weight, part, other.weight)
        };
        let correction = self.columns.iter_mut().zip(&other.columns).map(merge_column).collect();
        (self.count, self.weight) = (self.count + other.count, self.weight + other.weight);
        correction
    }

    /// The weighted norm of a column, about its mean or about zero.
    pub fn norm(&self, column: usize, is_centred: bool) -> f64 {
        let stats = &self.columns[column];
        let mean = if is_centred { 0.0 } else { stats.mean.value() };
        (stats.squares + self.weight * mean * mean).sqrt()
    }

    /// With more columns over the same rows.
    pub fn beside(mut self, other: Self) -> Self {
        self.columns.extend(other.columns);
        self
    }

    pub fn merged(mut self, other: Self) -> Self {
        self.merge(&other);
        self
    }
}
