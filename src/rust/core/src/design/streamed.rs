//! A design that is never formed: its blocks are read from the data, centred and scaled on demand.

use super::Design;
use crate::data::column::ScaledColumn;
use crate::data::{Data, RowList};
use crate::linalg::column_mut;
use crate::linalg::simd::vectorised;
use crate::runtime::control::Control;
use faer::MatMut;
use std::ops::Range;
use std::sync::Arc;

/// `ones` columns of ones, followed by `columns`.
pub struct Streamed<'a> {
    pub(super) data: Data<'a>,
    pub(super) rows: RowList,
    pub(super) ones: usize,
    pub(super) columns: Arc<[ScaledColumn]>,
}

impl<'a> Streamed<'a> {
    pub fn new(data: &Data<'a>, rows: RowList, ones: usize, columns: Arc<[ScaledColumn]>) -> Self {
        Self { data: data.clone(), rows, ones, columns }
    }

    pub(super) fn of_some_rows(&self, rows: &[usize]) -> Self {
        let rows = Arc::new(rows.iter().map(|&i| self.rows[i]).collect());
        Self::new(&self.data, rows, self.ones, self.columns.clone())
    }
}

impl Design for Streamed<'_> {
    fn nrows(&self) -> usize {
        self.rows.len()
    }

    fn ncols(&self) -> usize {
        self.ones + self.columns.len()
    }

    fn select_rows(&self, rows: &[usize], _: &Control) -> Box<dyn Design + '_> {
        Box::new(self.of_some_rows(rows))
    }

    fn write_block(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut out: MatMut<'_, f64>,
        _: &Control,
    ) {
        for (k, j) in columns.enumerate() {
            let values = column_mut(out.as_mut(), k);
            let Some(column) = j.checked_sub(self.ones).map(|j| self.columns[j]) else {
                values.fill(1.0);
                continue;
            };
            self.data.read(column.index, &self.rows[rows.clone()], values);
            vectorised(
                #[inline(always)]
                || values.iter_mut().for_each(|x| *x = column.apply(*x)),
            );
        }
    }
}
