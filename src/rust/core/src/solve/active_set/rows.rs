//! Any family, from the rows. Training sets share the columns, and each pass over them.
//!
//! They iterate on a working set: the columns that have a slope, or are close to getting one. One product with all the
//! columns then checks the optimality conditions, and shows which columns the next penalty will need.

use super::continuation::Continuation;
use super::face::Local;
use super::hessian::Hessian;
use super::iteration::Status;
use super::terms::scaled_columns;
use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::data::moments::Mean;
use crate::data::summary::Summary;
use crate::design::operator::BLOCK_ROWS;
use crate::design::{Design, in_memory, with_ones};
use crate::family::Family;
use crate::family::gaussian::Gaussian;
use crate::linalg::products::add_outer;
use crate::linalg::{column, mirror_lower, scale_rows, select_columns};
use crate::penalty::layout::PathLayout;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{blocks, for_column_tiles};
use crate::solve::attempt::{Attempt, Shortfall};
use crate::solve::pass::loss_and_gradient;
use crate::solve::plan::cost::renewal_passes;
use crate::solve::problem::Problem;
use faer::{Mat, MatRef};
use rayon::prelude::*;
use std::sync::Arc;

/// The rows whose median is a column's centre.
const SAMPLED_ROWS: usize = 9;
/// A new working set takes the columns that would enter at this share of the penalty that the strong rule asks for.
const WORKING_MARGIN: f64 = 0.9;
/// The strong rule is not followed below this share of the penalty, and the working set is kept until it lacks a
/// column that would enter at this share of the way there.
const LEAST_THRESHOLD: f64 = 0.7;
const NEEDED_SHARE: f64 = 0.3;
/// With fewer columns than so many, or so many times the working set, all of them are worked on.
const ALL_COLUMNS: (usize, usize) = (128, 2);
/// Up to so many rows a pass is one task, and so the sets go in parallel groups of so many.
const FEW_ROWS: (usize, usize) = (2000, 6);
/// A fresh Hessian also covers so many parameters that may soon be freed, and one for so many that are.
const SPARE_PARAMETERS: (usize, usize) = (8, 4);

pub struct Rows<'a> {
    pub data: Data<'a>,
    problem: &'a Problem<'a>,
    /// Least squares is fitted to centred responses.
    centred: Option<Gaussian<'a>>,
    /// The predictors, then any responses.
    pub columns: Arc<[ScaledColumn]>,
    pub intercept: usize,
    all: Box<dyn Design + 'a>,
    /// The family's, where it reports more outputs than it has.
    contrasts: Option<Mat<f64>>,
    control: &'a Control,
}

/// A training set: its way down the path, and each row's weight.
pub type Member<'m> = (&'m mut Continuation, &'m [f64]);

struct WorkingSet<'a> {
    columns: Vec<usize>,
    /// `None` for all the columns.
    design: Option<Box<dyn Design + 'a>>,
}

impl<'a> Rows<'a> {
    /// `summary` is the diagonal one of all the rows.
    pub fn new(
        problem: &'a Problem<'a>,
        data: &Data<'a>,
        summary: &Summary,
        control: &'a Control,
    ) -> Self {
        let count = data.rows.len().min(SAMPLED_ROWS);
        let sample: Vec<u32> = (0..count).map(|k| data.rows[k * data.rows.len() / count]).collect();
        // An outlier would pull the mean far from the values of a training set that lacks it.
        let centre = |j: usize| {
            let (mut values, moments) = ([0.0; SAMPLED_ROWS], &summary.moments);
            data.read(j, &sample, &mut values[..count]);
            let median = Mean {
                base: *values[..count].select_nth_unstable_by(count / 2, f64::total_cmp).1,
                offset: 0.0,
            };
            let mean = moments.columns[j].mean;
            if mean.minus(median).abs() * moments.weight.sqrt() <= moments.norm(j, true) {
                median
            } else {
                mean
            }
        };
        let columns: Arc<[ScaledColumn]> = scaled_columns(problem, summary, centre).into();
        let ((predictors, responses), intercept) =
            (columns.split_at(data.x.ncols()), usize::from(problem.has_intercept()));
        Self {
            centred: problem
                .family
                .is_least_squares()
                .then(|| Gaussian::of_columns(data, responses.to_vec())),
            all: in_memory(data, intercept, predictors.into(), control),
            contrasts: (problem.reported_outputs() > problem.family.outputs())
                .then(|| problem.family.contrasts()),
            data: data.clone(),
            problem,
            intercept,
            columns,
            control,
        }
    }

    pub fn family(&self) -> &dyn Family {
        self.centred.as_ref().map_or(self.problem.family.as_ref(), |centred| centred)
    }

