//! Inference.

pub mod decomposition;
pub mod likelihood;
