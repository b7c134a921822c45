//! Each factorisation against its definition, at sizes on both sides of every blocking threshold.

use crate::support::{as_column, assert_close, noise};
use exactridge_core::linalg::cholesky::Cholesky;
use exactridge_core::linalg::jacobi::graded_svd;
use exactridge_core::linalg::low_rank::cross_approximation;
use exactridge_core::linalg::products::add_outer;
use exactridge_core::linalg::qr::Qr;
use exactridge_core::linalg::reduction::Reduction;
use exactridge_core::linalg::spectral::{Svd, eigen};
use exactridge_core::linalg::updatable::UpdatableCholesky;
use exactridge_core::penalty::path::log_spaced;
use exactridge_core::runtime::control::{Control, Halt};
use exactridge_core::runtime::memory::zeros;
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Mat, Side};

/// A positive definite matrix, whole and as its lower triangle.
fn gram(order: usize) -> (Mat<f64>, Mat<f64>) {
    let root = noise(order, 2 * order);
    let mut lower = zeros(order, order);
    add_outer(lower.as_mut(), root.as_ref(), 1.0, &Control::default());
    (&root * root.transpose(), lower)
}

fn shifted(matrix: &Mat<f64>, shift: f64) -> Mat<f64> {
    matrix + Mat::<f64>::identity(matrix.nrows(), matrix.ncols()) * shift
}

#[test]
fn outer_products_fill_only_the_lower_triangle() {
    for order in [1, 24, 25, 256, 257, 700] {
        let (whole, lower) = gram(order);
        let expected = Mat::from_fn(order, order, |i, j| if i >= j { whole[(i, j)] } else { 0.0 });
        assert_close(lower.as_ref(), expected.as_ref(), 1e-14);
    }
}

#[test]
fn band_solves_equal_dense_ones() {
    let control = &Control::default();
    let shifts: Vec<f64> = (0..11).map(|k| f64::from(k * k) / 7.0).collect();
    for order in [1, 2, 8, 9, 17, 200, 321, 601] {
        let (whole, lower) = gram(order);
        let reduction = Reduction::new(lower, control);
        let sides = noise(order, 2 * shifts.len());
        let mut solved = sides.clone();
        reduction.rotation.apply_transpose(solved.as_mut(), control);
        reduction.band.solve(&shifts, solved.as_mut(), control);
        reduction.rotation.apply(solved.as_mut(), control);
        let traces = reduction.band.inverse_traces(&shifts, control);
        for (k, &shift) in shifts.iter().enumerate() {
            let inverse = shifted(&whole, shift).llt(Side::Lower).unwrap().inverse();
            let expected = &inverse * sides.subcols(2 * k, 2);
            assert_close(solved.subcols(2 * k, 2), expected.as_ref(), 1e-12);
            assert!((traces[k] / inverse.diagonal().column_vector().sum() - 1.0).abs() < 1e-12);
        }
        let least = whole.self_adjoint_eigenvalues(Side::Lower).unwrap()[0];
        assert!((0.5..2.0).contains(&(reduction.band.least_eigenvalue(control) / least)));
    }
}

#[test]
fn cholesky_solves_and_refuses_an_indefinite_matrix() {
    let control = &Control::default();
    for order in [1, 192, 193, 500] {
        let (whole, lower) = gram(order);
        assert!(Cholesky::new(-&lower, control).is_none());
        let (cholesky, reference) =
            (Cholesky::new(lower, control).unwrap(), whole.llt(Side::Lower).unwrap());
        let mut solved = noise(order, 2);
        cholesky.solve(solved.as_mut());
        assert_close(solved.as_ref(), reference.solve(noise(order, 2)).as_ref(), 1e-12);
        let trace = reference.inverse().diagonal().column_vector().sum();
        assert!(
            (cholesky.inverse_diagonal(control).iter().sum::<f64>() / trace - 1.0).abs() < 1e-12
        );
    }
}

#[test]
fn qr_keeps_what_is_left_of_a_nearly_dependent_column() {
    let control = &Control::default();
    for (nrows, ncols) in [(3, 7), (30, 30), (20_000, 51)] {
        let mut matrix = noise(nrows, ncols);
        for i in 0..nrows {
            matrix[(i, 1)] = matrix[(i, 0)] + 1e-12 * matrix[(i, 1)];
        }
        let qr = Qr::new(matrix.clone(), control);
        assert_close(qr.expand(qr.r.as_ref(), control).as_ref(), matrix.as_ref(), 5e-15);
        assert!((1e-14..1e-11).contains(&(qr.r[(1, 1)] / qr.r[(0, 0)]).abs()));
    }
}

fn reassembled(svd: &Svd) -> Mat<f64> {
    &svd.left * faer::ColRef::from_slice(&svd.values).as_diagonal() * svd.right.transpose()
}

