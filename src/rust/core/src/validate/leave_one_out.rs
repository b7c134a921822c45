//! Leave-one-out residuals in closed form, `r/(1 − h)`.
//!
//! With `g = s/(d + s)`, and `r₀` and `h₀` those of least squares, `r = r₀ + U (g ∘ c)` and
//! `1 − h = (1 − h₀) + U² g`. Rows for which the second has lost its digits are refitted.

use crate::data::Data;
use crate::data::moments::Moments;
use crate::data::split::Folds;
use crate::design::projected::Design;
use crate::design::sample::Source;
use crate::error::Result;
use crate::family::gaussian::Batch;
use crate::linalg::products::{multiply, product};
use crate::linalg::simd::vectorised;
use crate::linalg::{column, column_mut, scale_columns, select_columns};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::runtime::parallel::{blocks, reduce};
use crate::solve::direct::system::{TRUSTED_ERROR, unpenalised_directions};
use crate::solve::least_squares::splits::KFold;
use crate::solve::least_squares::training::Solver;
use crate::solve::problem::Problem;
use faer::{Accum, Mat, MatRef};
use std::ops::Range;

const HEIGHT: usize = 288;
/// The absolute error of an entry of `U`.
const ROUNDING: f64 = 8.0 * f64::EPSILON;
/// More refits than this cost more than decomposing orthogonally, which may spare them.
const FEW_REFITS: usize = 4;

/// Least squares on some rows, each multiplied by `√w`.
struct LeastSquares {
    left: Mat<f64>,
    residuals: Mat<f64>,
    /// `1 − h₀`, and an estimate of its absolute error.
    slack: Vec<f64>,
    noise: Vec<f64>,
}

/// The moments over rows of the leave-one-out losses.
pub fn losses(
    problem: &Problem<'_>,
    solver: &mut Solver<'_>,
    total: &Moments,
    batch: Batch<'_>,
    control: &Control,
) -> Result<Moments> {
    let data = problem.rows()?;
    let (mut losses, mut doubtful) = closed_form(data, solver, total.weight, batch, control);
    if doubtful.len() > FEW_REFITS && solver.spectrum().noise > 0.0 {
        solver.decompose_orthogonally()?;
        (losses, doubtful) = closed_form(data, solver, total.weight, batch, control);
    }
    if !doubtful.is_empty() {
        let folds = Folds::singletons(&doubtful, data);
        losses.merge(&KFold::new(problem, &folds, Some(total), 0, control)?.losses(batch)?);
    }
    Ok(losses)
}

/// The losses of the rows that the formula serves, and the other rows.
fn closed_form(
    data: &Data<'_>,
    solver: &Solver<'_>,
    total_weight: f64,
    batch: Batch<'_>,
    control: &Control,
) -> (Moments, Vec<u32>) {
    let spectrum = solver.spectrum();
    let shifts: Vec<f64> =
        batch.lambdas.iter().map(|&l| spectrum.positive(solver.basis.scaling.shift(l))).collect();
    let shares = Mat::from_fn(spectrum.values.len(), shifts.len(), |k, l| {
        shifts[l] / (spectrum.values[k] + shifts[l])
    });
    let each = spectrum.least_squares_rss.len();
    let shrink = |k: usize, j: usize| shares[(k, j / each)] * spectrum.coordinates[(k, j % each)];
    let shrunk = Mat::from_fn(shares.nrows(), shifts.len() * each, shrink);
    let source = Source::training(data, &data.rows[..]);
    let design = Design { basis: &solver.basis, source: &source, control };
    let score = |fit: LeastSquares, span: Range<usize>| {
        let rows = &data.rows[span.clone()];
        let roots = source.root_weights(span);
        let (residuals, is_sound) = divide(fit, shares.as_ref(), shrunk.as_ref(), roots, control);
        let (sound, doubtful): (Vec<usize>, Vec<usize>) =
            (0..rows.len()).partition(|&i| is_sound[i]);
        let residuals = match doubtful[..] {
            [] => residuals,
            _ => copy(select_columns(residuals.transpose(), &sound).transpose()),
        };
        let [sound, doubtful] =
            [sound, doubtful].map(|part| part.iter().map(|&i| rows[i]).collect::<Vec<_>>());
        (batch.tally(residuals.as_ref(), &sound, data), doubtful)
    };
    let merge =
        |a: (Moments, Vec<u32>), b: (Moments, Vec<u32>)| (a.0.merged(b.0), [a.1, b.1].concat());
    if let Some(left) =
        spectrum.left.as_ref().filter(|_| spectrum.right.is_none() || is_wide(solver))
    {
        return score(
            few_rows(design, left, shares.col(shifts.len() - 1).norm_max()),
            design.all_rows(),
        );
    }
    let mut directions = spectrum.right_vectors(None);
    scale_columns(directions.as_mut(), |k| spectrum.values[k].sqrt().recip());
    let stripe = |stripe: Range<usize>| {
        let block = |span: Range<usize>| {
            score(many_rows(design, solver, directions.as_ref(), span.clone(), total_weight), span)
        };
        blocks(stripe, HEIGHT).map(block).reduce(merge).expect("a stripe has rows")
    };
    reduce(design.all_rows(), (data.rows.len() / 256).max(HEIGHT), &stripe, &merge)
}

fn is_wide(solver: &Solver<'_>) -> bool {
    solver.basis.max_rank() <= solver.basis.penalised()
}

