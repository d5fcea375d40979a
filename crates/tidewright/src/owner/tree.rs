//! A status as a tree of text, and as a Mermaid flowchart.

use std::fmt::Write as _;

use super::links::Link;
use super::status::{Health, Member, Status, Wave};
use crate::terminal::plan::stage_name;
use crate::terminal::{Line, Tone, evidence};

/// A wave with more members than this shows only those that need attention.
const CROWD: usize = 20;

struct Node {
    line: Line,
    children: Vec<Node>,
}

fn sign(health: Health) -> Line {
    match health {
        Health::Ready | Health::Completed => Line::of(Tone::Good, "✓ "),
        Health::Pending => Line::of(Tone::Faint, "· "),
        Health::Progressing | Health::Terminating => Line::of(Tone::Active, "○ "),
        Health::Failed | Health::Missing => Line::of(Tone::Bad, "✗ "),
        Health::Unknown => Line::of(Tone::Caution, "? "),
    }
}

pub fn tone_of(state: &str) -> Tone {
    match state {
        "Ready" => Tone::Good,
        "Error" => Tone::Bad,
        "Processing" | "Deleting" => Tone::Active,
        _ => Tone::Caution,
    }
}

fn health_of(link: &Link) -> Health {
    link.ready.map_or(Health::Unknown, |ready| if ready { Health::Ready } else { Health::Failed })
}

fn described(health: Health, name: impl ToString, message: &str) -> Line {
    let line = sign(health).and(Tone::Plain, name);
    if message.is_empty() { line } else { line.and(Tone::Faint, format!("  {message}")) }
}

fn link_node(link: &Link, children: Vec<Node>) -> Node {
    let line = described(health_of(link), &link.object, &link.message);
    Node { line: line.and(Tone::Caution, if link.suspended { " (suspended)" } else { "" }), children }
}

/// The members to show, and how many are left out.
fn shown(wave: &Wave, all: bool) -> (Vec<&Member>, usize) {
    let is_crowded = !all && wave.members.len() > CROWD;
    let members = wave.members.iter().filter(|member| !is_crowded || member.needs_attention());
    let members: Vec<_> = members.take(if is_crowded { CROWD } else { usize::MAX }).collect();
    let hidden = wave.members.len() - members.len();
    (members, hidden)
}

fn wave_node(wave: &Wave, all: bool) -> Node {
    let leaf = |line| Node { line, children: Vec::new() };
    let (members, hidden) = shown(wave, all);
    let line = |member: &Member| match member.drifted && member.health.is_good() {
        true => Line::of(Tone::Caution, "~ ")
            .and(Tone::Plain, &member.object)
            .and(Tone::Caution, format!("  {}", member.message)),
        false => described(member.health, &member.object, &member.message),
    };
    let mut children: Vec<_> = members.iter().map(|member| leaf(line(member))).collect();
    if hidden > 0 {
        children.push(leaf(Line::of(Tone::Faint, format!("{hidden} not shown; --all shows them"))));
    }
    let good = wave.members.iter().filter(|member| member.health.is_good()).count();
    let count = format!("  {good}/{}", wave.members.len());
    Node { line: Line::of(Tone::Strong, stage_name(wave.stage)).and(Tone::Faint, count), children }
}

