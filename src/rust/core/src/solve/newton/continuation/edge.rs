//! An optimum on the edge of a link's range; see [`stiffened`].

use super::{Continuation, Parameters};
use crate::family::stiffened;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::plan::cost::HessianForm;

impl Continuation<'_> {
    /// Whether a solution gives every training row a valid mean.
    pub fn is_in_range(&self, theta: &Parameters) -> bool {
        !self.family.scale().has_edges
            || self
                .family
                .is_in_range(&self.weights, self.eta(std::slice::from_ref(theta)).as_ref())
    }

    /// The optimum within the range, from `theta`, which is the optimum without regard to it.
    pub fn within_range(&self, mut theta: Parameters, lambda: f64) -> Attempt<Parameters> {
        let mut families = stiffened(self.family).filter(|_| self.form == HessianForm::Full);
        while !self.is_in_range(&theta) {
            let family = families.next().ok_or(Shortfall::OnEdge { lambda })?;
            let stiffened = Continuation {
                family: family.as_ref(),
                coordinates: self.coordinates.clone(),
                weights: self.weights.clone(),
                per_lambda: self.per_lambda.clone(),
                null_curvatures: self.null_curvatures.clone(),
                squared_factors: self.squared_factors.clone(),
                prior: self.prior.clone(),
                null: Vec::new(),
                references: Vec::new(),
                solved: Vec::new(),
                ..*self
            };
            let result = stiffened.minimise(theta, &self.penalty(lambda), self.limits(), &mut None);
            theta =
                result.is_converged.then_some(result.theta).ok_or(Shortfall::OnEdge { lambda })?;
        }
        Ok(theta)
    }
}
