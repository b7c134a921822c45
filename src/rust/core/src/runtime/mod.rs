//! Cancellation and progress, memory, and ways to split work among threads.

pub mod control;
pub mod memory;
pub mod parallel;
