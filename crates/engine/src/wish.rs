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

impl Wish {
    /// Metadata is enough.
    pub fn of(object: &Value, scheme: &Scheme) -> Option<Self> {
        let text = |name: &str| object["metadata"]["annotations"][name].as_str();
        let wish = |name: &str, policy: DeletePolicy| {
            let mut ours = managers(object).filter(|manager| manager.is(scheme));
            let is_ours = ours.any(|it| it.fields["f:metadata"]["f:annotations"].get(format!("f:{name}")).is_some());
            Self { policy, is_added: !is_ours }
        };
        // A policy that cannot be read may have been meant to keep the object.
        let own = text(DELETE_POLICY).and_then(|text| parse_policy(text).unwrap_or(Some(DeletePolicy::Orphan)));
        let own = own.map(|policy| wish(DELETE_POLICY, policy));
        let helms = text(HELM_RESOURCE_POLICY).filter(|text| text.trim().eq_ignore_ascii_case("keep"));
        let helms = helms.map(|_| wish(HELM_RESOURCE_POLICY, DeletePolicy::Orphan));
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
