//! Seeded random input: it may fail, but never panics, and its errors have a place and quote no value.

use std::collections::BTreeSet;

use tidewright_template::Limits;

use crate::{FAILING, FUNCTIONS, LANGUAGE, Random, probes, render_within};

/// Making keys and password hashes is slow.
const SLOW: [&str; 3] = ["gen", "bcrypt", "htpasswd"];

/// `TEMPLATE_ROUNDS` lengthens the search.
fn rounds() -> usize {
    std::env::var("TEMPLATE_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap())
}

/// The error's message, if there is one.
fn attempt(text: &[u8]) -> Option<String> {
    let limits = Limits { steps: 5000, memory_bytes: 1 << 20, ..Limits::default() };
    let outcome = std::panic::catch_unwind(|| render_within(limits, text));
    let error = outcome.unwrap_or_else(|_| panic!("panic on {}", text.escape_ascii())).err()?;
    assert!(error.file == "probe.yaml" && error.line > 0, "{}: {error}", text.escape_ascii());
    Some(error.message)
}

#[test]
fn damaged_templates_never_panic() {
    let mut corpus = probes(&[LANGUAGE, FUNCTIONS, FAILING].concat());
    corpus.retain(|probe| !SLOW.iter().any(|name| probe.contains(name)));
    let mut random = Random(1);
    let mut rendered = 0;
    for _ in 0..rounds() {
        let mut text = random.pick(&corpus).clone().into_bytes();
        for _ in 0..=random.below(3) {
            let donor = random.pick(&corpus).as_bytes();
            let (from, at) = (random.below(donor.len()), random.below(text.len() + 1));
            let graft = match random.below(4) {
                0 => vec![random.below(256) as u8],
                _ => donor.iter().skip(from).take(random.below(6)).copied().collect(),
            };
            text.splice(at..text.len().min(at + random.below(4)), graft);
        }
        rendered += usize::from(attempt(&text).is_none());
    }
    assert!(rendered > rounds() / 20, "only {rendered} templates reached the end");
}

/// The names in the table of functions of the manual.
pub fn documented_functions() -> BTreeSet<&'static str> {
    let manual = include_str!("../../../../docs/templates.md");
    let section = manual.split("\n## ").find(|section| section.starts_with("Functions")).unwrap();
    let rows = section.lines().take_while(|line| !line.starts_with("###")).filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2)).flat_map(|names| names.split(' ')).collect()
}

#[test]
fn every_documented_function_exists() {
    assert!(documented_functions().len() > 150);
    for name in documented_functions() {
        assert_eq!(attempt(format!("{{{{ if false }}}}{{{{ {name} }}}}{{{{ end }}}}").as_bytes()), None);
    }
}

#[test]
fn functions_never_panic_or_quote_their_arguments() {
    let mut names: Vec<&str> = documented_functions().into_iter().collect();
    names.retain(|name| !SLOW.iter().chain(&["fail", "required"]).any(|skipped| name.starts_with(skipped)));
    let integers = ["0", "1", "-1", "7", "64", "9223372036854775807", "-9223372036854775808", "253402300800"];
    let others = "nil; 1e308; -0.5; true; .; .holes; list; dict; (float64 `NaN`); (list `hunter2`); (dict `host` `hunter2`); \
        now; (toDate `` ``); (semver `1.2`); (bitwiseAnd); (toDate `2006 -07` `9999 -24`)";
    let others: Vec<&str> = others.split("; ").collect();
    let pieces = r"hunter2 hunter2 é \xff % %[ * . , : - + / // @ ? # = ( (? ) [ [: :] ] { } \\ \\p \\x $ ^ | 0 1 9 99999999999 \
        h s v x 2006 _2 Jan Z07:00 MST .000 05 \n \x20 \x20";
    let pieces: Vec<&str> = pieces.split_whitespace().filter(|piece| *piece != "\\").collect();
    let mut random = Random(2);
    let mut rendered = 0;
    for _ in 0..rounds() * 3 {
        let name = *random.pick(&names);
        let mut argument = |_| match random.below(5) {
            0 => format!(" {}", random.pick(&integers)),
            1 => format!(" {}", random.pick(&others)),
            _ => format!(" (print \"{}\")", random.text(&pieces, 6)),
        };
        let arguments: Vec<String> = (0..3).map(&mut argument).collect();
        let text = format!("{{{{ {name}{} }}}}", arguments[..=random.below(3)].concat());
        match attempt(text.as_bytes()) {
            Some(message) => assert!(!message.contains("hunter2"), "{text}: {message}"),
            None => rendered += 1,
        }
    }
    assert!(rendered > rounds() / 4, "only {rendered} calls succeeded");
}
