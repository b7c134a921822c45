//! Compressed sparse columns, borrowed as R's Matrix package lays them out.

use super::Storage;

pub struct Sparse<'a> {
    pub nrows: usize,
    /// Where each column starts among `rows` and `values`, and where the last ends.
    pub starts: &'a [i32],
    /// Increasing within each column.
    pub rows: &'a [i32],
    pub values: &'a [f64],
}

impl Sparse<'_> {
    pub fn column(&self, j: usize) -> (&[i32], &[f64]) {
        let span = self.starts[j] as usize..self.starts[j + 1] as usize;
        (&self.rows[span.clone()], &self.values[span])
    }

    /// The entries of a column from row `first` up to, but not including, row `end`.
    fn entries(&self, j: usize, first: usize, end: usize) -> impl Iterator<Item = (usize, f64)> {
        let (rows, values) = self.column(j);
        let start = rows.partition_point(|&row| (row as usize) < first);
        let entries =
            rows[start..].iter().zip(&values[start..]).map(|(&row, &value)| (row as usize, value));
        entries.take_while(move |&(row, _)| row < end)
    }
}

impl Storage for Sparse<'_> {
    fn nrows(&self) -> usize {
        self.nrows
    }

    fn ncols(&self) -> usize {
        self.starts.len() - 1
    }

    fn read(&self, column: usize, rows: &[u32], out: &mut [f64]) {
        out.fill(0.0);
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return };
        for (row, value) in self.entries(column, first as usize, last as usize + 1) {
            if let Ok(position) = rows.binary_search(&(row as u32)) {
                out[position] = value;
            }
        }
    }

    fn add_scaled(&self, column: usize, first_row: usize, factor: f64, out: &mut [f64]) {
        for (row, value) in self.entries(column, first_row, first_row + out.len()) {
            out[row - first_row] += factor * value;
        }
    }

    fn as_sparse(&self) -> Option<&Sparse<'_>> {
        Some(self)
    }
}
