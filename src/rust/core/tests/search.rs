//! The search finds the least loss, wherever it is.

use exactridge_core::path::log_spaced;
use exactridge_core::validation::curve::Score;
use exactridge_core::validation::search::Search;

/// The best penalty and its loss.
fn minimise(loss: impl Fn(f64) -> f64) -> (f64, f64) {
    let path = log_spaced(1e6, 1e-6, 30);
    let search = Search { tolerance: 1e-8, first_batch: 30, noise: 1e-26, reach: 0.0 };
    let score = |&lambda: &f64| Score { mean: loss(lambda), error: f64::NAN };
    let (lambdas, scores) =
        search.run(&path, |batch| Ok(batch.iter().map(score).collect())).unwrap();
    assert!(lambdas.len() <= 31 && lambdas.is_sorted_by(|a, b| a > b));
    lambdas
        .into_iter()
        .zip(scores.iter().map(|score| score.mean))
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap()
}

#[test]
fn the_deeper_of_two_minima_wins_though_the_path_prefers_the_other() {
    let on_path = log_spaced(1e6, 1e-6, 30)[5];
    let dip = |lambda: f64, at: f64| (-(lambda / at).ln().powi(2)).exp();
    let (lambda, _) = minimise(|lambda| 2.0 - 0.95 * dip(lambda, on_path) - dip(lambda, 1.0));
    assert!(lambda.ln().abs() < 1e-3);
}

#[test]
fn limits_are_followed_past_both_ends() {
    assert!(minimise(|lambda| 1e-9 + lambda / (1.0 + lambda)).1 < 1.001e-9);
    assert!(minimise(|lambda| 1e-9 + 1.0 / (1.0 + lambda)).1 < 1.001e-9);
}
