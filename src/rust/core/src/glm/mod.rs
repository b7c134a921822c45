//! Every other family: minimise `−Σ w loglik + (λ/2) Σ f b²`.
//!
//! A [`family::Family`] gives a loss and its derivatives in the linear predictor. One solver takes
//! all the penalties of a training set together, so that a pass over the data is two matrix
//! products, and one loop cross-validates.

mod descent;
pub mod design;
pub mod family;
pub mod fit;
mod footprint;
mod frame;
mod hessian;
mod ladder;
pub mod local;
mod setup;
mod sparse;
mod trainer;
pub mod validate;
