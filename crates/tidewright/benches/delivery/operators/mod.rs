//! The contestants that are operators: how each is run, and given work.

mod flux;
pub mod owners;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

use self::flux::SourceKind;
use crate::arena::Arena;
use crate::args::{Args, Contestant, Scenario};
use crate::workload::{Files, object};

const CORE: &str = "core.cs.sap.com/v1alpha1";

pub fn crds(args: &Args, who: Contestant, scenario: Scenario) -> Result<Vec<CustomResourceDefinition>> {
    let (mut crds, reads_flux_sources) = match (args.peer(who), who) {
        (Some(peer), _) => {
            let crds = read_crds(&peer.crds).with_context(|| format!("cannot read {}", peer.crds.display()))?;
            ensure!(!crds.is_empty(), "{} holds no CRD", peer.crds.display());
            (crds, who != Contestant::OcmController)
        }
        (None, Contestant::Floor | Contestant::Tidewright | Contestant::WithoutHistory) => {
            (tidewright_api::crds(), scenario.needs_artifacts())
        }
        (None, _) => (Vec::new(), false),
    };
    if reads_flux_sources {
        crds.extend(crds_in(&flux::source_controller_manifests()?)?);
    }
    Ok(crds)
}

fn read_crds(path: &Path) -> Result<Vec<CustomResourceDefinition>> {
    if !path.is_dir() {
        return crds_in(&std::fs::read(path)?);
    }
    let mut crds = Vec::new();
    for entry in std::fs::read_dir(path)? {
        crds.extend(read_crds(&entry?.path())?);
    }
    Ok(crds)
}

fn crds_in(yaml: &[u8]) -> Result<Vec<CustomResourceDefinition>> {
    let objects = tidewright_yaml::documents(yaml)?.into_iter().map(|document| document.value);
    objects.filter(|it| it["kind"] == "CustomResourceDefinition").map(|it| Ok(serde_json::from_value(it)?)).collect()
}

/// The peers' listeners are off, since they would bind every interface.
pub fn command(args: &Args, who: Contestant, scenario: Scenario) -> Result<Command> {
    if who.is_ours() {
        let mut command = Command::new(&args.tidewright);
        command.args(["operator", "--log-level=warn"]).args(&args.operator_arg);
        return Ok(command);
    }
    let mut command = Command::new(&args.peer(who).with_context(|| format!("{who} is no operator"))?.binary);
    let workers = |flag: &str| format!("--{flag}={}", args.peer_workers);
    if matches!(who, Contestant::KustomizeController | Contestant::HelmController) {
        // Within an owner of four objects, the default is all that it can use.
        command.args((scenario == Scenario::Objects).then(|| workers("concurrent-ssa"))).arg(workers("concurrent"));
        if who == Contestant::HelmController {
            // The only peer that limits its rate: in the client that it makes for each release.
            command.args(["--kube-api-qps=10000", "--kube-api-burst=10000"]);
        }
        command.args(["--feature-gates=DisableConfigWatchers=true", "--log-level=error"]);
        command.args(["--metrics-addr=0", "--health-addr=0"]);
        return Ok(command);
    }
    if who == Contestant::OcmController {
        command.args([workers("resource-controller-concurrency"), workers("resolver-worker-count")]);
        command.args(["--resolver-subscriber-buffer-size=1000", "--zap-devel=false"]);
    } else {
        command.arg(workers("max-concurrent-reconciles"));
    }
    command.args(["--zap-log-level=error", "--metrics-bind-address=0", "--health-probe-bind-address=0"]);
    Ok(command)
}

/// Files that the contestant's owners deliver: a Blueprint, or an artifact for Flux and for large sets.
pub struct Source<'a> {
    arena: &'a Arena<'a>,
    name: &'a str,
    artifacts: Option<flux::Artifacts>,
}

impl<'a> Source<'a> {
    /// With `files` as version 1.
    pub async fn create(arena: &'a Arena<'a>, name: &'a str, files: Files) -> Result<Self> {
        let kind = match arena.contestant {
            Contestant::HelmController => Some(SourceKind::HelmChart),
            Contestant::KustomizeController => Some(SourceKind::GitRepository),
            _ => arena.scenario.needs_artifacts().then_some(SourceKind::GitRepository),
        };
        let artifacts = match kind {
            Some(kind) => Some(flux::Artifacts::serve(&arena.admin, kind, name).await?),
            None => None,
        };
        let source = Self { arena, name, artifacts };
        source.publish(files, 1).await?;
        Ok(source)
    }

    /// Versions are published in order.
    pub async fn publish(&self, files: Files, version: u32) -> Result<()> {
        match &self.artifacts {
            Some(artifacts) => artifacts.publish(&self.arena.admin, &files, &self.revision(version)).await,
            None => self.arena.admin.apply(&blueprint(self.name, &files)).await,
        }
    }

    /// What an owner reports once it has applied that version.
    pub fn revision(&self, version: u32) -> String {
        if self.artifacts.is_some() { format!("main@sha1:{version:040}") } else { format!("generation:{version}") }
    }

    pub fn owner(&self, name: &str, mut spec: Value) -> Value {
        match self.arena.contestant {
            Contestant::KustomizeController => return flux::kustomization(name, self.name, spec),
            Contestant::HelmController => return flux::helm_release(name, self.name, spec),
            _ => spec["timeout"] = owners::TIMEOUT.into(),
        }
        if self.arena.contestant == Contestant::WithoutHistory {
            spec["revisionHistoryLimit"] = 0.into();
        }
        let mut owner = component(name, self.name, spec);
        if self.artifacts.is_some() {
            owner["spec"]["sourceRef"] = json!({"fluxGitRepository": {"name": self.name}});
        }
        owner
    }
}

pub fn blueprint(name: &str, files: &Files) -> Value {
    object(CORE, "Blueprint", name, json!({"spec": {"files": files}}))
}

pub fn component(name: &str, blueprint: &str, mut spec: Value) -> Value {
    spec["sourceRef"] = json!({"blueprint": {"name": blueprint}});
    object(CORE, "Component", name, json!({"spec": spec}))
}
