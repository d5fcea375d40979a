use tidewright_notation::glob::Dialect::{OcmName, OcmPath};
use tidewright_notation::glob::compile;

#[test]
fn only_in_a_name_does_a_wildcard_cross_a_slash() {
    for (pattern, text, as_name, as_path) in [
        ("a/*", "a/b", true, true),
        ("a/**", "a/b/c", true, false),
        ("a?b", "a/b", true, false),
        ("{a,b}/[!c-e]", "b/f", true, true),
        ("{a,b}/[!c-e]", "b/d", false, false),
        ("a", "ab", false, false),
    ] {
        let matches = [OcmName, OcmPath].map(|dialect| compile(pattern, dialect).unwrap().is_match(text));
        assert_eq!(matches, [as_name, as_path], "{pattern} {text}");
    }
    assert!(["a[b", "{a,b", "[z-a]"].iter().all(|pattern| compile(pattern, OcmPath).is_none()));
}
