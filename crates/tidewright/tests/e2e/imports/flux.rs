//! With Flux's own CRDs. `flux build` and Helm do the work of its controllers.

use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::repositories::support::GIT;

const KUSTOMIZATION: &str = "Kustomization";

fn add_repository(user: &User) {
    let spec = json!({"url": user.clone_from(&GIT), "interval": "1s", "ref": {"branch": "main"}, "secretRef": {"name": "login"}});
    user.apply(&object("source.toolkit.fluxcd.io/v1", "GitRepository", "repo").with("/spec", spec).to_string());
}

#[test]
fn a_kustomization_becomes_a_component_and_comes_back() {
    let user = user_of_gitops("flux-ks");
    add_repository(&user);
    let mark = |name: &str| format!("kustomize.toolkit.fluxcd.io/{name}");
    for (name, manifest) in [
        ("api.yaml", deployment("api", 1).with("/metadata/namespace", "elsewhere")),
        (
            "kept.yaml",
            config_map("kept", "{{ text }} ${LITERAL}")
                .annotated(&mark("prune"), "disabled")
                .annotated(&mark("substitute"), "disabled"),
        ),
        ("once.yaml", config_map("once", "1").annotated(&mark("ssa"), "IfNotPresent")),
        ("part/a.yaml", config_map("a", "${DOMAIN}")),
        ("part/unused.yaml", config_map("unused", "1")),
        ("part/kustomization.yaml", json!({"resources": ["a.yaml"]})),
    ] {
        user.write(&format!("repo/prod/{name}"), &tidewright_yaml::to_string(&manifest));
    }
    user.commit("outside the path", "");
    user.push();
    user.apply(&object("v1", "ConfigMap", "settings").with("/data/DOMAIN", "shop.example").to_string());
    let patch = json!([{"op": "add", "path": "/spec/template/metadata/annotations", "value": {"host": "${DOMAIN}"}}]);
    let spec = json!({
        "interval": "10m", "prune": true, "wait": true, "path": "./prod", "sourceRef": {"kind": "GitRepository", "name": "repo"},
        "targetNamespace": "$NS", "commonMetadata": {"labels": {"team": "shop"}}, "images": [{"name": "app", "newTag": "2"}],
        "patches": [{"patch": patch.to_string(), "target": {"kind": "Deployment"}}],
        "postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}, {"kind": "Secret", "name": "absent", "optional": true}]},
    });
    let labels = json!({mark("name"): "root", mark("namespace"): "flux-system"});
    let owner = object("kustomize.toolkit.fluxcd.io/v1", KUSTOMIZATION, "apps").with("/metadata/labels", labels);
    user.apply(&owner.with("/spec", spec).to_string());
    let reconcile = "flux build kustomization apps -n $NS --path repo/prod | kubectl apply --server-side --field-manager=kustomize-controller -f -";
    user.sh(&format!("{reconcile}; kubectl rollout status deployment/api"));
    user.patch("ConfigMap", "once", json!({"data": {"key": "changed since"}}));
    let (before, original) = (user.running(), user.get(KUSTOMIZATION, "apps")["spec"].take());

    let entries =
        ["a", "settings"].map(|name| json!({"id": format!("{}_{name}__ConfigMap", user.namespace), "v": "v1"}));
    user.patch(KUSTOMIZATION, "apps/status", json!({"status": {"inventory": {"entries": entries}}}));
    user.patch(KUSTOMIZATION, "apps", json!({"spec": {"components": ["../extra"]}}));
    user.exits(1, "import flux kustomization/apps --yes")
        .says("spec.components has no equal")
        .says("settings is not in the source");
    user.patch(KUSTOMIZATION, "apps/status", json!({"status": {"inventory": {"entries": entries[..1]}}}));
    user.patch(KUSTOMIZATION, "apps", json!({"spec": {"components": null}}));
    assert!(!user.exists("Component", "apps"));

    user.run("import flux ks/apps --yes").says("Kustomization flux-system/root delivers").says("branch: main");
    user.await_ready("apps");
    let disarmed = user.get(KUSTOMIZATION, "apps")["spec"].take();
    assert_eq!(
        (user.running(), &disarmed["suspend"], &disarmed["prune"]),
        (before.clone(), &json!(true), &json!(false))
    );
    assert!(user.get("Deployment", "api")["metadata"]["labels"][mark("name")].is_null());
    user.run("import --all -n $NS").says("Imported");

    user.delete(KUSTOMIZATION, "apps");
    user.run("import flux kustomization/apps --undo --yes");
    assert_eq!((user.running(), user.get(KUSTOMIZATION, "apps")["spec"].take()), (before, original));
    assert_eq!(
        user.get("Deployment", "api")["metadata"]["labels"],
        json!({"team": "shop", mark("name"): "apps", mark("namespace"): user.namespace})
    );

    user.run("import flux kustomization/apps --yes");
    user.patch("ConfigMap", "settings", json!({"data": {"DOMAIN": "shed.example"}}));
    user.await_key("a", "shed.example");
    user.remove("apps");
    assert_eq!(["kept", "a"].map(|name| user.exists("ConfigMap", name)), [true, false]);
}

