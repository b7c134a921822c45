//! `exp` and `ln` without branches or tables, so that loops over them vectorise.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

/// Adding this rounds a number to an integer, which lands in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// `ln 2 − LN_2`
const LN_2_ERROR: f64 = 2.319_046_813_846_299_6e-17;

/// `eˣ` to two ulps, with `x` held within the range of normal results.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let x = x.clamp(-700.0, 700.0);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let power = rounded - ROUNDER;
    let rest = power.mul_add(-LN_2_ERROR, power.mul_add(-LN_2, x));
    // Taylor's series to degree 12, for |rest| ≤ ln(2)/2.
    const COEFFICIENTS: [f64; 13] = {
        let (mut values, mut k) = ([1.0; 13], 2);
        while k < 13 {
            values[k] = values[k - 1] / k as f64;
            k += 1;
        }
        values
    };
    let mut sum = COEFFICIENTS[12];
    for k in (0..12).rev() {
        sum = sum.mul_add(rest, COEFFICIENTS[k]);
    }
    sum * f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52)
}

/// `ln(1 + x)` for `−1/2 ≤ x ≤ 1`, as `2 artanh(x/(2 + x))`.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    let ratio = x / (2.0 + x);
    let square = ratio * ratio;
    let mut sum = 0.0f64;
    for k in (0..15).rev() {
        sum = sum.mul_add(square, 2.0 / f64::from(2 * k + 1));
    }
    ratio * sum
}

/// `ln x` for a positive normal `x`.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let exponent = (x * SQRT_2).to_bits() >> 52;
    let mantissa =
        f64::from_bits(x.to_bits().wrapping_sub(exponent << 52).wrapping_add(1023 << 52));
    let power = f64::from_bits(ROUNDER.to_bits() + exponent) - (ROUNDER + 1023.0);
    power.mul_add(LN_2, ln_1p(mantissa - 1.0))
}
