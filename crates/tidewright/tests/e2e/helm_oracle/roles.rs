//! What each object of a step's chart is, by Helm's own record. Tidewright has no say in it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use base64::prelude::*;
use serde_json::Value;

use super::course::{RELEASE, Step};
use super::identity::{Id, manifests_in};
use crate::harness::Scene;

#[derive(Clone)]
pub struct Hook {
    pub id: Id,
    pub events: Vec<String>,
    pub weight: i64,
    policies: Vec<String>,
    pub is_marked_keep: bool,
    pub has_time_to_live: bool,
    /// In this revision.
    pub has_failed: bool,
}

impl Hook {
    pub fn has_policy(&self, policy: &str) -> bool {
        self.policies.iter().any(|it| it == policy) || (self.policies.is_empty() && policy == "before-hook-creation")
    }

    pub fn runs_at(&self, event: &str) -> bool {
        self.events.iter().any(|it| it == event)
    }
}

#[derive(Clone, Default)]
pub struct Roles {
    pub hooks: Vec<Hook>,
    pub ordinary: BTreeSet<Id>,
    /// What lies in a `crds/` directory.
    pub crds: BTreeMap<Id, Value>,
}

impl Roles {
    /// Of the newest revision, if Helm has stored one.
    pub fn read(scene: &Scene, step: &Step) -> Option<Self> {
        let release = newest_release(scene)?;
        let manifests = |of: &Value| manifests_in(scene, of["manifest"].as_str().unwrap_or_default().as_bytes());
        let words = |list: &Value| serde_json::from_value(list.clone()).unwrap_or_default();
        let hooks = release["hooks"].as_array().into_iter().flatten().flat_map(|hook| {
            manifests(hook).into_iter().map(|(id, manifest)| Hook {
                id,
                events: words(&hook["events"]),
                weight: hook["weight"].as_i64().unwrap_or(0),
                policies: words(&hook["delete_policies"]),
                is_marked_keep: manifest["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep",
                has_time_to_live: manifest["spec"]["ttlSecondsAfterFinished"].is_number(),
                has_failed: hook["last_run"]["phase"] == "Failed",
            })
        });
        let crd_files = step.chart.iter().filter(|(name, _)| is_in_crds(name));
        let crds = crd_files
            .flat_map(|(_, text)| manifests_in(scene, scene.expand(&String::from_utf8_lossy(text)).as_bytes()));
        let ordinary = manifests(&release).into_iter().map(|(id, _)| id).collect();
        Some(Self { hooks: hooks.collect(), ordinary, crds: crds.collect() })
    }

    pub fn hooks_named<'a>(&'a self, id: &'a Id) -> impl Iterator<Item = &'a Hook> {
        self.hooks.iter().filter(move |hook| hook.id == *id)
    }

    pub fn is_hook(&self, id: &Id) -> bool {
        self.hooks_named(id).next().is_some()
    }
}

fn is_in_crds(mut path: &str) -> bool {
    while let Some((_, inner)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        path = inner;
    }
    path.starts_with("crds/") && [".yaml", ".yml", ".json"].iter().any(|suffix| path.ends_with(suffix))
}

fn newest_release(scene: &Scene) -> Option<Value> {
    let secret = (1..).map_while(|n| scene.find("Secret", &format!("sh.helm.release.v1.{RELEASE}.v{n}"))).last()?;
    let stored = BASE64_STANDARD.decode(secret["data"]["release"].as_str().unwrap()).unwrap();
    let mut json = Vec::new();
    flate2::read::GzDecoder::new(&BASE64_STANDARD.decode(stored).unwrap()[..]).read_to_end(&mut json).unwrap();
    Some(serde_json::from_slice(&json).unwrap())
}
