//! An orthogonal matrix `Q`, kept as a product of block reflectors `I − V T V'`.

use super::products::{multiply, product};
use crate::runtime::control::Control;
use crate::runtime::parallel::for_column_tiles;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef};

/// The columns are cut into so many parallel tasks, within these limits on each.
const TASKS: usize = 4;
const TASK_COLUMNS: (usize, usize) = (20, 192);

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
        for_tiles(target, &|mut tile| {
            for (first_row, v, t) in self.panels().rev() {
                reflect(v, t, tile.rb_mut().get_mut(first_row.., ..), control);
            }
        });
    }

    /// `target ← Q' target`.
    pub fn apply_transpose(&self, target: MatMut<'_, f64>, control: &Control) {
        for_tiles(target, &|mut tile| {
            for (first_row, v, t) in self.panels() {
                reflect(v, t.transpose(), tile.rb_mut().get_mut(first_row.., ..), control);
            }
        });
    }

    fn panels(&self) -> impl DoubleEndedIterator<Item = (usize, MatRef<'_, f64>, MatRef<'_, f64>)> {
        self.couplings.iter().enumerate().map(|(panel, t)| {
            let (start, first_row) = (panel * self.width, panel * self.width + self.drop);
            (first_row, self.vectors.get(first_row.., start..start + t.ncols()), t.as_ref())
        })
    }
}

fn for_tiles(target: MatMut<'_, f64>, task: &(impl Fn(MatMut<'_, f64>) + Sync)) {
    let width = target.ncols().div_ceil(TASKS).clamp(TASK_COLUMNS.0, TASK_COLUMNS.1);
    for_column_tiles(target, width, &|_, tile| task(tile));
}

/// `target ← (I − V T V') target`. Pass `T'` to apply the transpose.
pub fn reflect(v: MatRef<'_, f64>, t: MatRef<'_, f64>, target: MatMut<'_, f64>, control: &Control) {
    let overlap = product(v.transpose(), target.rb(), control);
    let step = product(t, overlap.as_ref(), control);
    multiply(target, Accum::Add, v, step.as_ref(), -1.0, control);
}
