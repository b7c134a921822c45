//! A step for a penalty on the norm of each column's parameters.
//!
//! Away from zero `l1 ‖θ‖` is smooth, with gradient `l1 u` and Hessian `c (I − u u')`, where `u = θ/‖θ‖` and
//! `c = l1/‖θ‖`. So this is Newton's method on the non-zero groups. A group is fixed once its step passes zero.

use super::face::{Local, Moves, Step, Supply, keep_worst};
use super::hessian::Hessian;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::product;
use crate::linalg::simd::dot;
use crate::runtime::control::Control;
use faer::{ColMut, Mat};

/// The shares by which a diagonal is inflated, in turn, until the matrix factors. Duplicated columns make it singular.
const INFLATIONS: [f64; 4] = [1e-13, 1e-10, 1e-6, 1.0];
/// How often a step is halved in search of a decrease in the model.
const HALVINGS: i32 = 20;

/// A column's free parameters.
pub struct Group {
    pub parameters: Vec<usize>,
    /// On those parameters: `u`, and minus the objective's gradient.
    direction: Vec<f64>,
    descent: Vec<f64>,
    /// `‖θ‖`; for a group that is entering, what it would be if it moved alone.
    norm: f64,
    is_entering: bool,
    l1: f64,
    l2: f64,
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
            norm = (pull - term.l1) / (at.terms.scales.curvature * term.size * term.size + term.l2);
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
    fn curvature(&self) -> f64 {
        if self.l1 > 0.0 { self.l1 / self.norm } else { 0.0 }
    }

