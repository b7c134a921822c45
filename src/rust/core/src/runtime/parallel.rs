//! Ways to split work whose boundaries and merge order depend on shapes alone.

use faer::MatMut;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Mutex;

/// Consecutive pieces of `range`, of nearly equal length and none longer than `longest`.
pub fn blocks(range: Range<usize>, longest: usize) -> impl Iterator<Item = Range<usize>> {
    let (start, len) = (range.start, range.len());
    let count = len.div_ceil(longest.max(1));
    (0..count).map(move |k| start + k * len / count..start + (k + 1) * len / count)
}

/// Halves `range` until pieces are at most `grain` long, and merges their results in order.
pub fn reduce<T: Send>(
    range: Range<usize>,
    grain: usize,
    leaf: &(impl Fn(Range<usize>) -> T + Sync),
    merge: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if range.len() <= grain.max(1) {
        return leaf(range);
    }
    let middle = range.start + range.len() / 2;
    let (left, right) = rayon::join(
        || reduce(range.start..middle, grain, leaf, merge),
        || reduce(middle..range.end, grain, leaf, merge),
    );
    merge(left, right)
}

/// Calls `task(columns, tile)` in parallel on tiles of `width` columns; the last may be narrower.
pub fn for_column_tiles<T: Send + Sync>(
    matrix: MatMut<'_, T>,
    width: usize,
    task: &(impl Fn(Range<usize>, MatMut<'_, T>) + Sync),
) {
    fn split<T: Send + Sync>(
        matrix: MatMut<'_, T>,
        start: usize,
        width: usize,
        task: &(impl Fn(Range<usize>, MatMut<'_, T>) + Sync),
    ) {
        let tiles = matrix.ncols().div_ceil(width);
        if tiles == 1 {
            task(start..start + matrix.ncols(), matrix);
        } else if tiles > 1 {
            let middle = tiles / 2 * width;
            let (left, right) = matrix.split_at_col_mut(middle);
            rayon::join(
                || split(left, start, width, task),
                || split(right, start + middle, width, task),
            );
        }
    }
    split(matrix, 0, width.max(1), task);
}

/// Calls `task(rows, tile)` in parallel on tiles of `height` rows; the last may be shorter.
pub fn for_row_tiles(
    matrix: MatMut<'_, f64>,
    height: usize,
    task: &(impl Fn(Range<usize>, MatMut<'_, f64>) + Sync),
) {
    for_column_tiles(matrix.transpose_mut(), height, &|rows, tile| {
        task(rows, tile.transpose_mut())
    });
}

/// Maps jobs in order, at most `workers` at a time, and gives the first failure if there is one.
/// A plain parallel iterator has no such bound: a thread that waits inside one job starts another.
pub fn map_bounded<J, T: Send, E: Send>(
    jobs: impl Iterator<Item = J> + Send,
    workers: usize,
    task: &(impl Fn(J) -> Result<T, E> + Sync),
) -> Result<Vec<T>, E> {
    if workers == 1 {
        return jobs.map(task).collect();
    }
    let queue = Mutex::new(Some(jobs.enumerate()));
    let lock = || queue.lock().expect("no task runs under the lock");
    let next = || lock().as_mut()?.next();
    let run = |(position, job)| (position, task(job).inspect_err(|_| *lock() = None));
    let work = |_| std::iter::from_fn(next).map(run).collect::<Vec<_>>();
    let mut results: Vec<_> =
        (0..workers).into_par_iter().with_max_len(1).flat_map_iter(work).collect();
    results.sort_by_key(|&(position, _)| position);
    results.into_iter().map(|(_, result)| result).collect()
}
