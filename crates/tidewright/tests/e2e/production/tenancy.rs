//! A tenant under the chart's `multiTenant` preset, who tries each way to a neighbour's things.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::chart::{against, multi_tenant, run};
use crate::harness::manifests::*;
use crate::harness::*;

const SECRET: &str = "the-neighbours-password";

#[test]
fn a_tenant_reaches_no_other_namespaces_secrets_sources_or_objects() {
    let (tenant, neighbour) = (multi_tenant().tenant("tenant"), multi_tenant().tenant("neighbour"));
    let there = &*neighbour.namespace;
    neighbour.apply_object("test", &object("v1", "Secret", "login").with("/stringData/password", SECRET)).unwrap();
    neighbour.deliver("app", json!({}), &[config_map("settings", "theirs")]);
    tenant.deliver("own", json!({}), &[config_map("settings", "mine")]);

    let refused = |name: &str, spec: Value, manifest: &str, cause: &str| {
        tenant.start(name, spec, &[manifest]);
        tenant.await_state(name, "Error", cause);
    };
    let theirs = config_map("settings", "taken").with("/metadata/namespace", there).to_string();
    refused("takes", json!({"adoptionPolicy": "Always"}), &theirs, "forbidden");
    refused("adds", json!({"namespace": there}), &config_map("added", "1").to_string(), "forbidden");
    let copy = |call: &str| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: copy}}, data: {{{{ ({call}).data | toJson }}}} }}"
        )
    };
    for function in ["lookup", "localLookup"] {
        refused(
            &function.to_lowercase(),
            json!({}),
            &copy(&format!(r#"{function} "v1" "Secret" "{there}" "login""#)),
            "forbidden",
        );
    }
    let with_kubeconfig = format!(r#"lookupWithKubeConfig "v1" "Secret" "{there}" "login" "none""#);
    refused("elsewhere", json!({}), &copy(&with_kubeconfig), "kubeconfig");
    for source in ["blueprint", "fluxGitRepository"] {
        let spec = json!({"sourceRef": {source: {"namespace": there, "name": "app"}}});
        refused(&source.to_lowercase(), spec, "", "another namespace");
    }
    let spec =
        json!({"sourceRef": {"blueprint": {"name": "own"}}, "dependencies": [{"namespace": there, "name": "app"}]});
    let dependent = object("core.cs.sap.com/v1alpha1", "Component", "needs").with("/spec", spec);
    assert!(tenant.apply_object("test", &dependent).unwrap_err().message.contains("another namespace"));

    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    refused("fetches", json!({"sourceRef": {"httpRepository": {"url": url}}}), "", "not among the hosts");
    let borrowed = json!([{"apiVersion": "v1", "kind": "Secret", "namespace": there, "name": "login"}]);
    for (name, config, cause) in [("calls", json!([]), "not among the hosts"), ("borrows", borrowed, "namespace")] {
        let spec =
            json!({"interval": "1m", "repositorySpec": {"type": "OCIRegistry", "baseUrl": url}, "ocmConfig": config});
        tenant
            .apply_object("test", &object("delivery.ocm.software/v1alpha1", "Repository", name).with("/spec", spec))
            .unwrap();
        tenant.await_that("Repository", name, |repository| message(repository).contains(cause));
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());

    let may = |user: &str, verb, kind| {
        run(against(&tenant.world, "kubectl").args([
            "auth",
            "can-i",
            verb,
            kind,
            "--as",
            user,
            "-n",
            &tenant.namespace,
        ]))
        .is_ok()
    };
    assert!(may("tenant", "create", "components.core.cs.sap.com") && may("tenant", "list", "namespaceddeployers"));
    assert!(!may("tenant", "create", "deployers") && !may("tenant", "create", "blueprintversions"));
    assert!(!may("system:serviceaccount:tidewright-system:tidewright", "create", "configmaps"));
    assert!(!multi_tenant().replicas[0].metrics().contains(r#"controller="deployer""#));

    assert_eq!(neighbour.get("ConfigMap", "settings")["data"]["key"], "theirs");
    assert!(!neighbour.exists("ConfigMap", "added") && !tenant.exists("ConfigMap", "copy"));
    assert!(!json!(["Component", "Repository", "Event"].map(|kind| tenant.list(kind))).to_string().contains(SECRET));
}
