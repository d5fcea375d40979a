//! Metrics that are read off the running controllers at each scrape, and so cost no memory in between.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::metrics::counter::ConstCounter;
use tidewright_api::core::State;
use tidewright_cluster::Cluster;
use tidewright_ocm::CacheStats;

use super::Standing;
use crate::Role;
use crate::object::Name;

const STATES: [(State, &str); 6] = [
    (State::Ready, "Ready"),
    (State::Pending, "Pending"),
    (State::Processing, "Processing"),
    (State::DeletionPending, "DeletionPending"),
    (State::Deleting, "Deleting"),
    (State::Error, "Error"),
];

pub struct Load {
    pub waiting: usize,
    pub running: usize,
    /// For how long objects have waited while no pass was running.
    pub standstill: Duration,
}

/// A controller at work.
pub trait Running: Send + Sync {
    fn role(&self) -> Role;
    fn load(&self) -> Load;
    /// The API group and the kind.
    fn kind(&self) -> (&str, &str);
    fn standings(&self) -> Vec<(Name, Standing)>;
}

/// What the controllers share.
pub trait Caches: Send + Sync {
    fn cluster(&self) -> &Cluster;
    fn by_name(&self) -> Vec<(&'static str, CacheStats)>;
}

static CONTROLLERS: Mutex<Vec<Weak<dyn Running>>> = Mutex::new(Vec::new());
static CACHES: Mutex<Option<Weak<dyn Caches>>> = Mutex::new(None);

pub fn enlist(controller: Weak<impl Running + 'static>) {
    let mut controllers = CONTROLLERS.lock();
    controllers.retain(|known| known.strong_count() > 0);
    controllers.push(controller);
}

pub fn enlist_caches(caches: Weak<impl Caches + 'static>) {
    *CACHES.lock() = Some(caches);
}

pub fn running() -> Vec<Arc<dyn Running>> {
    CONTROLLERS.lock().iter().filter_map(Weak::upgrade).collect()
}

type Sample<'a> = (Vec<(&'static str, &'a str)>, f64);

fn family<'a>(
    encoder: &mut DescriptorEncoder,
    (name, kind, help): (&str, MetricType, &str),
    samples: impl IntoIterator<Item = Sample<'a>>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, kind)?;
    for (labels, value) in samples {
        let mut sample = family.encode_family(&labels)?;
        match kind {
            Counter => ConstCounter::new(value).encode(sample)?,
            _ => sample.encode_gauge(&value)?,
        }
    }
    Ok(())
}

#[derive(Debug)]
pub struct Snapshot;

impl Collector for Snapshot {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let controllers = running();
        queues(&mut encoder, &controllers)?;
        objects(&mut encoder, &controllers)?;
        caches(&mut encoder)?;
        process(&mut encoder)
    }
}

fn queues(encoder: &mut DescriptorEncoder, controllers: &[Arc<dyn Running>]) -> fmt::Result {
    let loads: Vec<_> = controllers.iter().map(|it| (it.role().name(), it.load())).collect();
    let depths = loads.iter().map(|(name, load)| (vec![("controller", *name), ("name", *name)], load.waiting as f64));
    family(encoder, ("workqueue_depth", Gauge, "Objects that wait for a worker."), depths)?;
    let workers = loads.iter().map(|(name, load)| (vec![("controller", *name)], load.running as f64));
    family(encoder, ("controller_runtime_active_workers", Gauge, "Passes under way."), workers)
}

