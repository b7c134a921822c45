//! Principal components `Z V`: the columns in which Newton's method solves wide or collinear data.

use super::training::LeastSquares;
use crate::data::{Data, RowList};
use crate::design::Design;
use crate::linalg::products::product;
use crate::linalg::scale_columns;
use crate::runtime::memory::copy;
use crate::runtime::parallel::for_row_tiles;
use faer::{Mat, MatMut, MatRef};

impl<'a> LeastSquares<'a> {
    /// Writes the components of the rows of positive weight. Only the `train` and `test` rows that
    /// the solver was built for are sure to be written.
    pub fn write_components(
        &self,
        data: &Data<'a>,
        (train, test): (&RowList, &RowList),
        mut out: MatMut<'_, f64>,
    ) {
        let (spectrum, control) = (self.spectrum(), self.control);
        let dual = spectrum.left.as_ref().zip(spectrum.test_kernel.as_ref());
        let Some((left, kernel)) = dual.filter(|_| !spectrum.is_ill_conditioned()) else {
            let (right, all) =
                (spectrum.right_vectors(self.regression()), self.sample_of(data, &data.rows));
            let z = self.on(&all).z();
            return for_row_tiles(out, z.block_rows(), &|rows, tile| {
                z.write_product(rows, right.as_ref(), tile, control)
            });
        };
        // Z V is U √D on the training rows, which carry √w, and Z_test Z'U/√D on the test rows.
        let tested = product(kernel.as_ref(), left.as_ref(), control);
        let root_weights: Vec<f64> = train.iter().map(|&row| data.weight(row).sqrt()).collect();
        let (train, test) = (data.positions(train), data.positions(test));
        for (k, root) in spectrum.values.iter().map(|d| d.sqrt()).enumerate() {
            for (i, &position) in train.iter().enumerate() {
                out[(position, k)] = left[(i, k)] * root / root_weights[i];
            }
            for (i, &position) in test.iter().enumerate() {
                out[(position, k)] = tested[(i, k)] / root;
            }
        }
    }

    /// `V theta`.
    pub fn combine_components(&self, theta: MatRef<'_, f64>) -> Mat<f64> {
        let (spectrum, control) = (self.spectrum(), self.control);
        let dual =
            spectrum.left.as_ref().zip(self.regression()).filter(|_| spectrum.right.is_none());
        let Some((left, regression)) = dual.filter(|_| !spectrum.is_ill_conditioned()) else {
            return product(spectrum.right_vectors(self.regression()).as_ref(), theta, control);
        };
        let mut scaled = copy(theta);
        scale_columns(scaled.as_mut().transpose_mut(), |k| spectrum.values[k].sqrt().recip());
        regression.transpose_times(product(left.as_ref(), scaled.as_ref(), control).as_ref())
    }
}
