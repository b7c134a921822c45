//! Any family: minimises `−Σ w loglik + (λ/2) Σ f b²` by Newton's method and preconditioned L-BFGS.
//!
//! The penalties of a training set are solved together, so that a pass over the data is two matrix
//! products.

pub mod chunked;
pub mod continuation;
pub mod coordinates;
pub mod fit;
pub mod hessian;
pub mod lbfgs;
mod levels;
mod memory;
pub mod objective;
mod rescaled;
mod setup;
pub mod splits;
