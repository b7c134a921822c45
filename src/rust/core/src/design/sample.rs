//! Rows to compute with: the data's own, or a summary's factor standing in for them.

use crate::data::Data;
use crate::data::compressed::Compressed;
use crate::data::summary::{Summary, stack};
use crate::design::scaling::{ScaledColumn, Scaling};
use crate::linalg::column_mut;
use crate::linalg::simd::vectorised;
use crate::runtime::control::Control;
use crate::runtime::memory::copy;
use faer::{Mat, MatMut, MatRef, RowRef};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

pub enum Source<'a> {
    /// Training rows are multiplied by `√w`; rows to be predicted are not.
    Rows {
        data: &'a Data<'a>,
        rows: Cow<'a, [u32]>,
        is_weighted: bool,
        compressed: OnceLock<Compressed>,
    },
    /// Already centred and weighted.
    Factor(Mat<f64>),
}

impl<'a> Source<'a> {
    pub fn training(data: &'a Data<'a>, rows: impl Into<Cow<'a, [u32]>>) -> Self {
        Self::Rows { data, rows: rows.into(), is_weighted: true, compressed: OnceLock::new() }
    }

    pub fn held_out(data: &'a Data<'a>, rows: &'a [u32]) -> Self {
        Self::Rows { data, rows: rows.into(), is_weighted: false, compressed: OnceLock::new() }
    }

    /// A factor of the summarised rows' cross-products about the centres of `scaling`.
    pub fn factor(summary: &Summary, scaling: &Scaling) -> Self {
        let mut gaps = vec![0.0; summary.scatter.ncols()];
        for term in scaling.terms.iter().chain(&scaling.free) {
            gaps[term.column] = centre_gap(summary, term);
        }
        Self::Factor(stack(&[summary.scatter.as_ref(), RowRef::from_slice(&gaps).as_mat()]))
    }

    pub fn nrows(&self) -> usize {
        match self {
            Self::Rows { rows, .. } => rows.len(),
            Self::Factor(factor) => factor.nrows(),
        }
    }

    /// Sparse rows of the penalised columns of `scaling`, which must be the same at every call.
    pub fn compressed(&self, scaling: &Scaling, control: &Control) -> Option<&Compressed> {
        let Self::Rows { data, rows, compressed, .. } = self else { return None };
        data.x.as_sparse()?;
        Some(compressed.get_or_init(|| {
            Compressed::new(data, rows, 0, &scaling.terms[..scaling.penalised], control)
        }))
    }

    /// Multiplies a span of training rows by `√w`.
    pub fn weigh(&self, span: Range<usize>, rows: MatMut<'_, f64>) {
        if let Some(roots) = self.root_weights(span) {
            rows.col_iter_mut()
                .for_each(|column| column.iter_mut().zip(&roots).for_each(|(x, root)| *x *= root));
        }
    }

    /// `X'a` over a span of rows, for the centred and scaled penalised columns, if they are sparse.
    pub fn sparse_transpose_times(
        &self,
        scaling: &Scaling,
        span: Range<usize>,
        a: MatRef<'_, f64>,
        control: &Control,
    ) -> Option<Mat<f64>> {
        let compressed = self.compressed(scaling, control)?;
        let (mut weighted, mut gathered) = (copy(a), compressed.start_gathering(a.ncols()));
        self.weigh(span.clone(), weighted.as_mut());
        compressed.gather(span.start, weighted.as_ref(), &mut gathered, control);
        Some(compressed.finish_gathering(gathered))
    }

    /// `√w` for a span of training rows, or `None` where rows are not to be multiplied.
    pub fn root_weights(&self, span: Range<usize>) -> Option<Vec<f64>> {
        let Self::Rows { data, rows, is_weighted: true, .. } = self else { return None };
        Some(data.weights_of(&rows[span])?.into_iter().map(f64::sqrt).collect())
    }

    /// Writes a span of rows of each term to a column of `out`.
    pub fn fill(&self, span: Range<usize>, terms: &[ScaledColumn], mut out: MatMut<'_, f64>) {
        let roots = self.root_weights(span.clone());
        for (j, &ScaledColumn { column, centre, factor, .. }) in terms.iter().enumerate() {
            let values = column_mut(out.as_mut(), j);
            match self {
                Self::Factor(matrix) => {
                    let stored = &matrix.col_as_slice(column)[span.clone()];
                    values.iter_mut().zip(stored).for_each(|(value, x)| *value = x * factor);
                }
                Self::Rows { data, rows, .. } => {
                    data.read(column, &rows[span.clone()], values);
                    vectorised(
                        #[inline(always)]
                        || {
                            for x in values.iter_mut() {
                                *x = ((*x - centre.base) - centre.offset) * factor;
                            }
                            if let Some(roots) = &roots {
                                values.iter_mut().zip(roots).for_each(|(x, root)| *x *= root);
                            }
                        },
                    );
                }
            }
        }
    }
}

/// `g`, where the cross-products about the term's centre are the summary's plus `g g'`.
pub fn centre_gap(summary: &Summary, term: &ScaledColumn) -> f64 {
    summary.moments.weight.sqrt() * summary.moments.columns[term.column].mean.minus(term.centre)
}
