//! Keys, users and their kubeconfigs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use k8s_openapi::ByteString;
use kube::{Client, Config};
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use serde_json::json;

use crate::directory::{Directory, write_private};
use crate::port::Port;

const API_SERVICE_ADDRESS: &str = "10.96.0.1";

/// The users `operator-1` to `operator-N` exist, besides `operator`.
pub const NUMBERED_OPERATORS: usize = 256;

pub(crate) const ADMIN: &str = "admin";
pub(crate) const CONTROLLERS: &str = "kube-controller-manager";
pub(crate) const NODE: &str = "node";

pub(crate) const CERTIFICATE_FILE: &str = "serving.crt";
pub(crate) const KEY_FILE: &str = "serving.key";
pub(crate) const SIGNING_KEY_FILE: &str = "service-accounts.key";
pub(crate) const VERIFYING_KEY_FILE: &str = "service-accounts.pub";
/// Beside it lies `clients.key`, for whoever wants to sign a client certificate.
pub(crate) const CLIENT_AUTHORITY_FILE: &str = "clients.crt";
pub(crate) const TOKEN_FILE: &str = "tokens.csv";

pub(crate) fn operators() -> impl Iterator<Item = String> {
    std::iter::once("operator".into()).chain((1..=NUMBERED_OPERATORS).map(|number| format!("operator-{number}")))
}

pub(crate) fn assert_operator(user: &str) {
    assert!(
        operators().any(|known| known == user),
        "the sandbox has no user {user:?}, only operator and operator-1 to operator-{NUMBERED_OPERATORS}"
    );
}

pub(crate) fn kubeconfig_path(directory: &Directory, user: &str) -> PathBuf {
    directory.state().join("users").join(format!("{user}.kubeconfig"))
}

pub(crate) struct Credentials {
    server: String,
    certificate: String,
    anonymous: Config,
    tokens: BTreeMap<String, String>,
}

impl Credentials {
    /// Writes the API server's files, and a kubeconfig for each user.
    pub fn issue(directory: &Directory, api_server: &Port) -> Result<Self> {
        let state = directory.state();
        let serving =
            rcgen::generate_simple_self_signed(["127.0.0.1", "localhost", API_SERVICE_ADDRESS].map(String::from))?;
        write_private(&state.join(CERTIFICATE_FILE), serving.cert.pem())?;
        write_private(&state.join(KEY_FILE), serving.signing_key.serialize_pem())?;

        let (key, mut authority) = (KeyPair::generate()?, CertificateParams::default());
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        write_private(&state.join(CLIENT_AUTHORITY_FILE), authority.self_signed(&key)?.pem())?;
        write_private(&state.join(CLIENT_AUTHORITY_FILE).with_extension("key"), key.serialize_pem())?;

        // Kept from run to run, because the tokens stored in Secrets are signed with it.
        if !state.join(SIGNING_KEY_FILE).exists() {
            let key = KeyPair::generate()?;
            write_private(&state.join(VERIFYING_KEY_FILE), key.public_key_pem())?;
            write_private(&state.join(SIGNING_KEY_FILE), key.serialize_pem())?;
        }

        let users = [ADMIN, CONTROLLERS, NODE].map(String::from).into_iter().chain(operators());
        let tokens = users.map(|user| Ok((user, random_token()?))).collect::<Result<BTreeMap<_, _>>>()?;
        let table: String =
            tokens.iter().map(|(user, token)| format!("{token},{user},{user},system:masters\n")).collect();
        write_private(&state.join(TOKEN_FILE), table)?;

        let server = format!("https://{}", api_server.address);
        let mut anonymous = Config::new(server.parse()?);
        anonymous.root_cert = Some(vec![serving.cert.der().to_vec()]);
        let credentials = Self { server, certificate: serving.cert.pem(), anonymous, tokens };
        std::fs::create_dir_all(state.join("users"))?;
        for user in credentials.tokens.keys() {
            credentials.write_kubeconfig(user, &kubeconfig_path(directory, user))?;
        }
        Ok(credentials)
    }

    pub fn write_kubeconfig(&self, user: &str, path: &Path) -> Result<()> {
        const NAME: &str = "tidewright-sandbox";
        let authority = ByteString(self.certificate.clone().into());
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": NAME, "cluster": {"server": self.server, "certificate-authority-data": authority}}],
            "users": [{"name": user, "user": {"token": self.tokens[user]}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": user}}],
            "current-context": NAME,
        });
        write_private(path, format!("{kubeconfig:#}\n"))
    }

    /// Built from nothing but the sandbox's own values, so that no variable or file can lead it elsewhere.
    pub fn config(&self, user: &str) -> Config {
        let mut config = self.anonymous.clone();
        config.auth_info.token = Some(self.tokens[user].clone().into());
        config
    }

    pub fn client(&self, user: &str) -> Client {
        Client::try_from(self.config(user)).expect("the sandbox's own certificate and token are well formed")
    }
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 24];
    File::open("/dev/urandom")
        .and_then(|mut source| source.read_exact(&mut bytes))
        .context("cannot read /dev/urandom")?;
    Ok(hex::encode(bytes))
}
