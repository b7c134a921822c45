//! A penalty for each block of columns.
//!
//! Their ratios are tuned on cross-products, by quasi-Newton steps in `ln λ`. They then become penalty factors, and the
//! usual search gives the result, to the usual accuracy. It is kept only if it beats one shared penalty.

mod columns;
mod criteria;
mod optimum;
mod set;
pub mod tuner;

use super::{Request, Scheme, Validation, validate};
use crate::data::summary::Summary;
use crate::error::{Error, Result};
use crate::penalty::Role;
use crate::penalty::ridge::Ridge;
use crate::runtime::control::Control;
use crate::solve::attempt::Attempt;
use crate::solve::plan::Plan;
use crate::solve::plan::cost::Size;
use crate::solve::plan::job::Job;
use crate::solve::problem::Problem;
use optimum::{Optimum, Start};
use std::sync::Arc;
use tuner::{Tuner, whole_set};

/// Each step factors a matrix for each split. At this order that takes seconds.
const MAX_ORDER: usize = 6000;

pub struct Blocks {
    /// Each predictor's block, numbered from 0.
    pub of: Vec<usize>,
    pub count: usize,
}

pub struct TunedBlocks {
    pub validation: Validation,
    /// What multiplies each block's penalty factors. The finite factors then average 1.
    pub ratios: Vec<f64>,
    /// Of each block's penalised columns, at the best penalty.
    pub degrees_of_freedom: Vec<f64>,
}

/// The least loss, and its penalty.
fn best(validation: &Validation) -> (f64, f64) {
    let points = validation
        .curve
        .scores
        .iter()
        .map(|score| score.mean)
        .zip(validation.fit.lambdas.iter().copied());
    points
        .reduce(|best, point| if point.0 < best.0 { point } else { best })
        .expect("a path has a penalty")
}

fn factor_of(role: Role) -> f64 {
    match role {
        Role::Penalised { factor } => factor,
        Role::Unpenalised => 0.0,
        Role::Excluded => f64::INFINITY,
    }
}

/// The ratios between some blocks' penalties, and the penalty that has them.
fn with_ratios(
    problem: &Problem<'_>,
    blocks: &Blocks,
    lambdas: &[f64],
) -> Option<(Vec<f64>, Ridge)> {
    let factors = |ratios: &[f64]| -> Vec<f64> {
        let own = (0..blocks.of.len()).map(|j| factor_of(problem.model.role(j)));
        own.zip(&blocks.of)
            .map(|(own, &block)| if own == 0.0 { 0.0 } else { own * ratios[block] })
            .collect()
    };
    let finite: Vec<f64> =
        factors(lambdas).into_iter().filter(|factor| factor.is_finite()).collect();
    let mean =
        Some(finite.iter().sum::<f64>() / finite.len() as f64).filter(|mean| mean.is_normal())?;
    let ratios: Vec<f64> = lambdas.iter().map(|lambda| lambda / mean).collect();
    let ridge = Ridge { factors: factors(&ratios) };
    Some((ratios, ridge))
}

/// Runs a task on the problem's rows, in the units of their `summary`.
pub fn with_job<'a, T>(
    problem: &'a Problem<'a>,
    request: &'a Request,
    summary: &Summary,
    control: &'a Control,
    task: impl Fn(Job<'a>) -> Attempt<T>,
) -> Result<T> {
    Plan::new(problem, request.goal()).run(problem, control, |mut job| {
        control.expect(None);
        job.data.iter_mut().for_each(|data| data.units = summary.units.clone());
        task(job)
    })
}

pub fn tune(
    mut problem: Problem<'_>,
    request: &Request,
    blocks: &Blocks,
    control: &Control,
) -> Result<TunedBlocks> {
    let coupled = if problem.family.is_least_squares() { 1 } else { problem.family.outputs() };
    let order = Size::of(&problem).order() * coupled;
    if order > MAX_ORDER {
        return Err(Error::TooLargeToTune { order, most: MAX_ORDER });
    }
    let (mut validation, mut ratios) =
        (validate(&problem, request, control)?, vec![1.0; blocks.count]);
    let summary = validation.fit.summary.clone();
    let lambdas = with_job(&problem, request, &summary, control, |job| {
        Ok(Tuner::new(job, request, blocks, &summary)?.best(best(&validation).1, blocks.count))
    })?;
    if let Some((tuned_ratios, ridge)) =
        lambdas.and_then(|lambdas| with_ratios(&problem, blocks, &lambdas))
    {
        let shared = std::mem::replace(&mut problem.model.penalty, Arc::new(ridge));
        // Splits share their groups' summaries. The other schemes need only this one.
        if problem.family.is_least_squares() && !matches!(request.scheme, Scheme::Splits(_)) {
            problem.data.iter_mut().for_each(|data| data.units = summary.units.clone());
            problem.summary = Some(summary.clone());
        }
        let tuned = validate(&problem, request, control)?;
        if best(&tuned).0 < best(&validation).0 {
            (validation, ratios) = (tuned, tuned_ratios);
        } else {
            problem.model.penalty = shared;
        }
    }
    let logs = vec![best(&validation).1.ln(); blocks.count];
    let degrees_of_freedom = with_job(&problem, request, &summary, control, |job| {
        let set = whole_set(&job, blocks, summary.clone(), false)?;
        let optimum = Optimum::new(&set, &logs, &mut Start::default(), control);
        let degrees =
            |optimum: Optimum<'_>| optimum.degrees_of_freedom(&optimum.factor().inverse(control));
        Ok(optimum.map_or_else(|| vec![f64::NAN; blocks.count], degrees))
    })?;
    Ok(TunedBlocks { validation, ratios, degrees_of_freedom })
}
