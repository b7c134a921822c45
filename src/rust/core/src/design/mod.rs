//! The standardised matrix that the solvers multiply by, behind one trait, and the maps between its
//! coordinates and those of the data.

pub mod basis;
pub mod coefficients;
mod dense;
pub mod model;
pub mod operator;
pub mod predict;
pub mod projected;
pub mod rank;
pub mod regression;
pub mod rounded;
pub mod sample;
pub mod scaling;
mod sparse;
pub mod streamed;
pub mod views;

use crate::data::column::ScaledColumn;
use crate::data::{Data, RowList};
use crate::runtime::control::Control;
use crate::runtime::memory::require;
pub use operator::Design;
use std::sync::Arc;
use streamed::Streamed;

/// Some rows of some columns of the data, read as they are needed.
pub fn of_rows<'a>(
    data: &Data<'a>,
    rows: RowList,
    columns: Arc<[ScaledColumn]>,
    control: &'a Control,
) -> Box<dyn Design + 'a> {
    with_ones(data, rows, 0, columns, control)
}

/// The same, after so many columns of `ones`.
pub fn with_ones<'a>(
    data: &Data<'a>,
    rows: RowList,
    ones: usize,
    columns: Arc<[ScaledColumn]>,
    control: &'a Control,
) -> Box<dyn Design + 'a> {
    let streamed = Streamed::new(data, rows, ones, columns);
    match data.x.as_sparse() {
        Some(_) => Box::new(sparse::SparseDesign::new(streamed, control)),
        None => Box::new(streamed),
    }
}

/// Every row of positive weight of `ones` columns of ones and then `columns`, for a solver that makes
/// many passes. Dense columns are copied.
pub fn in_memory<'a>(
    data: &Data<'a>,
    ones: usize,
    columns: Arc<[ScaledColumn]>,
    control: &'a Control,
) -> Box<dyn Design + 'a> {
    let streamed = with_ones(data, data.rows.clone(), ones, columns, control);
    if data.x.as_sparse().is_some() {
        return streamed;
    }
    let (nrows, ncols) = (streamed.nrows(), streamed.ncols());
    require((nrows * ncols) as f64);
    Box::new(streamed.block(0..nrows, 0..ncols, control))
}
