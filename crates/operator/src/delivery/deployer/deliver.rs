//! Takes a deployer from its Resource to a desired set, and hands that to the engine.

use std::sync::Arc;

use kube::ResourceExt;
use tidewright_api::delivery::{Component, Resource};
use tidewright_cluster::{ApiError, Delivery, Report};
use tidewright_engine::{Desired, Entry, Goal, Next, Trouble, annotations};

use super::ledger::{Books, missing_account};
use super::recover::Extent;
use super::{Deploys, Intent, Memory, Revision, own_namespace, report, resume, target};
use crate::Context;
use crate::delivery::attempt::{Attempt, SLOWEST_POLL, Setback, fingerprint, reason};
use crate::delivery::config::propagated;
use crate::delivery::link::{Pass, Passed};
use crate::delivery::origin::Pick;
use crate::delivery::resource::component_of;
use crate::runtime::{Name, sooner};

pub async fn deliver<K: Deploys>(pass: &mut Pass<'_, K>, memory: &mut Memory) -> Passed {
    let (context, intent) = (pass.reader.context, pass.object.intent());
    let delivery = match resume(pass, &intent, &mut memory.delivery).await {
        Ok(delivery) => delivery,
        Err(cause) => return pass.finish(Err(Setback::polled(reason::APPLY, cause)), &memory.offered).await,
    };
    let is_muted = pass.object.annotations().get(annotations::DISABLE_EVENTS).is_some_and(|value| value == "true");
    pass.status.journal.member_events =
        (context.options.dependent_events && !is_muted).then(|| target(context, &intent).client);
    let is_requested = pass.is_check_requested();
    if is_requested && memory.checked != pass.edition().1 {
        pass.edition().1.clone_into(&mut memory.checked);
        delivery.request_check();
    }

    let offered = match pick(pass, &intent).await {
        Ok(pick) => {
            memory.recalled.forget();
            let inputs = fingerprint((pass.edition(), &intent.annotations, &pick));
            memory.offered.run(inputs, None, prepare(context, &intent, &pick, is_requested)).await
        }
        Err(setback) => {
            if memory.admitted.is_none() && delivery.inventory().iter().any(Entry::is_delivered) {
                memory.admitted = recall(pass, &intent, &mut memory.recalled).await;
            }
            memory.offered.forgo(setback)
        }
    };
    let mut books = Books { context, intent: &intent, status: &mut pass.status, has_account: None };
    let (verdict, mut report) = match &offered {
        Ok(revision) => {
            if memory.tried.replace(revision.clone()).is_some_and(|tried| !is_same(&tried, revision)) {
                delivery.start_afresh();
            }
            if delivery.inventory().is_only_found() {
                let (extent, marks) = (Extent::of(delivery.inventory()), &revision.desired.settings.marks);
                let unchanged = extent.unchanged_members(&target(context, &intent), marks).await?;
                delivery.inventory_mut().accept_unstamped(&revision.desired, &unchanged);
            }
            let report = run(&mut books, delivery, Goal::Deliver(&revision.desired)).await?;
            (report.as_ref().map_err(Clone::clone).and_then(|report| report::verdict(report, revision)), report.ok())
        }
        Err(setback) => (Err(setback.clone()), None),
    };
    let mut again_after = sooner(report.as_ref().and_then(|report| report.wake_after), memory.recalled.due_in());
    let is_refused = report.as_ref().is_some_and(|report| matches!(report.next, Next::Refused(_)));
    match (offered, &memory.admitted) {
        (Ok(revision), _) if !is_refused => {
            if revision.desired.guessed_a_scope && verdict.as_ref().is_err_and(|it| it.reason == reason::APPLY) {
                memory.offered.forget();
            }
            memory.admitted = report.is_some().then_some(revision).or(memory.admitted.take());
        }
        (_, Some(admitted)) => {
            report = run(&mut books, delivery, Goal::Hold(&admitted.desired)).await?.ok();
            again_after = sooner(again_after, report.as_ref().map_or(Some(SLOWEST_POLL), |report| report.wake_after));
        }
        (_, None) => report = None,
    }
    let is_apply_set = verdict.is_ok() || !delivery.inventory().is_empty();
    books.write_metadata(is_apply_set.then(|| delivery.inventory())).await?;
    report::draft_health(&mut pass.status, delivery.inventory(), report.as_ref());
    Ok(sooner(again_after, report::finish(pass, delivery, verdict, &memory.offered).await?))
}

