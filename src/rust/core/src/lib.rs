//! Exact ridge regression, with no knowledge of R.
//!
//! A model minimises `L + λ · penalty`, where `L` is half the weighted residual sum of squares or
//! minus the log-likelihood. Where the rows are ([`data`]), the [`penalty`], the [`family`] and how
//! the model is validated ([`validate`]) are four independent choices.
//!
//! Work runs on the caller's rayon pool. It is split by the shape of the data alone, so results
//! do not depend on the number of threads.

// Each module uses only those above it.
pub mod error;

pub mod runtime;

pub mod linalg;

pub mod data;

pub mod penalty;

pub mod design;

pub mod family;

pub mod solve;

pub mod infer;

pub mod validate;
