//! Has another build of Tidewright deliver the owners, and saves what it leaves in the cluster.

use std::process::Command;

use serde_json::{Value, json};

use super::*;
use crate::ocm::support::{COMPONENT, REPOSITORY, RESOURCE};

pub fn record(world: &Arc<World>, places: [&Place; 2], binary: &str) {
    let mut command = Command::new(binary);
    command.arg("operator").env("KUBECONFIG", world.sandbox.kubeconfig_for(OPERATOR_USER));
    let operator = world.sandbox.spawn("operator", command).unwrap();
    for place @ Place { user, chain } in places {
        chain.apply(&namespace("$NS").to_string());
        chain.grant(&ALL_VERBS);
        chain.resolve();
        let wide =
            json!({"componentRef": {"name": "app"}, "resource": {"byReference": {"resource": {"name": "wide"}}}});
        chain.link("Resource", "wide", wide, json!({}));
        chain.deployer(json!({}));
        chain.cluster_deployer(json!({"resourceRef": {"name": "wide", "namespace": "$NS"}}));
        place.publish_chart("1");
        chain.component("component", json!({"timeout": "876000h"}));
        chain.await_ready("component");
        place.write_chart("1");
        user.shell(&format!("{binary} apply release chart")).with_code(0);
        if chain.namespace == "settled" {
            place.await_deployers();
            continue;
        }
        place.publish_chart("2");
        chain.await_state("component", "Processing", "component-verify");
        place.write_chart("2");
        user.shell(&format!("{binary} apply release chart --timeout 20s")).with_code(1).says("release-verify");
        chain.await_that(DEPLOYER, "app", |deployer| message(deployer).contains("namespaced-task"));
        chain.await_that(CLUSTER_DEPLOYER, "$NS", |deployer| message(deployer).contains("wide-task"));
    }
    let_time_pass();
    drop(operator);
    let lines: Vec<_> = stored(world).iter().map(Value::to_string).collect();
    let text = format!("[\n{}\n]\n", lines.join(",\n")).replace(world.sandbox.registry_address().unwrap(), REGISTRY);
    std::fs::write(workspace().join(file!()).with_file_name("format-1.json"), text).unwrap();
}

/// Each object with its key in etcd. Owners come before what refers to them, or the garbage collector would take that.
fn stored(world: &Arc<World>) -> Vec<Value> {
    let ocm = [REPOSITORY, COMPONENT, RESOURCE, DEPLOYER, CLUSTER_DEPLOYER];
    let others =
        ["Blueprint", "BlueprintVersion", "Component", "CustomResourceDefinition", "Secret", "ConfigMap", "Job"];
    let mut all = Vec::new();
    for kind in ["Namespace"].into_iter().chain(ocm).chain(others) {
        let resource = world.resource(kind).unwrap();
        let list = block_on(world.cluster.client.get(&resource.collection(None), tidewright_cluster::View::Whole));
        let list = list.unwrap();
        for mut object in list["items"].as_array().unwrap().clone() {
            let text = |field: &str| object["metadata"][field].as_str().unwrap_or_default().to_owned();
            let (namespace, name) = (text("namespace"), text("name"));
            let is_ours = STATES.iter().any(|state| namespace == *state || name.split('.').any(|part| part == *state))
                || name.starts_with("tidewright-render-")
                || name == "kube-system";
            if !is_ours || name == "kube-root-ca.crt" {
                continue;
            }
            let group = Some(&*resource.kind.group).filter(|group| group.contains('.')).unwrap_or_default();
            let collection = resource.collection(None);
            let parts = ["/registry", group, collection.rsplit('/').next().unwrap(), &namespace, &name];
            let key = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
            (object["apiVersion"], object["kind"]) = (list["apiVersion"].clone(), json!(resource.kind.kind));
            object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
            all.push(json!([key, object]));
        }
    }
    all
}
