//! Sums between subjects and the runs of event times at which each is at risk.
//!
//! Taking a subject out of a running total would leave its rounding error behind, and risks can differ by any factor.
//! So nothing is subtracted. As in a disjoint sparse table, a run is cut where the bits of its ends first differ, into the
//! end of one aligned block and the start of the next. Running sums within blocks then serve every run of that level.

use std::ops::Range;

pub struct Intervals {
    times: usize,
    /// At level `h` the blocks hold `2ʰ` times. For each subject: its position, and its first and last time.
    levels: Vec<Vec<[u32; 3]>>,
    /// Subjects who are at risk at one time only.
    single: Vec<[u32; 2]>,
}

impl Intervals {
    /// `runs` has the positions of each subject's times, among so many `times`.
    pub fn new(runs: impl Iterator<Item = Range<usize>>, times: usize) -> Self {
        let (mut levels, mut single) = (vec![Vec::new(); u32::BITS as usize], Vec::new());
        for (subject, run) in (0..).zip(runs).filter(|(_, run)| !run.is_empty()) {
            let [first, last] = [run.start as u32, run.end as u32 - 1];
            match (first ^ last).checked_ilog2() {
                Some(level) => levels[level as usize].push([subject, first, last]),
                None => single.push([subject, first]),
            }
        }
        Self { times, levels, single }
    }

    fn used_levels(&self) -> impl Iterator<Item = (usize, &Vec<[u32; 3]>)> {
        self.levels.iter().enumerate().filter(|(_, runs)| !runs.is_empty())
    }

    /// For each time, the sum of its subjects' `values`.
    pub fn sum_by_time(&self, values: &[f64]) -> Vec<f64> {
        let (mut totals, mut ends) = (vec![0.0; self.times], vec![0.0; self.times]);
        self.single
            .iter()
            .for_each(|&[subject, time]| totals[time as usize] += values[subject as usize]);
        for (level, runs) in self.used_levels() {
            ends.fill(0.0);
            for &[subject, first, last] in runs {
                ends[first as usize] += values[subject as usize];
                ends[last as usize] += values[subject as usize];
            }
            accumulate(&mut ends, level, true);
            totals.iter_mut().zip(&ends).for_each(|(total, part)| *total += part);
        }
        totals
    }

    /// Sets each subject's entry of `sums` to the sum of its times' `values`.
    pub fn sum_by_subject(&self, values: &[f64], sums: &mut [f64]) {
        self.single
            .iter()
            .for_each(|&[subject, time]| sums[subject as usize] = values[time as usize]);
        let mut parts = values.to_vec();
        for (level, runs) in self.used_levels() {
            parts.copy_from_slice(values);
            accumulate(&mut parts, level, false);
            for &[subject, first, last] in runs {
                sums[subject as usize] = parts[first as usize] + parts[last as usize];
            }
        }
    }
}

/// Running sums within each block: towards the cut between each pair of blocks if `is_inward`, and otherwise from it.
fn accumulate(values: &mut [f64], level: usize, is_inward: bool) {
    for (position, block) in values.chunks_mut(1 << level).enumerate() {
        let add = |total: f64, value: &mut f64| {
            *value += total;
            *value
        };
        match position.is_multiple_of(2) == is_inward {
            true => block.iter_mut().fold(0.0, add),
            false => block.iter_mut().rfold(0.0, add),
        };
    }
}
