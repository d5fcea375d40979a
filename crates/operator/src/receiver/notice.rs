//! What GitHub, GitLab and Gitea send after a push.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use http::HeaderMap;
use serde::Deserialize;

const SIGNATURES: [&str; 3] = ["x-hub-signature-256", "x-gitea-signature", "x-forgejo-signature"];
/// GitLab sends the secret itself.
const TOKEN: &str = "x-gitlab-token";

/// Whether the body is worth reading.
pub fn may_be_signed(headers: &HeaderMap) -> bool {
    SIGNATURES.iter().chain(&[TOKEN]).any(|name| headers.contains_key(*name))
}

pub fn is_signed(headers: &HeaderMap, body: &[u8], secret: &str) -> bool {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let signatures = SIGNATURES.iter().filter_map(|name| headers.get(*name)?.to_str().ok());
    let mut signatures = signatures.filter_map(|text| hex::decode(text.trim_start_matches("sha256=")).ok());
    signatures.any(|signature| hmac::verify(&key, body, &signature).is_ok())
        || headers.get(TOKEN).is_some_and(|token| verify_slices_are_equal(token.as_bytes(), secret.as_bytes()).is_ok())
}

/// As `owner/name`.
pub fn repository(body: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    struct Notice {
        project: Option<Named>,
        repository: Option<Named>,
    }
    #[derive(Deserialize)]
    struct Named {
        #[serde(alias = "path_with_namespace")]
        full_name: Option<String>,
    }
    // GitHub sends a form unless it is told otherwise.
    let form = body.starts_with(b"payload=").then(|| form_urlencoded::parse(body).next()).flatten();
    let Notice { project, repository } =
        serde_json::from_slice(form.as_ref().map_or(body, |(_, it)| it.as_bytes())).ok()?;
    project.into_iter().chain(repository).find_map(|named| named.full_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_server_proves_the_secret_in_its_own_way() {
        // The example in GitHub's manual.
        let (secret, hash) =
            ("It's a Secret to Everybody", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17");
        for (name, value) in [(SIGNATURES[0], &*format!("sha256={hash}")), (SIGNATURES[1], hash), (TOKEN, secret)] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert!(is_signed(&headers, b"Hello, World!", secret) && !is_signed(&headers, b"Hello, World!", "other"));
            assert_eq!(is_signed(&headers, b"changed", secret), name == TOKEN);
        }
    }

    #[test]
    fn each_server_names_the_repository_in_its_own_way() {
        for body in [
            r#"{"repository": {"full_name": "a/b"}}"#,
            r#"{"repository": {"name": "b"}, "project": {"path_with_namespace": "a/b"}}"#,
            "payload=%7B%22repository%22%3A+%7B%22full_name%22%3A%22a%2Fb%22%7D%7D",
        ] {
            assert_eq!(repository(body.as_bytes()).as_deref(), Some("a/b"), "{body}");
        }
    }
}
