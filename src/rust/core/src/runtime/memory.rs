//! Allocation that halts the job, never the process.

use crate::runtime::control::Halt;
use faer::{Mat, MatRef};

/// Columns whose stride is a multiple of the first number of doubles all map to the same cache sets,
/// so they are padded by the second.
const ALIASED_STRIDE: (usize, usize) = (128, 16);
/// So many doubles fit on any machine, without the cost of asking the system.
const SURELY_RESIDENT: f64 = 1e7;
/// The bytes that a thread maps for faer's packing buffers and a malloc arena, and barely touches.
const THREAD_BYTES: f64 = 1.4e8;

/// A matrix of zeros. Halts the job if memory has run out.
pub fn zeros(nrows: usize, ncols: usize) -> Mat<f64> {
    // faer starts each column on a cache line, of eight doubles.
    let is_aliased = nrows.next_multiple_of(8).is_multiple_of(ALIASED_STRIDE.0);
    let capacity = if is_aliased { nrows + ALIASED_STRIDE.1 } else { nrows };
    let mut matrix = Mat::new();
    reserve(&mut matrix, capacity, ncols);
    prefer_huge_pages(matrix.as_ptr(), capacity * ncols);
    matrix.resize_with(nrows, ncols, |_, _| 0.0);
    matrix
}

/// Makes room for a matrix to grow. Halts the job if memory has run out.
pub fn reserve(matrix: &mut Mat<f64>, nrows: usize, ncols: usize) {
    if matrix.try_reserve(nrows, ncols).is_err() {
        Halt::OutOfMemory { bytes: 8.0 * nrows as f64 * ncols as f64 }.raise();
    }
}

/// An owned, column-major copy.
pub fn copy(source: MatRef<'_, f64>) -> Mat<f64> {
    let mut matrix = zeros(source.nrows(), source.ncols());
    matrix.copy_from(source);
    matrix
}

/// Halts the job at once unless `doubles` more numbers fit in memory.
pub fn require(doubles: f64) {
    if !fits(doubles) {
        Halt::OutOfMemory { bytes: address_space(doubles) }.raise();
    }
}

/// Whether `doubles` more numbers fit in memory.
pub fn fits(doubles: f64) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_mappable = probe.try_reserve_exact(address_space(doubles) as usize).is_ok();
    std::hint::black_box(&probe);
    is_mappable && (doubles <= SURELY_RESIDENT || 8.0 * doubles <= free_bytes())
}

fn address_space(doubles: f64) -> f64 {
    // Outside a pool, asking for the number of threads would start rayon's global one.
    let threads = rayon::current_thread_index().map_or(0, |_| rayon::current_num_threads());
    8.0 * doubles + THREAD_BYTES * threads as f64
}

/// Linux grants more than it has and kills the process later, so ask it and the container first.
fn free_bytes() -> f64 {
    let field = |path: &str, key: &str| -> Option<f64> {
        let text = std::fs::read_to_string(path).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix(key))?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let machine = field("/proc/meminfo", "MemAvailable:").map(|kibibytes| 1024.0 * kibibytes);
    let container = field("/sys/fs/cgroup/memory.max", "")
        .zip(field("/sys/fs/cgroup/memory.stat", "anon "))
        .map(|(limit, used)| limit - used);
    machine.into_iter().chain(container).fold(f64::INFINITY, f64::min)
}

/// Faulting a large block in by 4 KiB pages can cost more than the arithmetic done on it: without this,
/// predicting a path for 1,000,000 × 50 takes 60% longer, and a large fit 10%.
#[cfg(target_os = "linux")]
pub fn prefer_huge_pages(start: *const f64, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let first = start.addr().next_multiple_of(HUGE_PAGE);
    let end = (start.addr() + 8 * len) / HUGE_PAGE * HUGE_PAGE;
    if first < end {
        // SAFETY: this advice changes no contents, and is ignored where it cannot be followed.
        unsafe { libc::madvise(first as *mut libc::c_void, end - first, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub fn prefer_huge_pages(_start: *const f64, _len: usize) {}