#[test]
fn a_helm_release_keeps_its_values_and_loses_its_records() {
    let user = user_of_gitops("flux-hr");
    add_repository(&user);
    user.write_chart("repo/charts/shop");
    user.write(
        "repo/charts/shop/templates/own.yaml",
        &config_map("own", "1")
            .with(
                "/metadata/labels",
                json!({"helm.toolkit.fluxcd.io/name": "shop", "helm.toolkit.fluxcd.io/namespace": "$NS"}),
            )
            .to_string(),
    );
    user.write("repo/charts/shop/prod.yaml", "replicas: 2");
    user.commit("outside the path", "");
    user.push();
    user.put_secret("word", json!({"it": "hush-hush"}));
    user.sh("helm install prod-shop repo/charts/shop --wait --set word=hush-hush,replicas=2,extra=false");
    let files = ["charts/shop/values.yaml", "charts/shop/prod.yaml"];
    let spec = json!({
        "interval": "10m", "releaseName": "prod-shop", "values": {"extra": false}, "upgrade": {"remediation": {"retries": 3}},
        "chart": {"spec": {"chart": "charts/shop", "valuesFiles": files, "sourceRef": {"kind": "GitRepository", "name": "repo"}}},
        "valuesFrom": [{"kind": "Secret", "name": "word", "valuesKey": "it", "targetPath": "word"}],
        "driftDetection": {"mode": "enabled", "ignore": [{"paths": ["/spec/replicas"], "target": {"kind": "Deployment"}}]},
    });
    user.apply(&object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop").with("/spec", spec).to_string());
    user.exits(1, "import flux helmrelease/shop --yes").says("has not installed it yet");
    let time = "2026-01-01T00:00:00Z";
    let snapshot = json!({
        "name": "prod-shop", "namespace": user.namespace, "version": 1, "status": "deployed", "chartName": "shop", "chartVersion": "1.0.0",
        "digest": "sha256:0", "configDigest": "sha256:0", "firstDeployed": time, "lastDeployed": time,
    });
    user.patch("HelmRelease", "shop/status", json!({"status": {"history": [snapshot]}}));
    user.sh("kubectl scale deployment/api --replicas=1");
    eventually("a Pod to go", || (user.list("Pod").len() == 3).then_some(()).ok_or(String::new()));
    let before = user.running();

    user.exits(1, "import helm prod-shop --yes").says("import flux helmrelease/shop");
    let listed = user.run("import --all -n $NS -o json").json()["items"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["state"]), (1, &json!("Ready")), "{listed}");
    user.run("import flux helmrelease/shop --yes").says("onFailure: true").omits("hush-hush");
    user.await_ready("shop");
    assert_eq!((user.running(), user.sh("helm list -q")), (before.clone(), String::new()));
    assert_eq!(user.get("HelmRelease", "shop")["spec"]["suspend"], true);
    user.run("import flux helmrelease/shop --undo --yes");
    assert_eq!((user.running(), user.sh("helm list -q")), (before, "prod-shop".into()));
}
