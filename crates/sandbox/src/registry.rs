//! A real OCI registry on loopback.

use std::path::PathBuf;
use std::process::Stdio;

use anyhow::Result;

use crate::port::Port;
use crate::process::Process;
use crate::program::CRANE;

/// A registry that speaks plain HTTP, asks for no login and keeps its content in memory. It stops when dropped.
pub struct Registry {
    process: Process,
    address: String,
    _port: Port,
}

impl Registry {
    pub async fn start() -> Result<Self> {
        Self::start_with_log(None).await
    }

    pub(crate) async fn start_with_log(log: Option<PathBuf>) -> Result<Self> {
        let port = Port::reserve()?;
        let address = port.address.to_string();
        let mut command = CRANE.command()?;
        command.args(["registry", "serve", "--address", &address]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let process = match log {
            Some(log) => Process::spawn_with_log("the registry", command, log)?,
            None => Process::spawn(command)?,
        };
        process.wait_until(|| port.accepts_connections()).await?;
        Ok(Self { process, address, _port: port })
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.process.check()
    }
}
