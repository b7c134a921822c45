//! Every design's products, in every storage, against those of the matrix that it stands for.

use crate::support::{Case, as_column, assert_close, noise};
use exactridge_core::data::summary::Form;
use exactridge_core::data::summary::pass::summarise;
use exactridge_core::data::{Data, RowList};
use exactridge_core::design::basis::Basis;
use exactridge_core::design::predict::predict;
use exactridge_core::design::regression::Regression;
use exactridge_core::design::rounded::Rounded;
use exactridge_core::design::sample::Sample;
use exactridge_core::design::scaling::Scaling;
use exactridge_core::design::views::{RowMajor, Selection};
use exactridge_core::design::{Design, in_memory, of_rows};
use exactridge_core::runtime::control::Control;
use faer::linalg::solvers::SolveLstsq;
use faer::{ColRef, Mat, MatMut, MatRef};

const TOLERANCE: f64 = 1e-13;
/// On both sides of the blocks' sizes.
const SHAPES: [(usize, usize); 3] = [(30, 4), (2600, 40), (70, 1100)];

fn lower(matrix: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| if i >= j { matrix[(i, j)] } else { 0.0 })
}

fn assert_products(design: &dyn Design, z: MatRef<'_, f64>) {
    let (control, (nrows, ncols)) = (&Control::default(), z.shape());
    assert_close(design.block(3..nrows, 1..ncols, control).as_ref(), z.get(3.., 1..), TOLERANCE);
    let weights: Vec<f64> = (0..nrows).map(|i| (i % 4) as f64).collect();
    let gram = z.transpose() * ColRef::from_slice(&weights).as_diagonal() * z;
    assert_close(
        design.gram(Some(&weights), control).as_ref(),
        lower(gram.as_ref()).as_ref(),
        TOLERANCE,
    );
    assert_close(
        design.gram_columns(Some(&weights), &[1], control).as_ref(),
        gram.subcols(1, 1),
        TOLERANCE,
    );
    let diagonal = gram.diagonal().column_vector().as_mat();
    assert_close(as_column(&design.gram_diagonal(&weights, control)), diagonal, TOLERANCE);
    let kernel = lower((z * z.transpose()).as_ref());
    assert_close(design.kernel(None, control).as_ref(), kernel.as_ref(), TOLERANCE);
    let v = noise(ncols, 1);
    let image = design.gram_times(Some(&weights), v.col_as_slice(0), control);
    assert_close(as_column(&image), (&gram * &v).as_ref(), TOLERANCE);
    for sides in [1, 5, 27] {
        let (a, b) = (noise(nrows, sides), noise(ncols, sides));
        assert_close(design.times(b.as_ref(), control).as_ref(), (z * &b).as_ref(), TOLERANCE);
        let expected = z.transpose() * &a;
        assert_close(
            design.transpose_times(a.as_ref(), control).as_ref(),
            expected.as_ref(),
            TOLERANCE,
        );
        let squared_error = |first: usize, mut eta: MatMut<'_, f64>| {
            eta -= a.subrows(first, eta.as_ref().nrows());
            vec![eta.squared_norm_l2() / 2.0]
        };
        let (found, errors) =
            (design.loss_and_gradient(b.as_ref(), 100, &squared_error, control), z * &b - &a);
        assert_close(
            as_column(&found.losses),
            as_column(&[errors.squared_norm_l2() / 2.0]),
            TOLERANCE,
        );
        assert_close(found.gradient.as_ref(), (z.transpose() * errors).as_ref(), TOLERANCE);
    }
}

fn scaling_of(case: &Case, data: &Data<'_>) -> Scaling {
    let summary = summarise(data, &data.rows, Form::Diagonal, &Control::default());
    Scaling::new(&case.model(), &summary, &summary.moments).unwrap()
}

/// The penalised columns, centred and scaled.
fn standardised(case: &Case, scaling: &Scaling, rows: &[u32]) -> Mat<f64> {
    Mat::from_fn(rows.len(), scaling.penalised.len(), |i, j| {
        let column = scaling.penalised[j];
        (case.x[(rows[i] as usize, column.index)] - column.centre.value()) * column.factor
    })
}

