//! A training set's normal equations, as a change of weights and scales on the design `Z` of all the rows.

use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::design::Design;
use crate::design::scaling::{Scaling, match_columns};
use crate::linalg::products::{multiply, sum};
use crate::linalg::simd::{add_scaled, dot, vectorised};
use crate::linalg::{append_columns, column, column_mut, select_rows};
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::runtime::parallel::{blocks, reduce};
use faer::{Accum, Mat, MatMut, MatRef};
use std::ops::Range;

/// The rows or columns in a block, which stays in the cache between its two products.
const BLOCK: usize = 96;
/// A pass is cut into so many parallel stripes, each with its own sum.
const STRIPES: usize = 8;
/// Centres are taken off after the products, which loses digits in a column whose norm over all the rows
/// is more than so many times that over the training rows.
const MAX_CANCELLATION: f64 = 30.0;

pub struct Operator {
    /// Where the training set's unknowns stand among those of all the rows.
    pub positions: Vec<usize>,
    kind: Kind,
}

enum Kind {
    /// `S (Z − 1 g')' W (Z − 1 g') S`, with each diagonal and `g` at the positions of `Z`.
    Primal {
        scales: Vec<f64>,
        gaps: Vec<f64>,
        weights: Vec<f64>,
    },
    Dual(Dual),
}

/// `C √W Z S² Z' √W C`, where `C` centres. A multiple of `I − C` is added, so that the shift can be 0.
struct Dual {
    squared_scales: Vec<f64>,
    root_weights: Vec<f64>,
    /// The reciprocal of the total weight, or 0 without an intercept.
    per_weight: f64,
    deflation: f64,
    /// The positions of the test rows, and the predictions for them of each vector so far.
    test: Vec<usize>,
    test_images: Mat<f64>,
}

/// Both scalings' entries for each of `own`'s columns, with its position; `None` if one would cancel badly.
fn pairs<'a>(
    full: &'a Scaling,
    own: &'a Scaling,
) -> Option<Vec<(usize, &'a ScaledColumn, &'a ScaledColumn)>> {
    let matches =
        match_columns(&full.penalised, &own.penalised).zip(full.penalised.iter()).enumerate();
    let pairs: Vec<_> = matches.filter_map(|(j, (own, full))| Some((j, full, own?))).collect();
    let is_safe = |(_, full, own): &(usize, &ScaledColumn, &ScaledColumn)| {
        full.norm / full.factor <= MAX_CANCELLATION * own.norm / own.factor
    };
    (pairs.len() == own.penalised.len() && pairs.iter().all(is_safe)).then_some(pairs)
}

impl Operator {
    pub fn primal(full: &Scaling, own: &Scaling, data: &Data<'_>, train: &[u32]) -> Option<Self> {
        let (pairs, [mut scales, mut gaps]) =
            (pairs(full, own)?, [(); 2].map(|()| vec![0.0; full.penalised.len()]));
        for &(j, full, own) in &pairs {
            (scales[j], gaps[j]) =
                (own.factor / full.factor, own.centre.minus(full.centre) * full.factor);
        }
        let kind = Kind::Primal { scales, gaps, weights: data.weights_within(train) };
        Some(Self { positions: pairs.iter().map(|pair| pair.0).collect(), kind })
    }

    pub fn dual(
        full: &Scaling,
        own: &Scaling,
        data: &Data<'_>,
        [train, test]: [&[u32]; 2],
        intercept: bool,
    ) -> Option<Self> {
        let mut squared_scales = vec![0.0; full.penalised.len()];
        for (j, full, own) in pairs(full, own)? {
            squared_scales[j] = (own.factor / full.factor).powi(2);
        }
        let root_weights: Vec<f64> = train.iter().map(|&row| data.weight(row).sqrt()).collect();
        let dual = Dual {
            per_weight: f64::from(intercept) / dot(&root_weights, &root_weights),
            deflation: own.trace() / train.len() as f64,
            test: data.positions(test),
            test_images: zeros(test.len(), 0),
            squared_scales,
            root_weights,
        };
        Some(Self { positions: data.positions(train), kind: Kind::Dual(dual) })
    }

