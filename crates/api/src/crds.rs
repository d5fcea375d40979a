//! The CustomResourceDefinitions of both APIs, and our own.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition as Column, CustomResourceDefinition, JSON, JSONSchemaProps, JSONSchemaPropsOrArray,
};
use kube::CustomResourceExt;
use serde_json::json;

use crate::{core, delivery};

/// The definition of every kind served. Install these, not `Kind::crd()`, which lacks columns and some defaults.
pub fn crds() -> Vec<CustomResourceDefinition> {
    let mut component = define::<core::Component>(with_readiness(&[
        ("State", ".status.state"),
        ("Reason", ".status.conditions[?(@.type=='Ready')].reason"),
    ]));
    if let Some(status) = root_schema(&mut component).and_then(|root| root.properties.as_mut()?.get_mut("status")) {
        // Without this, tools that compare generations take a Component nobody has looked at yet for ready.
        status.default = Some(JSON(json!({"observedGeneration": -1})));
    }
    let deployer_columns = with_readiness(&[("Resource Ref", ".spec.resourceRef.name")]);
    vec![
        define::<core::Blueprint>(vec![age()]),
        define::<core::BlueprintVersion>(vec![text("Blueprint", ".spec.blueprint"), age()]),
        with_optional_spec(component),
        define::<delivery::Repository>(with_readiness(&[])),
        define::<delivery::Component>(with_readiness(&[
            ("Component", ".spec.component"),
            ("Version", ".status.component.version"),
        ])),
        define::<delivery::Resource>(with_readiness(&[("Version", ".status.resource.version")])),
        as_apply_set_parent(with_optional_spec(define::<delivery::Deployer>(deployer_columns.clone()))),
        as_apply_set_parent(define::<delivery::NamespacedDeployer>(deployer_columns)),
        define::<delivery::Replication>(with_readiness(&[("Version", ".status.lastTransferredVersion")])),
        define::<crate::Approval>(vec![text("By", ".spec.approvedBy"), age()]),
    ]
}

fn define<K: CustomResourceExt>(columns: Vec<Column>) -> CustomResourceDefinition {
    let mut crd = K::crd();
    let names = &mut crd.spec.names;
    names.list_kind = Some(format!("{}List", names.kind));
    names.categories = None;
    names.short_names = None;
    for version in &mut crd.spec.versions {
        version.additional_printer_columns = Some(columns.clone());
    }
    if let Some(root) = root_schema(&mut crd) {
        root.title = None;
        forbid_null(root);
        let properties = root.properties.get_or_insert_default();
        for (name, type_) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
            properties.insert(name.into(), JSONSchemaProps { type_: Some(type_.into()), ..Default::default() });
        }
    }
    crd
}

fn with_optional_spec(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    if let Some(root) = root_schema(&mut crd) {
        root.required = None;
    }
    crd
}

/// kubectl takes a custom resource for the parent of an ApplySet only if its CRD says so.
fn as_apply_set_parent(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    crd.metadata.labels.get_or_insert_default().insert("applyset.kubernetes.io/is-parent-type".into(), "true".into());
    crd
}

fn root_schema(crd: &mut CustomResourceDefinition) -> Option<&mut JSONSchemaProps> {
    crd.spec.versions.first_mut()?.schema.as_mut()?.open_api_v3_schema.as_mut()
}

/// Makes the server drop a null instead of storing it, where it would count as present in `has()` rules.
fn forbid_null(schema: &mut JSONSchemaProps) {
    schema.nullable = None;
    if let Some(values) = &mut schema.enum_ {
        values.retain(|value| !value.0.is_null());
    }
    schema.properties.iter_mut().flat_map(|properties| properties.values_mut()).for_each(forbid_null);
    if let Some(JSONSchemaPropsOrArray::Schema(items)) = &mut schema.items {
        forbid_null(items);
    }
}

/// The message comes last, because it is as wide as it needs to be.
fn with_readiness(leading: &[(&str, &str)]) -> Vec<Column> {
    let trailing = [
        text("Ready", ".status.conditions[?(@.type=='Ready')].status"),
        age(),
        text("Message", ".status.conditions[?(@.type=='Ready')].message"),
    ];
    leading.iter().map(|(name, path)| text(name, path)).chain(trailing).collect()
}

fn text(name: &str, path: &str) -> Column {
    Column { name: name.into(), json_path: path.into(), type_: "string".into(), ..Default::default() }
}

fn age() -> Column {
    Column { type_: "date".into(), ..text("Age", ".metadata.creationTimestamp") }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn schema_of(name: &str) -> Value {
        let mut crd = crds().into_iter().find(|crd| crd.metadata.name.as_deref() == Some(name)).unwrap();
        serde_json::to_value(root_schema(&mut crd)).unwrap()
    }

    #[test]
    fn no_field_is_nullable() {
        assert!(!serde_json::to_string(&crds()).unwrap().contains("\"nullable\""));
    }

    #[test]
    fn a_component_gets_a_default_status_and_no_default_in_its_spec() {
        let properties = &schema_of("components.core.cs.sap.com")["properties"];
        assert_eq!(properties["status"]["default"], json!({"observedGeneration": -1}));
        assert!(!properties["spec"].to_string().contains("\"default\":"));
    }

    #[test]
    fn kinds_that_may_lack_a_spec_decode_without_one() {
        let bare = json!({"metadata": {"name": "bare"}});
        for name in ["components.core.cs.sap.com", "deployers.delivery.ocm.software"] {
            assert_eq!(schema_of(name)["required"], Value::Null, "{name}");
        }
        assert_eq!(serde_json::from_value::<core::Component>(bare.clone()).unwrap().spec, Default::default());
        assert_eq!(serde_json::from_value::<delivery::Deployer>(bare).unwrap().spec, Default::default());
    }

    #[test]
    fn only_deployers_are_parents_of_apply_sets() {
        let is_parent = |crd: &CustomResourceDefinition| {
            json!(crd.metadata.labels)["applyset.kubernetes.io/is-parent-type"] == "true"
        };
        let parents: Vec<_> = crds().into_iter().filter(is_parent).map(|crd| crd.spec.names.kind).collect();
        assert_eq!(parents, ["Deployer", "NamespacedDeployer"]);
    }

    #[test]
    fn all_owners_share_one_inventory_schema() {
        let entry = |name| schema_of(name)["properties"]["status"]["properties"]["inventory"]["items"].clone();
        let component = entry("components.core.cs.sap.com");
        assert_eq!(component["properties"]["fingerprint"]["type"], "string");
        assert_eq!(entry("deployers.delivery.ocm.software"), component);
        assert_eq!(entry("namespaceddeployers.delivery.ocm.software"), component);
    }
}
