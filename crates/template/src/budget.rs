//! What a template may spend: steps, time, memory and depth.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tidewright_budget::Hold;

use crate::error::{Error, ErrorKind, Result};

/// The limits of one [`Engine`](crate::Engine), summed over all that it parses and renders.
#[derive(Debug, Clone)]
pub struct Limits {
    /// A step is an action, a loop round, a function call or an element that a function visits.
    pub steps: u64,
    /// Counted from the creation of the engine, so time spent in registered functions is included.
    pub time: Duration,
    pub output_bytes: usize,
    /// Held at any one moment by parsed templates, values and unfinished output.
    pub memory_bytes: usize,
    /// Blocks, parentheses and calls of `template`, `include` and `tpl` that are open at once.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: 50_000_000,
            time: Duration::from_secs(30),
            output_bytes: 32 << 20,
            memory_bytes: 128 << 20,
            depth: 2000,
        }
    }
}

/// Nesting of lists and maps that can be printed, compared, copied or merged. It also ends walks round a cycle.
const VALUE_DEPTH: usize = 200;

thread_local! {
    /// Bytes held by this thread's values. Values are not `Send`, so each is released where it was charged.
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// Counts bytes as held for as long as it lives.
#[derive(Debug, Default)]
pub(crate) struct Charge(Cell<usize>);

impl Charge {
    pub fn new(bytes: usize) -> Self {
        let charge = Self::default();
        charge.add(bytes);
        charge
    }

    pub fn add(&self, bytes: usize) {
        self.0.set(self.0.get() + bytes);
        HELD.set(HELD.get() + bytes);
    }

    pub fn release(&self, bytes: usize) {
        let bytes = bytes.min(self.0.get());
        self.0.set(self.0.get() - bytes);
        HELD.set(HELD.get().saturating_sub(bytes));
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.release(usize::MAX);
    }
}

pub(crate) struct Budget {
    pub limits: Limits,
    pub cancel: Option<Arc<AtomicBool>>,
    started: Instant,
    steps: Cell<u64>,
    held_by_others: usize,
    hold: RefCell<Hold>,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        let (steps, hold) = Default::default();
        Self { limits, cancel: None, started: Instant::now(), steps, held_by_others: HELD.get(), hold }
    }

    pub fn step(&self) -> Result<()> {
        self.spend(1)
    }

    /// Takes steps, and checks every other limit that does not depend on the caller.
    pub fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps as u64));
        if self.steps.get() > self.limits.steps {
            return Err(exceeded(format!("the limit of {} steps is reached", self.limits.steps)));
        }
        if self.cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
            return Err(Error::new(ErrorKind::Cancelled, "rendering was cancelled"));
        }
        if self.started.elapsed() > self.limits.time {
            return Err(exceeded(format!("the time limit of {:?} is reached", self.limits.time)));
        }
        self.room_for(0)
    }

    /// Call before allocating an amount that the template chooses.
    pub fn room_for(&self, bytes: usize) -> Result<()> {
        let wanted = HELD.get().saturating_sub(self.held_by_others).saturating_add(bytes);
        if wanted > self.limits.memory_bytes {
            return Err(exceeded(format!("the memory limit of {} bytes is reached", self.limits.memory_bytes)));
        }
        self.hold.borrow_mut().cover(wanted).map_err(|stopped| Error::new(ErrorKind::Cancelled, stopped.to_string()))
    }

    /// Call for each value met on a walk through nested values.
    pub fn visit(&self, depth: usize) -> Result<()> {
        if depth > VALUE_DEPTH {
            return Err(exceeded(format!("a value contains itself or is nested deeper than {VALUE_DEPTH} levels")));
        }
        self.step()
    }
}

pub(crate) fn exceeded(message: String) -> Error {
    Error::new(ErrorKind::Limit, message)
}

/// Runs one level of a recursion, on a new piece of stack if need be. The reserve is for what recurses without
/// asking: walks over values, and the YAML and regular expression libraries.
pub(crate) fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1536 << 10, 8 << 20, level)
}
