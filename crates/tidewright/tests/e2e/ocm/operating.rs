use serde_json::json;
use tidewright_ocm::{Client, Config, Options, RepositorySpec, Session};

use super::gate::Gate;
use super::support::*;
use crate::harness::manifests::*;
use crate::harness::{World, block_on, eventually, let_time_pass};

/// One test, since each needs an operator of its own and a control plane is costly.
#[test]
fn flags_restarts_and_a_lone_api() {
    let world = World::without_operator();
    let chain = Chain::new(world.scene("flags"));
    for plural in ["components", "blueprints", "blueprintversions"] {
        chain.delete("CustomResourceDefinition", &format!("{plural}.core.cs.sap.com"));
        chain.await_gone("CustomResourceDefinition", &format!("{plural}.core.cs.sap.com"));
    }
    a_kind_that_is_switched_off_is_left_alone(&chain);
    a_restart_writes_nothing_and_repairs_though_the_chain_is_broken(&chain);
    a_watch_ends_with_its_last_user(&chain);
    tenants_stay_in_their_namespace_hosts_and_folder(&Chain::new(world.scene("tenant")));
}

fn a_kind_that_is_switched_off_is_left_alone(chain: &Chain) {
    chain.world.start_operator(&["--enable-deployer=false"]);
    chain.cluster_deployer(json!({}));
    chain.deploy(json!({}), &[config_map("a", "1")]);
    assert!(chain.get(CLUSTER_DEPLOYER, "$NS")["status"].is_null());
    chain.world.start_operator(&["--enable-namespaced-deployer=false"]);
    chain.delete("ConfigMap", "a");
    chain.await_verdict(CLUSTER_DEPLOYER, "Succeeded", "1.0.0");
    assert!(!chain.exists("ConfigMap", "a"));
    chain.delete(CLUSTER_DEPLOYER, "$NS");
    chain.await_gone(CLUSTER_DEPLOYER, "$NS");
    chain.world.start_operator(&[]);
    chain.await_value("a", "1");
    let_time_pass();
}

fn a_restart_writes_nothing_and_repairs_though_the_chain_is_broken(chain: &Chain) {
    let writes = || chain.requests().into_iter().filter(|request| request.is_write()).collect::<Vec<_>>();
    let before = writes();
    chain.world.start_operator(&[]);
    let_time_pass();
    assert_eq!(writes(), before);
    chain.follow(json!({"semver": ">=9"}));
    chain.await_verdict(DEPLOYER, "ResourceIsNotAvailable", "no version matches");
    chain.world.start_operator(&[]);
    chain.assert_repaired("a", "1");
    chain.follow(json!({}));
    chain.await_version("1.0.0");
}

fn a_watch_ends_with_its_last_user(chain: &Chain) {
    let open_watches = || {
        let metrics = chain.kubectl(&["get", "--raw", "/metrics"]);
        let is_it = |line: &&str| {
            line.starts_with("apiserver_longrunning_requests") && line.contains(r#"resource="podtemplates""#)
        };
        metrics.lines().filter(is_it).map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap()).sum::<u32>()
    };
    let (others, second) = (open_watches(), Chain::new(chain.world.scene("second")));
    let template = [object("v1", "PodTemplate", "t").with("/template", deployment("t", 1)["spec"]["template"].clone())];
    second.deploy(json!({}), &template);
    chain.release("1.1.0", &template);
    chain.await_version("1.1.0");
    assert_eq!(open_watches(), others + 1);
    chain.undeploy();
    second.delete("PodTemplate", "t");
    second.await_exists("PodTemplate", "t");
    second.undeploy();
    eventually("the watch to end", || (open_watches() == others).then_some(()).ok_or(String::new()));
}

fn tenants_stay_in_their_namespace_hosts_and_folder(chain: &Chain) {
    let (gate, root) = (Gate::before(&chain.registry), chain.world.sandbox.dir().join("archives"));
    std::fs::create_dir(&root).unwrap();
    let flags = [format!("--allowed-source-hosts={}", gate.address), format!("--ocm-ctf-root={}", root.display())];
    chain.world.start_operator(&[
        &flags[0],
        &flags[1],
        "--no-cross-namespace-refs",
        "--deployer-download-max-resource-size=50",
    ]);
    let not_allowed = format!("{} is not among the hosts", chain.registry);
    chain.release("1.0.0", &[config_map("a", "1")]);
    chain.resolve();
    chain.await_verdict(REPOSITORY, "GetRepositoryFailed", &not_allowed);
    gate.rules().redirect_blobs = Some(chain.registry.clone());
    chain.repository(
        json!({"repositorySpec": {"type": "OCIRegistry", "baseUrl": format!("http://{}/$NS", gate.address)}}),
    );
    chain.await_verdict(COMPONENT, "GetComponentVersionFailed", &not_allowed);
    chain.repository(json!({"ocmConfig": [{"kind": "Secret", "name": "login", "namespace": "default"}]}));
    chain.await_verdict(REPOSITORY, "GetConfigurationFailed", "another namespace");

    let client = Client::new(Options { ctf_root: Some(root), ..Options::default() });
    block_on(
        Session::new(&client, RepositorySpec::ctf("app"), Config::default())
            .publish(&chain.version("1.1.0", &[config_map("a", "1")])),
    )
    .unwrap();
    chain.repository(json!({"repositorySpec": {"type": "CTF", "filePath": ".."}}));
    chain.await_verdict(REPOSITORY, "GetRepositoryFailed", "");
    chain.repository(json!({"repositorySpec": {"type": "CTF", "filePath": "app"}}));
    chain.deployer(json!({}));
    chain.await_verdict(DEPLOYER, "GetOCMResourceFailed", "exceeds the limit of 50");
}
