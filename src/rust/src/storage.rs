//! From R's columns to the engine's storage.

use crate::value::Value;
use exactridge_core::data::storage::Storage;
use exactridge_core::data::storage::dense::{Column, Dense};
use exactridge_core::data::storage::sparse::Sparse;
use faer::MatRef;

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
