//! The steps that each side takes.

use std::collections::BTreeMap;
use std::path::Path;

pub const RELEASE: &str = "app";

/// A chart's files by path. In every text, `$NS` stands for the side's namespace.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Install,
    UnchangedApply,
    Upgrade,
    FailedUpgrade,
    MendedUpgrade,
    Delete,
}

impl Action {
    pub fn is_meant_to_fail(self) -> bool {
        self == Self::FailedUpgrade
    }
}

#[derive(Clone)]
pub struct Step {
    pub action: Action,
    pub chart: Files,
    /// As YAML.
    pub values: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    First,
    Second,
    Broken,
    Mended,
}

/// `version` gives the chart and its values.
pub fn course(version: impl Fn(Version) -> (Files, String)) -> Vec<Step> {
    let steps = [
        (Action::Install, Version::First),
        (Action::UnchangedApply, Version::First),
        (Action::Upgrade, Version::Second),
        (Action::FailedUpgrade, Version::Broken),
        (Action::MendedUpgrade, Version::Mended),
        (Action::Delete, Version::Mended),
    ];
    let step = |(action, which)| {
        let (chart, values) = version(which);
        Step { action, chart, values }
    };
    steps.map(step).into()
}

impl Step {
    /// Replaces `chart/` and `values.yaml` in the directory. `edit` sees each file that is text.
    pub fn write(&self, directory: &Path, edit: impl Fn(&str) -> String) {
        let _ = std::fs::remove_dir_all(directory.join("chart"));
        for (name, content) in &self.chart {
            let path = directory.join("chart").join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            let edited = str::from_utf8(content).map_or_else(|_| content.clone(), |text| edit(text).into_bytes());
            std::fs::write(path, edited).unwrap();
        }
        std::fs::write(directory.join("values.yaml"), &self.values).unwrap();
    }
}

/// The first chart, and what each later step changes in it.
pub fn describe(steps: &[Step]) -> String {
    let (mut text, mut before) = (String::new(), &Files::new());
    for step in steps {
        text += &format!("=== {:?}\n", step.action);
        for (name, content) in step.chart.iter().filter(|(name, content)| before.get(*name) != Some(content)) {
            text += &format!("# {name}\n{}\n", String::from_utf8_lossy(content));
        }
        text.extend(before.keys().filter(|name| !step.chart.contains_key(*name)).map(|name| format!("# no {name}\n")));
        before = &step.chart;
    }
    text
}
