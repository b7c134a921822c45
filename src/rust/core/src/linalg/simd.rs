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

/// Columns that share each reading of a vector. Where they are short, that is twice as fast as one at a time.
pub const PANEL: usize = 4;

/// `target += Σ factor · column`. Call it inside [`vectorised`].
#[inline(always)]
pub fn add_panel(target: &mut [f64], [a, b, c, d]: [f64; PANEL], columns: [&[f64]; PANEL]) {
    let [w, x, y, z] = columns.map(|column| &column[..target.len()]);
    for i in 0..target.len() {
        target[i] += (a * w[i] + b * x[i]) + (c * y[i] + d * z[i]);
    }
}

/// Each column's product with `vector`. Call it inside [`vectorised`].
#[inline(always)]
pub fn dot_panel(columns: [&[f64]; PANEL], vector: &[f64]) -> [f64; PANEL] {
    let ((chunks, rest), mut sums) =
        (vector.as_chunks::<{ LANES / 2 }>(), [[0.0; LANES / 2]; PANEL]);
    let parts = columns.map(|column| column[..vector.len()].as_chunks::<{ LANES / 2 }>());
    for (i, x) in chunks.iter().enumerate() {
        for k in 0..PANEL {
            sums[k] = std::array::from_fn(|lane| sums[k][lane] + parts[k].0[i][lane] * x[lane]);
        }
    }
    // As in `sum_pairs`.
    let sums = std::hint::black_box(sums);
    std::array::from_fn(|k| {
        sums[k].iter().sum::<f64>() + parts[k].1.iter().zip(rest).map(|(a, x)| a * x).sum::<f64>()
    })
}

/// `target += Σ factor · column`, over any number of columns. Call it inside [`vectorised`].
#[inline(always)]
pub fn add_columns<'a>(target: &mut [f64], terms: impl Iterator<Item = (f64, &'a [f64])>) {
    let (mut factors, mut columns, mut count) = ([0.0; PANEL], [&[][..]; PANEL], 0);
    for term in terms {
        (factors[count], columns[count]) = term;
        count = (count + 1) % PANEL;
        if count == 0 {
            add_panel(target, factors, columns);
        }
    }
    (0..count).for_each(|k| add_scaled(target, factors[k], columns[k]));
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
