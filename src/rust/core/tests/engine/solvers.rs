//! Each solver, on each storage, against a plain reference.

use crate::support::{Case, as_column, assert_close, stacked};
use exactridge_core::data::moments::Moments;
use exactridge_core::design::model::Model;
use exactridge_core::error::Error;
use exactridge_core::family::binomial::Binomial;
use exactridge_core::family::measure::{Measure, TestSet};
use exactridge_core::family::poisson::Poisson;
use exactridge_core::family::rowwise::{Likelihood, Rowwise};
use exactridge_core::penalty::path::Grid;
use exactridge_core::penalty::{Penalty, Role};
use exactridge_core::runtime::control::Control;
use exactridge_core::solve::fit;
use exactridge_core::solve::problem::{Forced, Problem};
use exactridge_core::solve::solver::Fit;
use faer::linalg::solvers::Solve;
use faer::{ColRef, Mat};

const LAMBDAS: [f64; 3] = [300.0, 10.0, 0.5];

fn fitted(problem: &Problem<'_>, lambdas: &[f64]) -> Fit {
    fit(problem, &Grid::Given(lambdas.to_vec()), &Control::default()).unwrap()
}

#[track_caller]
fn assert_ridge(case: &Case, fit: &Fit, tolerance: f64) {
    let found = stacked(fit.coefficients.as_ref().unwrap());
    for (k, &lambda) in fit.lambdas.iter().enumerate() {
        assert_close(
            found.subcols(2 * k, 2),
            case.plain_ridge(&case.weights, lambda).as_ref(),
            tolerance,
        );
    }
}

#[test]
fn every_route_of_least_squares_equals_plain_ridge() {
    for (case, form) in [(Case::new(200, 12), "cross"), (Case::new(40, 90), "diagonal")] {
        let factor = if form == "cross" { "factor" } else { form };
        let routes: [(_, &[f64], [&str; 2]); 6] = [
            (None, &LAMBDAS, [form, "band"]),
            (None, &LAMBDAS[2..], [form, "cholesky"]),
            (Some(Forced::Factor), &LAMBDAS, [factor, "band"]),
            (Some(Forced::Eigen), &LAMBDAS, [form, "eigen"]),
            (Some(Forced::Svd), &LAMBDAS, [factor, "svd"]),
            (Some(Forced::Iterative), &LAMBDAS, ["diagonal", "krylov"]),
        ];
        let y = case.responses();
        for (x, (forced, lambdas, route)) in
            case.storages().iter().flat_map(|x| routes.map(|route| (x, route)))
        {
            let fit = fitted(&case.least_squares(x.as_ref(), &y, forced), lambdas);
            assert_eq!(fit.route, route);
            assert_ridge(&case, &fit, 1e-8);
        }
    }
}

#[test]
fn gaussian_is_also_a_family_for_newtons_method() {
    for (case, columns) in [(Case::new(200, 12), "columns"), (Case::new(40, 90), "components")] {
        let y = case.responses();
        for x in case.storages() {
            let [direct, newton] = [None, Some(Forced::Newton)]
                .map(|forced| fitted(&case.least_squares(x.as_ref(), &y, forced), &LAMBDAS));
            assert_eq!(newton.route, ["newton", columns, "full hessian"]);
            assert_ridge(&case, &newton, 1e-6);
            assert_close(as_column(&newton.explained), as_column(&direct.explained), 1e-6);
        }
    }
}

#[test]
fn unpenalised_columns_by_every_method() {
    for mut case in [Case::new(200, 12), Case::new(40, 90)] {
        (case.factors[0], case.factors[5]) = (0.0, 0.0);
        let y = case.responses();
        let methods = [(None, 1e-8), (Some(Forced::Iterative), 1e-8), (Some(Forced::Newton), 1e-6)];
        for (x, (forced, tolerance)) in
            case.storages().iter().flat_map(|x| methods.map(|method| (x, method)))
        {
            assert_ridge(
                &case,
                &fitted(&case.least_squares(x.as_ref(), &y, forced), &LAMBDAS),
                tolerance,
            );
        }
    }
}

#[test]
fn cross_products_that_fall_short_give_way_to_a_factor_or_to_an_error() {
    let mut case = Case::new(2000, 6);
    case.x = Mat::from_fn(2000, 6, |i, j| case.x[(i, 0)] + 1e-7 * case.x[(i, j)]);
    let (x, y) = (case.dense(), case.responses());
    let problem = case.least_squares(&x, &y, None);
    let [easy, hard] = [1.0, 1e-12].map(|lambda| fitted(&problem, &[lambda]));
    assert_eq!([&easy.route[..], &hard.route[..]], [["cross", "cholesky"], ["factor", "svd"]]);
    // The reference itself loses seven digits.
    assert_ridge(&case, &hard, 1e-7);

    let alone = Problem::new(case.model(), problem.family, None, Some(easy.summary)).unwrap();
    assert_eq!(
        fit(&alone, &Grid::Given(vec![1e-12]), &Control::default()).err(),
        Some(Error::NeedsRows)
    );
}

