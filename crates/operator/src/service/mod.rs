//! The operator as a process: when it may run the controllers, and what it serves whether it does or not.

mod definitions;
mod election;
mod lease;
mod originals;
mod probes;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::StatusCode;
use tidewright_cluster::fence::{self, Writes};
use tidewright_cluster::{Client, measure};
use tokio::task::JoinSet;

use self::definitions::Definitions;
use self::election::Election;
use self::originals::Originals;
use self::probes::{Phase, Probes};
use crate::server::{self, Identity};
use crate::{Options, Service, admission, metrics, receiver};

/// Time for the cluster to stop sending reviews to a replica that is ending.
const WEBHOOK_DRAIN: Duration = Duration::from_secs(3);

impl Service {
    /// Runs until `stop`, then hands over. For one call in a process, since it decides on all of that one's writes.
    pub async fn run(self, config: kube::Config, options: Options, stop: impl Future<Output = ()>) -> Result<()> {
        ensure!(!lease::replaced(&options.scope).is_empty(), "every controller is switched off");
        fence::set(Writes::Refused);
        measure::observe_with(metrics::observe);
        // Not the controllers' client, behind whose requests a renewal would have to queue.
        let client = Client::new(config.clone())?.unfenced();
        let mut servers = JoinSet::new();
        let probes = self.start_servers(&client, &options, &mut servers).await?;
        let elect = |settings| Election::new(&client, &options.namespace, settings, &options.scope);
        let mut election = self.leader_election.as_ref().map(elect);
        let outcome = tokio::select! {
            outcome = work_when_allowed(&self, &config, &options, &client, &probes, &mut election) => outcome,
            () = stop => Ok(()),
        };
        step_down(&mut election).await;
        if self.webhook.is_some() && outcome.is_ok() {
            probes.enter(Phase::Unable("stopping".to_owned()));
            tokio::time::sleep(WEBHOOK_DRAIN).await;
        }
        outcome
    }

    async fn start_servers(&self, client: &Client, options: &Options, servers: &mut JoinSet<()>) -> Result<Probes> {
        let mut webhook_identity = None;
        if let Some(webhook) = &self.webhook {
            let listener = server::listen("admission reviews", &webhook.address).await?;
            let identity = webhook_identity.insert(Identity::default()).clone();
            servers.spawn(admission::serve(listener, identity, client.clone(), webhook.clone(), options.clone()));
        }
        if let Some(address) = &self.metrics_address {
            let identity = self.metrics_over_tls.then(self_signed).transpose()?;
            let listener = server::listen("scrapes", address).await?;
            servers
                .spawn(server::serve(listener, identity, |request| std::future::ready(scrape(request.uri().path()))));
        }
        if let Some(settings) = &self.push_receiver {
            servers.spawn(receiver::start(settings, client, options).await?);
        }
        let probes = Probes::new(client, webhook_identity);
        if let Some(address) = &self.probe_address {
            let (listener, probes) = (server::listen("probes", address).await?, probes.clone());
            servers.spawn(server::serve(listener, None, move |request| {
                probes.clone().answer(request.uri().path().into())
            }));
        }
        Ok(probes)
    }
}

/// A replica that has to stop goes back to waiting and does not exit, so that the webhook stays up.
async fn work_when_allowed(
    service: &Service,
    config: &kube::Config,
    options: &Options,
    client: &Client,
    probes: &Probes,
    election: &mut Option<Election>,
) -> Result<()> {
    let mut definitions = Definitions::new(client, &options.scope);
    let originals = Originals::new(client, service, options);
    loop {
        let installed = definitions.until_installed(probes).await;
        installed.with_context(|| format!("cannot use the cluster at {}", config.cluster_url))?;
        let work = async {
            originals.until_none_runs(probes).await;
            tokio::select! {
                reason = originals.until_one_runs() => Ok(reason),
                ended = lead(config, options, probes, election) => ended,
            }
        };
        let reason = tokio::select! {
            reason = definitions.until_unfit() => reason,
            ended = work => ended?,
        };
        probes.enter(Phase::Unable(reason));
        step_down(election).await;
    }
}

/// Returns why it has stopped leading.
async fn lead(
    config: &kube::Config,
    options: &Options,
    probes: &Probes,
    election: &mut Option<Election>,
) -> Result<String> {
    let mut won = None;
    match election {
        Some(election) => won = Some((election.win(probes).await, election)),
        None => fence::set(Writes::Allowed),
    }
    let deposed = async {
        match won {
            Some((until, election)) => election.hold(until).await,
            None => std::future::pending().await,
        }
    };
    probes.enter(Phase::Leading);
    tokio::select! {
        biased;
        reason = deposed => Ok(reason),
        ended = Box::pin(crate::run(config.clone(), options.clone())) => ended.map(|()| "the controllers ended".to_owned()),
    }
}

async fn step_down(election: &mut Option<Election>) {
    fence::set(Writes::Refused);
    if let Some(election) = election {
        election.resign().await;
    }
}

fn scrape(path: &str) -> server::Answer {
    match (path == "/metrics").then(metrics::text) {
        Some(Ok(text)) => server::answer(StatusCode::OK, metrics::CONTENT_TYPE, text),
        Some(Err(_)) => server::plain(StatusCode::INTERNAL_SERVER_ERROR, "the metrics cannot be encoded"),
        None => server::plain(StatusCode::NOT_FOUND, "there is /metrics"),
    }
}

fn self_signed() -> Result<Identity> {
    let (made, identity) = (rcgen::generate_simple_self_signed(["localhost".to_owned()])?, Identity::default());
    identity.set(&made.cert.pem(), &made.signing_key.serialize_pem())?;
    Ok(identity)
}
