//! From R's lists to the engine's types.

use crate::value::Value;
use exactridge_core::data::moments::{ColumnMoments, Mean, Moments};
use exactridge_core::data::storage::dense::{Column, Dense};
use exactridge_core::data::storage::sparse::Sparse;
use exactridge_core::data::summary::{Form, Summary};
use exactridge_core::data::{Data, Storage, Units};
use exactridge_core::design::model::{LambdaScale, Model, Route};
use exactridge_core::penalty::path::Grid;
use exactridge_core::runtime::memory::copy;
use exactridge_core::solve::problem::Problem;
use exactridge_core::validate::criteria::Criterion;
use exactridge_core::validate::{Measure, Request, Scheme};
use faer::MatRef;
use std::sync::Arc;

/// Columns: `blocks` of `nrow` rows each, side by side, of which `select` picks some or all;
/// or the slots of a `sparse` matrix.
pub fn storage<'a>(x: Value<'a>) -> Box<dyn Storage + 'a> {
    let nrows = x.get("nrow").count();
    if let Some(sparse) = x.get("sparse").present() {
        let [starts, rows] = ["p", "i"].map(|name| sparse.get(name).integers());
        return Box::new(Sparse { nrows, starts, rows, values: sparse.get("x").reals() });
    }
    let mut columns = Vec::new();
    for block in x.get("blocks").items() {
        if block.is_real() {
            columns.extend(block.reals().chunks_exact(nrows).map(Column::Real));
        } else {
            columns.extend(block.integers().chunks_exact(nrows).map(Column::Integer));
        }
    }
    let select = x.get("select").present();
    if let Some(select) = select {
        columns = select.integers().iter().map(|&j| columns[j as usize - 1]).collect();
    }
    let matrix = match (x.get("blocks").items().collect::<Vec<_>>().as_slice(), select) {
        ([only], None) if only.is_real() => {
            Some(MatRef::from_column_major_slice(only.reals(), nrows, columns.len()))
        }
        _ => None,
    };
    Box::new(Dense { nrows, columns, matrix })
}

/// The parts of a problem, still borrowed from R.
pub struct Inputs<'a> {
    model: Model,
    columns: Option<[Box<dyn Storage + 'a>; 2]>,
    weights: Option<&'a [f64]>,
    saved: Option<SavedSummary<'a>>,
    stands_alone: bool,
}

impl<'a> Inputs<'a> {
    pub fn new(arguments: Value<'a>) -> Self {
        Self {
            model: model(arguments),
            columns: arguments
                .get("x")
                .present()
                .map(|x| [storage(x), storage(arguments.get("y"))]),
            weights: arguments.get("weights").present().map(Value::reals),
            saved: arguments.get("summary").present().map(SavedSummary::new),
            stands_alone: arguments.get("stands_alone").flag(),
        }
    }

    pub fn problem(&self) -> Problem<'_> {
        let data =
            self.columns.as_ref().map(|[x, y]| Data::new(x.as_ref(), y.as_ref(), self.weights));
        Problem::new(
            self.model.clone(),
            data,
            self.saved.as_ref().map(SavedSummary::load),
            self.stands_alone,
        )
    }
}

fn model(arguments: Value<'_>) -> Model {
    Model {
        intercept: arguments.get("intercept").flag(),
        standardize: arguments.get("standardize").flag(),
        penalty_factors: arguments.get("penalty_factors").reals().to_vec(),
        scale: match arguments.get("scale").text() {
            "textbook" => LambdaScale::Textbook,
            "per_weight" => LambdaScale::PerWeight,
            "per_weight_and_response" => LambdaScale::PerWeightAndResponse,
            other => panic!("unknown scale {other}"),
        },
        route: match arguments.get("route").text() {
            "automatic" => Route::Automatic,
            "factor" => Route::Factor,
            "eigen" => Route::Eigen,
            "orthogonal" => Route::Orthogonal,
            "iterative" => Route::Iterative,
            "lockstep" => Route::Lockstep,
            other => panic!("unknown route {other}"),
        },
    }
}

/// The list that [`crate::output::summary`] writes, which is part of the saved format.
struct SavedSummary<'a> {
    form: Form,
    count: usize,
    weight: f64,
    moments: MatRef<'a, f64>,
    scatter: MatRef<'a, f64>,
    units: Arc<Units>,
}

impl<'a> SavedSummary<'a> {
    fn new(summary: Value<'a>) -> Self {
        let columns = summary.get("units").reals().to_vec();
        Self {
            form: match summary.get("form").text() {
                "diagonal" => Form::Diagonal,
                "cross" => Form::Cross,
                "factor" => Form::Factor,
                other => panic!("unknown form {other}"),
            },
            count: summary.get("count").count(),
            weight: summary.get("weight").number(),
            moments: summary.get("moments").matrix(),
            scatter: summary.get("scatter").matrix(),
            units: Arc::new(Units { columns, weight: summary.get("weight_unit").number() }),
        }
    }

    fn load(&self) -> Summary {
        let stats = |row: faer::RowRef<'_, f64>| {
            let mean = Mean { base: row[0], offset: row[1] };
            ColumnMoments { mean, squares: row[2], min: row[3], max: row[4] }
        };
        let columns = self.moments.row_iter().map(stats).collect();
        let moments = Moments { count: self.count, weight: self.weight, columns };
        Summary { form: self.form, moments, scatter: copy(self.scatter), units: self.units.clone() }
    }
}

pub fn summaries(list: Value<'_>) -> Vec<Summary> {
    list.items().map(|summary| SavedSummary::new(summary).load()).collect()
}

pub fn penalties(arguments: Value<'_>) -> Grid {
    let values = |name| arguments.get(name).present().map(|values| values.reals().to_vec());
    match (values("lambda"), values("df")) {
        (Some(lambdas), _) => Grid::Given(lambdas),
        (_, Some(targets)) => Grid::DegreesOfFreedom(targets),
        _ => Grid::Path {
            count: arguments.get("nlambda").count(),
            min_ratio: arguments.get("min_ratio").present().map(Value::number),
        },
    }
}

pub fn request(arguments: Value<'_>) -> Request<'_> {
    Request {
        scheme: match arguments.get("method").text() {
            "kfold" if arguments.get("summaries").present().is_some() => {
                Scheme::Summarised(summaries(arguments.get("summaries")))
            }
            "kfold" => Scheme::KFold(arguments.get("folds").items().map(Value::integers).collect()),
            "loo" => Scheme::LeaveOneOut,
            "gcv" => Scheme::Criterion(Criterion::Gcv),
            "reml" => Scheme::Criterion(Criterion::Reml),
            "aicc" => Scheme::Criterion(Criterion::Aicc),
            "bic" => Scheme::Criterion(Criterion::Bic),
            other => panic!("unknown method {other}"),
        },
        measure: match arguments.get("measure").text() {
            "deviance" => Measure::Deviance,
            "mse" => Measure::Squared,
            "mae" => Measure::Absolute,
            "class" => Measure::Misclassified,
            "auc" | "C" => Measure::Discordance,
            other => panic!("unknown measure {other}"),
        },
        is_per_response: arguments.get("per_response").flag(),
        penalties: penalties(arguments),
        keeps_predictions: arguments.get("keep").flag(),
    }
}
