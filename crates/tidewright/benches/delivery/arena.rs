//! A fresh control plane for one contestant, and the measuring of its steps.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use serde_json::json;
use tidewright_sandbox::{Options, Process, Request, Sandbox};
use tokio::time::sleep;

use crate::api::Api;
use crate::args::{Args, Contestant, Scenario};
use crate::relay::Relay;
use crate::results::percentile;
use crate::usage::{self, Peak};
use crate::workload::NAMESPACE;
use crate::{operators, workload};

/// Every contestant is this user, and nobody else is, so the audit log holds exactly its requests.
const USER: &str = "operator";
pub const CONSOLE_USER: &str = "operator-1";
const OWNER_RESOURCES: [&str; 3] = ["components", "kustomizations", "helmreleases"];
const LOG: &str = "contestant";
/// The API server holds each create of a custom resource for two seconds while its CRD is younger than this.
const YOUNG_CRD: Duration = Duration::from_secs(5);

pub struct Arena<'a> {
    pub args: &'a Args,
    pub contestant: Contestant,
    /// The benchmark's own connection.
    pub admin: Api,
    operator: Mutex<Option<Process>>,
    contestant_config: kube::Config,
    _relays: Vec<Relay>,
    pub sandbox: Sandbox,
    pub scenario: Scenario,
    peak: Arc<Peak>,
    progress: Mutex<String>,
    command: Mutex<String>,
    figures: Mutex<BTreeMap<String, f64>>,
}

impl<'a> Arena<'a> {
    pub async fn start(args: &'a Args, scenario: Scenario, contestant: Contestant) -> Result<Self> {
        let mut crds = operators::crds(args, contestant, scenario)?;
        if scenario == Scenario::Waves {
            crds.push(workload::gate_crd()?);
        }
        let warm_up = if crds.is_empty() { Duration::ZERO } else { YOUNG_CRD };
        let options = Options { crds, audit: true, registry: scenario == Scenario::Ocm, ..Options::default() };
        let sandbox = Sandbox::start(options).await?;
        let warm = Instant::now() + warm_up;
        let mut relays = Vec::new();
        if args.latency > 0 {
            for user in [USER, CONSOLE_USER] {
                relays.push(Relay::insert(&sandbox.kubeconfig_for(user), Duration::from_millis(args.latency)).await?);
            }
        }
        let kubeconfig = Kubeconfig::read_from(sandbox.kubeconfig_for(USER))?;
        let mut contestant_config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        // It would be taken from the environment.
        contestant_config.proxy_url = None;
        let arena = Self {
            args,
            contestant,
            admin: Api(sandbox.client()),
            operator: Mutex::default(),
            contestant_config,
            _relays: relays,
            sandbox,
            scenario,
            peak: Peak::start(),
            progress: Mutex::default(),
            command: Mutex::default(),
            figures: Mutex::default(),
        };
        arena.admin.apply(&workload::namespace(NAMESPACE)).await?;
        arena.rest().await;
        arena.time_writes("bare-write", &arena.admin).await?;
        if args.latency > 0 {
            arena.time_writes("relayed-write", &arena.contestant_api()?).await?;
        }
        tokio::time::sleep_until(warm.into()).await;
        Ok(arena)
    }

    async fn time_writes(&self, step: &str, api: &Api) -> Result<()> {
        let mut times = Vec::new();
        for number in 0..50 {
            let metadata = json!({"name": format!("{step}-{number}"), "namespace": "default"});
            let started = Instant::now();
            api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await?;
            times.push(started.elapsed().as_secs_f64() * 1000.0);
        }
        self.record(&format!("{step}.ms"), percentile(&mut times, 50));
        Ok(())
    }

    /// A connection whose requests count as the contestant's.
    pub fn contestant_api(&self) -> Result<Api> {
        Ok(Api(self.contestant_config.clone().try_into()?))
    }

