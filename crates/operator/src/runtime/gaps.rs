//! Holds passes back while some caches have caught up with the server and others have not.
//!
//! Watches come back from an outage one by one. If etcd was restored meanwhile, a pass in between would see the restored
//! owner with its undone source, and prune what the restored source wants.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tidewright_cluster::follow::Event;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

/// Time for a few more tries once another watch is back. One that still fails then has a trouble of its own, which must
/// not stop all owners.
const PATIENCE: Duration = Duration::from_secs(30);

static GAPS: LazyLock<Gaps> = LazyLock::new(Gaps::default);

/// Has passes wait for the cache that `sink` fills.
pub fn minding(mut sink: impl FnMut(Event<'_>)) -> impl FnMut(Event<'_>) {
    let mut gap = GAPS.for_one_watch();
    move |event| {
        sink(event);
        gap.note(&event);
    }
}

pub async fn until_closed() {
    GAPS.until_closed().await;
}

/// Until when each watch that has lost the server is waited for.
#[derive(Clone, Default)]
struct Gaps(watch::Sender<BTreeMap<usize, Instant>>);

impl Gaps {
    fn for_one_watch(&self) -> Gap {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        Gap { gaps: self.clone(), id: COUNT.fetch_add(1, Ordering::Relaxed), is_open: None }
    }

    async fn until_closed(&self) {
        let mut changes = self.0.subscribe();
        loop {
            let latest = changes.borrow_and_update().values().max().copied();
            let Some(latest) = latest.filter(|latest| *latest > Instant::now()) else { return };
            let _ = timeout_at(latest, changes.changed()).await;
        }
    }
}

struct Gap {
    gaps: Gaps,
    id: usize,
    /// Absent while the cache has never been filled.
    is_open: Option<bool>,
}

impl Gap {
    fn note(&mut self, event: &Event) {
        match (event, self.is_open) {
            (Event::ListDone(_), was_open) => {
                self.close();
                if was_open == Some(true) {
                    self.renew_patience(1);
                }
            }
            (Event::Failed(error), Some(_)) if error.is_not_found() => {
                self.close();
                self.is_open = None;
            }
            // No answer to several watches is an outage.
            (Event::Failed(error), Some(true)) if error.code == 0 => self.renew_patience(2),
            (Event::Failed(_) | Event::ListStarted, Some(false)) => {
                self.is_open = Some(true);
                self.gaps.0.send_modify(|gaps| _ = gaps.insert(self.id, Instant::now() + PATIENCE));
            }
            _ => {}
        }
    }

    fn renew_patience(&self, least_open: usize) {
        self.gaps.0.send_modify(|gaps| {
            if gaps.len() >= least_open {
                gaps.values_mut().for_each(|until| *until = Instant::now() + PATIENCE);
            }
        });
    }

    fn close(&mut self) {
        self.is_open = Some(false);
        self.gaps.0.send_if_modified(|gaps| gaps.remove(&self.id).is_some());
    }
}

impl Drop for Gap {
    fn drop(&mut self) {
        self.close();
    }
}

#[cfg(test)]
mod tests {
    use tidewright_cluster::ApiError;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn passes_wait_for_every_watch_but_not_for_one_that_the_server_keeps_refusing() {
        let gaps = Gaps::default();
        let wait = async || {
            let started = Instant::now();
            gaps.until_closed().await;
            started.elapsed()
        };
        let (unreachable, mut refused) = (ApiError::other("no connection"), ApiError::other("the webhook is down"));
        refused.code = 500;
        let [mut owners, mut sources] = [(); 2].map(|()| gaps.for_one_watch());
        for gap in [&mut owners, &mut sources] {
            gap.note(&Event::ListStarted);
            assert_eq!(wait().await, Duration::ZERO);
            gap.note(&Event::ListDone("1"));
        }
        for gap in [&mut owners, &mut sources] {
            gap.note(&Event::Failed(&unreachable));
        }
        tokio::time::advance(PATIENCE).await;
        sources.note(&Event::Failed(&unreachable));
        assert_eq!(wait().await, PATIENCE);
        // A server that is starting lets requests hang.
        owners.note(&Event::ListDone("1"));
        assert_eq!(wait().await, PATIENCE);
        for error in [&refused, &unreachable] {
            sources.note(&Event::Failed(error));
            assert_eq!(wait().await, Duration::ZERO);
        }
        sources.note(&Event::ListDone("1"));
        owners.note(&Event::ListStarted);
        let (waited, ()) = tokio::join!(wait(), async {
            tokio::time::sleep(Duration::from_secs(1)).await;
            owners.note(&Event::ListDone("2"));
        });
        assert_eq!(waited, Duration::from_secs(1));
    }
}
