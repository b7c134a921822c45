//! Exact ridge regression, with no knowledge of R.
//!
//! The gaussian objective is `Σ wᵢ (yᵢ − a − zᵢ'b)² + λ Σ fⱼ bⱼ²`, with `z` the centred and scaled
//! columns of `x`. Storage ([`data`]), family ([`gaussian`],
//! [`glm::family`]) and validation scheme ([`validation`]) are separate axes.
//!
//! Work runs on the caller's rayon pool. It is split by the shape of the data alone, so results
//! do not depend on the number of threads.

pub mod data;
pub mod design;
pub mod error;
pub mod family;
pub mod infer;
pub mod linalg;
pub mod penalty;
pub mod runtime;
pub mod solve;
pub mod validate;
