use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use tidewright_render::{Confinement, ErrorKind, Limits, Renderer, Request};

use crate::support::*;

const ENDLESS: &str =
    "{{ range until 10000 }}{{ range until 10000 }}{{ range until 10000 }}{{ end }}{{ end }}{{ end }}";

fn as_chart_and_template(text: &str) -> [Request; 2] {
    [chart(&[("templates/a.yaml", text)]), request(&[("a.yaml", text)])]
}

async fn assert_limit(limits: Limits, source: Request, cause: &str) {
    let error = Renderer::new(limits).render(source).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit, "{error}");
    assert_says(&error, cause);
}

#[tokio::test]
async fn an_endless_template_is_stopped() {
    let limits = Limits { time: Duration::from_millis(300), ..Limits::default() };
    let [chart, template] = as_chart_and_template(ENDLESS);
    assert_limit(limits, chart, "helm did not finish within the limit of 300ms").await;
    assert_limit(limits, template, "a.yaml:1").await;
}

#[tokio::test]
async fn too_much_output_is_refused_from_every_renderer() {
    let limits = Limits { output_bytes: 1024, ..Limits::default() };
    let large = with_data(&format!("{{k: {}}}", "x".repeat(2000)));
    let mut substituted = request(&[("a.yaml", &with_data("${V}${V}"))]);
    substituted.post_build.substitute.insert("V".into(), "x".repeat(600));
    for source in [
        chart(&[("templates/a.yaml", &large)]),
        chart(&[("templates/a.yaml", &with_data("{{ repeat 5000000 \"x\" }}"))]),
        request(&[("a.yaml", &large)]),
        request(&[("a.yaml", &large), ("kustomization.yaml", "resources: [a.yaml]")]),
        substituted,
    ] {
        assert_limit(limits, source, "larger than the limit of 1 KiB").await;
    }
    assert_limit(limits, request(&[("a.yaml", "{{ range until 2000 }}x{{ end }}")]), "a.yaml:1").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_chart_cannot_take_more_memory_than_the_limit() {
    let source = chart(&[("templates/a.yaml", &format!("{{{{ $held := repeat 600000000 \"x\" }}}}{ENDLESS}"))]);
    assert_limit(
        Limits { memory_bytes: 512 << 20, ..Limits::default() },
        source,
        "more memory than the limit of 512 MiB",
    )
    .await;
}

#[tokio::test]
async fn a_missing_program_is_named_with_how_to_get_it() {
    let renderer = Renderer::default().with_search_path("");
    for (source, name) in [(chart(&[]), "helm"), (request(&[("kustomization.yaml", "resources: []")]), "kustomize")] {
        let error = renderer.render(source).await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::MissingProgram);
        assert_says(&error, &format!("`{name}` is needed"));
        assert_says(&error, "install it from https://");
    }
}

