//! The one pass over the data: blocked, threaded and in place.

use super::{Form, Summary, sparse};
use crate::data::Data;
use crate::data::moments::{BlockWeights, ColumnMoments, Moments};
use crate::data::storage::sparse::Sparse;
use crate::error::Result;
use crate::linalg::column_mut;
use crate::runtime::control::{Control, POLL_INTERVAL};
use crate::runtime::parallel::{blocks, reduce};
use rayon::prelude::*;
use std::ops::Range;

/// Doubles of accumulators that one task may hold.
const TASK_DOUBLES: usize = 1 << 19;
/// The most stripes of rows that a pass is cut into.
const STRIPES: usize = 64;
/// The most groups that are read together; more would each get too few rows of a block.
const MAX_GROUPS_TOGETHER: usize = 128;
/// A stripe repays its own accumulators, and their merge, from so many blocks or rows per column.
const STRIPE_PAYBACK: usize = 4;
/// Once one cell in so many is stored, a dense product of blocks outruns a sparse one.
const CELLS_PER_NON_ZERO: usize = 10;
/// The cells in a block that stays in the second-level cache, and the limits on its rows that keep
/// the matrix product efficient.
const BLOCK_CELLS: usize = 16_384;
const BLOCK_ROWS: (usize, usize) = (480, 1024);
/// A block is factored together with the triangle so far, and should outweigh it: it has at least
/// so many rows for each column, and in all.
const FACTOR_BLOCK_ROWS: (usize, usize) = (3, 512);
/// Doubles in a cache line.
const LINE: usize = 8;
/// The fewest cells that repay a parallel task.
const TASK_CELLS: usize = 32_768;

/// The summary of some increasing rows of positive weight.
pub fn summarise(data: &Data<'_>, rows: &[u32], form: Form, control: &Control) -> Summary {
    summarise_groups(data, &[rows], form, control).remove(0)
}

/// The summary of all the rows, by [`Data::checked_pass`].
pub fn checked_summary(data: &mut Data<'_>, form: Form, control: &Control) -> Result<Summary> {
    data.checked_pass(
        |data| summarise(data, &data.rows, form, control),
        |summary| summary.moments.clone(),
    )
}

/// A summary for each group of rows. Groups are read together, so that interleaved groups fetch
/// each cache line once.
pub fn summarise_groups(
    data: &Data<'_>,
    groups: &[&[u32]],
    form: Form,
    control: &Control,
) -> Vec<Summary> {
    if form == Form::Diagonal {
        return summarise_columns(data, groups, control);
    }
    let is_thin = |x: &Sparse<'_>| CELLS_PER_NON_ZERO * x.values.len() < x.nrows * data.x.ncols();
    if form == Form::Cross && data.x.as_sparse().is_some_and(is_thin) {
        let diagonals = summarise_columns(data, groups, control).into_par_iter().zip(groups);
        return diagonals
            .map(|(summary, rows)| sparse::with_cross_products(summary, data, rows, control))
            .collect();
    }
    let ncols = data.ncols();
    let together = (TASK_DOUBLES / (ncols * ncols)).clamp(1, MAX_GROUPS_TOGETHER);
    let summarise_together = |groups: &[&[u32]]| {
        // The stretch of the data in which the longest group has one block of rows.
        let longest = groups.iter().map(|rows| rows.len()).max().unwrap_or(0).max(1);
        let nrows = data.x.nrows();
        let stretch = (block_rows(form, ncols) * nrows).div_ceil(longest);
        let least = STRIPE_PAYBACK * stretch.max(ncols * nrows / longest);
        let grain = (nrows / STRIPES + 1).max(least);
        let leaf = |stripe| summarise_stripe(data, groups, stripe, stretch, form, control);
        reduce(0..nrows, grain, &leaf, &|mut left: Vec<Summary>, right| {
            left.iter_mut().zip(&right).for_each(|(left, right)| left.merge(right, control));
            left
        })
    };
    groups.par_chunks(together).flat_map_iter(summarise_together).collect()
}

fn block_rows(form: Form, ncols: usize) -> usize {
    match form {
        Form::Factor => (FACTOR_BLOCK_ROWS.0 * ncols).max(FACTOR_BLOCK_ROWS.1),
        _ => (BLOCK_CELLS / ncols).clamp(BLOCK_ROWS.0, BLOCK_ROWS.1),
    }
}

