//! Metrics, logs and forwarded events, and the flags of the operators that we replace.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::chart::chart;
use super::replica::{Replica, unserved_scene};
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn the_metrics_count_waves_repairs_and_members_and_forget_an_owner_that_is_gone() {
    let scene = unserved_scene("metrics");
    let replica = Replica::confined_to(&scene, &[]).running();
    scene.start("app", json!({}), &[config_map("a", "1").set("apply-order", -1), deployment("db", 1).held()]);
    scene.await_state("app", "Processing", "Deployment $NS/db");
    let becomes = |name: &str, labels: &[&str], value: f64| {
        eventually(name, || {
            Some(replica.metric(name, labels)).filter(|found| *found == value).ok_or_else(|| replica.log())
        })
    };
    becomes("tidewright_unready_members", &[r#"name="app""#], 1.0);
    becomes("tidewright_wave_duration_seconds_count", &["apply"], 1.0);
    scene.release_pods();
    becomes("component_operator_runtime_component_state", &[r#"state="Ready""#], 1.0);
    becomes("component_operator_runtime_dependents_total", &[], 2.0);
    scene.patch("ConfigMap", "a", json!({"data": {"key": "2"}}));
    becomes("tidewright_drift_repairs_total", &[], 1.0);
    becomes("tidewright_wave_duration_seconds_count", &["apply"], 2.0);
    scene.remove("app");
    becomes("tidewright_member_changes_total", &["deleted"], 2.0);
    becomes("tidewright_members", &[], 0.0);
    let patches = || replica.writes().iter().filter(|write| write.verb == "patch").count() as f64;
    assert!(patches() > 0.0 && replica.metric("rest_client_requests_total", &["PATCH"]) > 0.0);
}

#[test]
fn every_metric_in_the_dashboard_the_alerts_and_the_manual_is_served() {
    let installation = super::chart::multi_tenant();
    let scene = installation.tenant("named");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    let read = |path| std::fs::read_to_string(path).unwrap();
    let dashboard: Value = serde_json::from_str(&read(chart().join("files/dashboard.json"))).unwrap();
    let queries = dashboard["panels"].as_array().unwrap().iter().map(|panel| panel["targets"][0]["expr"].to_string());
    let queries = queries.collect::<String>() + &read(chart().join("files/alerts.yaml"));
    let manual = read(workspace().join("docs/monitoring.md"));
    let before_selectors = queries.split("{job=").collect::<Vec<_>>();
    let in_queries =
        before_selectors[..before_selectors.len() - 1].iter().filter_map(|text| text.rsplit(['(', ' ', '"']).next());
    let in_manual = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    // The test of --events-address covers that one.
    let in_manual = in_manual.filter(|name| name.contains('_') && *name != "tidewright_forwarded_events_total");
    let names: BTreeSet<_> = in_queries.chain(in_manual).collect();
    assert!(names.len() > 25, "{names:?}");

    let served: String = installation.replicas.iter().map(Replica::metrics).collect();
    let served: BTreeSet<_> = served.lines().filter_map(|line| line.split(['{', ' ']).next()).collect();
    let is_served = |name: &str| served.contains(name) || served.contains(&*format!("{name}_bucket"));
    assert_eq!(names.into_iter().filter(|name| !is_served(name)).collect::<Vec<_>>(), [""; 0]);
}

/// Fails the first request, and keeps the bodies of those that follow.
fn notification_receiver() -> (String, Arc<Mutex<Vec<Value>>>) {
    let (listener, events) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<Value>>>::default());
    let result = (format!("http://{}/", listener.local_addr().unwrap()), events.clone());
    std::thread::spawn(move || {
        for (number, stream) in listener.incoming().enumerate() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            assert_eq!(head[0], "POST / HTTP/1.1");
            let mut body =
                vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            events.lock().unwrap().extend((number > 0).then(|| serde_json::from_slice(&body).unwrap()));
            let status = if number == 0 { "503 Unavailable" } else { "202 Accepted" };
            write!(stream.get_mut(), "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    result
}

#[test]
fn with_the_originals_flags_events_reach_a_flux_receiver_and_the_log_is_json() {
    let (scene, (address, events)) = (unserved_scene("notified"), notification_receiver());
    let flags = format!(
        "-events-address {address} -leader-elect=true -max-concurrent-reconciles=5 --zap-encoder=json -zap-log-level info \
         --zap-devel=false -zap-stacktrace-level=panic --zap-time-encoding=rfc3339 --metrics-secure=false -enable-http2 \
         --deployer-download-cache-size=1000 --deployer-download-max-resource-size=2Mi --resource-controller-concurrency=4 \
         --resolver-worker-count=10 --resolver-worker-queue-length=1000 --resolver-subscriber-buffer-size=100 \
         --resolver-cache-ttl=30 --enable-deployer=true --deployer-controller-rate-limit-qps=10"
    );
    let replica = Replica::confined_to(&scene, &flags.split(' ').collect::<Vec<_>>()).running();
    let await_event = |reason: &str| {
        let events = || events.lock().unwrap().clone();
        eventually(reason, || {
            events().into_iter().find(|it| it["reason"] == reason).ok_or_else(|| format!("{:?}", events()))
        })
    };
    let component = scene.deliver("app", json!({}), &[config_map("a", "1")]);
    let ready = await_event("Ready");
    assert_eq!((&ready["severity"], &ready["involvedObject"]["uid"]), (&json!("info"), &json!(uid(&component))));
    assert_eq!(ready["metadata"]["core.cs.sap.com/revision"], "generation:1");
    assert_eq!(ready["reportingController"], "component-operator.cs.sap.com");
    scene.publish("app", &["kind: ["]);
    assert_eq!(await_event("Error")["severity"], "error");
    assert!(replica.metric("tidewright_forwarded_events_total", &["sent"]) > 0.0);

    replica.stop();
    let lines: Vec<Value> = replica.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["reason"] == "Ready" && line["name"] == scene.expand("$NS/app")));
    assert!(lines.iter().any(|line| line["message"].to_string().contains("no effect here: --enable-http2")));
}

#[test]
fn idle_connections_do_not_keep_a_probe_out() {
    let replica = Replica::confined_to(&unserved_scene("probed"), &[]).running();
    let mut idle: Vec<_> = (0..300).map(|_| replica.connect_to_probes()).collect();
    assert_eq!(replica.probe("/healthz").unwrap().0, 200);
    idle[299].write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    assert!(idle[299].read(&mut [0; 16]).unwrap() > 0, "the probe was answered only once the others had timed out");
}
