//! The memory of one try at one piece of work.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::Share;

/// Less is not worth a walk through the heap.
const WORTH_RETURNING: usize = 8 << 20;

/// No user reads this: the result of work that was stopped is discarded.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the work was stopped")]
pub struct Stopped;

impl From<Stopped> for String {
    fn from(stopped: Stopped) -> Self {
        stopped.to_string()
    }
}

/// Its share is given back when the last thread that works on it has ended.
pub(crate) struct Account {
    balance: Mutex<Balance>,
    is_stopped: AtomicBool,
    pub ran_short: Notify,
    /// How many parts of the work are waiting for a turn.
    pub waiters: AtomicUsize,
}

struct Balance {
    share: Share,
    /// What was waited for. It stays reserved.
    floor: usize,
    used: usize,
    /// The most that was asked for, granted or not.
    peak: usize,
}

impl Account {
    pub fn new(share: Share) -> Self {
        let balance = Mutex::new(Balance { floor: share.amount(), share, used: 0, peak: 0 });
        Self { balance, is_stopped: false.into(), ran_short: Notify::new(), waiters: 0.into() }
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<(), Stopped> {
        if self.is_stopped.load(Ordering::Relaxed) { Err(Stopped) } else { Ok(()) }
    }

    pub fn peak(&self) -> usize {
        self.balance.lock().peak
    }

    pub fn charge(&self, bytes: usize) -> Result<(), Stopped> {
        self.check()?;
        let Balance { share, floor, used, peak } = &mut *self.balance.lock();
        let wanted = used.saturating_add(bytes);
        *peak = wanted.max(*peak);
        if !share.resize(wanted.max(*floor)) {
            self.stop();
            self.ran_short.notify_one();
            return Err(Stopped);
        }
        *used = wanted;
        Ok(())
    }

    pub fn release(&self, bytes: usize) {
        let Balance { share, floor, used, .. } = &mut *self.balance.lock();
        *used -= bytes;
        share.resize((*used).max(*floor));
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        return_to_system(self.balance.get_mut().peak);
    }
}

/// glibc keeps freed memory for the thread that freed it, where it is of no use to a program that runs next.
#[allow(unsafe_code)]
pub(crate) fn return_to_system(freed: usize) {
    if freed >= WORTH_RETURNING {
        // SAFETY: it takes no pointer, and locks the heap itself.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