fn is_same(one: &Arc<Revision>, other: &Arc<Revision>) -> bool {
    Arc::ptr_eq(one, other) || one.desired == other.desired
}

/// The inner error is for a service account that does not exist, which would otherwise show as a lack of rights.
async fn run<K: Deploys>(
    books: &mut Books<'_, '_, K>,
    delivery: &mut Delivery,
    goal: Goal<'_>,
) -> Result<Result<Report, Setback>, ApiError> {
    let report = delivery.pass(&target(books.context, books.intent), goal, books).await;
    if let Ok(Report { next: Next::Wait(wait) | Next::Refused(wait), .. }) = &report
        && wait.on.iter().any(|blocker| blocker.trouble == Trouble::Forbidden)
    {
        books.account_exists().await?;
    }
    match books.has_account {
        Some(false) => Ok(Err(Setback::polled(reason::APPLY, missing_account(books.intent)))),
        _ => report.map(Ok),
    }
}

async fn pick<K: Deploys>(pass: &mut Pass<'_, K>, intent: &Intent) -> Result<Pick, Setback> {
    if intent.resource_namespace.is_empty() {
        return Err(Setback::new(reason::PARENT_UNUSABLE, "spec.resourceRef needs a name and a namespace"));
    }
    let reader = pass.reader;
    let resource = reader.usable::<Resource>(&Name::new(&intent.resource_namespace, &intent.resource_name))?;
    let documents = pass.configure(propagated(&*resource), reason::CONFIGURATION).await?;
    let component = reader.usable::<Component>(&component_of(&resource))?;
    Ok(Pick { origin: reader.origin(&component, documents).await?, resource })
}

/// What the chain offered before it broke, verified anew. It serves only to repair members that came from it.
async fn recall<K: Deploys>(
    pass: &Pass<'_, K>,
    intent: &Intent,
    attempt: &mut Attempt<Arc<Revision>>,
) -> Option<Arc<Revision>> {
    let mut earlier = std::mem::take(attempt);
    let reader = pass.reader;
    let resource = reader.find::<Resource>(&Name::new(&intent.resource_namespace, &intent.resource_name))?;
    let component = reader.find::<Component>(&component_of(&resource))?;
    let documents = reader.documents(&pass.status.draft.effective_ocm_config, reason::CONFIGURATION).await.ok()?;
    let pick = Pick { origin: reader.origin(&component, documents).await.ok()?, resource };
    let recalled = earlier.run(fingerprint(&pick), None, prepare(reader.context, intent, &pick, false)).await;
    *attempt = earlier;
    recalled.ok()
}

async fn prepare(context: &Context, intent: &Intent, pick: &Pick, refresh: bool) -> Result<Arc<Revision>, Setback> {
    let limit = context.options.ocm.max_resource_size;
    let fetched = pick.fetch(&context.chain.client, limit, refresh).await?;
    let name = pick.resource.spec.resource.by_reference.resource.get("name").map_or("", String::as_str);
    let caveat = fetched.unverified.as_ref().map(|caveat| format!("; {caveat}")).unwrap_or_default();
    let (holder, decoder) = (fetched.holder.to_string(), intent.clone());
    let manifests = tokio::task::spawn_blocking(move || decoder.manifests(&fetched.payload, limit)).await;
    let manifests = manifests.unwrap_or_else(|error| Err(error.to_string()));
    let manifests =
        manifests.map_err(|cause| Setback::new(reason::RESOURCE, format!("resource {name:?} of {holder}: {cause}")))?;

    let unanswered = |error: ApiError| Setback::polled(reason::APPLY, error);
    let namespace = match intent.needs_anchor(&manifests) {
        true => own_namespace(context, intent).await.map_err(unanswered)?,
        false => Default::default(),
    };
    let settings = intent.settings(&pick.resource, namespace["metadata"]["uid"].as_str());
    let settings = settings.map_err(|cause| Setback::new(reason::APPLY, cause))?;
    let scopes = context.cluster.scopes(&manifests).await.map_err(unanswered)?;
    let desired =
        Desired::new(manifests, settings, &scopes).map_err(|error| match error.cause.starts_with("unknown kind") {
            true => Setback::polled(reason::APPLY, error),
            false => Setback::new(reason::APPLY, error),
        })?;
    Ok(Arc::new(Revision { desired, summary: format!("Applied {holder}, resource {name}{caveat}") }))
}
