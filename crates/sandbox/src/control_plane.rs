//! etcd, the API server and the controller manager.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ListParams, Patch, PatchParams};
use kube::runtime::conditions::is_crd_established;
use kube::runtime::wait::Condition;
use kube::{Api, Client, ResourceExt};
use parking_lot::Mutex;
use serde_json::json;

use crate::Options;
use crate::audit::{self, AuditLog};
use crate::credentials::{self, ADMIN, CERTIFICATE_FILE, Credentials, KEY_FILE};
use crate::credentials::{SIGNING_KEY_FILE, TOKEN_FILE, VERIFYING_KEY_FILE};
use crate::directory::{Directory, write_private};
use crate::port::Port;
use crate::process::Process;
use crate::program::{API_SERVER, CONTROLLERS, ETCD, ETCD_CLIENT, Program};
use crate::real_node::settings::{ADDRESS, SERVICE_RANGE};

pub(crate) const PROGRAMS: [Program; 3] = [ETCD, API_SERVER, CONTROLLERS];

const OMITTED_CONTROLLERS: [&str; 4] = [
    // The simulated node sends no heartbeat, and would be drained.
    "node-lifecycle-controller",
    // It reclaims a hostPath volume by deleting that path on this machine. The simulated node binds claims instead.
    "persistentvolume-binder-controller",
    "persistentvolume-attach-detach-controller",
    "persistentvolume-expander-controller",
];

pub(crate) struct ControlPlane {
    // Dropped in this order.
    controllers: Mutex<Process>,
    api_server: Mutex<Arc<Process>>,
    etcd: Mutex<Arc<Process>>,
    etcd_launch: Launch,
    api_server_launch: Launch,
    controllers_launch: Launch,
    credentials: Credentials,
    ports: [Port; 3],
}

impl ControlPlane {
    pub async fn start(
        directory: &Directory,
        audit: Option<&AuditLog>,
        Options { crds, real_node, .. }: &Options,
    ) -> Result<Self> {
        let [etcd_port, peer_port, api_port] = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let etcd_launch = etcd(directory, &etcd_port, &peer_port);
        let etcd = etcd_launch.spawn()?;
        let credentials = Credentials::issue(directory, &api_port)?;
        let client = credentials.client(ADMIN);
        etcd.wait_until(|| etcd_port.accepts_connections()).await?;

        let api_server_launch = api_server(directory, &api_port, &etcd_port, audit, *real_node)?;
        let api_server = api_server_launch.spawn()?;
        api_server.wait_until(|| is_ready(&client)).await?;

        // Before the controllers: the garbage collector looks for new kinds only every 30 seconds.
        install(crds, &client, &api_server).await?;
        let controllers_launch = controllers(directory);
        let controllers = controllers_launch.spawn()?;
        let accounts = Api::<ServiceAccount>::namespaced(client, "default");
        controllers.wait_until(|| async { Ok(accounts.get("default").await.map(drop)?) }).await?;

        Ok(Self {
            controllers: Mutex::new(controllers),
            api_server: Mutex::new(Arc::new(api_server)),
            etcd: Mutex::new(Arc::new(etcd)),
            etcd_launch,
            api_server_launch,
            controllers_launch,
            credentials,
            ports: [etcd_port, peer_port, api_port],
        })
    }

    pub fn etcd_url(&self) -> String {
        format!("http://{}", self.ports[0].address)
    }

    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    pub async fn restore_etcd(&self, snapshot: &Path, before_serving: impl FnOnce()) -> Result<()> {
        self.controllers.lock().kill();
        self.api_server.lock().kill();
        self.etcd.lock().kill();
        let state = &self.etcd_launch.state;
        std::fs::remove_dir_all(state.join("etcd"))?;
        let peers = format!("http://{}", self.ports[1].address);
        let mut restore = ETCD_CLIENT.command()?;
        restore.args(["snapshot", "restore"]).arg(snapshot).args(["--data-dir=etcd", "--name=default"]);
        restore.args([format!("--initial-cluster=default={peers}"), format!("--initial-advertise-peer-urls={peers}")]);
        let output = restore.current_dir(state).output()?;
        anyhow::ensure!(output.status.success(), "cannot restore etcd: {}", String::from_utf8_lossy(&output.stderr));
        let etcd = Arc::new(self.etcd_launch.spawn()?);
        *self.etcd.lock() = etcd.clone();
        etcd.wait_until(|| self.ports[0].accepts_connections()).await?;
        before_serving();
        self.restart_api_server().await
    }

