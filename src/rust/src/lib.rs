//! The R binding: conversion, a thread pool and interrupts. The mathematics is in `core`.
//!
//! Every entry point takes one named list, which R has already checked, and returns
//! `list(value = )` or `list(failure = )`. No failure becomes an R error here, because extendr
//! would hand its text to R as a printf format.

mod family;
mod input;
mod output;
mod runtime;
mod source;
mod storage;
mod summary;
mod value;

use exactridge_core::data::assignment;
use exactridge_core::data::checksum::checksum;
use exactridge_core::data::column::ScaledColumn;
use exactridge_core::data::grouping::group_rows;
use exactridge_core::data::moments::Mean;
use exactridge_core::data::partition::Partition;
use exactridge_core::data::storage::Storage;
use exactridge_core::data::summary::chunk;
use exactridge_core::design::predict;
use exactridge_core::design::streamed::Streamed;
use exactridge_core::family::cox::Cox;
use exactridge_core::family::measure::deviances;
use exactridge_core::infer::shrinkage::Shrinkage;
use exactridge_core::infer::{classes, decomposition, likelihood};
use exactridge_core::linalg::{select_rows, semidefinite};
use exactridge_core::runtime::control::Control;
use exactridge_core::runtime::memory::copy;
use exactridge_core::solve::direct::spectrum::Spectrum;
use exactridge_core::solve::newton::chunked::sums::chunk_sums;
use exactridge_core::solve::plan::cost::DIRECT_ORDER;
use exactridge_core::validate::blocks::{self, Blocks};
use exactridge_core::{solve, validate};
use extendr_api::prelude::*;
use input::Rows;
use rayon::prelude::*;
use runtime::{Outcome, respond, run};
use std::mem::MaybeUninit;
use value::Value;

/// The entries of a result that one parallel task touches first.
const TASK_ENTRIES: usize = 1 << 18;

#[extendr]
fn fit_path(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, grid) = (Rows::new(arguments), input::grid(arguments));
        let problem = input::problem(arguments, &rows, arguments.get("alpha").number())?;
        let fit = source::run_on(arguments, problem, |mut problem, control| {
            problem.prepare_for(&grid, control);
            solve::fit(&problem, &grid, control)
        })??;
        Ok(output::fit(&fit))
    })
}

/// A result for each `alpha`, all on the same splits.
#[extendr]
fn validate_path(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, mut request) = (Rows::new(arguments), None);
        let of_alpha = |&alpha: &f64| {
            let problem = input::problem(arguments, &rows, alpha)?;
            let request = &*request.get_or_insert_with(|| input::request(arguments, &problem));
            let result = source::run_on(arguments, problem, |mut problem, control| {
                problem.prepare_for(&request.grid, control);
                validate::validate(&problem, request, control)
            })??;
            Ok(output::validation(&result))
        };
        Ok(List::from_values(
            arguments.get("alpha").reals().iter().map(of_alpha).collect::<Outcome<Vec<_>>>()?,
        )
        .into())
    })
}

/// The same for ridge, with a penalty for each of the predictors' `blocks`.
#[extendr]
fn tune_blocks(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, of) = (Rows::new(arguments), input::indices(arguments.get("blocks")));
        let blocks = Blocks { of, count: arguments.get("block_count").count() };
        let problem = input::problem(arguments, &rows, 0.0)?;
        let request = input::request(arguments, &problem);
        let tuned = run(arguments, |control| blocks::tune(problem, &request, &blocks, control))??;
        Ok(list!(
            validation = output::validation(&tuned.validation),
            ratios = tuned.ratios,
            df = tuned.degrees_of_freedom
        )
        .into())
    })
}

/// Of a positive semi-definite `matrix`.
#[extendr]
fn eigenspaces(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let matrix = arguments.get("matrix").matrix();
        let found = run(arguments, |control| {
            semidefinite::eigenspaces(semidefinite::symmetrised(matrix)?, control)
        })??;
        let [range, null] =
            [&found.range, &found.null].map(|vectors| output::matrix(vectors.as_ref()));
        Ok(list!(values = &found.values, range = range, null = null).into())
    })
}

#[extendr]
fn kernel_root(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let matrix = arguments.get("matrix").matrix();
        let root = run(arguments, |control| {
            semidefinite::kernel_root(semidefinite::symmetrised(matrix)?, control)
        })??;
        Ok(list!(
            features = output::matrix(root.features.as_ref()),
            pivots = output::positions(&root.pivots)
        )
        .into())
    })
}

/// New rows of a kernel's root, from their `matrix` with the root's own rows.
#[extendr]
fn kernel_features(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let [root, new] = ["features", "matrix"].map(|name| arguments.get(name).matrix());
        let pivots = input::indices(arguments.get("pivots"));
        Ok(output::matrix(
            run(arguments, |control| semidefinite::features(root, &pivots, new, control))?.as_ref(),
        ))
    })
}

