//! Shifted symmetric band systems `(B + s I) x = r`, one shift in each vector lane.

use super::simd::{LANES, Lanes, vectorised};
use crate::control::Control;
use crate::parallel::for_column_tiles;
use faer::MatMut;
use rayon::prelude::*;
use std::array::from_fn;

/// The lower band of a symmetric matrix: each column from its diagonal down, padded with zeros.
pub struct Band {
    entries: Vec<f64>,
    order: usize,
    width: usize,
}

/// `L D L'` for eight shifts, laid out as the band is, with `1/D` on the diagonal.
struct Factors {
    entries: Vec<Lanes>,
    order: usize,
    width: usize,
}

/// `target −= a · b`.
#[inline(always)]
fn subtract_product(target: &mut Lanes, a: &Lanes, b: &Lanes) {
    *target = from_fn(|lane| target[lane] - a[lane] * b[lane]);
}

impl Band {
    pub fn zeros(order: usize, width: usize) -> Self {
        Self { entries: vec![0.0; order * (width + 1)], order, width }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.entries[j * (self.width + 1)..][..self.width + 1]
    }

    /// Solves in place. Each shift owns an equal run of consecutive columns, and must make the
    /// matrix positive definite.
    pub fn solve(&self, shifts: &[f64], sides: MatMut<'_, f64>, control: &Control) {
        let each = sides.ncols() / shifts.len().max(1);
        for_column_tiles(sides, LANES * each, &|columns, mut tile| {
            let shifts = &shifts[columns.start / each..columns.end / each];
            let factors = self.factor(shifts, control);
            let mut vector = vec![[0.0; LANES]; self.order + self.width];
            for side in 0..each {
                for lane in 0..shifts.len() {
                    let values = tile.as_ref().col(lane * each + side).iter();
                    vector.iter_mut().zip(values).for_each(|(slot, value)| slot[lane] = *value);
                }
                factors.solve(&mut vector);
                for lane in 0..shifts.len() {
                    let values = tile.as_mut().col_mut(lane * each + side).iter_mut();
                    values.zip(&vector).for_each(|(value, slot)| *value = slot[lane]);
                }
            }
        });
    }

    /// `tr (B + s I)⁻¹` for each shift.
    pub fn inverse_traces(&self, shifts: &[f64], control: &Control) -> Vec<f64> {
        let traces = |shifts: &[f64]| {
            self.factor(shifts, control).inverse_trace().into_iter().take(shifts.len())
        };
        shifts.par_chunks(LANES).flat_map_iter(traces).collect()
    }

    /// An estimate of the least eigenvalue by inverse iteration; 0 unless it is positive.
    pub fn least_eigenvalue(&self, control: &Control) -> f64 {
        let factors = self.factor(&[0.0], control);
        let mut pivots = factors.entries.iter().step_by(self.width + 1).take(self.order);
        if !pivots.all(|pivot| pivot[0] > 0.0 && pivot[0].is_finite()) {
            return 0.0;
        }
        // Eight unrelated starting vectors: one of them leans on the least eigenvector.
        let start = |k: usize| ((k * k) as f64 * 0.618_033_988_749_895).fract() - 0.5;
        let mut vector: Vec<Lanes> =
            (0..self.order).map(|i| from_fn(|lane| start(1 + i * LANES + lane))).collect();
        vector.resize(self.order + self.width, [0.0; LANES]);
        let mut growth = [0.0; LANES];
        for _ in 0..5 {
            factors.solve(&mut vector);
            growth = vector.iter().fold([0.0; LANES], |sum, x| from_fn(|l| sum[l] + x[l].abs()));
            vector.iter_mut().for_each(|x| *x = from_fn(|lane| x[lane] / growth[lane]));
        }
        let least = growth.into_iter().fold(0.0, f64::max).recip();
        if least.is_finite() { least } else { 0.0 }
    }

    fn factor(&self, shifts: &[f64], control: &Control) -> Factors {
        let (order, width, stride) = (self.order, self.width, self.width + 1);
        control.step(LANES * order * width * width);
        let shift: Lanes = from_fn(|lane| shifts[lane.min(shifts.len() - 1)]);
        // Columns of zeros past the end spare the loops their special cases.
        let mut entries: Vec<Lanes> = Vec::with_capacity((order + width) * stride);
        entries.extend(self.entries.iter().map(|&value| [value; LANES]));
        entries.resize((order + width) * stride, [0.0; LANES]);
        vectorised(
            #[inline(always)]
            || {
                for j in 0..order {
                    let (current, later) = entries[j * stride..].split_at_mut(stride);
                    let inverse: Lanes = from_fn(|lane| 1.0 / (current[0][lane] + shift[lane]));
                    current[0] = inverse;
                    for (k, column) in (1..stride).zip(later.chunks_exact_mut(stride)) {
                        let multiplier: Lanes = from_fn(|lane| current[k][lane] * inverse[lane]);
                        for (target, source) in column.iter_mut().zip(&current[k..]) {
                            subtract_product(target, &multiplier, source);
                        }
                        current[k] = multiplier;
                    }
                }
            },
        );
        Factors { entries, order, width }
    }
}

impl Factors {
    /// `vector` has `width` zeros after its `order` entries.
    fn solve(&self, vector: &mut [Lanes]) {
        let columns = self.entries.chunks_exact(self.width + 1).take(self.order).enumerate();
        vectorised(
            #[inline(always)]
            || {
                for (j, column) in columns.clone() {
                    let value = vector[j];
                    for (target, multiplier) in vector[j + 1..].iter_mut().zip(&column[1..]) {
                        subtract_product(target, multiplier, &value);
                    }
                }
                for (j, column) in columns.rev() {
                    let mut value = from_fn(|lane| vector[j][lane] * column[0][lane]);
                    for (known, multiplier) in vector[j + 1..].iter().zip(&column[1..]) {
                        subtract_product(&mut value, multiplier, known);
                    }
                    vector[j] = value;
                }
            },
        );
    }

    /// Takahashi's recurrence overwrites the factors with the band of the inverse `S`, last
    /// column first: `S[j+1.., j] = −S[j+1.., j+1..] l` and `S[j, j] = 1/d − l'S[j+1.., j]`.
    fn inverse_trace(mut self) -> Lanes {
        let (width, stride) = (self.width, self.width + 1);
        let mut trace = [0.0; LANES];
        let mut below = vec![[0.0; LANES]; width];
        vectorised(
            #[inline(always)]
            || {
                for j in (0..self.order).rev() {
                    let (current, later) = self.entries[j * stride..].split_at_mut(stride);
                    let (diagonal, multipliers) = current.split_at_mut(1);
                    below.fill([0.0; LANES]);
                    for (k, column) in later.chunks_exact(stride).take(width).enumerate() {
                        let mut sum = below[k];
                        subtract_product(&mut sum, &column[0], &multipliers[k]);
                        let rest = column[1..].iter().zip(&multipliers[k + 1..]);
                        for (target, (entry, multiplier)) in below[k + 1..].iter_mut().zip(rest) {
                            subtract_product(target, entry, &multipliers[k]);
                            subtract_product(&mut sum, entry, multiplier);
                        }
                        below[k] = sum;
                        subtract_product(&mut diagonal[0], &multipliers[k], &sum);
                    }
                    multipliers.copy_from_slice(&below);
                    trace = from_fn(|lane| trace[lane] + diagonal[0][lane]);
                }
            },
        );
        trace
    }
}
