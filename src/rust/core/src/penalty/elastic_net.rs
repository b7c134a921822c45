//! The elastic net, `λ Σ fⱼ (α |bⱼ| + (1 − α) bⱼ²/2)`, with bounds on the slopes.

use super::ridge::Ridge;
use super::{Penalty, Role};

pub struct ElasticNet {
    /// The factors `f`.
    pub ridge: Ridge,
    pub alpha: f64,
    /// Each predictor's least and greatest slope, on the scale of the data.
    pub limits: Option<Vec<[f64; 2]>>,
    /// Whether `|bⱼ|` is the Euclidean norm of a predictor's slopes, and not the sum of their sizes.
    pub is_grouped: bool,
    /// A path ends before more predictors than this have a slope.
    pub most_nonzero: Option<usize>,
}

impl ElasticNet {
    pub fn limits(&self, predictor: usize) -> [f64; 2] {
        self.limits.as_ref().map_or([f64::NEG_INFINITY, f64::INFINITY], |limits| limits[predictor])
    }
}

impl Penalty for ElasticNet {
    fn predictors(&self) -> usize {
        self.ridge.predictors()
    }

    fn role(&self, predictor: usize) -> Role {
        self.ridge.role(predictor)
    }

    fn as_elastic_net(&self) -> Option<&ElasticNet> {
        Some(self)
    }
}
