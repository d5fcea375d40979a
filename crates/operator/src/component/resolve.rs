//! Asks a Component's source what it offers, in a way that wakes the Component when that changes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewright_api::core::ComponentStatus;
use tidewright_source::Place;

use super::connection::Connection;
use super::inputs::Inputs;
use super::outcome::Outcome;
use super::source::{Offer, Source, Subscription, Terms, Wanted, blueprint};
use super::subject::Subject;
use super::task::PATIENCE;
use crate::delivery::offer::OfferedResource;

/// What a Component holds on to outside its cluster.
#[derive(Default)]
pub struct Links {
    pub connection: Option<Arc<Connection>>,
    server: Option<Box<Server>>,
    /// The value of the last request to reconcile that was started on.
    pub request: Option<String>,
    /// Of a Blueprint, whose digest takes a look at all its files.
    last_offer: Option<Box<Offer>>,
}

struct Server {
    subscription: Subscription,
    /// A new generation or request must not be met with an answer from before it.
    asked_for: (Option<i64>, Option<String>),
    asked_at: Instant,
    /// A pass waits a moment for the first answer to each.
    patience: Duration,
}

impl Links {
    pub async fn resolve(
        &mut self,
        subject: Subject<'_>,
        status: &ComponentStatus,
        inputs: &Inputs,
    ) -> Result<Offer, Outcome> {
        let source = Source::of(subject.component, &subject.context.options.tenancy)?;
        match &source {
            Source::Outside(place) => self.subscribe(subject, place).await?,
            _ => self.server = None,
        }
        if let Some(offer) = stuck_offer(subject, status, inputs) {
            return Ok(Offer { remote: self.server.as_ref().map(|server| server.subscription.remote()), ..offer });
        }
        let last_offer = self.last_offer.take();
        match source {
            Source::Blueprint(name) => {
                let blueprint = subject.context.blueprints.get(&name, subject.waker);
                let address = |it: &Option<_>| it.as_ref().map(Arc::as_ptr);
                let known = last_offer.filter(|known| address(&known.blueprint) == address(&blueprint));
                let offer = known.map_or_else(|| blueprint::offer(&name, blueprint), |known| Ok(*known))?;
                self.last_offer = Some(Box::new(offer.clone()));
                blueprint::snapshot(&name, &offer, &subject.context.blueprint_versions).await?;
                Ok(offer)
            }
            Source::Ocm(name) => {
                let resource =
                    OfferedResource::of(subject.context, &name, subject.waker).await.map_err(Outcome::pending)?;
                Ok(Offer::of_resource(&name, resource))
            }
            Source::Outside(_) => {
                self.ask_server(subject).await.map(|offer| unless_only_moved(offer, subject, status, inputs))
            }
            Source::Flux(kind, name) => subject.services.flux.offer(kind, &name, Some(subject.waker)).await,
        }
    }

    async fn subscribe(&mut self, subject: Subject<'_>, place: &Place) -> Result<(), Outcome> {
        let (known, asked_at) = (self.server.take(), Instant::now());
        let wanted = Wanted::read(place.clone(), &subject.input_reader()).await?;
        let interval = wanted.terms.interval(place, subject.intervals.requeue).map_err(Outcome::error)?;
        let asked_for = (subject.component.metadata.generation, self.request.clone());
        let subscription = match known.filter(|server| server.subscription.is_for(&wanted)) {
            Some(server) if server.asked_for == asked_for => {
                self.server = Some(server);
                return Ok(());
            }
            Some(server) => Ok(server.subscription),
            None => subject.services.probes.subscribe(&wanted, &subject.services.anonymous, subject.waker, interval),
        };
        let subscription = subscription.map_err(Outcome::error)?;
        subscription.set_interval(interval);
        self.server = Some(Box::new(Server { subscription, asked_for, asked_at, patience: PATIENCE }));
        Ok(())
    }

    async fn ask_server(&mut self, subject: Subject<'_>) -> Result<Offer, Outcome> {
        let server = self.server.as_mut().ok_or_else(|| Outcome::error("the source is not followed"))?;
        let fault = |cause| Outcome::error(Terms::of(&subject.component.spec.source_ref).fault(cause));
        match server.subscription.answer(server.asked_at, std::mem::take(&mut server.patience)).await {
            Some(artifact) => artifact.map(|it| Offer::of_remote(server.subscription.remote(), it)).map_err(fault),
            None => {
                let observed = subject.component.status.as_ref().map(|status| status.observed_generation);
                Err(Outcome::busy(observed == subject.component.metadata.generation, "waiting for the source's server"))
            }
        }
    }
}

/// A server may send each request to another mirror, and that is no new revision.
fn unless_only_moved(offer: Offer, subject: Subject, status: &ComponentStatus, inputs: &Inputs) -> Offer {
    let offered = offer.artifact();
    let known = status.source_ref.as_ref().filter(|known| {
        known.artifact.as_ref().is_some_and(|it| (&it.digest, &it.revision) == (&offered.digest, &offered.revision))
            && inputs.digest(subject.component, known) == status.processing_digest
    });
    Offer { status: known.cloned().unwrap_or(offer.status), ..offer }
}

/// What a sticky Component stays with while it is still working on it.
fn stuck_offer(subject: Subject, status: &ComponentStatus, inputs: &Inputs) -> Option<Offer> {
    let working_for = status.processing_since.as_ref()?.0.duration_until(jiff::Timestamp::now()).unsigned_abs();
    let is_stuck = subject.component.spec.sticky && working_for < subject.intervals.timeout;
    let source = status.source_ref.as_ref().filter(|_| is_stuck)?;
    (inputs.digest(subject.component, source) == status.processing_digest).then(|| source.clone().into())
}