    /// For some increasing columns of the design: the number of intercepts, and the predictors.
    fn select(&self, columns: &[usize]) -> (usize, Arc<[ScaledColumn]>) {
        let ones = columns.partition_point(|&j| j < self.intercept);
        (ones, columns[ones..].iter().map(|&j| self.columns[j - self.intercept]).collect())
    }

    /// A path of reported outputs as one of the family's own; or, if `is_transposed`, the other way.
    pub fn convert(&self, path: Mat<f64>, is_transposed: bool) -> Mat<f64> {
        let Some(contrasts) = &self.contrasts else { return path };
        let map = if is_transposed { contrasts.as_ref() } else { contrasts.transpose() };
        let from = PathLayout::of_columns(path.ncols(), map.nrows());
        let to = PathLayout::new(from.penalties, map.ncols());
        let mut converted = zeros(path.nrows(), to.ncols());
        (0..to.penalties).for_each(|k| {
            converted.get_mut(.., to.columns(k)).copy_from(path.get(.., from.columns(k)) * map)
        });
        converted
    }

    /// Some models' parameters on some columns, as a path of the family's outputs.
    fn gather<'t>(
        &self,
        columns: &[usize],
        models: impl ExactSizeIterator<Item = &'t [f64]>,
    ) -> Mat<f64> {
        let layout = PathLayout::new(models.len(), self.problem.reported_outputs());
        let mut path = zeros(columns.len(), layout.ncols());
        for (model, theta) in models.enumerate() {
            for (output, k) in layout.columns(model).enumerate() {
                let targets = path.col_as_slice_mut(k).iter_mut();
                targets
                    .zip(columns)
                    .for_each(|(target, j)| *target = theta[j * layout.outputs + output]);
            }
        }
        self.convert(path, false)
    }

    fn scatter(&self, gradients: Mat<f64>, columns: &[usize], members: &mut [&mut Member<'_>]) {
        let (gradients, outputs) = (self.convert(gradients, true), self.problem.reported_outputs());
        for (k, index) in PathLayout::new(members.len(), outputs).indices() {
            let target = &mut members[index.penalty].0.iteration.point.gradient[index.output..];
            columns
                .iter()
                .zip(gradients.col_as_slice(k))
                .for_each(|(j, &value)| target[j * outputs] = value);
        }
    }

    fn design_of<'w>(&'w self, working: &'w WorkingSet<'a>) -> &'w dyn Design {
        working.design.as_deref().unwrap_or(self.all.as_ref())
    }

    fn thetas(&self, working: &WorkingSet<'a>, members: &[&mut Member<'_>]) -> Mat<f64> {
        self.gather(
            &working.columns,
            members.iter().map(|member| &member.0.iteration.point.theta[..]),
        )
    }

    fn evaluate(&self, working: &WorkingSet<'a>, members: &mut [&mut Member<'_>]) {
        if members.is_empty() {
            return;
        }
        let (theta, weights): (_, Vec<&[f64]>) =
            (self.thetas(working, members), members.iter().map(|member| member.1).collect());
        let found = loss_and_gradient(
            self.design_of(working),
            self.family(),
            &weights,
            theta.as_ref(),
            self.control,
        );
        members
            .iter_mut()
            .zip(found.losses)
            .for_each(|(member, loss)| member.0.iteration.point.loss = loss);
        self.scatter(found.gradient, &working.columns, members);
    }

    /// The gradient on every column.
    fn complete_gradients(
        &self,
        working: &WorkingSet<'a>,
        all: &[usize],
        members: &mut [&mut Member<'_>],
    ) {
        let (family, mut eta) = (
            self.family(),
            self.design_of(working).times(self.thetas(working, members).as_ref(), self.control),
        );
        for_column_tiles(eta.as_mut(), family.outputs(), &|columns, tile| {
            family.loss_and_gradient(0, members[columns.start / family.outputs()].1, tile);
        });
        self.scatter(self.all.transpose_times(eta.as_ref(), self.control), all, members);
    }

    /// The increasing columns that any member has a slope on, or would give one at its `threshold`.
    fn screen(
        &self,
        all: &[usize],
        members: &[&mut Member<'_>],
        threshold: impl Fn(&Continuation) -> f64 + Sync,
    ) -> Vec<usize> {
        let of_member = |member: &&mut Member<'_>| {
            let at = Local {
                lambda: threshold(member.0),
                ..member.0.iteration.local(all, self.control)
            };
            all.iter()
                .copied()
                .filter(|&j| j < self.intercept || !at.is_zero(j) || at.violation(j) > 0.0)
                .collect::<Vec<_>>()
        };
        let mut columns = members.par_iter().map(of_member).collect::<Vec<_>>().concat();
        columns.sort();
        columns.dedup();
        columns
    }

    /// A working set for the members' penalties, by the strong rule: a gradient seldom changes faster than `λ`.
    fn working_set(&self, all: &[usize], members: &[&mut Member<'_>]) -> WorkingSet<'a> {
        let columns = self.screen(all, members, |set| WORKING_MARGIN * threshold(set, 1.0));
        if all.len() <= ALL_COLUMNS.0.max(ALL_COLUMNS.1 * columns.len()) {
            return WorkingSet { columns: all.to_vec(), design: None };
        }
        let design = match self.all.as_matrix() {
            Some(matrix) => Box::new(select_columns(matrix, &columns)),
            None => self.streamed(&columns),
        };
        WorkingSet { columns, design: Some(design) }
    }

    fn streamed(&self, columns: &[usize]) -> Box<dyn Design + 'a> {
        let (ones, predictors) = self.select(columns);
        with_ones(&self.data, self.data.rows.clone(), ones, predictors, self.control)
    }

    fn iterate(&self, working: &WorkingSet<'a>, members: &mut [&mut Member<'_>]) {
        let (design, outputs) = (self.design_of(working), self.problem.reported_outputs());
        let advance = |member: &mut &mut Member<'_>| {
            let (iteration, weights) = (&mut member.0.iteration, member.1);
            let renewal = renewal_passes(design, outputs, iteration.hessian.matrix().nrows());
            iteration.advance(
                &working.columns,
                &|hessian, at, needed| self.supply(weights, hessian, at, needed),
                renewal,
                self.control,
            );
        };
        let mut active: Vec<&mut Member<'_>> =
            members.iter_mut().map(|member| &mut **member).collect();
        while !active.is_empty() {
            active.par_iter_mut().for_each(advance);
            active.retain(|member| member.0.iteration.status == Status::Iterating);
            self.evaluate(working, &mut active);
        }
    }

    pub fn solve(&self, mut members: Vec<Member<'_>>, lambdas: &[f64]) -> Attempt<()> {
        let all: Vec<usize> = (0..self.all.ncols()).collect();
        let (whole, mut kept) =
            (WorkingSet { columns: all.clone(), design: None }, None::<WorkingSet<'a>>);
        let group = if self.all.nrows() <= FEW_ROWS.0 { FEW_ROWS.1 } else { usize::MAX };
        loop {
            members.retain_mut(|member| member.0.start_next(lambdas));
            if members.is_empty() {
                return Ok(());
            }
            let mut moved: Vec<_> = members
                .iter_mut()
                .filter(|member| member.0.iteration.point.loss.is_nan())
                .collect();
            self.evaluate(&whole, &mut moved);
            let mut everyone: Vec<_> = members.iter_mut().collect();
            let lacks = |working: &WorkingSet<'a>, members: &[&mut Member<'_>], share: f64| {
                let is_absent = |j: &usize| working.columns.binary_search(j).is_err();
                working.design.is_some()
                    && self.screen(&all, members, |set| threshold(set, share)).iter().any(is_absent)
            };
            kept.take_if(|working| lacks(working, &everyone, NEEDED_SHARE));
            let working = loop {
                let working = kept.take().unwrap_or_else(|| self.working_set(&all, &everyone));
                everyone
                    .iter_mut()
                    .for_each(|member| member.0.iteration.status = Status::Iterating);
                everyone.par_chunks_mut(group).for_each(|members| self.iterate(&working, members));
                if let Some(failed) =
                    everyone.iter().find(|member| member.0.iteration.status == Status::Failed)
                {
                    let lambda = failed.0.iteration.lambda;
                    everyone
                        .iter_mut()
                        .for_each(|member| member.0.iteration.status = Status::Failed);
                    return Err(Shortfall::Unconverged { lambda }.into());
                }
                if working.design.is_some() {
                    self.complete_gradients(&working, &all, &mut everyone);
                }
                if !lacks(&working, &everyone, 0.0) {
                    break working;
                }
            };
            everyone
                .par_iter_mut()
                .for_each(|member| member.0.record(&working.columns, self.control));
            kept = Some(working);
        }
    }

    /// Least squares on dense columns only adds cross-products. Any other Hessian is computed afresh.
    pub fn supply(&self, weights: &[f64], hessian: &mut Hessian, at: Local<'_>, needed: &[usize]) {
        if let Some(matrix) = self.all.as_matrix().filter(|_| self.centred.is_some()) {
            return hessian.extend(needed, matrix, Some(weights), self.control);
        }
        let mut parameters = with_spares(at, needed);
        let supported = at.working.iter().copied().filter(|&j| !at.is_zero(j));
        let mut columns: Vec<usize> =
            parameters.iter().map(|&i| at.terms.column_of(i)).chain(supported).collect();
        columns.sort_unstable();
        columns.dedup();
        let (design, family, control) = (self.streamed(&columns), self.family(), self.control);
        let eta = || {
            design.times(self.gather(&columns, [&at.point.theta[..]].into_iter()).as_ref(), control)
        };
        let (keys, mut matrix) = if self.centred.is_some() {
            (columns, design.gram(Some(weights), control))
        } else if let Some(probabilities) =
            self.contrasts.as_ref().and_then(|_| family.probabilities(eta().as_ref()))
        {
            let outputs = at.terms.outputs;
            parameters.sort_unstable_by_key(|i| (i % outputs, *i));
            let place = |i: &usize| (columns.partition_point(|&j| j < i / outputs), i % outputs);
            let places: Vec<_> = parameters.iter().map(place).collect();
            (
                parameters,
                softmax_hessian(design.as_ref(), &places, probabilities.as_ref(), weights, control),
            )
        } else {
            let eta = eta();
            let mut matrix = design.gram(
                Some(family.curvature(weights, eta.as_ref()).diagonal.col_as_slice(0)),
                control,
            );
            family.add_row_coupling(
                weights,
                eta.col_as_slice(0),
                design.as_ref(),
                matrix.as_mut(),
                control,
            );
            (columns, matrix)
        };
        mirror_lower(matrix.as_mut());
        hessian.replace(keys, matrix);
        hessian.version += usize::from(self.centred.is_none());
    }
}

