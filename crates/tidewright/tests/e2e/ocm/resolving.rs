use serde_json::{Value, json};
use tidewright_ocm::{NewComponent, SigningKey};

use super::gate::Gate;
use super::support::*;
use crate::harness::manifests::*;
use crate::harness::{block_on, let_time_pass, message, shared_data};

const REQUEST: &str = "tidewright.dev/reconcile-requested-at";

fn secret(name: &str, key: &str, value: impl ToString) -> Value {
    object("v1", "Secret", name).with("/stringData", json!({key: value.to_string()}))
}

fn ocm_config(name: &str, entries: Value) -> Value {
    let text = json!({"type": "generic.config.ocm.software/v1", "configurations": entries}).to_string();
    object("v1", "ConfigMap", name).with("/data", json!({".ocmconfig": text}))
}

fn docker_login(gate: &Gate, password: &str) -> Value {
    secret("login", ".dockerconfigjson", json!({"auths": {&gate.address: {"username": "ci", "password": password}}}))
}

#[test]
fn the_highest_version_that_passes_the_filter_is_taken_and_a_downgrade_needs_consent() {
    let chain = Chain::shared("versions");
    chain.repository(json!({}));
    chain.release("1.0.0", &[]);
    chain.follow(json!({"semver": "^2", "semverFilter": r"\.0$"}));
    chain.await_verdict(COMPONENT, "CheckVersionFailed", "no version matches");
    ["2.1.1", "3.0.0", "2.1.0"].iter().for_each(|version| chain.release(version, &[]));
    chain.await_verdict(COMPONENT, "Succeeded", "Applied version 2.1.0");

    chain.follow(json!({"semver": "1.0.0"}));
    let refused = chain.await_verdict(COMPONENT, "CheckVersionFailed", "2.1.0");
    assert_eq!(
        (&refused["status"]["component"]["version"], &refused["status"]["observedGeneration"]),
        (&json!("2.1.0"), &json!(1))
    );
    chain.follow(json!({"semver": "1.0.0", "downgradePolicy": "Allow"}));
    chain.await_verdict(COMPONENT, "Succeeded", "Applied version 1.0.0");
}

#[test]
fn a_signed_version_is_delivered_and_forgeries_are_refused_while_drift_is_still_repaired() {
    let chain = Chain::shared("signed");
    chain.push(&signed(chain.version("1.0.0", &[config_map("a", "1"), config_map("b", "1")])));
    chain.grant(&ALL_VERBS);
    chain.repository(json!({}));
    chain.follow(json!({"verify": [{"signature": "release", "secretRef": {"name": "keys"}}]}));
    chain.resource(json!({}));
    chain.deployer(json!({}));
    chain.await_verdict(COMPONENT, "GetComponentVersionFailed", "Secret $NS/keys does not exist");
    chain.create(secret("keys", "release", KEY.public_key_pem()));
    chain.await_version("1.0.0");

    let mut forged = chain.version("1.1.0", &[config_map("a", "forged")]);
    forged.signatures = signed(chain.version("1.1.0", &[config_map("a", "2")])).signatures;
    chain.push(&forged);
    chain.await_verdict(COMPONENT, "GetComponentVersionFailed", "1.1.0");
    chain.await_verdict(DEPLOYER, "ResourceIsNotAvailable", "signature");
    chain.assert_repaired("a", "1");

    // No signature covers where the content is fetched from.
    let mut redirected = chain.version("1.2.0", &[config_map("a", "forged")]);
    redirected.resources[0].digest = chain.version("1.2.0", &[config_map("a", "2")]).resources.remove(0).digest;
    chain.push(&signed(redirected));
    chain.await_verdict(RESOURCE, "GetOCMResourceFailed", "digest mismatch");
    chain.resource(json!({"verificationPolicy": "Never"}));
    chain.await_verdict(DEPLOYER, "GetOCMResourceFailed", "digest mismatch");
    chain.assert_repaired("a", "1");
    assert!(chain.exists("ConfigMap", "b"));

    chain.push(&signed(chain.version("1.3.0", &[config_map("a", "3")])));
    chain.await_version("1.3.0");
    chain.create(secret("keys", "release", SigningKey::generate().unwrap().public_key_pem()));
    chain.await_verdict(COMPONENT, "GetComponentVersionFailed", "signature");
}

