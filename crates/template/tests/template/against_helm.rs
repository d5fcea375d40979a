//! Each probe is rendered here and by `helm template`, which is Go's own engine with the real Sprig.

use std::fs;
use std::process::Command;

use tidewright_template::Limits;

use crate::{FAILING, FUNCTIONS, LANGUAGE, Random, VALUES, probes, render, render_within};

/// The output of each probe, or Helm's error, which names the first probe that failed.
pub fn helm(probes: &[String]) -> Result<Vec<Vec<u8>>, String> {
    let chart = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(chart.path().join(name), text).unwrap();
    fs::create_dir(chart.path().join("templates")).unwrap();
    write("Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n");
    write("data.json", VALUES);
    let mut main = String::from("{{ $data := .Files.Get `data.json` }}\nkind: Results\nresults:\n");
    for (index, probe) in probes.iter().enumerate() {
        write(&format!("templates/_{index}.tpl"), probe);
        let rendered = format!("include `c/templates/_{index}.tpl` (fromJson $data) | replace `<no value>` ``");
        main += &format!("- ={{{{ {rendered} | b64enc }}}}\n");
    }
    write("templates/main.yaml", &main);
    let mut command = Command::new("helm");
    command.arg("template").arg(chart.path()).env("TZ", "UTC").env("HOME", chart.path()).env_remove("KUBECONFIG");
    let run = command.output().expect("helm must be on PATH; `make test` installs it");
    if !run.status.success() {
        return Err(String::from_utf8_lossy(&run.stderr).into_owned());
    }
    let decode = |line: &str| Some(data_encoding::BASE64.decode(line.strip_prefix("- =")?.as_bytes()).unwrap());
    Ok(String::from_utf8(run.stdout).unwrap().lines().filter_map(decode).collect())
}

fn assert_agree(probes: &[String]) {
    let expected = helm(probes).unwrap_or_else(|error| {
        let index = error.split("templates/_").nth(1).and_then(|rest| rest.split('.').next()?.parse::<usize>().ok());
        panic!("helm refused {:?}: {error}", index.map(|index| &probes[index]))
    });
    assert_eq!(expected.len(), probes.len());
    let show = |bytes: &[u8]| bytes.escape_ascii().to_string();
    let mut differences = Vec::new();
    for (probe, expected) in probes.iter().zip(expected) {
        let ours =
            render_within(Limits::default(), probe).map_or_else(|error| error.to_string(), |output| show(&output));
        if ours != show(&expected) {
            differences.push(format!("{probe}\n  helm: {}\n  ours: {ours}", show(&expected)));
        }
    }
    assert!(differences.is_empty(), "{} of {} differ:\n{}", differences.len(), probes.len(), differences.join("\n"));
    println!("{} probes agree", probes.len());
}

fn pairs(left: &[&str], right: &[&str], probe: impl Fn(&str, &str) -> String) -> Vec<String> {
    left.iter().flat_map(|left| right.iter().map(|right| probe(left, right))).collect()
}

#[test]
fn the_language_renders_as_in_go() {
    assert_agree(&probes(LANGUAGE));
}

#[test]
fn functions_give_what_sprig_gives() {
    assert_agree(&probes(FUNCTIONS));
}

#[test]
fn what_fails_in_go_fails_here_with_file_and_line() {
    assert_eq!(helm(&["fine".into()]), Ok(vec![b"fine".to_vec()]));
    let mut accepted = Vec::new();
    for probe in probes(FAILING) {
        match helm(std::slice::from_ref(&probe)) {
            Err(error) => assert!(error.contains("c/templates/"), "helm failed for another reason: {error}"),
            Ok(_) => accepted.push(format!("helm: {probe}")),
        }
        match render(&format!("\n{probe}")) {
            Err(error) => assert!(error.to_string().starts_with("probe.yaml:2: "), "{probe}: {error}"),
            Ok(_) => accepted.push(format!("ours: {probe}")),
        }
    }
    assert!(accepted.is_empty(), "accepted by\n{}", accepted.join("\n"));
}

#[test]
fn printf_agrees_for_every_verb_flag_and_type() {
    let verbs = ["v", "s", "d", "q", "t", "f", "e", "G", "g", "c", "U", "o", "T"];
    let flags = ["", "8", "-8", "08", "+", " ", ".2", "+09.3", "-08", ".0"];
    let values = r#"0 42 -7 1.5 -0.000012345 1e6 100.0 "" "hé\"y" true nil (list 1 "a" nil 2.5) (dict "k" 1)"#;
    let mut formats = pairs(&flags, &verbs, |flag, verb| format!("%{flag}{verb}"));
    formats.push("%#v".into());
    let probe = |format| format!("{{{{ range list {values} }}}}{{{{ printf `{format}` . }}}}|{{{{ end }}}}");
    assert_agree(&formats.iter().map(probe).collect::<Vec<_>>());
}

