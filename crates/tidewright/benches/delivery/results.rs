//! The raw results, and their medians.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::args::{Contestant, Scenario};
use crate::scenarios::scale::NAMESPACES;

const FILE: &str = "results.json";

/// The value that `percent` of them do not exceed. The median of an even number lies between the middle two.
pub fn percentile(values: &mut [f64], percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    let index = (values.len() * percent).div_ceil(100) - 1;
    if percent == 50 { values[index].midpoint(values[values.len() / 2]) } else { values[index] }
}

/// One contestant's run on one control plane.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub scenario: Scenario,
    pub size: usize,
    #[serde(default)]
    pub latency_ms: u64,
    pub contestant: Contestant,
    pub command: String,
    /// By `step.measure`, of the steps that were completed and verified.
    pub figures: BTreeMap<String, f64>,
    pub error: Option<String>,
}

impl Trial {
    pub fn new(scenario: Scenario, size: usize, latency_ms: u64, contestant: Contestant) -> Self {
        Self { scenario, size, latency_ms, contestant, command: String::new(), figures: BTreeMap::new(), error: None }
    }

    pub fn summary(&self) -> String {
        let times = self.figures.iter().filter(|(name, _)| name.ends_with("seconds") || name.ends_with("ms"));
        let times = times.map(|(name, value)| format!("{name} {value:.2}"));
        times.chain(self.error.iter().map(|error| format!("FAILED: {error}"))).collect::<Vec<_>>().join(", ")
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Results {
    pub machine: String,
    pub trials: Vec<Trial>,
}

impl Results {
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        }
        .with_context(|| format!("cannot read {}", path.display()))
    }

    /// By a rename, so that an interruption cannot damage what was saved before.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let (draft, path) = (folder.join("results.tmp"), folder.join(FILE));
        let saved = std::fs::write(&draft, serde_json::to_vec_pretty(self)?);
        saved.and_then(|()| std::fs::rename(draft, &path)).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn groups(&self) -> Vec<Group<'_>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for trial in &self.trials {
            groups.entry((trial.latency_ms, trial.scenario, trial.size)).or_default().push(trial);
        }
        groups
            .into_iter()
            .map(|((latency_ms, scenario, size), trials)| Group { scenario, size, latency_ms, trials })
            .collect()
    }
}

/// Why there is no number.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    Failed,
    NotRun,
}

pub type Figure = std::result::Result<f64, Missing>;

/// The trials of one scenario at one size and latency.
pub struct Group<'a> {
    pub scenario: Scenario,
    pub size: usize,
    pub latency_ms: u64,
    pub trials: Vec<&'a Trial>,
}

impl Group<'_> {
    pub fn contestants(&self) -> Vec<Contestant> {
        self.scenario.contestants().iter().copied().filter(|&who| self.of(who).next().is_some()).collect()
    }

    pub fn of(&self, who: Contestant) -> impl Iterator<Item = &Trial> {
        self.trials.iter().copied().filter(move |trial| trial.contestant == who)
    }

    /// One failed run spoils it: the median of the others would flatter.
    pub fn median(&self, who: Contestant, figure: &str) -> Figure {
        if self.of(who).any(|trial| trial.error.is_some() && !trial.figures.contains_key(figure)) {
            return Err(Missing::Failed);
        }
        let mut values: Vec<_> = self.of(who).filter_map(|trial| trial.figures.get(figure).copied()).collect();
        if values.is_empty() { Err(Missing::NotRun) } else { Ok(percentile(&mut values, 50)) }
    }

    pub fn title(&self) -> String {
        match self.latency_ms {
            0 => self.work(),
            latency => format!("{}, {latency} ms away", self.work()),
        }
    }

    fn work(&self) -> String {
        let size = self.size;
        match self.scenario {
            Scenario::Objects => format!("One owner of {size} ConfigMaps"),
            Scenario::Large => format!("One owner of {size} ConfigMaps from an artifact"),
            Scenario::Layers => format!("{size} waves of 10 ConfigMaps"),
            Scenario::Fleet => format!("{size} owners of 4 objects"),
            Scenario::Ocm => format!("{size} OCM chains"),
            Scenario::Waves => format!("{size} waves"),
            Scenario::Settled => format!("{size} settled owners"),
            Scenario::Scale => format!("{size} owners in {} namespaces", size.min(NAMESPACES)),
            Scenario::Stack => "One chart by a command".into(),
            Scenario::Charts => format!("{size} Helm charts"),
            Scenario::Console => format!("The console with {size} owners, and one of {} members", size * 10),
            Scenario::Git => format!("{size} Components on one Git repository"),
            Scenario::Neighbour => format!("Repairs beside hanging owners of {size} ConfigMaps"),
        }
    }
}
