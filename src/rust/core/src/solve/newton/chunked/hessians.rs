//! Preconditioners for many models, from the Hessians that a pass gives for a few reference models.
//!
//! Each model takes that of the nearest, summed over its own training groups. Models can differ most in a rare level or
//! an outlying row, and those rows lead the sample, so their part is worked out again for each model.

use super::ChunkedFit;
use super::passes::Model;
use crate::design::Design;
use crate::runtime::memory::zeros;
use crate::solve::newton::hessian::Hessian;
use crate::solve::source::Use;
use faer::{Mat, MatRef};
use rayon::prelude::*;
use std::sync::Arc;

/// The references of a pass: where each training set has its own Hessians, and where they share them.
const REFERENCES: [usize; 2] = [24, 8];
/// They share them if those would hold more than so many numbers, or their factors would. If the factors still would,
/// then so do the penalties within the given ratio.
const HESSIAN_NUMBERS: usize = 10_000_000;
const FACTOR_NUMBERS: (usize, f64) = (50_000_000, 2.0);
/// Models are compared on rows of up to so many times a column's usual size. None is a reference if its linear
/// predictors there are about so near to those of another.
const NEAR: (f64, f64) = (5.0, 0.02);

/// Some of the models in a path `theta`.
pub struct References {
    theta: Mat<f64>,
    pub chosen: Vec<usize>,
    /// For each model, a position among those.
    nearest: Vec<usize>,
    pub is_by_group: bool,
}

impl ChunkedFit<'_> {
    /// Each reference is the model farthest from those before it.
    pub(super) fn references(&self, theta: Mat<f64>) -> References {
        let (coordinates, squares) = (&self.sets[0].sample.coordinates, theta.nrows().pow(2));
        let is_by_group = squares * self.groups * REFERENCES[0] <= HESSIAN_NUMBERS
            && squares * theta.ncols() <= FACTOR_NUMBERS.0;
        let usual = coordinates
            .columns()
            .map(|column| NEAR.0 * column.norm / self.summary.moments.weight.sqrt());
        let sizes = std::iter::repeat_n(1.0, coordinates.intercept).chain(usual);
        let sizes: Vec<f64> =
            sizes.zip(&self.extents).map(|(size, extent)| extent.min(size)).collect();
        let (mut chosen, mut nearest) = (Vec::new(), vec![(f64::INFINITY, 0); theta.ncols()]);
        let near = (NEAR.1 * self.job.problem.family.scale().link).powi(2);
        while chosen.len() < REFERENCES[usize::from(!is_by_group)] {
            let far = (0..nearest.len()).filter(|&k| nearest[k].0 > near);
            let Some(farthest) = far.max_by(|&a, &b| nearest[a].0.total_cmp(&nearest[b].0)) else {
                break;
            };
            for (k, nearest) in nearest.iter_mut().enumerate() {
                let gaps = sizes
                    .iter()
                    .enumerate()
                    .map(|(j, size)| (theta[(j, k)] - theta[(j, farthest)]) * size);
                let distance: f64 = gaps.map(|gap| gap * gap).sum();
                if distance < nearest.0 {
                    *nearest = (distance, chosen.len());
                }
            }
            chosen.push(farthest);
        }
        References {
            theta,
            chosen,
            nearest: nearest.into_iter().map(|(_, position)| position).collect(),
            is_by_group,
        }
    }

    /// `models` are those of the `references`, in order of their penalties.
    pub(super) fn precondition(
        &self,
        models: &mut [&mut Model],
        references: &References,
        hessians: MatRef<'_, f64>,
    ) {
        let References { theta, chosen, nearest, is_by_group } = references;
        let (order, family, control) = (theta.nrows(), &self.job.problem.family, self.job.control);
        let leading = self.sets[0].sample.coordinates.design.block(
            0..self.source().exact_rows,
            0..order,
            control,
        );
        let is_many =
            order * order * models.chunk_by(|a, b| a.lambda == b.lambda).count() > FACTOR_NUMBERS.0;
        let key = |model: &Model| {
            if is_many { model.lambda.log(FACTOR_NUMBERS.1).floor() } else { model.lambda }
        };
        let mut models: Vec<_> = models.iter_mut().enumerate().collect();
        models.par_chunk_by_mut(|a, b| !is_by_group && key(a.1) == key(b.1)).for_each(|sharing| {
            let (k, middle) = &sharing[sharing.len() / 2];
            let (set, mut hessian) =
                (&self.sets[if *is_by_group { middle.set } else { 0 }], zeros(order, order));
            for group in (0..if *is_by_group { self.groups } else { 1 })
                .filter(|&group| set.uses[group] == Use::Train)
            {
                hessian += hessians.subcols((group * chosen.len() + nearest[*k]) * order, order);
            }
            let curvature = |k: usize| {
                family
                    .curvature(&set.sample.weights, (&leading * theta.subcols(k, 1)).as_ref())
                    .diagonal
            };
            hessian += leading.gram(
                Some((curvature(*k) - curvature(chosen[nearest[*k]])).col_as_slice(0)),
                control,
            );
            let inverse =
                Arc::new(Hessian::Full(hessian).invert(&set.penalty(middle.lambda), control));
            let diagonal = set.sample.null_diagonal(middle.lambda);
            for (_, model) in sharing {
                model.state.inverse = inverse.clone();
                if !is_by_group && self.sets[model.set].is_small {
                    model.state.rescaling =
                        self.sets[model.set].sample.rescaling(&diagonal, model.lambda);
                }
            }
        });
    }
}
