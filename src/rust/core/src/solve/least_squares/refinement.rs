//! The last digits of least squares: iterative refinement against the raw data, with residuals and
//! gradients summed in twice the working precision.

use super::training::LeastSquares;
use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::design::coefficients::Coefficients;
use crate::linalg::simd::{LANES, two_sum, vectorised};
use crate::runtime::parallel::reduce;
use crate::solve::plan::cost::SMALL_CELLS;
use faer::Mat;
use std::ops::Range;

/// Each step gains the digits that the solver keeps, so a few are enough.
const MAX_STEPS: usize = 4;
/// The relative change in every slope at which refinement stops.
const TOLERANCE: f64 = 1e-11;
/// The rows in a parallel task, and the operations that each cell costs.
const TASK_ROWS: usize = 512;
const CELL_COST: usize = 20;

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

/// Improves the `chosen` models, which are unpenalised and one for each response.
pub fn refine(
    models: &mut Coefficients,
    chosen: Range<usize>,
    data: &Data<'_>,
    solver: &LeastSquares<'_>,
    total_weight: f64,
) {
    let (basis, columns) = (&solver.basis, &solver.basis.scaling.penalised);
    let is_worthwhile =
        data.rows.len() * data.ncols() <= SMALL_CELLS || solver.is_ill_conditioned();
    if !is_worthwhile || !basis.scaling.unpenalised.is_empty() {
        return;
    }
    for (k, response) in chosen.zip(basis.scaling.responses.iter()) {
        let (intercept, slopes) = (&mut models.intercepts[k], models.slopes.col_as_slice_mut(k));
        for _ in 0..MAX_STEPS {
            let part = |span: Range<usize>| {
                solver.control.step(CELL_COST * span.len() * columns.len());
                gradient(data, &data.rows[span], columns, response.index, *intercept, slopes)
            };
            let add = |a: Vec<DoubleDouble>, b: Vec<DoubleDouble>| {
                a.iter().zip(b).map(|(a, b)| a.plus(b, 1.0)).collect()
            };
            let sums = reduce(0..data.rows.len(), TASK_ROWS, &part, &add);
            let total = sums[columns.len()];
            let centred = Mat::from_fn(columns.len(), 1, |j, _| {
                let ScaledColumn { centre, factor, .. } = columns[j];
                sums[j].plus(total, -centre.base).plus(total, -centre.offset).value() * factor
            });
            let Some(step) = solver.solve_unpenalised(centred.as_ref()) else { return };
            let mut shift = if basis.intercept { total.value() / total_weight } else { 0.0 };
            let mut is_converged = true;
            for (column, step) in columns.iter().zip(step.col_as_slice(0)) {
                let change = step * column.factor;
                is_converged &= change.abs() <= TOLERANCE * slopes[column.index].abs();
                slopes[column.index] += change;
                shift -= change * column.centre.value();
            }
            *intercept += shift;
            if is_converged {
                break;
            }
        }
    }
}

/// `Σ w r x` over `rows` for each column, and then `Σ w r`, with `r` the model's residuals.
fn gradient(
    data: &Data<'_>,
    rows: &[u32],
    columns: &[ScaledColumn],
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
            for column in columns {
                data.read(column.index, rows, &mut values[..rows.len()]);
                let slope = slopes[column.index];
                for (residual, &x) in residuals.iter_mut().zip(&values) {
                    *residual = residual.plus(DoubleDouble::exactly(x), -slope);
                }
            }
            for (residual, &row) in residuals.iter_mut().zip(rows) {
                let (high, low) = two_sum(residual.high, residual.low);
                *residual =
                    DoubleDouble::default().plus(DoubleDouble { high, low }, data.weight(row));
            }
            let mut sums = Vec::with_capacity(columns.len() + 1);
            for column in columns.iter().map(|column| Some(column.index)).chain([None]) {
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
