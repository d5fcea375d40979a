use std::time::Duration;

use crate::policy::parse_switch;
use crate::{
    AdoptionPolicy, DeletePolicy, DriftPolicy, Judge, ManagedType, Marks, ObjectKey, UpdatePolicy, annotations,
};

/// All that the engine needs to know of an owner.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub marks: Marks,
    /// For namespaced objects that name none.
    pub default_namespace: String,
    pub adoption: AdoptionPolicy,
    pub update: UpdatePolicy,
    pub delete: DeletePolicy,
    pub drift: DriftPolicy,
    pub recreate_on_immutable: bool,
    pub reapply_interval: Duration,
    pub create_namespaces: bool,
    pub allow_empty: bool,
    /// Whether pruning and settling wait for the last wave to be ready, not only applied.
    pub await_last_wave: bool,
    pub judge: Judge,
    /// Types that the set brings in indirectly.
    pub additional_types: Vec<ManagedType>,
    /// Identifies the owner's inputs, for members that are written whenever those change.
    pub revision_digest: String,
    /// The revision is not the owner's first, so install hooks run only if the install still owes them.
    pub is_upgrade: bool,
    /// A chart's install and upgrade hooks do not run.
    pub skips_hooks: bool,
    /// Another tool has delivered the set, so a member that is written only once has been written.
    pub is_takeover: bool,
    /// For a rollback: claims, volumes and CRDs that exist stay as they are, and no Namespace is deleted.
    pub spares_data: bool,
    /// Whether a deleted member stays until its own dependents are gone.
    pub foreground: bool,
    /// A Namespace that holds the owner's own record. A deletion leaves it in the inventory, for the caller to remove.
    pub record_namespace: Option<ObjectKey>,
}

impl Settings {
    pub fn new(marks: Marks, default_namespace: &str) -> Self {
        Self {
            marks,
            default_namespace: default_namespace.to_owned(),
            adoption: AdoptionPolicy::default(),
            update: UpdatePolicy::default(),
            delete: DeletePolicy::default(),
            drift: DriftPolicy::default(),
            recreate_on_immutable: false,
            reapply_interval: Duration::from_secs(3600),
            create_namespaces: true,
            allow_empty: false,
            await_last_wave: true,
            judge: Judge::default(),
            additional_types: Vec::new(),
            revision_digest: String::new(),
            is_upgrade: false,
            skips_hooks: false,
            is_takeover: false,
            spares_data: false,
            foreground: false,
            record_namespace: None,
        }
    }

    /// Reads the annotations by which an owner sets defaults for its members.
    pub fn read_annotations<'a>(&mut self, get: impl Fn(&str) -> Option<&'a str>) -> Result<(), String> {
        let get = |key: &str| get(key).unwrap_or_default();
        let fail = |key: &'static str| move |cause: String| format!("annotation {key}: {cause}");
        self.drift =
            crate::parse_policy(get(annotations::DRIFT)).map_err(fail(annotations::DRIFT))?.unwrap_or_default();
        let recreate = parse_switch(get(annotations::RECREATE_ON_IMMUTABLE));
        self.recreate_on_immutable = recreate.map_err(fail(annotations::RECREATE_ON_IMMUTABLE))?.unwrap_or(false);
        Ok(())
    }
}
