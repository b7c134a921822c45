//! Householder QR. Unlike faer's, it never skips a column that looks dependent: what is left of
//! such a column is exactly what a small penalty needs.

use super::products::{multiply, product};
use super::reflectors::{Reflectors, reflect};
use super::simd::{add_scaled, dot, vectorised};
use super::{column, column_mut};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use faer::linalg::householder::make_householder_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef};

/// Columns in a block reflector: half of faer's widest kernel.
const PANEL: usize = 24;
/// Up to so many columns, dot products are faster than matrix products.
const UNBLOCKED: usize = 8;

/// Factors `panel = (I − V T V') R`. It is overwritten by `V`, with its unit diagonal and zeros
/// written out; `r` receives `R`, of `min(rows, columns)` rows. Returns `T`.
pub fn factor_panel(panel: MatMut<'_, f64>, r: MatMut<'_, f64>, control: &Control) -> Mat<f64> {
    let size = panel.nrows().min(panel.ncols());
    let mut t = zeros(size, size);
    let (mut v, mut beyond) = panel.split_at_col_mut(size);
    let (triangle, mut r_beyond) = r.split_at_col_mut(size);
    factor_recursively(v.rb_mut(), triangle, t.as_mut(), control);
    if beyond.ncols() > 0 {
        reflect(v.rb(), t.transpose(), beyond.rb_mut(), control);
        r_beyond.copy_from(beyond);
    }
    t
}

fn factor_recursively(
    panel: MatMut<'_, f64>,
    r: MatMut<'_, f64>,
    t: MatMut<'_, f64>,
    control: &Control,
) {
    if panel.ncols() <= UNBLOCKED {
        return factor_unblocked(panel, r, t);
    }
    let half = (panel.ncols() / 2).next_multiple_of(UNBLOCKED);
    let (mut left, mut right) = panel.split_at_col_mut(half);
    let (r11, mut r12, _, r22) = r.split_at_mut(half, half);
    let (mut t11, t12, _, mut t22) = t.split_at_mut(half, half);
    factor_recursively(left.rb_mut(), r11, t11.rb_mut(), control);
    reflect(left.rb(), t11.rb().transpose(), right.rb_mut(), control);
    let (mut head, mut tail) = right.split_at_row_mut(half);
    r12.copy_from(&head);
    head.fill(0.0);
    factor_recursively(tail.rb_mut(), r22, t22.rb_mut(), control);
    // T₁₂ = −T₁₁ V₁'V₂ T₂₂
    let overlap = product(left.rb().get(half.., ..).transpose(), tail.rb(), control);
    let scaled = product(t11.rb(), overlap.as_ref(), control);
    multiply(t12, Accum::Replace, scaled.as_ref(), t22.rb(), -1.0, control);
}

fn factor_unblocked(mut panel: MatMut<'_, f64>, mut r: MatMut<'_, f64>, mut t: MatMut<'_, f64>) {
    for j in 0..panel.ncols() {
        let (done, rest) = panel.rb_mut().split_at_col_mut(j);
        let (pivot, mut later) = rest.split_at_col_mut(1);
        let (mut head, tail) = pivot.col_mut(0).split_at_row_mut(j + 1);
        let mut tail = tail;
        let tau = make_householder_in_place(&mut head[j], tail.rb_mut()).tau.recip();
        r.rb_mut().get_mut(..j + 1, j).copy_from(&head);
        head.fill(0.0);
        head[j] = 1.0;
        let tail = column(tail.rb().as_mat(), 0);
        vectorised(
            #[inline(always)]
            || {
                for k in 0..later.ncols() {
                    let values = &mut column_mut(later.rb_mut(), k)[j..];
                    let step = -tau * (values[0] + dot(tail, &values[1..]));
                    values[0] += step;
                    add_scaled(&mut values[1..], step, tail);
                }
                for k in 0..j {
                    let earlier = &column(done.rb(), k)[j..];
                    let overlap = -tau * (earlier[0] + dot(tail, &earlier[1..]));
                    for i in 0..=k {
                        t[(i, j)] += t[(i, k)] * overlap;
                    }
                }
            },
        );
        t[(j, j)] = tau;
    }
}

/// `A = Q R`, with `Q` kept as reflectors in the memory of `A`.
pub struct Qr {
    q: Reflectors,
    /// Upper trapezoidal, of `min(rows, columns)` rows.
    pub r: Mat<f64>,
}

impl Qr {
    pub fn new(mut matrix: Mat<f64>, control: &Control) -> Self {
        let size = matrix.nrows().min(matrix.ncols());
        let mut r = zeros(size, matrix.ncols());
        let mut couplings = Vec::new();
        for start in (0..size).step_by(PANEL) {
            let end = size.min(start + PANEL);
            let (mut panel, mut later) =
                matrix.get_mut(start.., start..).split_at_col_mut(end - start);
            let t = factor_panel(panel.rb_mut(), r.get_mut(start..end, start..end), control);
            reflect(panel.rb(), t.transpose(), later.rb_mut(), control);
            r.get_mut(start..end, end..).copy_from(later.get(..end - start, ..));
            couplings.push(t);
        }
        Self { q: Reflectors { vectors: matrix, width: PANEL, drop: 0, couplings }, r }
    }

    /// The leading columns of `Q`, one for each row of `R`.
    pub fn thin_q(&self, control: &Control) -> Mat<f64> {
        self.expand(Mat::identity(self.r.nrows(), self.r.nrows()).as_ref(), control)
    }

    /// `Q [top; 0]`.
    pub fn expand(&self, top: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        let mut full = zeros(self.q.vectors.nrows(), top.ncols());
        full.get_mut(..top.nrows(), ..).copy_from(top);
        self.q.apply(full.as_mut(), control);
        full
    }
}
