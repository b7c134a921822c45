//! The order in which to solve a batch of penalties. The optimum is a smooth function of `ln λ`, so
//! once a coarse grid is solved, interpolation starts the penalties between almost at their optima.

/// The least gap in `ln λ` between the penalties solved by the end of each grid level.
const GAPS: [f64; 6] = [2.8, 1.4, 0.7, 0.35, 0.17, 0.0];
/// The share of that gap which a penalty must leave to the next one already solved.
const LOWER_GAP: f64 = 0.6;
/// The highest order of interpolation, beyond which the nodes' own errors outweigh the gain.
const MAX_NODES: usize = 10;
/// The most by which interpolation may amplify the nodes' own errors.
const MAX_AMPLIFICATION: f64 = 8.0;

/// The positions of decreasing penalties, level by level. The first level also takes the `slowest`,
/// which are the last: interpolation is at its worst there.
pub fn levels(lambdas: &[f64], slowest: usize) -> Vec<Vec<usize>> {
    let last = lambdas.iter().rposition(|&lambda| lambda > 0.0).unwrap_or(0);
    let mut is_placed: Vec<bool> =
        (0..lambdas.len()).map(|k| k == 0 || k + slowest > last).collect();
    let mut level: Vec<usize> = (0..lambdas.len()).filter(|&k| is_placed[k]).collect();
    let mut levels = Vec::new();
    for gap in GAPS {
        let mut above = 0;
        for k in 1..last {
            let below = (k + 1..=last).find(|&other| is_placed[other]).unwrap_or(last);
            let is_clear = (lambdas[above] / lambdas[k]).ln() >= gap
                && (lambdas[k] / lambdas[below]).ln() >= LOWER_GAP * gap;
            if !is_placed[k] && is_clear {
                level.push(k);
                is_placed[k] = true;
            }
            above = if is_placed[k] { k } else { above };
        }
        level.sort_unstable();
        levels.push(std::mem::take(&mut level));
    }
    levels
}

/// Lagrange's weights at `lambda`, on the nearest of the `solved` positions; none if they do not
/// surround it.
pub fn interpolation(
    lambdas: &[f64],
    solved: impl Iterator<Item = usize>,
    lambda: f64,
) -> Vec<(usize, f64)> {
    let mut nodes: Vec<(usize, f64)> = solved.map(|k| (k, (lambdas[k] / lambda).ln())).collect();
    nodes.retain(|(_, gap)| gap.is_finite());
    if !(nodes.iter().any(|node| node.1 >= 0.0) && nodes.iter().any(|node| node.1 <= 0.0)) {
        return Vec::new();
    }
    nodes.sort_by(|a, b| a.1.abs().total_cmp(&b.1.abs()));
    let weights = |count: usize| -> Vec<(usize, f64)> {
        let weight = |&(k, own): &(usize, f64)| {
            let others = nodes[..count].iter().filter(|other| other.0 != k);
            (k, others.map(|&(_, gap)| gap / (gap - own)).product())
        };
        nodes[..count].iter().map(weight).collect()
    };
    let is_stable = |weights: &Vec<(usize, f64)>| {
        weights.iter().map(|(_, w)| w.abs()).sum::<f64>() <= MAX_AMPLIFICATION
    };
    (1..=nodes.len().min(MAX_NODES)).rev().map(weights).find(is_stable).unwrap_or_default()
}
