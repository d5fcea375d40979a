//! Real applications.

use serde_json::json;

use crate::harness::*;

#[test]
fn ingress_nginx_gets_ready_stays_quiet_and_deletes_cleanly() {
    let Some(path) = shared_data("bundles/ingress-nginx/deploy.yaml") else { return };
    let world = World::private(&[]);
    let (scene, bundle) = (world.scene("nginx"), world.scene_in("ingress-nginx"));
    scene.deliver("app", json!({"requeueInterval": "300ms"}), &[std::fs::read_to_string(path).unwrap()]);

    // What the bundle's own Job would do, if containers ran here.
    let fill = json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "Y2E="}]);
    scene.patch_as("kube-webhook-certgen", "ValidatingWebhookConfiguration", "ingress-nginx-admission", fill);
    bundle.await_gone("Job", "ingress-nginx-admission-create");
    bundle.await_gone("Job", "ingress-nginx-admission-patch");
    let_time_pass();
    let settled = world.requests().len();
    let_time_pass();
    assert_eq!(world.requests()[settled..], []);
    assert_eq!(bundle.member_writes().iter().filter(|write| write.contains("jobs/")).count(), 2);

    let inventory = scene.await_ready("app")["status"]["inventory"].as_array().unwrap().clone();
    assert_eq!(inventory.len(), 19);
    scene.remove("app");
    for entry in inventory {
        assert!(!bundle.exists(entry["kind"].as_str().unwrap(), entry["name"].as_str().unwrap()), "{entry}");
    }
}
