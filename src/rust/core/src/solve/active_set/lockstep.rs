//! Takes training sets that share the rows down their penalties together.
//!
//! They iterate on a working set: the columns that have a slope, or are close to getting one. One product with all the
//! columns then checks the optimality conditions of every set, and shows which columns the next penalty will need.

use super::continuation::Continuation;
use super::face::Local;
use super::hessian::Hessian;
use super::iteration::{Iteration, Status};
use super::rows::Rows;
use crate::design::Design;
use crate::design::rounded::RoundedProduct;
use crate::linalg::simd::vectorised;
use crate::penalty::layout::PathLayout;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::for_column_tiles;
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::pass::loss_and_gradient;
use crate::solve::plan::cost::renewal_passes;
use faer::{Mat, MatRef};
use rayon::prelude::*;
use std::ops::Range;

/// Only the columns that would enter at this share of a penalty are candidates for the next.
const NEAR: f64 = 0.75;
/// A new working set takes the columns that would enter at this share of the penalty that the strong rule asks for.
const WORKING_MARGIN: f64 = 0.97;
/// A working set that was copied is kept until it lacks a column that would enter at this share of the way there.
const NEEDED_SHARE: f64 = 0.3;
/// With fewer columns than so many, or so many times the working set, all of them are worked on.
const ALL_COLUMNS: (usize, usize) = (32, 2);
/// With so many rows for each parameter, the sets' Hessians are alike enough for one to serve them all.
const ROWS_PER_PARAMETER: usize = 40;
/// The passes that a penalty takes under a fresh shared Hessian, and what each penalty adds to the passes wasted.
const FRESH_PASSES: (usize, f64) = (2, 0.1);

/// A training set: its way down the path, and each row's weight.
pub struct Member<'m> {
    pub continuation: &'m mut Continuation,
    pub weights: &'m [f64],
}

/// Members that share a working set, and each pass over it.
struct Team<'r, 'm> {
    rows: &'r Rows<'r>,
    members: Vec<Member<'m>>,
    working: Vec<usize>,
    /// `None` for all the columns.
    design: Option<Box<dyn Design + 'r>>,
    /// The passes that the age of a shared Hessian has cost; infinite if there is none for this working set.
    wasted: f64,
}

pub fn solve(rows: &Rows<'_>, members: Vec<Member<'_>>, lambdas: &[f64]) -> Attempt<()> {
    let (all, mut members): (Vec<usize>, _) =
        ((0..rows.all.ncols()).collect(), members.into_iter().peekable());
    let mut teams = Vec::new();
    while members.peek().is_some() {
        let members = members.by_ref().take(rows.team_size()).collect();
        teams.push(Team {
            rows,
            members,
            working: Vec::new(),
            design: None,
            wasted: f64::INFINITY,
        });
    }
    loop {
        teams.iter_mut().for_each(|team| {
            team.members.retain_mut(|member| member.continuation.start_next(lambdas))
        });
        teams.retain(|team| !team.members.is_empty());
        if teams.is_empty() {
            return Ok(());
        }
        let mut pending: Vec<&mut Team<'_, '_>> = teams.iter_mut().collect();
        while !pending.is_empty() {
            pending.par_iter_mut().with_max_len(1).for_each(|team| team.iterate(&all));
            let mut iterations = pending
                .iter()
                .flat_map(|team| &team.members)
                .map(|member| &member.continuation.iteration);
            if let Some(failed) = iterations.find(|iteration| iteration.status == Status::Failed) {
                return Err(Shortfall::Unconverged { lambda: failed.lambda }.into());
            }
            pending.retain(|team| team.design.is_some());
            complete_gradients(rows, &all, &mut pending);
            pending.retain(|team| team.lacks_column(0.0));
        }
        for Team { members, working, .. } in &mut teams {
            members.iter_mut().for_each(|member| member.continuation.record(working, rows.control));
        }
    }
}