/// Of least squares; or, given `eta`, of a likelihood near those linear predictors.
#[extendr]
fn decompose_design(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, eta) = (Rows::new(arguments), arguments.get("eta").present().map(Value::matrix));
        let problem = input::problem(arguments, &rows, 0.0)?;
        let result = run(arguments, |control| match eta {
            None => decomposition::decompose(&problem, control),
            Some(eta) => likelihood::decompose_at(&problem, eta, control),
        })??;
        Ok(output::decomposition(&result))
    })
}

/// A decomposition's degrees of freedom and residual variance at `lambda`.
#[extendr]
fn shrinkage_at(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let rss = arguments.get("residual_norms").reals().iter().map(|norm| norm * norm).collect();
        let coordinates = copy(arguments.get("coordinates").matrix());
        let spectrum = Spectrum::new(arguments.get("values").reals().to_vec(), coordinates, rss);
        let (max_rank, lambda) =
            (arguments.get("max_rank").count(), arguments.get("lambda").number());
        Ok(output::shrinkage(&Shrinkage::new(&spectrum, max_rank, lambda)))
    })
}

/// A likelihood's loss at `eta`, its gradient and each row's information.
#[extendr]
fn loss_at(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let family = family::likelihood(arguments).expect("a likelihood is given");
        let mut eta = copy(arguments.get("eta").matrix());
        let weights = arguments.get("weights").reals();
        let information = family.information(weights, eta.as_ref());
        let loss = family.loss_and_gradient(0, weights, eta.as_mut());
        let [gradient, information] = [&eta, &information].map(|values| values.col_as_slice(0));
        Ok(list!(loss = loss, gradient = gradient, information = information).into())
    })
}

/// Each row's deviance at the reported linear predictors `eta`, as cross-validation scores it.
#[extendr]
fn row_deviances(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let family = family::likelihood(arguments).expect("a likelihood is given");
        let eta = arguments.get("eta").matrix();
        Ok(run(arguments, |control| deviances(family.as_ref(), eta, control))?.into())
    })
}

/// A Cox model's baseline hazard at `eta`, with its derivatives in the slopes of the columns that have `centres`.
#[extendr]
fn baseline_hazard(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, likelihood) = (Rows::new(arguments), arguments.get("likelihood"));
        let ([y, offset], data) =
            (family::rows(likelihood), rows.data().expect("a baseline has rows"));
        let (cox, eta) =
            (Cox::new(y, offset, family::ties(likelihood)), arguments.get("eta").reals());
        let centres = arguments.get("centres").reals().iter().enumerate();
        let columns = centres
            .map(|(j, &base)| ScaledColumn::centred(j, Mean { base, offset: 0.0 }))
            .collect();
        let baseline = run(arguments, |control| {
            let weights: Vec<f64> =
                data.rows.iter().map(|&row| data.weight(row) / data.units.weight).collect();
            cox.baseline(
                &weights,
                eta,
                &Streamed::new(&data, data.rows.clone(), 0, columns),
                control,
            )
        })?;
        Ok(output::baseline(&baseline))
    })
}

/// The covariance of the coefficients of several classes, at the linear predictors `eta`.
#[extendr]
fn class_covariance(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, eta) = (Rows::new(arguments), arguments.get("eta").matrix());
        let (lambda, is_sampling) =
            (arguments.get("lambda").number(), arguments.get("is_sampling").flag());
        let problem = input::problem(arguments, &rows, 0.0)?;
        let found = run(arguments, |control| {
            classes::covariance_at(&problem, eta, lambda, is_sampling, control)
        })??;
        Ok(list!(covariance = output::matrix(found.matrix.as_ref()), df = found.degrees_of_freedom)
            .into())
    })
}

/// The textbook penalty that a value of 1 on another scale stands for.
#[extendr]
fn textbook_per_lambda(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (saved, intercept) = (arguments.get("summary"), arguments.get("intercept").flag());
        let (moments, units) = (summary::read_moments(saved), summary::read_units(saved));
        Ok(input::scale(arguments).textbook_per_lambda(&moments, &units, intercept).into())
    })
}

/// The order up to which a decomposition is quick.
#[extendr]
fn direct_order() -> f64 {
    DIRECT_ORDER as f64
}

/// A summary of each group: of the given `form`, or else a factor by whichever method is quicker.
#[extendr]
fn summarise_chunk(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, labels) = (Rows::new(arguments), arguments.get("labels").integers());
        let mut data = rows.data().expect("a chunk has rows");
        let form = arguments.get("form").present().map(summary::read_form);
        let summaries = run(arguments, |control| match form {
            Some(form) => {
                let partition = Partition::new(labels, &data);
                chunk::checked_summaries(&mut data, &partition, form, control)
            }
            None => chunk::summarise_chunk(data, labels, control),
        })??;
        Ok(List::from_values(summaries.iter().map(summary::write)).into())
    })
}

