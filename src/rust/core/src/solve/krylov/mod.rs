//! Least squares by iteration, for data that are too large to factorise.

pub mod multishift;
mod preconditioned;
pub mod projection;

/// What a run of conjugate gradients achieved.
struct Convergence {
    /// How many of the leading shifts converged.
    converged: usize,
    /// An estimate of the least eigenvalue of `Z'Z` that the response excites.
    least: f64,
}
