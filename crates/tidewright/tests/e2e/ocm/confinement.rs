use serde_json::json;

use super::support::*;
use crate::harness::manifests::*;

#[test]
fn a_deployer_acts_as_the_default_account_and_reaches_just_as_far_as_that() {
    let chain = Chain::shared("default");
    chain.release("1.0.0", &[config_map("a", "1")]);
    chain.resolve();
    chain.deployer(json!({"serviceAccountName": ""}));
    chain.await_verdict(DEPLOYER, "ApplyFailed", "system:serviceaccount:$NS:default");
    chain.undeploy();

    chain.create(
        cluster_role("$NS")
            .with("/rules", json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ALL_VERBS}])),
    );
    chain.bind("RoleBinding", "default", "$NS");
    chain.deployer(json!({"serviceAccountName": ""}));
    chain.await_version("1.0.0");
    chain.release("1.1.0", &[config_map("a", "2"), config_map("$NS", "2").with("/metadata/namespace", "default")]);
    chain.await_verdict(DEPLOYER, "ApplyFailed", "ConfigMap default/$NS");
    chain.assert_repaired("a", "1");
    let writes: Vec<_> =
        chain.requests().into_iter().filter(|it| it.resource == "configmaps" && it.is_write()).collect();
    let account = chain.expand("system:serviceaccount:$NS:default");
    assert!(!writes.is_empty() && writes.iter().all(|write| write.impersonated == account), "{writes:#?}");
}

#[test]
fn a_deleted_account_is_not_impersonated_though_its_binding_remains() {
    let chain = Chain::shared("deleted");
    chain.deploy(json!({}), &[config_map("a", "1")]);
    chain.delete("ServiceAccount", "deployer");
    chain.delete("ConfigMap", "a");
    chain.await_verdict(DEPLOYER, "ApplyFailed", "service account $NS/deployer does not exist");
    assert!(!chain.exists("ConfigMap", "a"));
    chain.grant(&ALL_VERBS);
    chain.await_value("a", "1");
    chain.await_version("1.0.0");
}

#[test]
fn configuration_from_another_namespace_is_refused_whether_named_or_inherited() {
    let (chain, other) = (Chain::shared("confined"), Chain::shared("lender"));
    other.create(
        object("v1", "ConfigMap", "config")
            .with("/data", json!({".ocmconfig": "type: generic.config.ocm.software/v1"})),
    );
    let foreign = json!({"ocmConfig": [{"kind": "ConfigMap", "name": "config", "namespace": other.namespace}]});
    let refusal = format!("ocm configuration ConfigMap {}/config is outside of namespace $NS", other.namespace);
    chain.deploy(json!({}), &[config_map("a", "1")]);
    chain.deployer(foreign.clone());
    chain.await_verdict(DEPLOYER, "GetConfigurationFailed", &refusal);
    chain.deployer(json!({}));
    chain.await_version("1.0.0");
    chain.repository(foreign);
    chain.await_verdict(DEPLOYER, "GetConfigurationFailed", &refusal);
    chain.await_verdict(RESOURCE, "Succeeded", "");
}
