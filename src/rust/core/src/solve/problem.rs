//! Everything that defines a fit: the rows or their summary, the family and the model.

use super::source::Source;
use crate::data::Data;
use crate::data::summary::Summary;
use crate::design::model::Model;
use crate::error::{Error, Result};
use crate::family::Family;
use crate::penalty::path::Grid;
use crate::runtime::control::Control;
use std::collections::HashMap;

/// A method that a test asks for in place of the cheapest. All give the same answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Forced {
    /// Summarise the rows by a triangular factor.
    Factor,
    /// Solve through eigenvectors of the cross-products, where those are accurate enough.
    Eigen,
    /// Solve through the singular value decomposition.
    Svd,
    /// Iterate, with no decomposition.
    Iterative,
    /// Solve the splits by projection, where that converges.
    Projection,
    /// Fit least squares as any other family.
    Newton,
}

pub struct Problem<'a> {
    pub model: Model,
    pub family: Box<dyn Family + 'a>,
    pub data: Option<Data<'a>>,
    /// A summary of all the rows: an earlier fit's, or that of data read in chunks.
    pub summary: Option<Summary>,
    /// Whether the fit's summary must serve any later penalty without the rows.
    pub discards_rows: bool,
    pub forced: Option<Forced>,
    pub source: Option<Source<'a>>,
    offset_levels: Vec<f64>,
}

impl<'a> Problem<'a> {
    /// At least one of `data` and `summary` is required, and only least squares can do without `data`.
    pub fn new(
        mut model: Model,
        mut family: Box<dyn Family + 'a>,
        mut data: Option<Data<'a>>,
        summary: Option<Summary>,
    ) -> Result<Self> {
        if data.is_none() && !(summary.is_some() && family.is_least_squares()) {
            return Err(Error::NeedsRows);
        }
        if let Some((data, summary)) = data.as_mut().zip(summary.as_ref()) {
            data.units = summary.units.clone();
        }
        let offset_levels = family.centre_offset(model.intercept)?;
        // A partial likelihood has no intercept, and centring the columns does not change it.
        model.intercept |= !family.is_rowwise();
        Ok(Self {
            model,
            family,
            data,
            summary,
            discards_rows: false,
            forced: None,
            source: None,
            offset_levels,
        })
    }

    /// The same likelihood and model on `data`, whose rows are some of this one's.
    pub fn on_rows(&self, data: Data<'a>) -> Option<Self> {
        Some(Self {
            family: self.family.on_rows(&self.data.as_ref()?.positions(&data.rows))?,
            model: self.model.clone(),
            data: Some(data),
            summary: None,
            offset_levels: self.offset_levels.clone(),
            ..*self
        })
    }

    pub fn has_intercept(&self) -> bool {
        self.model.intercept && self.family.is_rowwise()
    }

    /// What the family took out of the offset of a reported output, and the intercept took up.
    pub fn offset_level(&self, output: usize) -> f64 {
        self.offset_levels.get(output).copied().unwrap_or(0.0)
    }

    /// The linear predictors that are reported for each row.
    pub fn reported_outputs(&self) -> usize {
        if self.family.is_least_squares() {
            self.family.outputs()
        } else {
            self.family.contrasts().ncols()
        }
    }

    /// Where the grid holds `λ = 0`, leaves out the columns that are constant within every stratum. The
    /// loss does not depend on their slopes, so any penalty makes those 0, and that is their limit too.
    pub fn prepare_for(&mut self, grid: &Grid, control: &Control) {
        if !grid.has_zero() {
            return;
        }
        let Some((strata, data)) = self.family.strata().zip(self.data.as_ref()) else { return };
        let mut first_rows = HashMap::new();
        let first_of =
            |(row, stratum): (usize, &f64)| *first_rows.entry(stratum.to_bits()).or_insert(row);
        let firsts: Vec<usize> = strata.iter().enumerate().map(first_of).collect();
        let mut values = vec![0.0; firsts.len()];
        let is_constant = |&j: &usize| {
            control.step(values.len());
            data.read(j, &data.rows, &mut values);
            firsts.iter().zip(&values).all(|(&first, &value)| value == values[first])
        };
        self.model.excluded = (0..data.x.ncols()).filter(is_constant).collect();
    }
}
