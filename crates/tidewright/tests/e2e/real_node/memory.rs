//! Inputs that are each within every limit, and together far beyond the Pod's.

use std::path::PathBuf;

use serde_json::json;
use tidewright_sandbox::REAL_NODE_ADDRESS;

use super::{Node, container, process_of};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{Reply, Server, chart, from_url, pack_files, template};

/// The container's cgroup, of either version, as the container sees it.
struct Cgroup(PathBuf);

impl Cgroup {
    fn figure(&self, places: [(&str, &str); 2]) -> u64 {
        let read = |(file, key): (&str, &str)| {
            let text = std::fs::read_to_string(self.0.join(file)).ok()?;
            text.lines().find_map(|line| line.strip_prefix(key)?.parse().ok())
        };
        places.into_iter().find_map(read).unwrap()
    }

    fn kills(&self) -> u64 {
        self.figure([("memory/memory.oom_control", "oom_kill "), ("memory.events", "oom_kill ")])
    }

    fn mebibytes(&self) -> u64 {
        self.figure([("memory/memory.stat", "rss "), ("memory.stat", "anon ")]) >> 20
    }

    fn peak_mebibytes(&self) -> u64 {
        self.figure([("memory/memory.max_usage_in_bytes", ""), ("memory.peak", "")]) >> 20
    }
}

#[test]
#[ignore = "make test-node"]
fn one_namespace_cannot_take_the_pod_past_its_memory_limit() {
    let node = Node::alone();
    let (leader, server) = (node.leader(), Server::start_at(REAL_NODE_ADDRESS));
    let cgroup = Cgroup(process_of(&leader).1.join("root/sys/fs/cgroup"));
    let (greedy, neighbour) = (node.world.scene("greedy"), node.world.scene("neighbour"));
    neighbour.publish_files("app", chart(&[config_map("a", "{{ .Values.case }}")]));
    let try_out = |case: &str, count: usize, start: &dyn Fn(&str), finish: &dyn Fn(&str)| {
        let names = Vec::from_iter((0..count).map(|number| format!("{case}-{number}")));
        names.iter().for_each(|name| start(name));
        neighbour.component("app", json!({"values": {"case": case}}));
        neighbour.await_key("a", case);
        names.iter().for_each(|name| finish(name));
        names.iter().for_each(|name| greedy.delete("Component", name));
        names.iter().for_each(|name| greedy.await_gone("Component", name));
        assert_eq!(cgroup.kills(), 0, "{case}");
        let left = eventually("the memory to be given back", || {
            Some(cgroup.mebibytes()).filter(|left| *left < 100).ok_or(format!("{} MiB", cgroup.mebibytes()))
        });
        println!("{case}: the Pod's peak so far is {} MiB, and {left} MiB are left in use", cgroup.peak_mebibytes());
    };
    let is_ready = |name: &str| drop(greedy.await_ready(name));
    let of_blueprint = |blueprint: &str| json!({"sourceRef": {"blueprint": {"name": blueprint}}});

    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
    let aliases = format!("a0: &a0 [x]\n{}", (1..9).map(level).collect::<String>());
    // The webhook would refuse it as it is.
    greedy.publish("aliases", &[format!("# {{{{ 1 }}}}\n{aliases}")]);
    let is_refused = |name: &str| drop(greedy.await_state(name, "Error", "aliases expand"));
    try_out("aliases", 16, &|name| greedy.component(name, of_blueprint("aliases")), &is_refused);

    let padded = pack_files(&json!({"app.yaml": template("{{ name }}", "key: a"), "padding": "0".repeat(120 << 20)}));
    let unpack = |name: &str| greedy.component(name, from_url(&server.serve(&format!("/{name}"), "1", padded.clone())));
    try_out("archives", 16, &unpack, &is_ready);

    let stall = |name: &str| greedy.component(name, from_url(&server.set(&format!("/{name}"), Reply::StallsLate)));
    let is_asked_for = |name: &str| {
        eventually(name, || (server.count(&format!("GET /{name} ")) > 0).then_some(()).ok_or(String::new()));
        if name.ends_with("-13") {
            let_time_pass();
        }
    };
    try_out("stalls", 14, &stall, &is_asked_for);
    assert_eq!(server.count("ENDED GET /stalls"), server.count("GET /stalls"), "the downloads end with their owners");

    let hungry = r#"{{ $held := repeat 450000000 "x" }}{{ range until 300000 }}{{ end }}key: "{{ len $held }}""#;
    greedy.publish_files("hungry", chart(&[template("{{ .Release.Name }}", hungry)]));
    try_out("charts", 3, &|name| greedy.component(name, of_blueprint("hungry")), &is_ready);

    greedy.publish("stars", &[config_map("stars", &format!("${{V##{}b}}", "*a".repeat(3000)))]);
    let stars = of_blueprint("stars").with("/postBuild/substitute/V", "a".repeat(500_000));
    let is_refused = |name: &str| drop(greedy.await_state(name, "Error", "too long for its value"));
    try_out("stars", 1, &|name| greedy.component(name, stars.clone()), &is_refused);

    assert_eq!(container(&node.leader())["containerID"], container(&leader)["containerID"]);
}
