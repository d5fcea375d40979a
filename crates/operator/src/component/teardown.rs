//! Deletes a Component's members, then lets the Component go.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Namespace, ObjectReference};
use tidewright_api::core::State;
use tidewright_cluster::{ApiError, Resource, Target, View};
use tidewright_engine::{Manifest, Trouble, annotations, some_of};
use tidewright_owner::{HeadStore, Revision, StoreError, Wish};

use super::outcome::Outcome;
use super::pass::{Pass, how_to_abandon};
use super::stored::Render;
use super::{OPERATOR, build, orphaning, settings};
use crate::runtime::Event;

impl Pass<'_> {
    /// `None` once the Component is let go.
    pub(super) async fn tear_down(&mut self) -> Result<Option<Outcome>, StoreError> {
        self.status.draft.processing_digest.clear();
        self.status.draft.processing_since = None;
        self.memory.revisions.stop_rendering();
        self.subject.services.orphaning.write_down(&mut self.status.handle).await?;
        if let Some(message) = self.subject.dependents() {
            let outcome = Outcome::new(State::DeletionPending, "DeletionRetrying", message);
            return match self.destination().await {
                Ok(destination) if !self.subject.component.spec.suspend && self.memory.teardown.is_none() => {
                    self.hold(outcome, &destination.target).await.map(Some)
                }
                _ => Ok(Some(outcome)),
            };
        }
        let finalizers = self.subject.component.metadata.finalizers.iter().flatten().map(String::as_str);
        let others: Vec<_> = finalizers.filter(|finalizer| *finalizer != OPERATOR).collect();
        // Whoever put another finalizer there may still need the members.
        if !others.is_empty() {
            let message = format!("waiting for finalizer {} to be removed", others.join(", "));
            return Ok(Some(Outcome::new(State::Deleting, "DeletionBlocked", message)));
        }
        if let Some(outcome) = self.remove_members().await? {
            return Ok(Some(outcome));
        }
        let had_render = self.status.draft.stored_render.take().is_some();
        self.memory.driver.vacate(&mut self.status, had_render).await?;
        self.status.handle.remove_finalizer(OPERATOR).await?;
        Ok(None)
    }

    /// `None` once nothing more can be done.
    async fn remove_members(&mut self) -> Result<Option<Outcome>, StoreError> {
        let keep_all = orphaning::is_asked_of(&self.status.handle.latest);
        if !self.has_members() || (keep_all && self.memory.driver.is_inventory_lost()) {
            return Ok(None);
        } else if self.memory.driver.is_inventory_lost() {
            return Ok(Some(Outcome::retried(format!(
                "the stored inventory is missing or damaged; restore its Secrets, or keep the members with the \
                 annotation {}=true",
                annotations::ORPHAN_MEMBERS
            ))));
        }
        let target = match self.last_target().await {
            Ok(target) => target,
            Err(_) if self.abandon_if_asked().await? => return Ok(None),
            Err(outcome) if outcome.state == State::Pending && self.is_namespace_going().await? => {
                self.report_leftovers(&outcome.message);
                return Ok(None);
            }
            Err(outcome) => {
                let way_out = self.occupied_cluster().filter(|_| !outcome.is_move).map(how_to_abandon);
                let message = way_out.map_or(outcome.message.clone(), |it| format!("{}; or {it}", outcome.message));
                let waiting = Outcome::new(State::DeletionPending, "DeletionRetrying", message);
                return Ok(Some(waiting.again_within(outcome.again_after)));
            }
        };
        self.memory.teardown.get_or_insert_default();
        let settings = settings::for_deletion(self.subject.component, &self.subject.services.cluster_ids);
        loop {
            let runs_hooks = !keep_all && !settings.delete.keeps_when_owner_goes();
            let last = match if runs_hooks { self.delete_hooks(&target).await } else { Ok(None) } {
                Ok(last) => last,
                Err(cause) => return Ok(Some(with_way_past_hooks(Outcome::retried(cause)))),
            };
            let desired = last.as_ref().map(|last| &last.desired);
            let (report, _) =
                self.step(&target, Wish::Remove { settings: &settings, last: last.as_deref(), keep_all }).await?;
            let Some(wait) = report.as_ref().and_then(|report| report.next.wait()) else { return Ok(None) };
            let is_namespace_going = self.memory.teardown.as_ref().is_some_and(|teardown| teardown.is_namespace_going);
            if wait.trouble().is_failure() {
                if !is_namespace_going && self.is_namespace_going().await? {
                    self.memory.teardown.get_or_insert_default().is_namespace_going = true;
                    continue;
                } else if is_namespace_going && wait.on.iter().all(|blocker| blocker.trouble == Trouble::Forbidden) {
                    self.report_leftovers(&wait.to_string());
                    return Ok(None);
                } else if self.occupied_cluster().is_some_and(|it| !it.server.is_empty())
                    && self.abandon_if_asked().await?
                {
                    return Ok(None);
                }
            }
            let hooks = desired.iter().flat_map(|desired| desired.pre_delete.iter().chain(&desired.post_delete));
            let is_hook_failing = hooks
                .into_iter()
                .any(|hook| wait.on.iter().any(|it| it.trouble.is_failure() && it.key.as_ref() == Some(&hook.key)));
            let outcome = report.and_then(Outcome::of_deletion);
            return Ok(if is_hook_failing { outcome.map(with_way_past_hooks) } else { outcome });
        }
    }

    /// The cluster that holds the members, even if the spec or its Secret no longer leads there.
    async fn last_target(&mut self) -> Result<Target, Outcome> {
        let refusal = match self.destination().await {
            Ok(destination) => return Ok(destination.target),
            Err(refusal) => refusal,
        };
        if self.occupied_cluster().is_some_and(|cluster| cluster.server.is_empty()) {
            return self.connect(None).await.map(|destination| destination.target);
        }
        let Some(stored) = self.status.draft.stored_render.clone() else { return Err(refusal) };
        let load = || Render::load(self.subject.component, &self.subject.context.cluster.client, &stored);
        let render = self.subject.within_budget(load).await.map_err(Outcome::retried)?;
        let Some(kubeconfig) = render.and_then(|render| render.kubeconfig) else { return Err(refusal) };
        self.connect(Some(&kubeconfig.0)).await.map(|destination| destination.target)
    }

    /// The revision whose delete hooks are to run.
    async fn delete_hooks(&mut self, target: &Target) -> Result<Option<Arc<Revision>>, String> {
        let is_skipped = self.subject.is_switched_on(annotations::SKIP_DELETE_HOOKS);
        let teardown = self.memory.teardown.get_or_insert_default();
        if is_skipped || teardown.is_namespace_going {
            return Ok(None);
        } else if let Some(hooks) = &teardown.hooks {
            return Ok(hooks.clone());
        }
        let mut last = self.memory.driver.current().cloned();
        if last.is_none() && self.status.head().revision.is_rollback() {
            last = self.memory.driver.recall(target, (&self.status.terms(), &mut self.status)).await;
        }
        if let Some(stored) = self.status.draft.stored_render.clone().filter(|_| last.is_none()) {
            let lost = "the stored render is lost, and with it any delete hooks";
            let load = || Render::load(self.subject.component, &self.subject.context.cluster.client, &stored);
            let mut render = self.subject.within_budget(load).await?.ok_or(lost)?;
            // The kinds of the other objects may be gone by now.
            render.manifests.retain(Manifest::is_delete_hook);
            let settings = settings::for_deletion(self.subject.component, &self.subject.services.cluster_ids);
            last = Some(Arc::new(build::check(render, Some(stored), settings, target).await?.revision));
        }
        Ok(self.memory.teardown.get_or_insert_default().hooks.insert(last).clone())
    }

    async fn is_namespace_going(&self) -> Result<bool, ApiError> {
        let path = Resource::of::<Namespace>().path(None, &self.subject.waker.name().namespace);
        let namespace = self.subject.context.cluster.client.find(&path, View::Metadata).await?;
        Ok(namespace.is_none_or(|namespace| namespace["metadata"]["deletionTimestamp"].is_string()))
    }

    /// The event is on the Namespace, because one that is being deleted takes no more events.
    fn report_leftovers(&self, cause: &str) {
        let own = self.subject.waker.name();
        let is_remote = self.occupied_cluster().is_some_and(|cluster| !cluster.server.is_empty());
        let keys = self.memory.driver.inventory().iter().map(|entry| &entry.key);
        let left = some_of(keys.filter(|key| is_remote || key.namespace.as_ref() != Some(&own.namespace)), ", ");
        if left.is_empty() {
            return;
        }
        let message = format!("Component {own} went with its namespace and left behind {left}: {cause}");
        tracing::warn!("{message}");
        let about = ObjectReference {
            api_version: Some("v1".to_owned()),
            kind: Some("Namespace".to_owned()),
            name: Some(own.namespace.to_string()),
            ..ObjectReference::default()
        };
        let (reason, annotations) = ("LeftBehind".to_owned(), Default::default());
        let event = Event { about, source: OPERATOR, is_warning: true, reason, message, annotations };
        self.subject.context.events.send(&self.subject.context.cluster.client, event);
    }
}

fn with_way_past_hooks(outcome: Outcome) -> Outcome {
    let message =
        format!("{}; the annotation {}=true skips the hooks", outcome.message, annotations::SKIP_DELETE_HOOKS);
    Outcome { message, ..outcome }
}
