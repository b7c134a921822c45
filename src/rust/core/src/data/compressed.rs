//! Centred and scaled sparse columns, as `Z = S − 1 c'` with `S` compressed by rows.
//!
//! Centring is left implicit only where it cancels little. A column whose mean outweighs its
//! spread has few zeros, and is stored centred.

use super::Data;
use super::column::ScaledColumn;
use crate::linalg::simd::{LANES, add_scaled, dot, vectorised};
use crate::linalg::{column, column_mut};
use crate::runtime::control::{Control, POLL_INTERVAL};
use crate::runtime::memory::{copy, require, zeros};
use crate::runtime::parallel::{blocks, for_column_tiles, reduce};
use faer::{Mat, MatMut, MatRef};
use std::ops::Range;

/// A column is stored centred once centring shrinks its norm by this ratio.
const MAX_CANCELLATION: f64 = 3.0;
/// Rows that are transposed at a time, between the packed layout and column-major matrices.
const TRANSPOSED_ROWS: usize = 32;
/// Rows of another matrix that are multiplied at a time, for a kernel: two whole vectors.
const KERNEL_ROWS: usize = 2 * LANES;
/// A kernel is cut into so many parallel tasks, of at least so many columns.
const KERNEL_TASKS: (usize, usize) = (4, 64);
/// A parallel task holds its own result. It repays that from so many non-zeros for each column, plus
/// so many in all. There are at most `MAX_STRIPES`.
const STRIPE_NON_ZEROS: (usize, usize) = (40, 50_000);
const MAX_STRIPES: usize = 16;
/// For the progress count, what a non-zero costs in dense operations: to fetch, for each right-hand
/// side, and paired with another in a Gram matrix.
const FETCH_COST: usize = 60;
const SIDE_COST: usize = 6;
const PAIR_COST: usize = 30;

pub struct Compressed {
    starts: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
    centres: Vec<f64>,
}

/// A matrix of right-hand sides laid out for the rows of `S`: transposed, padded to whole
/// vectors, and with `c'B` beside it.
pub struct Packed {
    rows: PackedRows,
    centred: Vec<f64>,
}

/// `A'S` and the column sums of `A`, on the way to `Z'A`.
pub struct TransposeProduct {
    rows: PackedRows,
    totals: Vec<f64>,
}

/// Half a vector, which keeps a few columns in a nearer cache, or else whole vectors.
fn padded(sides: usize) -> usize {
    if sides <= LANES / 2 { LANES / 2 } else { sides.next_multiple_of(LANES) }
}

/// Packed rows, one after another from the start of a cache line.
struct PackedRows {
    values: Mat<f64>,
    width: usize,
}

impl PackedRows {
    fn zeros(sides: usize, count: usize) -> Self {
        Self { values: zeros(padded(sides) * count, 1), width: padded(sides) }
    }

    /// With a column for each row.
    fn as_matrix(&mut self) -> MatMut<'_, f64> {
        let (width, values) = (self.width, self.values.col_as_slice_mut(0));
        let count = values.len() / width;
        MatMut::from_column_major_slice_mut(values, width, count)
    }
}

impl TransposeProduct {
    pub fn merged(mut self, other: Self) -> Self {
        self.rows.values += other.rows.values;
        add_scaled(&mut self.totals, 1.0, &other.totals);
        self
    }
}

