//! A summary as an R list, which is part of the saved format.

use crate::output::matrix;
use crate::value::Value;
use exactridge_core::data::Units;
use exactridge_core::data::moments::{ColumnMoments, Mean, Moments};
use exactridge_core::data::summary::{Form, Summary};
use exactridge_core::runtime::memory::copy;
use extendr_api::prelude::*;
use faer::{Mat, RowRef};
use std::sync::Arc;

pub fn write(summary: &Summary) -> Robj {
    let row = |x: &ColumnMoments| [x.mean.base, x.mean.offset, x.squares, x.min, x.max];
    let rows: Vec<_> = summary.moments.columns.iter().map(row).collect();
    let moments = Mat::from_fn(rows.len(), rows[0].len(), |j, k| rows[j][k]);
    list!(
        form = summary.form.name(),
        count = summary.moments.count as f64,
        weight = summary.moments.weight,
        moments = matrix(moments.as_ref()),
        scatter = matrix(summary.scatter.as_ref()),
        units = &summary.units.columns,
        weight_unit = summary.units.weight
    )
    .into()
}

pub fn read(summary: Value<'_>) -> Summary {
    Summary {
        form: read_form(summary.get("form")),
        moments: read_moments(summary),
        scatter: copy(summary.get("scatter").matrix()),
        units: Arc::new(read_units(summary)),
    }
}

pub fn read_form(name: Value<'_>) -> Form {
    name.choice([Form::Diagonal, Form::Cross, Form::Factor].map(|form| (form.name(), form)))
}

pub fn read_moments(summary: Value<'_>) -> Moments {
    let column = |row: RowRef<'_, f64>| {
        let mean = Mean { base: row[0], offset: row[1] };
        ColumnMoments { mean, squares: row[2], min: row[3], max: row[4] }
    };
    Moments {
        count: summary.get("count").count(),
        weight: summary.get("weight").number(),
        columns: summary.get("moments").matrix().row_iter().map(column).collect(),
    }
}

pub fn read_units(summary: Value<'_>) -> Units {
    Units {
        columns: summary.get("units").reals().to_vec(),
        weight: summary.get("weight_unit").number(),
    }
}
