//! A checksum of rows that depends neither on their order nor on how they are cut into chunks.

use super::assignment::mixed;
use super::storage::Storage;
use crate::runtime::parallel::reduce;

/// Checksums add modulo 2 to this power, so that a double holds the sum of two.
const BITS: u32 = 52;
/// The rows that are hashed at a time, whose hashes stay in the cache.
const BLOCK_ROWS: usize = 4096;

pub fn checksum(x: &dyn Storage) -> f64 {
    let of_block = |rows: std::ops::Range<usize>| {
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let (mut values, mut hashes) = (vec![0.0; rows.len()], vec![0u64; rows.len()]);
        for j in 0..x.ncols() {
            x.read(j, &rows, &mut values);
            hashes
                .iter_mut()
                .zip(&values)
                .for_each(|(hash, value)| *hash = mixed(*hash ^ value.to_bits()));
        }
        hashes.into_iter().fold(0, u64::wrapping_add)
    };
    (reduce(0..x.nrows(), BLOCK_ROWS, &of_block, &u64::wrapping_add) % (1 << BITS)) as f64
}
