//! The chart, the install manifest and the Dockerfile.

use std::process::Command;

use serde_json::{Value, json};
use tidewright_sandbox::Port;

use super::chart::*;
use crate::harness::manifests::*;
use crate::harness::*;

fn read(path: &str) -> String {
    std::fs::read_to_string(workspace().join(path)).unwrap()
}

fn template(values: &str) -> Result<Vec<Value>, String> {
    let text =
        run(Command::new("helm").args(["template", "t", "--kube-version=1.34.0", "--set", values]).arg(chart()))?;
    Ok(tidewright_yaml::documents(text.as_bytes()).unwrap().into_iter().map(|document| document.value).collect())
}

#[test]
fn the_generated_files_are_current() {
    let copy = tempfile::tempdir().unwrap();
    run(Command::new("cp").arg("-R").arg(workspace().join("charts")).arg(copy.path())).unwrap();
    run(Command::new(workspace().join("scripts/generate.sh")).arg(BINARY).arg(copy.path())).unwrap();
    for path in ["charts/tidewright/files/crds.yaml", "deploy/install.yaml", "docs/reference.md"] {
        let is_current = std::fs::read_to_string(copy.path().join(path)).unwrap() == read(path);
        assert!(is_current, "{path} is out of date; run `make generate`");
    }
}

#[test]
fn the_chart_and_the_image_name_the_versions_that_are_tested() {
    assert!(read("charts/tidewright/Chart.yaml").contains(concat!("appVersion: ", env!("CARGO_PKG_VERSION"), "\n")));
    let (makefile, dockerfile) = (read("Makefile"), read("Dockerfile"));
    for package in ["go-sops=", "kubernetes-helm=", "kustomize="] {
        let pin = |text: &str| text.split_whitespace().find(|word| word.starts_with(package)).unwrap().to_owned();
        assert_eq!(pin(&dockerfile), pin(&makefile));
    }
}

#[test]
fn the_dockerfile_and_the_script_give_one_layout_user_and_entry_point() {
    let (dockerfile, script) = (read("Dockerfile"), read("scripts/image.sh"));
    assert!(dockerfile.contains("RUN ./image-root.sh /image") && dockerfile.contains("FROM scratch\n"));
    let config = script.lines().find_map(|line| line.strip_prefix("\"config\":")?.strip_suffix('}')).unwrap();
    let config: Value = serde_json::from_str(config).unwrap();
    let of = |word: &str| dockerfile.lines().find_map(|line| line.strip_prefix(word)).unwrap();
    let entry_point: Value = serde_json::from_str(of("ENTRYPOINT ")).unwrap();
    assert_eq!(config, json!({"User": of("USER "), "Env": [of("ENV ")], "Entrypoint": entry_point}));
}

#[test]
fn the_manual_lists_every_flag() {
    let (help, manual) = (run(Command::new(BINARY).args(["operator", "--help"])).unwrap(), read("docs/install.md"));
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split([' ', '[']).next());
    let (listed, missing): (Vec<_>, Vec<_>) = flags.partition(|flag| manual.contains(&format!("`--{flag}`")));
    assert!(listed.len() > 20 && missing.is_empty(), "docs/install.md lacks {missing:?}");
}

#[test]
fn values_switch_parts_on_and_off_and_mistakes_are_refused() {
    let kinds = |values| template(values).unwrap().iter().map(|object| object["kind"].to_string()).collect::<String>();
    let monitored = kinds("prometheus.enable=true,dashboard.enable=true,crd.enable=false");
    assert!(
        ["ServiceMonitor", "PrometheusRule", "ConfigMap", "PodDisruptionBudget"]
            .iter()
            .all(|it| monitored.contains(it))
    );
    assert!(!monitored.contains("CustomResourceDefinition") && !monitored.contains("Webhook"));
    let text =
        json!(template("manager.deployer.enabled=false,manager.namespacedDeployer.enabled=false").unwrap()).to_string();
    assert!(text.contains("--enable-deployer=false") && text.contains("--enable-namespaced-deployer=false"));
    assert!(template("multiTenant.enable=true").unwrap_err().contains("enable"));
    assert!(template("manager.leaderElection.enabled=false").unwrap_err().contains("manager.replicas"));
}

#[test]
fn a_release_delivers_with_its_own_account_and_uninstalling_keeps_crds_and_workloads() {
    let world = World::empty();
    helm_install(&world, "manager.replicas=1");
    let (pod, scene) = (start_pod(&world, &[]).running(), world.scene("installed"));
    scene.deliver("app", json!({}), &[deployment("api", 1), crd(), widget("w")]);
    // Such a Component has the operator's rights, which an editor of one namespace must not get.
    assert!(!world.scene_in("").get("ClusterRole", "tidewright-edit").to_string().contains("core.cs.sap.com"));
    pod.stop();

    let port = Port::reserve().unwrap();
    let webhook =
        format!("webhook.enable=true,webhook.failurePolicy=Fail,webhook.url=https://{}/validate", port.address);
    helm_install(&world, &format!("manager.watchNamespace={},rbac.clusterAdmin=true,{webhook}", scene.namespace));
    let pod = start_pod(&world, &[&format!("--webhook-bind-address={}", port.address)]).running();
    scene.deliver("confined", json!({}), &[config_map("a", "1")]);
    pod.stop();
    // No replica answers now.
    let refusal =
        scene.apply_object("test", &object("core.cs.sap.com/v1alpha1", "Blueprint", "b").with("/spec", json!({})));
    assert!(refusal.unwrap_err().message.contains("failed calling webhook"));
    scene.delete("Component", "confined");
    scene.set_finalizers("Component", "confined", &[]);
    scene.await_gone("Component", "confined");

    run(against(&world, "helm").args(["uninstall", "tidewright", "--namespace", SYSTEM])).unwrap();
    let is_kept = || {
        let is_there = |(kind, name)| scene.get(kind, name)["metadata"]["deletionTimestamp"].is_null();
        [("CustomResourceDefinition", "components.core.cs.sap.com"), ("Component", "app"), ("Deployment", "api")]
            .map(is_there)
    };
    world.scene_in(SYSTEM).await_gone("Deployment", "tidewright");
    assert_eq!(is_kept(), [true; 3]);

    let (system, manifest) = (world.scene_in(SYSTEM), workspace().join("deploy/install.yaml"));
    system.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", manifest.to_str().unwrap()]);
    // The namespace admits only Pods that meet the restricted standard.
    system.await_that("Deployment", "tidewright", |it| it["status"]["readyReplicas"] == 2);
    let _pod = start_pod(&world, &[]).running();
    scene.upgrade("app", &[deployment("api", 2)]);
    system.kubectl(&["delete", "-f", manifest.to_str().unwrap(), "-l", "app.kubernetes.io/name=tidewright"]);
    assert_eq!(is_kept(), [true; 3]);
    assert!(
        !system.exists("Deployment", "tidewright") && system.get("Namespace", SYSTEM)["status"]["phase"] == "Active"
    );
}
