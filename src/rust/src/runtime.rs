//! Runs a job on a private thread pool while R's thread watches for interrupts.

use crate::output::positions;
use crate::value::{Unreadable, Value};
use exactridge_core::error::Error;
use exactridge_core::runtime::control::{Control, Halt};
use extendr_api::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// How often R is asked whether to go on: too brief for a user to notice.
const TICK: Duration = Duration::from_millis(100);

pub enum Failure {
    Engine(Error),
    Halted(Halt),
    NoThreads(String),
    Unreadable,
    Panic(String),
}

pub type Outcome<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<Box<dyn Any + Send>> for Failure {
    fn from(payload: Box<dyn Any + Send>) -> Self {
        if let Some(&halt) = payload.downcast_ref::<Halt>() {
            return Self::Halted(halt);
        }
        if payload.is::<Unreadable>() {
            return Self::Unreadable;
        }
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref().copied());
        Self::Panic(text.unwrap_or("unknown cause").to_owned())
    }
}

impl Failure {
    fn describe(self) -> List {
        match self {
            Self::Engine(Error::NonFinite { row, column }) => {
                list!(kind = "non_finite", row = row as f64 + 1.0, column = column as f64 + 1.0)
            }
            Self::Engine(Error::OutOfRange { column }) => {
                list!(kind = "range", column = column as f64 + 1.0)
            }
            Self::Engine(Error::DegreesOfFreedom { requested, least, most }) => {
                list!(kind = "df", requested = requested, least = least, most = most)
            }
            Self::Engine(Error::Separation { lambda, columns }) => {
                list!(kind = "separation", lambda = lambda, columns = positions(&columns))
            }
            Self::Engine(Error::OnEdge { lambda }) => list!(kind = "edge", lambda = lambda),
            Self::Engine(Error::Unconverged { lambda }) => {
                list!(kind = "unconverged", lambda = lambda)
            }
            Self::Engine(Error::DependentColumns { least }) => {
                list!(kind = "dependent", least = least)
            }
            Self::Engine(Error::PathOutOfRange) => list!(kind = "path_range"),
            Self::Engine(Error::TooLargeToDecompose) => list!(kind = "too_large"),
            Self::Engine(Error::TooLargeToTune { order, most }) => {
                list!(kind = "too_large_to_tune", order = order as f64, most = most as f64)
            }
            Self::Engine(Error::Asymmetric { row, column }) => {
                list!(kind = "asymmetric", row = (row + 1) as f64, column = (column + 1) as f64)
            }
            Self::Engine(Error::Indefinite { least, largest }) => {
                list!(kind = "indefinite", least = least, largest = largest)
            }
            Self::Engine(Error::NothingToScore) => list!(kind = "nothing_to_score"),
            Self::Engine(Error::NeedsRows) => list!(kind = "needs_rows"),
            Self::Engine(Error::OffsetOutOfRange) => list!(kind = "offset_range"),
            Self::Engine(error @ Error::NoConvergence) => {
                list!(kind = "internal", text = format!("{error:?}"))
            }
            Self::Halted(Halt::Cancelled) => list!(kind = "cancelled"),
            Self::Halted(Halt::OutOfMemory { bytes }) => list!(kind = "memory", bytes = bytes),
            Self::NoThreads(text) => list!(kind = "threads", text = text),
            Self::Unreadable => list!(kind = "unreadable"),
            Self::Panic(text) => list!(kind = "internal", text = text),
        }
    }
}

