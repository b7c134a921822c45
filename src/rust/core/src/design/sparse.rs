//! A sparse design for the iterative solver.

use super::dense::{Descend, Design, Sweep, add_losses};
use crate::data::compressed::{Compressed, TransposeProduct};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::reduce;
use faer::{Mat, MatRef};
use std::ops::Range;

impl Design for Compressed {
    fn nrows(&self) -> usize {
        self.nrows()
    }

    fn ncols(&self) -> usize {
        self.ncols()
    }

    fn row_cost(&self) -> usize {
        self.stored().div_ceil(self.nrows())
    }

    fn times(&self, theta: MatRef<'_, f64>, control: &Control) -> Mat<f64> {
        self.times(0..self.nrows(), theta, control)
    }

    fn sweep(
        &self,
        theta: MatRef<'_, f64>,
        height: usize,
        descend: &Descend<'_>,
        control: &Control,
    ) -> Sweep {
        let packed = self.pack(theta);
        let stripe = |stripe: Range<usize>| {
            let (mut losses, mut gathered) = (Vec::new(), self.start_gathering(theta.ncols()));
            let mut buffer = zeros(height.min(stripe.len()), theta.ncols());
            for first in stripe.clone().step_by(height) {
                let mut eta = buffer.get_mut(..height.min(stripe.end - first), ..);
                self.write_product(first, &packed, eta.as_mut(), control);
                add_losses(&mut losses, descend(first, eta.as_mut()));
                self.gather(first, eta.as_ref(), &mut gathered, control);
            }
            (losses, gathered)
        };
        let merge = |(mut losses, gathered): (Vec<f64>, TransposeProduct), (more, other)| {
            add_losses(&mut losses, more);
            (losses, gathered.merged(other))
        };
        let (losses, gathered) = reduce(0..self.nrows(), self.grain().max(height), &stripe, &merge);
        Sweep { losses, gradient: self.finish_gathering(gathered) }
    }

    fn gram(&self, weights: &[f64], control: &Control) -> Mat<f64> {
        self.gram(weights, control)
    }

    fn squares(&self, weights: &[f64]) -> Vec<f64> {
        self.squares(weights)
    }

    fn rows(&self, span: Range<usize>) -> Mat<f64> {
        self.rows(span)
    }

    fn as_dense(&self) -> Option<MatRef<'_, f64>> {
        None
    }
}
