//! While the engine stands in for Helm, a call that succeeds gives Helm's result, however odd its arguments are.

use tidewright_template::{Engine, Limits};

use crate::against_helm::helm;
use crate::generated::documented_functions;
use crate::{Random, VALUES};

const ARGUMENTS: &str = r#"0; 1; 2; -1; 7; 64; (int64 3); 3.0; 1.5; -0.5; 1e6; 1e-7; 123456789.25; 9007199254740993; true; false; nil;
    .missing; (.missing); list; dict; (list 1 "a" nil 2.5); (list "b" "a" "b"); (list (list 1) (dict "a" 1)); (until 3);
    (splitList "," "b,a,"); (split "," "b,a"); (dict "a" (dict "b" 1 "c" nil) "" 0); (dict "a" (dict "b" "") "a10" (list) "a9" "no");
    (rest list); (semver "v1.2.3-a+b"); "1.2.3"; ">=1.2-0"; "{\"a\": [1e3, null]}"; "a: |\n  x"; "- 0o7\n- ~\n- 1_0"; "YQ==""#;
const PIECES: &str = r#"a|a|b|Ab|é|\xff|%|%v|%d|%s|*|.|,|:|: |-|- |+|/|..|@|?|#| #|=|(|)|[|]|{|}|\\|\\d|$1|$|${|}|<<|\x7f|^|0|1|08|0x1F|1e3|.5|_|yes|~|'|\"|\n|\n|\t|\r| | |\u00a0|\u2028|😀|http://h|2006-01-02|12:30|word word word word word word word word word"#;

/// `None` if the engine steps aside, or the result is random.
fn ours(probe: &str) -> Option<Vec<u8>> {
    let mut engine = Engine::new(&serde_json::from_str(VALUES).unwrap(), Limits { steps: 5000, ..Limits::default() });
    engine.stand_in_for_helm();
    engine.parse("probe", probe).ok()?;
    engine.render("probe").ok().filter(|it| it.repeatable).map(|it| it.output)
}

#[test]
fn every_call_that_succeeds_gives_what_helm_gives() {
    // Go gives `keys` and `values` in any order.
    let mut names = Vec::from_iter(documented_functions().into_iter().filter(|it| !["keys", "values"].contains(it)));
    names.extend(["toYaml", "fromYaml", "printf"].repeat(5));
    let (arguments, pieces) = (Vec::from_iter(ARGUMENTS.split(';').map(str::trim)), Vec::from_iter(PIECES.split('|')));
    let rounds = std::env::var("TEMPLATE_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap());
    let (mut random, mut calls, mut differences) = (Random(3), Vec::new(), Vec::new());
    for _ in 0..rounds {
        let mut call = random.pick(&names).to_string();
        for _ in 0..=random.below(3) {
            call += &match random.below(7) {
                0..3 => format!(" {}", random.pick(&arguments)),
                3 => format!(" (dict \"{}\" \"{}\")", random.text(&pieces, 2), random.text(&pieces, 5)),
                _ => format!(" \"{}\"", random.text(&pieces, 4)),
            };
        }
        let probe = format!("{{{{ $r := {call} }}}}{{{{ typeOf $r }}}} {{{{ $r }}}} {{{{ toJson $r }}}}");
        calls.extend(ours(&probe).map(|output| (probe, output)));
    }
    assert!(calls.len() > rounds / 10, "only {} calls succeeded", calls.len());
    for batch in calls.chunks(1000) {
        let mut batch = batch.to_vec();
        let expected = loop {
            match helm(&Vec::from_iter(batch.iter().map(|(probe, _)| probe.clone()))) {
                Ok(expected) => break expected,
                Err(error) => {
                    let index = error.split("templates/_").nth(1).and_then(|it| it.split('.').next()?.parse().ok());
                    differences.push(format!("{}\n  helm refuses it", batch.remove(index.expect(&error)).0));
                }
            }
        };
        for ((probe, ours), helms) in batch.iter().zip(expected).filter(|((_, ours), helms)| ours != helms) {
            differences.push(format!("{probe}\n  helm: {}\n  ours: {}", helms.escape_ascii(), ours.escape_ascii()));
        }
    }
    assert!(differences.is_empty(), "{} of {} differ:\n{}", differences.len(), calls.len(), differences.join("\n"));
    println!("{} calls agree", calls.len());
}
