//! The weighted share of comparable pairs that a risk score orders rightly: Harrell's C, of which
//! the area under the ROC curve is the case of two times.

pub struct Subject {
    /// It is at risk after `start`, and up to `time`.
    pub start: f64,
    pub time: f64,
    pub is_event: bool,
    pub risk: f64,
    pub weight: f64,
}

/// An event is comparable with whatever is at risk then, and outlasts it or is censored. Tied risks count
/// half. `None` where no pair is comparable.
pub fn concordance(mut outcomes: Vec<Subject>) -> Option<f64> {
    let mut risks: Vec<f64> = outcomes.iter().map(|outcome| outcome.risk).collect();
    risks.sort_by(f64::total_cmp);
    let rank = |outcome: &Subject| risks.partition_point(|&risk| risk < outcome.risk);
    outcomes.sort_by(|a, b| b.time.total_cmp(&a.time).then(a.is_event.cmp(&b.is_event)));

    let mut entries: Vec<&Subject> =
        outcomes.iter().filter(|outcome| outcome.start.is_finite()).collect();
    entries.sort_by(|a, b| a.start.total_cmp(&b.start));

    // A Fenwick tree of the weight at each rank among those that last longer, and their number.
    let (mut tree, mut at_risk) = (vec![0.0; risks.len() + 1], 0);
    let below = |tree: &[f64], end: usize| -> f64 {
        std::iter::successors(Some(end), |&k| (k > 0).then(|| k & (k - 1))).map(|k| tree[k]).sum()
    };
    let add = |tree: &mut [f64], outcome: &Subject, sign: f64| {
        let mut k = rank(outcome) + 1;
        while k < tree.len() {
            tree[k] += sign * outcome.weight;
            k += k.isolate_lowest_one();
        }
    };
    let (mut right, mut comparable) = (0.0, 0.0);
    for group in outcomes.chunk_by(|a, b| a.time == b.time && a.is_event == b.is_event) {
        while let Some(later) = entries.pop_if(|outcome| outcome.start >= group[0].time) {
            add(&mut tree, later, -1.0);
            at_risk -= 1;
        }
        for event in group.iter().filter(|outcome| outcome.is_event && at_risk > 0) {
            right +=
                event.weight * (below(&tree, rank(event)) + below(&tree, rank(event) + 1)) / 2.0;
            comparable += event.weight * below(&tree, risks.len());
        }
        group.iter().for_each(|outcome| add(&mut tree, outcome, 1.0));
        at_risk += group.len();
    }
    (comparable > 0.0).then(|| right / comparable)
}
