//! CPU time and memory, from `/proc`.

use std::collections::BTreeMap;
use std::fs::read_to_string;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

/// `USER_HZ`, which Linux fixes for the figures in `/proc`.
const TICKS_PER_SECOND: f64 = 100.0;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);

pub const CONTESTANT: &str = "contestant";

pub fn machine() -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let model = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into());
    format!("{cores} cores of {model}, {:.0} GiB of memory", mebibytes("/proc/meminfo", "MemTotal") / 1024.0)
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = read_to_string(path).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().into())
}

/// Zero for a process that has ended.
fn mebibytes(path: &str, name: &str) -> f64 {
    field(path, name).and_then(|value| value.trim_end_matches(" kB").parse::<f64>().ok()).unwrap_or_default() / 1024.0
}

fn children(pid: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> = threads.filter_map(|thread| read_to_string(thread.path().join("children")).ok()).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|pid| pid.parse().ok()).collect()
}

/// The process's own seconds, and those of the children that it has waited for.
fn seconds(pid: u32) -> (f64, f64) {
    let stat = read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name = stat.rsplit_once(')').map_or("", |(_, rest)| rest);
    let ticks = |skip| after_name.split_whitespace().skip(skip).take(2).filter_map(|it| it.parse::<u64>().ok());
    let sum = |skip| ticks(skip).sum::<u64>() as f64 / TICKS_PER_SECOND;
    (sum(11), sum(13))
}

fn tree_seconds(pid: u32) -> f64 {
    let (own, ended) = seconds(pid);
    own + ended + children(pid).into_iter().map(tree_seconds).sum::<f64>()
}

/// CPU seconds so far, by program. Only differences mean anything.
pub fn cpu() -> BTreeMap<&'static str, f64> {
    let (own, ended) = seconds(std::process::id());
    let mut cpu = BTreeMap::from([("benchmark", own), (CONTESTANT, ended)]);
    for child in children(std::process::id()) {
        let program = match read_to_string(format!("/proc/{child}/comm")).unwrap_or_default().trim() {
            "etcd" => "etcd",
            "kube-apiserver" => "kube-apiserver",
            "kube-controller" => "kube-controller-manager",
            "crane" => "registry",
            _ => CONTESTANT,
        };
        *cpu.entry(program).or_default() += tree_seconds(child);
    }
    cpu
}

/// MiB that the process and its descendants have resident now.
pub fn resident(pid: u32) -> f64 {
    let command = |pid| std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    // Between fork and exec a child shows its parent's memory as its own.
    let descendants = children(pid).into_iter().filter(|&child| command(child) != command(pid));
    descendants.map(resident).sum::<f64>() + mebibytes(&format!("/proc/{pid}/status"), "VmRSS")
}

/// The most memory that some process trees held together, sampled until this is dropped.
#[derive(Default)]
pub struct Peak(Mutex<Samples>);

#[derive(Default)]
struct Samples {
    roots: Vec<u32>,
    mebibytes: f64,
}

impl Peak {
    pub fn start() -> Arc<Self> {
        let peak = Arc::new(Self::default());
        let weak = Arc::downgrade(&peak);
        std::thread::spawn(move || {
            while Weak::upgrade(&weak).map(|peak| peak.mebibytes()).is_some() {
                std::thread::sleep(SAMPLE_INTERVAL);
            }
        });
        peak
    }

    pub fn follow(&self, pid: u32) {
        self.0.lock().roots.push(pid);
    }

    pub fn forget(&self, pid: u32) {
        self.0.lock().roots.retain(|&root| root != pid);
    }

    pub fn mebibytes(&self) -> f64 {
        let roots = self.0.lock().roots.clone();
        let together = roots.iter().copied().map(resident).sum();
        // The kernel's own record catches a peak between two samples.
        let most = roots.iter().map(|pid| mebibytes(&format!("/proc/{pid}/status"), "VmHWM")).fold(together, f64::max);
        let mut samples = self.0.lock();
        samples.mebibytes = samples.mebibytes.max(most);
        samples.mebibytes
    }
}
