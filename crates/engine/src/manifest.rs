use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One object as a renderer produced it, not yet checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Where the object was written, such as `api.yaml:12`, for error messages.
    pub origin: String,
    pub body: Value,
}

impl Manifest {
    /// The annotation of this name, or else the label. Empty if it has neither.
    pub fn mark(&self, name: &str) -> &str {
        let metadata = &self.body["metadata"];
        metadata["annotations"][name].as_str().or(metadata["labels"][name].as_str()).unwrap_or_default().trim()
    }

    /// Its labels or annotations. `None` if they are no map, which the check of the set reports.
    pub fn metadata_mut(&mut self, section: &str) -> Option<&mut serde_json::Map<String, Value>> {
        let section = self.body.get_mut("metadata")?.as_object_mut()?.entry(section).or_insert(Value::Null);
        if section.is_null() {
            *section = serde_json::json!({});
        }
        section.as_object_mut()
    }

    pub fn is_delete_hook(&self) -> bool {
        let hooks = &self.body["metadata"]["annotations"][crate::annotations::HOOK];
        hooks.as_str().is_some_and(|hooks| !hooks.trim().is_empty())
    }

    /// Whether it is a chart's hook for an install or an upgrade.
    pub fn is_revision_hook(&self) -> bool {
        let (annotations, folder) = (&self.body["metadata"]["annotations"], self.chart_folder());
        annotations[crate::annotations::HELM_HOOK].is_string()
            && annotations[crate::annotations::RECONCILE_POLICY].is_string()
            && folder != Some(ChartFolder::Crds)
            && !self.is_delete_hook()
    }

    pub fn is_in_crds_folder(&self) -> bool {
        self.chart_folder() == Some(ChartFolder::Crds)
    }

    /// Whether the object comes from `templates/` or `crds/`, if it comes from a chart. A chart's origins have no line.
    pub(crate) fn chart_folder(&self) -> Option<ChartFolder> {
        let has_line = self.origin.rsplit('/').next().is_some_and(|file| file.contains(':'));
        let mut folders = self.origin.split('/').skip(1).step_by(2);
        match folders.find(|folder| *folder != "charts").filter(|_| !has_line)? {
            "templates" => Some(ChartFolder::Templates),
            "crds" => Some(ChartFolder::Crds),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ChartFolder {
    Templates,
    Crds,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_charts_own_crds_folder_counts_as_one() {
        for (origin, folder) in [
            ("app/crds/a.yaml", Some(ChartFolder::Crds)),
            ("app/charts/crds/crds/more/a.yaml", Some(ChartFolder::Crds)),
            ("app/charts/crds/templates/a.yaml", Some(ChartFolder::Templates)),
            ("app/templates/crds/a.yaml", Some(ChartFolder::Templates)),
            ("base/crds/a.yaml:1", None),
            ("crds/a.yaml", None),
        ] {
            assert_eq!(Manifest { origin: origin.to_owned(), body: Value::Null }.chart_folder(), folder, "{origin}");
        }
    }
}
