//! The same chart and steps through Helm and through Tidewright, compared.
//!
//! `ORACLE_RUNS` sets the number of generated charts, and `ORACLE_SEED` the seed of the first. `ORACLE_CHARTS` names a
//! chart of somebody else's, or a directory of them.

mod content;
mod course;
mod difference;
mod generated;
mod identity;
mod observation;
mod public;
mod roles;
mod side;
mod template;
mod tolerated;
mod unpredictable;
mod verdict;

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use course::{Files, Step, Version, course, describe};
use side::{Side, Tool};
use template::{Kind, Payload, Template};
use tolerated::{RULES, Rule};
use verdict::{Oracle, Verdict, follow};

use crate::harness::World;

/// A course mostly waits for Jobs.
const CHARTS_AT_ONCE: usize = 4;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// All sides take the steps at the same time.
fn verdicts<const N: usize>(steps: &[Step], helm: Side, ours: [Side; N]) -> [Verdict; N] {
    std::thread::scope(|scope| {
        let ours = ours.map(|mut side| scope.spawn(move || follow(&mut side, steps, |_, _| ())));
        let oracle = Oracle::consult(helm, steps);
        ours.map(|side| oracle.judge(&side.join().unwrap(), RULES))
    })
}

/// Returns whether it is free of faults.
fn report(subject: &str, verdict: &Verdict) -> bool {
    let faults: String = verdict.faults.iter().map(|fault| format!("\n{fault}")).collect();
    println!("{subject}: {} steps differ; tolerated: {:?}{faults}", verdict.faults.len(), verdict.tolerated);
    faults.is_empty()
}

#[test]
fn generated_charts_come_out_as_with_helm() {
    let world = World::private(&[]);
    let next = AtomicU64::new(setting("ORACLE_SEED", 0));
    let end = next.load(Ordering::Relaxed) + setting("ORACLE_RUNS", 8);
    let seeds = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
    let failed = Mutex::new(Vec::new());
    let run = |seed| {
        let steps = generated::generated_course(seed);
        let side = |tool| Side::new(tool, &world, &format!("seed-{seed}-{tool:?}").to_lowercase());
        let tools = [Tool::Release, Tool::Component];
        let verdicts = tools.iter().zip(verdicts(&steps, side(Tool::Helm), tools.map(side)));
        let agree: Vec<_> =
            verdicts.map(|(tool, it)| report(&format!("ORACLE_SEED={seed} as a {tool:?}"), &it)).collect();
        if agree.contains(&false) {
            println!("The chart of ORACLE_SEED={seed}:\n{}", describe(&steps));
            failed.lock().unwrap().push(seed);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..CHARTS_AT_ONCE {
            scope.spawn(|| seeds().take_while(|seed| *seed < end).for_each(run));
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [0; 0], "these seeds differ from Helm");
}

#[test]
#[ignore = "needs charts; see `make oracle`"]
fn public_charts_come_out_as_with_helm() {
    let root = PathBuf::from(std::env::var_os("ORACLE_CHARTS").expect("ORACLE_CHARTS names a directory"));
    let inner = root.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut charts: Vec<_> = inner.chain([root.clone()]).filter(|path| path.join("Chart.yaml").exists()).collect();
    assert!(!charts.is_empty(), "{} holds no chart", root.display());
    charts.sort();
    charts.retain(|chart| {
        // A control plane each, since the names of cluster-wide objects would collide.
        let side = |tool| Side::new(tool, &World::empty(), "oracle-namespace");
        let [verdict] = verdicts(&public::public_course(chart), side(Tool::Helm), [side(Tool::Release)]);
        !report(&chart.display().to_string(), &verdict)
    });
    assert!(charts.is_empty(), "these differ from Helm: {charts:?}");
}

/// Tidewright gets another chart than Helm, and so plays a Tidewright with one fault of each sort.
#[test]
fn every_sort_of_difference_is_found_and_no_rule_can_excuse_a_loss() {
    let steps = |is_faulty: bool| {
        let hook = |name, weight| Template::new(Kind::Pod, name, Payload::Fixed).hooked("pre-install", weight, "");
        let setting = |name, payload| Template::new(Kind::ConfigMap, name, payload);
        course(|version| {
            let mut templates = vec![
                hook("first", if is_faulty { 2 } else { 0 }),
                hook("second", 1),
                Template::new(Kind::Secret, "key", if is_faulty { Payload::Random } else { Payload::Remembered }),
                setting("text", if is_faulty { Payload::ChartVersion } else { Payload::Fixed }),
                setting("data", Payload::Fixed).hooked(
                    "pre-install,pre-upgrade",
                    5,
                    if is_faulty { "" } else { "hook-failed" },
                ),
                Template { fails: !is_faulty, ..hook("check", 0).hooked("pre-upgrade", 0, "") },
            ];
            templates.extend((!is_faulty || version == Version::First).then(|| setting("dropped", Payload::Fixed)));
            let files = templates.iter().map(|it| (format!("templates/{}.yaml", it.name), it.text(version).into()));
            let metadata = ("Chart.yaml".to_owned(), "{apiVersion: v2, name: app, version: 1.0.0}".into());
            (files.chain([metadata]).collect::<Files>(), String::new())
        })
    };
    let world = World::empty();
    let oracle = Oracle::consult(Side::new(Tool::Helm, &world, "sound"), &steps(false)[..4]);
    let ours = follow(&mut Side::new(Tool::Release, &world, "faulty"), &steps(true), |_, _| ());
    let losses = [
        "LOST configmaps/dropped: Exists { helm: true, ours: false }",
        "LOST configmaps/data: KeepsUid { helm: true, ours: false }",
        "LOST secrets/key: KeepsGeneratedValue { pointer: \"/data/key\", helm: true, ours: false }",
    ];
    let others = [
        "pods/first: at the creation of pods/second, helm: Created(1), ours: Absent",
        "configmaps/text: /data/key, helm: \"fixed\", ours: \"First\"",
    ];
    let strict = oracle.judge(&ours, RULES).faults.concat();
    for text in losses.iter().chain(&others).chain(&["Helm Failed", "ours Succeeded"]) {
        assert!(strict.contains(text), "expected {text:?} in:\n{strict}");
    }
    let lenient = oracle.judge(&ours, &[Rule { name: "anything", covers: |_, _| true }]).faults.concat();
    assert!(losses.iter().all(|text| lenient.contains(text)), "{lenient}");
    assert!(!others.iter().any(|text| lenient.contains(text)), "{lenient}");
}
