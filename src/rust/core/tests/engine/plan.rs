//! The plan's choices, which depend on sizes alone, and how it follows its routes.

use crate::support::Computed;
use exactridge_core::data::Data;
use exactridge_core::data::partition::Partition;
use exactridge_core::data::split::Groups;
use exactridge_core::data::storage::Storage;
use exactridge_core::data::storage::sparse::Sparse;
use exactridge_core::data::summary::Form;
use exactridge_core::design::model::Model;
use exactridge_core::error::Error;
use exactridge_core::family::Family;
use exactridge_core::family::binomial::Binomial;
use exactridge_core::family::gaussian::Gaussian;
use exactridge_core::family::rowwise::Rowwise;
use exactridge_core::penalty::path::Grid;
use exactridge_core::penalty::ridge::Ridge;
use exactridge_core::runtime::control::Control;
use exactridge_core::solve::attempt::{Attempt, Shortfall};
use exactridge_core::solve::plan::{Aim, Components, Goal, Method, Plan, RowSvd};
use exactridge_core::solve::problem::Problem;
use exactridge_core::validate::splits::k_fold::k_fold;
use faer::Mat;
use std::cell::RefCell;

const DEFAULT: Grid = Grid::Default { count: 100, min_ratio: None };

#[derive(Clone, Copy, Default)]
struct Shape {
    rows: usize,
    columns: usize,
    non_zeros: Option<usize>,
    has_unpenalised: bool,
    is_binomial: bool,
}

fn dense(rows: usize, columns: usize) -> Shape {
    Shape { rows, columns, ..Shape::default() }
}

fn sparse(rows: usize, columns: usize, non_zeros: usize) -> Shape {
    Shape { non_zeros: Some(non_zeros), ..dense(rows, columns) }
}

/// Calls `body` on a problem whose cells must not be read.
fn with_problem<T>(shape: Shape, body: impl FnOnce(&Problem<'_>) -> T) -> T {
    let unread =
        |ncols| Computed { shape: (shape.rows, ncols), entry: |_, _| panic!("a cell was read") };
    let (starts, values) = (vec![0; shape.columns + 1], vec![0.0; shape.non_zeros.unwrap_or(0)]);
    let sparse = Sparse { nrows: shape.rows, starts: &starts, rows: &[], values: &values };
    let (dense, y) = (unread(shape.columns), unread(1));
    let x: &dyn Storage = if shape.non_zeros.is_some() { &sparse } else { &dense };
    let data = Data::new(x, (!shape.is_binomial).then_some(&y as _), None);
    let zeros = Mat::zeros(shape.rows, 1);
    let family: Box<dyn Family> = match shape.is_binomial {
        true => Box::new(Rowwise::new(Binomial, zeros.as_ref(), zeros.as_ref())),
        false => Box::new(Gaussian::of_rows(&data)),
    };
    let mut factors = vec![1.0; shape.columns];
    factors[0] = f64::from(!shape.has_unpenalised);
    body(&Problem::new(Model::new(Ridge { factors }), family, Some(data), None).unwrap())
}

fn plan(shape: Shape, goal: Goal<'_>) -> Plan {
    with_problem(shape, |problem| Plan::new(problem, goal))
}

fn ten_fold(shape: Shape) -> Plan {
    with_problem(shape, |problem| {
        let labels: Vec<i32> = (0..shape.rows as i32).map(|row| row % 10 + 1).collect();
        let resamplings =
            &[k_fold(Groups::Rows(Partition::new(&labels, problem.data.as_ref().unwrap())))];
        Plan::new(problem, Goal::Splits { grid: &DEFAULT, resamplings })
    })
}

fn outline(plan: &Plan) -> Vec<&'static str> {
    let names = plan.routes.iter().map(|route| match route.method {
        Method::Krylov { .. } => "krylov",
        _ => route.tall_form.name(),
    });
    names.collect()
}

#[test]
fn dense_data_try_cross_products_and_then_a_factor() {
    assert_eq!(outline(&ten_fold(dense(100_000, 200))), ["cross", "factor"]);
    assert_eq!(outline(&ten_fold(dense(6000, 6000))), ["cross", "factor"]);
    assert_eq!(outline(&ten_fold(Shape { has_unpenalised: true, ..dense(1000, 20) })), ["factor"]);
}

#[test]
fn the_factorisation_follows_what_is_asked() {
    let aim = |goal: Goal<'_>| plan(dense(1000, 200), goal).routes[0].aim;
    assert_eq!(aim(Goal::Fit(&Grid::Given(vec![2.0]))), Aim::OnePenalty(2.0));
    assert_eq!(aim(Goal::Fit(&DEFAULT)), Aim::Path);
    assert_eq!(aim(Goal::Fit(&Grid::DegreesOfFreedom(vec![2.0]))), Aim::Spectrum);
    assert_eq!([aim(Goal::LeaveOneOut(&DEFAULT)), aim(Goal::Inference)], [Aim::Spectrum; 2]);
    let small = plan(dense(100, 20), Goal::Inference).routes[0];
    assert_eq!((small.tall_form, small.row_svd), (Form::Factor, RowSvd::Always));
}

