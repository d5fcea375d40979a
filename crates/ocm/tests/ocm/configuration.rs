use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tidewright_ocm::ErrorKind::{self, NotFound};
use tidewright_ocm::*;

use crate::mock::{Answer, Content, Mock};
use crate::support::*;

async fn challenging() -> Mock {
    Mock::start(|_| Answer::with_header(401, "www-authenticate", "Basic")).await
}

/// The user name that the registry gets to see for the repository path `team/apps`.
async fn user_under(mock: &Mock, config: Config) -> String {
    assert_fails(
        pull(&session_of(&client(), &format!("{}/team/apps", mock.url), config)).await,
        ErrorKind::Denied,
        "401",
    );
    let pair = BASE64_STANDARD.decode(mock.take().last().unwrap().authorization.trim_start_matches("Basic ")).unwrap();
    String::from_utf8(pair).unwrap().split(':').next().unwrap().into()
}

fn consumer(port: u16, user: &str, changes: Value) -> Value {
    let mut entry = credentials(port, json!({"username": user, "password": "p"}));
    entry["consumers"][0]["identity"].as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    entry
}

#[tokio::test]
async fn a_consumer_matches_by_host_port_scheme_and_path_glob() {
    let mock = challenging().await;
    let matching =
        [json!({}), json!({"path": "team/*"}), json!({"scheme": "http"}), json!({"port": mock.port.to_string()})];
    for changes in matching {
        assert_eq!(
            user_under(&mock, config(json!([consumer(mock.port, "u", changes.clone())]))).await,
            "u",
            "{changes}"
        );
    }
    let others = json!([{"path": "team"}, {"path": "*"}, {"scheme": "https"}, {"port": ""}, {"hostname": "*"}, {"type": "Git"}, {"realm": "x"}]);
    for changes in others.as_array().unwrap() {
        assert_eq!(
            user_under(&mock, config(json!([consumer(mock.port, "u", changes.clone())]))).await,
            "",
            "{changes}"
        );
    }
}

#[tokio::test]
async fn the_most_specific_consumer_wins_in_any_order() {
    let mock = challenging().await;
    let mut entries = [("host", ""), ("glob", "team/*"), ("exact", "team/apps")]
        .map(|(user, path)| consumer(mock.port, user, json!({"path": path})));
    assert_eq!(user_under(&mock, config(json!(entries[..2]))).await, "glob");
    for _ in 0..3 {
        entries.rotate_left(1);
        assert_eq!(user_under(&mock, config(json!(entries))).await, "exact");
    }
}

#[tokio::test]
async fn later_properties_win_nested_entries_come_last_and_typed_credentials_beat_both() {
    let mock = challenging().await;
    let [first, second] = ["first", "second"].map(|user| consumer(mock.port, user, json!({})));
    let mut typed = first.clone();
    typed["consumers"][0]["credentials"] = json!([{"type": "OCICredentials/v1", "username": "typed", "password": "p"}]);
    assert_eq!(user_under(&mock, config(json!([first, {"type": "unknown"}, second]))).await, "second");
    let nested = json!({"type": "generic.config.ocm.software", "configurations": [first]});
    assert_eq!(user_under(&mock, config(json!([nested, second]))).await, "first");
    assert_eq!(user_under(&mock, config(json!([typed, second]))).await, "typed");
}

#[tokio::test]
async fn docker_configuration_counts_where_no_consumer_matches() {
    let mock = challenging().await;
    let docker = |server: &str| json!({"auths": {server: {"auth": BASE64_STANDARD.encode("docker:p:q")}}}).to_string();
    for (server, user) in [("127.0.0.1", "docker"), (&format!("{}/v1/", mock.url), "docker"), ("127.0.0.1:1", "")] {
        let config =
            Config::parse(&[ConfigSource::Docker { origin: "Secret", content: docker(server).as_bytes() }]).unwrap();
        assert_eq!(user_under(&mock, config).await, user, "{server}");
    }
    let inline = json!({"type": "credentials.config.ocm.software", "repositories": [
        {"repository": {"type": "DockerConfig/v1", "dockerConfig": docker("127.0.0.1")}},
    ]});
    assert_eq!(user_under(&mock, config(json!([inline]))).await, "docker");
    assert_eq!(user_under(&mock, config(json!([consumer(mock.port, "u", json!({})), inline]))).await, "u");
}

