//! Krylov solvers.

pub mod lockstep;
pub mod multishift;
pub mod preconditioned;
