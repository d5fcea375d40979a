//! Operators beside each other, which listen on free loopback ports.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tidewright_sandbox::{Port, Process, Request};

use crate::harness::*;

/// A namespace in a cluster without an operator, for replicas that keep to it.
pub fn unserved_scene(name: &str) -> Scene {
    static WORLD: LazyLock<Arc<World>> = LazyLock::new(World::without_operator);
    WORLD.scene(name)
}

pub struct Replica {
    pub process: Process,
    world: Arc<World>,
    user: String,
    log: PathBuf,
    probes: Port,
    metrics: Port,
}

impl Replica {
    /// As an administrator whose requests are its own.
    pub fn start(world: &Arc<World>, args: &[&str]) -> Self {
        Self::start_prepared(world, args, |_| {})
    }

    pub fn confined_to(scene: &Scene, args: &[&str]) -> Self {
        let namespace = &*scene.namespace;
        Self::start(&scene.world, &[&["--namespace", namespace, "--operator-namespace", namespace], args].concat())
    }

    pub fn start_prepared(world: &Arc<World>, args: &[&str], prepare: impl FnOnce(&mut Command)) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(1);
        let user = format!("operator-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let (probes, metrics) = (Port::reserve().unwrap(), Port::reserve().unwrap());
        let mut command = Command::new(BINARY);
        command.arg("operator").args(args);
        // Last, so that they win over a Deployment's, which are on all interfaces.
        command.arg(format!("--health-probe-bind-address={}", probes.address));
        command.arg(format!("--metrics-bind-address={}", metrics.address));
        prepare(command.env("KUBECONFIG", world.sandbox.kubeconfig_for(&user)));
        let process = world.sandbox.spawn(&user, command).unwrap();
        Self { process, world: world.clone(), log: world.sandbox.log(&user), user, probes, metrics }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.world.sandbox.requests(&self.user)
    }

    /// Those to anything but Leases.
    pub fn writes(&self) -> Vec<Request> {
        let mut requests = self.requests();
        requests.retain(|request| request.is_write() && request.resource != "leases");
        requests
    }

    pub fn probe(&self, path: &str) -> Result<(u16, String), String> {
        self.process.check().unwrap();
        get(&self.probes, path).map_err(|error| error.to_string())
    }

    #[track_caller]
    pub fn await_readiness(&self, code: u16, start: &str, text: &str) {
        eventually(&format!("/readyz to answer {code} {start}...{text}"), || match self.probe("/readyz")? {
            (found, line) if found == code && line.starts_with(start) && line.contains(text) => Ok(()),
            other => Err(format!("{other:?}\n{}", self.log())),
        });
    }

    #[track_caller]
    pub fn running(self) -> Self {
        self.await_readiness(200, "running", "");
        self
    }

    #[track_caller]
    pub fn standing_by(self) -> Self {
        self.await_readiness(200, "standing by", "holds the Lease");
        self
    }

    pub fn connect_to_probes(&self) -> TcpStream {
        TcpStream::connect(self.probes.address).unwrap()
    }

    pub fn metrics(&self) -> String {
        get(&self.metrics, "/metrics").unwrap().1
    }

    /// The sum of the samples of `name` whose lines hold all of `labels`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let is_wanted =
            |line: &&str| line.split(['{', ' ']).next() == Some(name) && labels.iter().all(|it| line.contains(it));
        self.metrics()
            .lines()
            .filter(is_wanted)
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    #[track_caller]
    pub fn stop(&self) {
        let status = block_on(self.process.terminate(Duration::from_secs(60)));
        assert!(status.is_some_and(|status| status.success()), "{status:?}\n{}", self.log());
    }
}

fn get(port: &Port, path: &str) -> std::io::Result<(u16, String)> {
    let (mut stream, mut answer) = (TcpStream::connect(port.address)?, String::new());
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    let (head, body) = answer.split_once("\r\n\r\n").ok_or(std::io::ErrorKind::UnexpectedEof)?;
    Ok((head[9..12].parse().unwrap(), body.to_owned()))
}
