//! Applications, with the marks that Argo CD documents. kubectl does the work of its controller.

use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::repositories::support::GIT;

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

fn sync(user: &User, manifests: impl IntoIterator<Item = Value>) {
    for manifest in manifests {
        let group = manifest["apiVersion"].as_str().unwrap().split_once('/').unwrap_or_default().0;
        let id = format!(
            "shop:{group}/{}:$NS/{}",
            manifest["kind"].as_str().unwrap(),
            manifest["metadata"]["name"].as_str().unwrap()
        );
        user.write("synced.json", &manifest.annotated("argocd.argoproj.io/tracking-id", id).to_string());
        user.sh("kubectl apply --field-manager=argocd-controller -f synced.json");
    }
    user.sh("kubectl rollout status deployment/api");
}

fn create_application(user: &User, source: Value, further: Value) {
    let login = object("v1", "Secret", "repo").with("/metadata/labels/argocd.argoproj.io~1secret-type", "repo-creds");
    let keys = json!({"url": format!("http://{}", GIT.http), "username": "team", "password": tidewright_sandbox::GitServer::PASSWORD});
    user.apply(&login.with("/stringData", keys).to_string());
    let spec = further.with("/source", source.with("/repoURL", GIT.url(&user.namespace))).with("/project", "default");
    let spec = spec.with("/destination", json!({"server": "https://kubernetes.default.svc", "namespace": "$NS"}));
    user.apply(
        &object("argoproj.io/v1alpha1", "Application", "shop")
            .with("/metadata/finalizers", json!([FINALIZER]))
            .with("/spec", spec)
            .to_string(),
    );
}

#[test]
fn waves_hooks_and_marks_keep_their_meaning() {
    let user = user_of_gitops("argo");
    user.clone_from(&GIT);
    let mark = |name: &str| format!("argocd.argoproj.io/{name}");
    let members = [
        deployment("api", 1).annotated(&mark("sync-wave"), 1),
        config_map("a", "1").annotated(&mark("sync-wave"), -1),
        config_map("kept", "1").annotated(&mark("sync-options"), "Prune=false"),
    ];
    let migration =
        job("migrate").with("/metadata", json!({"generateName": "migrate-"})).annotated(&mark("hook"), "PreSync");
    for (at, manifest) in members.iter().chain([&migration]).enumerate() {
        user.write(&format!("repo/prod/{at}.yaml"), &manifest.to_string());
    }
    user.write("repo/prod/drafts/b.yaml", &config_map("draft", "1").to_string());
    user.write("repo/prod/alarm.yaml", &job("alarm").annotated(&mark("hook"), "SyncFail").to_string());
    user.commit("outside the path", "");
    user.push();
    sync(&user, members.clone());
    user.sh("kubectl scale deployment/api --replicas=2; kubectl rollout status deployment/api");
    let ignored = json!([{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]);
    let policy = json!({"automated": {"prune": true, "selfHeal": true}, "syncOptions": ["CreateNamespace=true"]});
    create_application(
        &user,
        json!({"path": "prod", "targetRevision": "HEAD"}),
        json!({"syncPolicy": policy, "ignoreDifferences": ignored}),
    );
    let (before, original) = (user.running(), user.get("Application", "shop"));

    user.exits(1, "import argocd shop --yes").says("Job alarm: a hook for SyncFail is not run").says("on 3 objects");
    user.run("import argocd shop --yes --accept").omits(tidewright_sandbox::GitServer::PASSWORD);
    user.await_ready("shop");
    assert_eq!(user.running(), before);
    assert!(user.get("Deployment", "api")["metadata"]["annotations"][mark("tracking-id")].is_null());
    user.run("import argocd shop --undo --yes");
    let again = user.get("Application", "shop");
    assert_eq!((&again["spec"], &again["metadata"]["finalizers"]), (&original["spec"], &json!([FINALIZER])));
    assert!(user.get("Deployment", "api")["metadata"]["annotations"][mark("tracking-id")].is_string());

    user.run("import argocd shop --yes --accept");
    user.delete("Application", "shop");
    user.await_gone("Application", "shop");
    user.sh("rm repo/prod/2.yaml");
    user.write("repo/prod/1.yaml", &members[1].clone().with("/data/key", "2").to_string());
    let commit = user.commit("next", "");
    user.push();
    user.reconcile_now("shop");
    user.await_that("Component", "shop", |it| it["status"]["lastAppliedRevision"] == format!("main@sha1:{commit}"));
    let writes = user.member_writes();
    let last = |text: &str| writes.iter().rposition(|write| write.contains(text)).unwrap();
    assert!(last("jobs/") < last("configmaps/a") && user.exists("Job", "migrate-hook"), "{writes:#?}");
    assert_eq!(
        (user.exists("ConfigMap", "kept"), &user.get("Deployment", "api")["spec"]["replicas"]),
        (true, &json!(2))
    );
}

#[test]
fn a_chart_that_is_synced_by_hand_keeps_its_password_and_waits_for_approval() {
    let user = user_of_gitops("argo-chart");
    user.clone_from(&GIT);
    user.write_chart("repo/chart");
    user.write("repo/chart/prod.yaml", "{word: from-file, extra: false}");
    user.commit("outside the path", "");
    user.push();
    let rendered = user.sh("helm template other repo/chart --no-hooks -f repo/chart/prod.yaml --set replicas=2; echo");
    sync(&user, tidewright_yaml::documents(format!("{rendered}\n").as_bytes()).unwrap().into_iter().map(|it| it.value));
    let helm = json!({"releaseName": "other", "valueFiles": ["prod.yaml"], "values": "replicas: 5", "parameters": [{"name": "replicas", "value": "2"}]});
    create_application(&user, json!({"path": "chart", "targetRevision": "main", "helm": helm}), json!({}));
    let before = user.running();
    user.run("import argocd shop --yes").says("approval: Always");
    user.await_ready("shop");
    assert_eq!(user.running(), before);
    user.patch("Component", "shop", json!({"spec": {"values": {"replicas": 3}}}));
    user.await_that("Component", "shop", |it| it["status"]["pendingPlan"].is_object());
}
