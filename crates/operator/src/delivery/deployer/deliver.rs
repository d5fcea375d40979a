//! Takes a deployer from its Resource to a desired set, and hands that to the engine.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use tidewright_api::delivery::{Component, Resource};
use tidewright_cluster::ApiError;
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Entry, Next, Trouble, annotations};
use tidewright_owner::{Driver, HeadStore, Revision, Snapshot, Stepped, StoreError, Wish};

use super::head::{DeployerHead, Deploys, missing_account};
use super::memory::{Memory, Prepared, open};
use super::recover::Extent;
use super::{Intent, report};
use crate::Context;
use crate::delivery::attempt::{Attempt, SLOWEST_POLL, Setback, fingerprint, reason};
use crate::delivery::config::propagated;
use crate::delivery::link::Pass;
use crate::delivery::origin::Pick;
use crate::delivery::resource::component_of;
use crate::runtime::{Name, sooner};

pub async fn deliver<K: Deploys>(pass: &mut Pass<'_, K>, memory: &mut Memory) -> Result<Option<Duration>, StoreError> {
    let (context, intent) = (pass.reader.context, pass.object.intent());
    let driver = match open(pass, &intent, &mut memory.driver).await? {
        Ok(driver) => driver,
        Err(cause) => return Ok(pass.finish(Err(Setback::polled(reason::APPLY, cause)), &memory.offered).await?),
    };
    let is_muted = pass.object.annotations().get(annotations::DISABLE_EVENTS).is_some_and(|value| value == "true");
    pass.status.journal.member_events =
        (context.options.dependent_events && !is_muted).then(|| intent.target(&context.cluster).client);
    let is_requested = pass.is_check_requested();
    if is_requested && memory.checked != pass.edition().1 {
        pass.edition().1.clone_into(&mut memory.checked);
        driver.request_check();
    }

    let (current, mut recalled) = (DeployerHead::of(pass, &intent).head().revision, None);
    // A rollback takes the number that the offered revision had, or was to have.
    let last_rollback = driver.course().history.iter().rfind(|entry| entry.rollback_to > 0).map(|entry| entry.revision);
    let offered = match pick(pass, &intent).await {
        Ok(pick) => {
            memory.recalled.forget();
            let inputs = fingerprint((pass.edition(), &intent.annotations, &pick, last_rollback));
            let prepare = || prepare(context, (&intent, &current), &pick, is_requested);
            memory.offered.run(inputs, None, pass.reader.on_source::<K, _, _>(reason::RESOURCE, prepare)).await
        }
        Err(setback) => {
            if driver.current().is_none()
                && !current.is_rollback()
                && driver.inventory().iter().any(Entry::is_delivered)
            {
                recalled = recall(pass, (&intent, &current), &mut memory.recalled).await;
            }
            memory.offered.forgo(setback)
        }
    };
    // The registry may have taken minutes.
    if pass.status.handle.has_become(K::is_suspended) {
        return Ok(None);
    }
    let revision = offered.as_ref().ok().map(|(revision, _)| revision);
    let mut head = DeployerHead::of(pass, &intent);
    let stepped = step(&mut head, driver, revision, recalled).await?;
    let poll = stepped.is_none().then_some(SLOWEST_POLL);
    let verdict = match &stepped {
        Some(stepped) => report::verdict(stepped, offered.as_ref().map(|(_, it)| &**it), (&intent, driver.course())),
        None => offered.clone().and_then(|_| Err(Setback::polled(reason::APPLY, missing_account(&intent)))),
    };
    let stepped = stepped.unwrap_or_default();
    if revision.is_some_and(|it| it.desired.guessed_a_scope)
        && verdict.as_ref().is_err_and(|it| it.reason == reason::APPLY)
    {
        memory.offered.forget();
    }
    let version = head.version().map(str::to_owned);
    if memory.outlined != version || driver.inventory().is_empty() {
        head.write_metadata(Some(driver.inventory()).filter(|it| verdict.is_ok() || !it.is_empty())).await?;
        memory.outlined = version;
    }
    let wakes = stepped.reports().filter_map(|report| report.wake_after);
    let again_after = wakes.chain(poll).chain(memory.recalled.due_in()).min();
    let seen = stepped.reports().filter(|report| !matches!(report.next, Next::Refused(_))).last();
    report::draft_health(&mut pass.status, driver.inventory(), seen);
    report::draft_rollback(&mut pass.status, &intent);
    let pause = report::finish(pass, &intent, driver, verdict, &memory.offered).await?;
    crate::revisions::tidy_up(context, &mut pass.status.handle, driver).await?;
    Ok(sooner(again_after, pause))
}

