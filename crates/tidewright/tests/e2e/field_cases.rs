//! Faults that users of comparable tools have met, for the owners that `component` does not cover.

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::support::Chain;
use crate::owners::{Owner, Sort, for_each};

const OTHERS: [Sort; 3] = [Sort::NamespacedDeployer, Sort::Deployer, Sort::Release];
const ALL: [Sort; 4] = [Sort::Component, Sort::NamespacedDeployer, Sort::Deployer, Sort::Release];

fn role(name: &str) -> Value {
    object("rbac.authorization.k8s.io/v1", "Role", name)
}

#[test]
fn a_prune_takes_the_last_of_a_kind_and_spares_label_copies_new_versions_and_a_namespace_in_use() {
    for_each(&ALL, |owner| {
        let scaler = |version| {
            let spec = json!({"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
            object(version, "HorizontalPodAutoscaler", "web").with("/spec", spec)
        };
        let inside = config_map("a", "1").with("/metadata/namespace", "$NS-shop");
        owner.settle(&[service("web"), scaler("autoscaling/v1"), role("last"), namespace("$NS-shop"), inside.clone()]);
        let before = [owner.await_exists("Endpoints", "web"), owner.get("HorizontalPodAutoscaler", "web")];
        owner.settle(&[service("web"), scaler("autoscaling/v2"), inside]);
        assert!(!owner.exists("Role", "last"));
        assert_eq!(uid(&owner.get("Endpoints", "web")), uid(&before[0]));
        assert_eq!(uid(&owner.get("HorizontalPodAutoscaler", "web")), uid(&before[1]));
        assert_eq!(owner.get("Namespace", "$NS-shop")["metadata"]["deletionTimestamp"], Value::Null);
    });
}

#[test]
fn a_recreation_needs_an_immutable_field_and_a_valid_replacement() {
    for_each(&OTHERS, |owner| {
        let consenting = |manifest: Value| manifest.annotated("tidewright.dev/recreate-on-immutable", true);
        let frozen = |value| consenting(config_map("frozen", value).with("/immutable", true));
        owner.settle(&[consenting(service("web")), frozen("1")]);
        let before = [owner.get("Service", "web"), owner.get("ConfigMap", "frozen")];
        owner.want(&[consenting(service("web").with("/spec/ports/0/port", 70000)), frozen("1")]);
        owner.await_complaint("70000");
        owner.settle(&[consenting(service("web")), frozen("2")]);
        assert_eq!(uid(&owner.get("Service", "web")), uid(&before[0]));
        assert_ne!(uid(&owner.get("ConfigMap", "frozen")), uid(&before[1]));
    });
}

#[test]
fn fields_go_with_the_manifest_and_replicas_stay_with_whoever_scaled() {
    for_each(&OTHERS, |owner| {
        owner.kubectl(&["create", "configmap", "adopted", "--from-literal=key=1", "--from-literal=old=1"]);
        let adopted =
            config_map("adopted", "1").set("adoption-policy", "if-unowned").set("update-policy", "ssa-override");
        let secret = |data: Value| object("v1", "Secret", "login").with("/stringData", data);
        owner.settle(&[adopted.clone(), secret(json!({"a": "one", "b": "two"})), deployment("api", 0)]);
        owner.patch_as("autoscaler", "Deployment", "api/scale", json!({"spec": {"replicas": 1}}));
        let api = deployment("api", 0).with("/spec/template/spec/containers/0/image", "app:2");
        owner.settle(&[adopted, secret(json!({"a": "one"})), api]);
        assert_eq!(owner.get("ConfigMap", "adopted")["data"], json!({"key": "1"}));
        assert_eq!(owner.get("Secret", "login")["data"], json!({"a": "b25l"}));
        assert_eq!(owner.get("Deployment", "api")["spec"]["replicas"], 1);
    });
}

#[test]
fn what_the_server_rewrote_and_a_job_that_removed_itself_are_not_written_again() {
    for_each(&OTHERS, |owner| {
        let resources = json!({"requests": {"cpu": "2000m", "memory": "2048Mi"}});
        let api = deployment("api", 0)
            .with("/spec/template/spec/containers/0/resources", resources)
            .with("/spec/template/spec/tolerations", json!([]));
        let revision = |value| {
            [
                api.clone(),
                job("ttl").with("/spec/ttlSecondsAfterFinished", 0),
                config_map("later", value).set("apply-order", 1),
            ]
        };
        owner.settle(&revision("1"));
        owner.await_gone("Job", "ttl");
        owner.settle(&revision("2"));
        let runs = owner
            .list("Event")
            .into_iter()
            .filter(|event| event["involvedObject"]["kind"] == "Job")
            .map(|event| event["involvedObject"]["uid"].to_string());
        assert!(runs.collect::<std::collections::BTreeSet<_>>().len() <= 1 && !owner.exists("Job", "ttl"));
        // A deployer notes each new component version in its members' annotations.
        let writes = if owner.sort == Sort::Release { 1 } else { 2 };
        assert_eq!(owner.get("Deployment", "api")["metadata"]["generation"], writes);
        assert!(owner.member_writes().iter().filter(|write| write.ends_with("deployments/api")).count() <= writes);
    });
}

#[test]
fn a_kind_that_was_removed_by_hand_counts_as_deleted() {
    for_each(&OTHERS, |owner| {
        owner.create(crd());
        owner.create(widget("served"));
        owner.settle(&[widget("w"), config_map("a", "1")]);
        owner.delete("CustomResourceDefinition", CRD);
        owner.await_gone("CustomResourceDefinition", CRD);
        owner.settle(&[config_map("a", "2")]);
        owner.start_removal();
        owner.await_removal();
        assert!(!owner.exists("ConfigMap", "a"));
    });
}

#[test]
fn a_deployer_takes_the_fix_for_a_stuck_rollout_and_keeps_a_crd_that_others_use() {
    for_each(&[Sort::NamespacedDeployer, Sort::Deployer], |owner| {
        owner.want(&[crd(), deployment("stuck", 1).held()]);
        owner.await_complaint("Deployment $NS/stuck");
        owner.settle(&[crd(), widget("own")]);
        owner.create(widget("foreign"));
        owner.start_removal();
        owner.await_complaint("Widget $NS/foreign");
        owner.delete(WIDGET, "foreign");
        owner.await_removal();
        assert!(!owner.exists("CustomResourceDefinition", CRD) && !owner.exists("Deployment", "stuck"));
    });
}

#[test]
fn strings_stay_strings_and_neither_an_empty_source_nor_a_bad_secret_does_harm() {
    for_each(&ALL, |owner| {
        let head = "apiVersion: v1\nmetadata: {name: a, namespace: $NS}\n";
        owner.want_text(&format!("{head}kind: ConfigMap\ndata: {{a: 'no', b: '0755', c: '12e03', on: yEs}}"));
        owner.await_settled();
        owner.want_text("# todo");
        owner.await_complaint("no ");
        owner.want_text(&format!("{head}kind: Secret\nstringData: {{pin: 73915204, other: CANARY}}"));
        let said = owner.await_complaint("pin") + &json!(owner.list("Event")).to_string() + &owner.world.operator_log();
        assert!(["73915204", "CANARY", "Q0FOQVJZ"].iter().all(|secret| !said.contains(secret)));
        assert_eq!(owner.get("ConfigMap", "a")["data"], json!({"a": "no", "b": "0755", "c": "12e03", "true": "yEs"}));
    });
}

#[test]
fn a_components_terminating_namespace_finishes_though_its_account_goes_first() {
    for_each(&[Sort::Component], |owner| {
        let outside = object("rbac.authorization.k8s.io/v1", "ClusterRole", "$NS-outside");
        owner.settle(&[config_map("a", "1"), outside]);
        owner.delete("ClusterRoleBinding", "$NS");
        owner.await_right("deployer", "get", false);
        owner.delete("Namespace", "$NS");
        owner.await_gone("Component", "app");
        assert!(owner.exists("ClusterRole", "$NS-outside"), "the operator's own rights were used");
    });
}

#[test]
fn a_bundle_with_its_own_namespace_type_and_webhook_converges_and_goes_without_waves() {
    for_each(&ALL, |owner| {
        let inside = |manifest: Value| manifest.with("/metadata/namespace", "$NS-own");
        let webhook = json!([{
            "name": "gate.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "$NS-own", "name": "server"}},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "$NS-own"}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}],
        }]);
        let gate = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS");
        let mut manifests =
            [widget("w"), deployment("server", 1), service("server"), config_map("mounted", "1")].map(inside).to_vec();
        manifests.extend([gate.with("/webhooks", webhook), crd(), namespace("$NS-own").set("delete-policy", "orphan")]);
        owner.settle(&manifests);
        let home = owner.world.scene_in(&owner.expand("$NS-own"));
        assert!(home.exists("ConfigMap", "mounted") && owner.exists("ValidatingWebhookConfiguration", "$NS"));
        owner.start_removal();
        owner.await_removal();
        assert!(!home.exists("ConfigMap", "mounted") && !owner.exists("CustomResourceDefinition", CRD));
    });
}

#[test]
fn a_claim_keeps_its_uid_when_it_moves_to_another_owner_in_either_order() {
    for_each(&OTHERS, |owner| {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let claim = |name| object("v1", "PersistentVolumeClaim", name).with("/spec", spec.clone());
        let taken = |name| claim(name).set("adoption-policy", "always");
        let (left, stay) = (claim("left").set("delete-policy", "orphan"), config_map("a", "1"));
        owner.settle(&[left, claim("taken"), stay.clone()]);
        let uids = || ["left", "taken"].map(|name| uid(&owner.get("PersistentVolumeClaim", name)).to_owned());
        let before = uids();
        owner.deliver("next", json!({}), &[taken("taken")]);
        owner.settle(&[stay]);
        owner.upgrade("next", &[taken("taken"), taken("left")]);
        owner.start_removal();
        owner.await_removal();
        assert_eq!(uids(), before);
        for name in ["left", "taken"] {
            let metadata = &owner.get("PersistentVolumeClaim", name)["metadata"];
            assert!(metadata["deletionTimestamp"].is_null() && metadata["ownerReferences"].is_null());
        }
    });
}

#[test]
fn an_api_that_does_not_answer_holds_up_nobody_who_does_not_use_it() {
    let world = World::private(&[]);
    let spec = json!({
        "group": "silent.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "insecureSkipTLSVerify": true, "service": {"namespace": "default", "name": "absent"},
    });
    let api = object("apiregistration.k8s.io/v1", "APIService", "v1.silent.example.com").with("/spec", spec);
    world.scene_in("default").apply(&api.to_string());
    for sort in ALL {
        let owner = Owner::new(sort, Chain::new(world.scene("silent")));
        owner.settle(&[config_map("a", "1"), config_map("b", "1")]);
        owner.settle(&[config_map("a", "2")]);
        owner.start_removal();
        owner.await_removal();
        assert!(!owner.exists("ConfigMap", "a") && !owner.exists("ConfigMap", "b"), "{sort:?}");
    }
}
