//! Rows that are read in chunks, and the sums over them that a likelihood asks for in one pass.

use crate::data::column::ScaledColumn;
use faer::Mat;

/// The problem's own rows are then only a weighted sample, and its summary is that of all the rows.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// Each sampled row's group, numbered from 1.
    pub groups: &'a [i32],
    /// So many of its leading rows stand only for themselves, and are of a rare level or outlying.
    pub exact_rows: usize,
    /// Makes a pass.
    pub sums: &'a (dyn Fn(Query) -> Sums + Sync),
}

/// What a split does with a group of rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    Ignore,
    Train,
    Test,
}

/// Models on a design of so many columns of ones and then `columns`, for the data as they are stored.
pub struct Query {
    pub intercept: usize,
    pub columns: Vec<ScaledColumn>,
    pub weight_unit: f64,
    pub theta: Mat<f64>,
    /// Each model's split, and for each split, what it does with each group.
    pub splits: Vec<usize>,
    pub uses: Vec<Vec<Use>>,
    /// The models whose Hessians are wanted: for each of so many groups, or with 1 for all of them together.
    pub references: Vec<usize>,
    pub hessian_groups: usize,
}

/// Those of two chunks add.
pub struct Sums {
    /// For each model, over its training rows: the loss above its least value, and the gradient.
    pub losses: Vec<f64>,
    pub gradient: Mat<f64>,
    /// For each model: the weighted measure over its test rows.
    pub scores: Vec<f64>,
    /// For each model: positive if any training row's mean is out of range.
    pub out_of_range: Vec<f64>,
    /// Lower triangles, side by side: for each group, and within it for each reference.
    pub hessians: Mat<f64>,
}
