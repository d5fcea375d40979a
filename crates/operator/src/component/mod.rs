//! The controller of `core.cs.sap.com` Components.

mod access;
mod build;
mod catalogue;
mod connection;
mod deliver;
mod dependencies;
mod destination;
mod handover;
mod inputs;
mod kubeconfig;
mod orphaning;
mod outcome;
mod preview;
mod progress;
mod resolve;
mod revisions;
mod services;
mod settings;
mod source;
mod status;
mod stored;
mod task;
mod teardown;

use std::sync::Arc;
use std::time::Duration;

use tidewright_api::core::{Component, ComponentStatus};
use tidewright_cluster::{ApiError, Delivery};
use tidewright_engine::{Inventory, Scheme};

pub use self::access::ClusterAccess;
use self::dependencies::DEPENDENCY;
pub use self::preview::{Preview, StandIns, preview};
use self::progress::{Crowd, Unshown};
use self::resolve::Links;
use self::revisions::Revisions;
use self::services::Services;
use self::settings::Intervals;
use self::source::FluxSources;
use self::status::StatusWriter;
use self::teardown::Teardown;
use crate::blueprint::BLUEPRINT;
use crate::runtime::{Controller, Handle, Journal, Name, Queue, Reference, Waker, error_backoff, serve};
use crate::{Context, Role};

/// The field manager, the finalizer and the source of events.
pub const OPERATOR: &str = Scheme::OWNER_ID.field_manager;

const BETWEEN_STRAY_SWEEPS: Duration = Duration::from_secs(6 * 3600);

pub fn references(component: &Component) -> Vec<Reference> {
    let own = Name::of(component).namespace;
    let blueprint = component.spec.source_ref.blueprint.iter();
    let blueprint = blueprint.map(|blueprint| (BLUEPRINT, Name::new(blueprint.namespace_or(&own), &blueprint.name)));
    blueprint.chain(dependencies::of(component).map(|name| (DEPENDENCY, name))).collect()
}

pub async fn run(context: Arc<Context>) {
    let queue = Arc::new(Queue::default());
    let (tenancy, account) = (context.options.tenancy.clone(), context.options.default_service_account.clone());
    let mut services = Services::new(&context.cluster, &context.cluster_id, tenancy, account);
    services.cluster_ids.former.clone_from(&context.options.former_cluster_ids);
    services.flux = FluxSources::new(&context.cluster.client, context.options.scope.namespace.as_deref());
    let services = Arc::new(services);
    let (listener, orphaning) = (queue.clone(), services.orphaning.clone());
    context.components.listen(move |component| {
        orphaning.notice(component);
        listener.wake(&Name::of(component));
    });
    tokio::join!(
        serve(&context.options, &context.components, queue, Components(context.clone(), services, Crowd::default())),
        sweep_strays(&context)
    );
}

async fn sweep_strays(context: &Context) {
    let known_uid = |name: &Name| context.components.peek(name)?.metadata.uid.clone();
    while context.options.scope.runs(Role::Component) {
        if let Err(error) = stored::sweep_strays(&context.cluster.client, &context.options.namespace, known_uid).await {
            tracing::warn!(%error, "cannot look for renders that no Component needs");
        }
        tokio::time::sleep(BETWEEN_STRAY_SWEEPS).await;
    }
}

fn new_delivery(waker: &Waker) -> Delivery {
    let waker = waker.clone();
    Delivery::new(Inventory::default(), move || waker.wake())
}

struct Components(Arc<Context>, Arc<Services>, Crowd);

struct Memory {
    uid: Option<String>,
    delivery: Delivery,
    revisions: Revisions,
    links: Links,
    teardown: Option<Teardown>,
    journal: Journal,
    unshown: Option<Unshown>,
    failures: u32,
}

/// One pass over one Component.
struct Pass<'a> {
    context: &'a Arc<Context>,
    services: &'a Arc<Services>,
    waker: &'a Waker,
    component: &'a Component,
    intervals: Intervals,
    delivery: &'a mut Delivery,
    revisions: &'a mut Revisions,
    links: &'a mut Links,
    teardown: &'a mut Option<Teardown>,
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
        Memory {
            uid: component.metadata.uid.clone(),
            delivery: new_delivery(waker),
            links: Links::default(),
            teardown: None,
            revisions: Revisions::at_first_sight(component),
            journal: Journal::new(component, OPERATOR, &self.0.cluster.client, &self.0.events),
            unshown: None,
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
            services: &self.1,
            links: &mut memory.links,
            teardown: &mut memory.teardown,
            waker,
            component,
            intervals: Intervals::of(&component.spec),
            delivery: &mut memory.delivery,
            revisions: &mut memory.revisions,
            status: StatusWriter {
                handle,
                draft,
                journal: &mut memory.journal,
                unshown: &mut memory.unshown,
                crowd: &self.2,
            },
        };
        let outcome = match is_deleted {
            true => pass.tear_down().await?,
            false => Some(pass.deliver().await?),
        };
        let Some(outcome) = outcome else { return Ok(None) };
        let again_after = pass.status.finish(outcome, pass.delivery, pass.intervals.timeout, waker.backlog()).await?;
        pass.sweep().await;
        Ok(again_after)
    }
}