/// A `share` of the way from a set's penalty to the threshold of the strong rule.
fn threshold(set: &Continuation, share: f64) -> f64 {
    let lambda = set.iteration.lambda;
    if lambda == f64::INFINITY {
        lambda
    } else {
        (lambda - share * (set.origin - lambda)).max(LEAST_THRESHOLD * lambda)
    }
}

/// The `needed` parameters, and those that are nearest to being freed.
fn with_spares(at: Local<'_>, needed: &[usize]) -> Vec<usize> {
    let mut needed = needed.to_vec();
    needed.sort_unstable();
    let rate = |i: usize| {
        let (term, column) = (at.term(i), at.terms.column_of(i));
        let rate = if at.terms.is_grouped {
            at.violation(column)
        } else {
            term.descent(at.point.theta[i], at.point.gradient[i]).1
        };
        (term.lower < term.upper && needed.binary_search(&i).is_err())
            .then_some((i, rate / term.size))
    };
    let mut others: Vec<(usize, f64)> = at.parameters().filter_map(rate).collect();
    others.sort_by(|a, b| b.1.total_cmp(&a.1));
    let count = SPARE_PARAMETERS.0 * at.terms.outputs + needed.len() / SPARE_PARAMETERS.1;
    needed.extend(others.iter().take(count).map(|&(i, _)| i));
    needed
}