async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap_or_else(|_| panic!("never {what}"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_program_waits_its_turn_sees_nothing_secret_and_dies_with_its_render() {
    // Notes each start, and then becomes the real helm.
    let directory = tempfile::tempdir().unwrap();
    let (starts, draft) = (directory.path().join("starts"), directory.path().join("draft"));
    let helm = String::from_utf8(output_of(std::process::Command::new("sh").args(["-c", "command -v helm"]))).unwrap();
    fs::write(
        &draft,
        format!(
            "#!/bin/sh\n[ $1 = version ] || echo $$ \"$PWD\" >> {}\nexec {} \"$@\"\n",
            starts.display(),
            helm.trim()
        ),
    )
    .unwrap();
    fs::set_permissions(&draft, PermissionsExt::from_mode(0o755)).unwrap();
    // Copied by another process: a file that this one has open for writing while it forks cannot be run.
    output_of(std::process::Command::new("cp").arg(&draft).arg(directory.path().join("helm")));
    let started = || fs::read_to_string(&starts).unwrap_or_default();

    let renderer = Renderer::new(Limits { concurrency: 1, ..Limits::default() }).with_search_path(directory.path());
    let spawn = |source: Request| {
        let renderer = renderer.clone();
        tokio::spawn(async move { renderer.render(source).await })
    };
    let endless =
        spawn(Request { values: serde_json::json!({"k": "CANARY"}), ..chart(&[("templates/a.yaml", ENDLESS)]) });
    eventually("started", || started().ends_with('\n')).await;
    let first = started();
    let (id, workspace) = first.trim().split_once(' ').unwrap();
    let of_process = |file: &str| fs::read_to_string(format!("/proc/{id}/{file}")).unwrap_or_default();
    eventually("became helm", || {
        of_process("cmdline").starts_with(helm.trim()) && of_process("environ").contains("HOME=")
    })
    .await;
    let visible = of_process("cmdline") + "\0" + &of_process("environ");
    assert!(!visible.contains("CANARY") && !visible.contains("\0PATH=") && !visible.contains("CARGO"), "{visible}");
    assert_eq!(fs::metadata(workspace).unwrap().permissions().mode() & 0o777, 0o700);

    let waiting = spawn(chart(&[]));
    assert!(spawn(request(&[("a.yaml", &config_map("plain"))])).await.unwrap().is_ok());
    assert!(started() == first && !waiting.is_finished());

    endless.abort();
    assert!(waiting.await.unwrap().is_ok());
    eventually("died", || of_process("cmdline").is_empty()).await;
    assert!(!Path::new(workspace).exists());
}

#[tokio::test]
async fn a_program_of_another_version_is_refused_and_asked_only_once() {
    let directory = tempfile::tempdir().unwrap();
    let (questions, draft) = (directory.path().join("questions"), directory.path().join("draft"));
    let renderer = Renderer::default().with_search_path(directory.path());
    let encrypted = Request {
        decryption_keys: [("a.agekey".to_owned(), crate::sops::IDENTITY.into())].into(),
        ..request(&[(
            "a.yaml",
            "a: ENC[AES256_GCM,data:x]\nsops:\n  mac: ENC[AES256_GCM,data:x]\n  version: 3.9.0\n  age: []\n",
        )])
    };
    for (name, answer, source, expected) in [
        ("helm", "v3.19.0+g3d8990f", chart(&[]), "is version 3.19.0, and helm 4 is needed; install it from"),
        ("helm", "v5.0.0", chart(&[]), "is version 5.0.0, and helm 4 is needed"),
        (
            "kustomize",
            "{Version:kustomize/v4.5.7}",
            request(&[("kustomization.yaml", "resources: []")]),
            "4.5.7, and kustomize 5 is",
        ),
        ("sops", "sops 3.9.4", encrypted, "3.9.4, and sops 3.10 or a later 3.x is needed"),
    ] {
        fs::write(&questions, "").unwrap();
        let script =
            format!("#!/bin/sh\ncase $* in *version*) echo >> {}; echo '{answer}';; esac\n", questions.display());
        fs::write(&draft, script).unwrap();
        output_of(std::process::Command::new("install").arg(&draft).arg(directory.path().join(name)));
        for _ in 0..2 {
            let error = renderer.render(source.clone()).await.unwrap_err();
            assert_eq!(error.kind, ErrorKind::MissingProgram, "{error}");
            assert_says(&error, expected);
        }
        assert_eq!(fs::read_to_string(&questions).unwrap(), "\n");
    }
}

#[tokio::test]
async fn a_confined_program_reaches_its_own_files_and_no_others() {
    if Confinement::available() < Confinement::Connections {
        return println!("skipped: this kernel has no Landlock, or one that knows no connections");
    }
    let (directory, tripwire) = (tempfile::tempdir().unwrap(), Tripwire::new());
    let (secret, draft) = (directory.path().join("secret"), directory.path().join("draft"));
    fs::write(&secret, "CANARY\n").unwrap();
    let (secret, socket) = (secret.display(), tripwire.url().replace("http://", "/dev/tcp/").replace(':', "/"));
    let script = format!(
        "#!/bin/bash\n[ $1 = version ] && echo v5.8.1 && exit
        may() {{ if (eval \"$1\") >/dev/null 2>&1; then echo \"  $2: allowed\"; fi; }}
        echo -e 'apiVersion: v1\\nkind: ConfigMap\\ndata:'
        may 'read -r _ < source/kustomization.yaml && echo > own' own
        may 'read -r _ < {secret}' read; may 'echo > {secret}' write; may 'echo > {socket}' connect"
    );
    fs::write(&draft, script).unwrap();
    output_of(std::process::Command::new("install").arg(&draft).arg(directory.path().join("kustomize")));
    let allowed = async |renderer: Renderer| {
        let source = request(&[("kustomization.yaml", "resources: []\n")]);
        let rendered = renderer.with_search_path(directory.path()).render(source).await.unwrap();
        rendered.manifests[0].body["data"].as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(allowed(Renderer::default().confined()).await, ["own"]);
    tripwire.assert_untouched();
    assert_eq!(allowed(Renderer::default()).await, ["connect", "own", "read", "write"]);
}

#[tokio::test]
async fn substitution_is_bounded_in_each_match_and_in_time() {
    let substituting = |text: String| {
        let mut source = request(&[("a.yaml", &with_data(&format!("{{k: '{text}'}}")))]);
        source.post_build.substitute.insert("V".into(), "a".repeat(500_000));
        source
    };
    assert_says(&refusal(substituting(format!("${{V##{}b}}", "*a".repeat(3000)))).await, "too long for its value");
    let limits = Limits { time: Duration::from_millis(1), ..Limits::default() };
    assert_limit(limits, substituting("${V##*a}".repeat(100)), "substitution did not finish").await;
}