#[test]
fn large_data_iterate_where_that_is_cheaper() {
    assert_eq!(outline(&ten_fold(sparse(50_000, 20_000, 2_000_000))), ["krylov"]);
    assert_eq!(outline(&ten_fold(sparse(70_000, 4000, 300_000))), ["krylov", "cross", "factor"]);
    let few_columns = ten_fold(sparse(100_000, 1000, 1_000_000));
    assert_eq!(outline(&few_columns), ["cross", "krylov", "cross", "factor"]);
    assert_eq!(few_columns.routes[0].row_svd, RowSvd::Never);
    let one_penalty = plan(dense(6000, 6000), Goal::Fit(&Grid::Given(vec![1.0])));
    assert_eq!(outline(&one_penalty), ["krylov", "cross", "factor"]);
}

#[test]
fn large_dense_splits_are_projected_unless_they_are_tall() {
    let is_tried = |shape| ten_fold(shape).routes[0].projection.is_some();
    assert!(
        [(500, 20_000), (1500, 5000), (2000, 2000), (3000, 1000)]
            .iter()
            .all(|&(n, p)| is_tried(dense(n, p)))
    );
    assert!(
        ![(150, 100), (100_000, 200), (100, 100_000)].iter().any(|&(n, p)| is_tried(dense(n, p)))
    );
    assert!(!is_tried(sparse(500, 20_000, 100_000)));
    assert!(!is_tried(Shape { is_binomial: true, ..dense(500, 20_000) }));
}

#[test]
fn a_likelihood_takes_principal_components_where_it_is_wide() {
    let method = |rows, columns| {
        ten_fold(Shape { is_binomial: true, ..dense(rows, columns) }).routes[0].method
    };
    assert_eq!(method(300, 10_000), Method::Newton(Components::Always));
    assert_eq!(method(50_000, 100), Method::Newton(Components::IfNeeded { are_expensive: false }));
    assert_eq!(method(5000, 500), Method::Newton(Components::IfNeeded { are_expensive: true }));
    assert_eq!(method(1500, 1500), Method::Newton(Components::IfNeeded { are_expensive: true }));
    assert_eq!(method(5000, 5000), Method::Newton(Components::Never));
}

#[test]
fn a_path_on_thin_sparse_data_takes_no_components_unless_for_leave_one_out() {
    let shape = Shape { is_binomial: true, ..sparse(1500, 1500, 30_000) };
    let method = |goal| plan(shape, goal).routes[0].method;
    assert_eq!(method(Goal::Fit(&DEFAULT)), Method::Newton(Components::Never));
    assert_eq!(method(Goal::LeaveOneOut(&DEFAULT)), Method::Newton(Components::Always));
}

#[test]
fn the_estimated_work_grows_with_the_splits_and_the_rows() {
    let work = |plan: Plan| plan.routes[0].work.unwrap();
    assert!(
        work(ten_fold(dense(100, 5000))) > 10.0 * work(plan(dense(100, 5000), Goal::Fit(&DEFAULT)))
    );
    let ratio = work(ten_fold(dense(1_000_000, 50))) / work(ten_fold(dense(100_000, 50)));
    assert!((9.0..10.0).contains(&ratio));
    assert_eq!(ten_fold(dense(2000, 2000)).routes[0].work, None);
}

#[test]
fn a_shortfall_leads_to_the_next_route_and_a_failure_ends_the_job() {
    with_problem(sparse(100_000, 1000, 1_000_000), |problem| {
        let (plan, control) = (Plan::new(problem, Goal::Fit(&DEFAULT)), &Control::default());
        let taken = RefCell::new(Vec::new());
        let outcome = plan.run(problem, control, |job| -> Attempt<()> {
            taken.borrow_mut().push(job.route);
            Err(match job.route.method {
                Method::Krylov { .. } => Shortfall::Unconverged { lambda: 1.0 }.into(),
                _ => Shortfall::IllConditioned.into(),
            })
        });
        assert_eq!((outcome, taken.take()), (Err(Error::NeedsRows), plan.routes.clone()));
        let outcome = plan.run(problem, control, |job| -> Attempt<()> {
            taken.borrow_mut().push(job.route);
            Err(Error::NothingToScore.into())
        });
        assert_eq!((outcome, taken.take().len()), (Err(Error::NothingToScore), 1));
    });
}

#[test]
fn with_no_fallback_only_a_default_path_is_shortened() {
    with_problem(sparse(50_000, 20_000, 2_000_000), |problem| {
        let least_lambda = |goal: Goal<'_>| {
            Plan::new(problem, goal).run(problem, &Control::default(), |job| {
                match job.least_lambda {
                    least if least > 10.0 => Ok(least),
                    _ => Err(Shortfall::Unconverged { lambda: 1.0 }.into()),
                }
            })
        };
        assert_eq!(least_lambda(Goal::Fit(&DEFAULT)), Ok(27.0));
        assert_eq!(
            least_lambda(Goal::Fit(&Grid::Given(vec![1.0]))),
            Err(Error::Unconverged { lambda: 1.0 })
        );
        assert_eq!(least_lambda(Goal::LeaveOneOut(&DEFAULT)), Err(Error::TooLargeToDecompose));
    });
}
