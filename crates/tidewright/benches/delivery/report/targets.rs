//! Each target, and whether it was met.

use super::{number, row};
use crate::args::Contestant::{
    self, ComponentOperator, Floor, Helm, HelmWaiting, Kubectl, KustomizeController, Tidewright, TidewrightApply,
    TidewrightWaiting, WithoutHistory,
};
use crate::args::Scenario;
use crate::results::{Figure, Group, Missing};

const TIME: &str = "install.seconds";
const MEMORY: &str = "install.peak-mib";
const CPU: &str = "install.cpu.contestant";
const THIRD: f64 = 1.0 / 3.0;

struct Target {
    what: String,
    figure: Figure,
    bound: Bound,
}

enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

fn at_most(what: impl Into<String>, figure: Figure, bound: f64) -> Target {
    Target { what: what.into(), figure, bound: Bound::AtMost(bound) }
}

fn at_least(what: impl Into<String>, figure: Figure, bound: f64) -> Target {
    Target { what: what.into(), figure, bound: Bound::AtLeast(bound) }
}

/// Nothing is a multiple of zero or less, which a peer's time above the floor can be.
fn ratio(above: Figure, below: Figure) -> Figure {
    let (above, below) = (above?, below?);
    Ok(if below > 0.0 { above / below } else { f64::INFINITY })
}

/// Ours as a share of the lowest figure among the peers that finished.
fn share_of_best_peer(figure: impl Fn(Contestant) -> Figure) -> Figure {
    let peers = Contestant::PEERS.map(&figure);
    let missing = if peers.contains(&Err(Missing::Failed)) { Missing::Failed } else { Missing::NotRun };
    ratio(figure(Tidewright), peers.into_iter().flatten().reduce(f64::min).ok_or(missing))
}

fn above_floor(group: &Group, step: &str) -> Target {
    let time = |who| group.median(who, &format!("{step}.seconds"));
    let share = share_of_best_peer(|who| Ok(time(who)? - time(Floor)?));
    at_most(format!("{step}: time above the floor / the best peer's"), share, THIRD)
}

