//! The bound on programs and template runs.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Error;

/// One tenant may hold all turns but one, so that its endless templates and hung clusters stop no other tenant.
pub struct Turns {
    all: Arc<Semaphore>,
    by_tenant: Mutex<HashMap<String, Weak<Semaphore>>>,
    most_per_tenant: usize,
}

pub struct Turn {
    _of_all: OwnedSemaphorePermit,
    _of_tenant: Option<OwnedSemaphorePermit>,
}

impl Turns {
    pub fn new(count: usize) -> Self {
        let all = Arc::new(Semaphore::new(count.max(1)));
        Self { all, by_tenant: Mutex::default(), most_per_tenant: count.saturating_sub(1).max(1) }
    }

    pub async fn take(&self, tenant: Option<&str>) -> Result<Turn, Error> {
        let closed = |error| Error::host("wait for a turn", error);
        let of_tenant = match tenant {
            Some(tenant) => Some(self.share_of(tenant).acquire_owned().await.map_err(closed)?),
            None => None,
        };
        Ok(Turn { _of_all: self.all.clone().acquire_owned().await.map_err(closed)?, _of_tenant: of_tenant })
    }

    fn share_of(&self, tenant: &str) -> Arc<Semaphore> {
        let mut by_tenant = self.by_tenant.lock();
        by_tenant.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            by_tenant.retain(|_, share| share.strong_count() > 0);
            let share = Arc::new(Semaphore::new(self.most_per_tenant));
            by_tenant.insert(tenant.to_owned(), Arc::downgrade(&share));
            share
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_tenant_always_leaves_a_turn_to_others() {
        let turns = Turns::new(3);
        let take = |tenant| turns.take(Some(tenant)).now_or_never();
        let held = [take("busy"), take("busy"), take("busy"), take("other"), take("third")];
        assert_eq!(held.each_ref().map(Option::is_some), [true, true, false, true, false]);
        drop(held);
        assert!(take("busy").is_some());
    }
}
