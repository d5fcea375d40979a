//! The checked set of objects that an owner wants.

mod error;
mod hook;
mod member;
mod normalise;
mod order;
mod scopes;
mod settings;

use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::Manifest;

pub use error::InputError;
pub use hook::Hook;
use member::DeleteHook;
pub use member::Member;
pub(crate) use member::{Awaited, parse_pointers};
pub(crate) use scopes::provided_types;
pub use scopes::{Scope, Scopes, kinds_to_resolve};
pub use settings::Settings;

/// In one revision. An inventory holds twice as many, so that a revision can replace them all.
pub const MOST_OBJECTS: usize = 60_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    pub settings: Settings,
    /// In the order of application. A hook may share its key with other members.
    pub members: Arc<[Arc<Member>]>,
    pub pre_delete: Vec<Arc<Member>>,
    pub post_delete: Vec<Arc<Member>>,
    /// Some kind was not served yet, so whether it is namespaced was taken from its manifest.
    pub guessed_a_scope: bool,
    /// The first wave with a member that is marked so.
    pub point_of_no_return: Option<i16>,
}

impl Desired {
    /// Checks the whole set, so that nothing is written from a revision that has a mistake in it.
    pub fn new(manifests: Vec<Manifest>, settings: Settings, served: &Scopes) -> Result<Self, InputError> {
        if let Some(excess) = manifests.get(MOST_OBJECTS) {
            let cause = format!(
                "the set has {} objects, and no owner has room for more than {MOST_OBJECTS}; split the set between several owners",
                manifests.len()
            );
            return Err(InputError::new(excess.origin.clone(), cause));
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
        let (members, guessed_a_scope) = (members?, resolver.guessed);
        let point_of_no_return = members.iter().find(|it| it.is_point_of_no_return).map(|it| it.apply_order);
        Ok(Self {
            settings,
            members: members.into(),
            point_of_no_return,
            pre_delete: pre_delete?,
            post_delete: post_delete?,
            guessed_a_scope,
        })
    }

    /// The same for two sets that would write the same. It tells no more of a Secret than an inventory does.
    pub fn fingerprint(&self) -> String {
        let mut hasher = Sha256::new();
        for Member { key, digest, .. } in
            self.members.iter().chain(&self.pre_delete).chain(&self.post_delete).map(|it| &**it)
        {
            let parts = [&*key.group, &key.kind, key.namespace.as_deref().unwrap_or_default(), &key.name, digest];
            parts.iter().for_each(|part| hasher.update(format!("{part}\0")));
        }
        hex::encode(&hasher.finalize()[..16])
    }

    /// About the memory that an owner needs to keep this delivered, with an entry and a summary for each member.
    pub fn size(&self) -> usize {
        self.members.iter().chain(&self.pre_delete).chain(&self.post_delete).map(|it| it.text_size() + 1024).sum()
    }
}
