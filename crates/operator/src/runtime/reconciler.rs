//! What the controllers of all kinds with a status share: memory that lasts as long as its object, and a backoff.

use std::sync::Arc;
use std::time::Duration;

use tidewright_cluster::ApiError;

use super::{Controller, Events, Handle, Journal, Queue, Store, Waker, error_backoff, serve};
use crate::Scope;
use crate::metrics::Managed;

pub trait Reconciler<K>: Send + Sync + 'static {
    /// The field manager, and the source of events.
    const NAME: &str;
    type Memory: Send + 'static;

    fn remember(&self, object: &K, waker: &Waker) -> Self::Memory;

    /// Returns when to pass again. Fails only if the object itself cannot be written; all else goes into its status.
    fn reconcile(
        &self,
        handle: Handle<K>,
        waker: &Waker,
        journal: &mut Journal,
        memory: &mut Self::Memory,
    ) -> impl Future<Output = Result<Option<Duration>, ApiError>> + Send;
}

/// See [`serve`].
pub async fn serve_each<K: Managed>(
    share: (&Scope, usize),
    events: &Events,
    store: &Arc<Store<K>>,
    queue: Arc<Queue>,
    reconciler: impl Reconciler<K>,
) {
    serve(share, store, queue, Each { store: store.clone(), events: events.clone(), reconciler }).await;
}

struct Each<K, R> {
    store: Arc<Store<K>>,
    events: Events,
    reconciler: R,
}

struct Memory<M> {
    uid: Option<String>,
    journal: Journal,
    failures: u32,
    own: M,
}

impl<K: Managed, R: Reconciler<K>> Controller for Each<K, R> {
    type Memory = Memory<R::Memory>;

    async fn pass(&self, waker: &Waker, slot: &mut Option<Self::Memory>) -> Option<Duration> {
        let Self { store, events, reconciler } = self;
        let object = store.peek(waker.name());
        slot.take_if(|memory| object.as_ref().is_none_or(|object| object.meta().uid != memory.uid));
        let object = object?;
        let Memory { journal, failures, own, .. } = slot.get_or_insert_with(|| Memory {
            uid: object.meta().uid.clone(),
            journal: Journal::new(&*object, R::NAME, &store.client, events),
            failures: 0,
            own: reconciler.remember(&object, waker),
        });
        let passed = reconciler.reconcile(Handle::new(store, &object, R::NAME), waker, journal, own).await;
        journal.end_pass();
        *failures = if passed.is_ok() { 0 } else { *failures + 1 };
        passed.unwrap_or_else(|error| {
            tracing::warn!(kind = %K::kind(&()), name = %waker.name(), %error, "cannot write the object");
            Some(error_backoff(*failures))
        })
    }
}
