//! A small, mergeable summary of rows: all that least squares needs of them.

pub mod chunk;
pub mod pass;
mod sparse;
pub mod tree;

use super::column::ScaledColumn;
use super::moments::Moments;
use crate::data::Units;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::products::add_outer;
use crate::linalg::qr::Qr;
use crate::runtime::control::Control;
use crate::runtime::memory::{copy, zeros};
use faer::{Mat, MatMut, MatRef, RowRef};
use std::sync::Arc;

/// Singular cross-products factor once their diagonal is inflated by one of these shares.
const ROUGH_INFLATIONS: [f64; 4] = [1e-15, 1e-13, 1e-10, 1e-6];

/// How a summary holds the centred, weighted cross-products `C` of its columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Only the diagonal, in the moments: for wide data, whose rows are the smaller summary.
    Diagonal,
    /// The lower triangle of `C`: the fastest to compute, but it squares the condition number.
    Cross,
    /// A matrix `F` with `F'F = C` and no more rows than columns.
    Factor,
}

impl Form {
    /// Its name in a saved fit.
    pub fn name(self) -> &'static str {
        match self {
            Self::Diagonal => "diagonal",
            Self::Cross => "cross",
            Self::Factor => "factor",
        }
    }
}

pub struct Summary {
    pub form: Form,
    pub moments: Moments,
    /// What `form` says; empty for [`Form::Diagonal`].
    pub scatter: Mat<f64>,
    pub units: Arc<Units>,
}

impl Clone for Summary {
    fn clone(&self) -> Self {
        let (moments, units) = (self.moments.clone(), self.units.clone());
        Self { form: self.form, moments, scatter: copy(self.scatter.as_ref()), units }
    }
}

impl Summary {
    pub fn empty(form: Form, units: &Arc<Units>) -> Self {
        let ncols = units.columns.len();
        let scatter = zeros(if form == Form::Cross { ncols } else { 0 }, ncols);
        Self { form, moments: Moments::default(), scatter, units: units.clone() }
    }

    /// `g`, where the cross-products about the column's centre are the summary's plus `g g'`.
    pub fn centre_gap(&self, column: &ScaledColumn) -> f64 {
        self.moments.weight.sqrt() * self.moments.columns[column.index].mean.minus(column.centre)
    }

    /// As a factor. One from cross-products has only their accuracy.
    pub fn into_rough_factor(self, control: &Control) -> Self {
        if self.form != Form::Cross {
            return self;
        }
        let positive = |diagonal: f64, _| diagonal.max(f64::MIN_POSITIVE);
        let factor =
            Cholesky::inflated(self.scatter.as_ref(), &ROUGH_INFLATIONS, positive, control);
        Self { form: Form::Factor, scatter: copy(factor.lower().transpose()), ..self }
    }

    /// Adds rows with the given moments. `block` holds them centred, followed by one spare row.
    pub fn absorb(&mut self, moments: &Moments, mut block: MatMut<'_, f64>, control: &Control) {
        let correction = self.moments.merge(moments);
        let spare = block.nrows() - 1;
        block.as_mut().row_mut(spare).copy_from(RowRef::from_slice(&correction));
        self.add_rows(&[block.as_ref()], control);
    }

    pub fn merge(&mut self, other: &Self, control: &Control) {
        if other.moments.count == 0 {
            return;
        }
        let correction = self.moments.merge(&other.moments);
        if self.form != Form::Cross {
            return self.add_rows(
                &[other.scatter.as_ref(), RowRef::from_slice(&correction).as_mat()],
                control,
            );
        }
        control.step(correction.len() * correction.len());
        for (j, own_correction) in correction.iter().enumerate() {
            let additions = other.scatter.col_as_slice(j)[j..].iter().zip(&correction[j..]);
            for (entry, (added, correction)) in
                self.scatter.col_as_slice_mut(j)[j..].iter_mut().zip(additions)
            {
                *entry += added + correction * own_correction;
            }
        }
    }

    /// `C += Σ B'B` over the blocks `B`.
    fn add_rows(&mut self, blocks: &[MatRef<'_, f64>], control: &Control) {
        match self.form {
            Form::Diagonal => {}
            Form::Cross => {
                for block in blocks {
                    add_outer(self.scatter.as_mut(), block.transpose(), 1.0, control);
                }
            }
            Form::Factor => {
                let stacked = stack(&[&[self.scatter.as_ref()], blocks].concat());
                let is_long = stacked.nrows() > stacked.ncols();
                self.scatter = if is_long { Qr::new(stacked, control).r } else { stacked };
            }
        }
    }
}

/// The blocks, one above another.
pub fn stack(blocks: &[MatRef<'_, f64>]) -> Mat<f64> {
    let mut stacked = zeros(blocks.iter().map(|block| block.nrows()).sum(), blocks[0].ncols());
    let mut first_row = 0;
    for block in blocks {
        stacked.subrows_mut(first_row, block.nrows()).copy_from(block);
        first_row += block.nrows();
    }
    stacked
}
