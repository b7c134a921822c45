//! A likelihood's passes over data in chunks. The engine's query goes to R, which hands it back with each chunk, and
//! adds up the sums.

use crate::input::indices;
use crate::output::{matrix, positions};
use crate::runtime::{Outcome, run, run_asking};
use crate::value::Value;
use exactridge_core::data::column::ScaledColumn;
use exactridge_core::data::moments::Mean;
use exactridge_core::runtime::control::Control;
use exactridge_core::runtime::memory::copy;
use exactridge_core::solve::problem::Problem;
use exactridge_core::solve::source::{Query, Source, Sums, Use};
use extendr_api::prelude::*;

/// Runs a job on a problem, which may ask `arguments$source$read(query)` for sums. That gives `FALSE` if it fails.
pub fn run_on<T: Send>(
    arguments: Value<'_>,
    problem: Problem<'_>,
    job: impl FnOnce(Problem<'_>, &Control) -> T + Send,
) -> Outcome<T> {
    let Some(source) = arguments.get("source").present() else {
        return run(arguments, |control| job(problem, control));
    };
    let (groups, read) = (source.get("groups").integers(), source.get("read").object());
    let exact_rows = source.get("exact_rows").count();
    let answer = |query: Query| {
        let sums = read.call(pairlist!(write_query(&query))).ok().filter(Robj::is_list)?;
        Some(read_sums(Value::new(&sums)))
    };
    run_asking(arguments, answer, |control, sums| {
        let mut problem = problem;
        problem.source = Some(Source { groups, exact_rows, sums });
        job(problem, control)
    })
}

fn write_query(query: &Query) -> Robj {
    let of_columns =
        |part: fn(&ScaledColumn) -> f64| query.columns.iter().map(part).collect::<Vec<_>>();
    list!(
        intercept = query.intercept as f64,
        columns = of_columns(|column| column.index as f64),
        centres = of_columns(|column| column.centre.value()),
        factors = of_columns(|column| column.factor),
        weight_unit = query.weight_unit,
        theta = matrix(query.theta.as_ref()),
        splits = positions(&query.splits),
        uses = List::from_values(
            query.uses.iter().map(|uses| uses.iter().map(|&one| one as i32).collect::<Vec<_>>())
        ),
        references = positions(&query.references),
        hessian_groups = query.hessian_groups as f64
    )
    .into()
}

pub fn read_query(query: Value<'_>) -> Query {
    let [columns, centres, factors] =
        ["columns", "centres", "factors"].map(|name| query.get(name).reals());
    let column = |k: usize| ScaledColumn {
        factor: factors[k],
        ..ScaledColumn::centred(columns[k] as usize, Mean { base: centres[k], offset: 0.0 })
    };
    let uses = |codes: Value<'_>| {
        codes
            .integers()
            .iter()
            .map(|&code| [Use::Ignore, Use::Train, Use::Test][code as usize])
            .collect()
    };
    Query {
        intercept: query.get("intercept").count(),
        columns: (0..columns.len()).map(column).collect(),
        weight_unit: query.get("weight_unit").number(),
        theta: copy(query.get("theta").matrix()),
        splits: indices(query.get("splits")),
        uses: query.get("uses").items().map(uses).collect(),
        references: indices(query.get("references")),
        hessian_groups: query.get("hessian_groups").count(),
    }
}

pub fn write_sums(sums: &Sums) -> Robj {
    list!(
        losses = &sums.losses,
        gradient = matrix(sums.gradient.as_ref()),
        scores = &sums.scores,
        out_of_range = &sums.out_of_range,
        hessians = matrix(sums.hessians.as_ref())
    )
    .into()
}

fn read_sums(sums: Value<'_>) -> Sums {
    let [losses, scores, out_of_range] =
        ["losses", "scores", "out_of_range"].map(|name| sums.get(name).reals().to_vec());
    let [gradient, hessians] = ["gradient", "hessians"].map(|name| copy(sums.get(name).matrix()));
    Sums { losses, gradient, scores, out_of_range, hessians }
}
