//! Principal components `Z V`: the columns in which the other families solve wide or collinear data.

use super::training::Solver;
use crate::data::Data;
use crate::design::projected::{Design, HEIGHT};
use crate::design::sample::Source;
use crate::linalg::products::{multiply, product};
use crate::linalg::scale_columns;
use crate::runtime::memory::copy;
use crate::runtime::parallel::for_row_tiles;
use faer::{Accum, Mat, MatMut, MatRef};

impl Solver<'_> {
    /// Writes the components of every row of positive weight, of which `held_out` did not train.
    pub fn write_components(&self, data: &Data<'_>, held_out: &[u32], mut out: MatMut<'_, f64>) {
        let (spectrum, control) = (self.spectrum(), self.control);
        let dual = spectrum.left.as_ref().zip(spectrum.held_out.as_ref());
        let Some((left, kernel)) = dual.filter(|_| !spectrum.is_ill_conditioned()) else {
            let (right, source) =
                (spectrum.right_vectors(self.design()), &Source::held_out(data, &data.rows));
            return for_row_tiles(out, HEIGHT, &|span, tile| {
                let block =
                    Design { basis: &self.basis, source, control }.block(span, 0..right.nrows());
                multiply(tile, Accum::Replace, block.as_ref(), right.as_ref(), 1.0, control);
            });
        };
        // Z V is U √D on the training rows, which carry √w, and Z_held Z'U/√D on the others.
        let held = product(kernel.as_ref(), left.as_ref(), control);
        let roots: Vec<f64> = spectrum.values.iter().map(|d| d.sqrt()).collect();
        let mut seen = 0;
        for (i, row) in data.rows.iter().enumerate() {
            let is_held = held_out.get(seen) == Some(row);
            let weight = data.weight(*row).sqrt();
            for (k, root) in roots.iter().enumerate() {
                out[(i, k)] = if is_held {
                    held[(seen, k)] / root
                } else {
                    left[(i - seen, k)] * root / weight
                };
            }
            seen += usize::from(is_held);
        }
    }

    /// `V theta`.
    pub fn combine_components(&self, theta: MatRef<'_, f64>) -> Mat<f64> {
        let spectrum = self.spectrum();
        let dual = spectrum.left.as_ref().zip(self.design()).filter(|_| spectrum.right.is_none());
        let Some((left, design)) = dual.filter(|_| !spectrum.is_ill_conditioned()) else {
            return product(spectrum.right_vectors(self.design()).as_ref(), theta, self.control);
        };
        let mut scaled = copy(theta);
        scale_columns(scaled.as_mut().transpose_mut(), |k| spectrum.values[k].sqrt().recip());
        design.transpose_times(
            design.all_rows(),
            product(left.as_ref(), scaled.as_ref(), self.control).as_ref(),
        )
    }
}
