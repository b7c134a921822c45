//! The validation axis: folds, loss curves and the search for their minimum, for any family.

pub mod curve;
pub mod folds;
pub mod search;
