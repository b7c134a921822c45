//! The last digits of least squares: refinement against the raw data, with residuals and
//! gradients summed in twice the working precision.

use super::training::Solver;
use crate::data::Data;
use crate::design::coefficients::Coefficients;
use crate::design::scaling::ScaledColumn;
use crate::linalg::simd::{LANES, two_sum, vectorised};
use crate::runtime::control::Control;
use crate::runtime::parallel::reduce;
use faer::Mat;
use std::ops::Range;

/// Up to this many cells the extra passes cost nothing that anyone would notice.
const SMALL_CELLS: usize = 100_000;
const MAX_STEPS: usize = 4;

/// An unevaluated sum `high + low`.
#[derive(Clone, Copy, Default)]
struct DoubleDouble {
    high: f64,
    low: f64,
}

impl DoubleDouble {
    /// `self + value · factor`.
    #[inline(always)]
    fn plus(self, value: Self, factor: f64) -> Self {
        let product = value.high * factor;
        let rest = value.high.mul_add(factor, -product) + value.low * factor;
        let (high, carry) = two_sum(self.high, product);
        Self { high, low: self.low + (carry + rest) }
    }

    #[inline(always)]
    fn exactly(high: f64) -> Self {
        Self { high, low: 0.0 }
    }

    fn value(self) -> f64 {
        self.high + self.low
    }
}

/// Improves the unpenalised models, one for each response, that start at column `first`.
pub fn sharpen(
    models: &mut Coefficients,
    first: usize,
    data: &Data<'_>,
    solver: &Solver<'_>,
    total_weight: f64,
    control: &Control,
) {
    let basis = &solver.basis;
    let is_worthwhile =
        data.rows.len() * data.ncols() <= SMALL_CELLS || solver.is_ill_conditioned();
    if !is_worthwhile || !basis.scaling.free.is_empty() {
        return;
    }
    let (terms, responses) = basis.scaling.terms.split_at(basis.penalised());
    for (k, response) in (first..).zip(responses) {
        let (intercept, slopes) = (&mut models.intercepts[k], models.slopes.col_as_slice_mut(k));
        for _ in 0..MAX_STEPS {
            let part = |span: Range<usize>| {
                control.step(20 * span.len() * terms.len());
                gradient(data, &data.rows[span], terms, response.column, *intercept, slopes)
            };
            let add = |a: Vec<DoubleDouble>, b: Vec<DoubleDouble>| {
                a.iter().zip(b).map(|(a, b)| a.plus(b, 1.0)).collect()
            };
            let sums = reduce(0..data.rows.len(), 512, &part, &add);
            let total = sums[terms.len()];
            let centred = Mat::from_fn(terms.len(), 1, |j, _| {
                let ScaledColumn { centre, factor, .. } = terms[j];
                sums[j].plus(total, -centre.base).plus(total, -centre.offset).value() * factor
            });
            let Some(step) = solver.divide(centred.as_ref()) else { return };
            let mut shift = if basis.intercept { total.value() / total_weight } else { 0.0 };
            let mut is_settled = true;
            for (term, step) in terms.iter().zip(step.col_as_slice(0)) {
                let change = step * term.factor;
                is_settled &= change.abs() <= 1e-11 * slopes[term.column].abs();
                slopes[term.column] += change;
                shift -= change * term.centre.value();
            }
            *intercept += shift;
            if is_settled {
                break;
            }
        }
    }
}

/// `Σ w r x` over `rows` for each term, and then `Σ w r`, with `r` the model's residuals.
fn gradient(
    data: &Data<'_>,
    rows: &[u32],
    terms: &[ScaledColumn],
    response: usize,
    intercept: f64,
    slopes: &[f64],
) -> Vec<DoubleDouble> {
    // Padded with zeros to a whole number of lanes.
    let mut values = vec![0.0; rows.len().next_multiple_of(LANES)];
    data.read(response, rows, &mut values[..rows.len()]);
    let start = |&y: &f64| DoubleDouble::exactly(y).plus(DoubleDouble::exactly(intercept), -1.0);
    let mut residuals: Vec<DoubleDouble> = values.iter().map(start).collect();
    vectorised(
        #[inline(always)]
        || {
            for term in terms {
                data.read(term.column, rows, &mut values[..rows.len()]);
                let slope = slopes[term.column];
                for (residual, &x) in residuals.iter_mut().zip(&values) {
                    *residual = residual.plus(DoubleDouble::exactly(x), -slope);
                }
            }
            for (residual, &row) in residuals.iter_mut().zip(rows) {
                let (high, low) = two_sum(residual.high, residual.low);
                *residual =
                    DoubleDouble::default().plus(DoubleDouble { high, low }, data.weight(row));
            }
            let mut sums = Vec::with_capacity(terms.len() + 1);
            for column in terms.iter().map(|term| Some(term.column)).chain([None]) {
                match column {
                    Some(column) => data.read(column, rows, &mut values[..rows.len()]),
                    None => values[..rows.len()].fill(1.0),
                }
                let mut lanes = [DoubleDouble::default(); LANES];
                for (r, x) in
                    residuals.as_chunks::<LANES>().0.iter().zip(values.as_chunks::<LANES>().0)
                {
                    for lane in 0..LANES {
                        lanes[lane] = lanes[lane].plus(r[lane], x[lane]);
                    }
                }
                sums.push(
                    lanes
                        .into_iter()
                        .fold(DoubleDouble::default(), |sum, lane| sum.plus(lane, 1.0)),
                );
            }
            sums
        },
    )
}
