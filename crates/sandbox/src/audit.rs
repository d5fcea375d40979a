//! Requests as the API server saw them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::credentials;

/// One request. Parts that it does not have are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// As in RBAC: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    pub group: String,
    /// The plural. Empty for discovery and other requests that concern no object.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    /// The HTTP status, or 0 while there is no answer.
    pub code: u16,
    pub dry_run: bool,
    pub watch: bool,
    /// The user in whose name the request was made, if not the sender's own.
    pub impersonated: String,
    /// Path and query.
    pub uri: String,
}

impl Request {
    /// Whether it asked for a change, granted or not. A dry run does not.
    pub fn is_write(&self) -> bool {
        !self.dry_run && matches!(self.verb.as_str(), "create" | "update" | "patch" | "delete" | "deletecollection")
    }
}

pub(crate) fn policy() -> Value {
    let users: Vec<_> = credentials::operators().collect();
    json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata", "users": users}]})
}

pub(crate) struct AuditLog {
    path: PathBuf,
    reader: Mutex<Reader>,
}

impl AuditLog {
    pub fn create(path: PathBuf) -> Result<Self> {
        let file = File::create(&path).and_then(|_| File::open(&path));
        let file = BufReader::new(file.with_context(|| format!("cannot write {}", path.display()))?);
        let reader = Reader { file, line: Vec::new(), by_user: HashMap::new(), positions: HashMap::new() };
        Ok(Self { path, reader: Mutex::new(reader) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn requests(&self, user: &str) -> Result<Vec<Request>> {
        let mut reader = self.reader.lock();
        reader.catch_up()?;
        let arrived = reader.of(user).len();
        // An arrival is logged before it is served, but the outcome only after the client may have seen it.
        let deadline = Instant::now() + Duration::from_secs(1);
        while reader.of(user)[..arrived].iter().any(|request| request.code == 0) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
            reader.catch_up()?;
        }
        Ok(reader.of(user)[..arrived].to_vec())
    }
}

struct Reader {
    file: BufReader<File>,
    /// The start of a line that is still being written.
    line: Vec<u8>,
    by_user: HashMap<String, Vec<Request>>,
    /// By audit id, the place in its user's list of each request that may be logged again.
    positions: HashMap<String, usize>,
}

impl Reader {
    fn of(&self, user: &str) -> &[Request] {
        self.by_user.get(user).map_or(&[], Vec::as_slice)
    }

    fn catch_up(&mut self) -> Result<()> {
        while self.file.read_until(b'\n', &mut self.line)? > 0 && self.line.ends_with(b"\n") {
            let event = serde_json::from_slice(&self.line).context("malformed audit event")?;
            self.line.clear();
            self.record(event);
        }
        Ok(())
    }

    fn record(&mut self, event: Event) {
        let requests = self.by_user.entry(event.user.username).or_default();
        let position = *self.positions.entry(event.audit_id.clone()).or_insert_with(|| {
            requests.push(Request::default());
            requests.len() - 1
        });
        if event.stage == "ResponseComplete" {
            self.positions.remove(&event.audit_id);
        }
        let query = event.uri.split_once('?').map_or("", |(_, query)| query);
        requests[position] = Request {
            dry_run: query.split('&').any(|parameter| parameter == "dryRun=All"),
            watch: event.verb == "watch",
            verb: event.verb,
            group: event.object_ref.api_group,
            resource: event.object_ref.resource,
            subresource: event.object_ref.subresource,
            namespace: event.object_ref.namespace,
            name: event.object_ref.name,
            code: event.response_status.code,
            impersonated: event.impersonated_user.username,
            uri: event.uri,
        };
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    #[serde(rename = "auditID")]
    audit_id: String,
    stage: String,
    #[serde(rename = "requestURI")]
    uri: String,
    verb: String,
    user: User,
    impersonated_user: User,
    object_ref: ObjectRef,
    response_status: ResponseStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ObjectRef {
    api_group: String,
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseStatus {
    code: u16,
}
