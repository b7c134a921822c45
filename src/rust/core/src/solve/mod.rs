//! Solvers.

pub mod direct;
pub mod krylov;
pub mod least_squares;
pub mod newton;
pub mod predictions;
pub mod problem;
