//! Random folds, numbered from 1. A seed gives the same on every machine.

/// A label's fold, by FNV-1a.
pub fn hashed(label: &str, seed: u64, folds: u64) -> i32 {
    let bytes = seed.to_le_bytes().into_iter().chain(label.bytes());
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    ((mixed(hash) >> 32) % folds) as i32 + 1
}

/// Folds of nearly equal size, in random order. R's `sample()` would take a quarter as long as
/// summarising the rows.
pub fn shuffled(rows: usize, seed: u64, folds: usize) -> Vec<i32> {
    let below = |draw: usize, bound: usize| {
        let bits = mixed(mixed(seed << 32 | draw as u64));
        ((u128::from(bits) * bound as u128) >> 64) as usize
    };
    let in_turn = (1..=folds as i32).cycle().skip(below(0, folds));
    let mut labels: Vec<i32> = in_turn.take(rows).collect();
    (1..rows).for_each(|row| labels.swap(row, below(row, row + 1)));
    labels
}

/// Spreads every bit of `bits` over the high ones.
pub(super) fn mixed(bits: u64) -> u64 {
    (bits ^ (bits >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
