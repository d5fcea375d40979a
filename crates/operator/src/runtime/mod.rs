//! What every controller is built from.

mod duty;
mod event;
mod events;
mod forward;
mod gaps;
mod handle;
mod journal;
mod queue;
mod reconciler;
mod referenced;
mod schedule;
mod secrets;
mod store;

pub use crate::object::{Kind, Name};
pub use duty::serve;
pub use event::Event;
pub use events::Events;
pub use forward::Forwarder;
pub use handle::Handle;
pub use journal::Journal;
pub use queue::{Controller, Queue, Waker};
pub use reconciler::{Reconciler, serve_each};
pub use referenced::Referenced;
pub use secrets::{Data, Secrets};
pub use store::{Reference, Store};

use std::sync::LazyLock;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

/// In whole seconds, as it will read back from the API server.
pub fn now() -> Time {
    let now = jiff::Timestamp::now();
    Time(jiff::Timestamp::from_second(now.as_second()).unwrap_or(now))
}

/// The delay after an owner's `failures`th failure in a row.
pub fn error_backoff(failures: u32) -> Duration {
    tidewright_engine::backoff(Duration::from_millis(125), failures, Duration::from_secs(300))
}

/// The shorter of two delays, where `None` is for ever.
pub fn sooner(a: Option<Duration>, b: Option<Duration>) -> Option<Duration> {
    a.into_iter().chain(b).min()
}

pub fn host_name() -> &'static str {
    static NAME: LazyLock<String> =
        LazyLock::new(|| std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned());
    &NAME
}
