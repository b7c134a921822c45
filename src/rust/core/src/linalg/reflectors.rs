//! An orthogonal matrix `Q`, kept as a product of block reflectors `I − V T V'`.

use super::products::{multiply, product};
use crate::runtime::control::Control;
use crate::runtime::parallel::for_column_tiles;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef};

/// Columns in a parallel task: the second number where that still gives `WIDE_TASKS` of them.
const TASK_COLUMNS: (usize, usize) = (64, 192);
const WIDE_TASKS: usize = 4;

pub struct Reflectors {
    /// Each `V` in turn, in a panel of `width` columns, from `drop` rows below the diagonal.
    pub vectors: Mat<f64>,
    pub width: usize,
    pub drop: usize,
    /// Each `T`.
    pub couplings: Vec<Mat<f64>>,
}

impl Reflectors {
    /// `target ← Q target`.
    pub fn apply(&self, target: MatMut<'_, f64>, control: &Control) {
        let (narrow, wide) = TASK_COLUMNS;
        let tile = if target.ncols() < WIDE_TASKS * wide { narrow } else { wide };
        for_column_tiles(target, tile, &|_, mut tile| {
            for (first_row, v, t) in self.panels().rev() {
                reflect(v, t, tile.rb_mut().get_mut(first_row.., ..), control);
            }
        });
    }

    /// `target ← Q' target`.
    pub fn apply_transpose(&self, mut target: MatMut<'_, f64>, control: &Control) {
        for (first_row, v, t) in self.panels() {
            reflect(v, t.transpose(), target.rb_mut().get_mut(first_row.., ..), control);
        }
    }

    fn panels(&self) -> impl DoubleEndedIterator<Item = (usize, MatRef<'_, f64>, MatRef<'_, f64>)> {
        self.couplings.iter().enumerate().map(|(panel, t)| {
            let (start, first_row) = (panel * self.width, panel * self.width + self.drop);
            (first_row, self.vectors.get(first_row.., start..start + t.ncols()), t.as_ref())
        })
    }
}

/// `target ← (I − V T V') target`. Pass `T'` to apply the transpose.
pub fn reflect(v: MatRef<'_, f64>, t: MatRef<'_, f64>, target: MatMut<'_, f64>, control: &Control) {
    let overlap = product(v.transpose(), target.rb(), control);
    let step = product(t, overlap.as_ref(), control);
    multiply(target, Accum::Add, v, step.as_ref(), -1.0, control);
}
