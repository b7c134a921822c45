//! One training set's bidiagonalisation, for one response.

use crate::linalg::bidiagonal::{Accuracy, Bidiagonal};
use crate::linalg::products::product;
use crate::runtime::control::Control;
use faer::{ColMut, Mat, MatRef};

pub struct GolubKahan {
    bidiagonal: Bidiagonal,
    /// The least shift that must converge.
    shift: f64,
    /// The positions of the test rows, and `Z_test V` by columns.
    test: Vec<usize>,
    images: Vec<f64>,
    /// `√w` on the training rows, and 0 on the others.
    roots: Vec<f64>,
    /// The last column of `U`.
    left: Vec<f64>,
    /// `β/α`: the multiple of the last `α v` that the next one is cleared of.
    pub carry: f64,
    pub is_final: bool,
}

impl GolubKahan {
    /// `y` and `weights` have an entry for every row; a row outside the training set weighs 0.
    pub fn new(y: &[f64], weights: &[f64], test: &[usize], shift: f64) -> Self {
        let (roots, test): (Vec<f64>, _) =
            (weights.iter().map(|w| w.sqrt()).collect(), test.to_vec());
        let mut left: Vec<f64> = y.iter().zip(&roots).map(|(y, root)| y * root).collect();
        let bidiagonal = Bidiagonal::new(normalise(&mut left));
        Self {
            bidiagonal,
            shift,
            test,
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
            self.images.extend(self.test.iter().map(|&i| image[i] * inverse));
        }
        accuracy
    }

    /// `Z_test b`, a column for each shift.
    pub fn predict(&self, shifts: &[f64], control: &Control) -> Mat<f64> {
        let steps = self.images.len() / self.test.len();
        let solutions: Vec<f64> = shifts.iter().flat_map(|&s| self.bidiagonal.solve(s)).collect();
        let images = MatRef::from_column_major_slice(&self.images, self.test.len(), steps);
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
