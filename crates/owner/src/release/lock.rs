//! Lets one command at a time write a release.
//!
//! The lock is a Lease that its holder keeps renewing. Each holder creates its own, so the UID tells them apart.

use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Client, Patch, View, encode};
use tokio::task::AbortHandle;

use super::Release;

const RENEW_EVERY: Duration = Duration::from_secs(2);
/// A holder stops writing when its last renewal is this old, which is before anyone may take over.
const VALID_FOR: Duration = Duration::from_secs(12);
/// Measured on the waiter's own clock, from when it saw the Lease change, so clocks need not agree.
const ABANDONED_AFTER: Duration = Duration::from_secs(15);
const LOOK_EVERY: Duration = Duration::from_millis(250);
const MACHINE: &str = "tidewright.dev/machine";
const PROCESS: &str = "tidewright.dev/process";

/// Both clocks, since the steady one stands still while a laptop sleeps.
#[derive(Clone, Copy)]
struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn is_recent(self) -> bool {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default()) < VALID_FOR
    }
}

pub struct Lock {
    release: Release,
    uid: Value,
    /// When the last successful renewal was sent. `None` once the Lease is known to be gone.
    renewed: Arc<Mutex<Option<Moment>>>,
    renewer: AbortHandle,
}

impl Release {
    /// Waits for the lock, and tells `waiting` who has it.
    pub async fn lock(&self, mut waiting: impl FnMut(&str)) -> Result<Lock, ApiError> {
        let fail = |error: ApiError| ApiError::other(format!("cannot lock {self}: {error}"));
        let mut last_change: Option<(Value, Instant)> = None;
        loop {
            let sent = Moment::now();
            match self.client().post(&self.leases(), &self.new_lease(), View::Metadata).await {
                Ok(lease) => return Ok(Lock::hold(self.clone(), lease["metadata"]["uid"].clone(), sent)),
                Err(error) if !error.is_conflict() => return Err(fail(error)),
                Err(_) => {}
            }
            while let Some(lease) = self.client().find(&self.lease_path(), View::Whole).await.map_err(fail)? {
                let version = &lease["metadata"]["resourceVersion"];
                last_change.take_if(|(known, _)| known != version);
                let (_, since) = last_change.get_or_insert_with(|| (version.clone(), Instant::now()));
                if since.elapsed() >= ABANDONED_AFTER || holder_is_dead(&lease) {
                    let options = json!({"preconditions": {"resourceVersion": version}});
                    match self.client().delete(&self.lease_path(), &options).await {
                        Err(error) if !error.is_conflict() && !error.is_not_found() => return Err(fail(error)),
                        _ => {}
                    }
                } else {
                    waiting(lease["spec"]["holderIdentity"].as_str().unwrap_or("another command"));
                }
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }

    /// Who seems to be writing the release now. It trusts the holder's clock, so it is only for display.
    pub async fn writer(&self) -> Result<Option<String>, ApiError> {
        let is_alive = |lease: &Value| {
            let renewed = lease["spec"]["renewTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
            let age = renewed.map(|renewed| renewed.duration_until(Timestamp::now()).unsigned_abs());
            age.is_some_and(|age| age < ABANDONED_AFTER) && !holder_is_dead(lease)
        };
        let lease = self.client().find(&self.lease_path(), View::Whole).await?.filter(is_alive);
        Ok(lease.and_then(|lease| lease["spec"]["holderIdentity"].as_str().map(str::to_owned)))
    }

    fn leases(&self) -> String {
        format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", encode(&self.namespace))
    }

    fn lease_path(&self) -> String {
        format!("{}/{}", self.leases(), self.object_name())
    }

    fn new_lease(&self) -> Value {
        let process = std::process::id();
        let mut metadata = self.metadata("lock");
        metadata["annotations"] = json!({MACHINE: machine().unwrap_or_default(), PROCESS: process.to_string()});
        let spec = json!({
            "holderIdentity": format!("process {process} on {}", rustix::system::uname().nodename().to_string_lossy()),
            "leaseDurationSeconds": ABANDONED_AFTER.as_secs(),
            "renewTime": micro_time(),
        });
        json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec})
    }
}

fn micro_time() -> String {
    format!("{:.6}", Timestamp::now())
}

/// Equal for two processes only if they see the same process ids. Unknown outside Linux.
fn machine() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.trim(), std::fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

fn holder_is_dead(lease: &Value) -> bool {
    let annotations = &lease["metadata"]["annotations"];
    let number = annotations[PROCESS].as_str().and_then(|text| text.parse::<i32>().ok()).filter(|number| *number > 0);
    machine().is_some_and(|ours| annotations[MACHINE] == ours)
        && number
            .and_then(rustix::process::Pid::from_raw)
            .is_some_and(|process| rustix::process::test_kill_process(process) == Err(rustix::io::Errno::SRCH))
}

impl Lock {
    fn hold(release: Release, uid: Value, acquired: Moment) -> Self {
        let renewed = Arc::new(Mutex::new(Some(acquired)));
        let renewal = renew(release.client().clone(), release.lease_path(), uid.clone(), renewed.clone());
        Self { release, uid, renewed, renewer: tokio::spawn(renewal).abort_handle() }
    }

    /// Runs `work` only while the lock is certainly ours. That is checked before each step that `work` takes, so a
    /// process that was stopped for a while starts no request when it wakes.
    pub async fn guard<T, E: From<ApiError>>(&self, work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
        let mut work = std::pin::pin!(work);
        let mut ticks = tokio::time::interval(LOOK_EVERY);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let guarded = std::future::poll_fn(|context| {
            while ticks.poll_tick(context).is_ready() {}
            if self.renewed.lock().is_some_and(Moment::is_recent) {
                return work.as_mut().poll(context);
            }
            let message = format!("lost the lock of {}, and stopped; run the command again", self.release);
            Poll::Ready(Err(ApiError::other(message).into()))
        });
        guarded.await
    }

    /// If this fails, the lock expires by itself.
    pub async fn release(self) {
        self.renewer.abort();
        let (path, options) = (self.release.lease_path(), json!({"preconditions": {"uid": self.uid}}));
        let _ = tokio::time::timeout(RENEW_EVERY * 2, self.release.client().delete(&path, &options)).await;
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.renewer.abort();
    }
}

async fn renew(client: Client, path: String, uid: Value, renewed: Arc<Mutex<Option<Moment>>>) {
    // Its own share of requests, or slow writes of members would hold up the renewal.
    let client = client.with_own_permits();
    loop {
        tokio::time::sleep(RENEW_EVERY).await;
        let sent = Moment::now();
        let patch = json!({"metadata": {"uid": uid}, "spec": {"renewTime": micro_time()}});
        match tokio::time::timeout(VALID_FOR / 2, client.patch(&path, Patch::Merge, &patch, View::Metadata)).await {
            Ok(Ok(_)) => *renewed.lock() = Some(sent),
            Ok(Err(error)) if error.is_not_found() || error.is_conflict() || error.is_invalid() => {
                return *renewed.lock() = None;
            }
            Ok(Err(_)) | Err(_) => {}
        }
    }
}
