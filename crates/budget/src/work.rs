//! What work calls, at any depth, to ask for memory and to learn that it must stop.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Weak};

use crate::account::Account;
use crate::kept::Ledger;
use crate::{Kept, Refusal, Stopped};

/// A [`Hold`] grows in steps of this size, so that most calls only compare two numbers.
const STEP: usize = 64 << 10;

#[derive(Clone)]
pub(crate) struct Work {
    pub account: Arc<Account>,
    pub ledger: Arc<Ledger>,
}

tokio::task_local! {
    static TENANT: Arc<str>;
    pub(crate) static WORK: Work;
}

pub fn as_tenant<F: Future>(tenant: Arc<str>, work: F) -> impl Future<Output = F::Output> {
    TENANT.scope(tenant, work)
}

/// On whose behalf this task works. The process itself has a name that no namespace can have.
pub fn tenant() -> Arc<str> {
    static OURSELVES: LazyLock<Arc<str>> = LazyLock::new(|| "/".into());
    TENANT.try_with(Arc::clone).unwrap_or_else(|_| OURSELVES.clone())
}

/// Counts `bytes` until the work ends. Call it before allocating them.
pub fn take(bytes: usize) -> Result<(), Stopped> {
    WORK.try_with(|work| work.account.charge(bytes)).unwrap_or(Ok(()))
}

/// Counts `bytes` beyond the end of the work.
pub fn keep(bytes: usize) -> Result<Kept, Refusal> {
    WORK.try_with(|work| work.ledger.keep(&tenant(), bytes)).unwrap_or_else(|_| Ok(Kept::default()))
}

/// For long loops on a thread, which nothing else can end.
pub fn check() -> Result<(), Stopped> {
    WORK.try_with(|work| work.account.check()).unwrap_or(Ok(()))
}

/// Never returns to work that was stopped. Await it before sharing a failure, which may be only the stop.
pub async fn unless_stopped() {
    if check().is_err() {
        std::future::pending().await
    }
}

/// The most that this work could get.
pub fn ceiling() -> usize {
    WORK.try_with(|work| work.ledger.for_work.most()).unwrap_or(usize::MAX)
}

/// Stops the work's clock until its `turn` has come.
pub async fn waiting<F: Future>(turn: F) -> F::Output {
    struct Waiter(Arc<Account>);
    impl Drop for Waiter {
        fn drop(&mut self) {
            self.0.waiters.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let _waiter = WORK.try_with(|work| {
        work.account.waiters.fetch_add(1, Ordering::Relaxed);
        Waiter(work.account.clone())
    });
    turn.await
}

/// Runs file or processor work off the threads that serve other owners, as part of the same work.
pub async fn blocking<T: Send + 'static>(
    part: impl FnOnce() -> T + Send + 'static,
) -> Result<T, tokio::task::JoinError> {
    let (tenant, work) = (tenant(), WORK.try_with(Work::clone).ok());
    let run = move || match work {
        // In this order, a result that nobody awaits any more is freed before its memory is given back.
        Some(work) => (TENANT.sync_scope(tenant, || WORK.sync_scope(work.clone(), part)), Some(work)),
        None => (part(), None),
    };
    tokio::task::spawn_blocking(run).await.map(|(result, _)| result)
}

/// Memory that counts until this is dropped or the work ends.
#[derive(Default)]
pub struct Hold {
    account: Weak<Account>,
    bytes: usize,
    outlasts_drop: bool,
}

impl Hold {
    /// One that counts until the work ends.
    pub fn lasting() -> Self {
        Self { account: Weak::new(), bytes: 0, outlasts_drop: true }
    }

    /// Grows to at least `bytes`.
    pub fn cover(&mut self, bytes: usize) -> Result<(), Stopped> {
        if bytes > self.bytes {
            let bytes = bytes.checked_next_multiple_of(STEP).unwrap_or(bytes);
            take(bytes - self.bytes)?;
            self.account = WORK.try_with(|work| Arc::downgrade(&work.account)).unwrap_or_default();
            self.bytes = bytes;
        }
        Ok(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some(account) = self.account.upgrade().filter(|_| !self.outlasts_drop) {
            account.release(self.bytes);
        }
    }
}
