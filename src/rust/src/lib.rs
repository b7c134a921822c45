//! The R binding: conversion, a thread pool and interrupts. The mathematics is in `core`.
//!
//! Every entry point takes one named list, which R has already checked, and returns
//! `list(value = )` or `list(failure = )`. No failure becomes an R error here, because extendr
//! would hand its text to R as a printf format.

mod family;
mod input;
mod output;
mod runtime;
mod value;

use exactridge_core::data::summary::chunk;
use exactridge_core::data::{Data, Storage};
use exactridge_core::design::predict;
use exactridge_core::runtime::control::Control;
use exactridge_core::solve::{least_squares, newton};
use exactridge_core::validate::assignment;
use exactridge_core::{infer, validate};
use extendr_api::prelude::*;
use input::Inputs;
use rayon::prelude::*;
use runtime::{Outcome, respond, run};
use std::mem::MaybeUninit;
use value::Value;

#[extendr]
fn fit_path(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (inputs, penalties) = (Inputs::new(arguments), input::penalties(arguments));
        let family = family::family(arguments);
        let family = family.as_deref();
        let fit = run(arguments, |control| match family {
            None => least_squares::fit::fit(inputs.problem(), &penalties, control),
            Some(family) => newton::fit::fit(inputs.problem(), family, &penalties, control),
        })??;
        Ok(output::fit(&fit))
    })
}

#[extendr]
fn validate_path(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let (inputs, request) = (Inputs::new(arguments), input::request(arguments));
        let family = family::family(arguments);
        let family = family.as_deref();
        let result = run(arguments, |control| match family {
            None => validate::least_squares::validate(inputs.problem(), &request, control),
            Some(family) => newton::splits::validate(inputs.problem(), family, &request, control),
        })??;
        Ok(output::validation(&result))
    })
}

#[extendr]
fn decompose_design(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let inputs = Inputs::new(arguments);
        let result =
            run(arguments, |control| infer::decomposition::decompose(inputs.problem(), control))??;
        Ok(output::decomposition(&result))
    })
}

#[extendr]
fn expand_likelihood(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let family = family::family(arguments).expect("a likelihood is given");
        let (family, weights) = (family.as_ref(), arguments.get("weights").reals());
        let [eta, columns] = ["eta", "columns"].map(|name| arguments.get(name).matrix());
        let result = run(arguments, |control| {
            infer::likelihood::expand(family, weights, eta, columns, control)
        })?;
        Ok(output::expansion(&result))
    })
}

#[extendr]
fn summarise_chunk(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let [x, y] = ["x", "y"].map(|name| input::storage(arguments.get(name)));
        let (x, y, labels) = (x.as_ref(), y.as_ref(), arguments.get("labels").integers());
        let weights = arguments.get("weights").present().map(Value::reals);
        let summaries = run(arguments, |control| {
            chunk::summarise_chunk(Data::new(x, y, weights), labels, control)
        })??;
        Ok(List::from_values(summaries.iter().map(output::summary)).into())
    })
}

#[extendr]
fn merge_summaries(arguments: Robj) -> Robj {
    respond(&arguments, |arguments| {
        let groups: Vec<_> = arguments.get("groups").items().map(input::summaries).collect();
        let predictors = arguments.get("predictors").count();
        let merged: Vec<_> = run(arguments, |control| {
            groups.into_par_iter().map(|group| chunk::merge(group, predictors, control)).collect()
        })?;
        Ok(List::from_values(merged.iter().map(output::summary)).into())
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
        fill_rows(arguments, intercepts.len(), |x, out, control| {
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
        fill_rows(arguments, weights.ncols(), |x, out, control| {
            predict::quadratic_forms(x, centre, directions, weights, out, control);
        })
    })
}

/// The cores that this process may use, by its affinity mask and its container's quota.
#[extendr]
fn available_cores() -> i32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as i32)
}

/// Lets `fill` write `ncols` numbers for each row of `x` straight into R's memory.
fn fill_rows(
    arguments: Value<'_>,
    ncols: usize,
    fill: impl FnOnce(&dyn Storage, faer::MatMut<'_, f64>, &Control) + Send,
) -> Outcome<Robj> {
    let x = input::storage(arguments.get("x"));
    output::filled(x.nrows(), ncols, |values| {
        run(arguments, |control| {
            control.plan((2 * x.nrows() * x.ncols() * ncols) as f64);
            values.par_chunks_mut(1 << 18).for_each(|part| part.fill(MaybeUninit::new(0.0)));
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
    fn decompose_design;
    fn expand_likelihood;
    fn summarise_chunk;
    fn merge_summaries;
    fn draw_folds;
    fn hash_folds;
    fn predict_rows;
    fn quadratic_forms;
    fn available_cores;
}