/// Finds the gradient on every column, and which columns are near to entering.
fn complete_gradients(rows: &Rows<'_>, all: &[usize], teams: &mut [&mut Team<'_, '_>]) {
    let (family, count) =
        (rows.family(), teams.iter().map(|team| team.members.len()).sum::<usize>());
    if count == 0 {
        return;
    }
    let residuals_of = |team: &mut &mut Team<'_, '_>| {
        let members: Vec<_> = team.members.iter_mut().collect();
        let theta = thetas(rows, &team.working, &members);
        let mut eta = team
            .design
            .as_ref()
            .expect("some columns are left out")
            .times(theta.as_ref(), rows.control);
        for_column_tiles(eta.as_mut(), family.outputs(), &|columns, tile| {
            family.loss_and_gradient(0, members[columns.start / family.outputs()].weights, tile);
        });
        eta
    };
    let mut parts: Vec<Mat<f64>> = teams.par_iter_mut().map(residuals_of).collect();
    if parts.len() > 1 {
        let mut joined = zeros(rows.all.nrows(), count * family.outputs());
        let columns = joined.col_iter_mut().zip(parts.iter().flat_map(Mat::col_iter));
        columns.for_each(|(mut target, source)| target.copy_from(source));
        parts = vec![joined];
    }
    let residuals = rows.convert(parts.remove(0), true);
    let layout = PathLayout::new(count, residuals.ncols() / count);
    // The null model's gradient gives the start of the path, so it must be exact.
    let is_rough = teams
        .iter()
        .flat_map(|team| &team.members)
        .all(|member| member.continuation.iteration.lambda.is_finite());
    let rounded = rows
        .rounded
        .as_ref()
        .filter(|_| is_rough)
        .map(|rounded| rounded.transpose_times(residuals.as_ref(), rows.control));
    let exact =
        rounded.is_none().then(|| rows.all.transpose_times(residuals.as_ref(), rows.control));
    let members = teams.iter_mut().flat_map(|Team { members, working, .. }| {
        members.iter_mut().zip(std::iter::repeat(&*working))
    });
    members.collect::<Vec<_>>().into_par_iter().enumerate().for_each(|(k, (member, working))| {
        exact.iter().for_each(|exact| member.receive(exact.get(.., layout.columns(k)), all));
        rounded
            .iter()
            .for_each(|rounded| member.receive_bounds(rounded, layout.columns(k), working));
        let lambda = member.continuation.iteration.lambda;
        member.continuation.near =
            lambda.is_finite().then(|| member.screen(rows, all, NEAR * lambda));
    });
}

fn thetas(rows: &Rows<'_>, columns: &[usize], members: &[&mut Member<'_>]) -> Mat<f64> {
    rows.gather(
        columns,
        members.iter().map(|member| &member.continuation.iteration.point.theta[..]),
    )
}

/// The loss, and its gradient on the `columns` of a design.
fn evaluate(
    rows: &Rows<'_>,
    design: &dyn Design,
    columns: &[usize],
    members: &mut [&mut Member<'_>],
) {
    if members.is_empty() {
        return;
    }
    let (theta, weights): (_, Vec<_>) =
        (thetas(rows, columns, members), members.iter().map(|member| member.weights).collect());
    let found = loss_and_gradient(design, rows.family(), &weights, theta.as_ref(), rows.control);
    let gradients = rows.convert(found.gradient, true);
    let layout = PathLayout::new(members.len(), gradients.ncols() / members.len());
    for (k, member) in members.iter_mut().enumerate() {
        member.continuation.iteration.point.loss = found.losses[k];
        member.receive(gradients.get(.., layout.columns(k)), columns);
    }
}

impl Member<'_> {
    fn receive(&mut self, gradient: MatRef<'_, f64>, columns: &[usize]) {
        let target = &mut self.continuation.iteration.point.gradient;
        for (output, values) in gradient.col_iter().enumerate() {
            columns
                .iter()
                .zip(values.iter())
                .for_each(|(j, &value)| target[j * gradient.ncols() + output] = value);
        }
    }

    /// Outside the `working` columns, takes the steepest gradient that a rounded product leaves possible.
    fn receive_bounds(
        &mut self,
        product: &RoundedProduct<'_>,
        outputs: Range<usize>,
        working: &[usize],
    ) {
        let Iteration { point, terms, .. } = &mut self.continuation.iteration;
        let known: Vec<_> = working
            .iter()
            .flat_map(|&j| terms.parameters(j))
            .map(|i| (i, point.gradient[i]))
            .collect();
        for (output, k) in outputs.enumerate() {
            let steepest =
                product.column(k).map(|(value, error)| (value.abs() + error).copysign(value));
            vectorised(
                #[inline(always)]
                || match terms.outputs {
                    1 => point.gradient.iter_mut().zip(steepest).for_each(|(g, value)| *g = value),
                    all => point.gradient[output..]
                        .iter_mut()
                        .step_by(all)
                        .zip(steepest)
                        .for_each(|(g, value)| *g = value),
                },
            );
            // Where its sign is in doubt, the gradient is taken to pull the way that the bounds allow.
            let columns = product.column(k).enumerate().take_while(|_| terms.has_bounds);
            for (j, _) in columns.filter(|(_, (value, error))| value.abs() <= *error) {
                let gradient = &mut point.gradient[j * terms.outputs + output];
                *gradient = gradient.copysign(0.0 - f64::from(terms.of_column(j, 1.0).upper > 0.0));
            }
        }
        known.into_iter().for_each(|(i, value)| point.gradient[i] = value);
    }

    /// Those of some columns that have a slope, or would get one at the penalty `lambda`.
    fn screen(&self, rows: &Rows<'_>, columns: &[usize], lambda: f64) -> Vec<usize> {
        let at = Local { lambda, ..self.continuation.iteration.local(columns, rows.control) };
        let is_near = |&j: &usize| j < rows.intercept || !at.is_zero(j) || at.violation(j) > 0.0;
        let mut near = at.candidates();
        near.retain(is_near);
        near
    }

    /// A `share` of the way from its penalty to the threshold of the strong rule, which takes a gradient to change no
    /// faster than `λ`.
    fn threshold(&self, share: f64) -> f64 {
        let lambda = self.continuation.iteration.lambda;
        if lambda.is_finite() {
            (lambda - share * (self.continuation.origin - lambda)).max(NEAR * lambda)
        } else {
            lambda
        }
    }
}

