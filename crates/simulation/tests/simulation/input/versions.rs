use serde_json::json;
use tidewright_notation::semver::{Constraint, Version};
use tidewright_ocm::{Descriptor, Normalisation, RepositorySpec};

use super::{damaged, for_seeds, soup};

const NUMBERS: &str = "0|1|2|.|.0|.1|.2|.x|*|v|-rc|-1|+b|18446744073709551615|é";

#[test]
fn versions_are_ordered_as_their_constraints_say() {
    for_seeds(|rng| {
        let [a, b] =
            [(); 2].map(|()| format!("1.{}.{}{}", rng.u8(..2), rng.u8(..2), soup(rng, "||-rc|.1|.a|-0|+b", 2)));
        let (Some(left), Some(right)) = (Version::parse(&a), Version::parse(&b)) else { return false };
        assert_eq!(left.cmp(&right), right.cmp(&left).reverse());
        let matches = |operator| Constraint::parse(&format!("{operator}{b}")).unwrap().matches(&left);
        // Only a constraint that names a pre-release lets pre-releases in.
        let is_pre_release = |text: &str| text.split('+').next().unwrap().contains('-');
        let is_eligible = !is_pre_release(&a) || is_pre_release(&b);
        assert_eq!(
            [matches("<"), matches("="), matches(">")],
            [left < right, left == right, left > right].map(|holds| holds && is_eligible),
            "{a} {b}"
        );
        true
    });
}

#[test]
fn alternatives_of_constraints_match_what_either_does() {
    for_seeds(|rng| {
        let [a, b] = [(); 2].map(|()| {
            soup(rng, "|>|>=|<|<=|!=|~|^|1 - |>0, ", 1)
                + &soup(rng, "0|1|18446744073709551615", 1)
                + &soup(rng, NUMBERS, 2)
        });
        let (Some(left), Some(right)) = (Constraint::parse(&a), Constraint::parse(&b)) else { return false };
        let either = Constraint::parse(&format!("{a} || {b}")).unwrap();
        for version in (0..20).filter_map(|_| Version::parse(&soup(rng, NUMBERS, 3))) {
            assert_eq!(either.matches(&version), left.matches(&version) || right.matches(&version), "{a} || {b}");
        }
        true
    });
}

#[test]
fn a_descriptor_is_normalised_alike_however_it_is_laid_out() {
    for_seeds(|rng| {
        let labels = json!([{"name": "a", "value": {"b": [1.5]}, "signing": true}]);
        let digest =
            json!({"hashAlgorithm": "SHA-256", "normalisationAlgorithm": "genericBlobDigest/v1", "value": "00"});
        let component = json!({
            "name": "acme.example/app", "version": "1.0.0", "provider": "acme", "labels": labels,
            "resources": [{"name": "r", "version": "1", "type": "blob", "relation": "local", "labels": labels, "digest": digest, "access": {"type": "localBlob"}, "extraIdentity": {"a": "b"}}],
            "componentReferences": [{"name": "c", "componentName": "acme.example/c", "version": "1", "digest": digest}],
        });
        let document = damaged(rng, json!({"meta": {"schemaVersion": "v2"}, "component": component}));
        let Ok(compact) = Descriptor::parse(document.to_string().as_bytes()) else { return false };
        let spread = Descriptor::parse(format!("{document:#}").as_bytes()).unwrap();
        for name in ["v1", "v2", "v3", "v4alpha1"] {
            let algorithm = Normalisation::parse(&format!("jsonNormalisation/{name}")).unwrap();
            assert_eq!(compact.normalised(algorithm).ok(), spread.normalised(algorithm).ok());
        }
        true
    });
}

#[test]
fn a_repository_address_cannot_climb_out_of_its_path() {
    for_seeds(|rng| {
        let path = soup(rng, "a|b|/|/|..|.|%2e|?|#|@|:|\\| |é", 4);
        let is_accepted = RepositorySpec::registry("registry.example", &path).is_ok();
        assert!(
            !is_accepted || !(path.contains(['?', '#', '%', '\\']) || path.split('/').any(|part| part == "..")),
            "{path}"
        );
        is_accepted
    });
}
