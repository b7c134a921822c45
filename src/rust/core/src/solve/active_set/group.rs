//! The penalty on the norm of one column's parameters.
//!
//! Away from zero `l1 ‖θ‖` is smooth, with gradient `l1 u` and Hessian `c (I − u u')`, where `u = θ/‖θ‖` and
//! `c = l1/‖θ‖`.

use super::face::Local;
use crate::linalg::simd::dot;
use faer::Mat;

/// A column's free parameters.
pub struct Group {
    pub parameters: Vec<usize>,
    /// On those parameters: `u`, and minus the objective's gradient.
    pub direction: Vec<f64>,
    pub descent: Vec<f64>,
    /// `‖θ‖`; for a group that is entering, what it would be if it moved alone.
    pub norm: f64,
    pub is_entering: bool,
    l1: f64,
    pub l2: f64,
}

impl Group {
    /// The parameters that are not at a bound, or are pulled away from it.
    pub fn new(at: Local<'_>, column: usize) -> Self {
        let (theta, gradient, term) =
            (&at.point.theta, &at.point.gradient, at.terms.of_column(column, at.lambda));
        let (is_entering, mut norm) = (term.l1 > 0.0 && at.is_zero(column), at.norm(column));
        let (mut parameters, mut direction, mut descent) = (Vec::new(), Vec::new(), Vec::new());
        for i in at.terms.parameters(column) {
            let (own, share) = (at.term(i), theta[i] / norm.max(f64::MIN_POSITIVE));
            let pull = own.smooth_descent(theta[i], gradient[i] + term.l1 * share);
            if pull != 0.0 || (own.lower < theta[i] && theta[i] < own.upper) {
                parameters.push(i);
                direction.push(share);
                descent.push(pull);
            }
        }
        if is_entering {
            let pull = dot(&descent, &descent).sqrt();
            direction = descent.iter().map(|x| x / pull).collect();
            descent = direction.iter().map(|u| (pull - term.l1) * u).collect();
            norm = (pull - term.l1) / (at.terms.curvature(term) + term.l2);
        }
        Self { parameters, direction, descent, norm, is_entering, l1: term.l1, l2: term.l2 }
    }

    /// The parameters of a solution that are neither zero nor at a bound, for any penalty.
    pub fn of_solution(at: Local<'_>, column: usize) -> Self {
        let (theta, term, norm) =
            (&at.point.theta, at.terms.of_column(column, at.lambda), at.norm(column));
        let parameters: Vec<usize> =
            at.terms.parameters(column).filter(|&i| at.term(i).is_free(theta[i])).collect();
        let (direction, l1) = (
            parameters.iter().map(|&i| theta[i] / norm).collect(),
            term.l1 * f64::from(at.terms.is_grouped),
        );
        Self {
            parameters,
            direction,
            descent: Vec::new(),
            norm,
            is_entering: false,
            l1,
            l2: term.l2,
        }
    }

    /// `c`.
    pub fn curvature(&self) -> f64 {
        if self.l1 > 0.0 { self.l1 / self.norm } else { 0.0 }
    }

    /// The model takes the new norm to be `‖θ‖ + u'd`, but turning lengthens a group. This factor undoes that.
    pub fn turning_gain(&self, step: &[f64], share: f64) -> f64 {
        let radial = share * dot(&self.direction, step);
        let (norm, across) = (
            radial + if self.is_entering { 0.0 } else { self.norm },
            share * share * dot(step, step) - radial * radial,
        );
        if self.is_whole() && across > 0.0 { norm / (norm * norm + across).sqrt() } else { 1.0 }
    }

    /// Whether its norm is penalised, and all of that is in free parameters.
    fn is_whole(&self) -> bool {
        self.l1 > 0.0 && (dot(&self.direction, &self.direction) - 1.0).abs() < f64::EPSILON.sqrt()
    }

    /// The share of `step` after which the group has passed zero; above 1 if it does not.
    pub fn reach(&self, step: &[f64]) -> f64 {
        let radial = dot(&self.direction, step);
        if self.is_whole() && radial < 0.0 {
            if self.is_entering { 0.0 } else { self.norm / -radial }
        } else {
            f64::INFINITY
        }
    }
}

/// Adds the penalty's Hessian to a matrix among the groups' parameters.
pub fn add_curvature(groups: &[Group], matrix: &mut Mat<f64>) {
    let mut first = 0;
    for group in groups {
        for (a, u) in group.direction.iter().enumerate() {
            matrix[(first + a, first + a)] += group.l2 + group.curvature();
            for (b, v) in group.direction.iter().enumerate() {
                matrix[(first + a, first + b)] -= group.curvature() * u * v;
            }
        }
        first += group.parameters.len();
    }
}

pub fn parameters_of(groups: &[Group]) -> Vec<usize> {
    groups.iter().flat_map(|group| &group.parameters).copied().collect()
}
