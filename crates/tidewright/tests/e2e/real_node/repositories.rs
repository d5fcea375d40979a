//! The image has no shell, and holds only the parts of Git, OpenSSH and GnuPG that the operator runs.

use serde_json::json;
use tidewright_sandbox::{GitServer, REAL_NODE_ADDRESS};

use super::Node;
use crate::harness::*;
use crate::repositories::support::from_git;

#[test]
#[ignore = "make test-node"]
fn the_image_fetches_over_http_and_ssh_and_verifies_both_kinds_of_signature() {
    let node = Node::shared();
    let server = block_on(GitServer::start(REAL_NODE_ADDRESS.parse().unwrap())).unwrap();
    let user = User { scene: Some(node.world.scene("git")), ..User::offline() };
    let url = user.clone_from(&server);
    let (over_ssh, keys) = user.use_ssh(&server, "open sesame");
    user.make_pgp_key("release", "ed25519");
    user.sh("ssh-keygen -q -t ed25519 -N '' -f signer");
    user.put_secret("keys", json!({"pgp": user.read("release.asc"), "ssh": user.read("signer.pub")}));
    let verify = json!({"verify": {"secretRef": {"name": "keys"}}});

    user.commit("1", "-Srelease@example.com");
    user.sh("gpgconf --kill all; git config --global gpg.format ssh");
    user.push();
    user.component("app", from_git(&url, verify.clone()));
    user.await_ready("app");

    user.put_secret("login", keys);
    user.commit("2", "-S../signer");
    user.push();
    user.component("app", from_git(&over_ssh, verify));
    user.await_ready("app");
    user.await_key("a", "2");
}
