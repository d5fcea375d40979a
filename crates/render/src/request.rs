//! What a render is given, and what it gives.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use tidewright_engine::{Conventions, Manifest, Mask};

use crate::secrets::Secrets;
use crate::{Cluster, Files};

/// All that a render depends on. There is no `Debug`, since much of it is secret.
#[derive(Clone, Default)]
pub struct Request {
    pub files: Files,
    /// The directory to render; empty for the root. A file named here is a template only with [`Templating::On`].
    pub path: String,
    /// The files came as one package, not as the copy of a directory. If that is a chart, `.helmignore` has been applied.
    pub is_package: bool,
    /// The files are those of a Git, OCI or Helm repository, which were not written for us. They are templates only by
    /// a `.component-config.yaml` or [`Templating::On`], and hidden directories hold no manifests.
    pub is_from_repository: bool,
    pub conventions: Option<Conventions>,
    /// Plain manifests are read from `path` alone, and not from the directories in it.
    pub is_shallow: bool,
    /// The release name.
    pub name: String,
    /// Given to charts and templates. Objects without a namespace stay without one.
    pub namespace: String,
    /// The lowest values: files relative to `path`, or with a leading `/` to the root.
    pub values_files: Vec<String>,
    /// Values that came from Secrets, lowest first. They are masked in errors.
    pub values_from: Vec<Value>,
    /// The places in `values_from` of those that came from a ConfigMap.
    pub public_values: BTreeSet<usize>,
    /// The highest values: a map, or `null` for none.
    pub values: Value,
    /// Those leaves of `values`, in the same places, that JSON cannot express. A number here is an `int64`, where all
    /// others are floats. A string here is base64, and stands for its bytes.
    pub exact_values: Value,
    /// Counts from 1, which is the install; 0 is taken as 1.
    pub revision: i64,
    pub component_digest: String,
    /// The Component as JSON, if the owner is one.
    pub component: Option<Value>,
    /// The entries of the decryption Secret: `*.agekey` and `*.asc`. Without any, nothing is decrypted.
    pub decryption_keys: BTreeMap<String, Vec<u8>>,
    pub post_build: PostBuild,
    pub templating: Templating,
    /// Leaves a chart's `crds/` out.
    pub skip_crds: bool,
    /// Asked only when a chart or a template needs it.
    pub cluster: Option<Arc<dyn Cluster>>,
    /// The version that a chart sees when there is no cluster.
    pub kube_version: Option<String>,
}

impl Request {
    /// The secret values that are known before anything is rendered.
    pub fn mask(&self) -> Mask {
        self.secrets().to_mask()
    }

    pub(crate) fn allows_templates(&self, is_configured: bool) -> bool {
        match self.templating {
            Templating::On => true,
            Templating::Off => false,
            Templating::Unsaid | Templating::Implied => is_configured || !self.is_from_repository,
        }
    }

    pub(crate) fn secrets(&self) -> Secrets {
        let secrets = Secrets::default();
        let values = self.values_from.iter().enumerate().filter(|(at, _)| !self.public_values.contains(at));
        values.for_each(|(_, layer)| secrets.add_leaves(layer));
        let PostBuild { substitute_from, public_variables, .. } = &self.post_build;
        let variables = substitute_from.iter().enumerate().filter(|(at, _)| !public_variables.contains(at));
        variables.flat_map(|(_, layer)| layer.values()).for_each(|value| secrets.add(value));
        secrets
    }
}

#[derive(Clone, Default)]
pub struct PostBuild {
    /// Variables that came from Secrets, lowest first. They are masked in errors.
    pub substitute_from: Vec<BTreeMap<String, String>>,
    /// The places of those that came from a ConfigMap.
    pub public_variables: BTreeSet<usize>,
    /// The highest variables.
    pub substitute: BTreeMap<String, String>,
    pub patches: Vec<Patch>,
    /// Each is `{name, newName, newTag, digest}`, as in a kustomization.
    pub images: Vec<Value>,
    /// Further fields of a kustomization: `namespace`, `namePrefix` and `nameSuffix`.
    pub renaming: BTreeMap<&'static str, String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Clone, Default)]
pub struct Patch {
    /// A strategic merge patch or a JSON patch, as YAML.
    pub patch: String,
    /// A selector as in a kustomization. Without it, a strategic merge patch names its own object.
    pub target: Option<Value>,
}

/// Whether `{{ }}` outside charts is meant as a template.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Templating {
    /// A directory is templated, but unless it has a configuration, the user hears of what that changes.
    #[default]
    Unsaid,
    /// The user gave values, so a directory is templated.
    Implied,
    /// A single file is templated too.
    On,
    Off,
}

impl Templating {
    pub fn new(switch: Option<bool>, has_values: bool) -> Self {
        match switch {
            Some(true) => Self::On,
            Some(false) => Self::Off,
            None if has_values => Self::Implied,
            None => Self::Unsaid,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Rendered {
    pub manifests: Vec<Manifest>,
    /// A chart's test hooks, with their waves and policies. One that is another kind of hook too is in `manifests` also.
    pub tests: Vec<Manifest>,
    pub rollback_hooks: Vec<Manifest>,
    /// `NAME-VERSION`; empty for what is no chart.
    pub chart: String,
    /// Why the `helm` program had to render the chart, if it had.
    pub left_to_helm: Option<String>,
    /// The request's layers of values, merged.
    pub values: Value,
    /// A chart's `NOTES.txt`, without those of its subcharts. It is not masked.
    pub notes: Option<String>,
    /// False for a chart, and for templates that used randomness, the clock or a lookup. Such a result must be kept.
    pub repeatable: bool,
    /// Objects were read from a cluster.
    pub used_lookup: bool,
    /// The cluster's version or its list of kinds was used.
    pub used_discovery: bool,
    /// The result may depend on the request's `revision`, `component_digest` or `component`.
    pub uses_revision: bool,
    /// What was passed over, for the user to see.
    pub warnings: Vec<String>,
    /// Those of the warnings that name a mark of another tool for which we have no equal.
    pub untranslated: Vec<String>,
    /// The secret values that went into the manifests.
    pub mask: Mask,
}
