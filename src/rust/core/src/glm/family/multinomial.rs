//! Softmax regression with a coefficient for every class, penalised alike.
//!
//! Adding one number to every class changes no probability, so the optimum sums to zero over the
//! classes. The outputs are its coordinates on an orthonormal basis of that subspace.

use super::{Family, HeldOut, entropy, share_loss};
use crate::linalg::elementary::{exp, ln};
use crate::linalg::simd::{dot, vectorised};
use crate::memory::{copy, zeros};
use crate::summary::moments::Moments;
use crate::validation::Measure;
use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

pub struct Multinomial {
    /// Each row's shares of the classes, and its offsets.
    y: Mat<f64>,
    offset: Mat<f64>,
    /// Outputs by classes, with orthonormal rows.
    contrasts: Mat<f64>,
}

impl Multinomial {
    pub fn new(y: MatRef<'_, f64>, offset: MatRef<'_, f64>) -> Self {
        let helmert = |k: usize, class: usize| {
            let size = (k + 1) as f64;
            let entry = if class <= k {
                1.0
            } else if class == k + 1 {
                -size
            } else {
                0.0
            };
            entry / (size * (size + 1.0)).sqrt()
        };
        Self {
            y: copy(y),
            offset: copy(offset),
            contrasts: Mat::from_fn(y.ncols() - 1, y.ncols(), helmert),
        }
    }

    /// The probabilities of the rows from `first` on, and each row's loss.
    fn probabilities(&self, first: usize, eta: MatRef<'_, f64>) -> (Mat<f64>, Vec<f64>) {
        let (nrows, classes) = (eta.nrows(), self.y.ncols());
        let mut values = copy(self.offset.subrows(first, nrows));
        matmul(values.as_mut(), Accum::Add, eta, self.contrasts.as_ref(), 1.0, Par::Seq);
        let (mut top, mut totals, mut losses) =
            (vec![f64::MIN; nrows], vec![0.0; nrows], vec![0.0; nrows]);
        vectorised(
            #[inline(always)]
            || {
                let (top, totals, losses) =
                    (&mut top[..nrows], &mut totals[..nrows], &mut losses[..nrows]);
                for class in 0..classes {
                    for (top, &value) in top.iter_mut().zip(values.col_as_slice(class)) {
                        *top = if value > *top { value } else { *top };
                    }
                }
                for class in 0..classes {
                    let values = &mut values.col_as_slice_mut(class)[..nrows];
                    let y = &self.y.col_as_slice(class)[first..][..nrows];
                    for i in 0..nrows {
                        losses[i] += y[i] * (top[i] - values[i]);
                        values[i] = exp(values[i] - top[i]);
                        totals[i] += values[i];
                    }
                }
                for (loss, total) in losses.iter_mut().zip(totals.iter_mut()) {
                    (*loss, *total) = (*loss + ln(*total), total.recip());
                }
                for class in 0..classes {
                    values
                        .col_as_slice_mut(class)
                        .iter_mut()
                        .zip(totals.iter())
                        .for_each(|(p, scale)| *p *= scale);
                }
            },
        );
        (values, losses)
    }
}

impl Family for Multinomial {
    fn outputs(&self) -> usize {
        self.contrasts.nrows()
    }

    fn descend(&self, first: usize, weights: &[f64], eta: MatMut<'_, f64>) -> f64 {
        let (mut errors, losses) = self.probabilities(first, eta.as_ref());
        let weights = &weights[first..first + losses.len()];
        for class in 0..errors.ncols() {
            let rows = self.y.col_as_slice(class)[first..].iter().zip(weights);
            errors
                .col_as_slice_mut(class)
                .iter_mut()
                .zip(rows)
                .for_each(|(p, (y, w))| *p = w * (*p - y));
        }
        matmul(eta, Accum::Replace, errors.as_ref(), self.contrasts.transpose(), 1.0, Par::Seq);
        dot(&losses, weights)
    }

    fn saturated(&self, weights: &[f64]) -> f64 {
        let of_class = |y: faer::ColRef<'_, f64>| {
            y.iter().zip(weights).map(|(&y, w)| w * entropy(y)).sum::<f64>()
        };
        -self.y.col_iter().map(of_class).sum::<f64>()
    }

    /// The covariance of the contrasts under each row's probabilities, summed about its mean so
    /// that a confident row keeps its digits.
    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64> {
        let (p, _) = self.probabilities(0, eta);
        let means = &p * self.contrasts.transpose();
        let outputs = self.outputs();
        let mut curvature = zeros(p.nrows(), outputs * (outputs + 1) / 2);
        for (pair, (k, l)) in (0..outputs).flat_map(|k| (0..=k).map(move |l| (k, l))).enumerate() {
            for class in 0..p.ncols() {
                let (a, b) = (self.contrasts[(k, class)], self.contrasts[(l, class)]);
                let rows = means
                    .col_as_slice(k)
                    .iter()
                    .zip(means.col_as_slice(l))
                    .zip(p.col_as_slice(class));
                for ((sum, w), ((mean_a, mean_b), p)) in
                    curvature.col_as_slice_mut(pair).iter_mut().zip(weights).zip(rows)
                {
                    *sum += w * p * (a - mean_a) * (b - mean_b);
                }
            }
        }
        curvature
    }

    fn score(
        &self,
        measure: Measure,
        eta: MatRef<'_, f64>,
        held_out: HeldOut<'_>,
    ) -> Option<Moments> {
        let (p, _) = self.probabilities(0, eta);
        let classes = 0..p.ncols();
        held_out.tally(|i| match measure {
            Measure::Misclassified => {
                let likeliest = classes
                    .clone()
                    .fold(0, |best, class| if p[(i, class)] > p[(i, best)] { class } else { best });
                1.0 - self.y[(i, likeliest)]
            }
            _ => classes
                .clone()
                .map(|class| share_loss(measure, self.y[(i, class)], p[(i, class)]))
                .sum(),
        })
    }

    fn presentation(&self) -> Mat<f64> {
        self.contrasts.clone()
    }
}
