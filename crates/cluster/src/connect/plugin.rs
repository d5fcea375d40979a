//! Runs the `exec` plugin of a kubeconfig. The client library would run it three times, and never renew a certificate.

use std::io::IsTerminal;
use std::process::Stdio;
use std::time::Duration;

use jiff::Timestamp;
use kube::config::{ExecConfig, ExecInteractiveMode};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::login::{Login, bearer};

/// Someone may have to log in with a browser.
const PATIENCE: Duration = Duration::from_secs(600);
const LONGEST_ANSWER: u64 = 1 << 20;

/// Completes `login`, and returns when that expires. No error quotes the plugin's arguments or its answer.
pub(super) async fn ask(plugin: &ExecConfig, login: &mut Login) -> Result<Option<Timestamp>, String> {
    let program = plugin.command.as_deref().ok_or("the kubeconfig's `exec` has no `command`")?;
    let failed = |cause: &str| format!("the credential plugin {program} {cause}");
    let answer = tokio::time::timeout(PATIENCE, run(program, plugin)).await;
    let answer = answer.unwrap_or_else(|_| Err(format!("did not finish within {PATIENCE:?}")));
    let answer = tidewright_yaml::value(&answer.map_err(|cause| failed(&cause))?).unwrap_or_default();
    let field = |name: &str| answer["status"][name].as_str().filter(|text| !text.is_empty());
    login.authorization = field("token").map(bearer);
    login.identity = field("clientCertificateData").map(Vec::from).zip(field("clientKeyData").map(Vec::from));
    if login.authorization.is_none() && login.identity.is_none() {
        return Err(failed("printed no ExecCredential with a token, or with a certificate and its key"));
    }
    field("expirationTimestamp").map(str::parse).transpose().map_err(|_| failed("gave a malformed expirationTimestamp"))
}

async fn run(program: &str, plugin: &ExecConfig) -> Result<Vec<u8>, String> {
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
        return Err("needs a terminal on standard input, since its interactiveMode is Always".to_owned());
    }
    let mut question = json!({"apiVersion": plugin.api_version, "kind": "ExecCredential"});
    question["spec"]["interactive"] = Value::Bool(is_interactive);
    if let Some(cluster) = &plugin.cluster {
        question["spec"]["cluster"] = json!(cluster);
    }
    let mut command = tokio::process::Command::new(program);
    command.args(plugin.args.iter().flatten()).env("KUBERNETES_EXEC_INFO", question.to_string());
    command.envs(plugin.env.iter().flatten().filter_map(|it| it.get("name").zip(it.get("value"))));
    // Standard input may carry manifests.
    command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() });
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().map_err(|error| {
        let hint = plugin.install_hint.iter().flat_map(|hint| hint.split_whitespace()).collect::<Vec<_>>().join(" ");
        format!("cannot be run: {error}. {hint}")
    })?;
    let mut answer = Vec::new();
    if let Some(output) = child.stdout.take() {
        output.take(LONGEST_ANSWER).read_to_end(&mut answer).await.map_err(|error| format!("failed: {error}"))?;
    }
    let status = child.wait().await.map_err(|error| format!("failed: {error}"))?;
    if status.success() { Ok(answer) } else { Err(format!("failed ({status})")) }
}
