//! The schemas as a real API server enforces them.

use std::sync::LazyLock;

use kube::api::{ApiResource, DynamicObject, PostParams};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tidewright_api::{core, delivery};
use tidewright_sandbox::{Options, Sandbox};

static SANDBOX: LazyLock<Sandbox> =
    LazyLock::new(|| Sandbox::start_blocking(Options { crds: tidewright_api::crds(), ..Options::default() }).unwrap());

/// What the server would store for a namespaced kind with this spec, or why it refuses.
async fn admit<K: Resource<DynamicType = ()> + DeserializeOwned>(spec: Value) -> Result<K, String> {
    let resource = ApiResource::erase::<K>(&());
    let api = Api::default_namespaced_with(SANDBOX.client(), &resource);
    let object = DynamicObject::new("example", &resource).data(json!({"spec": spec}));
    let stored = api.create(&PostParams { dry_run: true, ..Default::default() }, &object).await;
    stored.map(|stored| serde_json::from_value(json!(stored)).unwrap()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_component_has_exactly_one_source() {
    let with_source = |source| admit::<core::Component>(json!({"sourceRef": source}));
    let named = json!({"name": "a"});
    for member in ["blueprint", "fluxGitRepository", "fluxOciRepository", "fluxBucket", "fluxHelmChart", "ocmResource"]
    {
        with_source(json!({member: named, "httpRepository": null})).await.unwrap();
        let refusal = with_source(json!({member: named, "httpRepository": {}})).await.unwrap_err();
        assert!(refusal.contains("set exactly one of"), "{refusal}");
    }
    assert!(with_source(json!({})).await.unwrap_err().contains("set exactly one of"));
}

#[tokio::test]
async fn a_new_component_keeps_its_values_and_is_not_yet_observed() {
    let spec = json!({"sourceRef": {"httpRepository": {}}, "values": {"a": [{"b": null}]}, "reapplyInterval": "soon"});
    let component = admit::<core::Component>(spec.clone()).await.unwrap();
    assert_eq!(json!(component.spec), spec);
    assert_eq!(component.status.unwrap().observed_generation, -1);
    admit::<core::Component>(Value::Null).await.unwrap();
}

#[tokio::test]
async fn a_bad_policy_or_interval_is_refused_by_name() {
    for (field, value) in [("adoptionPolicy", "Sometimes"), ("deletePolicy", "Keep"), ("timeout", "1d")] {
        let spec = json!({"sourceRef": {"httpRepository": {}}, field: value});
        let refusal = admit::<core::Component>(spec).await.unwrap_err();
        assert!(refusal.contains(&format!("spec.{field}")), "{refusal}");
    }
}

#[tokio::test]
async fn a_config_reference_pairs_its_kind_with_the_right_api_version() {
    const OCM: &str = "delivery.ocm.software/v1alpha1";
    for (api_version, kind, is_valid) in [
        (None, "Secret", true),
        (Some(""), "Secret", true),
        (Some("v1"), "ConfigMap", true),
        (Some(OCM), "Repository", true),
        (None, "Repository", false),
        (Some(OCM), "Secret", false),
        (Some("v1"), "Pod", false),
    ] {
        let reference = json!({"apiVersion": api_version, "kind": kind, "name": "a"});
        let spec = json!({"repositorySpec": {"type": "oci"}, "interval": "1m", "ocmConfig": [reference]});
        match admit::<delivery::Repository>(spec).await {
            Ok(_) => assert!(is_valid, "{reference} was accepted"),
            Err(refusal) => assert!(!is_valid && refusal.contains("name a Secret or ConfigMap"), "{refusal}"),
        }
    }
}

#[tokio::test]
async fn a_namespaced_deployer_names_its_resource() {
    let with_reference = |reference| admit::<delivery::NamespacedDeployer>(json!({"resourceRef": reference}));
    with_reference(json!({"name": "a"})).await.unwrap();
    assert!(with_reference(json!({})).await.unwrap_err().contains("resourceRef.name must be set"));
}
