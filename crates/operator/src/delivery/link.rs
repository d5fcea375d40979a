//! What the controllers of all six kinds share.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use kube::core::object::HasStatus;
use tidewright_api::ConditionStatus;
use tidewright_api::delivery::ConfigReference;
use tidewright_cluster::ApiError;
use tidewright_engine::annotations::RECONCILE_REQUESTED_AT;
use tidewright_engine::{duration, some_of};

use super::attempt::{Attempt, Setback, reason};
use super::status::{Pace, READY, Status, StatusWriter};
use crate::Context;
use crate::context::Chain;
use crate::metrics::Managed;
use crate::runtime::{Handle, Journal, Kind, Name, Queue, Reconciler, Reference, Store, Waker, serve_each, sooner};

/// The source of events, and the field manager for the chain's own objects.
pub const TOOLKIT: &str = "ocm-k8s-toolkit";
/// The role of the reference to the next object up the chain.
const PARENT: &str = "parent";
/// A tiny interval must not turn an object into a busy loop.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// A chain is usually created all at once, and its objects arrive in any order.
const PATIENCE_WITH_A_MISSING_PARENT: Duration = Duration::from_secs(1);
pub const PATIENCE_WITH_A_BUSY_PARENT: Duration = Duration::from_secs(10);
const BETWEEN_LOOKS_FOR_DELETION: Duration = Duration::from_secs(1);

/// When to pass again. It fails only if the object itself cannot be written; all else is reported in its status.
pub type Passed = Result<Option<Duration>, ApiError>;

/// One kind of the chain.
pub trait Link: Kind + HasStatus<Status: Status> {
    type Memory: Default + Send + Sync + 'static;
    /// Its time for work on a source, as a multiple of the usual.
    const TIMES_AS_LONG: u32 = 1;

    fn store(chain: &Chain) -> &Arc<Store<Self>>;
    fn parent(&self) -> Option<Name>;
    fn ocm_config(&self) -> &[ConfigReference];
    fn is_suspended(&self) -> bool;
    /// Not called while the object is suspended.
    fn advance(pass: &mut Pass<Self>, memory: &mut Self::Memory) -> impl Future<Output = Passed> + Send;
    fn finalize(pass: &mut Pass<Self>, memory: &mut Self::Memory) -> impl Future<Output = Passed> + Send;
}

/// The part of a [`Link`] that only names fields: its store in the chain, and how to find its parent.
macro_rules! link_fields {
    ($store:ident, $parent:expr) => {
        fn store(chain: &$crate::context::Chain) -> &std::sync::Arc<$crate::runtime::Store<Self>> {
            &chain.$store
        }

        fn parent(&self) -> Option<$crate::runtime::Name> {
            let parent: fn(&Self) -> _ = $parent;
            parent(self)
        }

        fn ocm_config(&self) -> &[tidewright_api::delivery::ConfigReference] {
            &self.spec.ocm_config
        }

        fn is_suspended(&self) -> bool {
            self.spec.suspend
        }
    };
}
pub(super) use link_fields;

pub fn references<K: Link>(object: &K) -> Vec<Reference> {
    object.parent().map(|parent| (PARENT, parent)).into_iter().collect()
}

/// The object of this name in the namespace of `object`.
pub fn beside(object: &impl ResourceExt, name: &str) -> Name {
    Name::new(object.meta().namespace.as_deref().unwrap_or_default(), name)
}

/// `None` for zero, which turns polling off.
pub fn interval(text: &str, reason: &'static str) -> Result<Option<Duration>, Setback> {
    let interval = duration::parse(text).map_err(|error| Setback::new(reason, format!("spec.interval: {error}")))?;
    Ok((!interval.is_zero()).then(|| interval.max(SHORTEST_INTERVAL)))
}

/// Looks at the chain on behalf of one object, which is woken when what it has read changes.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub context: &'a Context,
    pub waker: &'a Waker,
}

