//! Keeps us from running beside an operator that we replace, or beside another instance for the whole cluster.

use std::time::Duration;

use futures::future::select_all;
use parking_lot::Mutex;
use serde_json::Value;
use tidewright_cluster::follow::Event;
use tidewright_cluster::{ApiError, Client, View};
use tokio::sync::mpsc;

use super::lease::{self, OUR_PREFIX, Sightings};
use super::probes::{Phase, Probes};
use crate::{Options, Service};

const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub struct Originals {
    client: Client,
    leases: Vec<&'static str>,
    /// Where a Lease counts. Elsewhere a tenant could write one, and stop the operator for everyone.
    namespaces: Option<Vec<String>>,
    /// The namespace in which this instance itself stands for these Leases, if it does.
    own_seats: Option<String>,
    /// Whoever names the Lease by hand divides the work among instances by hand.
    heeds_our_kind: bool,
    sightings: Mutex<Sightings>,
}

impl Originals {
    pub fn new(client: &Client, service: &Service, Options { scope, namespace, .. }: &Options) -> Self {
        let election = service.leader_election.as_ref();
        let stands = election.is_some_and(|settings| lease::names(settings, scope) == lease::replaced(scope));
        Self {
            client: client.clone(),
            leases: lease::replaced(scope),
            namespaces: service.replaced_namespaces.as_ref().map(|others| [others, &[namespace.clone()][..]].concat()),
            own_seats: stands.then(|| namespace.clone()),
            heeds_our_kind: election.is_none_or(|settings| settings.id.is_none()),
            sightings: Mutex::default(),
        }
    }

    pub async fn until_none_runs(&self, probes: &Probes) {
        loop {
            match self.find().await {
                Ok(None) => return,
                Ok(Some(reason)) => probes.enter(Phase::StandingBy(reason)),
                Err(error) => {
                    probes.enter(Phase::Unable(format!("cannot tell whether another operator runs: {error}")))
                }
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    async fn find(&self) -> Result<Option<String>, ApiError> {
        let mut found = None;
        for name in &self.leases {
            let feed = lease::feed(&self.client, None, name);
            for lease in self.client.page(&feed.collection, &feed.query, View::Whole, None).await?.items() {
                found = found.or(self.see(&lease?, false));
            }
        }
        Ok(found)
    }

    /// Returns, with the reason to stop, as soon as an original takes its Lease.
    pub async fn until_one_runs(&self) -> String {
        let (sender, mut found) = mpsc::channel(1);
        let watches = self.leases.iter().map(|name| {
            Box::pin(lease::feed(&self.client, None, name).follow(|event| {
                if let Event::Listed(lease) | Event::Changed(lease) = event
                    && let Some(reason) = self.see(&serde_json::from_str(lease.get()).unwrap_or_default(), true)
                {
                    let _ = sender.try_send(reason);
                }
            }))
        });
        tokio::select! {
            Some(reason) = found.recv() => reason,
            _ = select_all(watches) => "the watch on Leases ended".to_owned(),
        }
    }

    fn see(&self, lease: &Value, is_past_waiting: bool) -> Option<String> {
        let place = lease["metadata"]["namespace"].as_str()?;
        if self.namespaces.as_ref().is_some_and(|allowed| !allowed.iter().any(|it| it == place)) {
            return None;
        }
        let held = self.sightings.lock().see(lease)?;
        if !lease::holder(lease).starts_with(OUR_PREFIX) {
            return Some(format!("{held}, so an operator that this one replaces is still running"));
        }
        // Of two that began at once, only one may give way: the one whose namespace sorts last.
        let prevails = self.own_seats.as_deref().is_some_and(|own| own == place || (is_past_waiting && own < place));
        (self.heeds_our_kind && !prevails).then(|| format!("{held}, so another instance serves the whole cluster"))
    }
}
