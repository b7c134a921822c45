//! Slice kernels that the compiler vectorises for the instruction set found at run time.
//!
//! Sums run in a fixed number of lanes, so every instruction set rounds alike.

/// Numbers processed side by side: one AVX-512 register.
pub const LANES: usize = 8;

/// Runs `kernel` compiled for this processor. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// `Σ term(aᵢ, bᵢ)`. Call it inside [`vectorised`].
#[inline(always)]
pub fn sum_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<{ 2 * LANES }>();
    let (b_chunks, b_rest) = b[..a.len()].as_chunks::<{ 2 * LANES }>();
    let mut sums = [0.0; 2 * LANES];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..2 * LANES {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    // Without the barrier the optimiser narrows the loop above to suit the sum below.
    let sums = std::hint::black_box(sums);
    let halves: [f64; LANES] = std::array::from_fn(|lane| sums[lane] + sums[lane + LANES]);
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b)).sum();
    halves.iter().sum::<f64>() + rest
}

/// `a'b`. Call it inside [`vectorised`].
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    sum_pairs(a, b, |a, b| a * b)
}

/// `target += factor · source`. Call it inside [`vectorised`].
#[inline(always)]
pub fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

/// The least and greatest of one or more values.
#[pulp::with_simd(extremes = pulp::Arch::new())]
#[inline(always)]
pub fn extremes_with<S: pulp::Simd>(simd: S, values: &[f64]) -> (f64, f64) {
    let (vectors, rest) = S::as_simd_f64s(values);
    let (mut low, mut high) = (simd.splat_f64s(values[0]), simd.splat_f64s(values[0]));
    for &vector in vectors {
        (low, high) = (simd.min_f64s(low, vector), simd.max_f64s(high, vector));
    }
    let start = (simd.reduce_min_f64s(low), simd.reduce_max_f64s(high));
    rest.iter().fold(start, |(low, high), &value| (low.min(value), high.max(value)))
}

/// `a + b` as its rounded value and the error of that rounding.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}
