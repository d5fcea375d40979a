//! A real Git server: Gitea, over HTTP and SSH.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use tidewright_program::Scratch;

use crate::port::Port;
use crate::process::Process;
use crate::program::GITEA;

/// A push by [`Self::USER`] creates a private repository. It stops when dropped.
pub struct GitServer {
    _process: Process,
    pub http: SocketAddrV4,
    pub ssh: SocketAddrV4,
    directory: Scratch,
    _ports: [Port; 2],
}

impl GitServer {
    pub const USER: &str = "team";
    pub const PASSWORD: &str = "correct-horse-7";

    pub async fn start(address: Ipv4Addr) -> Result<Self> {
        let (directory, ports) = (Scratch::new()?, [Port::reserve()?, Port::reserve()?]);
        let [http, ssh] = ports.each_ref().map(|port| SocketAddrV4::new(address, port.address.port()));
        let (home, counter) = (directory.path(), directory.path().join("count-fetch"));
        std::fs::write(&counter, format!("#!/bin/sh\npwd >>{}/fetches\nexec \"$@\"\n", home.display()))?;
        std::fs::set_permissions(&counter, PermissionsExt::from_mode(0o755))?;
        std::fs::write(home.join("app.ini"), settings(http, ssh, &counter))?;
        let gitea = |arguments: &[&str]| -> Result<Command> {
            let mut command = GITEA.command()?;
            command.args(arguments).arg("--config").arg(home.join("app.ini")).arg("--work-path").arg(home);
            command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", home).current_dir(home);
            Ok(command)
        };
        let create = [
            "admin",
            "user",
            "create",
            "--username",
            Self::USER,
            "--password",
            Self::PASSWORD,
            "--email=team@example.com",
            "--must-change-password=false",
        ];
        for arguments in [&["migrate"][..], &create] {
            let output = tokio::process::Command::from(gitea(arguments)?).output().await?;
            ensure!(
                output.status.success(),
                "gitea {}: {}",
                arguments[0],
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
            );
        }
        let process = Process::spawn_with_log("the Git server", gitea(&["web"])?, home.join("gitea.log"))?;
        for place in [http, ssh] {
            process.wait_until(|| async { Ok(tokio::net::TcpStream::connect(place).await.map(drop)?) }).await?;
        }
        Ok(Self { _process: process, http, ssh, directory, _ports: ports })
    }

    pub fn url(&self, repository: &str) -> String {
        format!("http://{}/{}/{repository}.git", self.http, Self::USER)
    }

    pub fn url_with_login(&self, repository: &str) -> String {
        self.url(repository).replace("://", &format!("://{}:{}@", Self::USER, Self::PASSWORD))
    }

    /// How often it has packed objects for a client. A poll needs none.
    pub fn fetches(&self, repository: &str) -> usize {
        let log = std::fs::read_to_string(self.directory.path().join("fetches")).unwrap_or_default();
        log.lines().filter(|line| line.ends_with(&format!("/{repository}.git"))).count()
    }
}

fn settings(http: SocketAddrV4, ssh: SocketAddrV4, counter: &Path) -> String {
    let (address, http_port, ssh_port, counter) = (http.ip(), http.port(), ssh.port(), counter.display());
    format!(
        "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = {address}
HTTP_PORT = {http_port}
ROOT_URL = http://{http}/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = {address}
SSH_LISTEN_PORT = {ssh_port}
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[repository]
ENABLE_PUSH_CREATE_USER = true
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[git.config]
uploadpack.packObjectsHook = {counter}
"
    )
}
