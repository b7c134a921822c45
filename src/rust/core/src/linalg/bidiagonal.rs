//! Ridge regression on the small matrix `B` of a Golub–Kahan bidiagonalisation, `Z V = U B`.
//!
//! The first column of `U` is the response over its norm, so `b = V c` where `c` minimises
//! `‖norm e₁ − B c‖² + s ‖c‖²`. One `B` serves every shift `s`.

use super::ritz::Ritz;
use super::simd::dot;

pub struct Bidiagonal {
    norm: f64,
    /// Each diagonal entry `α`, and the entry `β` below it.
    columns: Vec<(f64, f64)>,
    ritz: Ritz,
}

/// How near `V c` is to the solution.
pub enum Accuracy {
    Final,
    /// An estimate of the relative error.
    Within(f64),
    /// Rounding would keep it from ever being final.
    Unattainable,
}

impl Bidiagonal {
    pub fn new(norm: f64) -> Self {
        Self { norm, columns: Vec::new(), ritz: Ritz::default() }
    }

    /// Judges the columns so far at `shift`, which takes the next column's `α`, and adds that
    /// column unless they suffice. A greater shift is never less accurate.
    pub fn extend(&mut self, alpha: f64, beta: f64, shift: f64) -> Accuracy {
        let accuracy = match self.columns.last() {
            None if alpha == 0.0 => Accuracy::Final,
            None => Accuracy::Within(1.0),
            Some(&(diagonal, below)) => {
                self.ritz.push(diagonal * diagonal + below * below, (alpha * below).powi(2));
                let c = self.solve(shift);
                // The residual of the normal equations, for each unit of the solution's norm.
                let residual = alpha * below * c[c.len() - 1].abs() / dot(&c, &c).sqrt();
                if !residual.is_finite() || !self.ritz.is_attainable(shift) {
                    Accuracy::Unattainable
                } else if residual <= self.ritz.allowed(shift) {
                    Accuracy::Final
                } else {
                    Accuracy::Within(residual / (shift + self.ritz.least))
                }
            }
        };
        if matches!(accuracy, Accuracy::Within(_)) {
            self.columns.push((alpha, beta));
        }
        accuracy
    }

    /// `c`, by the rotations that take `[B; √s I]` to upper bidiagonal form.
    pub fn solve(&self, shift: f64) -> Vec<f64> {
        let (mut right, mut carried, mut sine) = (self.norm, 1.0, 0.0);
        let rotate = |&(alpha, beta): &(f64, f64)| {
            let (above, diagonal): (f64, f64) = (sine * alpha, carried * alpha);
            let damped_squared = diagonal * diagonal + shift;
            let pivot = (damped_squared + beta * beta).sqrt();
            let known = right * (diagonal / pivot);
            sine = beta / pivot;
            carried = damped_squared.sqrt() / pivot;
            right *= -sine * (diagonal / damped_squared.sqrt());
            (above, pivot, known)
        };
        let rows: Vec<_> = self.columns.iter().map(rotate).collect();
        let (mut c, mut later) = (vec![0.0; rows.len()], 0.0);
        for (c, (above, pivot, known)) in c.iter_mut().zip(rows).rev() {
            *c = (known - later) / pivot;
            later = above * *c;
        }
        c
    }
}
