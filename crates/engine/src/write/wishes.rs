//! Annotations by which someone else asks that a live object be kept.

use std::borrow::Cow;

use serde_json::Value;

use crate::{DeletePolicy, Member, Scheme, Why, wish};

/// The annotations that ask to keep `object`, and that no manifest of ours has brought.
pub fn wishes_to_keep(scheme: &Scheme, object: &Value) -> Vec<&'static str> {
    let keeping = wish::stated(object, scheme).into_iter().flatten().filter(|it| it.policy != DeletePolicy::Delete);
    keeping.filter(|it| it.by_others || !it.by_us).map(|it| it.annotation).collect()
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