fn objects(encoder: &mut DescriptorEncoder, controllers: &[Arc<dyn Running>]) -> fmt::Result {
    let standings: Vec<_> = controllers.iter().map(|it| (it, it.standings())).collect();
    let all = || {
        standings.iter().flat_map(|(controller, objects)| {
            let ((group, kind), role) = (controller.kind(), controller.role().name());
            objects.iter().map(move |(Name { namespace, name }, standing)| {
                let labels =
                    [("controller", role), ("group", group), ("kind", kind), ("namespace", namespace), ("name", name)];
                (labels, standing)
            })
        })
    };
    let statuses = all().map(|(labels, it)| ([&labels[..], &[("status", it.status)]].concat(), 1.0));
    family(encoder, ("tidewright_object_status", Gauge, "1 for the status that an object has."), statuses)?;
    let states = all().filter(|(_, it)| it.component_state.is_some()).flat_map(|(labels, it)| {
        STATES.map(|(state, name)| {
            ([&labels[..], &[("state", name)]].concat(), f64::from(it.component_state == Some(state)))
        })
    });
    let help = "Whether a Component is in a state.";
    family(encoder, ("component_operator_runtime_component_state", Gauge, help), states)?;
    for (name, help, only_components, only_unready) in [
        ("tidewright_members", "Members of an owner.", false, false),
        ("tidewright_unready_members", "Members of an owner that are not ready.", false, true),
        ("component_operator_runtime_dependents_total", "Members of a Component.", true, false),
        ("component_operator_runtime_unready_dependents_total", "Unready members of a Component.", true, true),
    ] {
        let owners = all().filter(|(_, it)| !only_components || it.component_state.is_some());
        let counts = owners.filter_map(|(labels, it)| {
            it.members.map(|(all, unready)| (labels.to_vec(), if only_unready { unready } else { all } as f64))
        });
        family(encoder, (name, Gauge, help), counts)?;
    }
    Ok(())
}

fn caches(encoder: &mut DescriptorEncoder) -> fmt::Result {
    let Some(caches) = CACHES.lock().as_ref().and_then(Weak::upgrade) else { return Ok(()) };
    let sizes = caches.cluster().watch_sizes();
    let watches = ("tidewright_member_watches", Gauge, "Shared watches on members in this cluster.");
    family(encoder, watches, [(Vec::new(), sizes.len() as f64)])?;
    let summaries = ("tidewright_watched_members", Gauge, "Members of which those watches keep a summary.");
    family(encoder, summaries, [(Vec::new(), sizes.iter().sum::<usize>() as f64)])?;
    let stats = caches.by_name();
    let mut each = |about, read: fn(&CacheStats) -> u64| {
        family(encoder, about, stats.iter().map(|(name, stats)| (vec![("name", *name)], read(stats) as f64)))
    };
    each(("tidewright_cache_bytes", Gauge, "What a cache holds."), |stats| stats.bytes)?;
    each(("cache_size", Gauge, "Entries in a cache."), |stats| stats.entries)?;
    each(("cache_hit", Counter, "Reads that a cache answered."), |stats| stats.hits)?;
    each(("cache_miss", Counter, "Reads that a cache could not answer."), |stats| stats.misses)?;
    each(("cache_evict", Counter, "Entries dropped for want of room."), |stats| stats.evictions)
}

fn process(encoder: &mut DescriptorEncoder) -> fmt::Result {
    /// The unit of times in `/proc`, which Linux keeps the same whatever its clock.
    const TICKS_PER_SECOND: f64 = 100.0;
    let read = |file: &str| std::fs::read_to_string(format!("/proc/self/{file}")).unwrap_or_default();
    let (status, stat) = (read("status"), read("stat"));
    let kibibytes = status.split_whitespace().skip_while(|word| *word != "VmRSS:").nth(1);
    let resident = kibibytes.and_then(|number| number.parse::<f64>().ok()).map(|number| (Vec::new(), number * 1024.0));
    family(encoder, ("process_resident_memory_bytes", Gauge, "Resident memory, without the renderers'."), resident)?;
    let user_and_system = stat.rsplit_once(')').map(|(_, fields)| fields.split_whitespace().skip(11).take(2));
    let ticks = user_and_system.map(|times| times.filter_map(|time| time.parse::<f64>().ok()).sum::<f64>());
    let seconds = ticks.map(|ticks| (Vec::new(), ticks / TICKS_PER_SECOND));
    family(encoder, ("process_cpu_seconds", Counter, "Processor time, without the renderers'."), seconds)?;
    let version = [(vec![("version", env!("CARGO_PKG_VERSION"))], 1.0)];
    family(encoder, ("tidewright_build_info", Gauge, "Always 1."), version)
}
