//! What defines the objective, besides the data and the penalty.

/// The meaning of a penalty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LambdaScale {
    Textbook,
    /// The textbook penalty is `W g`, with `W` the total weight of the training rows.
    PerWeight,
    /// The textbook penalty is `W g / s`, with `s` the training response's standard deviation.
    PerWeightAndResponse,
}

/// Which decomposition solves the problem. All give the same answer; tests force each in turn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// The cheapest that is accurate enough.
    Automatic,
    /// Summarise the rows by a triangular factor.
    Factor,
    /// Solve through eigenvectors of the cross-products, where those are accurate enough.
    Eigen,
    /// Solve through the singular value decomposition.
    Orthogonal,
    /// Iterate, with no decomposition.
    Iterative,
    /// Iterate on all the folds together, where that converges.
    Lockstep,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub intercept: bool,
    pub standardize: bool,
    /// One for each predictor: 0 leaves it unpenalised, infinity excludes it.
    pub penalty_factors: Vec<f64>,
    /// Off the textbook scale, columns are divided by their centred standard deviation even
    /// without an intercept, as glmnet does.
    pub scale: LambdaScale,
    pub route: Route,
}

impl Model {
    pub fn predictors(&self) -> usize {
        self.penalty_factors.len()
    }

    /// Whether `rows` rows are too few to call for a predictors × predictors matrix.
    pub fn is_wide(&self, rows: usize) -> bool {
        rows <= self.predictors() + usize::from(self.intercept)
    }
}
