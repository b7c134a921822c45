//! From R's lists to the engine's problem and request.

use crate::storage::storage;
use crate::value::Value;
use crate::{family, summary};
use exactridge_core::data::Data;
use exactridge_core::data::partition::Partition;
use exactridge_core::data::split::{Groups, Resampling};
use exactridge_core::data::storage::Storage;
use exactridge_core::design::model::Model;
use exactridge_core::error::Result;
use exactridge_core::family::gaussian::Gaussian;
use exactridge_core::family::measure::Measure;
use exactridge_core::penalty::Penalty;
use exactridge_core::penalty::elastic_net::ElasticNet;
use exactridge_core::penalty::path::Grid;
use exactridge_core::penalty::ridge::Ridge;
use exactridge_core::penalty::scale::LambdaScale;
use exactridge_core::solve::problem::{Forced, Problem};
use exactridge_core::validate::criteria::Criterion;
use exactridge_core::validate::dispersion::Dispersion;
use exactridge_core::validate::splits::k_fold::k_fold;
use exactridge_core::validate::splits::listed::listed;
use exactridge_core::validate::{Request, Scheme};
use std::sync::Arc;

/// The rows, still borrowed from R.
pub struct Rows<'a> {
    x: Option<Box<dyn Storage + 'a>>,
    y: Option<Box<dyn Storage + 'a>>,
    weights: Option<&'a [f64]>,
}

impl<'a> Rows<'a> {
    pub fn new(arguments: Value<'a>) -> Self {
        let [x, y] = ["x", "y"].map(|name| arguments.get(name).present().map(storage));
        Self { x, y, weights: arguments.get("weights").present().map(Value::reals) }
    }

    pub fn data(&self) -> Option<Data<'_>> {
        Some(Data::new(self.x.as_deref()?, self.y.as_deref(), self.weights))
    }
}

pub fn problem<'a>(arguments: Value<'_>, rows: &'a Rows<'a>, alpha: f64) -> Result<Problem<'a>> {
    let model = Model {
        intercept: arguments.get("intercept").flag(),
        standardize: arguments.get("standardize").flag(),
        unscaled: indices(arguments.get("unscaled")),
        penalty: penalty(arguments, alpha),
        scale: scale(arguments),
        excluded: Vec::new(),
    };
    let (data, summary) = (rows.data(), arguments.get("summary").present().map(summary::read));
    let summarised =
        summary.as_ref().map_or(0, |all| all.moments.columns.len() - model.predictors());
    let family = match (family::likelihood(arguments), &data) {
        (Some(likelihood), _) => likelihood,
        (None, Some(data)) => Box::new(Gaussian::of_rows(data)) as Box<_>,
        (None, None) => Box::new(Gaussian::of_summary(summarised)),
    };
    let mut problem = Problem::new(model, family, data, summary)?;
    problem.discards_rows = arguments.get("discards_rows").flag();
    problem.forced = arguments.get("route").choice([
        ("automatic", None),
        ("factor", Some(Forced::Factor)),
        ("eigen", Some(Forced::Eigen)),
        ("orthogonal", Some(Forced::Svd)),
        ("iterative", Some(Forced::Iterative)),
        ("projection", Some(Forced::Projection)),
    ]);
    Ok(problem)
}

fn penalty(arguments: Value<'_>, alpha: f64) -> Arc<dyn Penalty> {
    let ridge = Ridge { factors: arguments.get("penalty_factors").reals().to_vec() };
    let of_rows =
        |limits: Value<'_>| limits.matrix().row_iter().map(|row| [row[0], row[1]]).collect();
    let limits = arguments.get("limits").present().map(of_rows);
    if alpha == 0.0 && limits.is_none() {
        return Arc::new(ridge);
    }
    let most_nonzero = arguments.get("dfmax").present().map(Value::count);
    Arc::new(ElasticNet {
        ridge,
        alpha,
        limits,
        is_grouped: arguments.get("grouped").flag(),
        most_nonzero,
    })
}

/// From positions that R counts from 1; none for `NULL`.
pub fn indices(positions: Value<'_>) -> Vec<usize> {
    positions
        .present()
        .map_or(&[][..], Value::integers)
        .iter()
        .map(|&position| position as usize - 1)
        .collect()
}

pub fn scale(arguments: Value<'_>) -> LambdaScale {
    arguments.get("scale").choice([
        ("textbook", LambdaScale::Textbook),
        ("per_weight", LambdaScale::PerWeight),
        ("per_weight_and_response", LambdaScale::PerWeightAndResponse),
    ])
}

pub fn grid(arguments: Value<'_>) -> Grid {
    let values = |name| arguments.get(name).present().map(|values| values.reals().to_vec());
    match (values("lambda"), values("df")) {
        (Some(lambdas), _) => Grid::Given(lambdas),
        (_, Some(targets)) => Grid::DegreesOfFreedom(targets),
        _ => Grid::Default {
            count: arguments.get("nlambda").count(),
            min_ratio: arguments.get("min_ratio").present().map(Value::number),
        },
    }
}

pub fn request(arguments: Value<'_>, problem: &Problem<'_>) -> Request {
    Request {
        scheme: match arguments.get("method").text() {
            "kfold" => Scheme::Splits(resamplings(arguments, problem)),
            "loo" => Scheme::LeaveOneOut,
            "gcv" => Scheme::Criterion(Criterion::Gcv),
            "reml" => Scheme::Criterion(Criterion::Reml),
            "aicc" => Scheme::Criterion(Criterion::Aicc),
            "bic" => Scheme::Criterion(Criterion::Bic),
            other => panic!("unknown method {other}"),
        },
        measure: measure(arguments),
        is_per_response: arguments.get("per_response").flag(),
        dispersion: arguments.get("dispersion").present().map_or(Dispersion::Gaussian, |name| {
            name.choice([
                ("one", Dispersion::One),
                ("gaussian", Dispersion::Gaussian),
                ("gamma", Dispersion::Gamma),
            ])
        }),
        grid: grid(arguments),
        keeps_predictions: arguments.get("keep").flag(),
    }
}

pub fn measure(arguments: Value<'_>) -> Measure {
    arguments.get("measure").choice([
        ("deviance", Measure::Deviance),
        ("mse", Measure::Squared),
        ("mae", Measure::Absolute),
        ("class", Measure::Misclassified),
        ("auc", Measure::Discordance),
        ("C", Measure::Discordance),
    ])
}

fn resamplings(arguments: Value<'_>, problem: &Problem<'_>) -> Vec<Resampling> {
    let splits: Option<Vec<_>> =
        arguments.get("splits").present().map(|splits| splits.items().map(halves).collect());
    let of_groups = |groups| match &splits {
        Some(splits) => listed(groups, splits),
        None => k_fold(groups),
    };
    groups(arguments, problem).into_iter().map(of_groups).collect()
}

pub fn halves(split: Value<'_>) -> [&[i32]; 2] {
    ["train", "test"].map(|name| split.get(name).integers())
}

/// The groups of each repeat: from each row's label, or as summaries where the rows are read in chunks.
fn groups(arguments: Value<'_>, problem: &Problem<'_>) -> Vec<Groups> {
    let Some(data) = problem.data.as_ref().filter(|_| arguments.get("folds").present().is_some())
    else {
        let summaries = arguments.get("summaries").items().map(summary::read).collect();
        return vec![Groups::of_summaries(summaries, problem.model.predictors())];
    };
    let of_labels = |labels: Value<'_>| Groups::Rows(Partition::new(labels.integers(), data));
    arguments.get("folds").items().map(of_labels).collect()
}
