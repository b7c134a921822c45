//! One chunk's part of a pass.

use crate::data::Data;
use crate::data::partition::Partition;
use crate::design::Design;
use crate::design::streamed::Streamed;
use crate::family::Family;
use crate::family::measure::{Measure, TestSet};
use crate::linalg::select_columns;
use crate::runtime::control::Control;
use crate::runtime::memory::zeros;
use crate::solve::pass::loss_and_gradient;
use crate::solve::source::{Query, Sums, Use};
use faer::{Mat, MatRef};
use rayon::prelude::*;

/// The rows of one group that are copied at a time. The allocator would hold on to much larger temporaries.
const COPIED_ROWS: usize = 4096;

/// `labels` numbers each row's group from 1. `family_of` gives the family of some rows.
pub fn chunk_sums(
    data: &Data<'_>,
    labels: &[i32],
    family_of: &(dyn Fn(&[u32]) -> Box<dyn Family> + Sync),
    (query, measure): (&Query, Measure),
    control: &Control,
) -> Sums {
    let (order, models) = query.theta.shape();
    let mut sums = Sums {
        losses: vec![0.0; models],
        gradient: zeros(order, models),
        scores: vec![0.0; models],
        out_of_range: vec![0.0; models],
        hessians: zeros(order, order * query.references.len() * query.hessian_groups),
    };
    for rows in Partition::new(labels, data).members().flat_map(|rows| rows.chunks(COPIED_ROWS)) {
        let design =
            Streamed::new(data, rows.to_vec().into(), query.intercept, query.columns[..].into());
        let weight = |&row: &u32| data.weight(row) / data.units.weight * query.weight_unit;
        let part = Part {
            design: design.block(0..rows.len(), 0..order, control),
            family: family_of(rows),
            weights: rows.iter().map(weight).collect(),
            group: labels[rows[0] as usize] as usize - 1,
            query,
            control,
        };
        part.add_gradients(&mut sums);
        part.add_scores(&mut sums, measure);
        part.add_hessians(&mut sums);
    }
    sums
}

/// Some rows of one group.
struct Part<'a> {
    design: Mat<f64>,
    family: Box<dyn Family>,
    weights: Vec<f64>,
    group: usize,
    query: &'a Query,
    control: &'a Control,
}

impl Part<'_> {
    /// Those that make this use of the group.
    fn models(&self, wanted: Use) -> Vec<usize> {
        let Query { splits, uses, .. } = self.query;
        (0..splits.len()).filter(|&k| uses[splits[k]][self.group] == wanted).collect()
    }

    /// Something of each model's linear predictors.
    fn of_each<T: Send>(
        &self,
        models: &[usize],
        of_eta: impl Fn(MatRef<'_, f64>) -> T + Sync,
    ) -> Vec<T> {
        let of_some = |models: &[usize]| -> Vec<T> {
            let eta = self
                .design
                .times(select_columns(self.query.theta.as_ref(), models).as_ref(), self.control);
            (0..models.len()).into_par_iter().map(|k| of_eta(eta.subcols(k, 1))).collect()
        };
        models.chunks(self.design.block_sides()).flat_map(of_some).collect()
    }

    fn add_gradients(&self, sums: &mut Sums) {
        let (models, saturated) = (self.models(Use::Train), self.family.saturated(&self.weights));
        let batches: Vec<&[usize]> = models.chunks(self.design.block_sides()).collect();
        let evaluate = |models: &&[usize]| {
            let (theta, weights) = (
                select_columns(self.query.theta.as_ref(), models),
                vec![&self.weights[..]; models.len()],
            );
            loss_and_gradient(
                &self.design,
                self.family.as_ref(),
                &weights,
                theta.as_ref(),
                self.control,
            )
        };
        for (models, found) in
            batches.iter().zip(batches.par_iter().map(evaluate).collect::<Vec<_>>())
        {
            for (k, &model) in models.iter().enumerate() {
                let mut gradient = sums.gradient.col_mut(model);
                gradient += found.gradient.col(k);
                sums.losses[model] += found.losses[k] - saturated;
            }
        }
        let models = if self.family.scale().has_edges { models } else { Vec::new() };
        let are_valid = self.of_each(&models, |eta| self.family.is_in_range(&self.weights, eta));
        models
            .iter()
            .zip(are_valid)
            .for_each(|(&model, is_valid)| sums.out_of_range[model] += f64::from(!is_valid));
    }

    fn add_scores(&self, sums: &mut Sums, measure: Measure) {
        let (models, rows): (_, Vec<usize>) =
            (self.models(Use::Test), (0..self.weights.len()).collect());
        let test = TestSet { rows: &rows, weights: &self.weights, training: &[] };
        let scores = self.of_each(&models, |eta| {
            self.family.score(measure, eta, test).expect("each row has a loss")
        });
        models.iter().zip(scores).for_each(|(&model, score)| {
            sums.scores[model] += score.weight * score.columns[0].mean.value()
        });
    }

    fn add_hessians(&self, sums: &mut Sums) {
        let (Query { references, hessian_groups, .. }, order) = (self.query, self.design.ncols());
        let hessians = self.of_each(references, |eta| {
            let curvature = self.family.curvature(&self.weights, eta).diagonal;
            self.design.gram(Some(curvature.col_as_slice(0)), self.control)
        });
        for (k, hessian) in (self.group % hessian_groups * references.len()..).zip(hessians) {
            let mut total = sums.hessians.subcols_mut(k * order, order);
            total += hessian;
        }
    }
}
