//! Whether a kind exists and is namespaced, before the cluster necessarily serves it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::normalise::type_of;
use crate::{GroupKind, ManagedType, Manifest, ObjectKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
    /// The kind's group exists but does not answer.
    Unreachable,
}

/// What the cluster says of each kind and version. A kind that it does not serve has no entry.
pub type Scopes = HashMap<(GroupKind, Arc<str>), Scope>;

/// The kinds whose scope only the cluster can tell.
pub fn kinds_to_resolve(manifests: &[Manifest]) -> BTreeSet<(GroupKind, Arc<str>)> {
    let served = Scopes::new();
    let resolver = Resolver::new(manifests, &served, &[]);
    let types: BTreeSet<_> = manifests.iter().filter_map(|manifest| type_of(&manifest.body).ok()).collect();
    let kinds = types.into_iter().map(|(group, version, kind)| (GroupKind::new(group, kind), Arc::from(version)));
    kinds.filter(|(kind, _)| !resolver.defined.contains_key(kind)).collect()
}

/// The types that a CRD or APIService provides.
pub(crate) fn provided_types(key: &ObjectKey, body: &Value) -> Vec<ManagedType> {
    let text = |pointer: &str| body.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    if key.is_crd() {
        vec![ManagedType::any_version(&text("/spec/group"), &text("/spec/names/kind"))]
    } else if key.is_api_service() {
        vec![ManagedType { group: text("/spec/group"), version: text("/spec/version"), kind: "*".to_owned() }]
    } else {
        Vec::new()
    }
}

struct Definition {
    namespaced: bool,
    versions: Vec<String>,
}

pub(super) struct Resolver<'a> {
    served: &'a Scopes,
    defined: HashMap<GroupKind, Definition>,
    /// Every type that the set brings in, directly or not.
    pub own_types: Vec<ManagedType>,
    pub guessed: bool,
    pub met_unknown_kind: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(manifests: &[Manifest], served: &'a Scopes, additional: &[ManagedType]) -> Self {
        let mut resolver = Self {
            served,
            defined: HashMap::new(),
            own_types: additional.to_vec(),
            guessed: false,
            met_unknown_kind: false,
        };
        for Manifest { body, .. } in manifests {
            let Ok((group, _, kind)) = type_of(body) else { continue };
            let key = ObjectKey::new(group, kind, None, "");
            for provided in provided_types(&key, body) {
                if key.is_crd() {
                    let versions = body["spec"]["versions"].as_array().into_iter().flatten();
                    let versions = versions.filter(|v| v["served"] == true).filter_map(|v| v["name"].as_str());
                    let namespaced = body["spec"]["scope"] != "Cluster";
                    let definition = Definition { namespaced, versions: versions.map(str::to_owned).collect() };
                    resolver.defined.insert(GroupKind::new(&provided.group, &provided.kind), definition);
                }
                resolver.own_types.push(provided);
            }
        }
        resolver
    }

    pub fn is_namespaced(
        &mut self,
        kind: &GroupKind,
        version: &Arc<str>,
        names_a_namespace: bool,
    ) -> Result<bool, String> {
        if let Some(definition) = self.defined.get(kind) {
            return match definition.versions.iter().any(|served| **served == **version) {
                true => Ok(definition.namespaced),
                false => Err(format!("the CRD for {kind} in this set does not serve version {version}")),
            };
        }
        let will_come = || self.own_types.iter().any(|own| own.matches(&kind.group, version, &kind.kind));
        match self.served.get(&(kind.clone(), version.clone())) {
            Some(Scope::Namespaced) => Ok(true),
            Some(Scope::Cluster) => Ok(false),
            None if !will_come() => {
                self.met_unknown_kind = true;
                Err(format!(
                    "unknown kind: the cluster does not serve {kind} in version {version}, and no CRD in this set defines it"
                ))
            }
            Some(Scope::Unreachable) | None => {
                self.guessed = true;
                Ok(names_a_namespace)
            }
        }
    }
}
