//! Least squares.

pub mod components;
pub mod fit;
pub mod refinement;
pub mod splits;
pub mod traces;
pub mod training;