#[test]
fn decompositions_do_not_depend_on_scale() {
    let control = &Control::default();
    for size in [1e-150, 1.0, 1e150] {
        let matrix = noise(150, 400) * size;
        assert_close(
            reassembled(&Svd::new(matrix.clone(), control).unwrap()).as_ref(),
            matrix.as_ref(),
            1e-13,
        );
        let (whole, lower) = gram(200);
        let (values, vectors) = eigen(lower * size, control).unwrap();
        let svd = Svd { left: vectors.clone(), values, right: vectors };
        assert_close(reassembled(&svd).as_ref(), (whole * size).as_ref(), 1e-13);
    }
}

#[test]
fn eigenvectors_are_orthonormal_and_rebuild_the_matrix() {
    for order in [1, 2, 3, 32, 33, 34, 130, 601] {
        let (whole, lower) = gram(order);
        let diagonal = Mat::from_fn(order, order, |i, j| if i == j { whole[(i, j)] } else { 0.0 });
        for (whole, lower) in [(whole, lower), (diagonal.clone(), diagonal)] {
            let (values, vectors) = eigen(lower, &Control::default()).unwrap();
            assert!(values.is_sorted());
            let overlaps = vectors.transpose() * &vectors;
            assert_close(overlaps.as_ref(), Mat::identity(order, order).as_ref(), 1e-14);
            let svd = Svd { left: vectors.clone(), values, right: vectors };
            assert_close(reassembled(&svd).as_ref(), whole.as_ref(), 1e-14);
        }
    }
}

#[test]
fn jacobi_keeps_every_column_to_its_own_precision() {
    for (nrows, ncols) in [(5, 5), (70, 90)] {
        let even = noise(nrows, ncols);
        let matrix =
            Mat::from_fn(nrows, ncols, |i, j| even[(i, j)] * 10f64.powi((j * 7 % 17) as i32));
        let rebuilt = reassembled(&graded_svd(matrix.as_ref(), &Control::default()).unwrap());
        (0..ncols).for_each(|j| assert_close(rebuilt.subcols(j, 1), matrix.subcols(j, 1), 1e-12));
    }
}

#[test]
fn cancelled_and_oversized_work_unwinds() {
    let halt = |job: fn()| *std::panic::catch_unwind(job).unwrap_err().downcast::<Halt>().unwrap();
    let cancelled = halt(|| {
        let control = Control::default();
        control.cancel();
        Reduction::new(gram(50).1, &control);
    });
    assert_eq!(cancelled, Halt::Cancelled);
    assert!(matches!(halt(|| drop(zeros(1 << 28, 1 << 28))), Halt::OutOfMemory { .. }));
}

#[test]
fn a_cholesky_factor_gives_the_inverse_and_multiplies_rows() {
    let (root, control) = (noise(450, 500), &Control::default());
    let matrix = &root * root.transpose();
    let cholesky = Cholesky::new(matrix.clone(), control).unwrap();
    let identity = Mat::<f64>::identity(450, 450);
    assert_close((&matrix * cholesky.inverse(control)).as_ref(), identity.as_ref(), 1e-11);
    let mut lower = Mat::zeros(450, 450);
    cholesky.multiply_rows(identity.as_ref(), lower.as_mut(), control);
    assert_close((&lower * lower.transpose()).as_ref(), matrix.as_ref(), 1e-14);
}

#[test]
fn shrinkages_have_a_low_rank_in_every_entry() {
    let (values, shifts) = (log_spaced(1e3, 1.0, 300), log_spaced(1e9, 1e-6, 100));
    let g = Mat::from_fn(300, 100, |j, k| shifts[k] / (values[j] + shifts[k]));
    let [left, right] = cross_approximation(g.as_ref(), 1e-10, 30).unwrap();
    let product = left * right;
    assert!((0..300).all(|j| (0..100).all(|k| (product[(j, k)] / g[(j, k)] - 1.0).abs() < 2e-10)));
    assert!(cross_approximation(g.as_ref(), 1e-10, 5).is_none());
}

#[test]
fn an_updated_factor_solves_the_matrix_that_is_left() {
    let (control, (whole, _)) = (&Control::default(), gram(150));
    let (mut factor, mut kept) = (UpdatableCholesky::default(), Vec::new());
    let block = |rows: &[usize], columns: &[usize]| {
        Mat::from_fn(rows.len(), columns.len(), |i, j| whole[(rows[i], columns[j])])
    };
    for (added, removed) in [(0..3, 1), (3..80, 0), (80..81, 78), (81..150, 40)] {
        // The last candidate repeats the first, and so is refused.
        let candidates: Vec<usize> = added.clone().chain([added.start]).collect();
        let taken =
            factor.append(block(&[&kept[..], &candidates].concat(), &candidates), false, control);
        assert_eq!(taken, (0..added.len()).collect::<Vec<_>>());
        kept.extend(added);
        kept.remove(removed);
        factor.remove(removed);
        let side = noise(kept.len(), 1);
        let mut solution = side.clone();
        factor.solve(solution.col_as_slice_mut(0));
        assert_close((block(&kept, &kept) * solution).as_ref(), side.as_ref(), 1e-12);
        let last = factor.times(&factor.transpose_times(&[(kept.len() - 1, 1.0)]));
        assert_close(as_column(&last), block(&kept, &kept[kept.len() - 1..]).as_ref(), 1e-12);
    }
}
