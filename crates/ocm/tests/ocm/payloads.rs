use serde_json::json;
use tidewright_ocm::ErrorKind::*;
use tidewright_ocm::{Payload, Result};

use crate::mock::{Answer, Content, Mock};
use crate::support::*;

fn unpack(bytes: Vec<u8>, limit: u64) -> Result<Vec<String>> {
    let files = Payload::from_bytes("blob", bytes.into()).unpack(Some(limit))?;
    Ok(files.iter().map(|file| format!("{}={}", file.path, String::from_utf8_lossy(&file.content))).collect())
}

#[test]
fn plain_gzip_and_tar_payloads_unpack_up_to_exactly_the_limit() {
    let archive = tar(&[("./b/one.yaml", b"1"), ("a.yaml", b"22")]);
    let forms = [
        (b"abc".to_vec(), vec!["blob=abc"]),
        (gzip(b"abc"), vec!["blob=abc"]),
        (gzip(&archive), vec!["b/one.yaml=1", "a.yaml=22"]),
        (archive, vec!["b/one.yaml=1", "a.yaml=22"]),
    ];
    for (bytes, expected) in forms {
        assert_eq!(unpack(bytes.clone(), 3).unwrap(), expected);
        assert_fails(unpack(bytes, 2), TooLarge, "unpacks to more than");
    }
    assert_eq!(unpack(tar(&[]), 3).unwrap(), [""; 0]);
}

