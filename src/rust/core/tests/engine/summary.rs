//! Summaries are the same however the rows are split.

use exactridge_core::data::Data;
use exactridge_core::data::partition::Partition;
use exactridge_core::data::storage::dense::{Column, Dense};
use exactridge_core::data::summary::pass::summarise;
use exactridge_core::data::summary::tree::SummaryTree;
use exactridge_core::data::summary::{Form, Summary};
use exactridge_core::runtime::control::Control;

const ROWS: usize = 5000;

/// The centred cross-product of the first two columns.
fn covariance(summary: &Summary) -> f64 {
    match summary.form {
        Form::Factor => summary.scatter.col(0).transpose() * summary.scatter.col(1),
        _ => summary.scatter[(1, 0)],
    }
}

#[test]
fn training_sets_survive_a_shift_and_a_held_out_outlier() {
    let control = &Control::default();
    let small = |i: usize| [(i / 3) as i64, (i * i % 11) as i64 + (i / 50) as i64];
    let mut x: Vec<f64> = (0..ROWS).map(|i| 1e12 + small(i)[0] as f64).collect();
    x[0] = 1e30;
    let y: Vec<f64> = (0..ROWS).map(|i| small(i)[1] as f64).collect();
    let [x, y] = [&x, &y].map(|values| Dense {
        nrows: ROWS,
        columns: vec![Column::Real(values)],
        matrix: None,
    });
    let data = Data::new(&x, Some(&y), None);
    for count in [2, 7, ROWS] {
        let labels: Vec<i32> = (0..ROWS).map(|i| (i % count) as i32 + 1).collect();
        let (partition, others) = (Partition::new(&labels, &data), [1..2, 2..count]);
        let rows = partition.rows(&others);
        // In integers the sums are exact.
        let sum =
            |term: fn([i64; 2]) -> i64| rows.iter().map(|&i| term(small(i as usize))).sum::<i64>();
        let n = rows.len() as i64;
        let expected =
            (n * sum(|[x, y]| x * y) - sum(|[x, _]| x) * sum(|[_, y]| y)) as f64 / n as f64;
        for form in [Form::Cross, Form::Factor] {
            let tree = SummaryTree::of_rows(&data, &partition, form, true, control);
            let merged = tree.summary(&others, &data, &partition, control).into_owned();
            for summary in [merged, summarise(&data, &rows, form, control)] {
                assert_eq!(summary.moments.count, rows.len());
                assert!((covariance(&summary) / expected - 1.0).abs() < 1e-13);
            }
        }
    }
}
