//! Designs.

pub mod basis;
pub mod coefficients;
pub mod dense;
pub mod model;
pub mod predict;
pub mod projected;
pub mod rank;
pub mod sample;
pub mod scaling;
pub mod sparse;
