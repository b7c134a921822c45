//! Summaries of sparse predictors, in time that follows their non-zeros.

use super::{Form, Summary};
use crate::data::Data;
use crate::data::column::ScaledColumn;
use crate::data::compressed::Compressed;
use crate::data::moments::{BlockWeights, ColumnMoments, Mean, Moments};
use crate::data::storage::sparse::Sparse;
use crate::runtime::control::Control;

/// One column's stored entries within one group.
#[derive(Clone, Copy, Default)]
struct Stored {
    count: usize,
    weight: f64,
    heaviest: f64,
    stats: ColumnMoments,
}

/// The moments of predictor `j` in each group. `labels` gives each row's group, or the number of
/// groups for a row in none.
pub fn measure(
    data: &Data<'_>,
    x: &Sparse<'_>,
    j: usize,
    labels: &[u32],
    groups: &[BlockWeights],
    out: &mut [ColumnMoments],
) {
    let ((rows, values), unit) = (x.column(j), data.units.columns[j]);
    let entries = rows
        .iter()
        .zip(values)
        .map(|(&row, x)| (labels[row as usize] as usize, data.weight(row as u32), x * unit));
    let empty =
        ColumnMoments { min: f64::INFINITY, max: f64::NEG_INFINITY, ..ColumnMoments::default() };
    let mut parts = vec![Stored { stats: empty, ..Stored::default() }; groups.len() + 1];
    for (group, weight, x) in entries.clone() {
        let Stored { count, weight: total, heaviest, stats } = &mut parts[group];
        if weight > *heaviest {
            (*heaviest, stats.mean.base) = (weight, x);
        }
        (*count, *total) = (*count + 1, *total + weight);
        (stats.min, stats.max) = (stats.min.min(x), stats.max.max(x));
    }
    for (group, weight, x) in entries.clone() {
        let Stored { weight: total, stats: ColumnMoments { mean, .. }, .. } = &mut parts[group];
        mean.offset += weight / *total * (x - mean.base);
    }
    for (group, weight, x) in entries {
        let ColumnMoments { mean: Mean { base, offset }, squares, .. } = &mut parts[group].stats;
        *squares += weight * ((x - *base) - *offset).powi(2);
    }
    for ((out, part), group) in out.iter_mut().zip(parts).zip(groups) {
        *out = if part.count == 0 { ColumnMoments::default() } else { part.stats };
        if (1..group.count).contains(&part.count) {
            let zeros = (group.total - part.weight).max(f64::EPSILON * group.total);
            out.merge(part.weight, &ColumnMoments::default(), zeros);
        }
    }
}

/// Gives a diagonal summary of `rows` its cross-products.
pub fn with_cross_products(
    summary: Summary,
    data: &Data<'_>,
    rows: &[u32],
    control: &Control,
) -> Summary {
    let Moments { weight, columns, .. } = &summary.moments;
    let centred = |(index, stats): (usize, &ColumnMoments)| {
        let norm = stats.squares.sqrt();
        let raw_norm = norm.hypot(weight.sqrt() * stats.mean.value());
        ScaledColumn { index, centre: stats.mean, factor: 1.0, norm, raw_norm }
    };
    let columns: Vec<ScaledColumn> = columns.iter().enumerate().map(centred).collect();
    let weights: Vec<f64> = rows.iter().map(|&row| data.weight(row)).collect();
    let scatter = Compressed::new(data, rows, 0, &columns, control).gram(&weights, control);
    Summary { form: Form::Cross, scatter, ..summary }
}