#[test]
fn signing_configuration_demands_a_signature_and_a_bad_verify_entry_is_named() {
    let chain = Chain::shared("signing");
    let identity = json!({"type": "RSA/v1alpha1", "algorithm": "RSASSA-PSS", "signature": "release"});
    let key = json!({"type": "RSACredentials/v1", "publicKeyPEM": KEY.public_key_pem()});
    chain.create(ocm_config(
        "signing",
        json!([
            {"type": "signing.config.ocm.software/v1alpha1", "signature": "release"},
            {"type": "credentials.config.ocm.software", "consumers": [{"identity": identity, "credentials": [key]}]},
        ]),
    ));
    chain.release("1.0.0", &[]);
    chain.repository(json!({"ocmConfig": [{"kind": "ConfigMap", "name": "signing"}]}));
    chain.follow(json!({}));
    chain.await_verdict(COMPONENT, "GetComponentVersionFailed", "release");
    chain.push(&signed(chain.version("1.0.0", &[])));
    chain.await_verdict(COMPONENT, "Succeeded", "1.0.0");
    chain.follow(json!({"verify": [{"signature": "release"}]}));
    chain.await_verdict(COMPONENT, "GetComponentVersionFailed", "give either value or secretRef");
    chain.follow(json!({"verify": [{"signature": "release", "value": "!"}]}));
    chain.await_verdict(COMPONENT, "GetComponentVersionFailed", "not base64");
}

#[test]
fn a_rotated_login_is_used_at_once_and_the_cache_serves_no_tenant_without_one() {
    let chain = Chain::shared("login");
    let gate = Gate::before(&chain.registry);
    gate.rules().login = Some("Y2k6cmlnaHQ=");
    let repository = json!({"type": "OCIRegistry", "baseUrl": format!("http://{}/{}", gate.address, chain.namespace)});
    chain.release("1.0.0", &[config_map("a", "1")]);
    chain.grant(&ALL_VERBS);
    chain.create(docker_login(&gate, "CANARY"));
    chain.repository(json!({"repositorySpec": repository, "ocmConfig": [{"kind": "Secret", "name": "login"}]}));
    chain.follow(json!({"interval": "1h"}));
    chain.resource(json!({}));
    chain.deployer(json!({}));
    assert!(!chain.await_verdict(COMPONENT, "CheckVersionFailed", "401").to_string().contains("CANARY"));
    chain.create(docker_login(&gate, "right"));
    let inherited = json!([{"apiVersion": "v1", "kind": "Secret", "name": "login", "namespace": chain.namespace, "policy": "Propagate"}]);
    assert_eq!(chain.await_version("1.0.0")["status"]["effectiveOCMConfig"], inherited);

    let stranger = Chain::shared("stranger");
    stranger.repository(json!({"repositorySpec": repository}));
    stranger.follow(json!({"semver": "1.0.0"}));
    stranger.await_verdict(COMPONENT, "GetComponentVersionFailed", "401");

    let kept = json!([{"apiVersion": API, "kind": "Repository", "name": "app", "policy": "DoNotPropagate"}]);
    chain.follow(json!({"interval": "1h", "ocmConfig": kept}));
    assert_eq!(chain.await_verdict(COMPONENT, "Succeeded", "")["status"]["effectiveOCMConfig"][0]["name"], "login");
    chain.await_verdict(RESOURCE, "GetComponentVersionFailed", "401");
}

#[test]
fn an_outage_leaves_the_objects_in_repair_and_an_unchanged_digest_is_not_fetched_again() {
    let chain = Chain::shared("outage");
    let gate = Gate::before(&chain.registry);
    chain.release("1.0.0", &[config_map("a", "intact")]);
    chain.grant(&ALL_VERBS);
    let repository = json!({"type": "OCIRegistry", "baseUrl": format!("http://{}/$NS", gate.address)});
    chain.repository(json!({"repositorySpec": repository, "interval": "300ms"}));
    chain.follow(json!({}));
    chain.resource(json!({}));
    gate.rules().damage = Some(("intact", "broken"));
    chain.deployer(json!({}));
    chain.await_verdict(DEPLOYER, "GetOCMResourceFailed", "digest mismatch");
    assert!(!chain.exists("ConfigMap", "a"));
    let intact_since = {
        let mut rules = gate.rules();
        rules.damage = None;
        rules.seen.len()
    };
    chain.await_version("1.0.0");
    let downloads = gate.blob_requests();

    gate.rules().is_closed = true;
    chain.await_verdict(REPOSITORY, "GetRepositoryFailed", "503");
    chain.await_verdict(COMPONENT, "GetResourceFailed", "OCM Repository is not ready");
    chain.await_verdict(DEPLOYER, "ResourceIsNotAvailable", "503");
    chain.delete("ConfigMap", "a");
    chain.await_value("a", "intact");

    let writes = chain.member_writes();
    gate.rules().is_closed = false;
    chain.await_version("1.0.0");
    chain.deployer(json!({"wait": true}));
    chain.await_version("1.0.0");
    assert_eq!((gate.blob_requests(), chain.member_writes()), (downloads, writes));

    chain.release("1.1.0", &[config_map("a", "intact")]);
    chain.await_version("1.1.0");
    let digest = chain.get(RESOURCE, "app")["status"]["resource"]["digest"]["value"].as_str().unwrap().to_owned();
    let fetches = |seen: &[String]| seen.iter().filter(|line| line.contains(&digest)).count();
    let seen = gate.rules().seen.clone();
    assert_eq!(fetches(&seen[intact_since..]), 1);
}