#[test]
fn standardised_columns_in_every_storage() {
    let control = &Control::default();
    for case in SHAPES.map(|(nrows, ncols)| Case::new(nrows, ncols)) {
        for x in case.storages() {
            let data = Data::new(x.as_ref(), None, Some(&case.weights));
            let scaling = scaling_of(&case, &data);
            let some = RowList::new(data.rows.iter().copied().filter(|row| row % 5 != 1).collect());
            let design = of_rows(&data, some.clone(), scaling.penalised.clone(), control);
            assert_products(design.as_ref(), standardised(&case, &scaling, &some).as_ref());

            let z = standardised(&case, &scaling, &data.rows);
            let with_ones =
                Mat::from_fn(
                    z.nrows(),
                    1 + z.ncols(),
                    |i, j| if j == 0 { 1.0 } else { z[(i, j - 1)] },
                );
            assert_products(
                in_memory(&data, 1, scaling.penalised, control).as_ref(),
                with_ones.as_ref(),
            );
        }
    }
}

#[test]
fn weighted_columns_without_the_unpenalised_ones() {
    let control = &Control::default();
    for mut case in SHAPES.map(|(nrows, ncols)| Case::new(nrows, ncols)) {
        case.factors[1] = 0.0;
        let y = case.responses();
        for x in case.storages() {
            let data = Data::new(x.as_ref(), Some(&y), Some(&case.weights));
            let scaling = scaling_of(&case, &data);
            let roots: Vec<f64> = data.rows.iter().map(|&row| data.weight(row).sqrt()).collect();
            let weigh = |rows: Mat<f64>| ColRef::from_slice(&roots).as_diagonal() * rows;
            let z = weigh(standardised(&case, &scaling, &data.rows));
            let free = weigh(Mat::from_fn(z.nrows(), 2, |i, j| {
                [1.0, case.x[(data.rows[i] as usize, 1)]][j]
            }));
            let z = &z - &free * free.qr().solve_lstsq(&z);

            let sample = Sample::weighted(&data, &data.rows, &scaling, control);
            let basis = Basis::new(scaling, Some(&sample), true, data.rows.len(), control).unwrap();
            let regression = Regression { basis: &basis, sample: &sample, control };
            assert_products(&regression.z(), z.as_ref());
            let v = noise(z.ncols(), 1);
            let expected = z.transpose() * (&z * &v);
            assert_close(
                as_column(&regression.gram_times(v.col_as_slice(0))),
                expected.as_ref(),
                TOLERANCE,
            );
        }
    }
}

#[test]
fn predictions_from_every_storage() {
    let case = Case::new(1000, 300);
    for (x, models) in case.storages().iter().flat_map(|x| [(x, 1), (x, 7)]) {
        let (coefficients, mut out) = (noise(301, models), Mat::zeros(1000, models));
        let intercepts: Vec<f64> = coefficients.row(0).iter().copied().collect();
        predict(
            x.as_ref(),
            &intercepts,
            coefficients.get(1.., ..),
            out.as_mut(),
            &Control::default(),
        );
        assert_close(out.as_ref(), (case.with_ones() * coefficients).as_ref(), TOLERANCE);
    }
}

#[test]
fn selected_columns_in_either_layout() {
    let control = &Control::default();
    for (nrows, ncols) in SHAPES {
        let (matrix, columns): (_, Vec<usize>) =
            (noise(nrows, ncols), (0..ncols).step_by(2).collect());
        let z = Mat::from_fn(nrows, columns.len(), |i, j| matrix[(i, columns[j])]);
        let rows = RowMajor::new(&matrix, control);
        let (copy, a) =
            (RowMajor::select_columns(rows.as_matrix().unwrap(), &columns), noise(nrows, 11));
        assert_close(
            copy.times(z.get(..11, ..).transpose(), control).as_ref(),
            (&z * z.get(..11, ..).transpose()).as_ref(),
            TOLERANCE,
        );
        assert_close(
            copy.transpose_times(a.as_ref(), control).as_ref(),
            (z.transpose() * &a).as_ref(),
            TOLERANCE,
        );
        assert_products(&Selection { matrix: matrix.as_ref(), columns }, z.as_ref());
    }
}

#[test]
fn a_rounded_product_is_within_its_bound() {
    let (z, a) = (noise(70, 1100), noise(70, 3) * 1e60);
    let (exact, rounded) = (z.transpose() * &a, Rounded::new(z.as_ref()));
    let product = rounded.transpose_times(a.as_ref(), &Control::default());
    for k in 0..3 {
        for ((value, error), exact) in product.column(k).zip(exact.col_as_slice(k)) {
            assert!((value - exact).abs() <= error && error < 1e-3 * a.norm_max());
        }
    }
}
