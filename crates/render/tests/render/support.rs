use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Command;

use serde_json::Value;
use tidewright_engine::Manifest;
use tidewright_render::{Error, Files, Rendered, Renderer, Request, Templating};

pub fn files(pairs: &[(&str, &str)]) -> Files {
    Files::from_pairs(pairs.iter().map(|(name, content)| (name, content.to_string()))).unwrap()
}

pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

pub fn names(manifests: &[Manifest]) -> Vec<&str> {
    manifests.iter().map(|manifest| manifest.body["metadata"]["name"].as_str().unwrap()).collect()
}

/// Writes names into the headers directly, so that they need not be valid.
pub fn tar(entries: &[(&str, tar::EntryType, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, kind, content) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzip(mut bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::copy(&mut bytes, &mut encoder).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
pub fn assert_says(error: &Error, expected: &str) {
    assert!(error.message.contains(expected), "expected {expected:?} in: {error}");
}

pub const CHART_YAML: &str = "{apiVersion: v2, name: app, version: 1.0.0}";

pub fn request(pairs: &[(&str, &str)]) -> Request {
    Request {
        files: files(pairs),
        name: "shop".into(),
        namespace: "apps".into(),
        templating: Templating::Implied,
        ..Request::default()
    }
}

pub fn chart(pairs: &[(&str, &str)]) -> Request {
    request(&[&[("Chart.yaml", CHART_YAML)], pairs].concat())
}

/// A ConfigMap whose `data` is this text, in flow style.
pub fn with_data(data: &str) -> String {
    format!("{}data: {data}\n", config_map("probe"))
}

pub async fn render(request: Request) -> Rendered {
    Renderer::default().render(request).await.unwrap_or_else(|error| panic!("{error}"))
}

/// The `data` of the first object.
pub async fn data(request: Request) -> Value {
    render(request).await.manifests[0].body["data"].take()
}

pub async fn refusal(request: Request) -> Error {
    Renderer::default().render(request).await.expect_err("the render should fail")
}

pub fn output_of(command: &mut Command) -> Vec<u8> {
    let program = command.get_program().to_owned();
    let output = command.output().unwrap_or_else(|error| panic!("{program:?} must be on PATH: {error}"));
    assert!(output.status.success(), "{program:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// A port that nothing may connect to.
pub struct Tripwire(TcpListener);

impl Tripwire {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    #[track_caller]
    pub fn assert_untouched(&self) {
        assert_eq!(self.0.accept().expect_err("something connected").kind(), ErrorKind::WouldBlock);
    }
}