#[test]
fn a_reference_path_leads_through_a_resolver_and_status_fields_are_evaluated() {
    let chain = Chain::shared("path");
    let child = NewComponent::new("acme.example/child", "2.0.0", "acme").with_blob(
        "manifests",
        "text/yaml",
        chain.text(&[config_map("a", "child")]),
    );
    let elsewhere = format!("{}/elsewhere", chain.url());
    let descriptor = block_on(Chain::session(&elsewhere).publish(&child)).unwrap();
    chain.push(&NewComponent::new(NAME, "1.0.0", "acme").with_reference("part", &descriptor).unwrap());
    let resolver =
        json!({"repository": {"type": "OCIRegistry", "baseUrl": elsewhere}, "componentNamePattern": "*/child"});
    chain.create(ocm_config(
        "routes",
        json!([{"type": "resolvers.config.ocm.software/v1alpha1", "resolvers": [resolver]}]),
    ));
    chain.repository(json!({"ocmConfig": [{"kind": "ConfigMap", "name": "routes"}]}));
    chain.follow(json!({}));
    chain.resource(json!({}));
    chain.await_verdict(RESOURCE, "GetOCMResourceFailed", "manifests");

    let selector = json!({"byReference": {"resource": {"name": "manifests"}, "referencePath": [{"name": "part"}]}});
    chain.resource(json!({"resource": selector, "additionalStatusFields": {"x": "resource.missing"}}));
    chain.await_verdict(RESOURCE, "StatusSetFailed", "missing");
    chain.resource(
        json!({"resource": selector, "additionalStatusFields": {"oci": {"host": "resource.access.toOCI().host"}}}),
    );
    let status = &chain.await_verdict(RESOURCE, "Succeeded", "Applied version 2.0.0")["status"];
    assert_eq!(status["additional"], json!({"oci": {"host": chain.registry}}));
    assert_eq!(status["component"]["component"], "acme.example/child");
    chain.grant(&ALL_VERBS);
    chain.deployer(json!({}));
    chain.await_verdict(DEPLOYER, "Succeeded", "Applied acme.example/child:2.0.0");
    chain.await_value("a", "child");
}

#[test]
fn a_suspended_object_stands_still_and_a_request_has_each_kind_look_now() {
    let chain = Chain::shared("request");
    chain.deploy(json!({}), &[config_map("a", "1")]);
    chain.follow(json!({"interval": "0s"}));
    chain.await_verdict(COMPONENT, "Succeeded", "1.0.0");
    chain.deployer(json!({"suspend": true}));
    // Nothing shows when the operator has heard of it, and members come by another watch.
    let_time_pass();
    chain.release("1.1.0", &[config_map("a", "2")]);
    chain.patch("ConfigMap", "a", json!({"data": {"key": "edited"}}));
    let_time_pass();
    chain.await_verdict(COMPONENT, "Succeeded", "1.0.0");
    let request = |kind| {
        chain.patch(kind, "app", json!({"metadata": {"annotations": {REQUEST: "now"}}}));
        chain.await_that(kind, "app", |object| object["status"]["lastHandledReconcileAt"] == "now")
    };
    request(REPOSITORY);
    assert_eq!(message(&request(COMPONENT)), "Applied version 1.1.0");
    request(RESOURCE);
    assert_eq!(chain.get("ConfigMap", "a")["data"]["key"], "edited");
    assert_eq!(chain.get(DEPLOYER, "app")["status"]["observedGeneration"], 1);
    chain.deployer(json!({}));
    chain.await_version("1.1.0");
    let dry_runs = || chain.requests().iter().filter(|request| request.dry_run).count();
    let before = dry_runs();
    request(DEPLOYER);
    assert!(dry_runs() > before);
}

#[test]
fn a_deployer_that_is_suspended_while_its_registry_is_slow_writes_nothing() {
    let mut chain = Chain::shared("slow");
    chain.release("1.0.0", &[config_map("a", "1")]);
    let gate = Gate::before(&chain.registry);
    chain.registry.clone_from(&gate.address);
    chain.grant(&ALL_VERBS);
    chain.resolve();
    chain.follow(json!({"interval": "0s"}));
    chain.await_verdict(COMPONENT, "Succeeded", "1.0.0");
    chain.await_verdict(RESOURCE, "Succeeded", "");
    // The gate answers nobody while its rules are held. A request has the deployer ask the registry, and not a cache.
    let held = gate.rules();
    let spec = json!({"resourceRef": {"name": "app"}, "serviceAccountName": "deployer"});
    chain.create(object(API, DEPLOYER, "app").annotated(REQUEST, "now").with("/spec", spec));
    let_time_pass();
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": true}}));
    let_time_pass();
    drop(held);
    let_time_pass();
    assert!(!chain.exists("ConfigMap", "a"));
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": false}}));
    chain.await_value("a", "1");
}

