//! Shifted symmetric band systems `(B + s I) x = r`, one shift in each vector lane.

use super::simd::LANES;
use crate::runtime::control::Control;
use crate::runtime::parallel::for_column_tiles;
use faer::MatMut;
use pulp::Simd;
use rayon::prelude::*;
use std::array::from_fn;

/// Inverse iteration takes so many steps: its estimate need only be within a small factor.
const INVERSE_STEPS: usize = 5;
/// The fractional parts of its multiples are evenly spread.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;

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

/// A number for each shift.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

impl Lanes {
    #[inline(always)]
    fn new(value: impl FnMut(usize) -> f64) -> Self {
        Self(from_fn(value))
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        Self::new(|lane| self.0[lane] * other.0[lane])
    }

    /// `self −= a · b`.
    #[inline(always)]
    fn subtract<S: Simd>(&mut self, simd: S, a: &Self, b: &Self) {
        let (a, b) = (S::as_simd_f64s(&a.0).0, S::as_simd_f64s(&b.0).0);
        for (target, (&a, &b)) in S::as_mut_simd_f64s(&mut self.0).0.iter_mut().zip(a.iter().zip(b))
        {
            *target = simd.mul_add_e_f64s(simd.neg_f64s(a), b, *target);
        }
    }
}

impl Band {
    pub fn zeros(order: usize, width: usize) -> Self {
        Self { entries: vec![0.0; order * (width + 1)], order, width }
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
            let mut vector = vec![Lanes::default(); self.order + self.width];
            for side in 0..each {
                for lane in 0..shifts.len() {
                    let values = tile.as_ref().col(lane * each + side).iter();
                    vector.iter_mut().zip(values).for_each(|(slot, value)| slot.0[lane] = *value);
                }
                substitute(&factors, &mut vector);
                for lane in 0..shifts.len() {
                    let values = tile.as_mut().col_mut(lane * each + side).iter_mut();
                    values.zip(&vector).for_each(|(value, slot)| *value = slot.0[lane]);
                }
            }
        });
    }

    /// `tr (B + s I)⁻¹` for each shift.
    pub fn inverse_traces(&self, shifts: &[f64], control: &Control) -> Vec<f64> {
        let traces = |shifts: &[f64]| {
            inverse_trace(&mut self.factor(shifts, control)).0.into_iter().take(shifts.len())
        };
        shifts.par_chunks(LANES).flat_map_iter(traces).collect()
    }

    /// `ln |I + B/s|` for each shift.
    pub fn log_determinants(&self, shifts: &[f64], control: &Control) -> Vec<f64> {
        let of_lanes = |shifts: &[f64]| -> Vec<f64> {
            let factors = self.factor(shifts, control);
            let pivots = factors.entries.iter().step_by(self.width + 1).take(self.order);
            let of_lane = |lane: usize| {
                -pivots.clone().map(|pivot| (shifts[lane] * pivot.0[lane]).ln()).sum::<f64>()
            };
            (0..shifts.len()).map(of_lane).collect()
        };
        shifts.par_chunks(LANES).flat_map_iter(of_lanes).collect()
    }

    /// An estimate of the least eigenvalue by inverse iteration; 0 unless it is positive.
    pub fn least_eigenvalue(&self, control: &Control) -> f64 {
        let factors = self.factor(&[0.0], control);
        let mut pivots = factors.entries.iter().step_by(self.width + 1).take(self.order);
        if !pivots.all(|pivot| pivot.0[0] > 0.0 && pivot.0[0].is_finite()) {
            return 0.0;
        }
        // Eight unrelated starting vectors: one of them leans on the least eigenvector.
        let start = |k: usize| ((k * k) as f64 * GOLDEN_RATIO).fract() - 0.5;
        let mut vector: Vec<Lanes> =
            (0..self.order).map(|i| Lanes::new(|lane| start(1 + i * LANES + lane))).collect();
        vector.resize(self.order + self.width, Lanes::default());
        let mut growth = [0.0; LANES];
        for _ in 0..INVERSE_STEPS {
            substitute(&factors, &mut vector);
            growth = vector.iter().fold([0.0; LANES], |sum, x| from_fn(|l| sum[l] + x.0[l].abs()));
            vector.iter_mut().for_each(|x| *x = Lanes::new(|lane| x.0[lane] / growth[lane]));
        }
        let least = growth.into_iter().fold(0.0, f64::max).recip();
        if least.is_finite() { least } else { 0.0 }
    }

    fn factor(&self, shifts: &[f64], control: &Control) -> Factors {
        let (order, width) = (self.order, self.width);
        control.step(LANES * order * width * width);
        // Columns of zeros past the end spare the loops their special cases.
        let mut entries = Vec::with_capacity((order + width) * (width + 1));
        entries.extend(self.entries.iter().map(|&value| Lanes([value; LANES])));
        entries.resize((order + width) * (width + 1), Lanes::default());
        let mut factors = Factors { entries, order, width };
        eliminate(&mut factors, Lanes::new(|lane| shifts[lane.min(shifts.len() - 1)]));
        factors
    }
}

