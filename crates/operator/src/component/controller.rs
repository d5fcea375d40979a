//! Gives each Component its passes.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use tidewright_api::core::{Component, ComponentStatus};
use tidewright_owner::{Driver, HeadStore, Moment, News, StoreError};

use super::OPERATOR;
use super::outcome::Outcome;
use super::pass::{Memory, Pass};
use super::services::Services;
use super::settings::Intervals;
use super::source::FluxSources;
use super::status::StatusWriter;
use super::subject::Subject;
use crate::Context;
use crate::runtime::{Handle, Journal, Name, Queue, Reconciler, Waker, serve_each, sooner};

pub async fn run(context: Arc<Context>) {
    let queue = Arc::new(Queue::default());
    let (tenancy, account) = (context.options.tenancy.clone(), context.options.default_service_account.clone());
    let mut services = Services::new(&context.cluster, &context.cluster_id, tenancy, account, &context.options.sources);
    services.cluster_ids.former.clone_from(&context.options.former_cluster_ids);
    services.health_rules = context.options.health_rules.clone();
    services.flux = FluxSources::new(&context.cluster.client, context.options.scope.namespace.as_deref());
    let (listener, orphaning) = (queue.clone(), services.orphaning.clone());
    context.components.listen(move |component| {
        orphaning.notice(component);
        listener.wake(&Name::of(component));
    });
    let components = Components(context.clone(), Arc::new(services));
    serve_each(context.options.share(), &context.events, &context.components, queue, components).await;
}

struct Components(Arc<Context>, Arc<Services>);

impl Reconciler<Component> for Components {
    const NAME: &str = OPERATOR;
    type Memory = Memory;

    fn remember(&self, component: &Component, waker: &Waker) -> Memory {
        let waker = waker.clone();
        Memory {
            driver: Driver::new(Timestamp::now, &self.0.rollouts, move || waker.wake()),
            revisions: Default::default(),
            links: Default::default(),
            teardown: None,
            may_be_restored: component.finalizers().iter().any(|finalizer| finalizer == OPERATOR),
        }
    }

    async fn reconcile(
        &self,
        handle: Handle<'_, Component>,
        waker: &Waker,
        journal: &mut Journal,
        memory: &mut Memory,
    ) -> Result<Option<Duration>, tidewright_cluster::ApiError> {
        let (context, component) = (&self.0, &*handle.latest.clone());
        if component.metadata.deletion_timestamp.is_some() && !handle.has_finalizer(OPERATOR) {
            return Ok(None);
        }
        let draft_of = |stored: &Component| ComponentStatus {
            observed_generation: component.metadata.generation.unwrap_or_default(),
            ..stored.status.clone().unwrap_or_default()
        };
        let subject =
            Subject { context, services: &self.1, waker, component, intervals: Intervals::of(&component.spec) };
        let mut pass = Pass {
            subject,
            memory,
            status: StatusWriter { subject, handle, draft: draft_of(component), journal, offered_inputs: None },
        };
        let cause = match work_on(&mut pass).await {
            Ok(again_after) => return Ok(again_after),
            Err(StoreError::Head(error)) => return Err(error),
            Err(StoreError::Blob(cause)) => cause,
        };
        // What is stored stays as it is, and the status says why.
        let Pass { mut status, memory, .. } = pass;
        status.draft = draft_of(&status.handle.latest);
        let (news, again_after) = status.conclude(Outcome::retried(cause), subject.intervals.timeout);
        if news != News::None {
            status.commit(status.head().listing, memory.driver.inventory(), Moment::Report).await?;
        }
        Ok(again_after)
    }
}

async fn work_on(pass: &mut Pass<'_>) -> Result<Option<Duration>, StoreError> {
    let subject = pass.subject;
    pass.memory.driver.open(&mut pass.status).await?;
    let outcome = match subject.component.metadata.deletion_timestamp {
        Some(_) => pass.tear_down().await?,
        None => Some(pass.deliver().await?),
    };
    let Some(outcome) = outcome else { return Ok(None) };
    let (driver, status) = (&mut pass.memory.driver, &mut pass.status);
    let (news, again_after) = match outcome.is_old_news {
        true if driver.is_course_stored() => return Ok(outcome.again_after),
        true => (News::None, outcome.again_after),
        false => status.conclude(outcome, subject.intervals.timeout),
    };
    let pause = driver.publish(status, news, subject.waker.backlog()).await?;
    crate::revisions::tidy_up(subject.context, &mut status.handle, driver).await?;
    Ok(sooner(again_after, pause))
}