impl Compressed {
    /// Some increasing rows of `ones` columns of ones and then `scaled_columns`, for sparse data.
    pub fn new(
        data: &Data<'_>,
        rows: &[u32],
        ones: usize,
        scaled_columns: &[ScaledColumn],
        control: &Control,
    ) -> Self {
        let x = data.x.as_sparse().expect("the data are sparse");
        // Rows that are not wanted go to a spare position, which spares the loops a branch.
        let spare = rows.len();
        let mut positions = vec![spare as u32; x.nrows];
        (0..).zip(rows).for_each(|(position, &row)| positions[row as usize] = position);
        let is_filled = |scaled: &ScaledColumn| {
            scaled.index >= data.x.ncols() || scaled.raw_norm > MAX_CANCELLATION * scaled.norm
        };

        let filled = ones + scaled_columns.iter().filter(|scaled| is_filled(scaled)).count();
        let mut next = vec![filled; spare + 1];
        for scaled in scaled_columns.iter().filter(|scaled| !is_filled(scaled)) {
            x.column(scaled.index)
                .0
                .iter()
                .for_each(|&row| next[positions[row as usize] as usize] += 1);
        }
        let mut total = 0;
        next.iter_mut().for_each(|count| (*count, total) = (total, total + *count));
        let (starts, total) = (next.clone(), next[spare]);
        require(1.5 * total as f64);
        let (mut columns, mut values) = (vec![0; total + 1], vec![0.0; total + 1]);
        let mut push = |position: usize, column: usize, value: f64| {
            let slot = next[position];
            (columns[slot], values[slot]) = (column as u32, value);
            next[position] += usize::from(position != spare);
        };
        (0..ones).for_each(|j| (0..spare).for_each(|position| push(position, j, 1.0)));
        let (mut centres, mut dense) = (vec![0.0; ones + scaled_columns.len()], vec![0.0; spare]);
        for (j, scaled) in (ones..).zip(scaled_columns) {
            if j % POLL_INTERVAL == 0 {
                control.step(0);
            }
            if is_filled(scaled) {
                data.read(scaled.index, rows, &mut dense);
                for (position, &x) in dense.iter().enumerate() {
                    push(position, j, scaled.apply(x));
                }
            } else {
                let ((stored_rows, stored), unit) =
                    (x.column(scaled.index), data.units.columns[scaled.index]);
                for (&row, x) in stored_rows.iter().zip(stored) {
                    push(positions[row as usize] as usize, j, x * unit * scaled.factor);
                }
                centres[j] = scaled.centre.value() * scaled.factor;
            }
        }
        Self { starts, columns, values, centres }
    }