    pub async fn restart_api_server(&self) -> Result<()> {
        // The controller manager gives up if the server goes while it is still starting, and nothing tells when that is over.
        self.controllers.lock().kill();
        let successor = {
            let mut current = self.api_server.lock();
            current.kill();
            *current = Arc::new(self.api_server_launch.spawn()?);
            Arc::clone(&current)
        };
        let client = self.credentials.client(ADMIN);
        successor.wait_until(|| is_ready(&client)).await?;
        successor.wait_until(|| stir_unestablished_crds(&client)).await?;
        *self.controllers.lock() = self.controllers_launch.spawn()?;
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        self.etcd.lock().check()?;
        self.api_server.lock().check()?;
        self.controllers.lock().check()
    }
}

/// How to run one program. Relative paths in its arguments are in the state directory.
struct Launch {
    program: Program,
    arguments: Vec<OsString>,
    state: PathBuf,
    log: PathBuf,
}

impl Launch {
    fn new(program: Program, directory: &Directory) -> Self {
        Self { program, arguments: Vec::new(), state: directory.state(), log: directory.log(program.name) }
    }

    fn flag(mut self, name: &str, value: impl Into<OsString>) -> Self {
        let mut argument = OsString::from(format!("--{name}="));
        argument.push(value.into());
        self.arguments.push(argument);
        self
    }

    fn spawn(&self) -> Result<Process> {
        let mut command = self.program.command()?;
        command.args(&self.arguments).current_dir(&self.state);
        Process::spawn_with_log(self.program.name, command, self.log.clone())
    }
}

fn etcd(directory: &Directory, clients: &Port, peers: &Port) -> Launch {
    let url = |port: &Port| format!("http://{}", port.address);
    Launch::new(ETCD, directory)
        .flag("data-dir", "etcd")
        .flag("listen-client-urls", url(clients))
        .flag("advertise-client-urls", url(clients))
        .flag("listen-peer-urls", url(peers))
        .flag("initial-advertise-peer-urls", url(peers))
        .flag("initial-cluster", format!("default={}", url(peers)))
        .flag("enable-grpc-gateway", "false")
        .flag("unsafe-no-fsync", "true")
        // The lone member waits out an election before it serves.
        .flag("heartbeat-interval", "20")
        .flag("election-timeout", "200")
}

fn api_server(
    directory: &Directory,
    port: &Port,
    etcd: &Port,
    audit: Option<&AuditLog>,
    has_real_node: bool,
) -> Result<Launch> {
    let launch = Launch::new(API_SERVER, directory)
        .flag("etcd-servers", format!("http://{}", etcd.address))
        .flag("secure-port", port.address.port().to_string())
        .flag("tls-cert-file", CERTIFICATE_FILE)
        .flag("tls-private-key-file", KEY_FILE)
        .flag("client-ca-file", credentials::CLIENT_AUTHORITY_FILE)
        .flag("token-auth-file", TOKEN_FILE)
        .flag("authorization-mode", "RBAC")
        .flag("service-account-issuer", "https://kubernetes.default.svc")
        .flag("service-account-key-file", VERIFYING_KEY_FILE)
        .flag("service-account-signing-key-file", SIGNING_KEY_FILE)
        .flag("allow-privileged", "true")
        // Only the omitted node lifecycle controller would lift that taint.
        .flag("disable-admission-plugins", "TaintNodesByCondition");
    let launch = match has_real_node {
        true => launch
            .flag("advertise-address", ADDRESS)
            .flag("service-cluster-ip-range", SERVICE_RANGE)
            .flag("kubelet-preferred-address-types", "InternalIP"),
        false => on_loopback_only(launch, directory, port)?,
    };
    let Some(audit) = audit else { return Ok(launch) };

    write_private(&directory.state().join("audit-policy.json"), audit::policy().to_string())?;
    Ok(launch
        .flag("audit-policy-file", "audit-policy.json")
        .flag("audit-log-path", audit.path())
        // In megabytes. A rotation would hide requests from the reader.
        .flag("audit-log-maxsize", "1000000"))
}

