//! The baseline hazard, and what its standard error is built from.

use super::Cox;
use crate::design::Design;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use faer::Mat;

/// For a linear predictor of zero, at each time that has an event.
pub struct Baseline {
    /// A row whose event it is.
    pub rows: Vec<usize>,
    /// The hazard, and its variance if the slopes were known.
    pub hazards: Vec<f64>,
    pub variances: Vec<f64>,
    /// Minus its derivative in each slope: the hazard times the mean row of the risk set.
    pub gradients: Mat<f64>,
}

impl Cox {
    pub fn baseline(
        &self,
        weights: &[f64],
        eta: &[f64],
        design: &dyn Design,
        control: &Control,
    ) -> Baseline {
        let (sets, count) = (self.risk_sets(weights, eta, self.ties), self.times.len());
        let means = self.risk_set_means(&sets, design, |_| 1.0, control);
        let mut baseline = Baseline {
            rows: self.times.iter().map(|run| self.rows[run.start] as usize).collect(),
            hazards: vec![0.0; count],
            variances: vec![0.0; count],
            gradients: zeros(count, design.ncols()),
        };
        for (k, term) in sets.terms.iter().enumerate() {
            let subject = self.times[term.time].start;
            let segment = sets.segments.partition_point(|segment| segment.subjects.end <= subject);
            let per_risk = (-sets.segments[segment].level - term.sum.ln()).exp();
            baseline.hazards[term.time] += term.weight * per_risk;
            baseline.variances[term.time] += term.weight * per_risk * per_risk;
            let mut gradient = baseline.gradients.row_mut(term.time);
            gradient += term.weight * per_risk * means.row(k);
        }
        baseline
    }
}
