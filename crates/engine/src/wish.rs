//! What an object in the cluster says about its own deletion.

use serde_json::Value;

use crate::annotations::{DELETE_POLICY, HELM_RESOURCE_POLICY};
use crate::fields::managers;
use crate::{DeletePolicy, Scheme, parse_policy};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wish {
    pub policy: DeletePolicy,
    /// Someone has written it on the object. Otherwise it came with the manifest.
    pub is_added: bool,
}

/// An annotation that states a delete policy, and who holds it.
pub(crate) struct Stated {
    pub annotation: &'static str,
    pub policy: DeletePolicy,
    pub by_us: bool,
    pub by_others: bool,
}

/// What our annotation says, and what Helm's does. Metadata is enough.
pub(crate) fn stated(object: &Value, scheme: &Scheme) -> [Option<Stated>; 2] {
    let text = |name: &str| object["metadata"]["annotations"][name].as_str();
    // A policy that cannot be read may have been meant to keep the object.
    let own = text(DELETE_POLICY).and_then(|text| parse_policy(text).unwrap_or(Some(DeletePolicy::Orphan)));
    let keeps = text(HELM_RESOURCE_POLICY).is_some_and(|text| text.trim().eq_ignore_ascii_case("keep"));
    [(DELETE_POLICY, own), (HELM_RESOURCE_POLICY, keeps.then_some(DeletePolicy::Orphan))].map(|(annotation, policy)| {
        let (policy, node) = (policy?, format!("f:{annotation}"));
        let holders = managers(object).filter(|it| it.fields["f:metadata"]["f:annotations"].get(&node).is_some());
        let are_ours: Vec<_> = holders.map(|manager| manager.is(scheme)).collect();
        Some(Stated { annotation, policy, by_us: are_ours.contains(&true), by_others: are_ours.contains(&false) })
    })
}

impl Wish {
    pub fn of(object: &Value, scheme: &Scheme) -> Option<Self> {
        let [own, helms] =
            stated(object, scheme).map(|it| it.map(|it| Self { policy: it.policy, is_added: !it.by_us }));
        // Within a manifest our annotation overrules Helm's, so that a patch can undo a chart's `keep`.
        helms.filter(|helms| helms.is_added).or(own).or(helms)
    }

    pub fn keeps(self) -> bool {
        self.policy != DeletePolicy::Delete
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_added_keep_beats_the_manifest_and_within_a_manifest_our_annotation_wins() {
        let wish = |annotations: Value, ours: &[&str]| {
            let fields: Value = ours.iter().map(|name| (format!("f:{name}"), json!({}))).collect();
            let fields = json!({"f:metadata": {"f:annotations": fields}});
            let manager = json!({"manager": Scheme::OWNER_ID.field_manager, "fieldsV1": fields});
            let object = json!({"metadata": {"annotations": annotations, "managedFields": [manager]}});
            Wish::of(&object, Scheme::OWNER_ID).map(|wish| (wish.policy, wish.is_added))
        };
        let both = json!({DELETE_POLICY: "delete", HELM_RESOURCE_POLICY: " Keep"});
        assert_eq!(wish(both.clone(), &[DELETE_POLICY]), Some((DeletePolicy::Orphan, true)));
        assert_eq!(wish(both, &[DELETE_POLICY, HELM_RESOURCE_POLICY]), Some((DeletePolicy::Delete, false)));
        assert_eq!(wish(json!({DELETE_POLICY: "orfan"}), &[]), Some((DeletePolicy::Orphan, true)));
        assert_eq!(wish(json!({DELETE_POLICY: "default", HELM_RESOURCE_POLICY: "delete"}), &[]), None);
    }
}