fn summarise_stripe(
    data: &Data<'_>,
    groups: &[&[u32]],
    stripe: Range<usize>,
    stretch: usize,
    form: Form,
    control: &Control,
) -> Vec<Summary> {
    let ncols = data.ncols();
    let mut summaries: Vec<_> = groups.iter().map(|_| Summary::empty(form, &data.units)).collect();
    let mut buffer: Vec<f64> = Vec::new();
    for span in blocks(stripe, stretch) {
        let mut pieces: Vec<_> = (groups.iter().zip(&mut summaries))
            .map(|(rows, summary)| (within(rows, &span), summary))
            .filter(|(rows, _)| !rows.is_empty())
            .collect();
        let needed =
            pieces.iter().map(|(rows, _)| stride(rows.len()) * ncols).sum::<usize>() + LINE;
        buffer.resize(needed.max(buffer.len()), 0.0);
        let aligned = buffer.as_ptr().align_offset(LINE * size_of::<f64>());
        let mut rest = &mut buffer[aligned..];
        let mut blocks: Vec<_> = (pieces.iter())
            .map(|(rows, _)| {
                let stride = stride(rows.len());
                let memory = rest.split_off_mut(..stride * ncols).expect("the buffer was sized");
                let block = faer::MatMut::from_column_major_slice_mut(memory, stride, ncols);
                let weights = BlockWeights::new(rows.len(), data.weights_of(rows));
                (block, weights, Vec::with_capacity(ncols))
            })
            .collect();
        for j in 0..ncols {
            for ((rows, _), (block, weights, all_stats)) in pieces.iter().zip(&mut blocks) {
                let values = &mut column_mut(block.as_mut(), j)[..rows.len()];
                data.read(j, rows, values);
                all_stats.push(ColumnMoments::centre(values, weights));
            }
        }
        for ((rows, summary), (block, weights, columns)) in pieces.iter_mut().zip(blocks) {
            let moments = Moments { count: rows.len(), weight: weights.total, columns };
            summary.absorb(&moments, block.get_mut(..rows.len() + 1, ..), control);
        }
    }
    summaries
}

/// Space for the rows and a spare one, in an odd number of cache lines.
fn stride(rows: usize) -> usize {
    LINE * ((rows + 1).div_ceil(LINE) | 1)
}

fn within<'a>(rows: &'a [u32], span: &Range<usize>) -> &'a [u32] {
    let position = |bound: usize| rows.partition_point(|&row| (row as usize) < bound);
    &rows[position(span.start)..position(span.end)]
}

fn summarise_columns(data: &Data<'_>, groups: &[&[u32]], control: &Control) -> Vec<Summary> {
    let weights: Vec<_> =
        groups.iter().map(|rows| BlockWeights::new(rows.len(), data.weights_of(rows))).collect();
    let nrows: usize = groups.iter().map(|rows| rows.len()).sum();
    let mut all_stats = vec![ColumnMoments::default(); data.ncols() * groups.len()];
    let mut labels = vec![groups.len() as u32; data.x.as_sparse().map_or(0, |x| x.nrows)];
    for (label, rows) in (0..).zip(groups).filter(|_| data.x.as_sparse().is_some()) {
        rows.iter().for_each(|&row| labels[row as usize] = label);
    }
    let measure = |buffer: &mut Vec<f64>, (j, all_stats): (usize, &mut [ColumnMoments])| {
        if j % POLL_INTERVAL == 0 {
            control.step(0);
        }
        if let Some(x) = data.x.as_sparse().filter(|_| j < data.x.ncols()) {
            return sparse::measure(data, x, j, &labels, &weights, all_stats);
        }
        for ((stats, rows), weights) in all_stats.iter_mut().zip(groups).zip(&weights) {
            buffer.resize(rows.len(), 0.0);
            data.read(j, rows, buffer);
            *stats = ColumnMoments::centre(buffer, weights);
        }
    };
    let columns =
        all_stats.par_chunks_mut(groups.len()).enumerate().with_min_len(1 + TASK_CELLS / nrows);
    columns.for_each_init(Vec::new, measure);
    let summary = |(k, weights): (usize, &BlockWeights)| {
        let columns = all_stats[k..].iter().step_by(groups.len()).copied().collect();
        let moments = Moments { count: weights.count, weight: weights.total, columns };
        Summary { moments, ..Summary::empty(Form::Diagonal, &data.units) }
    };
    weights.iter().enumerate().map(summary).collect()
}
