//! The fewest groups of rows of which some given sets are all unions. Overlapping windows have few, and so can share
//! the groups' summaries.

use crate::runtime::control::Control;
use crate::runtime::memory::require;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::ops::Range;

/// Consecutive numbers, counted from 0, that a list holds so many `times` each.
pub struct Run {
    pub range: Range<usize>,
    pub times: u32,
}

/// The increasing runs of a list of numbers from 1 to `most`; `None` if one is out of range.
pub fn runs(numbers: &[i32], most: usize) -> Option<Vec<Run>> {
    let is_in_range = |number: i32| number >= 1 && number as usize <= most;
    // This fold has no branch, so it is vectorised.
    let steps = numbers.iter().zip(numbers.iter().skip(1));
    let is_one_run = steps.fold(true, |is_one, (a, b)| is_one & (b.wrapping_sub(*a) == 1));
    if let (true, Some(&first), Some(&last)) = (is_one_run, numbers.first(), numbers.last()) {
        let run = || vec![Run { range: first as usize - 1..last as usize, times: 1 }];
        return (is_in_range(first) && is_in_range(last)).then(run);
    }
    let (mut sorted, mut runs) = (numbers.to_vec(), Vec::<Run>::new());
    sorted.sort_unstable();
    for equal in sorted.chunk_by(i32::eq) {
        let (end, times) =
            (is_in_range(equal[0]).then_some(equal[0] as usize)?, equal.len() as u32);
        match runs.last_mut() {
            Some(run) if run.range.end + 1 == end && run.times == times => run.range.end = end,
            _ => runs.push(Run { range: end - 1..end, times }),
        }
    }
    Some(runs)
}

/// Rows and groups are numbered from 1, and the groups are in the order of their first rows.
pub struct Grouping {
    /// Each row's group.
    pub labels: Vec<i32>,
    /// Each set's groups, increasing, and each as often as the set lists its rows.
    pub sets: Vec<Vec<i32>>,
}

/// `None` if some set lists a row that does not exist.
pub fn group_rows(sets: &[&[i32]], nrows: usize, control: &Control) -> Option<Grouping> {
    require(4.0 * nrows as f64);
    let of_set = |rows: &&[i32]| {
        control.step(rows.len());
        runs(rows, nrows)
    };
    let mut sets: Vec<Vec<Run>> = sets.par_iter().map(of_set).collect::<Option<_>>()?;

    // No run starts or ends within a segment of rows, so from here on the runs are of segments.
    let mut segment_of = vec![0; nrows + 1];
    for Run { range, .. } in sets.iter().flatten() {
        (segment_of[range.start], segment_of[range.end]) = (1, 1);
    }
    (segment_of[0], segment_of[nrows]) = (0, 1);
    (1..=nrows).for_each(|row| segment_of[row] += segment_of[row - 1]);
    for Run { range, .. } in sets.iter_mut().flatten() {
        *range = segment_of[range.start]..segment_of[range.end];
    }
    let mut classes = Classes::new(segment_of[nrows]);
    for set in &sets {
        control.step(set.len());
        for times in set.iter().map(|run| run.times).collect::<BTreeSet<_>>() {
            classes.refine(
                set.iter().filter(|run| run.times == times).flat_map(|run| run.range.clone()),
            );
        }
    }

    let (mut numbers, mut firsts) = (vec![0; classes.sizes.len()], Vec::new());
    for (segment, &class) in classes.of.iter().enumerate() {
        if numbers[class] == 0 {
            firsts.push(segment);
            numbers[class] = firsts.len() as i32;
        }
    }
    let number = |segment: usize| numbers[classes.of[segment]];
    let groups = |run: &Run| {
        let (segments, times) = (run.range.clone(), run.times as usize);
        let leading = segments.filter(|&segment| firsts[number(segment) as usize - 1] == segment);
        leading.flat_map(move |segment| std::iter::repeat_n(number(segment), times))
    };
    Some(Grouping {
        labels: segment_of[..nrows].iter().map(|&segment| number(segment)).collect(),
        sets: sets.par_iter().map(|set| set.iter().flat_map(groups).collect()).collect(),
    })
}

/// Partition refinement.
struct Classes {
    /// Each item's class.
    of: Vec<usize>,
    sizes: Vec<usize>,
    /// For each class, while a set is applied: how many of its items the set holds, and their new class.
    moves: Vec<(usize, usize)>,
}

impl Classes {
    fn new(items: usize) -> Self {
        Self { of: vec![0; items], sizes: vec![items], moves: vec![(0, 0); items] }
    }

    /// Divides each class of which `set` holds only a part.
    fn refine(&mut self, set: impl Iterator<Item = usize> + Clone) {
        set.clone().for_each(|item| self.moves[self.of[item]].0 += 1);
        for item in set {
            let class = self.of[item];
            let (held, target) = &mut self.moves[class];
            if *held == self.sizes[class] {
                *target = class;
            } else if *held > 0 {
                *target = self.sizes.len();
                self.sizes[class] -= *held;
                self.sizes.push(*held);
            }
            (*held, self.of[item]) = (0, *target);
        }
    }
}
