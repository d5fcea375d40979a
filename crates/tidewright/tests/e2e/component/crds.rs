//! CRDs that we deliver for others.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;

fn version(name: &str, fields: &[&str]) -> Value {
    let properties: serde_json::Map<_, _> =
        fields.iter().map(|field| (field.to_string(), json!({"type": "integer"}))).collect();
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
    json!({"name": name, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}})
}

fn crd_with(versions: &[Value]) -> Value {
    crd().with("/spec/versions", versions)
}

fn widgets_in(scene: &Scene, version: &str) -> Vec<Value> {
    let path = scene.expand(&format!("/apis/$NS.example.com/{version}/widgets"));
    let list = || block_on(scene.client().get(&path, tidewright_cluster::View::Whole)).map_err(|error| error.message);
    eventually("the instances to be readable", list)["items"].as_array().unwrap().clone()
}

#[test]
fn dropping_a_stored_version_migrates_every_instance_and_survives_kills() {
    let world = World::private(&[]);
    let scene = world.scene("migrate");
    let first = scene.deliver("app", json!({}), &[crd_with(&[version("v1", &["size"])]), widget("ours")]);
    (0..260).for_each(|n| scene.apply(&widget(&format!("theirs-{n}")).to_string()));

    let ours = widget("ours").with("/apiVersion", "$NS.example.com/v2");
    scene.publish("app", &[crd_with(&[version("v2", &["size"])]), ours]);
    scene.await_state("app", "Processing", "is migrating its instances to a new stored version");
    world.start_operator(&[]);
    let is_rewrite = |write: &String| write.starts_with("patch widgets/theirs");
    eventually("a first rewrite", || scene.member_writes().iter().any(is_rewrite).then_some(()).ok_or(String::new()));
    world.start_operator(&[]);
    scene.await_ready("app");

    let crd = scene.get("CustomResourceDefinition", CRD);
    assert_eq!(entry(&first, &scene.expand(CRD))["uid"], uid(&crd));
    assert_eq!(
        (&crd["status"]["storedVersions"], crd["spec"]["versions"].as_array().unwrap().len()),
        (&json!(["v2"]), 1)
    );
    // A new server has no cache, and fails the whole list if etcd holds one instance in the dropped version.
    block_on(world.sandbox.restart_api_server()).unwrap();
    let widgets = widgets_in(&scene, "v2");
    assert_eq!(widgets.iter().filter(|widget| widget["spec"]["size"] == 1).count(), 261);
    scene.apply(&widget("theirs-0").with("/apiVersion", "$NS.example.com/v2").with("/spec/size", 2).to_string());
}

#[test]
fn a_member_moves_on_from_a_dropped_version_that_was_never_the_stored_one() {
    let scene = Scene::shared("unstored");
    let (old, new) = (version("v1", &["size"]).with("/storage", false), version("v2", &["size"]));
    scene.deliver("app", json!({}), &[crd_with(&[old, new.clone()]), widget("ours")]);
    let ours = |size| widget("ours").with("/apiVersion", "$NS.example.com/v2").with("/spec/size", size);
    for size in [2, 3] {
        scene.publish("app", &[crd_with(std::slice::from_ref(&new)), ours(size)]);
        scene.await_ready("app");
        assert_eq!(widgets_in(&scene, "v2")[0]["spec"]["size"], size);
    }
}

#[test]
fn a_migration_that_would_lose_a_field_is_refused_before_the_crd_is_touched() {
    let scene = Scene::shared("lossy");
    scene.deliver("app", json!({}), &[crd_with(&[version("v1", &["size", "colour"])])]);
    scene.apply(&widget("painted").with("/spec/colour", 7).to_string());
    scene.publish("app", &[crd_with(&[version("v2", &["size"])])]);
    scene.await_state("app", "Error", "Widget $NS/painted would lose its field .spec.colour in version v2");
    assert_eq!(scene.get("CustomResourceDefinition", CRD)["metadata"]["generation"], 1);

    scene.apply(&widget("painted").to_string());
    scene.await_ready("app");
    assert_eq!(widgets_in(&scene, "v2")[0]["spec"], json!({"size": 1}));
}

