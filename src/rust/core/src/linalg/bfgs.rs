//! Minimises a smooth function of a few bounded variables, by BFGS with Powell's damping; or by Newton's method, where
//! the function gives its Hessian.

use super::cholesky::Cholesky;
use crate::runtime::control::Control;
use faer::{Col, ColRef, Mat};

/// Only a function that rounding has made rough takes so many steps.
const MAX_STEPS: usize = 300;
/// The variables are logarithms, and no step changes one by more than this.
const LONGEST_STEP: f64 = 4.0;
/// Armijo's constant; and a step that fails it is cut by this ratio, up to so many times.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const BACKTRACKING: (f64, i32) = (0.3, 7);
/// An update keeps at least this share of the curvature along its step.
const DAMPING: f64 = 0.2;
/// The least curvature to start from, as a share of the greatest.
const LEAST_CURVATURE: f64 = 1e-2;

#[derive(Clone)]
pub struct Point {
    pub x: Vec<f64>,
    pub value: f64,
    pub gradient: Vec<f64>,
    pub hessian: Option<Mat<f64>>,
}

/// `evaluate` gives `None` outside the function's domain. The search ends once no derivative that the `bounds` leave free
/// exceeds `tolerance`, or no step gains.
pub fn minimise(
    mut evaluate: impl FnMut(Vec<f64>) -> Option<Point>,
    mut at: Point,
    bounds: &[[f64; 2]],
    tolerance: f64,
    control: &Control,
) -> Point {
    let mut hessian = first_hessian(&at.gradient);
    let mut is_fresh = true;
    for _ in 0..MAX_STEPS {
        let is_free = |&k: &usize| {
            if at.gradient[k] > 0.0 { at.x[k] > bounds[k][0] } else { at.x[k] < bounds[k][1] }
        };
        let free: Vec<usize> = (0..bounds.len()).filter(is_free).collect();
        if free.iter().all(|&k| at.gradient[k].abs() <= tolerance) {
            break;
        }
        let direction =
            newton_direction(at.hessian.as_ref().unwrap_or(&hessian), &at.gradient, &free, control);
        let attempt = |cuts: i32| {
            let length = BACKTRACKING.0.powi(cuts);
            let moved =
                |k: usize| (at.x[k] + length * direction[k]).clamp(bounds[k][0], bounds[k][1]);
            let trial = evaluate((0..bounds.len()).map(moved).collect())?;
            let slope = difference(&trial.x, &at.x).transpose() * ColRef::from_slice(&at.gradient);
            (trial.value < at.value + SUFFICIENT_DECREASE * slope.min(0.0)).then_some(trial)
        };
        match (0..BACKTRACKING.1).find_map(attempt) {
            Some(next) => {
                update(
                    &mut hessian,
                    difference(&next.x, &at.x),
                    difference(&next.gradient, &at.gradient),
                );
                (at, is_fresh) = (next, false);
            }
            None if at.hessian.take().is_some() => {}
            None if is_fresh => break,
            None => (hessian, is_fresh) = (first_hessian(&at.gradient), true),
        }
    }
    at
}

/// It makes the first step about 1 in each variable.
fn first_hessian(gradient: &[f64]) -> Mat<f64> {
    let least = (LEAST_CURVATURE * ColRef::from_slice(gradient).norm_max()).max(f64::MIN_POSITIVE);
    Mat::from_fn(gradient.len(), gradient.len(), |i, j| {
        f64::from(i == j) * gradient[i].abs().max(least)
    })
}

fn newton_direction(
    hessian: &Mat<f64>,
    gradient: &[f64],
    free: &[usize],
    control: &Control,
) -> Col<f64> {
    let part = Mat::from_fn(free.len(), free.len(), |i, j| hessian[(free[i], free[j])]);
    let mut step = Mat::from_fn(free.len(), 1, |i, _| -gradient[free[i]]);
    Cholesky::inflated(part.as_ref(), &[0.0, 1e-8, 1.0], |diagonal, _| diagonal, control)
        .solve(step.as_mut());
    let mut direction = Col::zeros(gradient.len());
    free.iter().zip(step.col_as_slice(0)).for_each(|(&k, &value)| direction[k] = value);
    direction * (LONGEST_STEP / step.norm_max()).min(1.0)
}

fn difference(a: &[f64], b: &[f64]) -> Col<f64> {
    ColRef::from_slice(a) - ColRef::from_slice(b)
}

fn update(hessian: &mut Mat<f64>, step: Col<f64>, change: Col<f64>) {
    let image = &*hessian * &step;
    let (expected, found) = (step.transpose() * &image, step.transpose() * &change);
    let share = if found < DAMPING * expected {
        (1.0 - DAMPING) * expected / (expected - found)
    } else {
        1.0
    };
    let change = change * share + &image * (1.0 - share);
    *hessian += &change * change.transpose() / (step.transpose() * &change)
        - &image * image.transpose() / expected;
}
