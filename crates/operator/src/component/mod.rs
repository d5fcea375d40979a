//! The controller of `core.cs.sap.com` Components.

mod deliver;
mod outcome;
mod settings;
mod source;
mod status;
mod teardown;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewright_api::core::{Component, ComponentStatus};
use tidewright_cluster::{ApiError, Delivery};
use tidewright_engine::{Inventory, Scheme};

use self::deliver::Revisions;
use self::settings::Intervals;
use self::status::StatusWriter;
use crate::Context;
use crate::blueprint::BLUEPRINT;
use crate::runtime::{Controller, Handle, Journal, Name, Queue, Reference, Waker, error_backoff};

/// The field manager, the finalizer and the source of events.
pub const OPERATOR: &str = Scheme::OWNER_ID.field_manager;

pub fn references(component: &Component) -> Vec<Reference> {
    let own = Name::of(component).namespace;
    let blueprint = component.spec.source_ref.blueprint.iter();
    blueprint.map(|blueprint| (BLUEPRINT, Name::new(blueprint.namespace_or(&own), &blueprint.name))).collect()
}

pub async fn run(context: Arc<Context>) {
    let queue = Arc::new(Queue::default());
    let listener = queue.clone();
    context.components.listen(move |component| listener.wake(&Name::of(component)));
    let concurrency = context.options.concurrency;
    queue.run(Components(context), concurrency).await;
}

struct Components(Arc<Context>);

struct Memory {
    uid: Option<String>,
    delivery: Delivery,
    revisions: Revisions,
    journal: Journal,
    last_status_write: Instant,
    failures: u32,
}

/// One pass over one Component.
struct Pass<'a> {
    context: &'a Context,
    waker: &'a Waker,
    component: &'a Component,
    intervals: Intervals,
    delivery: &'a mut Delivery,
    revisions: &'a mut Revisions,
    status: StatusWriter<'a>,
}

impl Controller for Components {
    type Memory = Memory;

    async fn pass(&self, waker: &Waker, slot: &mut Option<Memory>) -> Option<Duration> {
        let component = self.0.components.peek(waker.name());
        slot.take_if(|memory| component.as_ref().is_none_or(|component| component.metadata.uid != memory.uid));
        let component = component?;
        let memory = slot.get_or_insert_with(|| self.remember(&component, waker));
        let stored: Inventory = component.status.iter().flat_map(|status| status.inventory.iter().cloned()).collect();
        if stored != *memory.delivery.stored() {
            memory.delivery.resync(stored);
        }
        let result = self.work_on(&component, waker, memory).await;
        memory.journal.end_pass();
        memory.failures = if result.is_ok() { 0 } else { memory.failures + 1 };
        result.unwrap_or_else(|error| {
            tracing::warn!(component = %waker.name(), %error, "cannot write the Component");
            Some(error_backoff(memory.failures))
        })
    }
}

impl Components {
    fn remember(&self, component: &Component, waker: &Waker) -> Memory {
        let waker = waker.clone();
        Memory {
            uid: component.metadata.uid.clone(),
            delivery: Delivery::new(Inventory::default(), move || waker.wake()),
            revisions: Revisions::default(),
            journal: Journal::new(component, OPERATOR, &self.0.cluster.client, &self.0.events),
            last_status_write: Instant::now(),
            failures: 0,
        }
    }

    /// Fails only if the Component itself cannot be written. All else is reported in its status.
    async fn work_on(
        &self,
        component: &Arc<Component>,
        waker: &Waker,
        memory: &mut Memory,
    ) -> Result<Option<Duration>, ApiError> {
        let handle = Handle::new(&self.0.components, component, OPERATOR);
        let is_deleted = component.metadata.deletion_timestamp.is_some();
        if is_deleted && !handle.has_finalizer(OPERATOR) {
            return Ok(None);
        }
        let draft = ComponentStatus {
            observed_generation: component.metadata.generation.unwrap_or_default(),
            ..component.status.clone().unwrap_or_default()
        };
        let mut pass = Pass {
            context: &self.0,
            waker,
            component,
            intervals: Intervals::of(&component.spec),
            delivery: &mut memory.delivery,
            revisions: &mut memory.revisions,
            status: StatusWriter {
                handle,
                draft,
                journal: &mut memory.journal,
                last_write: &mut memory.last_status_write,
            },
        };
        let outcome = match is_deleted {
            true => pass.tear_down().await?,
            false => Some(pass.deliver().await?),
        };
        let Some(outcome) = outcome else { return Ok(None) };
        pass.status.finish(outcome, pass.delivery, pass.intervals.timeout).await
    }
}
