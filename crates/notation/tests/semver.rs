use tidewright_notation::semver::{Constraint, Version};

#[test]
fn constraints_admit_and_refuse_as_helm_does() {
    let cases = [
        ("=1.2.3", "1.2.3 v1.2.3 1.2.3+b", "1.2.4 1.2.3-rc"),
        ("!=1.2.3", "1.2.4", "1.2.3"),
        ("!=1.x", "2.0.0 0.9", "1.5.0"),
        (">1.2", "1.3.0", "1.2.9"),
        (">1.2.3", "1.2.4", "1.2.3"),
        ("<=1.2", "1.2.9", "1.3.0"),
        ("<1.2", "1.1.9", "1.2.0"),
        (">= 1.2, < 2", "1.2 1.9.9", "2.0.0 1.1 1.5.0-rc"),
        (">=1.0.0-0 <2.0.0", "1.0.0-rc 1.5.0-rc", "2.0.0"),
        (">=1.0.0-rc.2", "1.0.0-rc.10 1.0.0-rc.2.1 1.0.0", "1.0.0-rc.1 1.0.0-beta 1.0.0-5"),
        ("1.x || >=3.0.0-0", "1.1.0 3.0.0-a", "2.0.0 1.1.0-a"),
        ("1.2 - 1.4.5", "1.2.0 1.4.5", "1.4.6 1.1.9"),
        ("1.2.X", "1.2.7", "1.3.0"),
        ("*", "0.0.0 9", "1.0.0-a"),
        ("~1.2.3", "1.2.3 1.2.9", "1.3.0 1.2.2"),
        ("~>1.2", "1.2.9", "1.3.0"),
        ("~1", "1.9.0", "2.0.0"),
        ("^1.2.3", "1.9.0", "2.0.0 1.2.2"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0.0", "0.0.9", "0.1.0"),
        ("^0", "0.9.0", "1.0.0"),
    ];
    for (text, admitted, refused) in cases {
        let matches = |version| Constraint::parse(text).unwrap().matches(&Version::parse(version).unwrap());
        admitted.split(' ').for_each(|version| assert!(matches(version), "{text} must admit {version}"));
        refused.split(' ').for_each(|version| assert!(!matches(version), "{text} must refuse {version}"));
    }
    for text in ["", "latest", ">=", "1.2.3.4", ">=1 ||", ">>1", "1.0.0-", "99999999999999999999"] {
        assert!(Constraint::parse(text).is_none(), "{text}");
    }
}
