//! Gaussian ridge: reduce the rows to a summary, decompose once, solve for every penalty.

mod basis;
pub mod criteria;
pub mod decomposition;
mod design;
pub mod fit;
mod kfold;
mod leave_one_out;
pub mod loss;
mod normal;
pub mod problem;
mod rank;
mod sharpen;
mod solver;
mod source;
mod spectrum;
mod system;
pub mod validate;