#[test]
fn while_a_conversion_webhook_is_down_only_its_kind_waits_and_its_server_outlives_the_instances() {
    let scene = World::private(&[]).scene("conversion");
    let versions = [version("v1", &["size"]), version("v2", &["size"]).with("/storage", false)];
    let service_reference = json!({"namespace": "$NS", "name": "converter"});
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"service": service_reference}});
    let converted = crd_with(&versions).with("/spec/conversion", json!({"strategy": "Webhook", "webhook": webhook}));
    scene.deliver("operator", json!({}), &[converted, service("converter"), deployment("converter", 1), widget("own")]);

    scene.apply(&widget("existing").to_string());
    scene.start(
        "user",
        json!({}),
        &[widget("existing").with("/apiVersion", "$NS.example.com/v2"), config_map("a", "1")],
    );
    scene.await_exists("ConfigMap", "a");
    scene
        .await_that("Component", "user", |user| message(user).contains(&scene.expand("Widget $NS/existing cannot be")));

    let delete = scene.expand("/apis/$NS.example.com/v1/namespaces/$NS/widgets/existing");
    block_on(scene.client().delete(&delete, &json!({}))).unwrap();
    scene.remove("operator");
    let order =
        ["delete widgets/own", "delete customresourcedefinitions", "delete deployments/converter", "delete services"];
    super::assert_order(&scene.member_writes(), &order);
}

#[test]
fn a_deprecation_warning_reaches_the_owners_events() {
    let scene = Scene::shared("deprecated");
    let old =
        version("v1", &["size"]).with("/deprecated", true).with("/deprecationWarning", "v1 ends soon; use \"v2\"");
    scene.deliver("app", json!({}), &[crd_with(&[old]), widget("a"), widget("b")]);
    assert_eq!(scene.await_event("ServerWarning", "v1 ends soon; use \"v2\"")["involvedObject"]["name"], "app");
    scene.await_event("Ready", "");
    assert_eq!(scene.list("Event").iter().filter(|event| event["type"] == "Warning").count(), 1);
}

/// A conversion webhook that changes nothing but the version. Returns its `clientConfig`.
fn converter() -> Value {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = Arc::new(tls.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    let answer = move |stream| -> std::io::Result<()> {
        let connection = rustls::ServerConnection::new(tls.clone()).unwrap();
        let mut stream = BufReader::new(rustls::StreamOwned::new(connection, stream));
        (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        let review =
            <Value as serde::Deserialize>::deserialize(&mut serde_json::Deserializer::from_reader(&mut stream))?;
        let (request, objects) = (&review["request"], review["request"]["objects"].as_array().unwrap().iter());
        let objects: Vec<_> =
            objects.map(|it| it.clone().with("/apiVersion", request["desiredAPIVersion"].clone())).collect();
        let response = json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": objects});
        let body = review.clone().with("/response", response).to_string();
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
        write!(stream.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
        stream.get_mut().flush()
    };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || answer(stream));
        }
    });
    json!({"url": url, "caBundle": k8s_openapi::ByteString(made.cert.pem().into_bytes())})
}

#[test]
fn a_conversion_that_would_lose_a_field_is_refused_before_any_instance_is_rewritten() {
    let scene = Scene::shared("converted");
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": converter()});
    let converted =
        |version| crd_with(&[version]).with("/spec/conversion", json!({"strategy": "Webhook", "webhook": webhook}));
    scene.deliver("app", json!({}), &[converted(version("v1", &["size", "colour"]))]);
    scene.apply(&format!("{}\n{}", widget("a-plain"), widget("painted").with("/spec/colour", 7)));
    scene.publish("app", &[converted(version("v2", &["size"]))]);
    let refusal = "Widget $NS/painted would lose its field .spec.colour";
    scene.await_event("Error", &scene.expand(refusal));
    scene.component("app", json!({"suspend": true}));
    scene.await_state("app", "Pending", "suspended");
    assert!(!scene.member_writes().iter().any(|write| write.contains("widgets/")));
    assert_eq!(widgets_in(&scene, "v1")[1]["spec"]["colour"], 7);

    scene.apply(&widget("painted").to_string());
    scene.component("app", json!({}));
    scene.await_ready("app");
    assert_eq!(scene.get("CustomResourceDefinition", CRD)["status"]["storedVersions"], json!(["v2"]));
}
