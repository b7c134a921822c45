//! Least squares on all the rows, and on each split, by a direct or a Krylov solver.

mod components;
pub mod fit;
mod refinement;
pub mod splits;
mod traces;
pub mod training;
