//! The search finds the least loss, wherever it is.

use exactridge_core::penalty::path::{Path, PathEnd, log_spaced};
use exactridge_core::solve::attempt::{Attempt, Shortfall};
use exactridge_core::solve::solver::{Effort, Stages};
use exactridge_core::validate::curve::Score;
use exactridge_core::validate::search::{Limit, ScoredPath, Search};

/// Searches from a path that ends at 1e-6, with a solver that fails below `solvable`.
fn search(loss: impl Fn(f64) -> f64, end: PathEnd, solvable: f64) -> ScoredPath {
    let path = Path { lambdas: log_spaced(1e6, 1e-6, 30), end };
    let effort = Effort { tolerance: 1e-8, first_batch: 30, ..Effort::CHEAP };
    let search = Search { effort, noise: 1e-26, is_discrete: false };
    let score = |&lambda: &f64| -> Attempt<Score> {
        let score = Score { mean: loss(lambda), error: f64::NAN };
        if lambda < solvable { Err(Shortfall::Unconverged { lambda }.into()) } else { Ok(score) }
    };
    let scored = search.run(&path, |batch| batch.iter().map(score).collect()).unwrap();
    let lambdas = &scored.path.lambdas;
    assert!(lambdas.is_sorted_by(|a, b| a > b));
    assert!(lambdas.iter().filter(|lambda| (1e-6..=1e6).contains(*lambda)).count() <= 31);
    scored
}

