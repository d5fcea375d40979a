//! Leader election on Leases. Every change of a Lease names the version that it was decided on.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde_json::{Value, json};
use tidewright_cluster::fence::{self, Writes};
use tidewright_cluster::follow::Event;
use tidewright_cluster::{ApiError, Client, Resource, View};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::lease::{self, OUR_PREFIX, Sightings};
use super::probes::{Phase, Probes};
use crate::{LeaderElection, Scope, metrics};

const TIME_TO_RESIGN: Duration = Duration::from_secs(5);

enum Setback {
    /// By someone else.
    Held(String),
    Failed(ApiError),
}

impl From<ApiError> for Setback {
    fn from(error: ApiError) -> Self {
        Self::Failed(error)
    }
}

struct Seat {
    name: String,
    last_seen: Option<Value>,
    sightings: Sightings,
}

pub struct Election {
    client: Client,
    namespace: String,
    identity: String,
    term: Duration,
    /// The leader holds all. They are claimed in order, so two replicas never hold one each.
    seats: Vec<Seat>,
}

impl Election {
    pub fn new(client: &Client, namespace: &str, settings: &LeaderElection, scope: &Scope) -> Self {
        let seat = |name| Seat { name, last_seen: None, sightings: Sightings::default() };
        let election = Self {
            client: client.clone(),
            namespace: namespace.to_owned(),
            identity: format!("{OUR_PREFIX}{}_{:016x}", crate::runtime::host_name(), RandomState::new().hash_one(())),
            term: settings.lease_duration,
            seats: lease::names(settings, scope).into_iter().map(seat).collect(),
        };
        election.show(false);
        election
    }

    fn show(&self, leads: bool) {
        self.seats.iter().for_each(|seat| metrics::set_leader(&seat.name, leads));
    }

    fn between_tries(&self) -> Duration {
        self.term * 2 / 15
    }

    /// Returns once this replica leads, with the time until which it may write.
    pub async fn win(&mut self, probes: &Probes) -> Instant {
        let vacated = Notify::new();
        let feeds: Vec<_> =
            self.seats.iter().map(|seat| lease::feed(&self.client, Some(&self.namespace), &seat.name)).collect();
        let watches = join_all(feeds.into_iter().map(|feed| {
            feed.follow(|event| {
                if let Event::Listed(lease) | Event::Changed(lease) = event
                    && lease::holder(&serde_json::from_str(lease.get()).unwrap_or_default()).is_empty()
                {
                    vacated.notify_one();
                }
            })
        }));
        let mut watches = std::pin::pin!(watches);
        loop {
            match self.claim_all().await {
                Ok(until) => {
                    tracing::info!(identity = self.identity, "this replica leads");
                    self.show(true);
                    return until;
                }
                Err(Setback::Held(reason)) => probes.enter(Phase::StandingBy(reason)),
                // Another replica was quicker.
                Err(Setback::Failed(error)) if error.is_conflict() => {}
                Err(Setback::Failed(error)) => probes.enter(Phase::Unable(format!("cannot take the Lease: {error}"))),
            }
            tokio::select! {
                () = vacated.notified() => {}
                () = sleep(self.between_tries()) => {}
                _ = &mut watches => {}
            }
        }
    }

    /// Renews, and returns with the reason once this replica no longer leads.
    pub async fn hold(&mut self, mut until: Instant) -> String {
        let mut cause = "it did not get to try".to_owned();
        loop {
            let renewal = async {
                sleep(self.between_tries()).await;
                self.claim_all().await
            };
            match timeout_at(until, renewal).await {
                Ok(Ok(later)) => until = later,
                Ok(Err(Setback::Held(reason))) => return reason,
                Ok(Err(Setback::Failed(error))) => cause = error.to_string(),
                Err(_) => return format!("the Lease was not renewed in time: {cause}"),
            }
        }
    }

    /// Writing ends a third of the term before anyone else may begin, counted from before the request was sent.
    async fn claim_all(&mut self) -> Result<Instant, Setback> {
        let (until, patience) = (Instant::now() + self.term * 2 / 3, self.term / 3);
        for index in 0..self.seats.len() {
            timeout(patience, self.claim(index)).await.map_err(|_| ApiError::other("the API server is too slow"))??;
        }
        fence::set(Writes::AllowedUntil(until.into_std()));
        Ok(until)
    }

    async fn claim(&mut self, index: usize) -> Result<(), Setback> {
        let (seat, leases) = (&mut self.seats[index], Resource::of::<Lease>());
        let path = leases.path(Some(&self.namespace), &seat.name);
        let is_ours = |lease: &Value| lease::holder(lease) == self.identity;
        let found = match seat.last_seen.take_if(|lease| is_ours(lease)) {
            Some(ours) => Some(ours),
            None => self.client.find(&path, View::Whole).await?,
        };
        // Deleting a Lease does not stop its holder, so the term that was last seen still has to run out.
        seat.last_seen = found.clone().or(seat.last_seen.take());
        if let Some(reason) = seat.last_seen.as_ref().filter(|it| !is_ours(it)).and_then(|it| seat.sightings.see(it)) {
            return Err(Setback::Held(reason));
        }
        // After a failure, the next try begins with a read.
        seat.last_seen = None;

        let (exists, now) = (found.is_some(), json!(MicroTime(jiff::Timestamp::now())));
        let new = || json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": seat.name}});
        let mut lease = found.unwrap_or_else(new);
        if !is_ours(&lease) {
            let transitions = lease["spec"]["leaseTransitions"].as_i64().map_or(0, |count| count + 1);
            lease["spec"] =
                json!({"holderIdentity": self.identity, "acquireTime": now, "leaseTransitions": transitions});
        }
        lease["spec"]["renewTime"] = now;
        lease["spec"]["leaseDurationSeconds"] = json!(self.term.as_millis().div_ceil(1000));
        seat.last_seen = Some(match exists {
            true => self.client.put(&path, &lease, View::Whole).await?,
            false => self.client.post(&leases.collection(Some(&self.namespace)), &lease, View::Whole).await?,
        });
        Ok(())
    }

    /// Lets another replica lead at once. Writing must have ended. The first seat goes last, since the others wait there.
    pub async fn resign(&mut self) {
        self.show(false);
        self.seats.iter_mut().for_each(|seat| seat.last_seen = None);
        let vacate = async {
            for seat in self.seats.iter().rev() {
                let path = Resource::of::<Lease>().path(Some(&self.namespace), &seat.name);
                let is_ours = |lease: &Value| lease::holder(lease) == self.identity;
                while let Some(mut lease) = self.client.find(&path, View::Whole).await?.filter(is_ours) {
                    lease["spec"]["holderIdentity"] = json!("");
                    match self.client.put(&path, &lease, View::Metadata).await {
                        Err(error) if error.is_conflict() => {}
                        written => written.map(drop)?,
                    }
                }
            }
            Ok::<_, ApiError>(())
        };
        if !matches!(timeout(TIME_TO_RESIGN, vacate).await, Ok(Ok(()))) {
            tracing::warn!("the Lease could not be given up, and will run out instead");
        }
    }
}
