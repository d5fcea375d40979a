//! The receiver for notices of pushes.

use serde_json::json;
use tidewright_fetch::{Login, Request};
use tidewright_sandbox::Port;

use super::support::*;
use crate::harness::*;

#[test]
fn a_push_that_a_replica_on_standby_hears_of_is_delivered_by_the_leader() {
    let user = User { scene: Some(World::without_operator().scene("pushes")), ..User::offline() };
    user.write("token", "shared words\n");
    let ports = [Port::reserve().unwrap(), Port::reserve().unwrap()];
    let flags = |port: &Port| {
        format!(
            "--leader-elect --operator-namespace=default --push-receiver-bind-address={} --push-receiver-secret-file={}",
            port.address,
            user.place("token").display()
        )
    };
    user.world.start_operator(&flags(&ports[0]).split(' ').collect::<Vec<_>>());
    let standby = user.launch(&format!("operator {}", flags(&ports[1])));
    standby.await_text("standing by");

    let url = user.clone_from(&GIT);
    user.commit("1", "");
    user.push();
    user.component("app", from_git(&url, json!({"interval": "24h"})));
    user.await_key("a", "1");
    user.commit("2", "");
    user.push();
    let notify = |token: &str, body: String| {
        let request = Request::get(&format!("http://{}/", ports[0].address))
            .unwrap()
            .header("x-gitlab-token".parse().unwrap(), token);
        send(&Request { method: http::Method::POST, body: body.into(), ..request }, Login::default())
    };
    let of = |name: &str| json!({"project": {"path_with_namespace": format!("team/{name}")}}).to_string();
    assert_eq!([notify("other words", of(&user.namespace)), notify("shared words", of("another"))], [401, 200]);
    let_time_pass();
    assert_eq!(user.get("ConfigMap", "a")["data"]["key"], "1");
    assert_eq!(notify("shared words", of(&user.namespace)), 200);
    user.await_key("a", "2");

    let config =
        json!({"url": format!("http://{}/", ports[1].address), "content_type": "json", "secret": "shared words"});
    let hook = json!({"type": "gitea", "active": true, "events": ["push"], "config": config});
    post(&GIT, &format!("repos/team/{}/hooks", user.namespace), &hook);
    user.commit("3", "");
    user.push();
    user.await_key("a", "3");
}