impl Reader<'_> {
    pub fn find<K: Link>(&self, name: &Name) -> Option<Arc<K>> {
        K::store(&self.context.chain).get(name, self.waker)
    }

    /// The object, if it exists, is not being deleted and is ready.
    pub fn usable<K: Link>(&self, name: &Name) -> Result<Arc<K>, Setback> {
        let unusable = |state: &str| Setback::new(reason::PARENT_UNUSABLE, format!("{} {name} {state}", K::kind(&())));
        let Some(object) = self.find::<K>(name) else {
            return Err(unusable("does not exist").with_patience(PATIENCE_WITH_A_MISSING_PARENT));
        };
        if object.meta().deletion_timestamp.is_some() {
            return Err(unusable("is being deleted"));
        }
        // A verdict on an earlier spec must not count: the new one may demand a signature.
        let ready = object.status().and_then(|status| status.condition(READY));
        match ready.filter(|ready| object.is_suspended() || ready.observed_generation == object.meta().generation) {
            Some(ready) if ready.status == ConditionStatus::True => Ok(object.clone()),
            Some(ready) => Err(unusable(&format!("is not ready: {}", ready.message))),
            None if object.is_suspended() => Err(unusable("is suspended, and has never been ready")),
            None => Err(unusable("is not ready yet").with_patience(PATIENCE_WITH_A_BUSY_PARENT)),
        }
    }

    /// Does work on a source for the reader's object, which is a `K`, within the budget. It ends with that object.
    pub async fn on_source<K: Link, T, F>(self, reason: &'static str, work: impl FnMut() -> F) -> Result<T, Setback>
    where
        F: Future<Output = Result<T, Setback>>,
    {
        let (name, budget) = (self.waker.name(), &self.context.options.sources.budget);
        let budget = budget.with_time(budget.time().saturating_mul(K::TIMES_AS_LONG));
        let until_deleted = async {
            let store = K::store(&self.context.chain);
            while store.peek(name).is_some_and(|object| object.meta().deletion_timestamp.is_none()) {
                tokio::time::sleep(BETWEEN_LOOKS_FOR_DELETION).await;
            }
        };
        tokio::select! {
            biased;
            done = budget.run(&name.namespace, work) => done.map_err(|refusal| Setback::seldom(reason, refusal))?,
            () = until_deleted => Err(Setback::new(reason, "it is being deleted").with_patience(PATIENCE_WITH_A_BUSY_PARENT)),
        }
    }

    /// The objects of one kind whose parent is the reader's object.
    pub fn children<K: Link>(&self) -> Vec<Name> {
        let children = K::store(&self.context.chain).referrers((PARENT, self.waker.name().clone()), self.waker);
        children.iter().map(|child| Name::of(&**child)).collect()
    }
}

/// One pass over one object.
pub struct Pass<'a, K: Link> {
    pub reader: Reader<'a>,
    pub object: &'a K,
    pub status: StatusWriter<'a, K>,
}

impl<'a, K: Link> Pass<'a, K> {
    /// What, of the object itself, makes a step be taken again.
    pub fn edition(&self) -> (Option<i64>, &'a str) {
        let request = self.object.annotations().get(RECONCILE_REQUESTED_AT);
        (self.object.meta().generation, request.map_or("", String::as_str))
    }

    /// Whether a check was asked for and has not been answered yet.
    pub fn is_check_requested(&self) -> bool {
        let (_, request) = self.edition();
        !request.is_empty() && request != self.status.draft.last_handled_request()
    }

    /// Drafts the verdict, which is a message on success, unless it is a setback that may yet pass unreported.
    /// Returns whether it did, and when to pass again.
    pub fn conclude<T: Clone>(
        &mut self,
        verdict: Result<String, Setback>,
        attempt: &Attempt<T>,
    ) -> (bool, Option<Duration>) {
        let (_, request) = self.edition();
        let retry = self.status.pace.retry_delay(verdict.as_ref().err());
        let again_after = attempt.due_in().or(retry);
        if let Some(left) = self.status.pace.patience_left(verdict.as_ref().err()) {
            return (false, sooner(again_after, Some(left)));
        }
        self.status.set_ready(verdict, request);
        (true, again_after)
    }

    /// Ends the pass of a kind that has nothing to write but its verdict.
    pub async fn finish<T: Clone>(&mut self, verdict: Result<String, Setback>, attempt: &Attempt<T>) -> Passed {
        let (is_concluded, again_after) = self.conclude(verdict, attempt);
        if is_concluded {
            self.status.write().await?;
        }
        Ok(again_after)
    }

    /// Lets the object go once it has no children. `refusal` is continued by their names.
    pub async fn release_unless(&mut self, finalizer: &str, children: Vec<Name>, refusal: &str) -> Passed {
        if children.is_empty() || !self.status.handle.has_finalizer(finalizer) {
            return self.status.handle.remove_finalizer(finalizer).await.map(|()| None);
        }
        // When a whole chain is deleted, the children are usually gone in a moment.
        let setback = Setback::new(reason::DELETION, format!("{refusal}: {}", some_of(children, ",")));
        self.finish(Err(setback.with_patience(Duration::from_secs(1))), &Attempt::<()>::default()).await
    }
}

pub async fn run<K: Link + Managed>(context: &Arc<Context>) {
    let queue = Arc::new(Queue::default());
    let listener = queue.clone();
    K::store(&context.chain).listen(move |object| listener.wake(&Name::of(object)));
    serve_each(context.options.share(), &context.events, K::store(&context.chain), queue, Links(context.clone())).await;
}

struct Links(Arc<Context>);

impl<K: Link> Reconciler<K> for Links {
    const NAME: &str = TOOLKIT;
    type Memory = (Pace, K::Memory);

    fn remember(&self, _: &K, _: &Waker) -> Self::Memory {
        Default::default()
    }

    async fn reconcile(
        &self,
        handle: Handle<'_, K>,
        waker: &Waker,
        journal: &mut Journal,
        memory: &mut Self::Memory,
    ) -> Passed {
        let (object, (pace, own)) = (handle.latest.clone(), memory);
        let status = StatusWriter::new(handle, journal, pace);
        let mut pass = Pass { reader: Reader { context: &self.0, waker }, object: &*object, status };
        match (object.meta().deletion_timestamp.is_some(), object.is_suspended()) {
            (true, _) => K::finalize(&mut pass, own).await,
            (false, false) => K::advance(&mut pass, own).await,
            (false, true) => Ok(None),
        }
    }
}
