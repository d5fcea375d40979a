use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tidewright_ocm::*;

pub const APP: &str = "acme.example/app";
pub const MANIFEST: &str = "kind: ConfigMap\n";
pub static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::generate().unwrap());

/// The folder of shared fixtures, or a return from the test where there is none.
macro_rules! fixtures {
    () => {{
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/ocm");
        let Ok(path) = path.canonicalize() else {
            assert!(std::env::var_os("CI").is_none(), "{} is missing", path.display());
            return eprintln!("skipped: {} is missing", path.display());
        };
        path
    }};
}
pub(crate) use fixtures;

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, kind: ErrorKind, text: &str) -> Error {
    let Err(error) = outcome else { panic!("expected {kind:?} with {text:?}, but it succeeded") };
    assert!(error.kind() == kind && error.to_string().contains(text), "expected {kind:?} with {text:?}, got {error:?}");
    error
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn digest_spec(algorithm: &str, digest: &str) -> Option<DigestSpec> {
    let value = digest.trim_start_matches("sha256:").into();
    Some(DigestSpec { hash_algorithm: "SHA-256".into(), normalisation_algorithm: algorithm.into(), value })
}

pub fn named(name: &str) -> Identity {
    [("name".into(), name.into())].into()
}

pub fn app(version: &str) -> NewComponent {
    NewComponent::new(APP, version, "acme").with_blob("manifest", "application/x-yaml", MANIFEST)
}

pub fn signed(component: NewComponent) -> NewComponent {
    component.signed("release", &KEY, Padding::Pss).unwrap()
}

pub fn release() -> [Verification; 1] {
    [Verification::new("release", KEY.public_key_pem())]
}

pub fn try_config(entries: Value) -> Result<Config> {
    let text = json!({"type": "generic.config.ocm.software/v1", "configurations": entries}).to_string();
    Config::parse(&[ConfigSource::Ocm { origin: "Secret team/ocm", content: text.as_bytes() }])
}

pub fn config(entries: Value) -> Config {
    try_config(entries).unwrap()
}

/// A credentials entry for the loopback registry on `port`.
pub fn credentials(port: u16, properties: Value) -> Value {
    json!({"type": "credentials.config.ocm.software", "consumers": [{
        "identity": {"type": "OCIRegistry", "hostname": "127.0.0.1", "port": port},
        "credentials": [{"type": "Credentials/v1", "properties": properties}],
    }]})
}

pub fn client() -> Client {
    Client::new(Options { retries: 0, ..Options::default() })
}

pub fn session_of(client: &Client, url: &str, config: Config) -> Session {
    Session::new(client, RepositorySpec::registry(url, "").unwrap(), config)
}

/// An anonymous session with an empty cache.
pub fn session(url: &str) -> Session {
    session_of(&client(), url, Config::default())
}

pub fn ctf(root: &Path, path: &str) -> Session {
    Session::new(
        &Client::new(Options { ctf_root: Some(root.into()), ..Options::default() }),
        RepositorySpec::ctf(path),
        Config::default(),
    )
}

/// The content of the resource `manifest` of version 1.0.0.
pub async fn pull(session: &Session) -> Result<Vec<u8>> {
    let component = session.component(APP, "1.0.0", &[]).await?;
    Ok(session.download(&component, &named("manifest"), None).await?.parts[0].content.to_vec())
}

pub fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        archive.append(&header, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// A real registry on the loopback interface.
pub struct Crane {
    process: Child,
    pub host: String,
    pub url: String,
    folder: tempfile::TempDir,
}

impl Crane {
    pub fn start() -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = Command::new("crane");
        command.args(["registry", "serve", "--address", &host]).stdout(Stdio::null()).stderr(Stdio::null());
        let process = command.spawn().expect("crane must be on PATH; `make test` installs it");
        let crane = Self { process, url: format!("http://{host}"), host, folder: tempfile::tempdir().unwrap() };
        let deadline = Instant::now() + Duration::from_secs(60);
        while TcpStream::connect(&crane.host).is_err() {
            assert!(Instant::now() < deadline, "the registry did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        crane
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let output = Command::new("crane").args(arguments).env("DOCKER_CONFIG", self.folder.path()).output().unwrap();
        assert!(output.status.success(), "crane {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Pushes an image of one layer with one file, and returns its digest.
    pub fn push_image(&self, name: &str, content: &[u8]) -> String {
        let layer: PathBuf = self.folder.path().join("layer.tar");
        std::fs::write(&layer, tar(&[("app.yaml", content)])).unwrap();
        let reference = format!("{}/{name}", self.host);
        self.run(&["append", "--oci-empty-base", "-f", layer.to_str().unwrap(), "-t", &reference]);
        self.run(&["digest", &reference])
    }
}

impl Drop for Crane {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
