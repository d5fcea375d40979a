//! What the release `3bbb8c8` stored is taken up with no write to a member, no rerun hook and no new revision.
//!
//! `format-1.json` is what that release left of [`record`]'s owners. It goes straight into etcd, so that the UIDs in
//! marks, inventories and the names of stored renders hold. With `RECORD_WITH` naming a binary, the test records anew.

mod record;

use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::support::{ALL_VERBS, CLUSTER_DEPLOYER, Chain, DEPLOYER};
use crate::sources::support::hook;

/// The one is at its first revision, and the other's second waits for a held Job.
const STATES: [&str; 2] = ["settled", "halfway"];
/// Stands for the registry's address.
const REGISTRY: &str = "registry.example";

fn chart(owner: &str, version: &str) -> Value {
    let named = |name: &str| format!("{owner}-{name}");
    let random = |name: &str| object("v1", "Secret", &named(name)).with("/stringData/key", "{{ randAlphaNum 12 }}");
    let tidy = |hook: Value| hook.annotated("helm.sh/hook-delete-policy", "before-hook-creation,hook-succeeded");
    let verify = if version == "2" { job(&named("verify")).held() } else { job(&named("verify")) };
    let mut files = crate::sources::support::chart(&[
        random("password").to_string(),
        config_map(&named("settings"), version).to_string(),
        format!("{{{{ if .Release.IsInstall }}}}{}{{{{ end }}}}", hook(random("key"), "pre-install")),
        hook(job(&named("seed")), "post-install").to_string(),
        tidy(hook(job(&named("migrate")), "pre-install,pre-upgrade")).to_string(),
        hook(config_map(&named("both"), "1"), "pre-install,post-install,pre-upgrade,post-upgrade").to_string(),
        hook(verify, "post-upgrade").to_string(),
        hook(config_map(&named("last"), "1"), "post-upgrade").annotated("helm.sh/hook-weight", 5).to_string(),
        hook(job(&named("farewell")), "pre-delete").to_string(),
    ]);
    if version != "3" {
        files["crds/w.yaml"] = reporting_crd().to_string().replace("$NS", &format!("{owner}.$NS")).into();
    }
    files
}

/// For both deployers, each with a resource of its own.
fn deployed(owner: &str, state: &str) -> [Value; 3] {
    let task = job(&format!("{owner}-task"));
    let task = if state == "halfway" { task.held() } else { task };
    [config_map(&format!("{owner}-first"), "1"), task, config_map(&format!("{owner}-last"), "1").set("apply-order", 1)]
        .map(|manifest| manifest.with("/metadata/namespace", state))
}

/// One namespace, with a Component, a release and both deployers.
struct Place {
    user: User,
    chain: Chain,
}

impl Place {
    fn new(world: &Arc<World>, state: &str) -> Self {
        let chain = Chain::new(world.scene_in(state));
        let version = chain.version("1.0.0", &deployed("namespaced", state));
        chain.push(&version.with_blob("wide", "application/yaml", chain.text(&deployed("wide", state))));
        Self { user: User { scene: Some(world.scene_in(state)), ..User::offline() }, chain }
    }

    fn write_chart(&self, version: &str) {
        let _ = std::fs::remove_dir_all(self.user.place("chart"));
        for (name, text) in chart("release", version).as_object().unwrap() {
            self.user.write(&format!("chart/{name}"), text.as_str().unwrap());
        }
    }

    fn publish_chart(&self, version: &str) {
        let files = self.chain.expand(&chart("component", version).to_string());
        self.chain.publish_files("component", serde_json::from_str(&files).unwrap());
    }

    fn await_deployers(&self) {
        self.chain.await_version("1.0.0");
        self.chain.await_verdict(CLUSTER_DEPLOYER, "Succeeded", "resource wide");
        for owner in ["namespaced", "wide"] {
            self.chain.await_exists("ConfigMap", &format!("{owner}-last"));
        }
    }
}

fn replay(world: &World) {
    let recorded = include_str!("format-1.json").replace(REGISTRY, world.sandbox.registry_address().unwrap());
    for (key, object) in serde_json::from_str::<Vec<(String, Value)>>(&recorded).unwrap() {
        world.etcdctl(&["put", &key], &object.to_string());
    }
}

#[test]
fn owners_of_every_kind_carry_on_from_format_1() {
    let world = World::without_operator();
    let [settled, halfway] = STATES.map(|state| Place::new(&world, state));
    if let Ok(binary) = std::env::var("RECORD_WITH") {
        return record::record(&world, [&settled, &halfway], &binary);
    }
    replay(&world);
    [&settled, &halfway].iter().for_each(|place| place.chain.grant(&ALL_VERBS));
    let lasting = || {
        let secrets = ["component-password", "component-key", "release-password", "release-key"];
        let jobs = ["component-seed", "release-seed"].map(|name| settled.chain.get("Job", name));
        (secrets.map(|name| settled.chain.get("Secret", name)), jobs.map(|job| uid(&job).to_owned()))
    };
    let before = lasting();

    // The second start finds what the first has recorded.
    for _ in 0..2 {
        world.start_operator(&[]);
        settled.chain.reconcile_now("component");
        assert_eq!(settled.chain.await_ready("component")["status"]["revision"], 1);
        settled.await_deployers();
        halfway.chain.reconcile_now("component");
        halfway.chain.await_state("component", "Processing", "Job halfway/component-verify");
        let_time_pass();
        assert_eq!([settled.chain.member_writes(), halfway.chain.member_writes()], [[""; 0]; 2]);
    }
    settled.write_chart("1");
    settled.user.run("diff release chart").says("No changes");

    halfway.write_chart("2");
    let apply = halfway.user.launch("apply release chart -o json");
    apply.await_text("waiting");
    eventually("four held Pods", || (halfway.chain.list("Pod").len() == 4).then_some(()).ok_or(String::new()));
    halfway.chain.release_pods();
    let applied = apply.finish().with_code(0);
    assert_eq!((applied.changes(), &applied.json()["revision"]), (vec!["created release-last".to_owned()], &json!(2)));
    assert_eq!(halfway.chain.await_ready("component")["status"]["revision"], 2);
    halfway.await_deployers();
    let mut writes = halfway.chain.member_writes();
    writes.sort();
    assert_eq!(
        writes,
        ["create configmaps/component-last", "patch configmaps/namespaced-last", "patch configmaps/wide-last"]
    );

    // The old records do not tell hooks and `crds/` from other members, and this revision renders neither.
    settled.write_chart("3");
    settled.user.run("apply release chart");
    settled.publish_chart("3");
    settled.chain.await_ready("component");
    let after = lasting();
    assert_eq!((&after.0[1], &after.0[3], &after.1), (&before.0[1], &before.0[3], &before.1));
    for owner in ["component", "release"] {
        assert!(settled.chain.exists("CustomResourceDefinition", &format!("widgets.{owner}.settled.example.com")));
    }

    halfway.user.run("delete release").says("Job halfway/release-farewell");
    halfway.chain.remove("component");
    halfway.chain.undeploy();
    halfway.chain.delete(CLUSTER_DEPLOYER, "halfway");
    halfway.chain.await_gone(CLUSTER_DEPLOYER, "halfway");
    assert!(halfway.chain.list("Job").is_empty() && halfway.chain.list("Secret").is_empty());
}
