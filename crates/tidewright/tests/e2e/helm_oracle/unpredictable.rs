//! Finds the fields on which no two deliveries can agree.

use std::collections::BTreeSet;

use super::content::differing_fields;
use super::course::{RELEASE, Step};
use super::identity::{Id, manifests_in};
use crate::harness::User;

/// JSON pointers into objects.
pub type Fields = BTreeSet<(Id, String)>;

/// Those that are random or come from `.Release.Service`, be it through a checksum: Helm renders the chart twice, the
/// second time with something else in that value's place.
pub fn unpredictable_fields(user: &User, step: &Step) -> Fields {
    let [first, second] = [".Release.Service", ".Release.Name"].map(|service| {
        step.write(user.home.path(), |text| user.expand(text).replace(".Release.Service", service));
        let rendered = user.shell(&format!("helm template {RELEASE} chart -f values.yaml -n $NS")).with_code(0);
        manifests_in(user, rendered.out.as_bytes())
    });
    assert!(first.iter().map(|it| &it.0).eq(second.iter().map(|it| &it.0)), "the chart makes up names");
    let fields = first.iter().zip(&second).flat_map(|((id, one), (_, other))| {
        differing_fields(one, other).into_iter().map(|field| (id.clone(), field.replace("/stringData/", "/data/")))
    });
    fields.collect()
}