/// `None` if the service account does not exist, which would otherwise show as a lack of rights.
async fn step<K: Deploys>(
    head: &mut DeployerHead<'_, '_, K>,
    driver: &mut Driver,
    offered: Option<&Arc<Revision>>,
    recalled: Option<Arc<Revision>>,
) -> Result<Option<Stepped>, StoreError> {
    let target = head.intent.target(&head.context.cluster);
    if let Some(Revision { desired, .. }) = offered.map(Arc::as_ref).filter(|_| driver.inventory().is_only_found()) {
        let unchanged = Extent::of(driver.inventory()).unchanged_members(&target, &desired.settings.marks).await?;
        driver.inventory_mut().accept_unstamped(desired, &unchanged);
    }
    let stepped = driver.step(&target, offered.map_or(Wish::Hold, Wish::Deliver), head, async { recalled }).await;
    let reports = stepped.iter().flat_map(Stepped::reports);
    if reports.filter_map(|it| it.next.wait()).flat_map(|wait| &wait.on).any(|it| it.trouble == Trouble::Forbidden) {
        head.account_exists().await?;
    }
    if head.has_account == Some(false) { Ok(None) } else { stepped.map(Some) }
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
    (intent, current): (&Intent, &RevisionId),
    attempt: &mut Attempt<Prepared>,
) -> Option<Arc<Revision>> {
    let mut earlier = std::mem::take(attempt);
    let reader = pass.reader;
    let resource = reader.find::<Resource>(&Name::new(&intent.resource_namespace, &intent.resource_name))?;
    let component = reader.find::<Component>(&component_of(&resource))?;
    let documents = reader.documents(&pass.status.draft.effective_ocm_config, reason::CONFIGURATION).await.ok()?;
    let pick = Pick { origin: reader.origin(&component, documents).await.ok()?, resource };
    let prepare = || prepare(reader.context, (intent, current), &pick, false);
    let recalled = earlier.run(fingerprint(&pick), None, reader.on_source::<K, _, _>(reason::RESOURCE, prepare)).await;
    *attempt = earlier;
    Some(recalled.ok()?.0)
}

async fn prepare(
    context: &Context,
    (intent, current): (&Intent, &RevisionId),
    pick: &Pick,
    refresh: bool,
) -> Result<Prepared, Setback> {
    let limit = context.options.ocm.max_resource_size;
    let fetched = pick.fetch(&context.chain.client, limit, refresh).await?;
    let name = pick.resource.spec.resource.by_reference.resource.get("name").map_or("", String::as_str);
    let caveat = fetched.unverified.as_ref().map(|caveat| format!("; {caveat}")).unwrap_or_default();
    let (holder, decoder) = (fetched.holder.to_string(), intent.clone());
    let manifests = tidewright_budget::blocking(move || decoder.manifests(&fetched.payload, limit)).await;
    let manifests = manifests.unwrap_or_else(|error| Err(error.to_string()));
    let manifests =
        manifests.map_err(|cause| Setback::new(reason::RESOURCE, format!("resource {name:?} of {holder}: {cause}")))?;

    let unanswered = |error: ApiError| Setback::polled(reason::APPLY, error);
    let namespace = match intent.needs_anchor(&manifests) {
        true => intent.own_namespace(&context.cluster).await.map_err(unanswered)?,
        false => Default::default(),
    };
    let settings = intent.settings(&pick.resource, namespace["metadata"]["uid"].as_str());
    let mut settings = settings.map_err(|cause| Setback::new(reason::APPLY, cause))?;
    settings.judge.inherited = context.options.health_rules.clone();
    let scopes = context.cluster.scopes(&manifests).await.map_err(unanswered)?;
    let mut snapshot = Snapshot::new(manifests, Default::default());
    snapshot.tests = Some(Vec::new());
    let mut revision =
        snapshot.seal(Default::default(), settings, &scopes).map_err(|error| match error.is_unknown_kind {
            true => Setback::polled(reason::APPLY, error),
            false => Setback::new(reason::APPLY, error),
        })?;
    revision.id = current.followed_by(&intent.digest(&revision.desired), false);
    revision.memory =
        tidewright_budget::keep(revision.desired.size()).map_err(|it| Setback::seldom(reason::APPLY, it))?;
    let described = pick.resource.status.as_ref().and_then(|status| status.resource.as_ref()?.digest.as_ref());
    let origin = &mut revision.origin;
    (origin.inputs, origin.generation) = (intent.essence(&revision.id.digest), intent.generation);
    (origin.source_revision, origin.source_digest) =
        (holder.clone(), described.map(|it| it.value.clone()).unwrap_or_default());
    Ok((Arc::new(revision), format!("Applied {holder}, resource {name}{caveat}").into()))
}
