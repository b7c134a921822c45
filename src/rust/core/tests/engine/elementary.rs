//! The vectorisable `exp` and `ln` agree with the standard library's.

use exactridge_core::linalg::elementary::{exp, ln, ln_1p};

#[test]
fn each_is_within_a_few_ulps() {
    let assert_close = |actual: f64, expected: f64| {
        assert!((actual - expected).abs() <= 4.0 * f64::EPSILON * expected.abs(), "{expected:e}");
    };
    for x in (-70_000..70_000).map(|k| f64::from(k) * 0.009_999_7) {
        assert_close(exp(x), x.exp());
        assert_close(ln(x.exp()), x.exp().ln());
        assert_close(ln_1p((-x.abs()).exp()), (-x.abs()).exp().ln_1p());
    }
}
