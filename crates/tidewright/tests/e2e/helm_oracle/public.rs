//! A course for a chart that somebody else wrote.

use std::path::Path;

use super::course::{Files, Step, Version, course};
use crate::harness::manifests::*;

/// Values come from a file beside the chart's directory, with its name and `.yaml`, if there is one.
///
/// The upgrade raises the chart's version, which most charts put into their labels, and adds an object. The broken one
/// also adds a Job that fails after the chart's own pre-upgrade hooks.
pub fn public_course(directory: &Path) -> Vec<Step> {
    let mut original = Files::new();
    read_into(&mut original, directory, "");
    let values = std::fs::read_to_string(format!("{}.yaml", directory.display())).unwrap_or_default();
    let check = job("oracle-check").annotated("helm.sh/hook", "pre-upgrade").annotated("helm.sh/hook-weight", 1000);
    course(|version| {
        let mut files = original.clone();
        let mut put = |name: &str, value: serde_json::Value| files.insert(name.to_owned(), value.to_string().into());
        if version != Version::First {
            put("Chart.yaml", tidewright_yaml::value(&original["Chart.yaml"]).unwrap().with("/version", "999.0.0"));
            put("templates/oracle-added.yaml", config_map("oracle-added", "1"));
        }
        match version {
            Version::Broken => put("templates/oracle-check.yaml", check.clone().failing()),
            Version::Mended => put("templates/oracle-check.yaml", check.clone()),
            Version::First | Version::Second => None,
        };
        (files, values.clone())
    })
}

fn read_into(files: &mut Files, directory: &Path, prefix: &str) {
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = format!("{prefix}{}", path.file_name().unwrap().display());
        if path.is_dir() {
            read_into(files, &path, &format!("{name}/"));
        } else {
            files.insert(name, std::fs::read(path).unwrap());
        }
    }
}
