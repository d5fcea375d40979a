use tidewright_sandbox::IDLE;

use super::{Node, container};
use crate::harness::*;

#[test]
#[ignore = "make test-node"]
fn no_container_restarts_on_the_way_from_helm_and_back() {
    let (node, hello) = (Node::shared(), workspace().join("examples/hello").display().to_string());
    node.world.sandbox.add_stand_in("docker.io/library/busybox:1.37", IDLE).unwrap();
    let user = User { scene: Some(node.world.scene("import")), ..User::offline() };
    user.sh(&format!("helm install hello {hello} --wait"));
    let containers = || {
        let running = user.list("Pod").into_iter().filter(|pod| pod["status"]["phase"] == "Running");
        Vec::from_iter(running.map(|pod| (uid(&pod).to_owned(), container(&pod)["containerID"].clone())))
    };
    let before = containers();
    assert!(!before.is_empty());
    for line in [
        "tidewright import helm hello --yes".to_owned(),
        format!("tidewright apply hello {hello}"),
        "tidewright export helm hello --yes".to_owned(),
        format!("helm upgrade hello {hello} --wait"),
        format!("tidewright import helm hello {hello} --component --yes"),
    ] {
        user.sh(&line);
        let_time_pass();
        assert_eq!(containers(), before, "{line}");
    }
}