    /// Runs a program as the contestant. It has a home of its own, so that no cache or setting of the user's counts.
    pub fn spawn(&self, mut command: Command) -> Result<Process> {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default();
        let words: Vec<_> = [program].into_iter().chain(command.get_args()).map(|it| it.to_string_lossy()).collect();
        *self.command.lock() = words.join(" ").replace(&format!("{}/", self.sandbox.dir().display()), "");
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.sandbox.dir()).env("TMPDIR", self.sandbox.dir());
        command.env("KUBECONFIG", self.sandbox.kubeconfig_for(USER));
        // The pinned etcd cannot serve streaming lists, so a Go client would only waste a try on each.
        command.env("KUBE_FEATURE_WatchListClient", "false");
        let process = self.sandbox.spawn(LOG, command)?;
        self.peak.follow(process.id());
        Ok(process)
    }

    /// Runs a program as the contestant until it ends.
    pub async fn run(&self, command: Command) -> Result<()> {
        let process = self.spawn(command)?;
        while process.exit_status().is_none() {
            sleep(Duration::from_millis(2)).await;
        }
        self.peak.forget(process.id());
        if process.exit_status().is_some_and(|status| status.success()) { Ok(()) } else { process.check() }
    }

    /// Starts the contestant's operator, after killing the one that runs, and returns once it watches its owners.
    pub async fn start_operator(&self, flags: &[String]) -> Result<()> {
        if let Some(previous) = self.operator.lock().take() {
            self.peak.forget(previous.id());
        }
        let before = self.requests().len();
        let mut command = operators::command(self.args, self.contestant, self.scenario)?;
        command.args(flags);
        *self.operator.lock() = Some(self.spawn(command)?);
        let watching = async {
            let is_of_owners = |it: &Request| it.watch && OWNER_RESOURCES.contains(&&*it.resource);
            while !self.requests()[before..].iter().any(is_of_owners) {
                sleep(Duration::from_millis(100)).await;
            }
            Ok(())
        };
        self.guard("start", watching).await?;
        self.rest().await;
        Ok(())
    }

    /// Gives up when the time is over or a process has died.
    pub async fn guard<T>(&self, step: &str, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.progress.lock().clear();
        let watchdog = async {
            for _ in 0..self.args.timeout {
                sleep(Duration::from_secs(1)).await;
                self.check()?;
            }
            bail!("timed out after {} s{}", self.args.timeout, self.progress.lock())
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            failure = watchdog => failure,
        };
        // A dead operator makes no requests, which some steps would take for success.
        outcome.and_then(|value| self.check().map(|()| value)).context(step.to_owned())
    }

    fn check(&self) -> Result<()> {
        self.sandbox.check()?;
        self.operator.lock().as_ref().map_or(Ok(()), Process::check)
    }

    /// What a timeout would say.
    pub fn note_progress(&self, progress: &str) {
        *self.progress.lock() = format!("; {progress}");
    }

    /// Times `work`, and counts CPU and requests until all is at rest. Records them only if `verify` then agrees.
    pub async fn measure(
        &self,
        step: &str,
        work: impl Future<Output = Result<()>>,
        verify: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        self.rest().await;
        let (requests_before, cpu_before, started) = (self.requests().len(), usage::cpu(), Instant::now());
        self.guard(step, work).await?;
        let seconds = started.elapsed().as_secs_f64();
        self.rest().await;
        let (cpu, requests) = (usage::cpu(), self.requests().len());
        self.guard(step, verify).await?;

        self.record(&format!("{step}.seconds"), seconds);
        self.record(&format!("{step}.requests"), (requests - requests_before) as f64);
        for (program, seconds) in cpu {
            // The floor runs inside the benchmark's process.
            if program != usage::CONTESTANT || self.contestant != Contestant::Floor {
                self.record(&format!("{step}.cpu.{program}"), seconds - cpu_before.get(program).unwrap_or(&0.0));
            }
        }
        self.record_peak(step);
        Ok(())
    }

    /// Waits until the processes together use under a tenth of a core, so that no step pays for the one before.
    pub async fn rest(&self) {
        const WINDOW: Duration = Duration::from_millis(300);
        let busy = || usage::cpu().into_iter().filter(|(program, _)| *program != "benchmark").map(|it| it.1).sum();
        // An operator that polls never comes to rest.
        for _ in 0..60 {
            let before: f64 = busy();
            sleep(WINDOW).await;
            if busy() - before <= WINDOW.as_secs_f64() / 10.0 {
                break;
            }
        }
    }

    /// The contestant's requests so far, as the API server logged them, but for those that hold a Lease.
    pub fn requests(&self) -> Vec<Request> {
        let mut requests = self.sandbox.requests(USER);
        requests.retain(|request| request.resource != "leases");
        requests
    }

    pub fn operator_mebibytes(&self) -> f64 {
        self.operator.lock().as_ref().map_or(0.0, |operator| usage::resident(operator.id()))
    }

    /// The peak since the contestant started.
    pub fn record_peak(&self, step: &str) {
        let peak = self.peak.mebibytes();
        if peak > 0.0 {
            self.record(&format!("{step}.peak-mib"), peak);
        }
    }

    pub fn record(&self, figure: &str, value: f64) {
        self.figures.lock().insert(figure.into(), value);
    }

    pub fn keep_log(&self, path: &Path) {
        // The floor has none.
        let _ = std::fs::copy(self.sandbox.log(LOG), path);
    }

    /// The figures, and the contestant's command line.
    pub fn finish(self) -> (BTreeMap<String, f64>, String) {
        (self.figures.into_inner(), self.command.into_inner())
    }
}
