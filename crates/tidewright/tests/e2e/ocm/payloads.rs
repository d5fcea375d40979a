use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};
use tidewright_ocm::NewComponent;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::uid;

fn blob(version: &str, content: impl Into<Vec<u8>>) -> NewComponent {
    NewComponent::new(NAME, version, "acme").with_blob("manifests", "application/octet-stream", content.into())
}

#[test]
fn gzip_tar_lists_and_oci_artifacts_deploy() {
    let chain = Chain::shared("formats");
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [config_map("a", "list")]});
    chain.deploy(json!({}), &[list]);
    chain.await_value("a", "list");

    let folder = chain.world.sandbox.dir().join(&chain.namespace);
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("README.md"), "Not a manifest.").unwrap();
    let pack = |value: &str, program: &str, args: &[&str]| {
        std::fs::write(folder.join("a.yaml"), config_map("a", value).to_string()).unwrap();
        let output = Command::new(program).args(args).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    chain.push(&blob("1.1.0", pack("gzip", "gzip", &["-c", "a.yaml"])));
    chain.await_value("a", "gzip");
    chain.push(&blob("1.2.0", pack("tar", "tar", &["czf", "-", "README.md", "a.yaml"])));
    chain.await_value("a", "tar");
    let image = format!("{}/{}/artifact:1", chain.registry, chain.namespace);
    pack("artifact", "tar", &["cf", "layer.tar", "a.yaml"]);
    pack("artifact", "crane", &["append", "--oci-empty-base", "-f", "layer.tar", "-t", &image]);
    let access = json!({"type": "ociArtifact", "imageReference": image});
    chain.push(&NewComponent::new(NAME, "1.3.0", "acme").with_external("manifests", "blob", access, None));
    chain.await_value("a", "artifact");
}

#[test]
fn an_unusable_payload_is_named_and_nothing_is_applied_or_pruned() {
    let chain = Chain::shared("unusable");
    chain.deploy(json!({}), &[config_map("a", "1"), config_map("b", "1")]);
    let good = config_map("a", "2");
    let mut crowd = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    (0..60_001).for_each(|n| writeln!(crowd, "{}", object("v1", "ConfigMap", &format!("m{n}"))).unwrap());
    let cases = [
        ("# nothing\n".to_owned(), "GetOCMResourceFailed", "no objects found in manifest"),
        (format!("{good}\n---\nkind: [\n"), "GetOCMResourceFailed", "manifests:"),
        (format!("{good}\n#{}", "x".repeat(2 << 20)), "GetOCMResourceFailed", "exceeds the limit of 2097152"),
        (chain.text(&[good.clone(), widget("w")]), "ApplyFailed", "unknown kind"),
        (chain.text(&[good.set("apply-order", "soon")]), "ApplyFailed", "is not an integer"),
    ];
    let cases = cases.map(|(text, reason, cause)| (text.into_bytes(), reason, cause));
    let cases = cases.into_iter().chain([(crowd.finish().unwrap(), "ApplyFailed", "has room for more than 60000")]);
    let writes = chain.member_writes();
    for (minor, (content, reason, cause)) in cases.enumerate() {
        chain.push(&blob(&format!("2.{minor}.0"), content));
        chain.await_verdict(DEPLOYER, reason, cause);
    }
    assert_eq!(chain.member_writes(), writes);
    chain.assert_repaired("a", "1");
    chain.release("3.0.0", &[]);
    chain.deployer(json!({"allowEmpty": true}));
    chain.await_version("3.0.0");
    assert!(!chain.exists("ConfigMap", "b"));
}

#[test]
fn ready_means_applied_unless_the_deployer_waits_and_healthy_tells_the_rest() {
    let chain = Chain::shared("health");
    let applied = chain.deploy(json!({}), &[deployment("api", 1).held(), config_map("old", "1")]);
    assert_eq!(condition(&applied, "Healthy")["status"], "False");
    assert!(condition(&applied, "Healthy")["message"].as_str().unwrap().contains("Deployment"));

    chain.deployer(json!({"wait": true}));
    chain.await_verdict(DEPLOYER, "Progressing", "Deployment $NS/api");
    chain.release(
        "1.1.0",
        &[
            deployment("api", 1).held(),
            config_map("first", "1").set("apply-order", -1),
            config_map("last", "1").set("apply-order", 1),
        ],
    );
    chain.await_exists("ConfigMap", "first");
    crate::harness::let_time_pass();
    assert!(chain.exists("ConfigMap", "old") && !chain.exists("ConfigMap", "last"));
    chain.release_pods();
    assert_eq!(condition(&chain.await_version("1.1.0"), "Healthy")["status"], "True");
    assert!(!chain.exists("ConfigMap", "old") && chain.exists("ConfigMap", "last"));
}

#[test]
fn a_deployer_brings_a_crd_with_its_instance_and_puts_objects_into_default() {
    let chain = Chain::shared("cluster");
    let default = chain.world.scene_in("default");
    chain.release("1.0.0", &[widget("w").with("/metadata/namespace", "$NS"), crd(), config_map("$NS", "1")]);
    chain.resolve();
    chain.cluster_deployer(json!({}));
    let deployer = chain.await_verdict(CLUSTER_DEPLOYER, "Succeeded", "1.0.0");
    assert!(chain.exists(WIDGET, "w"));
    let metadata = &default.get("ConfigMap", &chain.namespace)["metadata"];
    assert_eq!(metadata["labels"]["app.kubernetes.io/managed-by"], "deployer.delivery.ocm.software");
    assert_eq!(
        (&metadata["ownerReferences"][0]["uid"], &metadata["ownerReferences"][0]["blockOwnerDeletion"]),
        (&json!(uid(&deployer)), &json!(true))
    );
    chain.delete(CLUSTER_DEPLOYER, "$NS");
    chain.await_gone(CLUSTER_DEPLOYER, "$NS");
    assert!(!chain.exists("CustomResourceDefinition", CRD) && !default.exists("ConfigMap", &chain.namespace));
}

#[test]
fn a_resource_graph_definition_is_delivered_once_its_kind_is_served() {
    let chain = Chain::shared("kro");
    let template = config_map("${schema.spec.name}", "${schema.spec.value}");
    let spec = json!({"schema": {"apiVersion": "v1alpha1", "kind": "Shop"}, "resources": [{"id": "settings", "template": template}]});
    chain.release("1.0.0", &[object("kro.run/v1alpha1", "ResourceGraphDefinition", "$NS").with("/spec", spec.clone())]);
    chain.grant(&ALL_VERBS);
    chain.resolve();
    chain.deployer(json!({}));
    chain.await_verdict(DEPLOYER, "ApplyFailed", "unknown kind");
    let stand_in = crd()
        .with("/metadata/name", "resourcegraphdefinitions.kro.run")
        .with("/spec/group", "kro.run")
        .with("/spec/scope", "Cluster")
        .with("/spec/names", json!({"kind": "ResourceGraphDefinition", "plural": "resourcegraphdefinitions"}))
        .with("/spec/versions/0/name", "v1alpha1");
    chain.create(stand_in);
    chain.await_version("1.0.0");
    let delivered = chain.get("ResourceGraphDefinition", "$NS");
    assert_eq!((&delivered["spec"], &delivered["metadata"]["ownerReferences"]), (&spec, &Value::Null));
}
