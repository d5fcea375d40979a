//! Prometheus metrics. Where the operators that we replace had a name for something, it keeps that name.

mod snapshot;
mod standing;

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
pub use snapshot::{Caches, Load, Running, enlist, enlist_caches, running};
pub use standing::{Managed, Standing};
use tidewright_cluster::measure::Measurement;
use tidewright_engine::{Action, Stage};

use crate::Role;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// No value may come from a user: each would be kept for ever.
type Labels = Vec<(&'static str, Cow<'static, str>)>;
type Counters = Family<Labels, Counter>;
type Histograms = Family<Labels, Histogram>;

struct Metrics {
    passes: Counters,
    failed_passes: Counters,
    pass_seconds: Histograms,
    requests: Counters,
    request_seconds: Histograms,
    wave_seconds: Histograms,
    member_changes: Counters,
    drift_repairs: Counter,
    reviews: Counters,
    forwarded_events: Counters,
    leader: Family<Labels, Gauge>,
    active: Gauge,
    certificate_expiry: Family<Labels, Gauge>,
    component_passes: Counters,
    component_errors: Counters,
    component_operations: Counters,
    component_requests: Counters,
    registry: Registry,
}

static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
        let metric = M::default();
        registry.register(name, help, metric.clone());
        metric
    }
    fn timed(registry: &mut Registry, name: &str, help: &str, buckets: fn() -> Histogram) -> Histograms {
        let metric = Family::new_with_constructor(buckets);
        registry.register(name, help, metric.clone());
        metric
    }
    let short = || Histogram::new([0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0]);
    let long = || Histogram::new([0.1, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0]);
    let mut registry = Registry::default();
    registry.register_collector(Box::new(snapshot::Snapshot));
    let all = &mut registry;
    Metrics {
        passes: add(all, "controller_runtime_reconcile", "Passes"),
        failed_passes: add(all, "controller_runtime_reconcile_errors", "Passes that left their object failed"),
        pass_seconds: timed(all, "controller_runtime_reconcile_time_seconds", "How long passes took", short),
        requests: add(all, "rest_client_requests", "Requests to API servers"),
        request_seconds: timed(all, "rest_client_request_duration_seconds", "How long API servers took", short),
        wave_seconds: timed(all, "tidewright_wave_duration_seconds", "From a wave's first write to its end", long),
        member_changes: add(all, "tidewright_member_changes", "What was done to members"),
        drift_repairs: add(all, "tidewright_drift_repairs", "Members put right after someone changed them"),
        reviews: add(all, "tidewright_admission_reviews", "Objects that the webhook judged"),
        forwarded_events: add(all, "tidewright_forwarded_events", "Events for the notification receiver"),
        leader: add(all, "leader_election_master_status", "Whether this replica holds a Lease"),
        active: add(all, "tidewright_active", "Whether this replica runs the controllers"),
        certificate_expiry: add(all, "tidewright_webhook_certificate_expiry_seconds", "The served one's, in Unix time"),
        component_passes: add(all, "component_operator_runtime_reconcile", "Passes over Components"),
        component_errors: add(all, "component_operator_runtime_reconcile_errors", "Passes that ended in Error"),
        component_operations: add(all, "component_operator_runtime_operations", "Writes to Components' members"),
        component_requests: add(all, "component_operator_runtime_requests", "Requests to API servers"),
        registry,
    }
});

fn labels<const N: usize>(pairs: [(&'static str, &'static str); N]) -> Labels {
    pairs.into_iter().map(|(name, value)| (name, value.into())).collect()
}

pub fn text() -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &METRICS.registry).map(|()| text)
}

pub fn observe(measurement: Measurement<'_>) {
    match measurement {
        Measurement::Request { method, code, took } => {
            let known = ["GET", "POST", "PUT", "PATCH", "DELETE"].into_iter().find(|known| *known == method.as_str());
            let method = known.unwrap_or("other");
            let code = code.map_or("<error>".into(), |code| code.to_string().into());
            METRICS.requests.get_or_create(&vec![("code", code), ("method", method.into())]).inc();
            METRICS.request_seconds.get_or_create(&labels([("verb", method)])).observe(took.as_secs_f64());
            METRICS.component_requests.get_or_create(&labels([("controller", "component"), ("method", method)])).inc();
        }
        Measurement::Wave { stage, took } => {
            let action = match stage {
                Stage::Checks | Stage::Apply(_) => "apply",
                Stage::Purge(_) => "purge",
                Stage::Delete(_) => "delete",
            };
            METRICS.wave_seconds.get_or_create(&labels([("action", action)])).observe(took.as_secs_f64());
        }
    }
}

pub fn pass_ended(role: Role, standing: Option<Standing>, comes_again: bool, took: Duration) {
    let (controller, is_failed) = (("controller", role.name()), standing.is_some_and(|it| it.is_failed));
    let result = match (is_failed, comes_again) {
        (true, _) => "error",
        (false, true) => "requeue_after",
        (false, false) => "success",
    };
    METRICS.passes.get_or_create(&labels([controller, ("result", result)])).inc();
    METRICS.failed_passes.get_or_create(&labels([controller])).inc_by(is_failed.into());
    METRICS.pass_seconds.get_or_create(&labels([controller])).observe(took.as_secs_f64());
    if role == Role::Component {
        METRICS.component_passes.get_or_create(&labels([controller])).inc();
        METRICS.component_errors.get_or_create(&labels([controller, ("type", "other")])).inc_by(is_failed.into());
    }
}

pub fn member_changed(action: &Action, is_of_component: bool) {
    let (change, operation) = match action {
        Action::Created => ("created", Some("create")),
        Action::Updated => ("updated", Some("update")),
        Action::Adopted => ("adopted", Some("update")),
        Action::Repaired { .. } => ("repaired", Some("update")),
        Action::Deleted => ("deleted", Some("delete")),
        Action::Orphaned { .. } => ("orphaned", None),
        Action::Failed { .. } => ("failed", None),
    };
    METRICS.member_changes.get_or_create(&labels([("change", change)])).inc();
    METRICS.drift_repairs.inc_by(matches!(action, Action::Repaired { .. }).into());
    if let Some(action) = operation.filter(|_| is_of_component) {
        METRICS.component_operations.get_or_create(&labels([("controller", "component"), ("action", action)])).inc();
    }
}

pub fn reviewed(result: &'static str) {
    METRICS.reviews.get_or_create(&labels([("result", result)])).inc();
}

pub fn event_forwarded(result: &'static str) {
    METRICS.forwarded_events.get_or_create(&labels([("result", result)])).inc();
}

pub fn set_leader(lease: &str, leads: bool) {
    METRICS.leader.get_or_create(&vec![("name", lease.to_owned().into())]).set(leads.into());
}

pub fn set_active(is_active: bool) {
    METRICS.active.set(is_active.into());
}

pub fn set_certificate_expiry(expiry: jiff::Timestamp) {
    METRICS.certificate_expiry.get_or_create(&Labels::new()).set(expiry.as_second());
}