/// From `U = Z V/√d`, where `1 − h₀` is a difference.
fn many_rows(
    design: Design<'_>,
    solver: &Solver<'_>,
    directions: MatRef<'_, f64>,
    span: Range<usize>,
    total_weight: f64,
) -> LeastSquares {
    let (Design { basis, source, control }, spectrum) = (design, solver.spectrum());
    let left =
        product(design.block(span.clone(), 0..basis.penalised()).as_ref(), directions, control);
    let mut residuals = design.responses(span.clone());
    multiply(
        residuals.as_mut(),
        Accum::Add,
        left.as_ref(),
        spectrum.coordinates.as_ref(),
        -1.0,
        control,
    );

    let share = if basis.intercept { total_weight.recip() } else { 0.0 };
    let roots = source.root_weights(span.clone()).unwrap_or_else(|| vec![1.0; span.len()]);
    let mut slack: Vec<f64> = roots.iter().map(|root| 1.0 - share * root * root).collect();
    let mut noise = vec![ROUNDING; span.len()];
    let free = basis.free_block(source, span, control);
    // Rounding errors in Z'Z meet a row from random directions, which averages them down.
    let typical = spectrum.noise * (4.0 / (spectrum.values.len() as f64).sqrt()).min(1.0);
    let penalised =
        spectrum.values.iter().enumerate().map(|(k, d)| (left.col_as_slice(k), typical / d));
    for (values, error) in penalised.chain((0..free.ncols()).map(|k| (free.col_as_slice(k), 0.0))) {
        vectorised(
            #[inline(always)]
            || {
                for ((slack, noise), u) in slack.iter_mut().zip(&mut noise).zip(values) {
                    *slack -= u * u;
                    *noise += u * u * error;
                }
            },
        );
    }
    LeastSquares { left, residuals, slack, noise }
}

/// From `U` itself. A row that least squares interpolates gets `1 − h₀` and `r₀` of exactly 0.
/// Its errors then scale with `largest_share`, the greatest `g` at the least penalty.
fn few_rows(design: Design<'_>, left: &Mat<f64>, largest_share: f64) -> LeastSquares {
    let (nrows, control) = (left.nrows(), design.control);
    let unpenalised = unpenalised_directions(design);
    // The least singular vectors lean towards the unpenalised directions by rounding over their
    // singular value, which a row of high leverage would magnify.
    let mut left = copy(left.as_ref());
    let lean = product(unpenalised.transpose(), left.as_ref(), control);
    multiply(left.as_mut(), Accum::Add, unpenalised.as_ref(), lean.as_ref(), -1.0, control);
    let is_absorbed = |row: faer::RowRef<'_, f64>| row.squared_norm_l2() > 1.0 - 1e-6;
    // Among columns of like size a refit would be no more accurate than the formula.
    let norms = design.basis.scaling.terms[..design.basis.penalised()].iter().map(|term| term.norm);
    let is_graded = norms.clone().fold(0.0, f64::max) > 1e4 * norms.fold(f64::INFINITY, f64::min);
    let rounding = if is_graded { ROUNDING * (nrows as f64).sqrt() } else { 0.0 };
    let noise = |row| if is_absorbed(row) { f64::INFINITY } else { rounding * largest_share };
    let mut noise: Vec<f64> = unpenalised.row_iter().map(noise).collect();
    let (mut residuals, mut slack) = (zeros(nrows, design.basis.responses()), vec![0.0; nrows]);
    if left.ncols() < design.basis.max_rank() {
        // A row of the projector on the residual space has squared norm 1 − h₀, with no cancellation.
        let mut projector = zeros(nrows, nrows);
        projector.diagonal_mut().fill(1.0);
        for known in [&unpenalised, &left] {
            multiply(
                projector.as_mut(),
                Accum::Add,
                known.as_ref(),
                known.transpose(),
                -1.0,
                control,
            );
        }
        let rough = product(projector.as_ref(), design.responses(0..nrows).as_ref(), control);
        for (i, slack) in slack.iter_mut().enumerate() {
            let squares = projector.col(i).squared_norm_l2();
            if squares > 1e-20 {
                (*slack, noise[i]) = (squares, noise[i].max(rounding).max(ROUNDING));
                residuals.row_mut(i).copy_from(projector.col(i).transpose() * &rough);
            }
        }
    }
    LeastSquares { left, residuals, slack, noise }
}

/// `r/(1 − h)/√w` for each penalty and within it each response, and which rows can be trusted.
fn divide(
    LeastSquares { mut left, residuals, slack, noise }: LeastSquares,
    shares: MatRef<'_, f64>,
    shrunk: MatRef<'_, f64>,
    roots: Option<Vec<f64>>,
    control: &Control,
) -> (Mat<f64>, Vec<bool>) {
    let (penalties, each) = (shares.ncols(), residuals.ncols());
    let mut quotients = product(left.as_ref(), shrunk, control);
    faer::zip!(&mut left).for_each(|faer::unzip!(u)| *u *= *u);
    let gains = product(left.as_ref(), shares, control);

    // 1 − h is least at the least penalty, which is the last.
    let least = gains.col_as_slice(penalties - 1).iter().zip(&slack);
    let is_sound = least
        .zip(noise)
        .map(|((gain, slack), noise)| noise < TRUSTED_ERROR * (slack + gain))
        .collect();
    let roots = roots.unwrap_or_else(|| vec![1.0; slack.len()]);
    for j in 0..quotients.ncols() {
        let numerators =
            column_mut(quotients.as_mut(), j).iter_mut().zip(column(residuals.as_ref(), j % each));
        let denominators = gains.col_as_slice(j / each).iter().zip(&slack).zip(&roots);
        vectorised(
            #[inline(always)]
            || {
                for ((quotient, residual), ((gain, slack), root)) in numerators.zip(denominators) {
                    *quotient = (*quotient + residual) / ((slack + gain) * root);
                }
            },
        );
    }
    (quotients, is_sound)
}