#[test]
fn a_chain_unwinds_from_its_deployer_and_namesakes_elsewhere_hold_nothing_up() {
    let (chain, namesake) = (Chain::shared("unwind"), Chain::shared("namesake"));
    namesake.resolve();
    namesake.deployer(json!({}));
    chain.deploy(json!({}), &[config_map("a", "1")]);
    [REPOSITORY, COMPONENT, RESOURCE].iter().for_each(|kind| chain.delete(kind, "app"));
    chain.await_verdict(
        REPOSITORY,
        "DeletionFailed",
        "cannot be removed as components are still referencing it: $NS/app",
    );
    chain.await_verdict(
        COMPONENT,
        "DeletionFailed",
        "cannot be removed as resources are still referencing it: $NS/app",
    );
    chain.await_verdict(RESOURCE, "DeletionFailed", "cannot be removed as deployers are still referencing it: $NS/app");
    chain.assert_repaired("a", "1");
    chain.undeploy();
    chain.await_gone(REPOSITORY, "app");
    assert!(!chain.exists("ConfigMap", "a"));
}

#[test]
fn a_replicated_version_keeps_its_signature_and_a_failed_transfer_is_reported() {
    let (chain, mirror) = (Chain::shared("replicate"), Chain::shared("mirror"));
    let second = block_on(tidewright_sandbox::Registry::start()).unwrap();
    let at = |url: String| json!({"interval": "1h", "repositorySpec": {"type": "OCIRegistry", "baseUrl": url}});
    let gate = Gate::before(second.address());
    gate.rules().login = Some("Y2k6cmlnaHQ=");
    chain.push(&signed(chain.version("1.0.0", &[config_map("a", "1")])));
    chain.resolve();
    chain.link("Repository", "target", at(format!("http://{}", gate.address)), json!({}));
    chain.link(
        "Replication",
        "app",
        json!({"componentRef": {"name": "app"}, "targetRepositoryRef": {"name": "target"}}),
        json!({}),
    );
    let failed = chain.await_verdict("Replication", "ReplicationFailed", "401");
    assert_eq!(failed["status"]["lastFailedTransferEvents"][0]["name"], "acme.example/app:1.0.0");

    let target = at(format!("http://{}", second.address()));
    chain.link("Repository", "target", target.clone(), json!({}));
    let done = chain.await_verdict("Replication", "Succeeded", "Successfully transferred component version 1.0.0");
    assert_eq!(
        done["status"]["lastTransferredDigest"],
        chain.get(COMPONENT, "app")["status"]["component"]["digest"]["value"]
    );
    assert_eq!(condition(&done, "TransferInProgress")["reason"], "TransferComplete");
    chain.push(&signed(chain.version("1.1.0", &[config_map("a", "2")])));
    chain.await_verdict("Replication", "Succeeded", "1.1.0");

    mirror.create(secret("keys", "release", KEY.public_key_pem()));
    mirror.repository(target);
    mirror.follow(json!({"verify": [{"signature": "release", "secretRef": {"name": "keys"}}]}));
    mirror.resource(json!({}));
    mirror.grant(&ALL_VERBS);
    mirror.deployer(json!({}));
    mirror.await_value("a", "2");
    chain.delete("Replication", "app");
    chain.await_gone("Replication", "app");
}

#[test]
fn every_custom_resource_in_the_public_examples_is_accepted() {
    let Some(examples) = shared_data("ocm/examples") else { return };
    let (chain, mut accepted) = (Chain::shared("examples"), 0);
    let folders = examples.read_dir().unwrap().filter_map(|folder| folder.unwrap().path().read_dir().ok());
    for file in
        folders.flatten().map(|file| file.unwrap().path()).filter(|file| file.extension() == Some("yaml".as_ref()))
    {
        for document in tidewright_yaml::documents(&std::fs::read(&file).unwrap()).unwrap() {
            let object = document.value;
            if object["apiVersion"] != API {
                continue;
            }
            // Only a dry run, since the examples name registries that are not ours.
            let kind = format!("{}.delivery.ocm.software", object["kind"].as_str().unwrap());
            let collection = chain.world.resource(&kind).unwrap().collection(Some(&chain.namespace));
            let (path, object) = (
                format!("{collection}?dryRun=All&fieldValidation=Strict"),
                object.with("/metadata/namespace", &*chain.namespace),
            );
            let stored = block_on(chain.client().post(&path, &object, tidewright_cluster::View::Whole));
            stored.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
            accepted += 1;
        }
    }
    assert!(accepted > 30, "{accepted}");
}