/// Calls an entry point's body, and returns whatever came of it as data.
pub fn respond(arguments: &Robj, body: impl FnOnce(Value<'_>) -> Outcome<Robj>) -> Robj {
    let outcome = catch_unwind(AssertUnwindSafe(|| body(Value::new(arguments))));
    match outcome.unwrap_or_else(|payload| Err(payload.into())) {
        Ok(value) => list!(value = value).into(),
        Err(failure) => list!(failure = failure.describe()).into(),
    }
}

/// Runs `job` on `arguments$threads` threads. Ten times a second `arguments$tick(share, models)` says
/// whether to go on. The workers borrow R's memory, so this returns only after they have stopped.
/// A job too brief to repay waking a thread is given no `threads`, and runs on R's own.
pub fn run<T: Send>(arguments: Value<'_>, job: impl FnOnce(&Control) -> T + Send) -> Outcome<T> {
    if arguments.get("threads").present().is_none() {
        thread_local!(static ALONE: ThreadPool = pool_of_this_thread());
        return Ok(ALONE.with(|pool| pool.install(|| job(&Control::default()))));
    }
    let pool = shared_pool(arguments.get("threads").count())?;
    watch(arguments, &pool, |_: !| None::<!>, |control, _| job(control))
}

/// The same for a job that asks questions, which R's thread must `answer`; `None` stops it. An answer may need the
/// shared pool, so the job waits in another.
pub fn run_asking<Q: Send, A: Send, T: Send>(
    arguments: Value<'_>,
    answer: impl Fn(Q) -> Option<A>,
    job: impl FnOnce(&Control, &(dyn Fn(Q) -> A + Sync)) -> T + Send,
) -> Outcome<T> {
    watch(arguments, &new_pool(arguments.get("threads").count())?, answer, job)
}

/// Holds one value on its way between two threads. A channel would park R's thread on a semaphore that, on macOS, does
/// not survive a fork.
struct Slot<T>(Mutex<Option<T>>, Condvar);

impl<T> Slot<T> {
    fn new() -> Self {
        Self(Mutex::new(None), Condvar::new())
    }

    fn put(&self, value: T) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
        self.1.notify_one();
    }

    /// Waits for a tick at most.
    fn take(&self) -> Option<T> {
        let held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.1.wait_timeout_while(held, TICK, |value| value.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.take()
    }
}

enum Event<Q, T> {
    Asked(Q),
    Ended(std::thread::Result<T>),
}

fn watch<Q: Send, A: Send, T: Send>(
    arguments: Value<'_>,
    pool: &ThreadPool,
    answer: impl Fn(Q) -> Option<A>,
    job: impl FnOnce(&Control, &(dyn Fn(Q) -> A + Sync)) -> T + Send,
) -> Outcome<T> {
    let (tick, control, events, answers) =
        (arguments.get("tick"), &Control::default(), &Slot::new(), &Slot::new());
    let ask = |question: Q| {
        events.put(Event::Asked(question));
        loop {
            match answers.take() {
                Some(Some(answer)) => return answer,
                Some(None) => Halt::Cancelled.raise(),
                None => control.step(0),
            }
        }
    };
    let (mut is_cancelled, mut failure) = (false, None);
    let outcome = pool.in_place_scope(|scope| {
        scope.spawn(|_| {
            events.put(Event::Ended(catch_unwind(AssertUnwindSafe(|| job(control, &ask)))))
        });
        loop {
            match events.take() {
                Some(Event::Ended(outcome)) => return outcome,
                Some(Event::Asked(_)) if is_cancelled => answers.put(None),
                // The job must be told of a failure here, or it would wait for ever.
                Some(Event::Asked(question)) => {
                    let answered = catch_unwind(AssertUnwindSafe(|| answer(question)));
                    answers.put(answered.map_err(|payload| failure = Some(payload)).ok().flatten());
                }
                None if is_cancelled => {}
                None => {
                    // extendr evaluates under R_tryEval, so no R error can jump over this frame.
                    let goes_on =
                        tick.object().call(pairlist!(control.progress(), control.models() as f64));
                    is_cancelled = !goes_on.is_ok_and(|goes_on| goes_on.as_bool() == Some(true));
                }
            }
            if is_cancelled {
                control.cancel();
            }
        }
    });
    match failure {
        Some(payload) => Err(payload.into()),
        None if is_cancelled => Err(Failure::Halted(Halt::Cancelled)),
        None => Ok(outcome?),
    }
}

/// A pool whose only worker is the calling thread.
fn pool_of_this_thread() -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().expect("no thread starts")
}

fn new_pool(threads: usize) -> Outcome<ThreadPool> {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .map_err(|error| Failure::NoThreads(error.to_string()))
}

/// The pool is kept between calls. A forked child inherits it without its threads, so it is keyed
/// by process.
fn shared_pool(threads: usize) -> Outcome<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    // Dropping the parent's pool would signal threads that do not exist here.
    std::mem::forget(slot.take_if(|(owner, _)| *owner != process));
    if let Some((_, pool)) = slot.as_ref().filter(|(_, pool)| pool.current_num_threads() == threads)
    {
        return Ok(pool.clone());
    }
    let pool = Arc::new(new_pool(threads)?);
    *slot = Some((process, pool.clone()));
    Ok(pool)
}
