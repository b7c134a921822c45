//! One training set's bidiagonalisation, for one response.

use crate::data::Data;
use crate::design::sample::Source;
use crate::design::scaling::ScaledColumn;
use crate::linalg::bidiagonal::{Accuracy, Bidiagonal};
use crate::linalg::products::product;
use crate::runtime::control::Control;
use faer::{ColMut, Mat, MatMut, MatRef};

pub struct Run {
    bidiagonal: Bidiagonal,
    /// The least shift that must converge.
    shift: f64,
    /// The positions of the held-out rows, and `Z_held V` by columns.
    held: Vec<usize>,
    images: Vec<f64>,
    /// `√w` on the training rows, and 0 on the others.
    roots: Vec<f64>,
    /// The last column of `U`.
    left: Vec<f64>,
    /// `β/α`: the multiple of the last `α v` that the next one is cleared of.
    pub carry: f64,
    pub is_final: bool,
}

impl Run {
    pub fn new(data: &Data<'_>, held: Vec<usize>, response: ScaledColumn, shift: f64) -> Self {
        let nrows = data.rows.len();
        let mut roots: Vec<f64> = data.rows.iter().map(|&row| data.weight(row).sqrt()).collect();
        let mut left = vec![0.0; nrows];
        let target = MatMut::from_column_major_slice_mut(&mut left, nrows, 1);
        Source::training(data, &data.rows[..]).fill(0..nrows, &[response], target);
        held.iter().for_each(|&i| (roots[i], left[i]) = (0.0, 0.0));
        let bidiagonal = Bidiagonal::new(normalise(&mut left));
        Self {
            bidiagonal,
            shift,
            held,
            images: Vec::new(),
            roots,
            left,
            carry: 0.0,
            is_final: false,
        }
    }

    /// An entry of `√w ∘ u`, whose product with the unweighted rows is `Z'u`.
    pub fn weighted_left(&self, row: usize) -> f64 {
        self.roots[row] * self.left[row]
    }

    /// Takes the step `β u ← Z v − α u`, given the unweighted rows times `α v`.
    pub fn advance(&mut self, alpha: f64, image: &[f64]) -> Accuracy {
        let inverse = if alpha > 0.0 { alpha.recip() } else { 0.0 };
        for ((u, root), image) in self.left.iter_mut().zip(&self.roots).zip(image) {
            *u = root * image * inverse - alpha * *u;
        }
        let beta = normalise(&mut self.left);
        let accuracy = self.bidiagonal.extend(alpha, beta, self.shift);
        self.is_final = matches!(accuracy, Accuracy::Final);
        self.carry = if self.is_final { 0.0 } else { beta * inverse };
        if !self.is_final {
            self.images.extend(self.held.iter().map(|&i| image[i] * inverse));
        }
        accuracy
    }

    /// `Z_held b`, a column for each shift.
    pub fn predict(&self, shifts: &[f64], control: &Control) -> Mat<f64> {
        let steps = self.images.len() / self.held.len();
        let solutions: Vec<f64> = shifts.iter().flat_map(|&s| self.bidiagonal.solve(s)).collect();
        let images = MatRef::from_column_major_slice(&self.images, self.held.len(), steps);
        product(images, MatRef::from_column_major_slice(&solutions, steps, shifts.len()), control)
    }
}

/// Scales a vector to unit length, unless it is zero, and returns the length that it had.
fn normalise(values: &mut [f64]) -> f64 {
    let mut vector = ColMut::from_slice_mut(values);
    let norm = vector.norm_l2();
    vector *= if norm > 0.0 { norm.recip() } else { 0.0 };
    norm
}
