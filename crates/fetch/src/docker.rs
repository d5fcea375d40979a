//! Docker's `config.json`.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use crate::secret_document::{self, Field};
use crate::{Host, Login, Result, bail, error};

const DOCKER_HUB: &str = "index.docker.io";

#[derive(Clone, Default)]
struct DockerConfig {
    logins: BTreeMap<String, Login>,
    helpers: BTreeMap<String, String>,
    default_helper: String,
}

/// Any number of configurations. Of two with a login for one host, the first counts.
#[derive(Clone, Default)]
pub struct DockerLogins(Vec<DockerConfig>);

impl DockerLogins {
    /// Credential helpers are run only for a document that `is_trusted`. Returns a warning if any are ignored.
    pub fn read(&mut self, content: &[u8], is_trusted: bool) -> Result<Option<String>> {
        if is_trusted && content.trim_ascii().is_empty() {
            return Ok(None);
        }
        let document = secret_document::parse(content)?;
        if !document.is_object() {
            bail!(Config, "a Docker configuration must be a JSON object");
        }
        let root = Field::root(&document);
        let mut docker = DockerConfig::default();
        for (server, entry) in root.get("auths").members()? {
            let login = read_login(&entry)?;
            // Where the keys of one host differ only in scheme or path, the bare one wins.
            if login != Login::default()
                && (server == authority(server) || !docker.logins.contains_key(&authority(server)))
            {
                docker.logins.insert(authority(server), login);
            }
        }
        let (helpers, default_helper) = (root.get("credHelpers").strings()?, root.get("credsStore").text()?);
        let is_ignored = !(is_trusted || helpers.is_empty() && default_helper.is_empty());
        if is_trusted {
            docker.helpers = helpers.into_iter().map(|(server, helper)| (authority(&server), helper)).collect();
            docker.default_helper = default_helper.into();
        }
        self.0.push(docker);
        Ok(is_ignored.then(|| "credHelpers and credsStore are ignored: credential helpers are not run".into()))
    }

    pub async fn login(&self, host: &Host) -> Result<Login> {
        // An entry for the very port is the more specific one.
        let servers = [authority(&host.authority()), authority(&host.name)];
        for (rank, server) in servers.iter().enumerate() {
            for docker in &self.0 {
                // As in Docker, a helper hides the entry in `auths`, which may be left from before it was set up.
                let login = match &**docker.helpers.get(&servers[0]).unwrap_or(&docker.default_helper) {
                    "" => docker.logins.get(server).cloned(),
                    helper if rank == 0 => ask_helper(helper, server).await?,
                    _ => None,
                };
                if let Some(login) = login {
                    return Ok(login);
                }
            }
        }
        Ok(Login::default())
    }
}

fn authority(server: &str) -> String {
    let server = server.split_once("://").map_or(server, |(_, rest)| rest);
    match server.split('/').next().unwrap_or_default() {
        "docker.io" | "registry-1.docker.io" => DOCKER_HUB.into(),
        other => other.to_ascii_lowercase(),
    }
}

fn read_login(entry: &Field) -> Result<Login> {
    let text = |key| entry.get(key).text().map(str::to_owned);
    let mut login = Login {
        username: text("username")?,
        password: text("password")?,
        access_token: text("registrytoken")?,
        refresh_token: text("identitytoken")?,
        ..Login::default()
    };
    let auth = text("auth")?;
    if !auth.is_empty() {
        let auth: String = auth.split_whitespace().collect();
        let decoded = STANDARD_PAD_INDIFFERENT.decode(auth).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        // `echo user:password | base64` adds a line break, which is in nobody's password.
        let pair = decoded.as_deref().and_then(|pair| pair.trim_end_matches(['\r', '\n', '\0']).split_once(':'));
        let (username, password) = pair.ok_or_else(|| entry.get("auth").invalid("base64 of user:password"))?;
        (login.username, login.password) = (username.into(), password.into());
    }
    Ok(login)
}

async fn ask_helper(helper: &str, server: &str) -> Result<Option<Login>> {
    let program = format!("docker-credential-{helper}");
    let server = if server == DOCKER_HUB { "https://index.docker.io/v1/" } else { server };
    let run = async {
        let mut command = tokio::process::Command::new(&program);
        command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = command.spawn()?;
        if let Some(mut input) = child.stdin.take() {
            input.write_all(server.as_bytes()).await?;
        }
        tokio::time::timeout(Duration::from_secs(60), child.wait_with_output()).await?
    };
    let output = run.await.map_err(|cause: std::io::Error| error!(Config, "cannot run {program}: {cause}"))?;
    if !output.status.success() && String::from_utf8_lossy(&output.stdout).contains("credentials not found") {
        return Ok(None);
    }
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    Ok(Some(match (answer["Username"].as_str(), answer["Secret"].as_str()) {
        (Some("<token>"), Some(secret)) => Login { refresh_token: secret.into(), ..Login::default() },
        (Some(name), Some(secret)) => Login { username: name.into(), password: secret.into(), ..Login::default() },
        _ => bail!(Config, "{program} gave no credentials for {server} ({})", output.status),
    }))
}