    /// The share of `step` after which the group has passed zero; above 1 if it does not.
    fn reach(&self, step: &[f64]) -> f64 {
        let is_whole = (dot(&self.direction, &self.direction) - 1.0).abs() < f64::EPSILON.sqrt();
        let radial = dot(&self.direction, step);
        if self.l1 > 0.0 && is_whole && radial < 0.0 { self.norm / -radial } else { f64::INFINITY }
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

pub fn step(at: Local<'_>, hessian: &mut Hessian, supply: &Supply<'_>) -> Step {
    let size = |column: usize| at.terms.of_column(column, at.lambda).size;
    let (mut columns, zeros): (Vec<usize>, Vec<usize>) =
        at.working.iter().partition(|&&column| !at.is_zero(column));
    let violations = zeros.into_iter().map(|column| (column, at.violation(column) / size(column)));
    let mut violators: Vec<_> = violations.filter(|&(_, violation)| violation > 0.0).collect();
    keep_worst(&mut violators, columns.len());
    columns.extend(violators.iter().map(|&(column, _)| column));
    let mut groups: Vec<Group> = columns.iter().map(|&column| Group::new(at, column)).collect();
    let residuals = groups
        .iter()
        .zip(columns)
        .flat_map(|(group, column)| group.descent.iter().map(move |x| x.abs() / size(column)));
    let residual = residuals.fold(0.0, f64::max);
    let alone = entering_alone(&groups);
    at.require(hessian, supply, &parameters_of(&groups));
    let steps = loop {
        groups.retain(|group| !group.parameters.is_empty());
        let steps = newton_steps(at, hessian, &groups);
        let blocked =
            groups.iter_mut().zip(&steps).map(|(group, step)| drop_blocked(at, group, step));
        if blocked.filter(|&is_blocked| is_blocked).count() == 0 {
            break steps;
        }
    };
    let first = groups
        .iter()
        .zip(&steps)
        .map(|(group, step)| first_crossing(at, group, step))
        .fold(1.0, f64::min);
    let shares =
        (first < 1.0).then_some(1.0).into_iter().chain((0..HALVINGS).map(|k| first / 2f64.powi(k)));
    let lowers_model = |moves: &Moves| {
        let step: Moves = moves.iter().map(|&(i, new)| (i, new - at.point.theta[i])).collect();
        let (loss, penalty) = at.changes(moves);
        loss + penalty + hessian.quadratic_form(&step) / 2.0 < 0.0
    };
    let moves = shares.map(|share| projected(at, &groups, &steps, share)).find(lowers_model);
    let changes_face = first < 1.0 || !alone.is_empty();
    let moves = moves.unwrap_or_else(|| {
        if alone.is_empty() { projected(at, &groups, &steps, first) } else { alone }
    });
    Step {
        moves: moves.into_iter().map(|(i, new)| (i, at.term(i).clamp(new))).collect(),
        residual,
        changes_face,
    }
}

/// The entering groups' own steps, along which the objective is sure to fall at first.
fn entering_alone(groups: &[Group]) -> Moves {
    let entering = groups.iter().filter(|group| group.is_entering);
    entering
        .flat_map(|group| {
            group.parameters.iter().zip(&group.direction).map(|(&i, u)| (i, group.norm * u))
        })
        .collect()
}

/// Drops what `step` would move the wrong way from the start, and returns whether there was any.
fn drop_blocked(at: Local<'_>, group: &mut Group, step: &[f64]) -> bool {
    let is_backwards = group.is_entering && dot(&group.direction, step) <= 0.0;
    for k in (0..step.len()).rev() {
        let (theta, term) = (at.point.theta[group.parameters[k]], at.term(group.parameters[k]));
        if is_backwards
            || (theta == term.lower && step[k] < 0.0)
            || (theta == term.upper && step[k] > 0.0)
        {
            group.parameters.remove(k);
            group.direction.remove(k);
            group.descent.remove(k);
        }
    }
    group.parameters.len() < step.len()
}

/// The share of `step` at which the group passes zero or meets a bound.
fn first_crossing(at: Local<'_>, group: &Group, step: &[f64]) -> f64 {
    let share = |(&i, &step): (&usize, &f64)| {
        let bound = if step > 0.0 { at.term(i).upper } else { at.term(i).lower };
        // A little beyond it, so that rounding cannot leave the parameter just short.
        ((bound - at.point.theta[i]) / step).abs() * (1.0 + f64::EPSILON.sqrt())
    };
    group.parameters.iter().zip(step).map(share).fold(group.reach(step), f64::min)
}

/// A share of the steps, with zeros for the groups that have passed zero.
fn projected(at: Local<'_>, groups: &[Group], steps: &[Vec<f64>], share: f64) -> Moves {
    let mut moves = Moves::new();
    for (group, step) in groups.iter().zip(steps) {
        let has_left = group.reach(step) <= share;
        let value = |i: usize, step: f64| {
            at.term(i).clamp(if has_left { 0.0 } else { at.point.theta[i] + share * step })
        };
        moves.extend(group.parameters.iter().zip(step).map(|(&i, &step)| (i, value(i, step))));
    }
    moves
}

fn newton_steps(at: Local<'_>, hessian: &Hessian, groups: &[Group]) -> Vec<Vec<f64>> {
    if at.terms.is_least_squares
        && groups.iter().all(|group| group.parameters.len() == at.terms.outputs)
    {
        return shared_steps(at, hessian, groups);
    }
    let parameters = parameters_of(groups);
    let mut matrix = hessian.block(&parameters, &parameters);
    add_curvature(groups, &mut matrix);
    let mut steps: Vec<f64> = groups.iter().flat_map(|group| &group.descent).copied().collect();
    factor(&matrix, at.control).solve(ColMut::from_slice_mut(&mut steps).as_mat_mut());
    let mut steps = steps.into_iter();
    groups.iter().map(|group| steps.by_ref().take(group.parameters.len()).collect()).collect()
}

/// For responses that share a Gram matrix `G`. The Hessian is `A ⊗ I`, with `A = G + diag(l2 + c)`, less a term of rank
/// one for each group. So Woodbury's identity needs only matrices with a row for each group.
fn shared_steps(at: Local<'_>, hessian: &Hessian, groups: &[Group]) -> Vec<Vec<f64>> {
    let (count, outputs, control) = (groups.len(), at.terms.outputs, at.control);
    let firsts: Vec<usize> = groups.iter().map(|group| group.parameters[0]).collect();
    let mut shared = hessian.block(&firsts, &firsts);
    groups.iter().enumerate().for_each(|(j, group)| shared[(j, j)] += group.l2 + group.curvature());
    let inverse = factor(&shared, control).inverse(control);
    let roots =
        Mat::from_fn(count, outputs, |j, k| groups[j].curvature().sqrt() * groups[j].direction[k]);
    let mut sides = Mat::from_fn(count, outputs, |j, k| groups[j].descent[k]);
    let (plain, overlaps) = (
        product(inverse.as_ref(), sides.as_ref(), control),
        product(roots.as_ref(), roots.transpose(), control),
    );
    let capacitance =
        Mat::from_fn(count, count, |i, j| f64::from(i == j) - inverse[(i, j)] * overlaps[(i, j)]);
    let mut shares = Mat::from_fn(count, 1, |j, _| roots.row(j) * plain.row(j).transpose());
    factor(&capacitance, control).solve(shares.as_mut());
    sides += Mat::from_fn(count, outputs, |j, k| shares[(j, 0)] * roots[(j, k)]);
    let steps = product(inverse.as_ref(), sides.as_ref(), control);
    steps.row_iter().map(|step| step.iter().copied().collect()).collect()
}

fn factor(matrix: &Mat<f64>, control: &Control) -> Cholesky {
    Cholesky::inflated(matrix.as_ref(), &INFLATIONS, |diagonal, _| diagonal, control)
}
