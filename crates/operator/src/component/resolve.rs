//! Asks a Component's source what it offers, in a way that wakes the Component when that changes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::ResourceExt;
use tidewright_api::core::HttpRepository;
use tidewright_engine::annotations::RECONCILE_REQUESTED_AT;

use super::Pass;
use super::connection::Connection;
use super::inputs::Inputs;
use super::outcome::Outcome;
use super::revisions::PATIENCE;
use super::source::{Offer, Source, Subscription, blueprint};
use crate::delivery::offer::OfferedResource;

/// What a Component holds on to outside its cluster.
#[derive(Default)]
pub struct Links {
    pub connection: Option<Arc<Connection>>,
    server: Option<Box<Server>>,
    /// The value of the last request to reconcile that was started on.
    request: Option<String>,
}

struct Server {
    subscription: Subscription,
    /// A new generation or request must not be met with an answer from before it.
    asked_for: (Option<i64>, Option<String>),
    asked_at: Instant,
}

impl Pass<'_> {
    pub(super) async fn resolve(&mut self, inputs: &Inputs) -> Result<Offer, Outcome> {
        let source = Source::of(self.component, &self.context.options.tenancy)?;
        if !matches!(source, Source::Http(_)) {
            self.links.server = None;
        }
        if let Some(offer) = self.stuck_offer(inputs) {
            return Ok(offer);
        }
        match source {
            Source::Blueprint(name) => {
                let offer = blueprint::offer(&name, self.context.blueprints.get(&name, self.waker))?;
                blueprint::snapshot(&name, &offer, &self.context.blueprint_versions).await?;
                Ok(offer)
            }
            Source::Ocm(name) => {
                let resource = OfferedResource::of(self.context, &name, self.waker).await.map_err(Outcome::pending)?;
                Ok(Offer::of_resource(&name, resource))
            }
            Source::Http(repository) => {
                self.ask_server(repository).await.map(|offer| self.unless_only_moved(offer, inputs))
            }
            Source::Flux(kind, name) => self.services.flux.offer(kind, &name, Some(self.waker)).await,
        }
    }

    /// A server may send each request to another mirror, and that is no new revision.
    fn unless_only_moved(&self, offer: Offer, inputs: &Inputs) -> Offer {
        let (status, offered) = (&self.status.draft, offer.artifact());
        let known = status.source_ref.as_ref().filter(|known| {
            known.artifact.as_ref().is_some_and(|it| (&it.digest, &it.revision) == (&offered.digest, &offered.revision))
                && inputs.digest(self.component, known) == status.processing_digest
        });
        Offer { status: known.cloned().unwrap_or(offer.status), ..offer }
    }

    /// What a sticky Component stays with while it is still working on it.
    fn stuck_offer(&self, inputs: &Inputs) -> Option<Offer> {
        let status = &self.status.draft;
        let working_for = status.processing_since.as_ref()?.0.duration_until(jiff::Timestamp::now()).unsigned_abs();
        let is_stuck = self.component.spec.sticky && working_for < self.intervals.timeout;
        let source = status.source_ref.as_ref().filter(|_| is_stuck)?;
        (inputs.digest(self.component, source) == status.processing_digest).then(|| source.clone().into())
    }

    async fn ask_server(&mut self, repository: &HttpRepository) -> Result<Offer, Outcome> {
        let asked_for = (self.component.metadata.generation, self.links.request.clone());
        let known = self.links.server.take().filter(|server| server.subscription.is_for(repository));
        let (server, patience) = match known {
            Some(server) if server.asked_for == asked_for => (server, Duration::ZERO),
            known => {
                let (asked_at, new) = (Instant::now(), || {
                    Subscription::new(&self.services.probes, &self.services.web, repository, self.waker)
                });
                let subscription = known.map_or_else(new, |server| server.subscription);
                (Box::new(Server { subscription, asked_for, asked_at }), PATIENCE)
            }
        };
        let server = self.links.server.insert(server);
        server.subscription.refresh_after(self.intervals.requeue);
        match server.subscription.answer(server.asked_at, patience).await {
            Some(artifact) => artifact.map(|it| Offer::of_server(repository, it)).map_err(Outcome::error),
            None => {
                let observed = self.component.status.as_ref().map(|status| status.observed_generation);
                Err(self.busy(observed == self.component.metadata.generation, "waiting for the source's server"))
            }
        }
    }

    /// Starts on a request to reconcile, if there is a new one. Returns the request until the status has echoed it.
    pub(super) fn take_request(&mut self) -> Option<String> {
        let request = self.component.annotations().get(RECONCILE_REQUESTED_AT);
        let request = request.filter(|request| **request != self.status.draft.last_handled_reconcile_at)?;
        if self.links.request.replace(request.clone()).as_ref() != Some(request) {
            self.revisions.retry_now();
            self.delivery.request_check();
            self.delivery.inventory_mut().retry_failed_hooks();
        }
        Some(request.clone())
    }
}
