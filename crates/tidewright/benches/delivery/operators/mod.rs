//! The contestants that are operators: how each is run, and given work.

mod flux;
pub mod owners;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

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

/// The peers' clients have no rate limit to raise. Their listeners are off, since they would bind every interface.
pub fn command(args: &Args, who: Contestant, scenario: Scenario) -> Result<Command> {
    if who.is_ours() {
        let mut command = Command::new(&args.tidewright);
        command.args(["operator", "--log-level=warn"]).args(&args.operator_arg);
        return Ok(command);
    }
    let mut command = Command::new(&args.peer(who).with_context(|| format!("{who} is no operator"))?.binary);
    let workers = |flag: &str| format!("--{flag}={}", args.peer_workers);
    if who == Contestant::KustomizeController {
        // Within an owner of four objects, the default is all that it can use.
        command.args((scenario == Scenario::Objects).then(|| workers("concurrent-ssa"))).arg(workers("concurrent"));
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

/// Files that the contestant's owners deliver: a Blueprint, or a GitRepository for Flux and for large sets.
pub struct Source<'a> {
    arena: &'a Arena<'a>,
    name: &'a str,
    artifacts: Option<flux::Artifacts>,
}

impl<'a> Source<'a> {
    /// With `files` as version 1.
    pub async fn create(arena: &'a Arena<'a>, name: &'a str, files: Files) -> Result<Self> {
        let is_artifact = arena.contestant == Contestant::KustomizeController || arena.scenario.needs_artifacts();
        let artifacts = if is_artifact { Some(flux::Artifacts::serve(&arena.admin, name).await?) } else { None };
        let source = Self { arena, name, artifacts };
        source.publish(files, 1).await?;
        Ok(source)
    }

    /// Versions are published in order.
    pub async fn publish(&self, files: Files, version: u32) -> Result<()> {
        match &self.artifacts {
            Some(artifacts) => artifacts.publish(&self.arena.admin, &files, &self.revision(version)).await,
            None => {
                self.arena.admin.apply(&object(CORE, "Blueprint", self.name, json!({"spec": {"files": files}}))).await
            }
        }
    }

    /// What an owner reports once it has applied that version.
    pub fn revision(&self, version: u32) -> String {
        if self.artifacts.is_some() { format!("main@sha1:{version:040}") } else { format!("generation:{version}") }
    }

    pub fn owner(&self, name: &str, mut spec: Value) -> Value {
        if self.arena.contestant == Contestant::KustomizeController {
            return flux::kustomization(name, self.name, spec);
        }
        spec["timeout"] = "60m".into();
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

pub fn component(name: &str, blueprint: &str, mut spec: Value) -> Value {
    spec["sourceRef"] = json!({"blueprint": {"name": blueprint}});
    object(CORE, "Component", name, json!({"spec": spec}))
}
