//! How ownership is written on objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine as _;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// One way of marking objects. Owners of the same scheme share watches.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Scheme {
    /// Holds the owner's id, and is the only basis of ownership.
    pub label: &'static str,
    pub field_manager: &'static str,
    pub digest_annotation: &'static str,
    /// The digest of a member without that annotation, where the operator that we replace writes none.
    pub implied_digest: Option<&'static str>,
    /// Names the owner for people.
    pub owner_annotation: &'static str,
    /// Put on CRDs and APIServices.
    pub type_finalizer: Option<&'static str>,
    /// Whether an orphaned object loses its marks, so that anyone may adopt it.
    pub unmarks_orphans: bool,
    /// Owner references into this group are part of the marks.
    owner_group: Option<&'static str>,
}

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

impl Scheme {
    pub const OWNER_ID: &'static Self = &Self {
        label: "component-operator.cs.sap.com/owner-id",
        field_manager: "component-operator.cs.sap.com",
        digest_annotation: "component-operator.cs.sap.com/digest",
        implied_digest: None,
        owner_annotation: "component-operator.cs.sap.com/owner-id",
        type_finalizer: Some("component-operator.cs.sap.com"),
        unmarks_orphans: false,
        owner_group: None,
    };

    pub const APPLY_SET: &'static Self = &Self {
        label: "applyset.kubernetes.io/part-of",
        field_manager: "delivery.ocm.software/applyset",
        digest_annotation: "tidewright.dev/digest",
        implied_digest: Some("inherited"),
        owner_annotation: "delivery.ocm.software/namespaced-deployer",
        type_finalizer: None,
        unmarks_orphans: true,
        owner_group: Some("delivery.ocm.software"),
    };

    pub const ALL: [&'static Self; 2] = [Self::OWNER_ID, Self::APPLY_SET];

    /// The owner that this scheme's marks on an object name.
    pub fn claim(&'static self, metadata: &Value) -> Option<Claim> {
        let id = metadata["labels"][self.label].as_str().filter(|id| !id.is_empty())?;
        let name = metadata["annotations"][self.owner_annotation].as_str().or_else(|| {
            let references = metadata["ownerReferences"].as_array()?;
            references.iter().find(|reference| self.is_owner_reference(reference))?["name"].as_str()
        });
        Some(Claim { scheme: self, id: id.into(), name: name.map(Arc::from) })
    }

    pub(crate) fn stray_link(&self, metadata: &Value) -> Option<Arc<str>> {
        let references = metadata["ownerReferences"].as_array().filter(|_| metadata["labels"][self.label].is_null())?;
        references.iter().find(|reference| self.is_owner_reference(reference))?["uid"].as_str().map(Arc::from)
    }

    fn is_owner_reference(&self, reference: &Value) -> bool {
        let group = reference["apiVersion"].as_str().and_then(|api_version| api_version.split_once('/'));
        group.is_some_and(|(group, _)| Some(group) == self.owner_group)
            && reference["kind"].as_str().is_some_and(|kind| kind.ends_with("Deployer"))
    }

    /// The `metadata` of a merge patch that takes this scheme's marks off an object; empty if it has none.
    pub fn unmark(&self, metadata: &Value) -> Map<String, Value> {
        let mut patch = self.drop_finalizer(metadata);
        let mut remove = |section: &str, key: &str| {
            if !metadata[section][key].is_null() {
                patch.entry(section).or_insert(json!({}))[key] = Value::Null;
            }
        };
        remove("labels", self.label);
        remove("annotations", self.owner_annotation);
        remove("annotations", self.digest_annotation);
        let managed_by = metadata["labels"][MANAGED_BY].as_str().unwrap_or_default();
        if self.owner_group.is_some_and(|group| managed_by.ends_with(&format!("deployer.{group}"))) {
            remove("labels", MANAGED_BY);
        }
        let references = metadata["ownerReferences"].as_array().map_or(&[][..], Vec::as_slice);
        // In a foreground deletion the garbage collector has taken the owner's reference off, and left the anchor.
        let is_anchor = |reference: &Value| {
            let is_namespace = reference["apiVersion"] == "v1" && reference["kind"] == "Namespace";
            let home = metadata["annotations"][self.owner_annotation].as_str().and_then(|owner| owner.split_once('/'));
            is_namespace && self.owner_group.is_some() && home.is_some_and(|(home, _)| reference["name"] == home)
        };
        if references.iter().any(|reference| self.is_owner_reference(reference) || is_anchor(reference)) {
            let kept =
                references.iter().filter(|reference| !self.is_owner_reference(reference) && !is_anchor(reference));
            patch.insert("ownerReferences".to_owned(), kept.cloned().collect());
        }
        patch
    }

    /// The `metadata` of a merge patch that removes [`Self::type_finalizer`]; empty if there is nothing to remove.
    pub fn drop_finalizer(&self, metadata: &Value) -> Map<String, Value> {
        let mut patch = Map::new();
        // On a namespaced object this finalizer belongs to that object's own controller: it is a nested owner.
        if let (Some(ours), Some(all), None) =
            (self.type_finalizer, metadata["finalizers"].as_array(), metadata["namespace"].as_str())
            && all.iter().any(|finalizer| finalizer == ours)
        {
            patch.insert("finalizers".to_owned(), all.iter().filter(|finalizer| *finalizer != ours).cloned().collect());
        }
        patch
    }
}

