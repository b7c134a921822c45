//! Failures that depend on the data. A wrong shape is the caller's bug, and panics.

/// Why a job has no answer. Columns count the predictors first and then the responses.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// A cell is NaN or infinite.
    NonFinite { row: usize, column: usize },
    /// A column's variance, slope or loss cannot be represented beside the others.
    OutOfRange { column: usize },
    /// The default path's penalties cannot be represented.
    PathOutOfRange,
    /// A requested number of degrees of freedom lies outside `(least, most]`.
    DegreesOfFreedom { requested: f64, least: f64, most: f64 },
    /// A summary cannot give the promised accuracy, and the rows are not at hand.
    NeedsRows,
    /// An offset lies too far from the intercept for a likelihood to be fitted.
    OffsetOutOfRange,
    /// The likelihood has no maximum at this penalty, mainly because of these columns.
    Separation { lambda: f64, columns: Vec<usize> },
    /// The optimum at this penalty gives some row a mean on the edge of what the family allows.
    OnEdge { lambda: f64 },
    /// Data in chunks have dependent columns, which need at least this penalty.
    DependentColumns { least: f64 },
    /// An iterative solver did not reach its tolerance at this penalty.
    Unconverged { lambda: f64 },
    /// The method needs a decomposition that both sides of the data are too long for.
    TooLargeToDecompose,
    /// Tuning blocks would decompose matrices of this order, which is too large.
    TooLargeToTune { order: usize, most: usize },
    /// A matrix that should be symmetric differs from its transpose here.
    Asymmetric { row: usize, column: usize },
    /// A matrix that should be positive semi-definite has these extreme eigenvalues.
    Indefinite { least: f64, largest: f64 },
    /// The measure is undefined in every fold.
    NothingToScore,
    /// A decomposition did not converge.
    NoConvergence,
}

pub type Result<T> = std::result::Result<T, Error>;
