//! Gaussian ridge: reduce the rows to a summary, decompose once, solve for every penalty.

mod basis;
pub mod chunks;
mod components;
pub mod criteria;
pub mod decomposition;
mod design;
pub mod fit;
pub(crate) mod kfold;
mod krylov;
mod leave_one_out;
mod lockstep;
mod loss;
mod normal;
mod preconditioned;
pub mod problem;
mod rank;
mod sharpen;
pub(crate) mod solver;
pub(crate) mod source;
mod spectrum;
mod system;
pub mod validate;
