//! The checked set of objects that an owner wants.

mod hook;
mod member;
mod normalise;
mod order;
mod scopes;

use std::sync::Arc;
use std::time::Duration;

use crate::{AdoptionPolicy, DeletePolicy, DriftPolicy, ManagedType, Manifest, Marks, UpdatePolicy, annotations};

pub use hook::Hook;
use member::DeleteHook;
pub use member::Member;
pub(crate) use member::{Awaited, parse_pointers};
pub(crate) use scopes::provided_types;
pub use scopes::{Scope, Scopes, kinds_to_resolve};

/// The planner knows exactly how many fit. This only keeps the checks below from working on a hopeless set.
const MOST_OBJECTS: usize = 3500;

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
    /// Types that the set brings in indirectly.
    pub additional_types: Vec<ManagedType>,
    /// Identifies the owner's inputs, for members that are written whenever those change.
    pub revision_digest: String,
    /// The revision is not the owner's first, so install hooks run only if the install still owes them.
    pub is_upgrade: bool,
    /// A chart's install and upgrade hooks do not run.
    pub skips_hooks: bool,
    /// Whether a deleted member stays until its own dependents are gone.
    pub foreground: bool,
    /// Whether the owner names its members once more beside the inventory, which leaves room for fewer.
    pub lists_members_twice: bool,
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
            additional_types: Vec::new(),
            revision_digest: String::new(),
            is_upgrade: false,
            skips_hooks: false,
            foreground: false,
            lists_members_twice: false,
        }
    }

    /// Reads the annotations by which an owner sets defaults for its members.
    pub fn read_annotations<'a>(&mut self, get: impl Fn(&str) -> Option<&'a str>) -> Result<(), String> {
        let get = |key: &str| get(key).unwrap_or_default();
        let fail = |key: &'static str| move |cause: String| format!("annotation {key}: {cause}");
        self.drift =
            crate::parse_policy(get(annotations::DRIFT)).map_err(fail(annotations::DRIFT))?.unwrap_or_default();
        let recreate = member::parse_switch(get(annotations::RECREATE_ON_IMMUTABLE));
        self.recreate_on_immutable = recreate.map_err(fail(annotations::RECREATE_ON_IMMUTABLE))?.unwrap_or(false);
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {cause}")]
pub struct InputError {
    /// The file and line, and the object if it has a name.
    pub origin: String,
    pub cause: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    pub settings: Settings,
    /// In the order of application. A hook may share its key with other members.
    pub members: Vec<Arc<Member>>,
    pub pre_delete: Vec<Arc<Member>>,
    pub post_delete: Vec<Arc<Member>>,
    /// Some kind was not served yet, so whether it is namespaced was taken from its manifest.
    pub guessed_a_scope: bool,
}

impl Desired {
    /// Checks the whole set, so that nothing is written from a revision that has a mistake in it.
    pub fn new(manifests: Vec<Manifest>, settings: Settings, served: &Scopes) -> Result<Self, InputError> {
        if let Some(excess) = manifests.get(MOST_OBJECTS) {
            let cause = format!(
                "the set has {} objects, and no inventory has room for more than {MOST_OBJECTS}; split the set between several owners",
                manifests.len()
            );
            return Err(InputError { origin: excess.origin.clone(), cause });
        }
        let mut resolver = scopes::Resolver::new(&manifests, served, &settings.additional_types);
        let (mut members, mut pre_delete, mut post_delete) = (Vec::new(), Vec::new(), Vec::new());
        for manifest in manifests {
            let member = Member::new(manifest, &settings, &mut resolver)?;
            if member.delete_hooks.is_empty() {
                members.push(member);
                continue;
            }
            for hook in &member.delete_hooks {
                match hook {
                    DeleteHook::PreDelete => pre_delete.push(member.for_hook(*hook)),
                    DeleteHook::PostDelete => post_delete.push(member.for_hook(*hook)),
                }
            }
        }
        let [members, pre_delete, post_delete] = [members, pre_delete, post_delete].map(order::arrange);
        let guessed_a_scope = resolver.guessed;
        Ok(Self { settings, members: members?, pre_delete: pre_delete?, post_delete: post_delete?, guessed_a_scope })
    }
}