/// The best penalty and its loss.
fn best(scored: &ScoredPath) -> (f64, f64) {
    let losses = scored.scores.iter().map(|score| score.mean);
    scored.path.lambdas.iter().copied().zip(losses).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

fn minimise(loss: impl Fn(f64) -> f64) -> (f64, f64) {
    best(&search(loss, PathEnd::Complete, 0.0))
}

fn dip(lambda: f64, at: f64) -> f64 {
    (-(lambda / at).ln().powi(2)).exp()
}

#[test]
fn the_deeper_of_two_minima_wins_though_the_path_prefers_the_other() {
    let on_path = log_spaced(1e6, 1e-6, 30)[5];
    let (lambda, _) = minimise(|lambda| 2.0 - 0.95 * dip(lambda, on_path) - dip(lambda, 1.0));
    assert!(lambda.ln().abs() < 1e-3);
}

#[test]
fn limits_are_followed_past_both_ends() {
    assert!(minimise(|lambda| 1e-9 + lambda / (1.0 + lambda)).1 < 1.001e-9);
    assert!(minimise(|lambda| 1e-9 + 1.0 / (1.0 + lambda)).1 < 1.001e-9);
}

#[test]
fn a_minimum_below_the_path_is_no_limit() {
    let scored = search(|lambda| 1.0 + (lambda / 1e-9).ln().powi(2), PathEnd::Complete, 0.0);
    assert!((best(&scored).0 / 1e-9).ln().abs() < 1e-3);
    assert!(scored.path.last() < 1e-9);
    assert_eq!((scored.limits[0], scored.path.end), (None, PathEnd::Complete));
}

#[test]
fn a_path_that_was_cut_short_goes_on_past_a_plateau_but_not_past_a_rise() {
    let plateau = |lambda: f64| 1.0 + lambda / (1.0 + lambda) - 0.5 * dip(lambda, 1e-12);
    assert!(best(&search(plateau, PathEnd::Budget, 1e-20)).1 < 0.5001);
    let risen = search(|lambda| 2.0 - dip(lambda, 1.0), PathEnd::Budget, 0.0);
    assert_eq!((risen.path.last(), risen.path.end), (1e-6, PathEnd::Budget));
}

#[test]
fn a_failure_below_the_path_ends_the_search_and_is_reported() {
    let scored = search(|lambda| lambda.powf(0.1), PathEnd::Complete, 1e-11);
    assert!((1e-11..1e-9).contains(&scored.path.last()));
    assert_eq!((scored.limits[0], scored.path.end), (Some(Limit::Smallest), PathEnd::Budget));
}

#[test]
fn a_wild_loss_at_small_penalties_does_not_pass_the_others_off_as_rounding() {
    let (lambda, _) = minimise(|lambda| 2.0 - dip(lambda, 1e3) + lambda.powi(-10));
    assert!((lambda / 1e3).ln().abs() < 1e-3);
}

#[test]
fn an_overfitted_path_goes_on_until_the_rise_exceeds_the_possible_fall() {
    let two_dips = |lambda: f64| 2.0 - 0.1 * dip(lambda, 1.0) - dip(lambda, 1e-11);
    let ended = |possible_fall| search(two_dips, PathEnd::Overfitted { possible_fall }, 1e-14);
    assert_eq!(ended(0.01).path.last(), 1e-6);
    assert!(best(&ended(0.5)).1 < 1.0001);
}

#[test]
fn an_overfitted_path_that_never_rises_enough_is_reported_as_cut_short() {
    let path = Path {
        lambdas: log_spaced(1e6, 1e-6, 30),
        end: PathEnd::Overfitted { possible_fall: 0.5 },
    };
    let search = Search {
        effort: Effort { floor: 1e-8, ..Effort::ITERATIVE },
        noise: 0.0,
        is_discrete: false,
    };
    let score = |&lambda: &f64| Score { mean: 2.0 - 0.1 * dip(lambda, 1.0), error: f64::NAN };
    let scored = search.run(&path, |batch| Ok(batch.iter().map(score).collect())).unwrap();
    assert_eq!((scored.path.last(), scored.path.end), (1e-8, PathEnd::Budget));
}

#[test]
fn a_step_function_is_followed_while_it_improves() {
    let path =
        Path { lambdas: log_spaced(1e6, 1.0, 30), end: PathEnd::Overfitted { possible_fall: 0.0 } };
    let search = Search {
        effort: Effort { first_batch: 2, ..Effort::ITERATIVE },
        noise: 0.0,
        is_discrete: true,
    };
    let score =
        |&lambda: &f64| Score { mean: 10.0 + lambda.log10().ceil().max(-3.0), error: f64::NAN };
    let scored = search.run(&path, |batch| Ok(batch.iter().map(score).collect())).unwrap();
    assert_eq!((best(&scored).1, scored.path.end), (7.0, PathEnd::Budget));
    assert!((1e-5..1e-4).contains(&scored.path.last()));
}

#[test]
fn a_staged_search_ends_after_a_clear_rise_but_not_on_a_plateau() {
    let run = |loss: fn(f64) -> f64| {
        let effort = Effort { stages: Some(Stages { size: 4, reach: 3.0 }), ..Effort::ITERATIVE };
        let path = Path { lambdas: log_spaced(1.0, 1e-4, 100), end: PathEnd::Complete };
        let score = |&lambda: &f64| Ok(Score { mean: loss(lambda), error: 0.01 });
        Search { effort, noise: 0.0, is_discrete: false }
            .run(&path, |batch| batch.iter().map(score).collect())
            .unwrap()
    };
    let risen = run(|lambda| 1.0 + (10.0 * lambda).ln().powi(2));
    assert_eq!(risen.path.end, PathEnd::Budget);
    assert!((0.1 / 5.0..0.1 / 2.9).contains(&risen.path.last()));
    let late = run(|lambda| if lambda > 1e-3 { 1.0 + lambda } else { 0.5 + 500.0 * lambda });
    assert!(best(&late).1 < 0.501);
}

#[test]
fn a_plateau_is_left_at_its_floor_unless_the_loss_falls() {
    let run = |loss: fn(f64) -> f64| {
        let effort = Effort { plateau_floor: 1e-2, ..Effort::CHEAP };
        let path = Path {
            lambdas: log_spaced(1e4, 1.0, 100),
            end: PathEnd::Overfitted { possible_fall: 0.0 },
        };
        let score = |&lambda: &f64| Ok(Score { mean: loss(lambda), error: 0.01 });
        Search { effort, noise: 0.0, is_discrete: false }
            .run(&path, |batch| batch.iter().map(score).collect())
            .unwrap()
            .path
    };
    let level = run(|lambda| 1.0 + 0.005 * ((lambda - 10.0) / (lambda + 10.0)).powi(2));
    assert_eq!((level.last(), level.end), (1e-2, PathEnd::Budget));
    assert!(run(|lambda| 1.0 + (1e3 * lambda).ln().powi(2)).last() < 1e-3);
}