#[pulp::with_simd(eliminate = pulp::Arch::new())]
#[inline(always)]
fn eliminate_with<S: Simd>(simd: S, factors: &mut Factors, shift: Lanes) {
    let stride = factors.width + 1;
    for j in 0..factors.order {
        let (current, later) = factors.entries[j * stride..].split_at_mut(stride);
        let inverse = Lanes::new(|lane| 1.0 / (current[0].0[lane] + shift.0[lane]));
        current[0] = inverse;
        for (k, column) in (1..stride).zip(later.chunks_exact_mut(stride)) {
            let multiplier = current[k].times(&inverse);
            for (target, source) in column.iter_mut().zip(&current[k..]) {
                target.subtract(simd, &multiplier, source);
            }
            current[k] = multiplier;
        }
    }
}

/// Solves in place. `vector` has `width` zeros after its `order` entries.
#[pulp::with_simd(substitute = pulp::Arch::new())]
#[inline(always)]
fn substitute_with<S: Simd>(simd: S, factors: &Factors, vector: &mut [Lanes]) {
    let columns = factors.entries.chunks_exact(factors.width + 1).take(factors.order).enumerate();
    for (j, column) in columns.clone() {
        let value = vector[j];
        for (target, multiplier) in vector[j + 1..].iter_mut().zip(&column[1..]) {
            target.subtract(simd, multiplier, &value);
        }
    }
    for (j, column) in columns.rev() {
        let mut value = vector[j].times(&column[0]);
        // The entry computed last comes last, so that one column's sum overlaps the next's.
        for (known, multiplier) in vector[j + 1..].iter().zip(&column[1..]).rev() {
            value.subtract(simd, multiplier, known);
        }
        vector[j] = value;
    }
}

/// Takahashi's recurrence overwrites the factors with the band of the inverse `S`, last column
/// first: `S[j+1.., j] = −S[j+1.., j+1..] l` and `S[j, j] = 1/d − l'S[j+1.., j]`.
#[pulp::with_simd(inverse_trace = pulp::Arch::new())]
#[inline(always)]
fn inverse_trace_with<S: Simd>(simd: S, factors: &mut Factors) -> Lanes {
    let (width, stride) = (factors.width, factors.width + 1);
    let mut trace = Lanes::default();
    let mut below = vec![Lanes::default(); width];
    for j in (0..factors.order).rev() {
        let (current, later) = factors.entries[j * stride..].split_at_mut(stride);
        let (diagonal, multipliers) = current.split_at_mut(1);
        below.fill(Lanes::default());
        for (k, column) in later.chunks_exact(stride).take(width).enumerate() {
            let mut sum = below[k];
            sum.subtract(simd, &column[0], &multipliers[k]);
            let rest = column[1..].iter().zip(&multipliers[k + 1..]);
            for (target, (entry, multiplier)) in below[k + 1..].iter_mut().zip(rest) {
                target.subtract(simd, entry, &multipliers[k]);
                sum.subtract(simd, entry, multiplier);
            }
            below[k] = sum;
            diagonal[0].subtract(simd, &multipliers[k], &sum);
        }
        multipliers.copy_from_slice(&below);
        trace = Lanes::new(|lane| trace.0[lane] + diagonal[0].0[lane]);
    }
    trace
}
