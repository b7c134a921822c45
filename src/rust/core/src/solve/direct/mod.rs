//! Direct solvers.

pub mod normal;
pub mod spectrum;
pub mod system;
