//! The results as Markdown.

mod plot;
mod targets;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};

use crate::results::{Figure, Group, Missing, Results};

const STEPS: [&str; 7] = ["bare-write", "relayed-write", "install", "unchanged", "change", "upgrade", "delete"];

/// Writes `report.md` and `plot.svg`, and returns the report.
pub fn write(results: &Results, folder: &Path) -> Result<String> {
    let groups = results.groups();
    let details: String = groups.iter().map(details).collect();
    let report = format!("Medians, on {}.\n\n{details}## Targets\n\n{}", results.machine, targets::table(&groups));
    for (name, text) in [("report.md", &report), ("plot.svg", &plot::draw(&groups))] {
        let path = folder.join(name);
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(report)
}

fn number(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        size if size >= 10.0 => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

fn cell(figure: Figure) -> String {
    match figure {
        Ok(value) => number(value),
        Err(Missing::Failed) => "failed".into(),
        Err(Missing::NotRun) => String::new(),
    }
}

fn row(head: &str, cells: impl IntoIterator<Item = String>) -> String {
    format!("| {head} | {} |\n", cells.into_iter().collect::<Vec<_>>().join(" | "))
}

fn details(group: &Group) -> String {
    let field = group.contestants();
    let mut text = format!("## {}\n\n", group.title());
    text += &row("", field.iter().map(ToString::to_string));
    text += &row("---", field.iter().map(|_| "---:".into()));
    text += &row("runs", field.iter().map(|&who| group.of(who).count().to_string()));

    let place = |name: &str| STEPS.iter().position(|step| name.starts_with(step)).unwrap_or(STEPS.len());
    let names = group.trials.iter().flat_map(|trial| trial.figures.keys());
    let names: BTreeSet<_> = names.map(|name| (place(name), name.contains(".cpu."), name)).collect();
    for (.., name) in names {
        let label = name.replace(".cpu.", " CPU seconds, ").replace("mib", "MiB").replace('.', " ");
        text += &row(&label, field.iter().map(|&who| cell(group.median(who, name))));
    }
    text += "\n";
    let commands = field.iter().filter_map(|&who| group.of(who).last()).filter(|trial| !trial.command.is_empty());
    text.extend(commands.map(|trial| format!("- `{}`\n", trial.command)));
    for trial in &group.trials {
        if let Some(error) = &trial.error {
            text += &format!("- **{} failed**: {}\n", trial.contestant, error.replace('\n', " "));
        }
    }
    text + "\n"
}
