//! A step for a penalty on the norm of each column's parameters: Newton's method on the non-zero groups. A group is
//! fixed once its step passes zero.

use super::face::{Local, Moves, Step, Supply, keep_worst};
use super::group::{Group, parameters_of};
use super::group_system::System;
use super::hessian::Hessian;
use crate::linalg::simd::dot;

/// How often a step is halved in search of a decrease in the model.
const HALVINGS: i32 = 20;

pub fn step(at: Local<'_>, hessian: &mut Hessian, supply: &Supply<'_>) -> Step {
    let size = |column: usize| at.terms.of_column(column, at.lambda).size;
    let (mut columns, zeros): (Vec<usize>, Vec<usize>) =
        at.working.iter().partition(|&&column| !at.is_zero(column));
    let violations = zeros.into_iter().map(|column| (column, at.violation(column) / size(column)));
    let mut violators: Vec<_> = violations.filter(|&(_, violation)| violation > 0.0).collect();
    let worst = violators.iter().map(|&(_, violation)| violation).fold(0.0, f64::max);
    violators.retain(|&(column, _)| {
        let squares: f64 = at.terms.parameters(column).map(|i| at.point.forecast(i).powi(2)).sum();
        squares.sqrt() > at.terms.of_column(column, at.lambda).l1
    });
    keep_worst(&mut violators, columns.len());
    columns.extend(violators.iter().map(|&(column, _)| column));
    let mut groups: Vec<Group> = columns.iter().map(|&column| Group::new(at, column)).collect();
    let residuals = groups
        .iter()
        .zip(columns)
        .flat_map(|(group, column)| group.descent.iter().map(move |x| x.abs() / size(column)));
    let residual = residuals.fold(worst, f64::max);
    let alone = entering_alone(&groups);
    at.require(hessian, supply, &parameters_of(&groups));
    let lowers_model = |moves: &Moves| {
        let step: Moves = moves.iter().map(|&(i, new)| (i, new - at.point.theta[i])).collect();
        let (loss, penalty) = at.changes(moves);
        loss + penalty + hessian.quadratic_form(&step) / 2.0 < 0.0
    };
    loop {
        groups.retain(|group| !group.parameters.is_empty());
        let steps = System::new(at, hessian, &groups).solve();

        let first = groups
            .iter()
            .zip(&steps)
            .map(|(group, step)| first_crossing(at, group, step))
            .fold(1.0, f64::min);
        let (whole, changes_face) =
            (projected(at, &groups, &steps, 1.0), first < 1.0 || !alone.is_empty());
        let moves = if !changes_face || lowers_model(&whole) {
            whole
        } else if groups
            .iter_mut()
            .zip(&steps)
            .map(|(group, step)| drop_blocked(at, group, step))
            .filter(|&is_blocked| is_blocked)
            .count()
            > 0
        {
            continue;
        } else {
            let shorter = (0..HALVINGS)
                .map(|k| projected(at, &groups, &steps, first / 2f64.powi(k)))
                .find(lowers_model);
            shorter.unwrap_or_else(|| {
                if alone.is_empty() { projected(at, &groups, &steps, first) } else { alone }
            })
        };
        return Step {
            moves: moves.into_iter().map(|(i, new)| (i, at.term(i).clamp(new))).collect(),
            residual,
            changes_face,
            error: None,
        };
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
        let gain = group.turning_gain(step, share);
        let value = |i: usize, step: f64| {
            at.term(i).clamp(if has_left { 0.0 } else { gain * (at.point.theta[i] + share * step) })
        };
        moves.extend(group.parameters.iter().zip(step).map(|(&i, &step)| (i, value(i, step))));
    }
    moves
}
