//! The elastic net and bounds, for any family, by an active-set Newton method.
//!
//! Once it is known which parameters are free, and with which signs, the objective is smooth, and for least squares
//! one linear solve minimises it. Each step frees the parameters that violate the optimality conditions, solves, and
//! fixes those that reach zero or a bound. Each penalty starts from the one before.

// Each module uses only those above it.
mod terms;

mod hessian;

mod face;

mod group;

mod group_system;

mod grouped;

mod secants;

mod pivoting;

mod projected;

mod iteration;

mod continuation;

mod summarised;

mod rows;

mod lockstep;

mod training;

pub mod fit;

pub mod splits;