#[tokio::test]
async fn configuration_reads_alike_however_it_was_saved() {
    let mock = challenging().await;
    let ocm =
        json!({"type": "generic.config.ocm.software/v1", "configurations": [consumer(mock.port, "u", json!({}))]});
    let docker = |auth: &str| format!("{:#}", json!({"auths": {"127.0.0.1": {"auth": auth}}}));
    // As `echo u:p | base64` gives it, wrapped, and without padding.
    let texts =
        [format!("{ocm:#}"), tidewright_yaml::to_string(&ocm), docker("dTpwCg=="), docker("dT\npw"), docker("dTpwcA")];
    for text in texts {
        let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [text.as_bytes(), windows.as_bytes(), &utf16] {
            let source = match text.contains("auths") {
                true => ConfigSource::Docker { origin: "file", content },
                false => ConfigSource::Ocm { origin: "file", content },
            };
            assert_fails(
                pull(&session_of(&client(), &mock.url, Config::parse(&[source]).unwrap())).await,
                ErrorKind::Denied,
                "401",
            );
            let sent = mock.take().pop().unwrap().authorization;
            assert_eq!(sent, if text.contains("dTpwcA") { "Basic dTpwcA==" } else { "Basic dTpw" }, "{text}");
        }
    }
}

#[tokio::test]
async fn files_and_credential_helpers_are_used_only_for_trusted_documents() {
    let (mock, file) = (challenging().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, json!({"auths": {"127.0.0.1": {"username": "file", "password": "p"}}}).to_string()).unwrap();
    let text =
        json!({"type": "generic.config.ocm.software/v1", "configurations": [{"type": "credentials.config.ocm.software",
        "repositories": [{"repository": {"type": "DockerConfig/v1", "dockerConfigFile": file.path()}}]}]})
        .to_string();
    let names_file = [ConfigSource::Ocm { origin: "file", content: text.as_bytes() }];
    let names_helper = [ConfigSource::Docker { origin: "file", content: br#"{"credsStore": "absent-in-tests"}"# }];
    for sources in [names_file, names_helper] {
        let config = Config::parse(&sources).unwrap();
        assert_eq!(config.warnings().len(), 1);
        assert_eq!(user_under(&mock, config).await, "");
    }
    assert_eq!(user_under(&mock, Config::parse_trusted(&names_file).unwrap()).await, "file");
    let trusting = session_of(&client(), &mock.url, Config::parse_trusted(&names_helper).unwrap());
    assert_fails(pull(&trusting).await, ErrorKind::Config, "cannot run docker-credential-absent-in-tests");
}

#[test]
fn errors_name_the_document_and_field_but_no_value() {
    let resolver = json!([{"repository": {"type": "oci", "baseUrl": "registry.example"}}]);
    let cases = [
        (
            json!([credentials(1, json!({"password": ["s3cret"]}))]),
            "consumers[0].credentials[0].properties.password must be a string",
        ),
        (
            json!([{"type": "credentials.config.ocm.software", "consumers": "s3cret"}]),
            "configurations[0].consumers must be a list",
        ),
        (
            json!([{"type": "signing.config.ocm.software", "signature": "a", "verifier": {"type": "GPGSigningConfiguration/v1alpha1"}}]),
            "verifier.type",
        ),
        (json!([{"type": "transfer.config.ocm.software", "copyMode": "some"}]), "copyMode must be"),
        (
            json!([{"type": "resolvers.config.ocm.software", "resolvers": resolver}, {"type": "ocm.config.ocm.software", "resolvers": resolver}]),
            "cannot be mixed",
        ),
    ];
    for (entries, cause) in cases {
        let message = assert_fails(try_config(entries), ErrorKind::Config, cause).to_string();
        assert!(message.starts_with("Secret team/ocm: ") && !message.contains("s3cret"), "{message}");
    }
    for (content, cause) in
        [("a: b\npassword: \"s3cret\n  - x: [", "not valid YAML"), ("s3cret", "type must be"), (" ", "empty")]
    {
        let outcome = Config::parse(&[ConfigSource::Ocm { origin: "Secret", content: content.as_bytes() }]);
        assert!(!assert_fails(outcome, ErrorKind::Config, cause).to_string().contains("s3cret"));
    }
}

#[test]
fn transfer_entries_merge() {
    let entry = |key: &str, value: Value| json!({"type": "transfer.config.ocm.software/v1alpha1", key: value});
    let transfer = config(json!([entry("recursive", json!(-1)), entry("copyMode", json!("allResources"))])).transfer();
    assert_eq!(
        transfer,
        Transfer { depth: u32::MAX, copy_mode: CopyMode::AllResources, upload_type: UploadType::LocalBlob }
    );
}

#[test]
fn repository_specs_are_checked() {
    let parse = |spec| RepositorySpec::parse(&spec);
    let spec = parse(json!({"type": "OCIRegistry/v1", "baseUrl": "http://registry.example:5000/a/", "subPath": "b"}));
    assert_eq!(spec.unwrap().to_string(), "http://registry.example:5000/a/b");
    for (url, cause) in [
        ("", "required"),
        ("u:s3cret@host", "credentials"),
        ("ftp://host", "scheme"),
        ("host:x", "port"),
        ("host/../a", "path"),
    ] {
        let error = assert_fails(parse(json!({"type": "oci", "baseUrl": url})), ErrorKind::RepositorySpec, cause);
        assert!(!error.to_string().contains("s3cret"));
    }
    assert_fails(parse(json!({"type": "S3"})), ErrorKind::RepositorySpec, "unsupported repository type");
}

#[tokio::test]
async fn resolvers_of_both_styles_choose_the_repository() {
    let own = Content::of(&["1.0.0", "2.0.0"].map(app)).await.serve().await;
    let other = Content::of(&["1.0.0", "1.5.0", "2.0.0", "3.0.0"].map(app)).await.serve().await;
    let with = |kind: &str, mut resolver: Value| {
        resolver["repository"] = json!({"type": "OCIRepository/v1", "baseUrl": other.url});
        session_of(&client(), &own.url, config(json!([{"type": kind, "resolvers": [resolver]}])))
    };
    let origin = async |session: &Session, version| {
        session.component(APP, version, &[]).await.map(|it| it.repository().to_string())
    };

    let patterns = with(
        "resolvers.config.ocm.software",
        json!({"componentNamePattern": "acme.*/{app,web}", "versionConstraint": "<2"}),
    );
    assert_eq!(patterns.versions(APP).await.unwrap(), ["1.0.0", "1.5.0", "2.0.0"]);
    assert_eq!(origin(&patterns, "1.0.0").await.unwrap(), other.url);
    assert_eq!(origin(&patterns, "2.0.0").await.unwrap(), own.url);
    let fallbacks = with("ocm.config.ocm.software", json!({"prefix": "acme.example"}));
    assert_eq!(origin(&fallbacks, "1.0.0").await.unwrap(), own.url);
    assert_eq!(origin(&fallbacks, "3.0.0").await.unwrap(), other.url);
    assert_fails(
        origin(&with("ocm.config.ocm.software", json!({"prefix": "else"})), "3.0.0").await,
        NotFound,
        &own.url,
    );
}

#[tokio::test]
async fn archives_are_reached_only_beneath_the_root() {
    let folder = tempfile::tempdir().unwrap();
    let (root, outside) = (folder.path().join("root"), folder.path().join("outside"));
    ctf(folder.path(), "outside").publish(&app("1.0.0")).await.unwrap();
    ctf(folder.path(), "root/inside").publish(&app("1.0.0")).await.unwrap();
    pull(&ctf(&root, root.join("inside").to_str().unwrap())).await.unwrap();
    std::os::unix::fs::symlink(&outside, root.join("link")).unwrap();
    for path in ["../outside", "link", outside.to_str().unwrap()] {
        assert_fails(pull(&ctf(&root, path)).await, ErrorKind::RepositorySpec, "leads outside");
        assert_fails(ctf(&root, path).publish(&app("2.0.0")).await, ErrorKind::RepositorySpec, "leads outside");
    }
    let blob = format!("blobs/sha256.{}", sha256(MANIFEST));
    std::fs::remove_file(root.join("inside").join(&blob)).unwrap();
    std::os::unix::fs::symlink(outside.join(&blob), root.join("inside").join(&blob)).unwrap();
    assert_fails(pull(&ctf(&root, "inside")).await, ErrorKind::RepositorySpec, "leads outside");
    let rootless = Session::new(&client(), RepositorySpec::ctf(outside), Config::default());
    assert_fails(rootless.check_health().await, ErrorKind::RepositorySpec, "switched off");
}
