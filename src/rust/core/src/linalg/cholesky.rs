//! Cholesky factorisation, for a single penalty.

use super::mirror_lower;
use super::products::{add_outer, multiply};
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use crate::runtime::parallel::{for_column_tiles, for_row_tiles};
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;

/// Columns factored at a time: a multiple of faer's kernel whose square stays in the cache.
const PANEL: usize = 192;

/// `A = L L'`.
pub struct Cholesky {
    lower: Mat<f64>,
}

impl Cholesky {
    /// Factors the matrix whose lower triangle is given; `None` unless it is positive definite.
    pub fn new(mut lower: Mat<f64>, control: &Control) -> Option<Self> {
        let order = lower.nrows();
        let scratch =
            cholesky_in_place_scratch::<f64>(PANEL.min(order), Par::Seq, Default::default());
        let mut buffer = MemBuffer::new(scratch);
        for start in (0..order).step_by(PANEL) {
            let size = PANEL.min(order - start);
            let (mut corner, _, mut panel, trailing) =
                lower.get_mut(start.., start..).split_at_mut(size, size);
            let stack = MemStack::new(&mut buffer);
            cholesky_in_place(
                corner.rb_mut(),
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .ok()?;
            for_row_tiles(panel.rb_mut(), PANEL, &|_, rows| {
                solve_lower_triangular_in_place(corner.rb(), rows.transpose_mut(), Par::Seq);
            });
            add_outer(trailing, panel.rb(), -1.0, control);
        }
        (1..order).for_each(|j| lower.col_as_slice_mut(j)[j - j % PANEL..j].fill(0.0));
        Some(Self { lower })
    }

    /// For a matrix that rounding may have made indefinite: its diagonal is inflated by each of some shares in turn,
    /// and then `adjust`ed, until it factors. The last resort is the identity.
    pub fn inflated(
        lower: MatRef<'_, f64>,
        shares: &[f64],
        adjust: impl Fn(f64, usize) -> f64,
        control: &Control,
    ) -> Self {
        let attempt = |share: &f64| {
            let mut matrix = copy(lower);
            (0..matrix.nrows())
                .for_each(|k| matrix[(k, k)] = adjust(lower[(k, k)].abs() * (1.0 + share), k));
            Self::new(matrix, control)
        };
        shares
            .iter()
            .find_map(attempt)
            .unwrap_or_else(|| Self { lower: Mat::identity(lower.nrows(), lower.nrows()) })
    }

    /// `L`, in the lower triangle.
    pub fn lower(&self) -> MatRef<'_, f64> {
        self.lower.as_ref()
    }

    /// `ln |A|`.
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.lower.diagonal().column_vector().iter().map(|root| root.ln()).sum::<f64>()
    }

    /// `target = rows L`.
    pub fn multiply_rows(&self, rows: MatRef<'_, f64>, target: MatMut<'_, f64>, control: &Control) {
        for_column_tiles(target, PANEL, &|columns, tile| {
            multiply(
                tile,
                Accum::Replace,
                rows.get(.., columns.start..),
                self.lower.get(columns.start.., columns),
                1.0,
                control,
            );
        });
    }

    /// `rows ← rows L'⁻¹`.
    pub fn divide_rows(&self, rows: MatMut<'_, f64>, control: &Control) {
        divide_rows(self.lower.as_ref(), rows, control);
    }

    /// `rows ← rows L⁻¹`.
    pub fn divide_rows_by_lower(&self, rows: MatMut<'_, f64>, control: &Control) {
        for_row_tiles(rows, PANEL, &|_, tile| {
            divide_rows(
                self.lower.transpose().reverse_rows_and_cols(),
                tile.reverse_cols_mut(),
                control,
            );
        });
    }

    /// `sides ← L'⁻¹ sides`.
    pub fn divide_by_transpose(&self, sides: MatMut<'_, f64>) {
        solve_upper_triangular_in_place(self.lower.transpose(), sides, Par::Seq);
    }

    /// `sides ← A⁻¹ sides`.
    pub fn solve(&self, mut sides: MatMut<'_, f64>) {
        solve_lower_triangular_in_place(self.lower.as_ref(), sides.rb_mut(), Par::Seq);
        self.divide_by_transpose(sides);
    }

    /// The diagonal of `A⁻¹`, a panel at a time.
    pub fn inverse_diagonal(&self, control: &Control) -> Vec<f64> {
        let order = self.lower.nrows();
        let panel = |start: usize| {
            let mut rows = zeros(PANEL.min(order - start), order - start);
            rows.diagonal_mut().fill(1.0);
            inverse_forms(self.lower.get(start.., start..), rows, control)
        };
        (0..order).into_par_iter().step_by(PANEL).flat_map_iter(panel).collect()
    }

    /// `A⁻¹`, in both triangles.
    pub fn inverse(&self, control: &Control) -> Mat<f64> {
        let order = self.lower.nrows();
        let mut inverse = zeros(order, order);
        for_column_tiles(inverse.as_mut(), PANEL, &|columns, tile| {
            let lower = self.lower.get(columns.start.., columns.start..);
            let mut rows = zeros(columns.len(), lower.nrows());
            rows.diagonal_mut().fill(1.0);
            divide_rows(lower, rows.as_mut(), control);
            // In reverse order L' is lower triangular too.
            divide_rows(
                lower.transpose().reverse_rows_and_cols(),
                rows.as_mut().reverse_cols_mut(),
                control,
            );
            tile.get_mut(columns.start.., ..).copy_from(rows.transpose());
        });
        mirror_lower(inverse.as_mut());
        inverse
    }

    /// `x'A⁻¹x` for each row `x`.
    pub fn inverse_forms(&self, rows: Mat<f64>, control: &Control) -> Vec<f64> {
        inverse_forms(self.lower.as_ref(), rows, control)
    }
}

fn inverse_forms(lower: MatRef<'_, f64>, mut rows: Mat<f64>, control: &Control) -> Vec<f64> {
    divide_rows(lower, rows.as_mut(), control);
    let mut forms = vec![0.0; rows.nrows()];
    for j in 0..rows.ncols() {
        forms.iter_mut().zip(rows.col_as_slice(j)).for_each(|(form, value)| *form += value * value);
    }
    forms
}

fn divide_rows(lower: MatRef<'_, f64>, rows: MatMut<'_, f64>, control: &Control) {
    let order = lower.nrows();
    if order <= PANEL {
        return solve_lower_triangular_in_place(lower, rows.transpose_mut(), Par::Seq);
    }
    let (top, _, corner, bottom) = lower.split_at(order / 2, order / 2);
    let (mut first, mut second) = rows.split_at_col_mut(order / 2);
    divide_rows(top, first.rb_mut(), control);
    multiply(second.rb_mut(), Accum::Add, first.rb(), corner.transpose(), -1.0, control);
    divide_rows(bottom, second, control);
}
