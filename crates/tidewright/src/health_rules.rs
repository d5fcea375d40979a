//! The flags that choose how readiness is judged.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use tidewright_engine::{Judge, ReadinessMode, Rules};

use crate::source::input;

#[derive(Clone, Copy, Default, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
enum Mode {
    #[default]
    Auto,
    Kstatus,
}

#[derive(clap::Args, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Readiness")]
#[group(id = "health")]
pub struct Args {
    /// With kstatus, custom resources are judged by neither the shipped nor the general rules
    #[arg(long, value_enum, value_name = "MODE", default_value = "auto", ignore_case = true)]
    readiness: Mode,
    /// A file of rules in the shape of spec.healthCheckExprs, which come before all others
    #[arg(long, value_name = "FILE")]
    health_rules: Option<PathBuf>,
    /// The file is read once, since it may be a pipe.
    #[arg(skip)]
    #[serde(skip)]
    read: tokio::sync::OnceCell<Rules>,
}

impl Args {
    pub async fn judge(&self) -> Result<Judge> {
        let mode = match self.readiness {
            Mode::Auto => ReadinessMode::Auto,
            Mode::Kstatus => ReadinessMode::Kstatus,
        };
        let own = self.read.get_or_try_init(|| read(self.health_rules.as_deref())).await?.clone();
        Ok(Judge { mode, own, inherited: Rules::default() })
    }
}

pub async fn read(path: Option<&Path>) -> Result<Rules> {
    let Some(path) = path else { return Ok(Rules::default()) };
    Rules::read(&input::read(path).await?, &input::name_of(path)).map_err(|cause| anyhow!(cause))
}
