//! Published applications come out as the tools themselves render them.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tidewright_engine::Manifest;
use tidewright_render::{Files, Request, SourceLimits, parse_manifests};

use crate::support::{chart, data, output_of, render, request, with_data};

fn bundle(path: &str) -> Option<PathBuf> {
    let place = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/bundles").join(path);
    if !place.exists() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", place.display());
        eprintln!("skipped: {} is missing", place.display());
    }
    place.exists().then_some(place)
}

fn source(directory: &Path) -> Request {
    Request { files: Files::from_directory(directory, SourceLimits::default()).unwrap(), ..request(&[]) }
}

/// Helm always calls itself `Helm`, and charts hash that into checksums, so the reference needs the name written in.
fn with_our_release_service(chart: &Path) -> tempfile::TempDir {
    let copy = tempfile::tempdir().unwrap();
    for (name, content) in source(chart).files.iter() {
        let place = copy.path().join(name);
        std::fs::create_dir_all(place.parent().unwrap()).unwrap();
        let text = String::from_utf8_lossy(content).replace(".Release.Service", "\"component-operator.cs.sap.com\"");
        std::fs::write(place, text).unwrap();
    }
    copy
}

/// Sorted, without our annotations and without the second copy of a hook.
fn comparable(manifests: Vec<Manifest>) -> Vec<String> {
    let unmarked = |mut manifest: Manifest| {
        if let Some(Value::Object(annotations)) = manifest.body.pointer_mut("/metadata/annotations") {
            annotations.retain(|key, _| {
                !key.starts_with("component-operator.cs.sap.com/") && !key.starts_with("tidewright.dev/")
            });
        }
        manifest.body.to_string()
    };
    let mut texts: Vec<_> = manifests.into_iter().map(unmarked).collect();
    texts.sort();
    texts.dedup();
    texts
}

/// Shows only the place of a difference, since a CRD can be a megabyte long.
#[track_caller]
fn assert_same(ours: &[String], theirs: &[String]) {
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        let same = ours.chars().zip(theirs.chars()).take_while(|(left, right)| left == right).count();
        let around = |text: &str| text.chars().skip(same.saturating_sub(100)).take(200).collect::<String>();
        assert_eq!(around(ours), around(theirs));
    }
}

#[tokio::test]
async fn charts_equal_helm_template() {
    for (path, values, count) in [
        ("gpu-operator/chart", json!({}), 36),
        ("gpu-operator/chart", json!({"nfd": {"enabled": false}}), 17),
        ("podinfo/chart", json!({}), 2),
        (
            "podinfo/chart",
            json!({"hooks": {"preInstall": {"job": {"enabled": true}}}, "resources": {"requests": null}}),
            3,
        ),
    ] {
        let Some(chart) = bundle(path) else { return };
        let reference = with_our_release_service(&chart);
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, values.to_string()).unwrap();
        let flags =
            ["--namespace=apps", "--kube-version=1.34.0", "--include-crds", "--skip-tests", "--is-upgrade", "-f"];
        let expected = output_of(
            Command::new("helm").args(["template", "shop"]).arg(reference.path()).args(flags).arg(file.path()),
        );
        let ours = render(Request { values, revision: 2, kube_version: Some("1.34.0".into()), ..source(&chart) }).await;
        assert_eq!(ours.warnings, [""; 0]);
        let ours = comparable(ours.manifests);
        assert_eq!(ours.len(), count, "{path}");
        assert_same(&ours, &comparable(parse_manifests("helm", &expected).unwrap()));
    }
}

#[tokio::test]
async fn a_kustomization_equals_kustomize_build() {
    let Some(directory) = bundle("podinfo/kustomize") else { return };
    let expected =
        parse_manifests("kustomize", &output_of(Command::new("kustomize").arg("build").arg(&directory))).unwrap();
    assert_eq!(expected.len(), 3);
    assert_eq!(comparable(render(source(&directory)).await.manifests), comparable(expected));
}

#[tokio::test]
async fn plain_bundles_equal_what_kubectl_reads() {
    for (path, count) in [("gateway-api", 23), ("ingress-nginx", 19)] {
        let Some(directory) = bundle(path) else { return };
        // An empty patch makes kubectl print what it read, and needs no cluster.
        let flags =
            ["patch", "--local", "--type=merge", "--patch={}", "--output=json", "--kubeconfig=/dev/null", "-R", "-f"];
        let expected = output_of(Command::new("kubectl").args(flags).arg(&directory));
        let ours = comparable(render(source(&directory)).await.manifests);
        assert_eq!(ours.len(), count);
        assert_same(&ours, &comparable(parse_manifests("kubectl", &expected).unwrap()));
    }
}

#[tokio::test]
async fn large_objects_are_written_as_helms_to_yaml_writes_them() {
    let Some(directory) = bundle("gateway-api") else { return };
    let objects: Value = render(source(&directory)).await.manifests.into_iter().map(|manifest| manifest.body).collect();
    let ours = tidewright_yaml::to_string(&objects);
    let source = chart(&[("templates/a.yaml", &with_data("{{ toYaml .Values.objects | toJson }}"))]);
    let theirs = data(Request { values: json!({"objects": objects}), ..source }).await;
    assert_same(&[ours], &[format!("{}\n", theirs.as_str().unwrap())]);
}