#[test]
fn extreme_columns_are_read_in_other_units() {
    let (case, mut extreme) = (Case::new(200, 3), Case::new(200, 3));
    let sizes = [1.0, 1e200, 1.0, 1e-200];
    extreme.x = &case.x * ColRef::from_slice(&sizes[1..]).as_diagonal();
    let (x, y) = (extreme.dense(), extreme.responses());
    let found =
        stacked(&fitted(&extreme.least_squares(&x, &y, None), &[2.0]).coefficients.unwrap());
    let found = ColRef::from_slice(&sizes).as_diagonal() * found;
    assert_close(found.as_ref(), case.plain_ridge(&case.weights, 2.0).as_ref(), 1e-12);
}

/// A penalty that the engine does not know: the later a column, the more it is charged.
struct Rising(usize);

impl Penalty for Rising {
    fn predictors(&self) -> usize {
        self.0
    }

    fn role(&self, predictor: usize) -> Role {
        if predictor == 0 {
            Role::Unpenalised
        } else {
            Role::Penalised { factor: predictor as f64 }
        }
    }
}

#[test]
fn a_new_penalty_needs_only_its_trait() {
    let mut case = Case::new(100, 8);
    case.factors = (0..8).map(f64::from).collect();
    let (x, y) = (case.dense(), case.responses());
    let mut problem = case.least_squares(&x, &y, None);
    problem.model = Model::new(Rising(8));
    assert_ridge(&case, &fitted(&problem, &LAMBDAS), 1e-8);
}

/// A family that the engine does not know: exponential waiting times, with a log link.
#[derive(Clone, Copy)]
struct Exponential;

impl Likelihood for Exponential {
    fn derivatives(&self, y: f64, eta: f64) -> [f64; 3] {
        let ratio = y * (-eta).exp();
        [eta + ratio, 1.0 - ratio, ratio]
    }

    fn saturated(&self, y: f64) -> f64 {
        y.ln() + 1.0
    }

    fn shares(&self, _y: f64) -> [f64; 2] {
        [0.0; 2]
    }

    fn score(&self, _: Measure, y: &[f64], eta: &[f64], test: TestSet<'_>) -> Option<Moments> {
        test.by_row(|i| 2.0 * (self.derivatives(y[i], eta[i])[0] - self.saturated(y[i])))
    }
}

/// Undamped Newton steps from zero, given each row's first and second derivative.
fn plain_newton(
    case: &Case,
    y: &[f64],
    lambda: f64,
    derivatives: fn(f64, f64) -> [f64; 2],
) -> Mat<f64> {
    let (x, penalties) = (case.with_ones(), case.penalties(&case.weights));
    let penalty =
        Mat::from_fn(x.ncols(), x.ncols(), |i, j| f64::from(i == j) * lambda * penalties[j]);
    (0..40).fold(Mat::zeros(x.ncols(), 1), |b, _| {
        let eta = &x * &b;
        let [first, second] = [0, 1].map(|order| -> Vec<f64> {
            (0..y.len()).map(|i| case.weights[i] * derivatives(y[i], eta[(i, 0)])[order]).collect()
        });
        let hessian = x.transpose() * ColRef::from_slice(&second).as_diagonal() * &x + &penalty;
        &b - hessian.partial_piv_lu().solve(x.transpose() * as_column(&first) + &penalty * &b)
    })
}

fn assert_likelihood<L: Likelihood>(
    likelihood: fn() -> L,
    response: fn(f64) -> f64,
    derivatives: fn(f64, f64) -> [f64; 2],
) {
    for (case, columns) in [(Case::new(200, 12), "columns"), (Case::new(40, 90), "components")] {
        let centre = case.y.col(0).sum() / case.y.nrows() as f64;
        let y: Vec<f64> = case.y.col(0).iter().map(|y| response(y - centre)).collect();
        let used: Vec<f64> = case.used_rows().iter().map(|&i| y[i]).collect();
        let routes = [
            (None, [columns, "full hessian"]),
            (Some(Forced::Iterative), ["columns", "diagonal hessian"]),
        ];
        for (x, (forced, route)) in
            case.storages().iter().flat_map(|x| routes.map(|route| (x, route)))
        {
            let family =
                Rowwise::new(likelihood(), as_column(&used), Mat::zeros(used.len(), 1).as_ref());
            let mut problem = case.likelihood(x.as_ref(), family);
            problem.forced = forced;
            let fit = fitted(&problem, &LAMBDAS);
            assert_eq!(fit.route[1..], route);
            let found = stacked(&fit.coefficients.unwrap());
            for (k, lambda) in LAMBDAS.into_iter().enumerate() {
                assert_close(
                    found.subcols(k, 1),
                    plain_newton(&case, &y, lambda, derivatives).as_ref(),
                    1e-6,
                );
            }
        }
    }
}

#[test]
fn likelihoods_equal_plain_newton() {
    assert_likelihood(
        || Binomial,
        |y| f64::from(y > 0.0),
        |y, eta| {
            let p = (1.0 + (-eta).exp()).recip();
            [p - y, p * (1.0 - p)]
        },
    );
    assert_likelihood(|| Poisson, |y| y.abs().floor(), |y, eta| [eta.exp() - y, eta.exp()]);
}

#[test]
fn a_new_family_needs_only_its_trait() {
    assert_likelihood(
        || Exponential,
        |y| 1.0 + y.abs(),
        |y, eta| [1.0 - y / eta.exp(), y / eta.exp()],
    );
}
