//! A semaphore that no tenant can empty.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

/// A tenant takes more only while a fraction of what it holds stays free. So the first gets most of the whole, the next
/// most of the rest, and a newcomer finds something. Of those who wait, the one that holds least comes first.
#[derive(Clone)]
pub struct Shares(Arc<Mutex<State>>);

/// Dropping it gives it back.
pub struct Share {
    shares: Shares,
    tenant: Arc<str>,
    amount: usize,
}

/// Amounts by ticket.
type Queue = BTreeMap<u64, (usize, oneshot::Sender<Share>)>;

struct State {
    capacity: usize,
    held_for_one_free: usize,
    held: usize,
    held_by: HashMap<Arc<str>, usize>,
    /// No tenant's queue is empty.
    waiting: HashMap<Arc<str>, Queue>,
    tickets: u64,
}

impl Shares {
    /// With `held_for_one_free` at 3, one tenant gets three quarters.
    pub fn new(capacity: usize, held_for_one_free: usize) -> Self {
        let (held_by, waiting) = Default::default();
        let held_for_one_free = held_for_one_free.max(1);
        Self(Arc::new(Mutex::new(State { capacity, held_for_one_free, held: 0, held_by, waiting, tickets: 0 })))
    }

    /// For one tenant.
    pub fn most(&self) -> usize {
        self.0.lock().most()
    }

    /// Waits for `amount`, or for the [`Self::most`] if that is less.
    pub async fn take(&self, tenant: &Arc<str>, amount: usize) -> Share {
        let (ticket, granted) = {
            let mut state = self.0.lock();
            if amount == 0 || (!state.waiting.contains_key(tenant) && state.grant(tenant, amount)) {
                return Share { shares: self.clone(), tenant: tenant.clone(), amount };
            }
            state.tickets += 1;
            let (ticket, (sender, granted)) = (state.tickets, oneshot::channel());
            state.waiting.entry(tenant.clone()).or_default().insert(ticket, (amount, sender));
            (ticket, granted)
        };
        let _place = Place { shares: self, tenant, ticket };
        self.change(|_| {});
        granted.await.expect("a waiter's sender is kept until it has sent")
    }

    pub(crate) fn set_capacity(&self, capacity: usize) {
        self.change(|state| state.capacity = capacity);
    }

    /// Serves the waiters that `change` makes room for.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.0.lock();
        change(&mut state);
        let served: Vec<_> = std::iter::from_fn(|| state.serve_next()).collect();
        // A share that nobody receives is dropped, and takes the lock.
        drop(state);
        for (tenant, amount, sender) in served {
            let _ = sender.send(Share { shares: self.clone(), tenant, amount });
        }
    }
}

impl State {
    fn most(&self) -> usize {
        self.capacity - self.capacity / (self.held_for_one_free + 1)
    }

    fn held_by(&self, tenant: &str) -> usize {
        self.held_by.get(tenant).copied().unwrap_or_default()
    }

    fn grant(&mut self, tenant: &Arc<str>, amount: usize) -> bool {
        let (held, free) = (self.held_by(tenant), self.capacity.saturating_sub(self.held));
        let wanted = held.saturating_add(amount);
        // Without this, a tenant that keeps taking small amounts could starve one that waits for a large one.
        let must_yield = || wanted > self.capacity / 8 && self.waiting.keys().any(|other| self.held_by(other) < held);
        let is_granted = wanted <= self.most() && amount + held / self.held_for_one_free <= free && !must_yield();
        if is_granted {
            self.held += amount;
            self.held_by.insert(tenant.clone(), wanted);
        }
        is_granted
    }

    fn give_back(&mut self, tenant: &Arc<str>, amount: usize) {
        self.held -= amount;
        match self.held_by(tenant) - amount {
            0 => self.held_by.remove(tenant),
            left => self.held_by.insert(tenant.clone(), left),
        };
    }

    fn serve_next(&mut self) -> Option<(Arc<str>, usize, oneshot::Sender<Share>)> {
        let first_of = |(tenant, queue): (&Arc<str>, &Queue)| {
            let (ticket, (amount, _)) = queue.first_key_value()?;
            Some((self.held_by(tenant), *ticket, tenant.clone(), self.most().min(*amount)))
        };
        let mut firsts: Vec<_> = self.waiting.iter().filter_map(first_of).collect();
        firsts.sort_unstable();
        let (_, ticket, tenant, amount) =
            firsts.into_iter().find(|(.., tenant, amount)| self.grant(tenant, *amount))?;
        self.leave(&tenant, ticket).map(|sender| (tenant, amount, sender))
    }

    fn leave(&mut self, tenant: &str, ticket: u64) -> Option<oneshot::Sender<Share>> {
        let queue = self.waiting.get_mut(tenant)?;
        let (_, sender) = queue.remove(&ticket)?;
        if queue.is_empty() {
            self.waiting.remove(tenant);
        }
        Some(sender)
    }
}

/// Takes a waiter out of the queue when it is cancelled.
struct Place<'a> {
    shares: &'a Shares,
    tenant: &'a str,
    ticket: u64,
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.shares.change(|state| drop(state.leave(self.tenant, self.ticket)));
    }
}

impl Share {
    pub(crate) fn amount(&self) -> usize {
        self.amount
    }

    /// Never waits, and so may fail to grow.
    pub(crate) fn resize(&mut self, amount: usize) -> bool {
        if amount < self.amount {
            self.shares.change(|state| state.give_back(&self.tenant, self.amount - amount));
        } else if amount > self.amount && !self.shares.0.lock().grant(&self.tenant, amount - self.amount) {
            return false;
        }
        self.amount = amount;
        true
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn all_it_gets(shares: &Shares, tenant: &str) -> Vec<Share> {
        std::iter::from_fn(|| shares.take(&tenant.into(), 1).now_or_never()).collect()
    }

    #[test]
    fn each_greedy_tenant_leaves_something_to_the_next() {
        for (shares, expected) in [(Shares::new(64, 1), [32, 16, 8, 4]), (Shares::new(4, 3), [3, 1, 0, 0])] {
            let held = ["a", "b", "c", "d"].map(|tenant| all_it_gets(&shares, tenant));
            assert_eq!(held.each_ref().map(Vec::len), expected);
            drop(held);
            assert_eq!(all_it_gets(&shares, "d").len(), expected[0]);
        }
    }

    #[test]
    fn a_tenant_that_waits_for_much_is_not_starved_by_one_that_holds_more() {
        let (shares, patient) = (Shares::new(100, 3), Arc::from("patient"));
        let mut busy = all_it_gets(&shares, "busy");
        let mut waiting = Box::pin(shares.take(&patient, 60));
        assert!((&mut waiting).now_or_never().is_none());
        busy.truncate(41);
        assert_eq!(all_it_gets(&shares, "busy").len(), 0);
        assert_eq!(all_it_gets(&shares, "small").len(), 12);
        busy.truncate(40);
        assert_eq!(waiting.now_or_never().map(|share| share.amount()), Some(60));
    }

    #[test]
    fn a_wish_beyond_one_tenants_part_gets_that_part_even_if_it_shrinks_meanwhile() {
        let (shares, tenant) = (Shares::new(100, 3), Arc::from("a"));
        let first = shares.take(&tenant, 1000).now_or_never().unwrap();
        let mut second = Box::pin(shares.take(&tenant, 75));
        assert_eq!((first.amount(), (&mut second).now_or_never().is_some()), (75, false));
        shares.set_capacity(40);
        drop(first);
        assert_eq!(second.now_or_never().map(|share| share.amount()), Some(30));
    }
}
