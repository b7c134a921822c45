//! What standard errors, leverages and degrees of freedom are built from.

pub mod classes;
pub mod decomposition;
pub mod leverage;
pub mod likelihood;
pub mod shrinkage;