    pub fn nrows(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn ncols(&self) -> usize {
        self.centres.len()
    }

    pub fn stored(&self) -> usize {
        self.starts[self.nrows()]
    }

    #[inline(always)]
    fn row(&self, i: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let span = self.starts[i]..self.starts[i + 1];
        self.columns[span.clone()]
            .iter()
            .zip(&self.values[span])
            .map(|(&j, &value)| (j as usize, value))
    }

    /// Row `i` of `S` times `WIDTH` packed columns, from `first` on, summed in registers.
    #[inline(always)]
    fn row_times<const WIDTH: usize>(
        &self,
        i: usize,
        packed: &PackedRows,
        first: usize,
    ) -> [f64; WIDTH] {
        let (values, stride) = (&packed.values.col_as_slice(0)[first..], packed.width);
        let mut sums = [0.0; WIDTH];
        for (j, value) in self.row(i) {
            let entries: &[f64; WIDTH] =
                values[j * stride..].first_chunk().expect("rows are padded");
            sums = std::array::from_fn(|lane| sums[lane] + value * entries[lane]);
        }
        // Without the barrier the optimiser splits the narrowest sums into scalars.
        std::hint::black_box(sums)
    }

    /// The transpose of [`Self::row_times`].
    #[inline(always)]
    fn scatter<const WIDTH: usize>(
        &self,
        i: usize,
        values: [f64; WIDTH],
        packed: &mut PackedRows,
        first: usize,
    ) {
        let (width, sums) = (packed.width, packed.values.col_as_slice_mut(0));
        for (j, value) in self.row(i) {
            let entries: &mut [f64; WIDTH] =
                sums[j * width + first..].first_chunk_mut().expect("rows are padded");
            *entries = std::array::from_fn(|lane| entries[lane] + value * values[lane]);
        }
    }

    fn step(&self, span: &Range<usize>, sides: usize, control: &Control) {
        control.step(
            (self.starts[span.end] - self.starts[span.start]) * (FETCH_COST + SIDE_COST * sides),
        );
    }

    /// The most rows in one of the parallel tasks that each hold a result of `ncols` rows.
    pub fn grain(&self) -> usize {
        let least = STRIPE_NON_ZEROS.0 * self.ncols() + STRIPE_NON_ZEROS.1;
        let stripes = (self.stored() / least).clamp(1, MAX_STRIPES);
        self.nrows().div_ceil(stripes)
    }

    pub fn pack(&self, b: MatRef<'_, f64>) -> Packed {
        let mut rows = PackedRows::zeros(b.ncols(), b.nrows());
        rows.as_matrix().get_mut(..b.ncols(), ..).copy_from(b.transpose());
        Packed { rows, centred: (0..b.ncols()).map(|k| dot(&self.centres, column(b, k))).collect() }
    }

    /// `out = Z B` over the rows from `first` on.
    pub fn write_product(
        &self,
        first: usize,
        b: &Packed,
        mut out: MatMut<'_, f64>,
        control: &Control,
    ) {
        if self.ncols() == 0 {
            return out.fill(0.0);
        }
        let mut buffer = zeros(b.rows.width, TRANSPOSED_ROWS);
        for part in blocks(0..out.nrows(), TRANSPOSED_ROWS) {
            self.step(&(first + part.start..first + part.end), out.ncols(), control);
            vectorised(
                #[inline(always)]
                || {
                    for (k, i) in part.clone().enumerate() {
                        let sums = buffer.col_as_slice_mut(k);
                        let (pairs, rest) = sums.as_chunks_mut::<{ 2 * LANES }>();
                        for (position, pair) in pairs.iter_mut().enumerate() {
                            *pair = self.row_times(first + i, &b.rows, position * 2 * LANES);
                        }
                        if let Some(single) = rest.first_chunk_mut::<LANES>() {
                            *single = self.row_times(first + i, &b.rows, b.rows.width - LANES);
                        } else if let Some(half) = rest.first_chunk_mut::<{ LANES / 2 }>() {
                            *half = self.row_times(first + i, &b.rows, 0);
                        }
                        add_scaled(sums, -1.0, &b.centred);
                    }
                },
            );
            out.as_mut()
                .get_mut(part.clone(), ..)
                .copy_from(buffer.get(..b.centred.len(), ..part.len()).transpose());
        }
    }

    pub fn start_transpose_product(&self, sides: usize) -> TransposeProduct {
        TransposeProduct { rows: PackedRows::zeros(sides, self.ncols()), totals: vec![0.0; sides] }
    }

    /// Adds the rows of `A` that go with the rows of `Z` from `first` on.
    pub fn add_transpose_product(
        &self,
        first: usize,
        a: MatRef<'_, f64>,
        into: &mut TransposeProduct,
        control: &Control,
    ) {
        let mut buffer = zeros(into.rows.width, TRANSPOSED_ROWS);
        for part in blocks(0..a.nrows(), TRANSPOSED_ROWS) {
            self.step(&(first + part.start..first + part.end), a.ncols(), control);
            buffer
                .get_mut(..a.ncols(), ..part.len())
                .copy_from(a.get(part.clone(), ..).transpose());
            vectorised(
                #[inline(always)]
                || {
                    for (k, i) in part.clone().enumerate() {
                        let row = buffer.col_as_slice(k);
                        // As for every row outside a training set.
                        if row.iter().all(|&value| value == 0.0) {
                            continue;
                        }
                        add_scaled(&mut into.totals, 1.0, row);
                        let (pairs, rest) = row.as_chunks::<{ 2 * LANES }>();
                        for (position, pair) in pairs.iter().enumerate() {
                            self.scatter(first + i, *pair, &mut into.rows, position * 2 * LANES);
                        }
                        if let Some(single) = rest.first_chunk::<LANES>() {
                            self.scatter(first + i, *single, &mut into.rows, row.len() - LANES);
                        } else if let Some(half) = rest.first_chunk::<{ LANES / 2 }>() {
                            self.scatter(first + i, *half, &mut into.rows, 0);
                        }
                    }
                },
            );
        }
    }

    /// `Z'A`.
    pub fn finish_transpose_product(&self, mut product: TransposeProduct) -> Mat<f64> {
        let mut result =
            copy(product.rows.as_matrix().as_ref().get(..product.totals.len(), ..).transpose());
        for (k, total) in product.totals.iter().enumerate() {
            add_scaled(result.col_as_slice_mut(k), -total, &self.centres);
        }
        result
    }

    /// `Z' diag(weights) Z v`, reading each row once.
    pub fn gram_times(&self, weights: Option<&[f64]>, v: &[f64], control: &Control) -> Vec<f64> {
        let centred = dot(&self.centres, v);
        let stripe = |span: Range<usize>| {
            self.step(&span, LANES, control);
            let (mut result, mut total) = (vec![0.0; v.len()], 0.0);
            for i in span {
                let image = self.row(i).fold(-centred, |sum, (j, value)| sum + value * v[j]);
                let image = weights.map_or(image, |weights| image * weights[i]);
                total += image;
                self.row(i).for_each(|(j, value)| result[j] += value * image);
            }
            add_scaled(&mut result, -total, &self.centres);
            result
        };
        reduce(0..self.nrows(), self.grain(), &stripe, &|mut a: Vec<f64>, b| {
            add_scaled(&mut a, 1.0, &b);
            a
        })
    }

    /// `s = S'w − (Σ w) c/2`. Centring takes `s c' + c s'` from the Gram matrix.
    fn centring_sums(&self, weights: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.ncols()];
        weights
            .iter()
            .enumerate()
            .for_each(|(i, w)| self.row(i).for_each(|(j, value)| sums[j] += w * value));
        add_scaled(&mut sums, -0.5 * weights.iter().sum::<f64>(), &self.centres);
        sums
    }