impl Team<'_, '_> {
    /// The increasing columns that any member needs at its `threshold`.
    fn screen(&self, threshold: impl Fn(&Member<'_>) -> f64) -> Vec<usize> {
        let of_member = |member: &Member<'_>| match &member.continuation.near {
            Some(near) => member.screen(self.rows, near, threshold(member)),
            None => member.screen(
                self.rows,
                &(0..self.rows.all.ncols()).collect::<Vec<_>>(),
                threshold(member),
            ),
        };
        let mut columns: Vec<usize> = self.members.iter().flat_map(of_member).collect();
        columns.sort();
        columns.dedup();
        columns
    }

    fn lacks_column(&self, share: f64) -> bool {
        self.screen(|member| member.threshold(share))
            .iter()
            .any(|j| self.working.binary_search(j).is_err())
    }

    fn choose_working_set(&mut self, all: &[usize]) {
        let is_complete = self.working.len() == all.len();
        if is_complete
            || (self.rows.team_size() > 1
                && !self.working.is_empty()
                && !self.lacks_column(NEEDED_SHARE))
        {
            return;
        }
        let columns = self.screen(|member| WORKING_MARGIN * member.threshold(1.0));
        let takes_all = all.len() <= ALL_COLUMNS.0.max(ALL_COLUMNS.1 * columns.len());
        (self.design, self.wasted) =
            ((!takes_all).then(|| self.rows.select(&columns)), f64::INFINITY);
        self.working = if takes_all { all.to_vec() } else { columns };
        self.members.iter_mut().for_each(|member| {
            member.continuation.iteration.has_rough_gradient = self.rows.rounded.is_some()
        });
    }

    /// Gives every member the last one's Hessian, if that is due.
    fn share_hessian(&mut self) {
        let (rows, Some(donor)) = (self.rows, self.members.last()) else { return };
        let at = donor.continuation.iteration.local(&self.working, rows.control);
        let order = self.working.len() * at.terms.outputs;
        let is_alike =
            rows.all.as_matrix().is_some() && rows.all.nrows() >= ROWS_PER_PARAMETER * order;
        let cost = renewal_passes(
            self.design.as_deref().unwrap_or(rows.all.as_ref()),
            at.terms.outputs,
            order,
        );
        if at.terms.is_least_squares
            || !is_alike
            || at.lambda.is_infinite()
            || self.wasted * (self.members.len() as f64) < cost
            || self.members.len() == 1
        {
            return;
        }
        let (mut shared, curvature) =
            (Hessian::empty(at.point.theta.len(), 1), at.terms.scales.curvature);
        rows.supply(donor.weights, &mut shared, at, &at.parameters().collect::<Vec<_>>());
        for Member { continuation, .. } in &mut self.members {
            let iteration = &mut continuation.iteration;
            iteration.hessian.copy_from(&shared, iteration.terms.scales.curvature / curvature);
            iteration.wasted = 0.0;
        }
        self.wasted = 0.0;
    }

    /// Solves each member's penalty on a working set.
    fn iterate(&mut self, all: &[usize]) {
        let rows = self.rows;
        let mut moved: Vec<_> = self
            .members
            .iter_mut()
            .filter(|member| member.continuation.iteration.point.loss.is_nan())
            .collect();
        moved.iter_mut().for_each(|member| member.continuation.near = None);
        evaluate(rows, rows.all.as_ref(), all, &mut moved);
        self.choose_working_set(all);
        self.share_hessian();
        let (design, working) =
            (self.design.as_deref().unwrap_or(rows.all.as_ref()), &self.working);
        let advance = |member: &mut &mut Member<'_>| {
            let (iteration, weights) = (&mut member.continuation.iteration, member.weights);
            let renewal =
                renewal_passes(design, iteration.terms.outputs, iteration.hessian.order());
            iteration.advance(
                working,
                &|hessian, at, needed| rows.supply(weights, hessian, at, needed),
                renewal,
                rows.control,
            );
        };
        let (mut active, mut passes): (Vec<_>, _) = (self.members.iter_mut().collect(), 0);
        while !active.is_empty() {
            active.par_iter_mut().for_each(advance);
            active.retain(|member| member.continuation.iteration.status == Status::Iterating);
            evaluate(rows, design, working, &mut active);
            passes += active.len();
        }
        if self.design.is_none() {
            self.members.iter_mut().for_each(|member| member.continuation.near = None);
        }
        self.wasted += (passes as f64 / self.members.len() as f64 - FRESH_PASSES.0 as f64).max(0.0)
            + FRESH_PASSES.1;
    }
}
