//! Commits and tags that `git` has signed.

use serde_json::json;

use super::support::*;
use crate::harness::*;

#[test]
fn only_a_commit_of_a_given_key_is_delivered() {
    let user = User::new("git-signed");
    let url = user.clone_from(&GIT);
    user.make_pgp_key("release", "ed25519");
    user.sh("for name in good bad; do ssh-keygen -q -t ed25519 -N '' -f $name; done");
    user.put_secret("keys", json!({"a": user.read("release.asc").replace('\n', "\r\n"), "b": user.read("good.pub")}));
    user.commit("pgp", "-Srelease@example.com");
    user.sh("gpgconf --kill all; git config --global gpg.format ssh");
    user.push();
    user.component("app", from_git(&url, json!({"verify": {"secretRef": {"name": "keys"}}})));
    user.await_key("a", "pgp");

    for (flags, cause) in
        [("", "it has no PGP or SSH signature"), ("-S../bad", "not a valid one by any of the given keys")]
    {
        let commit = user.commit(flags, flags);
        user.push();
        user.await_state("app", "Error", &format!("main@sha1:{commit} is not verified: the commit: "));
        user.await_state("app", "Error", cause);
        user.delete("ConfigMap", "a");
        user.await_key("a", "pgp");
    }
    user.commit("ssh", "-S../good");
    user.push();
    user.await_key("a", "ssh");
    assert_eq!((GIT.fetches(&user.namespace), &user.await_ready("app")["status"]["revision"]), (4, &json!(2)));
}

#[test]
fn a_tag_vouches_only_under_its_own_name_and_a_revoked_key_for_nothing() {
    let user = User::new("git-tags");
    user.clone_from(&GIT);
    user.make_pgp_key("release", "ed25519");
    user.make_pgp_key("other", "ed25519");
    user.commit("1", "");
    user.sh("cd repo; git tag -u release@example.com -m note v1.0.0; git update-ref refs/tags/v2.0.0 v1.0.0");
    let source = format!("git+file://{}", user.place("repo").display());
    assert_eq!(user.rendered(&format!("{source} --ref v1.0.0 --verify release.asc")), "1");
    user.sh("sed -s 's/^:-----/-----/' .gnupg/openpgp-revocs.d/* | gpg --batch -q --import; gpg --export > revoked.gpg; gpgconf --kill all");
    for (flags, cause) in [
        ("--ref v2.0.0 --verify release.asc", "signed under another name"),
        ("--ref main --verify release.asc", "it has no PGP or SSH signature"),
        ("--ref v1.0.0 --verify other.asc", "is not among the given keys"),
        ("--ref v1.0.0 --verify revoked.gpg", "is revoked"),
        ("--ref v1.0.0 --verify repo/app.yaml", "holds no public key"),
    ] {
        assert_eq!(user.exits(1, &format!("render {source} {flags}")).says(cause).out, "");
    }
}
