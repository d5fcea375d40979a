use serde_json::{Value, json};
use tidewright_engine::{
    Desired, Live, Manifest, Marks, Scheme, Scope, Settings, Why, annotations as keys, duration, kinds_to_resolve,
    write,
};

use super::{damaged, for_seeds, odd_value, soup};
use crate::api::Kind;

fn deployment() -> Value {
    let container = json!({"name": "main", "env": [{"name": "A", "value": ""}], "ports": [{"containerPort": 80}]});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "api", "labels": {"app": "api"}, "annotations": {keys::IGNORE_FIELDS: "/spec/template/spec/containers/0/env"}},
        "spec": {"replicas": 2, "strategy": {}, "template": {"spec": {"containers": [container]}}},
    })
}

fn desired(bodies: Vec<Value>) -> Result<Desired, String> {
    let manifests: Vec<_> = bodies.into_iter().map(|body| Manifest { origin: "app.yaml".into(), body }).collect();
    let scopes = kinds_to_resolve(&manifests).into_iter().map(|kind| (kind, Scope::Namespaced)).collect();
    Desired::new(manifests, Settings::new(Marks::owner_id("cluster/shop/app".into()), "shop"), &scopes)
        .map_err(|error| error.to_string())
}

#[test]
fn a_manifest_is_refused_by_its_origin_or_reads_the_same_a_second_time() {
    let annotations = [
        keys::APPLY_ORDER,
        keys::PURGE_ORDER,
        keys::STATUS_HINT,
        keys::IGNORE_FIELDS,
        keys::HOOK,
        keys::REAPPLY_INTERVAL,
        keys::RECONCILE_POLICY,
        keys::DRIFT,
    ];
    for_seeds(|rng| {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"a": "aGk="}, "stringData": {"b": "CANARY"}});
        let mut body = rng.choice([deployment(), secret, Kind::Widget.definition()]).unwrap();
        if rng.bool() {
            body["metadata"]["annotations"][rng.choice(annotations).unwrap()] = odd_value(rng);
        }
        match desired(vec![damaged(rng, body)]) {
            Err(error) => {
                assert!(error.starts_with("app.yaml") && !error.contains("CANARY"), "{error}");
                false
            }
            Ok(first) => {
                let second = desired(
                    first
                        .members
                        .iter()
                        .map(|member| {
                            write::marked(
                                member,
                                &Marks { scheme: Scheme::APPLY_SET, name: None, ..first.settings.marks.clone() },
                            )
                        })
                        .collect(),
                );
                assert!(second.unwrap().members == first.members);
                true
            }
        }
    });
}

#[test]
fn whatever_the_live_object_holds_a_write_keeps_its_name_and_our_mark() {
    for_seeds(|rng| {
        let mut object = deployment();
        let container = json!({"k:{\"name\":\"main\"}": {".": {}, "f:env": {"k:{\"name\":\"A\"}": {"f:valueFrom": {}}}, "f:ports": {"k:{\"containerPort\":81}": {}}}});
        let fields = json!({"f:metadata": {"f:finalizers": {"v:\"a\"": {}}}, "f:spec": {"f:replicas": {}, "f:strategy": {"f:type": {}}, "f:template": {"f:spec": {"f:containers": container}}}});
        let entry = |manager, operation| json!({"manager": manager, "operation": operation, "fieldsV1": fields});
        object["metadata"]["managedFields"] = json!([
            entry(Scheme::OWNER_ID.field_manager, "Apply"),
            entry("kubectl-edit", "Update"),
            entry("helm", "Update")
        ]);
        object["status"] =
            json!({"replicas": 1, "observedGeneration": 1, "conditions": [{"type": "Available", "status": "True"}]});
        let object = damaged(rng, object);
        let mut manifest = deployment();
        manifest["spec"] = damaged(rng, manifest["spec"].clone());
        manifest["metadata"]["annotations"][keys::UPDATE_POLICY] = json!(rng.choice(["", "replace", "ssa-merge"]));
        let set = desired(vec![manifest]).unwrap();
        let (member, marks) = (&set.members[0], &set.settings.marks);
        for why in [Why::Update, Why::Adopt, Why::Repair, Why::Reapply] {
            let body = write::prepare(member, marks, &object, why).body;
            assert_eq!(body["metadata"]["name"], "api");
            assert_eq!(Live::of(&member.key, &body, marks.scheme).holder.unwrap().id, marks.id);
        }
        write::reclaim_from_editors(member, marks, &object);
        write::last_editor(member, marks.scheme, &object);
        write::mark_only(member, marks, &object);
        Live::of_whole(&member.key, &object, marks.scheme).holder.is_none()
    });
}

#[test]
fn a_duration_equals_its_canonical_form() {
    for_seeds(|rng| {
        let part = |_| {
            soup(rng, "0|1|59|.|.5|000000001|9223372036854775807|2562047|-|+| ", 2)
                + &soup(rng, "h|m|s|ms|us|µs|ns|d|", 1)
        };
        let text: String = (0..2).map(part).collect();
        let Ok(parsed) = duration::parse(&text) else { return false };
        assert_eq!(duration::parse(&duration::canonical(&text).unwrap()).ok(), Some(parsed), "{text}");
        true
    });
}
