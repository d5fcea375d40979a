//! Runs work on a source within the memory that all tenants share, and within its time.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::account::Account;
use crate::kept::Ledger;
use crate::work::{WORK, Work};
use crate::{Refusal, as_tenant};

const TICK: Duration = Duration::from_secs(1);

/// Clones share the memory.
#[derive(Clone)]
pub struct Budget {
    ledger: Arc<Ledger>,
    time: Duration,
}

impl Budget {
    /// `time` is for one try at one piece of work. Waiting for memory or for a turn is free.
    pub fn new(bytes: usize, time: Duration) -> Self {
        Self { ledger: Arc::new(Ledger::new(bytes)), time }
    }

    pub fn with_time(&self, time: Duration) -> Self {
        Self { time, ..self.clone() }
    }

    pub fn time(&self) -> Duration {
        self.time
    }

    pub fn most_for_one_tenant(&self) -> usize {
        self.ledger.for_work.most()
    }

    /// The work may be dropped at any point and started again. Dropping this future also stops the work's threads.
    pub async fn run<F: Future>(&self, tenant: &Arc<str>, mut start: impl FnMut() -> F) -> Result<F::Output, Refusal> {
        let mut wanted = 0;
        loop {
            let account = StopOnDrop(Arc::new(Account::new(self.ledger.for_work.take(tenant, wanted).await)));
            let work = Work { account: account.0.clone(), ledger: self.ledger.clone() };
            tokio::select! {
                biased;
                () = account.0.ran_short.notified() => {}
                // Work that carried on after a refusal may have left something out.
                output = as_tenant(tenant.clone(), WORK.scope(work, Box::pin(start()))) => if account.0.check().is_ok() {
                    return Ok(output);
                },
                () = self.until_time_is_up(&account.0) => return Err(Refusal::TooSlow(self.time)),
            }
            let (needed, most) = (account.0.peak(), self.most_for_one_tenant());
            if needed > most {
                return Err(Refusal::TooLarge(most));
            }
            wanted = 2 * needed;
        }
    }

    async fn until_time_is_up(&self, account: &Account) {
        let mut spent = Duration::ZERO;
        while spent < self.time {
            tokio::time::sleep(TICK).await;
            if account.waiters.load(Ordering::Relaxed) == 0 {
                spent += TICK;
            }
        }
    }
}

struct StopOnDrop(Arc<Account>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;
    use tokio::time::{Instant, sleep, timeout};

    use super::*;
    use crate::{Hold, Stopped, blocking, check, keep, take, waiting};

    const MIB: usize = 1 << 20;
    const MINUTE: Duration = Duration::from_secs(60);

    #[tokio::test(start_paused = true)]
    async fn growing_work_takes_turns_within_its_tenants_part_and_holds_up_no_other_tenant() {
        struct Filled<'a>(&'a Cell<usize>, usize);
        impl Drop for Filled<'_> {
            fn drop(&mut self) {
                self.0.set(self.0.get() - self.1);
            }
        }
        let (budget, in_use, most) = (Budget::new(100 * MIB, MINUTE), Cell::new(0), Cell::new(0));
        let grow = || async {
            let mut filled = Filled(&in_use, 0);
            for _ in 0..30 {
                take(MIB)?;
                filled.1 += 1;
                in_use.set(in_use.get() + 1);
                most.set(most.get().max(in_use.get()));
                sleep(TICK).await;
            }
            Ok::<_, Stopped>(filled.1)
        };
        let (greedy, modest) = (Arc::from("greedy"), Arc::from("modest"));
        let (all, waited) = tokio::join!(join_all((0..16).map(|_| budget.run(&greedy, grow))), async {
            sleep(10 * TICK).await;
            let asked = Instant::now();
            budget.run(&modest, || async { take(20 * MIB) }).await.unwrap().unwrap();
            asked.elapsed()
        });
        assert!(all.into_iter().all(|grown| matches!(grown, Ok(Ok(30)))));
        assert_eq!((most.get(), waited), (75, Duration::ZERO));
    }

    #[tokio::test]
    async fn what_is_held_at_once_must_fit_even_if_the_work_ignores_a_refusal() {
        let (budget, tenant) = (Budget::new(100 * MIB, MINUTE), Arc::from("a"));
        let one_by_one = || async { (0..10).all(|_| Hold::default().cover(70 * MIB).is_ok()) };
        assert_eq!(budget.run(&tenant, one_by_one).await, Ok(true));
        let together = || async { (0..10).filter(|_| Hold::lasting().cover(70 * MIB).is_ok()).count() };
        assert_eq!(budget.run(&tenant, together).await, Err(Refusal::TooLarge(75 * MIB)));
    }

    #[tokio::test(start_paused = true)]
    async fn only_time_at_work_counts() {
        let (budget, tenant) = (Budget::new(MIB, MINUTE), Arc::from("a"));
        assert_eq!(budget.run(&tenant, || waiting(sleep(10 * MINUTE))).await, Ok(()));
        assert_eq!(budget.run(&tenant, || sleep(2 * MINUTE)).await, Err(Refusal::TooSlow(MINUTE)));
    }

    #[tokio::test]
    async fn a_thread_ends_with_its_run_and_only_then_is_its_memory_free() {
        let (budget, tenant) = (Budget::new(100 * MIB, MINUTE), Arc::from("a"));
        let (has_begun, may_look) = (Arc::new(tokio::sync::Notify::new()), Arc::new(std::sync::Barrier::new(2)));
        let endless = || {
            let (has_begun, may_look) = (has_begun.clone(), may_look.clone());
            blocking(move || {
                take(70 * MIB).unwrap();
                has_begun.notify_one();
                may_look.wait();
                while check().is_ok() {}
            })
        };
        tokio::select! {
            _ = budget.run(&tenant, endless) => panic!("it cannot end by itself"),
            () = has_begun.notified() => {}
        }
        let next = || budget.run(&tenant, || async { take(70 * MIB).is_ok() });
        assert!(timeout(Duration::from_millis(50), next()).await.is_err());
        may_look.wait();
        assert_eq!(timeout(MINUTE, next()).await, Ok(Ok(true)));
    }

    #[tokio::test]
    async fn what_one_tenant_keeps_leaves_room_for_others_and_comes_back() {
        let budget = Budget::new(120 * MIB, MINUTE);
        let keeps = async |tenant: &str, bytes| budget.run(&tenant.into(), || async { keep(bytes) }).await.unwrap();
        let kept = keeps("a", 80 * MIB).await.unwrap();
        assert_eq!(keeps("a", MIB).await.err(), Some(Refusal::TooMuchKept(81 * MIB)));
        assert!(keeps("b", 20 * MIB).await.is_ok());
        assert_eq!(budget.most_for_one_tenant(), 30 * MIB);
        drop(kept);
        assert_eq!(budget.most_for_one_tenant(), 90 * MIB);
    }
}
