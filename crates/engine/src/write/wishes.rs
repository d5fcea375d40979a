//! Annotations by which someone else asks that a live object be kept.

use std::borrow::Cow;

use serde_json::Value;

use crate::fields::managers;
use crate::{DeletePolicy, Member, Scheme, Why, annotations, parse_policy};

/// The annotations that ask to keep `object`, and that no manifest of ours has brought.
pub fn wishes_to_keep(scheme: &Scheme, object: &Value) -> Vec<&'static str> {
    let text = |name: &str| object["metadata"]["annotations"][name].as_str().unwrap_or_default();
    let helm = text(annotations::HELM_RESOURCE_POLICY).trim().eq_ignore_ascii_case("keep");
    // A policy that cannot be read may have been meant to keep the object.
    let own = !matches!(parse_policy(text(annotations::DELETE_POLICY)), Ok(None | Some(DeletePolicy::Delete)));
    let is_foreign = |name: &&str| {
        let node = format!("f:{name}");
        let holders =
            managers(object).filter(|manager| !manager.fields["f:metadata"]["f:annotations"][&node].is_null());
        let are_ours: Vec<_> = holders.map(|manager| manager.is(scheme)).collect();
        are_ours.is_empty() || are_ours.contains(&false)
    };
    let wishes = [helm.then_some(annotations::HELM_RESOURCE_POLICY), own.then_some(annotations::DELETE_POLICY)];
    wishes.into_iter().flatten().filter(is_foreign).collect()
}

/// `member`, with those wishes among its ignored fields.
pub(super) fn respecting<'a>(member: &'a Member, scheme: &Scheme, object: &Value, why: Why) -> Cow<'a, Member> {
    let mut respectful = Cow::Borrowed(member);
    for name in wishes_to_keep(scheme, object) {
        // The tool that we take over from had it from the same manifest, which must stay able to withdraw it.
        let is_inherited = why == Why::Adopt
            && member.body()["metadata"]["annotations"][name] == object["metadata"]["annotations"][name];
        if !is_inherited {
            respectful.to_mut().ignored_fields.push(["metadata", "annotations", name].map(str::to_owned).to_vec());
        }
    }
    respectful
}
