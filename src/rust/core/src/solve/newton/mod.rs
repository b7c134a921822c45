//! Newton's method.

pub mod continuation;
pub mod coordinates;
pub mod fit;
pub mod hessian;
pub mod lbfgs;
pub mod levels;
pub mod memory;
pub mod setup;
pub mod splits;