/// The lower triangle of `Σ w z z' ⊗ (diag(p) − p p')`, among some pairs of a column and a class, sorted by class.
fn softmax_hessian(
    design: &dyn Design,
    places: &[(usize, usize)],
    probabilities: MatRef<'_, f64>,
    weights: &[f64],
    control: &Control,
) -> Mat<f64> {
    let (mut matrix, mut buffer) = (zeros(places.len(), places.len()), Mat::new());
    let sources: Vec<usize> = places.iter().map(|&(j, _)| j).collect();
    for rows in blocks(0..design.nrows(), BLOCK_ROWS) {
        let mut root = select_columns(
            design.view(rows.clone(), 0..design.ncols(), &mut buffer, control),
            &sources,
        );
        let mut first = 0;
        for class in places.chunk_by(|a, b| a.1 == b.1) {
            let (span, p) =
                (first..first + class.len(), &column(probabilities, class[0].1)[rows.clone()]);
            let mut own = root.get_mut(.., span.clone());
            scale_rows(
                own.as_mut(),
                &p.iter()
                    .zip(&weights[rows.clone()])
                    .map(|(p, w)| (p * w).sqrt())
                    .collect::<Vec<_>>(),
            );
            add_outer(
                matrix.get_mut(span.clone(), span.clone()),
                own.as_ref().transpose(),
                1.0,
                control,
            );
            scale_rows(own, &p.iter().map(|p| p.sqrt()).collect::<Vec<_>>());
            first = span.end;
        }
        add_outer(matrix.as_mut(), root.transpose(), -1.0, control);
    }
    matrix
}