#[test]
fn broken_and_hostile_archives_are_refused() {
    assert_fails(unpack(gzip(&vec![0; 1 << 20]).repeat(4096), 1000), TooLarge, "unpacks to more than");
    assert_fails(unpack(gzip(MANIFEST.as_bytes())[..20].into(), 1000), Malformed, "corrupt gzip");
    assert_fails(unpack(tar(&[("a", &[1; 900])])[..1000].into(), 1000), Malformed, "cut short");
    assert_fails(unpack(tar(&[("../a", b"")]), 1000), Malformed, "leads outside");
    assert_fails(unpack(tar(&[("/a", b"")]), 1000), Malformed, "leads outside");
    assert_fails(unpack(tar(&vec![("a", &b""[..]); 10_001]), 1000), TooLarge, "files");
    let (mut links, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_entry_type(tar::EntryType::Symlink);
    header.set_size(0);
    links.append_link(&mut header, "link", "target").unwrap();
    assert_fails(unpack(links.into_inner().unwrap(), 1000), Unsupported, "link");
}

#[tokio::test]
async fn of_a_layout_only_what_the_signed_manifest_points_to_counts() {
    let pointer = |content: &str| json!({"digest": format!("sha256:{}", sha256(content)), "size": content.len()});
    let [genuine, planted] =
        ["genuine", "planted"].map(|layer| json!({"config": pointer("{}"), "layers": [pointer(layer)]}).to_string());
    let index = json!({"manifests": [pointer(&planted)]}).to_string();
    for (layer, passes) in [("genuine", true), ("altered", false)] {
        let blobs = [
            (genuine.as_str(), genuine.as_str()),
            (&planted, &planted),
            ("genuine", layer),
            ("planted", "planted"),
            ("{}", "{}"),
        ];
        let blobs = blobs.map(|(name, content)| (format!("blobs/sha256/{}", sha256(name)), content));
        let mut files: Vec<_> = blobs.iter().map(|(path, content)| (path.as_str(), content.as_bytes())).collect();
        files.extend([("oci-layout", &b"{}"[..]), ("index.json", index.as_bytes())]);
        let mut component =
            app("1.0.0").with_blob("packed", "application/vnd.ocm.software.oci.layout.v1+tar", tar(&files));
        component.resources[1].digest = digest_spec("ociArtifactDigest/v1", &sha256(&genuine));
        let session = session(&Content::of(&[component]).await.serve().await.url);
        let outcome =
            session.download(&session.component(APP, "1.0.0", &[]).await.unwrap(), &named("packed"), None).await;
        if passes {
            assert_eq!(outcome.unwrap().unpack(None).unwrap()[0].content, "genuine");
        } else {
            assert_fails(outcome, DigestMismatch, &sha256("genuine"));
        }
    }
}

#[tokio::test]
async fn a_chart_from_an_index_is_pinned_checked_and_cached() {
    let chart = gzip(&tar(&[("web/Chart.yaml", b"name: web")]));
    let digest = sha256(&chart);
    let index = format!("entries:\n  web:\n  - {{version: 1.0.0, digest: '{digest}', urls: [../files/web.tgz]}}\n");
    let charts = Mock::start(move |request| match request.path.as_str() {
        "/stable/index.yaml" => Answer::ok(index.clone()),
        "/files/web.tgz" => Answer::ok(chart.clone()),
        _ => Answer::status(404),
    })
    .await;
    let access =
        json!({"type": "Helm/v1", "helmRepository": format!("{}/stable", charts.url), "helmChart": "web:1.0.0"});
    let component = app("1.0.0")
        .with_external("right", "helmChart", access.clone(), digest_spec("genericBlobDigest/v1", &digest))
        .with_external("wrong", "helmChart", access.clone(), digest_spec("genericBlobDigest/v1", &sha256("")))
        .with_external("open", "helmChart", access, None);
    let session = session(&Content::of(&[component]).await.serve().await.url);
    let component = session.component(APP, "1.0.0", &[]).await.unwrap();
    for requests in [2, 0] {
        session.pin(&component, &named("right")).await.unwrap();
        let payload = session.download(&component, &named("right"), None).await.unwrap();
        assert_eq!(payload.unpack(None).unwrap()[0].path, "web/Chart.yaml");
        assert_eq!(charts.take().len(), requests);
    }
    assert_eq!(session.pin(&component, &named("open")).await.unwrap().digest.unwrap().value, digest);
    assert_fails(session.pin(&component, &named("wrong")).await, DigestMismatch, &digest);
    assert_fails(session.download(&component, &named("wrong"), None).await, DigestMismatch, &digest);
    assert_fails(session.download(&component, &named("right"), Some(10)).await, TooLarge, "more than 10 bytes");
}

#[tokio::test]
async fn an_index_may_lead_to_a_chart_that_helm_pushed_to_a_registry() {
    let (registry, directory) = (Crane::start(), tempfile::tempdir().unwrap());
    let chart = gzip(&tar(&[("web/Chart.yaml", b"{apiVersion: v2, name: web, version: 1.0.0+a}")]));
    std::fs::write(directory.path().join("web.tgz"), &chart).unwrap();
    let mut helm = std::process::Command::new("helm");
    helm.args(["push", "--plain-http", "web.tgz", &format!("oci://{}/charts", registry.host)]);
    assert!(helm.current_dir(&directory).env("HOME", directory.path()).output().unwrap().status.success());
    let session = session(&registry.url);
    for (version, link) in [("1.0.0", "web:1.0.0+a"), ("2.0.0", "web")] {
        let index = json!({"entries": {"web": [{"version": "1.0.0+a", "urls": [format!("oci://{}/charts/{link}", registry.host)]}]}});
        let charts = Mock::start(move |_| Answer::ok(index.to_string())).await;
        let access = json!({"type": "Helm/v1", "helmRepository": charts.url, "helmChart": "web:1.0.0+a"});
        let digest = |content: &[u8]| digest_spec("genericBlobDigest/v1", &sha256(content));
        let component = app(version).with_external("right", "helmChart", access.clone(), digest(&chart));
        session.publish(&component.with_external("wrong", "helmChart", access, digest(b""))).await.unwrap();
        let component = session.component(APP, version, &[]).await.unwrap();
        assert_eq!(session.download(&component, &named("right"), None).await.unwrap().parts[0].content, chart);
        assert_fails(session.download(&component, &named("wrong"), None).await, DigestMismatch, &sha256(&chart));
    }
}
