//! Exact ridge regression, with no knowledge of R.
//!
//! The gaussian objective is `Σ wᵢ (yᵢ − a − zᵢ'b)² + λ Σ fⱼ bⱼ²`, with `z` the centred and scaled
//! columns of `x`. Storage ([`data`]), family ([`gaussian`],
//! [`glm::family`]) and validation scheme ([`validation`]) are separate axes.
//!
//! Work runs on the caller's rayon pool. It is split by the shape of the data alone, so results
//! do not depend on the number of threads.

pub mod control;
pub mod data;
pub mod error;
pub mod fit;
pub mod gaussian;
pub mod glm;
pub mod linalg;
pub mod memory;
pub mod model;
pub mod parallel;
pub mod path;
pub mod predict;
pub mod scaling;
pub mod summary;
pub mod validation;
