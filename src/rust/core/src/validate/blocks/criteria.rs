//! The criteria by which blocks are tuned, each with its derivatives in the logarithms `ρ` of the penalties.
//!
//! See `columns.rs` for `E_b`. For a likelihood, `c` is a row's curvature and `c'` its derivative in the linear predictor.

use super::optimum::Optimum;
use super::set::Loss;
use crate::design::operator::BLOCK_ROWS;
use crate::family::Family;
use crate::linalg::products::{add_lower_product, product, sum};
use crate::linalg::simd::{add_scaled, sum_pairs};
use crate::linalg::{mirror_lower, scale_columns, scale_rows};
use crate::runtime::memory::{copy, zeros};
use crate::runtime::parallel::{blocks, reduce};
use crate::validate::criteria::NEAR_INTERPOLATION;
use crate::validate::dispersion::Dispersion;
use faer::{Mat, unzip, zip};
use rayon::prelude::*;
use std::ops::Range;

/// The families give two derivatives. Third ones are central differences, over so much of the link's unit: of the
/// curvature, and of the gradient.
const DIFFERENCE_STEPS: (f64, f64) = (1e-5, 1e-3);
/// A sum over the rows is cut into at most so many parallel stripes.
const STRIPES: usize = 16;

pub struct Value {
    pub value: f64,
    pub gradient: Vec<f64>,
}

impl Value {
    pub fn plus(mut self, other: Self) -> Self {
        add_scaled(&mut self.gradient, 1.0, &other.gradient);
        Self { value: self.value + other.value, ..self }
    }

    /// `count · ln(value)`, which puts a loss on the scale of −2 × a log-likelihood.
    pub fn logarithm(self, count: f64) -> Self {
        let gradient = self.gradient.iter().map(|slope| count * slope / self.value).collect();
        Self { value: count * self.value.ln(), gradient }
    }
}

fn plus(mut values: Vec<f64>, factor: f64, others: &[f64]) -> Vec<f64> {
    add_scaled(&mut values, factor, others);
    values
}

