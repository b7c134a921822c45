//! `exp` and `ln` without branches or tables, so that loops over them vectorise. With the standard
//! library's, cross-validating a binomial model takes 40% longer, and a Cox model 20%.
//!
//! They avoid `mul_add`, which is a slow library call on a processor without fused multiply-add.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

/// Within this, `eˣ` is a normal double.
pub const MAX_EXPONENT: f64 = 700.0;
/// Adding this rounds a number to an integer, which lands in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// `ln 2` in two parts. The first has so few bits that its product with an exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xfff);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;

/// `eˣ` to two ulps, with `x` held within the range of normal results.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = x.clamp(-MAX_EXPONENT, MAX_EXPONENT);
    let rounded = x * LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let rest = (x - power * LN_2_HIGH) - power * LN_2_LOW;
    // Taylor's series to degree 12, for |rest| ≤ ln(2)/2.
    const COEFFICIENTS: [f64; 13] = {
        let (mut values, mut k) = ([1.0; 13], 2);
        while k < 13 {
            values[k] = values[k - 1] / k as f64;
            k += 1;
        }
        values
    };
    polynomial(&COEFFICIENTS, rest) * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// `ln(1 + x)` for `−1/2 ≤ x ≤ 1`, as `2 artanh(x/(2 + x))`.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let ratio = x / (2.0 + x);
    let coefficients: [f64; 15] = std::array::from_fn(|k| 2.0 / (2 * k + 1) as f64);
    ratio * polynomial(&coefficients, ratio * ratio)
}

/// `ln x` for a positive normal `x`.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let exponent = (x * SQRT_2).to_bits() >> 52;
    let mantissa =
        f64::from_bits(x.to_bits().wrapping_sub(exponent << 52).wrapping_add(1023 << 52));
    let power = f64::from_bits(ROUNDER.to_bits() + exponent) - (ROUNDER + 1023.0);
    power * LN_2 + ln_1p(mantissa - 1.0)
}

/// Horner's rule on the odd and the even terms side by side, which halves its chain of waits.
#[inline(always)]
fn polynomial<const TERMS: usize>(coefficients: &[f64; TERMS], x: f64) -> f64 {
    const { assert!(TERMS % 2 == 1) };
    let (square, mut odd, mut even) = (x * x, coefficients[TERMS - 2], coefficients[TERMS - 1]);
    for k in (1..TERMS / 2).rev() {
        odd = odd * square + coefficients[2 * k - 1];
        even = even * square + coefficients[2 * k];
    }
    coefficients[0] + (odd * x + even * square)
}
