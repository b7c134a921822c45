//! Softmax regression with a coefficient for every class, penalised alike.
//!
//! Adding one number to every class changes no probability, so the optimum sums to zero over the
//! classes. The outputs are its coordinates on an orthonormal basis of that subspace.

use super::measure::{Measure, TestSet};
use super::{Curvature, Family, entropy, in_known_classes, offset};
use crate::data::moments::Moments;
use crate::error::Result;
use crate::linalg::elementary::{exp, ln};
use crate::linalg::simd::{dot, vectorised};
use crate::linalg::{column, column_mut, select_columns, select_rows};
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatMut, MatRef};
use std::sync::Arc;

pub struct Multinomial {
    /// The caller's number for each class. The rarest come last, where the contrasts keep their tiny
    /// derivatives apart from the other classes' rounding errors.
    order: Vec<usize>,
    /// Each row's shares of the classes, and its offsets.
    y: Mat<f64>,
    offset: Mat<f64>,
    /// Helmert's, as outputs by classes: output `k` sets class `k + 1` against those before it.
    contrasts: Arc<Mat<f64>>,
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
        let (totals, mut order): (Vec<f64>, Vec<usize>) =
            y.col_iter().map(|shares| shares.sum()).zip(0..).unzip();
        order.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
        Self {
            y: select_columns(y, &order),
            offset: select_columns(offset, &order),
            contrasts: Arc::new(Mat::from_fn(y.ncols() - 1, y.ncols(), helmert)),
            order,
        }
    }

    /// For the rows from `first` on, the probabilities and each row's loss; and, apart, one less the
    /// greatest probability, so that a confident row keeps its relative precision.
    fn softmax(&self, first: usize, eta: MatRef<'_, f64>) -> (Mat<f64>, Vec<f64>, Vec<f64>) {
        let (nrows, classes) = (eta.nrows(), self.y.ncols());
        let mut values = copy(self.offset.subrows(first, nrows));
        let (mut top, mut ties) = (vec![f64::MIN; nrows], vec![-1.0; nrows]);
        let (mut rests, mut losses) = (vec![0.0; nrows], vec![0.0; nrows]);
        vectorised(
            #[inline(always)]
            || {
                let (top, ties) = (&mut top[..nrows], &mut ties[..nrows]);
                let (rests, losses) = (&mut rests[..nrows], &mut losses[..nrows]);
                // A class has its own contrast, and a share of each later one.
                let later = &mut vec![0.0; nrows][..];
                for class in (0..classes).rev() {
                    let (own, size) = (class.saturating_sub(1), class as f64);
                    let (a, eta) = (self.contrasts[(own, 0)], &column(eta, own)[..nrows]);
                    let values = &mut values.col_as_slice_mut(class)[..nrows];
                    for i in 0..nrows {
                        values[i] += later[i] - size * a * eta[i];
                        later[i] += a * eta[i];
                        top[i] = if values[i] > top[i] { values[i] } else { top[i] };
                    }
                }
                for class in 0..classes {
                    let values = &mut values.col_as_slice_mut(class)[..nrows];
                    let y = &self.y.col_as_slice(class)[first..][..nrows];
                    for i in 0..nrows {
                        let gap = top[i] - values[i];
                        losses[i] += y[i] * gap;
                        values[i] = exp(-gap);
                        ties[i] += if gap == 0.0 { 1.0 } else { 0.0 };
                        rests[i] += if gap == 0.0 { 0.0 } else { values[i] };
                    }
                }
                let scales = top;
                for i in 0..nrows {
                    let rest = rests[i] + ties[i];
                    let total = 1.0 + rest;
                    scales[i] = total.recip();
                    // The second term restores what rounding took from `total`.
                    losses[i] += ln(total) + (rest - (total - 1.0)) * scales[i];
                    rests[i] = rest * scales[i];
                }
                for class in 0..classes {
                    let values = values.col_as_slice_mut(class).iter_mut();
                    values.zip(scales.iter()).for_each(|(p, scale)| *p *= scale);
                }
            },
        );
        (values, losses, rests)
    }

    fn of_rows(&self, rows: &[usize]) -> Self {
        let [y, offset] = [&self.y, &self.offset].map(|values| select_rows(values.as_ref(), rows));
        Self { y, offset, order: self.order.clone(), contrasts: self.contrasts.clone() }
    }

    /// Columns by class, in the caller's order.
    fn reordered(&self, by_class: MatRef<'_, f64>) -> Mat<f64> {
        let mut positions: Vec<usize> = (0..self.order.len()).collect();
        positions.sort_by_key(|&position| self.order[position]);
        select_columns(by_class, &positions)
    }

    /// The probabilities less the observed shares, and each row's loss.
    fn errors(&self, first: usize, eta: MatRef<'_, f64>) -> (Mat<f64>, Vec<f64>) {
        let (mut errors, losses, rests) = self.softmax(first, eta);
        vectorised(
            #[inline(always)]
            || {
                for class in 0..errors.ncols() {
                    let rows = self.y.col_as_slice(class)[first..].iter().zip(&rests);
                    for (p, (y, rest)) in errors.col_as_slice_mut(class).iter_mut().zip(rows) {
                        *p = if *p > 0.5 { (1.0 - y) - rest } else { *p - y };
                    }
                }
            },
        );
        (errors, losses)
    }
}

impl Family for Multinomial {
    fn outputs(&self) -> usize {
        self.contrasts.nrows()
    }

    fn on_rows(&self, rows: &[usize]) -> Option<Box<dyn Family>> {
        Some(Box::new(self.of_rows(rows)))
    }

