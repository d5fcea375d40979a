//! The logins that Docker and Helm keep for the user.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use tidewright_fetch::{Login, secret_document};
use tidewright_source::{KnownRepository, Logins};

use super::input::read;

pub fn in_home(name: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(name))
}

fn named_by(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from)
}

fn of_helm(variable: &str, name: &str) -> Option<PathBuf> {
    let home = named_by("HELM_CONFIG_HOME")
        .or_else(|| Some(named_by("XDG_CONFIG_HOME").or_else(|| in_home(".config"))?.join("helm")));
    named_by(variable).or(home.map(|home| home.join(name))).filter(|path| path.is_file())
}

/// Docker's, then Helm's.
pub fn registry_files() -> Vec<PathBuf> {
    let docker = named_by("DOCKER_CONFIG").or_else(|| in_home(".docker")).map(|it| it.join("config.json"));
    docker
        .filter(|path| path.is_file())
        .into_iter()
        .chain(of_helm("HELM_REGISTRY_CONFIG", "registry/config.json"))
        .collect()
}

pub async fn text_of(path: &Path) -> Result<String> {
    let bytes = read(path).await?;
    Ok(tidewright_yaml::decode(&bytes).map_err(|_| anyhow!("{} holds no text", path.display()))?.into_owned())
}

/// What `helm repo add` has made.
async fn helm_repositories() -> Result<Vec<Value>> {
    let Some(path) = of_helm("HELM_REPOSITORY_CONFIG", "repositories.yaml") else { return Ok(Vec::new()) };
    let document = secret_document::parse(&read(&path).await?).with_context(|| path.display().to_string())?;
    Ok(document["repositories"].as_array().cloned().unwrap_or_default())
}

pub async fn helm_repository_url(name: &str) -> Result<Option<String>> {
    Ok(helm_repositories()
        .await?
        .iter()
        .find(|it| it["name"] == name)
        .and_then(|it| it["url"].as_str())
        .map(str::to_owned))
}

pub async fn of_user() -> Result<Logins> {
    let mut logins = Logins::default();
    // As in Helm, its own login comes first.
    for path in registry_files().iter().rev() {
        logins.docker.read(&read(path).await?, true).with_context(|| path.display().to_string())?;
    }
    for entry in helm_repositories().await? {
        let text = |field: &str| {
            entry[field]
                .as_number()
                .map_or_else(|| entry[field].as_str().unwrap_or_default().to_owned(), ToString::to_string)
        };
        let Ok(url) = text("url").parse() else { continue };
        // A file that is gone must not stand in the way of other repositories. Its own then fails at the handshake.
        let file = async |field: &str| text_of(text(field).as_ref()).await.unwrap_or_default();
        let login = Login {
            username: text("username"),
            password: text("password"),
            certificate_authority: file("caFile").await,
            client_certificate: format!("{}\n{}", file("certFile").await, file("keyFile").await).trim().to_owned(),
            ..Login::default()
        };
        let skips_verification = entry["insecure_skip_tls_verify"] == true;
        logins.repositories.push(KnownRepository { name: text("name"), url, login, skips_verification });
    }
    Ok(logins)
}
