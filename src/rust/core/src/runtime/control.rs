//! Cancellation and progress, shared between a job and the thread that watches it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Cheap iterations of a loop between two looks at the stop flag.
pub const POLL_INTERVAL: usize = 64;
/// A call of up to so many operations ends within about a second, so an interrupt can wait for it.
const BRIEF_FLOPS: usize = 20_000_000_000;
/// How often the stop flag is read while a longer call runs.
const POLL_PERIOD: Duration = Duration::from_millis(20);
/// The planned work is an estimate, so progress never claims more than this.
const MAX_PROGRESS: f64 = 0.99;

/// The payload with which a job unwinds when it must end wherever it is.
///
/// Unwinding frees the job's memory and makes rayon join its tasks, and it keeps `Result` out of
/// every numerical kernel. The caller catches it with [`std::panic::catch_unwind`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    Cancelled,
    OutOfMemory { bytes: f64 },
}

impl Halt {
    pub fn raise(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }
}

/// A stop flag, and a count of floating-point operations planned and done.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    planned: AtomicU64,
    done: AtomicU64,
}

impl Control {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Announces that about `flops` operations remain.
    pub fn expect(&self, flops: f64) {
        self.planned.store(self.done.load(Relaxed).saturating_add(flops as u64), Relaxed);
    }

    /// Records work, and unwinds if the job was cancelled.
    pub fn step(&self, flops: usize) {
        if self.cancelled.load(Relaxed) {
            Halt::Cancelled.raise();
        }
        self.done.fetch_add(flops as u64, Relaxed);
    }

    /// The share of the planned work that is done.
    pub fn progress(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / self.planned.load(Relaxed).max(1) as f64)
            .min(MAX_PROGRESS)
    }

    /// Runs a library call that cannot be interrupted. A long one gets a thread of its own, which
    /// a cancelled job leaves to finish: `call` owns its data, so nothing it reads is freed.
    pub fn run_uninterruptible<T: Send + 'static>(
        &self,
        flops: usize,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        self.step(0);
        if flops <= BRIEF_FLOPS {
            let value = call();
            self.step(flops);
            return value;
        }
        let (finished, watcher) = channel::<()>();
        let worker = std::thread::spawn(move || {
            let _disconnects_on_exit = finished;
            call()
        });
        while watcher.recv_timeout(POLL_PERIOD) == Err(RecvTimeoutError::Timeout) {
            self.step(0);
        }
        self.step(flops);
        worker.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    }
}