/// An owner, as the marks on an object name it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    pub scheme: &'static Scheme,
    pub id: Arc<str>,
    pub name: Option<Arc<str>>,
}

impl std::fmt::Display for Claim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name.as_ref().unwrap_or(&self.id))
    }
}

/// Everything one owner writes on its members.
#[derive(Clone, Debug, PartialEq)]
pub struct Marks {
    pub scheme: &'static Scheme,
    pub id: Arc<str>,
    /// The ids that this owner had in clusters from which it was restored.
    pub former_ids: Vec<Arc<str>>,
    /// The value of the scheme's owner annotation.
    pub name: Option<String>,
    /// Further labels, which count as part of each manifest.
    pub labels: BTreeMap<String, String>,
    /// Further annotations, which count as part of each manifest.
    pub annotations: BTreeMap<String, String>,
    pub link: Option<OwnerLink>,
}

/// An owner reference to put on members.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnerLink {
    pub reference: Value,
    /// Set for a namespaced owner, which only objects in its namespace may refer to.
    pub namespace: Option<String>,
    /// A reference to that Namespace. The garbage collector spares an object while one of its owners exists, so this
    /// protects members that must outlive a foreground deletion of their owner. Without it they get no reference.
    pub anchor: Option<Value>,
}

impl Marks {
    /// Starts a release's name where a Component's has its cluster's UID, which it can never equal.
    pub const RELEASE_PREFIX: &'static str = "release";

    /// Marks by the `owner-id` label. `name` is unique across clusters.
    pub fn owner_id(name: String) -> Self {
        let id = data_encoding::BASE32_NOPAD.encode(&Sha256::digest(&name)).to_ascii_lowercase();
        Self::bare(Scheme::OWNER_ID, &id, Some(name))
    }

    /// Marks by the ApplySet label, for a parent object.
    pub fn apply_set(group: &str, kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let hash = Sha256::digest(format!("{name}.{}.{kind}.{group}", namespace.unwrap_or_default()));
        let id = format!("applyset-{}-v1", base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(hash));
        Self::bare(Scheme::APPLY_SET, &id, namespace.map(|namespace| format!("{namespace}/{name}")))
    }

    pub(crate) fn is_of_release(&self) -> bool {
        self.scheme == Scheme::OWNER_ID
            && self.name.as_ref().is_some_and(|name| name.split('/').next() == Some(Self::RELEASE_PREFIX))
    }

    pub fn is_ours(&self, claim: &Claim) -> bool {
        claim.id == self.id || self.former_ids.contains(&claim.id)
    }

    pub(crate) fn links_to(&self, uid: &str) -> bool {
        self.link.as_ref().is_some_and(|link| link.reference["uid"] == uid)
    }

    fn bare(scheme: &'static Scheme, id: &str, name: Option<String>) -> Self {
        Self {
            scheme,
            id: id.into(),
            former_ids: Vec::new(),
            name,
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
            link: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_equal_those_of_the_operators_we_replace() {
        let component = Marks::owner_id("11111111-2222-3333-4444-555555555555/apps/shop".to_owned());
        assert_eq!(&*component.id, "prgh2vbvb3dffl72bzc53op3mtikrb5taddwn5cehcikpwbrsaca");
        let deployer = Marks::apply_set("delivery.ocm.software", "Deployer", None, "my-app");
        assert_eq!(&*deployer.id, "applyset-1mL17nIIPR1eov48zcrECv8b-p9FrjI9NowNHMGExfM-v1");
        let namespaced = Marks::apply_set("delivery.ocm.software", "NamespacedDeployer", Some("team-a"), "my-app");
        assert_eq!(&*namespaced.id, "applyset-m-FI9DR65tKuO1emaofupz0cN8xOMa_98Vn0hwMsVYo-v1");
    }

    #[test]
    fn unmarking_removes_the_deployer_and_keeps_other_owners() {
        let other = json!({"apiVersion": "example.com/v1", "kind": "Widget"});
        let metadata = json!({
            "labels": {"applyset.kubernetes.io/part-of": "x", MANAGED_BY: "Helm"},
            "ownerReferences": [{"apiVersion": "delivery.ocm.software/v1alpha1", "kind": "Deployer"}, other],
        });
        assert_eq!(
            Value::Object(Scheme::APPLY_SET.unmark(&metadata)),
            json!({"labels": {"applyset.kubernetes.io/part-of": null}, "ownerReferences": [other]})
        );
    }
}