#[test]
fn merges_agree_for_every_pair_of_types() {
    let values =
        ["nil", "0", "1", "false", "``", "`a`", "list", "(list 1)", "dict", "(dict `x` 1)", "(dict `x` nil `y` 2)"];
    let targets: Vec<String> =
        values.iter().map(|value| format!("(dict `k` {value})")).chain(["dict".into()]).collect();
    assert_agree(&pairs(&targets.iter().map(String::as_str).collect::<Vec<_>>(), &values, |target, source| {
        ["merge", "mergeOverwrite"]
            .map(|name| format!("{{{{ {name} {target} (dict `k` {source}) | toJson }}}}"))
            .join(" ")
    }));
}

#[test]
fn version_constraints_agree_for_every_operator() {
    let operators =
        ["", "=", "!=", ">", "<", ">=", "=>", "<=", "=< ", "~", "~>", "^", "1.0 - ", ">0.1, <", "2 || ", ">=0-0 <"];
    let bounds = [
        "*", "0", "0.0", "0.0.0", "0.0.3", "0.2", "0.2.3", "1", "1.x", "v1.2", "1.2.X", "1.2.3", "1.2.3-b", "1.2-0",
        "1-0",
    ];
    let versions = "0.0.0 0.0.3 0.0.4 0.1.0 0.2.3 0.2.9 0.3 1 1.2.0-a 1.2 1.2.3-a 1.2.3-c v1.2.3+m 1.2.4 1.3.0-gke.1 1.3 2.0.0-0 2";
    assert_agree(&pairs(&operators, &bounds, |operator, bound| {
        format!(
            "{{{{ range splitList ` ` `{versions}` }}}}{{{{ semverCompare `{operator}{bound}` . | int }}}}{{{{ end }}}}"
        )
    }));
}

#[test]
fn word_functions_agree_on_random_text() {
    let mut random = Random(7);
    let pieces = ["a", "bc", "D", "EF", "Gh", "1", "23", "_", "-", " ", " ", ".", "+", "É", "é", "中"];
    let calls = "snakecase kebabcase camelcase title untitle swapcase initials".split(' ').map(String::from);
    let calls: Vec<String> = calls.collect();
    let probe = |_| {
        let (text, width, offset) = (random.text(&pieces, 12), random.below(12), random.below(12));
        let sized = [format!("wrap {width}"), format!("wrapWith {width} `/`"), format!("abbrev {width}")];
        let all = calls.iter().cloned().chain(sized).chain([format!("abbrevboth {offset} {width}")]);
        format!("{{{{ $s := `{text}` }}}}") + &all.map(|call| format!("{{{{ {call} $s }}}}|")).collect::<String>()
    };
    assert_agree(&(0..300).map(probe).collect::<Vec<_>>());
}

#[test]
fn go_accepts_our_keys_and_certificates_and_we_accept_its() {
    let make = r#"{{ $rsa := genCA "rsa" 1 }}{{ $ec := genCAWithKey "ec" 1 (genPrivateKey "ecdsa") }}
        {{ $ed := genSelfSignedCertWithKey "ed" nil nil 1 (genPrivateKey "ed25519") }}
        {{ $leaf := genSignedCert "leaf" (list "10.0.0.1" "::1") (list "*.a.example") 1 $ec }}
        {{ range list $rsa $ec $ed $leaf }}{{ b64enc .Cert }},{{ b64enc .Key }},{{ encryptAES "k" "plain" }};{{ end }}"#;
    let consume = |made: &str| {
        format!(
            r#"{{{{ range splitList ";" `{}` | compact }}}}{{{{ $p := split "," . }}}}{{{{ $ca := buildCustomCert $p._0 $p._1 }}}}
            {{{{- (genSignedCertWithKey "x" nil nil 1 $ca $ca.Key).Cert | trunc 16 }}}} {{{{ decryptAES "k" $p._2 }}}}{{{{ end }}}}"#,
            made.trim()
        )
    };
    let theirs = String::from_utf8(helm(&[make.into()]).unwrap().remove(0)).unwrap();
    let probes = [consume(&render(make).unwrap()), consume(&theirs)];
    assert_eq!(render(&probes[0]).unwrap(), "-----BEGIN CERTI plain".repeat(4));
    assert_agree(&probes);
}