    /// In the dual, the test rows' predictions from each vector that it has been applied to.
    pub fn test_images(&self) -> Option<MatRef<'_, f64>> {
        if let Kind::Dual(dual) = &self.kind { Some(dual.test_images.as_ref()) } else { None }
    }

    /// Each unknown's position, and the factor by which the training set's scale multiplies its row and column.
    pub fn scaled_positions(&self) -> impl Iterator<Item = (usize, f64)> {
        self.positions.iter().map(|&i| match &self.kind {
            Kind::Primal { scales, .. } => (i, scales[i]),
            Kind::Dual(_) => (i, 1.0),
        })
    }

    /// Writes what `Z`, or in the dual `Z'`, must multiply.
    pub fn before(&self, vector: &[f64], out: &mut [f64]) {
        let targets = self.positions.iter().zip(vector);
        match &self.kind {
            Kind::Primal { scales, .. } => targets.for_each(|(&j, x)| out[j] = scales[j] * x),
            Kind::Dual(Dual { root_weights: roots, per_weight, .. }) => {
                let mean = per_weight * dot(roots, vector);
                targets.zip(roots).for_each(|((&i, x), root)| out[i] = root * (x - mean * root));
            }
        }
    }

    /// What is taken off the first product of a pass, and the diagonal that then multiplies it.
    pub fn between(&self, input: &[f64]) -> (f64, &[f64]) {
        match &self.kind {
            Kind::Primal { gaps, weights, .. } => (dot(gaps, input), weights),
            Kind::Dual(dual) => (0.0, &dual.squared_scales),
        }
    }

    /// `A vectors`, from the pass's output.
    pub fn after(&mut self, vectors: MatRef<'_, f64>, output: MatRef<'_, f64>) -> Mat<f64> {
        let mut images = select_rows(output, &self.positions);
        for k in 0..images.ncols() {
            let image = images.col_as_slice_mut(k);
            match &mut self.kind {
                Kind::Primal { scales, .. } => {
                    image.iter_mut().zip(&self.positions).for_each(|(x, &j)| *x *= scales[j])
                }
                Kind::Dual(Dual {
                    root_weights: roots,
                    per_weight,
                    deflation,
                    test,
                    test_images,
                    ..
                }) => {
                    image.iter_mut().zip(&*roots).for_each(|(x, root)| *x *= root);
                    let [mean, own] = [&*image, column(vectors, k)]
                        .map(|values| *per_weight * dot(roots, values));
                    add_scaled(image, *deflation * own - mean, roots);
                    append_columns(
                        test_images,
                        Mat::from_fn(test.len(), 1, |i, _| output[(test[i], k)] - mean).as_ref(),
                    );
                }
            }
        }
        images
    }
}

/// `Z' D (Z x − c)` for each column `x` of `input`, with its own `(c, D)`; or the same for `Z'`.
pub fn pass(
    design: &dyn Design,
    is_dual: bool,
    input: MatRef<'_, f64>,
    between: &[(f64, &[f64])],
    control: &Control,
) -> Mat<f64> {
    let (all, length) = (0..input.nrows(), between[0].1.len());
    let stripe = |stripe: Range<usize>| {
        let (mut output, mut buffer) = (zeros(input.nrows(), input.ncols()), Mat::new());
        let mut middle = zeros(BLOCK, input.ncols());
        for span in blocks(stripe, BLOCK) {
            let block = match is_dual {
                true => design.view(all.clone(), span.clone(), &mut buffer, control).transpose(),
                false => design.view(span.clone(), all.clone(), &mut buffer, control),
            };
            let mut middle: MatMut<'_, f64> = middle.get_mut(..span.len(), ..);
            multiply(middle.as_mut(), Accum::Replace, block, input, 1.0, control);
            for (k, (centre, diagonal)) in between.iter().enumerate() {
                let values = column_mut(middle.as_mut(), k).iter_mut().zip(&diagonal[span.clone()]);
                vectorised(
                    #[inline(always)]
                    || values.for_each(|(x, d)| *x = (*x - centre) * d),
                );
            }
            multiply(output.as_mut(), Accum::Add, block.transpose(), middle.as_ref(), 1.0, control);
        }
        output
    };
    reduce(0..length, length.div_ceil(STRIPES).max(BLOCK), &stripe, &sum)
}
