//! Deletes a Component's members, then lets the Component go.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Namespace, ObjectReference};
use kube::ResourceExt;
use tidewright_api::core::State;
use tidewright_cluster::{ApiError, Resource, Target, View};
use tidewright_engine::{Goal, Manifest, Next, Trouble, annotations, some_of};

use super::build::{self, Revision};
use super::destination::how_to_abandon;
use super::outcome::Outcome;
use super::{OPERATOR, Pass, orphaning, settings};
use crate::runtime::Event;

/// How far a deletion has come in this process.
#[derive(Default)]
pub struct Teardown {
    /// `Some` once it is known which hooks there are.
    hooks: Option<Option<Arc<Revision>>>,
    /// The Component's own namespace is being deleted, so its rights and its hooks' home will not come back.
    is_homeless: bool,
}

impl Pass<'_> {
    /// `None` once the Component is let go.
    pub(super) async fn tear_down(&mut self) -> Result<Option<Outcome>, ApiError> {
        self.status.draft.processing_digest.clear();
        self.status.draft.processing_since = None;
        self.revisions.stop_rendering();
        self.services.orphaning.write_down(&mut self.status.handle).await?;
        if let Some(message) = self.dependents() {
            let outcome = Outcome::new(State::DeletionPending, "DeletionRetrying", message);
            return match self.destination().await {
                Ok(destination) if !self.component.spec.suspend && self.teardown.is_none() => {
                    self.hold(outcome, &destination.target).await.map(Some)
                }
                _ => Ok(Some(outcome)),
            };
        }
        let finalizers = self.component.metadata.finalizers.iter().flatten().map(String::as_str);
        let others: Vec<_> = finalizers.filter(|finalizer| *finalizer != OPERATOR).collect();
        // Whoever put another finalizer there may still need the members.
        if !others.is_empty() {
            let message = format!("waiting for finalizer {} to be removed", others.join(", "));
            return Ok(Some(Outcome::new(State::Deleting, "DeletionBlocked", message)));
        }
        let may_have_stored = self.may_have_stored_renders();
        if let Some(outcome) = self.remove_members().await? {
            return Ok(Some(outcome));
        }
        if may_have_stored {
            self.sweep_all_but(&[]).await?;
        }
        self.status.handle.remove_finalizer(OPERATOR).await?;
        Ok(None)
    }

    /// `None` once nothing more can be done.
    async fn remove_members(&mut self) -> Result<Option<Outcome>, ApiError> {
        if self.delivery.inventory().is_empty() {
            return Ok(None);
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
        if self.teardown.is_none() {
            self.delivery.start_afresh();
        }
        let settings = settings::for_deletion(self.component, &self.services.cluster_ids);
        let keep_all = orphaning::is_asked_of(&self.status.handle.latest);
        loop {
            let runs_hooks = !keep_all && !settings.delete.keeps_when_owner_goes();
            let last = match if runs_hooks { self.delete_hooks(&target).await } else { Ok(None) } {
                Ok(last) => last,
                Err(cause) => return Ok(Some(with_way_past_hooks(Outcome::mishap(cause)))),
            };
            let desired = last.as_ref().map(|last| &last.desired);
            let goal = Goal::Remove { settings: &settings, last: desired, keep_all };
            let report = self.work_towards(&target, goal, last.as_deref()).await?;
            let (Next::Wait(wait) | Next::Refused(wait)) = &report.next else { return Ok(None) };
            let is_homeless = self.teardown.as_ref().is_some_and(|teardown| teardown.is_homeless);
            if wait.trouble() >= Trouble::Failed {
                if !is_homeless && self.is_namespace_going().await? {
                    self.teardown.get_or_insert_default().is_homeless = true;
                    continue;
                } else if is_homeless && wait.on.iter().all(|blocker| blocker.trouble == Trouble::Forbidden) {
                    self.report_leftovers(&wait.to_string());
                    return Ok(None);
                } else if self.occupied_cluster().is_some_and(|it| !it.server.is_empty())
                    && self.abandon_if_asked().await?
                {
                    return Ok(None);
                }
            }
            let hooks = desired.iter().flat_map(|desired| desired.pre_delete.iter().chain(&desired.post_delete));
            let is_hook_failing = hooks.into_iter().any(|hook| {
                wait.on.iter().any(|it| it.trouble >= Trouble::Failed && it.key.as_ref() == Some(&hook.key))
            });
            let outcome = Outcome::of_deletion(report);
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
        let render = self.vault().load(&stored).await.map_err(Outcome::mishap)?;
        let Some(kubeconfig) = render.and_then(|render| render.kubeconfig) else { return Err(refusal) };
        self.connect(Some(&kubeconfig.0)).await.map(|destination| destination.target)
    }

    /// The revision whose delete hooks are to run.
    async fn delete_hooks(&mut self, target: &Target) -> Result<Option<Arc<Revision>>, String> {
        let is_skipped =
            self.component.annotations().get(annotations::SKIP_DELETE_HOOKS).is_some_and(|it| it == "true");
        let teardown = self.teardown.get_or_insert_default();
        if is_skipped || teardown.is_homeless {
            return Ok(None);
        } else if let Some(hooks) = &teardown.hooks {
            return Ok(hooks.clone());
        }
        let mut last = self.revisions.admitted.clone();
        if let Some(stored) = self.status.draft.stored_render.clone().filter(|_| last.is_none()) {
            let lost = "the stored render is lost, and with it any delete hooks";
            let mut render = self.vault().load(&stored).await?.ok_or(lost)?;
            // The kinds of the other objects may be gone by now.
            render.manifests.retain(Manifest::is_delete_hook);
            let settings = settings::for_deletion(self.component, &self.services.cluster_ids);
            last = Some(Arc::new(build::check(render, Some(stored), settings, target).await?.revision));
        }
        Ok(self.teardown.get_or_insert_default().hooks.insert(last).clone())
    }

    async fn is_namespace_going(&self) -> Result<bool, ApiError> {
        let path = Resource::of::<Namespace>().path(None, &self.waker.name().namespace);
        let namespace = self.context.cluster.client.find(&path, View::Metadata).await?;
        Ok(namespace.is_none_or(|namespace| namespace["metadata"]["deletionTimestamp"].is_string()))
    }

    /// The event is on the Namespace, because one that is being deleted takes no more events.
    fn report_leftovers(&self, cause: &str) {
        let own = self.waker.name();
        let is_remote = self.occupied_cluster().is_some_and(|cluster| !cluster.server.is_empty());
        let keys = self.delivery.inventory().iter().map(|entry| &entry.key);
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
        self.context.events.send(&self.context.cluster.client, event);
    }
}

fn with_way_past_hooks(outcome: Outcome) -> Outcome {
    let message =
        format!("{}; the annotation {}=true skips the hooks", outcome.message, annotations::SKIP_DELETE_HOOKS);
    Outcome { message, ..outcome }
}
