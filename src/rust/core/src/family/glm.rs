//! A generalised linear model: any link with any variance function.
//!
//! Some links give a valid mean only within a range. Past its edges the loss goes on as a parabola, so that a solver
//! may start or step anywhere. An optimum within the range is then the true one, and for any other the true one lies on
//! an edge. It is the limit as the parabola is made steeper.

use super::binomial::Binomial;
use super::link::Link;
use super::measure::{Measure, TestSet};
use super::rowwise::{Likelihood, of_rows};
use super::variance::Variance;
use super::{FamilyScale, offset};
use crate::data::moments::Moments;

/// An edge lies within the range by this share of the link's unit, so a row half as far past it is still valid.
const EDGE_MARGIN: f64 = 1e-8;
/// A wild prediction's loss is held here, so that it is huge but its square is finite.
const MAX_SCORED_LOSS: f64 = 1e130;

#[derive(Clone, Copy)]
pub struct Glm<L, V> {
    link: L,
    variance: V,
    /// The linear predictor of the mean response.
    typical: f64,
    edges: [f64; 2],
    /// The furthest valid linear predictors, and the parabola's least curvature.
    limits: [f64; 2],
    stiffness: f64,
    scale: FamilyScale,
}

impl<L: Link, V: Variance> Glm<L, V> {
    pub fn new(link: L, variance: V, typical: f64) -> Self {
        let ([low, high], unit) = (link.range(V::IS_PROBABILITY), link.unit(typical));
        let margin = |edge: f64| EDGE_MARGIN * if edge.is_normal() { edge } else { unit };
        let scale = FamilyScale {
            link: unit,
            curvature: variance.information(link, typical),
            has_edges: low.is_finite() || high.is_finite(),
            may_overstate: true,
        };
        let [edges, limits] =
            [1.0, 0.5].map(|share| [low + share * margin(low), high - share * margin(high)]);
        Self { link, variance, typical, edges, limits, stiffness: scale.curvature, scale }
    }

    #[inline(always)]
    fn within_range(&self, eta: f64) -> f64 {
        eta.max(self.edges[0]).min(self.edges[1])
    }
}

impl<L: Link, V: Variance> Likelihood for Glm<L, V> {
    /// Where a row's loss is not convex, its curvature counts as zero. That changes the steps, not the optimum.
    #[inline(always)]
    fn derivatives(&self, y: f64, eta: f64) -> [f64; 3] {
        let within = self.within_range(eta);
        let ([loss, slope, bend], beyond) =
            (self.variance.loss(y, self.link, within), eta - within);
        let bend = bend.max(if beyond == 0.0 { 0.0 } else { self.stiffness });
        [loss + beyond * (slope + 0.5 * bend * beyond), slope + bend * beyond, bend]
    }

    fn information(&self, _y: f64, eta: f64) -> f64 {
        self.variance.information(self.link, self.within_range(eta))
    }

    fn saturated(&self, y: f64) -> f64 {
        self.variance.saturated(y)
    }

    fn shares(&self, y: f64) -> [f64; 2] {
        [y.abs(), if V::IS_PROBABILITY { 1.0 - y } else { 0.0 }]
    }

    fn scale(&self) -> FamilyScale {
        self.scale
    }

    fn is_in_range(&self, eta: f64) -> bool {
        (self.limits[0]..=self.limits[1]).contains(&eta)
    }

    fn stiffened(self, factor: f64) -> Self {
        Self { stiffness: factor * self.stiffness, ..self }
    }

    fn start(&self) -> f64 {
        self.typical
    }

    /// With one edge, every row then starts within the range.
    fn offset_level(&self, offset: &[f64]) -> f64 {
        match self.edges.map(f64::is_finite) {
            [true, false] => offset.iter().copied().fold(f64::MAX, f64::min),
            [false, true] => offset.iter().copied().fold(f64::MIN, f64::max),
            _ => offset::median(offset),
        }
    }

    /// A prediction beyond the range is scored as one at its edge.
    fn score(
        &self,
        measure: Measure,
        y: &[f64],
        eta: &[f64],
        test: TestSet<'_>,
    ) -> Option<Moments> {
        let (link, within) = (self.link, |i: usize| self.within_range(eta[i]));
        if V::IS_PROBABILITY {
            let log_odds = of_rows(
                y,
                eta,
                #[inline(always)]
                |_, eta| {
                    let within = self.within_range(eta);
                    link.log_mean(within)[0] - link.log_complement(within)[0]
                },
            );
            return Binomial.score(measure, y, &log_odds, test);
        }
        let loss = |i: usize| match measure {
            Measure::Deviance => {
                2.0 * (self.variance.loss(y[i], link, within(i))[0] - self.variance.saturated(y[i]))
            }
            _ => measure.of_error(link.log_mean(within(i))[0].exp() - y[i]),
        };
        test.by_row(|i| loss(i).min(MAX_SCORED_LOSS))
    }
}
