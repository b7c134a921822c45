//! What defines the standardised design, besides the rows.

use crate::penalty::scale::LambdaScale;
use crate::penalty::{Penalty, Role};
use std::sync::Arc;

#[derive(Clone)]
pub struct Model {
    /// Whether the columns are centred.
    pub intercept: bool,
    pub standardize: bool,
    /// Predictors, in increasing order, that keep their own scale all the same.
    pub unscaled: Vec<usize>,
    pub penalty: Arc<dyn Penalty>,
    /// Off the textbook scale, columns are divided by their centred standard deviation even
    /// without an intercept, as glmnet does.
    pub scale: LambdaScale,
    /// Predictors, in increasing order, that are left out whatever the penalty says.
    pub excluded: Vec<usize>,
}

impl Model {
    /// With an intercept and standardised columns, on the textbook scale.
    pub fn new(penalty: impl Penalty + 'static) -> Self {
        Self {
            intercept: true,
            standardize: true,
            unscaled: Vec::new(),
            penalty: Arc::new(penalty),
            scale: LambdaScale::Textbook,
            excluded: Vec::new(),
        }
    }

    pub fn predictors(&self) -> usize {
        self.penalty.predictors()
    }

    pub fn role(&self, predictor: usize) -> Role {
        match self.excluded.binary_search(&predictor) {
            Ok(_) => Role::Excluded,
            Err(_) => self.penalty.role(predictor),
        }
    }

    /// Whether `rows` rows are too few to call for a predictors × predictors matrix.
    pub fn is_wide(&self, rows: usize) -> bool {
        rows <= self.predictors() + usize::from(self.intercept)
    }
}