    fn centre_offset(&mut self, has_intercept: bool) -> Result<Vec<f64>> {
        let mut levels = vec![0.0; self.order.len()];
        for (k, &class) in self.order.iter().enumerate() {
            let values = self.offset.col_as_slice_mut(k);
            levels[class] = offset::centre(values, has_intercept, offset::median);
            offset::check_range(values.iter().copied())?;
        }
        // The classes' intercepts sum to zero.
        let mean = levels.iter().sum::<f64>() / levels.len() as f64;
        Ok(levels.into_iter().map(|level| level - mean).collect())
    }

    fn loss_and_gradient(&self, first: usize, weights: &[f64], mut eta: MatMut<'_, f64>) -> f64 {
        let (errors, losses) = self.errors(first, eta.as_ref());
        let (weights, mut tails) = (&weights[first..first + losses.len()], vec![0.0; losses.len()]);
        // A row's errors sum to zero, so those of the classes past `k` give contrast `k`'s gradient.
        vectorised(
            #[inline(always)]
            || {
                for k in (0..self.outputs()).rev() {
                    let (a, size) = (self.contrasts[(k, 0)], (k + 2) as f64);
                    let rows = errors.col_as_slice(k + 1).iter().zip(weights).zip(&mut tails);
                    for (out, ((error, w), tail)) in
                        column_mut(eta.as_mut(), k).iter_mut().zip(rows)
                    {
                        *out = -a * w * (*tail + size * error);
                        *tail += error;
                    }
                }
            },
        );
        dot(&losses, weights)
    }

    fn saturated(&self, weights: &[f64]) -> f64 {
        let of_class = |y: faer::ColRef<'_, f64>| {
            y.iter().zip(weights).map(|(&y, w)| w * entropy(y)).sum::<f64>()
        };
        -self.y.col_iter().map(of_class).sum::<f64>()
    }

    /// The covariance of the contrasts under each row's probabilities. Contrast `k` is `a` on the
    /// classes up to `k`, `−(k + 1) a` on the next and 0 on the rest, so its covariance with an earlier
    /// one is `a` less its own mean, times the other's mean. No sum below cancels in a confident row.
    fn curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Curvature {
        let (p, ..) = self.softmax(0, eta);
        let (nrows, outputs) = (p.nrows(), self.outputs());
        let [mut diagonal, mut gaps, mut means] = [(); 3].map(|()| zeros(nrows, outputs));
        // Until it is overwritten, `gaps` holds the probability of the classes past `k + 1`.
        for k in (1..outputs).rev() {
            (0..nrows).for_each(|i| gaps[(i, k - 1)] = gaps[(i, k)] + p[(i, k + 1)]);
        }
        let mut heads = vec![0.0; nrows];
        for k in 0..outputs {
            let (a, size) = (self.contrasts[(k, 0)], (k + 1) as f64);
            for (i, (head, w)) in heads.iter_mut().zip(weights).enumerate() {
                *head += p[(i, k)];
                let (next, tail) = (p[(i, k + 1)], gaps[(i, k)]);
                let variance =
                    *head * next * (size + 1.0).powi(2) + tail * (*head + next * size * size);
                diagonal[(i, k)] = w * a * a * variance;
                gaps[(i, k)] = w * a * (tail + (size + 1.0) * next);
                means[(i, k)] = a * (*head - size * next);
            }
        }
        Curvature { diagonal, factors: [gaps, means] }
    }

    /// `p (1 − p)`, enlarged so that it is exact where the classes are equally likely.
    fn reported_curvature(&self, weights: &[f64], eta: MatRef<'_, f64>) -> Mat<f64> {
        let (mut curvature, _, rests) = self.softmax(0, eta);
        let gain = self.y.ncols() as f64 / self.outputs() as f64;
        for class in 0..self.y.ncols() {
            for (p, (w, rest)) in
                curvature.col_as_slice_mut(class).iter_mut().zip(weights.iter().zip(&rests))
            {
                *p *= gain * w * if *p > 0.5 { *rest } else { 1.0 - *p };
            }
        }
        self.reordered(curvature.as_ref())
    }

    fn probabilities(&self, eta: MatRef<'_, f64>) -> Option<Mat<f64>> {
        Some(self.reordered(self.softmax(0, eta).0.as_ref()))
    }

    fn predictable(&self, rows: &[usize], training: &[f64]) -> Vec<usize> {
        in_known_classes(rows, training, self.y.ncols(), |i, class| self.y[(i, class)])
    }

    fn score(&self, measure: Measure, eta: MatRef<'_, f64>, test: TestSet<'_>) -> Option<Moments> {
        let (tested, classes) = (self.of_rows(test.rows), 0..self.y.ncols());
        if measure == Measure::Misclassified {
            let (p, ..) = tested.softmax(0, eta);
            return test.by_row(|i| {
                // A tie goes to the caller's first.
                let by_chance = |&a: &usize, &b: &usize| {
                    p[(i, a)].total_cmp(&p[(i, b)]).then(self.order[b].cmp(&self.order[a]))
                };
                1.0 - tested.y[(i, classes.clone().max_by(by_chance).expect("there are classes"))]
            });
        }
        let (errors, losses) = tested.errors(0, eta);
        test.by_row(|i| match measure {
            Measure::Deviance => {
                2.0 * (losses[i] + tested.y.row(i).iter().map(|&y| entropy(y)).sum::<f64>())
            }
            _ => classes.clone().map(|class| measure.of_error(errors[(i, class)])).sum(),
        })
    }

    fn contrasts(&self) -> Mat<f64> {
        self.reordered(Mat::as_ref(&self.contrasts))
    }
}