fn draw(nodes: Vec<Node>, indent: &str, lines: &mut Vec<Line>) {
    let count = nodes.len();
    for (at, node) in nodes.into_iter().enumerate() {
        let (branch, beneath) = if at + 1 == count { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        lines.push(Line::of(Tone::Faint, format!("{indent}{branch}")).then(node.line));
        draw(node.children, &format!("{indent}{beneath}"), lines);
    }
}

/// With `columns`, the tree is cut to fit. What blocks is never cut.
pub fn lines(status: &Status, all: bool, columns: Option<usize>) -> Vec<Line> {
    let owner = &status.owner;
    let state = if owner.state == "Ready" && status.members().any(|member| !member.health.is_good()) {
        "Degraded"
    } else if owner.state == "Ready" && status.members().any(|member| member.drifted) {
        "Drifted"
    } else {
        owner.state
    };
    let revision =
        Some(owner.revisions()).filter(|it| !it.is_empty()).map(|it| format!("  revision {it}")).unwrap_or_default();
    let mut lines =
        vec![Line::of(Tone::Strong, &owner.name).and(tone_of(state), format!("  {state}")).and(Tone::Faint, revision)];
    let chain = status.sources.iter().rev().fold(Vec::new(), |children, link| vec![link_node(link, children)]);
    let source = if chain.is_empty() { format!("  {}", owner.source) } else { String::new() };
    let mut nodes = vec![Node { line: Line::of(Tone::Strong, "source").and(Tone::Plain, source), children: chain }];
    if !status.dependencies.is_empty() {
        let children = status.dependencies.iter().map(|link| link_node(link, Vec::new())).collect();
        nodes.push(Node { line: Line::of(Tone::Strong, "dependencies"), children });
    }
    nodes.extend(status.waves.iter().map(|wave| wave_node(wave, all)));
    draw(nodes, "", &mut lines);
    let mut lines: Vec<_> = lines.into_iter().map(|line| line.clipped(columns.unwrap_or(usize::MAX))).collect();

    lines.push(Line::default());
    let rollback = tidewright_owner::history::describe_rollback(&owner.course, &owner.reference());
    lines.extend(rollback.map(|text| Line::of(Tone::Caution, "Rolled back: ").and(Tone::Plain, text)));
    lines.push(match status.blocking.is_empty() {
        true => Line::of(Tone::Good, "Nothing is blocking."),
        false => Line::of(Tone::Strong, "Blocking:"),
    });
    let named = if all { usize::MAX } else { CROWD };
    for obstacle in status.blocking.iter().take(named) {
        let subject = obstacle.object.as_ref().map(|key| format!("{key} ")).unwrap_or_default();
        lines.push(Line::of(Tone::Plain, format!("  {subject}{}", obstacle.message)));
    }
    if let more @ 1.. = status.blocking.len().saturating_sub(named) {
        lines.push(Line::of(Tone::Faint, format!("  and {more} more")));
    }
    lines.extend((!status.evidence.is_empty()).then(Line::default));
    lines.extend(evidence::lines(&status.evidence));
    lines
}

pub fn mermaid(status: &Status, all: bool) -> String {
    let escape =
        |c: char| if c.is_alphanumeric() || " /.-".contains(c) { c.to_string() } else { format!("#{};", c as u32) };
    let node = |id: &str, label: &dyn ToString, health: Health| {
        let class = match health {
            Health::Ready | Health::Completed => "ready",
            Health::Failed | Health::Missing => "failed",
            Health::Pending | Health::Progressing | Health::Terminating | Health::Unknown => "waiting",
        };
        format!("{id}[\"{}\"]:::{class}", label.to_string().chars().map(escape).collect::<String>())
    };
    let own = match status.owner.state {
        "Error" => Health::Failed,
        _ if status.blocking.is_empty() => Health::Ready,
        _ => Health::Progressing,
    };
    let mut chart = format!("flowchart LR\n  {}\n", node("owner", &status.owner.name, own));
    let mut next = "owner".to_owned();
    for (at, link) in status.sources.iter().enumerate() {
        let id = format!("source{at}");
        let _ = writeln!(chart, "  {} --> {next}", node(&id, &link.object, health_of(link)));
        next = id;
    }
    for (at, link) in status.dependencies.iter().enumerate() {
        let _ = writeln!(chart, "  {} -.-> owner", node(&format!("dependency{at}"), &link.object, health_of(link)));
    }
    let mut previous = "owner".to_owned();
    for (number, wave) in status.waves.iter().enumerate() {
        let (id, (members, hidden)) = (format!("wave{number}"), shown(wave, all));
        let _ = writeln!(chart, "  subgraph {id}[\"{}\"]", stage_name(wave.stage));
        for (at, member) in members.iter().enumerate() {
            let _ = writeln!(chart, "    {}", node(&format!("{id}_{at}"), &member.object, member.health));
        }
        if hidden > 0 {
            let _ = writeln!(chart, "    {id}_rest[\"{hidden} not shown\"]");
        }
        let _ = writeln!(chart, "  end\n  {previous} --> {id}");
        previous = id;
    }
    for (class, colour) in [("ready", "2da44e"), ("waiting", "bf8700"), ("failed", "cf222e")] {
        let _ = writeln!(chart, "  classDef {class} stroke:#{colour},stroke-width:2px");
    }
    chart
}
