//! Dense columns held by pointer, so that a matrix and a data frame are the same input.

use super::Storage;
use crate::linalg::column;
use crate::linalg::simd::{add_scaled, vectorised};
use faer::MatRef;

#[derive(Clone, Copy)]
pub enum Column<'a> {
    Real(&'a [f64]),
    /// `i32::MIN` marks a missing value.
    Integer(&'a [i32]),
}

pub struct Dense<'a> {
    pub nrows: usize,
    pub columns: Vec<Column<'a>>,
    /// The same columns, if they are one matrix of doubles.
    pub matrix: Option<MatRef<'a, f64>>,
}

impl<'a> Dense<'a> {
    /// The columns of a column-major matrix.
    pub fn of_matrix(matrix: MatRef<'a, f64>) -> Self {
        let columns = (0..matrix.ncols()).map(|j| Column::Real(column(matrix, j))).collect();
        Self { nrows: matrix.nrows(), columns, matrix: Some(matrix) }
    }
}

#[inline(always)]
fn widen(value: i32) -> f64 {
    if value == i32::MIN { f64::NAN } else { f64::from(value) }
}

#[inline(always)]
fn gather<T: Copy>(values: &[T], rows: &[u32], out: &mut [f64], convert: impl Fn(T) -> f64) {
    let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return };
    if (last - first) as usize + 1 == rows.len() {
        let run = &values[first as usize..=last as usize];
        vectorised(
            #[inline(always)]
            || out.iter_mut().zip(run).for_each(|(out, &value)| *out = convert(value)),
        );
    } else {
        out.iter_mut().zip(rows).for_each(|(out, &row)| *out = convert(values[row as usize]));
    }
}

impl Storage for Dense<'_> {
    fn nrows(&self) -> usize {
        self.nrows
    }

    fn ncols(&self) -> usize {
        self.columns.len()
    }

    fn as_matrix(&self) -> Option<MatRef<'_, f64>> {
        self.matrix
    }

    fn read(&self, column: usize, rows: &[u32], out: &mut [f64]) {
        match self.columns[column] {
            Column::Real(values) => gather(values, rows, out, |value| value),
            Column::Integer(values) => gather(values, rows, out, widen),
        }
    }

    fn add_scaled(&self, column: usize, first_row: usize, factor: f64, out: &mut [f64]) {
        vectorised(
            #[inline(always)]
            || match self.columns[column] {
                Column::Real(values) => add_scaled(out, factor, &values[first_row..]),
                Column::Integer(values) => {
                    for (out, &value) in out.iter_mut().zip(&values[first_row..]) {
                        *out += factor * widen(value);
                    }
                }
            },
        );
    }
}
