//! Cancellation and progress, shared between a job and the thread that watches it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// Cheap iterations of a loop between two looks at the stop flag.
pub const POLL_INTERVAL: usize = 64;
/// A call of up to so many operations ends within about a second, so an interrupt can wait for it.
const BRIEF_FLOPS: usize = 20_000_000_000;
/// How often the stop flag is read while a longer call runs. Progress is counted at the same rate.
const POLL_PERIOD: Duration = Duration::from_millis(20);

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

/// A stop flag, and counts of the floating-point operations planned and done, and of the models solved.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    planned: AtomicU64,
    done: AtomicU64,
    models: AtomicU64,
}

impl Control {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Announces the operations of the whole job, if they can be foreseen. Once some work is done, a new
    /// plan leaves the total unknown, so that progress never goes back.
    pub fn expect(&self, flops: Option<f64>) {
        let flops = flops.filter(|_| self.done.load(Relaxed) == 0);
        self.planned.store(flops.unwrap_or(0.0) as u64, Relaxed);
    }

    pub fn count_models(&self, count: usize) {
        self.models.fetch_add(count as u64, Relaxed);
    }

    pub fn models(&self) -> u64 {
        self.models.load(Relaxed)
    }

    /// Records work, and unwinds if the job was cancelled.
    pub fn step(&self, flops: usize) {
        if self.cancelled.load(Relaxed) {
            Halt::Cancelled.raise();
        }
        self.done.fetch_add(flops as u64, Relaxed);
    }

    /// The share of the planned work that is done; `None` without a plan, or once the work has outrun it.
    pub fn progress(&self) -> Option<f64> {
        let (done, planned) = (self.done.load(Relaxed), self.planned.load(Relaxed));
        (done < planned).then(|| done as f64 / planned as f64)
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
        let mut left = flops;
        while watcher.recv_timeout(POLL_PERIOD) == Err(RecvTimeoutError::Timeout) {
            let part = left.min((BRIEF_FLOPS as f64 * POLL_PERIOD.as_secs_f64()) as usize);
            self.step(part);
            left -= part;
        }
        self.step(left);
        worker.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
    }
}
