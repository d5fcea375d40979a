//! Archives, a web server on loopback, and small charts.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tidewright_api::go_json::sha256_hex;

use crate::harness::manifests::*;
use crate::harness::*;

#[track_caller]
pub fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; use `make test`"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The identity is the byte 1, 32 times over.
const RECIPIENT: &str = "age15nsf9y4k28p83wth93tf7hafhvfajp45d2mge80ems45gz0c5gys3me64l";
pub const IDENTITY: &str = "AGE-SECRET-KEY-1QYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZQGPQYQSZ9K4CN";

/// YAML whose `data`, `stringData` and `word` are encrypted for [`IDENTITY`].
pub fn encrypted(yaml: &str) -> String {
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    std::fs::write(&file, yaml).unwrap();
    let flags = ["encrypt", "--age", RECIPIENT, "--encrypted-regex=^(data|stringData|word)$"];
    String::from_utf8(output_of(Command::new("sops").args(flags).arg(file.path()))).unwrap()
}

pub fn pack(directory: &Path) -> Vec<u8> {
    output_of(Command::new("tar").arg("-czC").arg(directory).arg("."))
}

/// `files` maps paths to text.
pub fn pack_files(files: &Value) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files.as_object().unwrap() {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.as_str().unwrap()).unwrap();
    }
    pack(directory.path())
}

pub fn archive(manifests: &[Value]) -> Vec<u8> {
    pack_files(&json!({"app.yaml": manifests.iter().map(|it| format!("---\n{it}\n")).collect::<String>()}))
}

pub fn checksum(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256_hex(bytes))
}

/// The files of a chart with one template for each manifest.
pub fn chart(manifests: &[impl ToString]) -> Value {
    let mut files = json!({"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"});
    for (index, manifest) in manifests.iter().enumerate() {
        files[format!("templates/{index}.yaml")] = manifest.to_string().into();
    }
    files
}

/// A ConfigMap whose `data` is a template.
pub fn template(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  {}\n", data.replace('\n', "\n  "))
}

pub fn hook(manifest: Value, events: &str) -> Value {
    manifest.annotated("helm.sh/hook", events)
}

#[derive(Clone)]
pub enum Reply {
    Answer {
        status: u16,
        headers: Vec<(&'static str, String)>,
        body: Vec<u8>,
    },
    /// Answers HEAD, and never GET.
    StallsOnDownload,
    /// Announces 99 MiB, and stalls after 90.
    StallsLate,
    Silence,
}

#[derive(Default)]
struct State {
    replies: HashMap<String, Reply>,
    requests: Vec<String>,
    last_authorization: String,
}

pub struct Server {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start() -> Self {
        Self::start_at("127.0.0.1")
    }

    pub fn start_at(address: &str) -> Self {
        let listener = TcpListener::bind((address, 0)).unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let state = server.state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || answer(&stream, &state));
            }
        });
        server
    }

    /// Returns the URL.
    pub fn set(&self, path: &str, reply: Reply) -> String {
        self.state.lock().unwrap().replies.insert(path.to_owned(), reply);
        format!("http://{}{path}", self.address)
    }

    pub fn serve(&self, path: &str, etag: &str, body: Vec<u8>) -> String {
        self.set(path, Reply::Answer { status: 200, headers: vec![("ETag", etag.to_owned())], body })
    }

    pub fn redirect(&self, path: &str, to: &str) -> String {
        self.set(path, Reply::Answer { status: 302, headers: vec![("Location", to.to_owned())], body: Vec::new() })
    }

    pub fn fail(&self, path: &str, status: u16) -> String {
        self.set(path, Reply::Answer { status, headers: Vec::new(), body: Vec::new() })
    }

    pub fn take_last_authorization(&self) -> String {
        std::mem::take(&mut self.state.lock().unwrap().last_authorization)
    }

    pub fn paths(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.iter().filter_map(|it| Some(it.split(' ').nth(1)?.to_owned())).collect()
    }

    /// How many requests began like `GET /app`.
    pub fn count(&self, start: &str) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|request| request.starts_with(start)).count()
    }
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let Some(request) = lines.next() else { return };
    let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    let reply = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        if let Some((_, value)) = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
            state.last_authorization = value.to_owned();
        }
        state.replies.get(request.split(' ').nth(1).unwrap_or_default()).cloned()
    };
    let is_head = request.starts_with("HEAD");
    let (status, headers, body) = match reply {
        Some(Reply::Answer { status, headers, body }) => (status, headers, body),
        Some(Reply::StallsOnDownload | Reply::StallsLate) if is_head => {
            (200, vec![("ETag", "stalls".into())], Vec::new())
        }
        Some(Reply::StallsLate) => {
            let _ = write!(stream, "HTTP/1.1 200 X\r\nContent-Length: {}\r\n\r\n", 99 << 20);
            let _ = (0..90).try_for_each(|_| stream.write_all(&[0; 1 << 20]));
            lines.for_each(drop);
            return state.lock().unwrap().requests.push(format!("ENDED {request}"));
        }
        Some(_) => return lines.for_each(drop),
        None => (404, Vec::new(), Vec::new()),
    };
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} X\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n", body.len());
    let _ = stream.write_all(&[head.as_bytes(), if is_head { &[] } else { &body }].concat());
}

pub fn from_url(url: &str) -> Value {
    json!({"sourceRef": {"httpRepository": {"url": url}}})
}

impl Scene {
    pub fn put_secret(&self, name: &str, data: Value) {
        self.apply_object("test", &object("v1", "Secret", name).with("/stringData", data)).unwrap();
    }

    pub fn annotate_component(&self, name: &str, key: &str, value: &str) {
        self.patch("Component", name, json!({"metadata": {"annotations": {key: value}}}));
    }

    /// Asks for a pass, and returns the Component as that pass left it.
    #[track_caller]
    pub fn reconcile_now(&self, name: &str) -> Value {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let request = COUNT.fetch_add(1, Ordering::Relaxed).to_string();
        self.annotate_component(name, "tidewright.dev/reconcile-requested-at", &request);
        self.await_that("Component", name, |component| component["status"]["lastHandledReconcileAt"] == *request)
    }

    #[track_caller]
    pub fn await_key(&self, name: &str, value: &str) -> Value {
        self.await_that("ConfigMap", name, |object| object["data"]["key"] == value)
    }

    /// The Secrets that hold the renders of this Component, which need not exist any more.
    pub fn stored_parts(&self, component: &Value) -> Vec<Value> {
        let mut secrets = self.world.scene_in("default").list("Secret");
        secrets.retain(|secret| secret["metadata"]["labels"]["tidewright.dev/render-of"] == uid(component));
        secrets
    }

    #[track_caller]
    pub fn assert_no_leak(&self, name: &str, secret: &str) {
        let status = &self.get("Component", name)["status"];
        let everything = format!("{status}{:?}{}", self.list("Event"), self.world.operator_log());
        assert!(!everything.contains(secret), "{status}");
    }
}

/// The first write that contains each text comes after that of the text before.
#[track_caller]
pub fn assert_in_order(writes: &[String], texts: &[&str]) {
    let places: Vec<_> = texts.iter().map(|text| writes.iter().position(|write| write.contains(text))).collect();
    assert!(places.iter().all(Option::is_some) && places.is_sorted(), "expected {texts:?} in {writes:#?}");
}
