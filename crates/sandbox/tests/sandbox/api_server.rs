//! Identities, the record of requests, and what the API server may reach.

use std::io::ErrorKind;
use std::net::TcpListener;

use futures::StreamExt;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::authentication::v1::TokenRequest;
use k8s_openapi::api::core::v1::{ConfigMap, Service, ServiceAccount};
use k8s_openapi::api::rbac::v1::RoleBinding;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::api::PostParams;
use kube::config::Kubeconfig;
use kube::{Api, Client, Config};
use serde_json::json;
use tidewright_sandbox::{Options, Sandbox};

use crate::{SHARED, Space, create, eventually};

async fn config_for(user: &str) -> Config {
    let kubeconfig = Kubeconfig::read_from(SHARED.kubeconfig_for(user)).unwrap();
    let config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await;
    let mut config = config.unwrap();
    config.proxy_url = None;
    config
}

#[tokio::test]
async fn each_users_requests_are_recorded_apart_and_in_order() {
    Space::new("audit").await;
    let maps = Api::<ConfigMap>::namespaced(config_for("operator-1").await.try_into().unwrap(), "audit");
    let map = create(&maps, json!({"metadata": {"name": "a"}})).await;
    Api::<ConfigMap>::namespaced(SHARED.client_for("operator-2"), "audit").get("a").await.unwrap();
    maps.replace("a", &PostParams { dry_run: true, ..Default::default() }, &map).await.unwrap();
    maps.get("absent").await.unwrap_err();
    let mut open_watch = maps.watch(&Default::default(), "0").await.unwrap().boxed();
    open_watch.next().await.unwrap().unwrap();

    let requests = SHARED.requests("operator-1");
    let seen: Vec<_> =
        requests.iter().map(|r| (&*r.verb, &*r.name, r.code, r.dry_run, r.watch, r.is_write())).collect();
    let expected = [
        ("create", "a", 201, false, false, true),
        ("update", "a", 200, true, false, false),
        ("get", "absent", 404, false, false, false),
        ("watch", "", 200, false, true, false),
    ];
    assert_eq!(seen, expected);
    assert!(requests.iter().all(|request| request.resource == "configmaps" && request.namespace == "audit"));
    assert_eq!(SHARED.requests("operator-2").len(), 1);
}

#[tokio::test]
async fn a_service_account_token_gives_what_rbac_grants() {
    let space = Space::new("rbac").await;
    let (accounts, params) = (space.api::<ServiceAccount>(), PostParams::default());
    let request = json!({"spec": {"audiences": []}});
    let issued: TokenRequest = accounts.create_subresource("token", "default", &params, &request).await.unwrap();
    let mut config = config_for("operator-3").await;
    config.auth_info.token = Some(issued.status.unwrap().token.into());
    let maps = Api::<ConfigMap>::namespaced(Client::try_from(config).unwrap(), "rbac");
    let refusal = maps.list(&Default::default()).await.unwrap_err();
    assert!(matches!(&refusal, kube::Error::Api(status) if status.code == 403), "{refusal}");

    let binding = json!({
        "metadata": {"name": "view"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": "rbac"}],
    });
    create(&space.api::<RoleBinding>(), binding).await;
    eventually("the account may list", async || maps.list(&Default::default()).await.is_ok()).await;
}

/// Has a sandbox of its own, because an unavailable APIService stalls the deletion of every namespace.
#[tokio::test]
async fn webhooks_and_api_services_fail_without_dialling_their_service() {
    const CAUSE: &str = "dial unix no-container-runs-in-the-sandbox";
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let client = sandbox.client();
    let listener = TcpListener::bind("127.96.0.80:0").unwrap();
    let address = listener.local_addr().unwrap();
    let service = json!({
        "metadata": {"name": "server"},
        "spec": {"type": "ExternalName", "externalName": address.ip(), "ports": [{"port": address.port()}]},
    });
    create(&Api::<Service>::namespaced(client.clone(), "default"), service).await;
    let reference = json!({"namespace": "default", "name": "server", "port": address.port()});

    let webhook = json!({"metadata": {"name": "guard"}, "webhooks": [{
        "name": "guard.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": reference},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
    }]});
    create(&Api::<ValidatingWebhookConfiguration>::all(client.clone()), webhook).await;
    let maps = Api::<ConfigMap>::namespaced(client.clone(), "default");
    let map = serde_json::from_value(json!({"metadata": {"name": "a"}})).unwrap();
    let dry_run = PostParams { dry_run: true, ..Default::default() };
    let is_refused = async || maps.create(&dry_run, &map).await.is_err_and(|error| error.to_string().contains(CAUSE));
    eventually("the webhook call fails", is_refused).await;

    let api_services = Api::<APIService>::all(client);
    let api_service = json!({"metadata": {"name": "v1.example.com"}, "spec": {
        "group": "example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": reference,
    }});
    create(&api_services, api_service).await;
    let is_unavailable = async || json!(api_services.get("v1.example.com").await.unwrap()).to_string().contains(CAUSE);
    eventually("the APIService is unavailable", is_unavailable).await;

    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
