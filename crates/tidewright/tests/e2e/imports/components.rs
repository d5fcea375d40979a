//! A Helm release that becomes a Component.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_component_carries_on_from_helms_revision_with_its_generated_values() {
    let user = User::new("import-component");
    user.write_chart("chart");
    let registry = format!("oci://{}", user.registry());
    user.sh(&format!("helm package chart; helm push --plain-http shop-1.0.0.tgz {registry}; helm install shop chart --wait --set word=hush-hush"));
    let (before, jobs) = (user.running(), user.job_uids());
    user.exits(1, "import helm shop --component --yes").says("needs a SOURCE");
    for source in ["chart".to_owned(), format!("{registry}/shop --plain-http")] {
        user.run(&format!("import helm shop {source} --component --yes")).says("conventions: Helm").omits("hush-hush");
        assert_eq!((&user.await_ready("shop")["status"]["revision"], user.running()), (&json!(1), before.clone()));
        user.shell("helm uninstall shop").with_code(1);
        user.run("import helm shop --undo --yes");
        assert_eq!((user.sh("helm list -q"), user.running()), ("shop".into(), before.clone()));
    }
    user.sh(&format!("tidewright import helm shop {registry}/shop --plain-http --component --yes > shop.yaml; kubectl apply -f shop.yaml"));
    user.reconcile_now("shop");
    assert_eq!(user.running(), before);

    user.patch("Component", "shop", json!({"spec": {"values": {"extra": false}}}));
    user.await_ready("shop");
    let [seed, migrate] = user.job_uids();
    assert!(seed == jobs[0] && migrate != jobs[1] && !user.exists("Service", "extra"));
    assert_eq!(user.get("ConfigMap", "a")["data"], json!({"key": "hush-hush"}));
}
