//! Cross approximation: `A ≈ left · right`, with a small relative error in every entry.

use super::simd::add_scaled;
use faer::{Mat, MatRef};

/// `[left, right]` for a matrix of positive entries; `None` unless a rank of `most` is enough.
pub fn cross_approximation(
    matrix: MatRef<'_, f64>,
    tolerance: f64,
    most: usize,
) -> Option<[Mat<f64>; 2]> {
    let (nrows, ncols) = matrix.shape();
    let (mut residual, [mut columns, mut rows]) =
        (matrix.to_owned(), [(); 2].map(|()| Vec::<f64>::new()));
    for rank in 0..=most {
        let entries = (0..ncols).flat_map(|j| (0..nrows).map(move |i| (i, j)));
        let errors = entries.clone().map(|at| (at, (residual[at] / matrix[at]).abs()));
        let ((i, j), worst) =
            errors.max_by(|a, b| a.1.total_cmp(&b.1).then(matrix[a.0].total_cmp(&matrix[b.0])))?;
        if worst <= tolerance {
            let left = MatRef::from_column_major_slice(&columns, nrows, rank);
            let right = MatRef::from_row_major_slice(&rows, rank, ncols);
            // A small pivot magnifies rounding errors, which the residual does not show.
            let product: Mat<f64> = left * right;
            let is_close = entries
                .into_iter()
                .all(|at| (product[at] / matrix[at] - 1.0).abs() <= 2.0 * tolerance);
            return is_close.then(|| [left.to_owned(), right.to_owned()]);
        }
        columns.extend_from_slice(residual.col_as_slice(j));
        rows.extend(residual.row(i).iter().map(|value| value / residual[(i, j)]));
        for k in 0..ncols {
            add_scaled(
                residual.col_as_slice_mut(k),
                -rows[rank * ncols + k],
                &columns[rank * nrows..],
            );
        }
    }
    None
}