    /// The lower triangle of `Z' diag(weights) Z`.
    pub fn gram(&self, weights: &[f64], control: &Control) -> Mat<f64> {
        let mut gram = zeros(self.ncols(), self.ncols());
        for (i, weight) in weights.iter().enumerate() {
            control.step(PAIR_COST * (self.starts[i + 1] - self.starts[i]).pow(2));
            let mut rest = self.row(i);
            while let Some((j, value)) = rest.clone().next() {
                let (below, factor) = (gram.col_as_slice_mut(j), weight * value);
                rest.clone().for_each(|(k, other)| below[k] += factor * other);
                rest.next();
            }
        }
        let sums = self.centring_sums(weights);
        for j in 0..self.ncols() {
            let below = &mut gram.col_as_slice_mut(j)[j..];
            let (own_sum, own_centre) = (sums[j], self.centres[j]);
            for (entry, (sum, centre)) in
                below.iter_mut().zip(sums[j..].iter().zip(&self.centres[j..]))
            {
                *entry -= sum * own_centre + centre * own_sum;
            }
        }
        gram
    }

    /// Some whole columns of that matrix.
    pub fn gram_columns(&self, weights: &[f64], columns: &[usize], control: &Control) -> Mat<f64> {
        control.step(FETCH_COST * self.stored());
        let (mut gram, mut slots) = (zeros(self.ncols(), columns.len()), vec![None; self.ncols()]);
        columns.iter().enumerate().for_each(|(slot, &j)| slots[j] = Some(slot));
        for (i, weight) in weights.iter().enumerate() {
            for (slot, value) in self.row(i).filter_map(|(j, value)| Some((slots[j]?, value))) {
                let (target, factor) = (gram.col_as_slice_mut(slot), weight * value);
                self.row(i).for_each(|(k, other)| target[k] += factor * other);
            }
        }
        let sums = self.centring_sums(weights);
        for (slot, &j) in columns.iter().enumerate() {
            add_scaled(gram.col_as_slice_mut(slot), -self.centres[j], &sums);
            add_scaled(gram.col_as_slice_mut(slot), -sums[j], &self.centres);
        }
        gram
    }

    pub fn gram_diagonal(&self, weights: &[f64]) -> Vec<f64> {
        let total: f64 = weights.iter().sum();
        let mut squares: Vec<f64> =
            self.centres.iter().map(|centre| total * centre * centre).collect();
        for (i, w) in weights.iter().enumerate() {
            self.row(i)
                .for_each(|(j, value)| squares[j] += w * value * (value - 2.0 * self.centres[j]));
        }
        squares
    }

    /// `out = Z T'`, for the rows `T` of `other`, which has the same columns.
    pub fn write_kernel(&self, other: &Self, out: MatMut<'_, f64>, control: &Control) {
        let along_centres =
            |of: &Self, i: usize| of.row(i).map(|(j, value)| value * self.centres[j]).sum::<f64>();
        let squares = dot(&self.centres, &self.centres);
        let own_along: Vec<f64> = (0..self.nrows()).map(|i| along_centres(self, i)).collect();
        for_column_tiles(
            out,
            other.nrows().div_ceil(KERNEL_TASKS.0).max(KERNEL_TASKS.1),
            &|stripe, mut tile| {
                let mut packed = Packed {
                    rows: PackedRows::zeros(KERNEL_ROWS, self.ncols()),
                    centred: Vec::new(),
                };
                let mut block = zeros(self.nrows(), KERNEL_ROWS);
                for part in blocks(stripe.clone(), KERNEL_ROWS) {
                    let entries = part
                        .clone()
                        .enumerate()
                        .flat_map(|(k, i)| other.row(i).map(move |entry| (k, entry)));
                    entries.clone().for_each(|(k, (j, value))| {
                        packed.rows.values[(KERNEL_ROWS * j + k, 0)] = value
                    });
                    packed.centred = part
                        .clone()
                        .map(|i| along_centres(other, i) - squares)
                        .chain([0.0; KERNEL_ROWS])
                        .take(KERNEL_ROWS)
                        .collect();
                    self.write_product(0, &packed, block.as_mut(), control);
                    entries
                        .for_each(|(k, (j, _))| packed.rows.values[(KERNEL_ROWS * j + k, 0)] = 0.0);
                    for (k, i) in part.enumerate() {
                        let target = column_mut(tile.as_mut(), i - stripe.start);
                        target.copy_from_slice(block.col_as_slice(k));
                        add_scaled(target, -1.0, &own_along);
                    }
                }
            },
        );
    }
}
