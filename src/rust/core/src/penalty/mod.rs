//! Penalties.

pub mod path;