fn on_loopback_only(launch: Launch, directory: &Directory, port: &Port) -> Result<Launch> {
    // Whatever the server would send to a Service, Pod or node (webhooks, APIServices, proxies, logs) goes to a
    // socket that does not exist. Made-up addresses are never dialled, and the error says why the call failed.
    let egress = json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": {
            "proxyProtocol": "HTTPConnect",
            "transport": {"uds": {"udsName": "no-container-runs-in-the-sandbox"}},
        }}],
    });
    write_private(&directory.state().join("egress.json"), egress.to_string())?;
    Ok(launch
        .flag("bind-address", port.address.ip().to_string())
        .flag("advertise-address", port.address.ip().to_string())
        // A loopback address is not allowed as the endpoint of the `kubernetes` Service.
        .flag("endpoint-reconciler-type", "none")
        .flag("service-cluster-ip-range", "127.96.0.0/16")
        .flag("egress-selector-config-file", "egress.json"))
}

fn controllers(directory: &Directory) -> Launch {
    Launch::new(CONTROLLERS, directory)
        .flag("kubeconfig", credentials::kubeconfig_path(directory, credentials::CONTROLLERS))
        .flag("controllers", format!("*,-{}", OMITTED_CONTROLLERS.join(",-")))
        .flag("secure-port", "0")
        .flag("leader-elect", "false")
        .flag("root-ca-file", CERTIFICATE_FILE)
        .flag("service-account-private-key-file", SIGNING_KEY_FILE)
        // The default is a system directory, which it would create.
        .flag("flex-volume-plugin-dir", "volume-plugins")
        // The pinned etcd cannot serve streaming lists, and each refused try would be logged as an error.
        .flag("feature-gates", "WatchListClient=false")
        .flag("kube-api-qps", "1000")
        .flag("kube-api-burst", "2000")
}

async fn is_ready(client: &Client) -> Result<()> {
    client.request_text(http::Request::get("/readyz").body(Vec::new())?).await?;
    Ok(())
}

/// A server establishes a CRD only when it sees it change. One whose names its predecessor had just accepted would
/// wait five minutes for the next resync.
async fn stir_unestablished_crds(client: &Client) -> Result<()> {
    let api = Api::<CustomResourceDefinition>::all(client.clone());
    for mut crd in api.list(&ListParams::default()).await? {
        if !is_crd_established().matches_object(Some(&crd)) {
            let conditions = crd.status.iter_mut().flat_map(|status| status.conditions.iter_mut().flatten());
            conditions.for_each(|condition| condition.message = None);
            api.patch_status(&crd.name_any(), &PatchParams::default(), &Patch::Merge(&crd)).await?;
        }
    }
    Ok(())
}

async fn install(crds: &[CustomResourceDefinition], client: &Client, api_server: &Process) -> Result<()> {
    let api = Api::<CustomResourceDefinition>::all(client.clone());
    let params = PatchParams::apply("tidewright-sandbox").force();
    for crd in crds {
        let name = crd.name_any();
        api.patch(&name, &params, &Patch::Apply(crd)).await.with_context(|| format!("cannot install CRD {name}"))?;
    }
    for name in crds.iter().map(ResourceExt::name_any) {
        let established = || async {
            ensure!(is_crd_established().matches_object(Some(&api.get(&name).await?)), "CRD {name} is not served");
            Ok(())
        };
        api_server.wait_until(established).await?;
    }
    Ok(())
}