fn targets(group: &Group, all: &[Group]) -> Vec<Target> {
    let ours = |figure| group.median(Tidewright, figure);
    let compare = |above, below, figure: &str| ratio(group.median(above, figure), group.median(below, figure));
    let growth = |what: &str, figure| {
        let is_alike = |it: &&Group| (it.scenario, it.latency_ms) == (group.scenario, group.latency_ms);
        let tenth = all.iter().filter(is_alike).find(|it| it.size * 10 == group.size);
        let of_tenth = tenth.map_or(Err(Missing::NotRun), |tenth| tenth.median(Tidewright, figure));
        at_most(format!("{what} / that of a tenth as many"), ratio(ours(figure), of_tenth), 11.0)
    };
    match group.scenario {
        Scenario::Large => vec![
            at_most("time / the floor's", compare(Tidewright, Floor, TIME), 1.2),
            at_most("peak MiB", ours("change.peak-mib"), 200.0),
            at_most("`tidewright apply`: time / the floor's", compare(TidewrightApply, Floor, TIME), 1.2),
            at_most("`tidewright apply`: peak MiB", group.median(TidewrightApply, MEMORY), 200.0),
            at_most("requests for one changed object", ours("change.requests"), 10.0),
            growth("CPU", CPU),
        ],
        Scenario::Layers => vec![growth("CPU", CPU)],
        Scenario::Objects => vec![
            at_most("time / the floor's", compare(Tidewright, Floor, TIME), 1.25),
            at_least("`tidewright apply`: times as fast as kubectl", compare(Kubectl, TidewrightApply, TIME), 2.5),
            at_most("`tidewright apply`: memory / kubectl's", compare(TidewrightApply, Kubectl, MEMORY), 0.5),
            at_most("requests for one changed object", ours("change.requests"), 10.0),
        ],
        Scenario::Fleet => {
            let of_peer = |figure: &str| share_of_best_peer(|who| group.median(who, figure));
            let times = [
                at_most("install: time / the floor's", compare(Tidewright, Floor, TIME), 1.3),
                at_most("upgrade: time / the floor's", compare(Tidewright, Floor, "upgrade.seconds"), 1.3),
                at_most("delete: time / Flux's", compare(Tidewright, KustomizeController, "delete.seconds"), 0.95),
            ];
            let costs = ["install", "upgrade", "delete"].into_iter().flat_map(|step| {
                [
                    at_most(
                        format!("{step}: CPU / the best peer's"),
                        of_peer(&format!("{step}.cpu.contestant")),
                        THIRD,
                    ),
                    at_most(format!("{step}: requests / the best peer's"), of_peer(&format!("{step}.requests")), THIRD),
                ]
            });
            let memory = [
                at_most("peak MiB", ours("delete.peak-mib"), 64.0),
                at_most("peak memory / the best peer's", of_peer("delete.peak-mib"), THIRD),
            ];
            let total = |who, figure: &str, steps: &[&str]| -> Figure {
                steps.iter().map(|step| group.median(who, &format!("{step}.{figure}"))).sum()
            };
            let [with, without] =
                [Tidewright, WithoutHistory].map(|who| total(who, "seconds", &["install", "upgrade", "delete"]));
            let [more, fewer] = [Tidewright, WithoutHistory].map(|who| total(who, "requests", &["install", "upgrade"]));
            let added = more.and_then(|more| Ok(((more - fewer?) / (2 * group.size) as f64 * 10.0).round() / 10.0));
            let history = [
                at_most("history: time of all three steps / that without it", ratio(with, without), 1.1),
                at_most("history: requests added to a revision", added, 1.0),
            ];
            times.into_iter().chain(costs).chain(memory).chain(history).collect()
        }
        Scenario::Ocm => vec![above_floor(group, "install")],
        Scenario::Waves => vec![at_most("median ms from ready to the next wave", ours("wave.median-ms"), 50.0)],
        Scenario::Settled => vec![
            at_most("seconds to `Ready` for a small owner during the rollout", ours("latecomer.seconds"), 2.0),
            at_most("ms to repair, 99th percentile", ours("repair.p99-ms"), 250.0),
            at_most("requests for a repair", ours("repair.most-requests"), 5.0),
            at_most("MiB added by five unrelated Secrets for each owner", ours("secrets.growth-mib"), 1.0),
            at_most("two requeue intervals: requests but watches", ours("requeue.other-requests"), 0.0),
            at_most("two reapply intervals: requests but watches and dry runs", ours("reapply.other-requests"), 0.0),
            at_most("restart: writes to members", ours("restart.member-writes"), 0.0),
        ],
        Scenario::Scale => vec![growth("time", TIME), at_most("peak MiB", ours(MEMORY), 200.0)],
        Scenario::Neighbour => {
            let slowdown = |figure| {
                ratio(
                    group.median(Tidewright, &format!("behind.{figure}")),
                    group.median(Tidewright, &format!("alone.{figure}")),
                )
            };
            vec![
                at_most("median repair behind a hanging webhook / alone", slowdown("median-ms"), 2.0),
                at_most("the same, 90th percentile", slowdown("p90-ms"), 2.0),
            ]
        }
        Scenario::Git => vec![
            at_most("fetches for a commit", ours("push.most-fetches"), 1.0),
            at_most("ms from a push's notice to the first write", ours("push.notice-ms"), 1000.0),
            at_most("ms from the end of `git push`, with Gitea's own notice", ours("push.gitea-ms"), 1000.0),
        ],
        Scenario::Console => vec![
            at_most("ms until the fleet is usable", ours("fleet.usable-ms"), 1000.0),
            at_most("ms until the large owner is usable", ours("owner.usable-ms"), 1000.0),
            at_most("requests in 30 s with a page open", ours("open.requests"), 0.0),
        ],
        Scenario::Charts => [("time", TIME, 0.65), ("CPU", CPU, 0.7), ("peak memory", MEMORY, 1.0)]
            .map(|(what, figure, bound)| {
                at_most(format!("{what} / component-operator's"), compare(Tidewright, ComponentOperator, figure), bound)
            })
            .into(),
        Scenario::Stack => {
            let pairs = [("", TidewrightApply, Helm), (", both until ready", TidewrightWaiting, HelmWaiting)];
            let steps = pairs.into_iter().flat_map(|(waiting, tidewright, helm)| {
                ["install", "unchanged"].map(|step| {
                    let time = compare(tidewright, helm, &format!("{step}.seconds"));
                    at_most(format!("{step}{waiting}: time / Helm's"), time, 0.5)
                })
            });
            steps.collect()
        }
    }
}

pub fn table(groups: &[Group]) -> String {
    let mut text = String::from("| Work | Measure | Target | Result | |\n|---|---|---|---:|---|\n");
    for group in groups {
        let full_size = group.scenario.full_size();
        let caveat = match (group.size == full_size, group.latency_ms) {
            (true, 0) => String::new(),
            (true, _) => " (target is for no latency)".into(),
            (false, 0) => format!(" (target is for {full_size})"),
            (false, _) => format!(" (target is for {full_size} and no latency)"),
        };
        for Target { what, figure, bound } in targets(group, groups) {
            let (target, is_met) = match bound {
                Bound::AtMost(most) => (format!("≤ {}", number(most)), figure.map(|value| value <= most)),
                Bound::AtLeast(least) => (format!("≥ {}", number(least)), figure.map(|value| value >= least)),
            };
            let verdict = match is_met {
                Ok(true) => format!("met{caveat}"),
                Ok(false) => format!("**missed**{caveat}"),
                Err(Missing::Failed) => "**a run failed**".into(),
                Err(Missing::NotRun) => "not measured".into(),
            };
            text += &row(&group.title(), [what, target, figure.map(number).unwrap_or_default(), verdict]);
        }
    }
    text
}