/// A chunk's answer to a likelihood's `query`.
#[extendr]
fn sum_chunk(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (rows, likelihood) = (Rows::new(arguments), arguments.get("likelihood"));
        let (data, labels) =
            (rows.data().expect("a chunk has rows"), arguments.get("labels").integers());
        let (constructor, columns) = (family::constructor(likelihood), family::rows(likelihood));
        let family_of = |rows: &[u32]| {
            let rows: Vec<usize> = rows.iter().map(|&row| row as usize).collect();
            let [y, offset] = columns.map(|values| select_rows(values, &rows));
            constructor(y.as_ref(), offset.as_ref())
        };
        let (query, measure) =
            (source::read_query(arguments.get("query")), input::measure(arguments));
        let sums = run(arguments, |control| {
            chunk_sums(&data, labels, &family_of, (&query, measure), control)
        })?;
        Ok(source::write_sums(&sums))
    })
}

#[extendr]
fn checksum_rows(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let x = storage::storage(arguments.get("x"));
        Ok(run(arguments, |_| checksum(x.as_ref()))?.into())
    })
}

#[extendr]
fn merge_summaries(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let read = |group: Value<'_>| group.items().map(summary::read).collect();
        let groups: Vec<Vec<_>> = arguments.get("groups").items().map(read).collect();
        let predictors = arguments.get("predictors").count();
        let merged: Vec<_> = run(arguments, |control| {
            groups.into_par_iter().map(|group| chunk::merge(group, predictors, control)).collect()
        })?;
        Ok(List::from_values(merged.iter().map(summary::write)).into())
    })
}

/// The groups of so many `rows` that the `splits` never divide; `NULL` if one lists a row that does not exist.
#[extendr]
fn group_split_rows(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let sets: Vec<_> = arguments.get("splits").items().flat_map(input::halves).collect();
        let rows = arguments.get("rows").count();
        let grouping = run(arguments, |control| group_rows(&sets, rows, control))?;
        Ok(grouping.map_or(().into(), output::grouping))
    })
}

#[extendr]
fn draw_folds(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let [rows, seed, folds] =
            ["rows", "seed", "nfolds"].map(|name| arguments.get(name).count());
        Ok(assignment::shuffled(rows, seed as u64, folds).into())
    })
}

#[extendr]
fn hash_folds(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let [seed, folds] = ["seed", "nfolds"].map(|name| arguments.get(name).count() as u64);
        let labels = arguments.get("labels").texts();
        Ok(labels.map(|label| assignment::hashed(label, seed, folds)).collect::<Vec<_>>().into())
    })
}

#[extendr]
fn predict_rows(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (intercepts, slopes) =
            (arguments.get("intercepts").reals(), arguments.get("slopes").matrix());
        fill_rows(arguments, (intercepts.len(), intercepts.len()), |x, out, control| {
            predict::predict(x, intercepts, slopes, out, control);
        })
    })
}

#[extendr]
fn quadratic_forms(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let centre = arguments.get("centre").reals();
        let [directions, weights] =
            ["directions", "weights"].map(|name| arguments.get(name).matrix());
        fill_rows(arguments, (weights.ncols(), directions.ncols()), |x, out, control| {
            predict::quadratic_forms(x, centre, directions, weights, out, control);
        })
    })
}

/// The cores that this process may use, by its affinity mask and its container's quota.
#[extendr]
fn available_cores() -> i32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as i32)
}

/// Lets `fill` write `ncols` numbers for each row of `x` straight into R's memory. It multiplies
/// `x` by `depth` columns.
fn fill_rows(
    arguments: Value<'_>,
    (ncols, depth): (usize, usize),
    fill: impl FnOnce(&dyn Storage, faer::MatMut<'_, f64>, &Control) + Send,
) -> Outcome<Robj> {
    let x = storage::storage(arguments.get("x"));
    output::filled(x.nrows(), ncols, |values| {
        run(arguments, |control| {
            control.expect(Some((2 * x.nrows() * x.ncols() * depth) as f64));
            values.par_chunks_mut(TASK_ENTRIES).for_each(|part| part.fill(MaybeUninit::new(0.0)));
            // SAFETY: every entry has just been written.
            let values = unsafe { &mut *(std::ptr::from_mut(values) as *mut [f64]) };
            let out = faer::MatMut::from_column_major_slice_mut(values, x.nrows(), ncols);
            fill(x.as_ref(), out, control);
        })
    })
}

extendr_module! {
    mod exactridge;
    fn fit_path;
    fn validate_path;
    fn tune_blocks;
    fn eigenspaces;
    fn kernel_root;
    fn kernel_features;
    fn decompose_design;
    fn shrinkage_at;
    fn loss_at;
    fn row_deviances;
    fn baseline_hazard;
    fn class_covariance;
    fn textbook_per_lambda;
    fn direct_order;
    fn summarise_chunk;
    fn sum_chunk;
    fn checksum_rows;
    fn merge_summaries;
    fn group_split_rows;
    fn draw_folds;
    fn hash_folds;
    fn predict_rows;
    fn quadratic_forms;
    fn available_cores;
}
