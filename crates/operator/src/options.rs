//! What the operator is told at its start.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tidewright_budget::Budget;
use tidewright_engine::Rules;
use tidewright_fetch::Disk;

use crate::pushes::Pushes;
use crate::{Forwarder, Scope, Tenancy};

#[derive(Clone)]
pub struct Options {
    /// Impersonated for a Component that names no service account.
    pub default_service_account: Option<String>,
    /// How many owners of one kind are worked on at once.
    pub concurrency: usize,
    /// Whether each write to a member is also an event on that member.
    pub dependent_events: bool,
    /// Gets a copy of the events on our own kinds.
    pub forwarder: Option<Forwarder>,
    pub scope: Scope,
    /// Members that are marked for a Component of the same name in one of these clusters are that Component's.
    pub former_cluster_ids: Vec<String>,
    pub tenancy: Tenancy,
    pub health_rules: Rules,
    pub ocm: OcmOptions,
    pub sources: SourceOptions,
    /// The operator's own, where it keeps blobs.
    pub namespace: String,
}

impl Options {
    pub(crate) fn share(&self) -> (&Scope, usize) {
        (&self.scope, self.concurrency)
    }
}

/// For all work on sources: downloading, unpacking and rendering.
#[derive(Clone)]
pub struct SourceOptions {
    pub(crate) memory_limit: usize,
    pub(crate) budget: Budget,
    pub(crate) confines_programs: bool,
    pub disk: Option<Arc<Disk>>,
    pub(crate) pushes: Pushes,
}

impl SourceOptions {
    /// A quarter of `memory_limit` is left for the operator itself, its watches and its caches.
    pub fn new(memory_limit: usize, time: Duration, confines_programs: bool) -> Self {
        Self {
            memory_limit,
            budget: Budget::new(memory_limit / 4 * 3, time),
            confines_programs,
            disk: None,
            pushes: Pushes::default(),
        }
    }

    /// For a command, which serves one person.
    pub(crate) fn unbounded() -> Self {
        Self::new(usize::MAX / 4, Duration::MAX, false)
    }

    /// For unpacked archives.
    pub(crate) fn cache_bytes(&self) -> u64 {
        (self.memory_limit as u64 / 16).min(64 << 20)
    }
}

#[derive(Clone, Debug)]
pub struct OcmOptions {
    /// The most that a deployer downloads for one resource, in bytes.
    pub max_resource_size: Option<u64>,
    /// Whether a signed component's resource is refused if the signature leaves out its content.
    pub refuses_unverified: bool,
    pub client: tidewright_fetch::Options,
}

impl Default for OcmOptions {
    fn default() -> Self {
        Self { max_resource_size: Some(2 << 20), refuses_unverified: false, client: Default::default() }
    }
}

/// An address is `HOST:PORT`, or `:PORT` for all interfaces.
#[derive(Clone, Debug, Default)]
pub struct Service {
    pub probe_address: Option<String>,
    pub metrics_address: Option<String>,
    pub metrics_over_tls: bool,
    pub leader_election: Option<LeaderElection>,
    /// The namespaces, besides our own, in which the Lease of a replaced operator counts. `None` is all.
    pub replaced_namespaces: Option<Vec<String>>,
    pub webhook: Option<Webhook>,
    pub push_receiver: Option<PushReceiver>,
}

#[derive(Clone, Debug)]
pub struct PushReceiver {
    pub address: String,
    /// Holds what Git servers sign with. It is read for each push, so it can be changed.
    pub secret_file: PathBuf,
}

#[derive(Clone, Debug)]
pub struct LeaderElection {
    /// The Lease's name, in place of those that follow from the scope.
    pub id: Option<String>,
    pub lease_duration: Duration,
}

#[derive(Clone, Debug)]
pub struct Webhook {
    pub address: String,
    /// Names the ValidatingWebhookConfiguration, and the Secret for its certificates.
    pub configuration: String,
    pub certificate_lifetime: Duration,
}
