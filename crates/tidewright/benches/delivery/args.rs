use std::fmt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// Measures delivery on a real control plane, beside a bare client and other tools
#[derive(clap::Parser)]
#[command(name = "bench", bin_name = "make bench ARGS=")]
pub struct Args {
    /// objects, large, layers, fleet, ocm, waves, settled, scale, charts, stack, neighbour, git or console, with a size as in fleet=200
    #[arg(value_name = "SCENARIO[=SIZE]", default_value = "objects", value_parser = sized_scenario)]
    pub scenarios: Vec<(Scenario, usize)>,
    /// Runs of each contestant, each on a fresh control plane
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Run only these contestants, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<Contestant>,
    /// Seconds after which one step of a contestant counts as failed
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    pub timeout: u64,
    /// Milliseconds added to each round trip between a contestant and the API server
    #[arg(long, value_name = "MS", default_value_t = 0)]
    pub latency: u64,
    /// The chart of `stack`, with its subcharts in place
    #[arg(long, value_name = "DIR", value_parser = existing)]
    pub chart: Option<PathBuf>,
    /// Values for that chart
    #[arg(long, value_name = "FILE", value_parser = existing, requires = "chart")]
    pub values: Option<PathBuf>,
    /// Folder for the results
    #[arg(long, value_name = "DIR", default_value = "target/bench")]
    pub out: PathBuf,
    /// Keep the results in that folder, but for those that are measured again
    #[arg(long)]
    pub append: bool,
    /// Measure nothing, and report the results in that folder again
    #[arg(long)]
    pub report: bool,
    /// The binary to measure
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_tidewright"), hide_default_value = true)]
    pub tidewright: PathBuf,
    /// A further argument for `tidewright operator`; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub operator_arg: Vec<String>,
    /// SAP's component-operator, and a file or folder with its CRDs
    #[arg(long, value_name = "BINARY,CRDS", value_parser = Peer::parse)]
    component_operator: Option<Peer>,
    /// Flux's kustomize-controller, and a file or folder with its CRD
    #[arg(long, value_name = "BINARY,CRDS", value_parser = Peer::parse)]
    kustomize_controller: Option<Peer>,
    /// Flux's helm-controller, and a file or folder with its CRD
    #[arg(long, value_name = "BINARY,CRDS", value_parser = Peer::parse)]
    helm_controller: Option<Peer>,
    /// The OCM controller, and a file or folder with its CRDs
    #[arg(long, value_name = "BINARY,CRDS", value_parser = Peer::parse)]
    ocm_controller: Option<Peer>,
    /// Workers for each controller of a peer
    #[arg(long, value_name = "N", default_value_t = 32)]
    pub peer_workers: usize,
    /// The shortened requeue interval of `settled`
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    pub requeue: u64,
    /// The shortened reapply interval of `settled`
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    pub reapply: u64,
    /// Passed by Cargo
    #[arg(long, hide = true)]
    bench: bool,
}

impl Args {
    pub fn peer(&self, who: Contestant) -> Option<&Peer> {
        match who {
            Contestant::ComponentOperator => self.component_operator.as_ref(),
            Contestant::KustomizeController => self.kustomize_controller.as_ref(),
            Contestant::HelmController => self.helm_controller.as_ref(),
            Contestant::OcmController => self.ocm_controller.as_ref(),
            _ => None,
        }
    }

    pub fn enters(&self, who: Contestant) -> bool {
        (self.only.is_empty() || self.only.contains(&who))
            && (!Contestant::PEERS.contains(&who) || self.peer(who).is_some())
    }
}

#[derive(Clone)]
pub struct Peer {
    pub binary: PathBuf,
    pub crds: PathBuf,
}

impl Peer {
    fn parse(text: &str) -> Result<Self, String> {
        let (binary, crds) = text.split_once(',').ok_or("expected two paths, separated by a comma")?;
        Ok(Self { binary: existing(binary)?, crds: existing(crds)? })
    }
}

fn existing(path: &str) -> Result<PathBuf, String> {
    Path::new(path).canonicalize().map_err(|error| format!("{path}: {error}"))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Contestant {
    Floor,
    Tidewright,
    /// With `revisionHistoryLimit: 0`
    WithoutHistory,
    TidewrightApply,
    /// In `stack`, until all is ready
    TidewrightWaiting,
    Kubectl,
    Helm,
    /// In `stack`, until all is ready
    HelmWaiting,
    ComponentOperator,
    KustomizeController,
    HelmController,
    OcmController,
}

impl Contestant {
    pub const PEERS: [Self; 4] =
        [Self::ComponentOperator, Self::KustomizeController, Self::HelmController, Self::OcmController];

    pub fn is_ours(self) -> bool {
        matches!(self, Self::Tidewright | Self::WithoutHistory | Self::TidewrightApply | Self::TidewrightWaiting)
    }

    pub fn is_operator(self) -> bool {
        matches!(self, Self::Tidewright | Self::WithoutHistory) || Self::PEERS.contains(&self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scenario {
    Objects,
    Large,
    Layers,
    Fleet,
    Ocm,
    Waves,
    Settled,
    Scale,
    Charts,
    Stack,
    Neighbour,
    Git,
    Console,
}

impl Scenario {
    /// The size for which the targets are stated.
    pub fn full_size(self) -> usize {
        match self {
            Self::Objects | Self::Fleet | Self::Settled | Self::Git | Self::Console => 1000,
            Self::Ocm | Self::Charts | Self::Neighbour => 200,
            Self::Large => 20_000,
            Self::Layers => 2000,
            Self::Waves => 20,
            Self::Stack => 1,
            Self::Scale => 10_000,
        }
    }

    /// Its manifests do not fit into a Blueprint.
    pub fn needs_artifacts(self) -> bool {
        matches!(self, Self::Large | Self::Layers)
    }

    pub fn contestants(self) -> &'static [Contestant] {
        use Contestant::*;
        match self {
            Self::Objects => {
                &[Floor, Tidewright, TidewrightApply, Kubectl, Helm, ComponentOperator, KustomizeController]
            }
            Self::Fleet => &[Floor, Tidewright, WithoutHistory, ComponentOperator, KustomizeController],
            Self::Ocm => &[Floor, Tidewright, OcmController],
            Self::Waves => &[Tidewright, ComponentOperator],
            Self::Large => &[Floor, Tidewright, TidewrightApply],
            Self::Settled | Self::Layers | Self::Neighbour | Self::Git | Self::Console => &[Tidewright],
            Self::Scale => &[Tidewright, Floor],
            Self::Charts => &[Floor, Tidewright, Helm, ComponentOperator, HelmController],
            Self::Stack => &[TidewrightApply, Helm, TidewrightWaiting, HelmWaiting],
        }
    }
}

fn sized_scenario(text: &str) -> Result<(Scenario, usize), String> {
    let (name, size) = text.split_once('=').map_or((text, None), |(name, size)| (name, Some(size)));
    let scenario = Scenario::from_str(name, true).map_err(|_| "no such scenario; --help lists them")?;
    if scenario == Scenario::Stack {
        return size
            .map_or(Ok((scenario, scenario.full_size())), |_| Err("stack has no size; --chart gives its work".into()));
    }
    let size = size.map_or(Ok(scenario.full_size()), str::parse).ok().filter(|&size| size >= 2);
    Ok((scenario, size.ok_or("the size must be a number, 2 or more")?))
}

fn write_name(value: &impl ValueEnum, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str(value.to_possible_value().ok_or(fmt::Error)?.get_name())
}

impl fmt::Display for Contestant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}