impl Optimum<'_> {
    /// Half the deviance of the rows under some weights, for each response of least squares. Replaces `eta` by its
    /// gradient.
    fn losses(&self, weights: &[f64], eta: &mut Mat<f64>) -> Vec<f64> {
        match &self.set.loss {
            Loss::Squares(y, _) => {
                *eta -= y;
                let half = |k: usize| {
                    sum_pairs(eta.col_as_slice(k), weights, |error, w| w * error * error) / 2.0
                };
                let losses = (0..y.ncols()).map(half).collect();
                scale_rows(eta.as_mut(), weights);
                losses
            }
            Loss::Likelihood(family, _) => {
                vec![family.loss_and_gradient(0, weights, eta.as_mut()) - family.saturated(weights)]
            }
        }
    }

    fn family(&self) -> Option<&dyn Family> {
        if let Loss::Likelihood(family, _) = &self.set.loss { Some(family.as_ref()) } else { None }
    }

    pub fn test_loss(&self) -> Value {
        let (set, mut eta) = (self.set, self.eta());
        let value = match self.family() {
            Some(family) => family.test_loss_and_gradient(&set.train, &set.test, eta.as_mut()),
            None => self.losses(&set.test, &mut eta).iter().sum(),
        };
        Value { value, gradient: self.through_eta(&eta) }
    }

    /// The coefficients that the penalty leaves of some, given `H⁻¹`.
    fn effective_count(&self, inverse: &Mat<f64>, columns: Range<usize>) -> f64 {
        self.set.centred as f64
            + columns.map(|j| 1.0 - self.at.penalty[j] * inverse[(j, j)]).sum::<f64>()
    }

    /// `n ln(GCV)`; `None` near interpolation, where it collapses. The hat matrix's trace has the derivative
    /// `−tr E_b (H⁻¹ − H⁻¹Λ H⁻¹)`.
    pub fn gcv(&self) -> Option<Value> {
        let (inverse, n) = (self.factor().inverse(self.control), self.set.counts[0] as f64);
        let (trace, mut eta) = (self.effective_count(&inverse, 0..inverse.nrows()), self.eta());
        let predictors: usize = self.set.sizes.iter().map(|size| size.1).sum();
        if predictors as f64 >= NEAR_INTERPOLATION * n
            && trace > NEAR_INTERPOLATION * (n - 1.0) + 1.0
        {
            return None;
        }
        let rss = Value {
            value: self.losses(&self.set.train, &mut eta).iter().sum(),
            gradient: self.through_eta(&eta),
        };
        let mut scaled = inverse.clone();
        scale_columns(scaled.as_mut(), |j| self.at.penalty[j]);
        let slopes = self.at.traces(
            (&inverse - product(scaled.as_ref(), inverse.as_ref(), self.control)).as_ref(),
            self.control,
        );
        Some(
            rss.logarithm(n).plus(Value { value: n - trace, gradient: slopes }.logarithm(-2.0 * n)),
        )
    }

    /// −2 × the restricted log-likelihood. At the optimum the penalised deviance has the derivative `θ'E_b θ`, and
    /// `ln |H| − ln |Λ|` has minus the block's degrees of freedom, besides what `θ` does to the curvature.
    /// For tall least squares the Hessian comes too.
    pub fn reml(&self, dispersion: Dispersion) -> (Value, Option<Mat<f64>>) {
        let (Self { set, at, theta, control, .. }, inverse) =
            (self, self.factor().inverse(self.control));
        let (penalty, eta) = (&at.penalty[at.free()..], self.eta());
        let free = set.counts[0] as f64 - self.effective_count(&inverse, 0..at.free()).round();
        let weights: Vec<f64> = set.train.iter().map(|weight| weight / set.unit).collect();
        let log_ratio =
            self.factor().log_determinant() - penalty.iter().map(|p| p.ln()).sum::<f64>();
        let (mut value, mut scaled) = (0.0, theta.clone());
        for (k, loss) in self.losses(&set.train, &mut eta.clone()).into_iter().enumerate() {
            let squares = sum_pairs(penalty, &theta.col_as_slice(k)[at.free()..], |p, b| p * b * b);
            let profile = dispersion.profile((2.0 * loss + squares) / set.unit, free, &weights);
            value += profile.value + log_ratio;
            scaled.col_as_slice_mut(k).iter_mut().for_each(|b| *b /= profile.dispersion * set.unit);
        }
        let forms = at.forms(scaled.as_ref(), theta.as_ref(), control);
        let gradient = plus(forms, -(theta.ncols() as f64), &self.degrees_of_freedom(&inverse));
        let curving = self
            .family()
            .map(|family| self.through_eta(&self.log_determinant_gradient(family, &eta, &inverse)));
        let hessian = at
            .blocks()
            .filter(|_| curving.is_none())
            .map(|blocks| self.reml_hessian(blocks, &inverse, &scaled, free, &gradient));
        (Value { value, gradient: plus(gradient, 1.0, &curving.unwrap_or_default()) }, hessian)
    }

    /// With `G = Λ⁻¹ − H⁻¹`, `q_b = θ'E_b θ/φ` and `f` free rows, each response adds
    /// `2 θ'E_b G E_c θ/φ − tr(E_b G E_c G) − q_b q_c/f`; `scaled` is `θ/φ`. The diagonal also has minus the gradient. Its
    /// absolute value is the same at the optimum, and keeps a step downhill where the criterion is concave.
    fn reml_hessian(
        &self,
        blocks: &[usize],
        inverse: &Mat<f64>,
        scaled: &Mat<f64>,
        free: f64,
        gradient: &[f64],
    ) -> Mat<f64> {
        let (Self { at, theta, control, .. }, count) = (self, gradient.len());
        let mut hessian = Mat::from_fn(count, count, |b, c| f64::from(b == c) * gradient[b].abs());
        let pairs = product(theta.as_ref(), scaled.transpose(), control);
        for (j, &c) in (at.free()..).zip(blocks) {
            for (i, &b) in (at.free()..).zip(blocks) {
                let gap = f64::from(i == j) / at.penalty[j] - inverse[(i, j)];
                hessian[(b, c)] += at.penalty[i]
                    * gap
                    * at.penalty[j]
                    * (2.0 * pairs[(i, j)] - theta.ncols() as f64 * gap);
            }
        }
        for k in 0..theta.ncols() {
            let forms = at.forms(scaled.subcols(k, 1), theta.subcols(k, 1), control);
            hessian -= Mat::from_fn(count, count, |b, c| forms[b] * forms[c] / free);
        }
        hessian
    }

    /// Of `ln |H|`, in the linear predictors: `c' z'H⁻¹z` for each row. Where rows are coupled it is a sum of second
    /// derivatives of the gradient, along the columns of `Z L'⁻¹`.
    fn log_determinant_gradient(
        &self,
        family: &dyn Family,
        eta: &Mat<f64>,
        inverse: &Mat<f64>,
    ) -> Mat<f64> {
        let (design, weights, control) = (&self.at.design, &self.set.train, self.control);
        if family.is_rowwise() {
            let mut slopes = self.curvatures(eta).1;
            scale_rows(slopes.as_mut(), &self.row_forms(inverse));
            return slopes;
        }
        let mut directions = design.block(0..design.nrows(), 0..design.ncols(), control);
        self.factor().divide_rows(directions.as_mut(), control);
        let gradient = |mut eta: Mat<f64>| {
            family.loss_and_gradient(0, weights, eta.as_mut());
            eta
        };
        let middle = gradient(eta.clone()) * 2.0;
        let bend = |k: usize| {
            control.step(0);
            let step = DIFFERENCE_STEPS.1 / directions.col(k).norm_max().max(f64::EPSILON.powi(2));
            let moved = directions.subcols(k, 1) * step;
            (gradient(eta + &moved) + gradient(eta - &moved) - &middle) / (step * step)
        };
        let count = directions.ncols();
        reduce(
            0..count,
            count.div_ceil(STRIPES),
            &|some| some.map(bend).fold(zeros(eta.nrows(), 1), sum),
            &sum,
        )
    }

    /// `c` and `c'`.
    fn curvatures(&self, eta: &Mat<f64>) -> (Vec<f64>, Mat<f64>) {
        let weights = &self.set.train;
        let Some(family) = self.family() else { return (weights.clone(), zeros(weights.len(), 1)) };
        let step = DIFFERENCE_STEPS.0 * family.scale().link;
        let at = |shift: f64| {
            family.curvature(weights, zip!(eta).map(|unzip!(eta)| eta + shift).as_ref()).diagonal
        };
        (at(0.0).col_as_slice(0).to_vec(), (at(step) - at(-step)) / (2.0 * step))
    }

    /// `z'A z` for each row.
    fn row_forms(&self, matrix: &Mat<f64>) -> Vec<f64> {
        let design = &self.at.design;
        let of_block = |rows: Range<usize>| {
            let block = design.block(rows.clone(), 0..design.ncols(), self.control);
            let (image, mut forms) =
                (product(block.as_ref(), matrix.as_ref(), self.control), vec![0.0; rows.len()]);
            for j in 0..block.ncols() {
                let pairs = block.col_as_slice(j).iter().zip(image.col_as_slice(j));
                forms.iter_mut().zip(pairs).for_each(|(form, (a, b))| *form += a * b);
            }
            forms
        };
        blocks(0..design.nrows(), BLOCK_ROWS)
            .collect::<Vec<_>>()
            .into_par_iter()
            .flat_map_iter(of_block)
            .collect()
    }

    /// The loss at `η + g h/(1 − c h)`, where `g` is the row's gradient and `h = z'H⁻¹z`; see `one_step.rs`. With `q` the
    /// loss's derivatives in the `h`, and `B = H⁻¹Z' diag(q) Z H⁻¹`, they contribute `−tr(B dH)`.
    pub fn leave_one_out(&self) -> Value {
        let (weights, control, eta) = (&self.set.train, self.control, self.eta());
        let inverse = self.factor().inverse(control);
        let (forms, (curvatures, slopes)) = (self.row_forms(&inverse), self.curvatures(&eta));
        let inflations: Vec<f64> = forms
            .iter()
            .zip(&curvatures)
            .map(|(h, c)| (1.0 - c * h).max(f64::EPSILON).recip())
            .collect();
        let mut own = eta.clone();
        self.losses(weights, &mut own);
        let mut outer = Mat::from_fn(eta.nrows(), eta.ncols(), |i, k| {
            eta[(i, k)] + own[(i, k)] * forms[i] * inflations[i]
        });
        let value = self.losses(weights, &mut outer).iter().sum();
        let in_forms: Vec<f64> = (0..eta.nrows())
            .map(|i| (outer.row(i) * own.row(i).transpose()) * inflations[i].powi(2))
            .collect();
        let mut gram = self.at.design.gram(Some(&in_forms), control);
        mirror_lower(gram.as_mut());
        let mut middle = zeros(gram.nrows(), gram.ncols());
        add_lower_product(
            middle.as_mut(),
            product(inverse.as_ref(), gram.as_ref(), control).as_ref(),
            inverse.as_ref(),
            1.0,
            control,
        );
        mirror_lower(middle.as_mut());
        let mut in_eta = copy(outer.as_ref());
        scale_rows(in_eta.as_mut(), &inflations);
        if self.family().is_some() {
            for (i, form) in self.row_forms(&middle).into_iter().enumerate() {
                in_eta[(i, 0)] += slopes[(i, 0)] * (in_forms[i] * forms[i] * forms[i] - form);
            }
        }
        Value {
            value,
            gradient: plus(
                self.through_eta(&in_eta),
                -1.0,
                &self.at.traces(middle.as_ref(), control),
            ),
        }
    }
}
