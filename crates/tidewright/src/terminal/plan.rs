//! A preview as text.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};
use tidewright_cluster::preview::{Change, Preview, Verb};
use tidewright_engine::Stage;

use super::{Line, Tone, counted, warning};

const CONTEXT_LINES: usize = 2;

pub fn look(verb: Verb) -> (char, Tone) {
    match verb {
        Verb::Create => ('+', Tone::Good),
        Verb::Update => ('~', Tone::Caution),
        Verb::Adopt => ('>', Tone::Active),
        Verb::Recreate => ('±', Tone::Bad),
        Verb::Prune => ('-', Tone::Bad),
        Verb::Orphan => ('<', Tone::Active),
        Verb::Blocked => ('!', Tone::Bad),
    }
}

pub fn stage_name(stage: Stage) -> String {
    match stage {
        Stage::Checks => "checks".to_owned(),
        Stage::Apply(wave) => format!("wave {wave}"),
        Stage::Purge(wave) => format!("purge after wave {wave}"),
        Stage::Delete(wave) => format!("delete wave {wave}"),
    }
}

pub fn lines(preview: &Preview, with_fields: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for stage in preview.changes.chunk_by(|a, b| a.stage == b.stage) {
        lines.push(Line::of(Tone::Strong, stage_name(stage[0].stage)));
        for change in stage {
            let (sign, tone) = look(change.verb);
            let mut line = Line::of(tone, format!("  {sign} {:<9}", change.verb.word())).and(Tone::Plain, &change.key);
            if let Some(detail) = &change.detail {
                line =
                    line.and(if change.verb == Verb::Blocked { Tone::Bad } else { Tone::Faint }, format!(" {detail}"));
            }
            lines.push(line);
            if with_fields && !change.is_rerun {
                lines.extend(fields(change));
            }
        }
        lines.push(Line::default());
    }
    lines.extend(unchecked(preview));
    lines.extend(preview.notes.iter().map(|note| warning(note)));
    lines.push(summary(preview));
    lines
}

/// One line for each reason, since a new Namespace is the reason for every object of a first delivery.
pub(super) fn unchecked(preview: &Preview) -> impl Iterator<Item = Line> {
    let mut by_reason = std::collections::BTreeMap::<_, Vec<_>>::new();
    for change in &preview.changes {
        if let Some(reason) = &change.unchecked {
            by_reason.entry(reason).or_default().push(&change.key);
        }
    }
    by_reason.into_iter().map(|(reason, keys)| {
        let what = if let [only] = keys[..] { only.to_string() } else { counted(keys.len(), "object") };
        Line::of(Tone::Faint, format!("Not checked, since {reason}: {what}"))
    })
}

pub fn summary(preview: &Preview) -> Line {
    if preview.changes.is_empty() {
        return Line::of(Tone::Strong, format!("No changes to {}.", counted(preview.unchanged, "object")));
    }
    let mut line = Line::of(Tone::Strong, "Plan: ");
    for verb in Verb::ALL {
        if let count @ 1.. = preview.count(verb) {
            let to = if verb == Verb::Blocked { "" } else { "to " };
            line = line.and(look(verb).1, format!("{count} {to}{}", verb.word())).and(Tone::Plain, ", ");
        }
    }
    line.and(Tone::Plain, format!("{} unchanged.", preview.unchanged))
}

pub fn fields(change: &Change) -> impl Iterator<Item = Line> {
    differences(change).into_iter().map(|(tag, text)| match tag {
        ChangeTag::Equal => Line::of(Tone::Faint, format!("        {text}")),
        ChangeTag::Delete => Line::of(Tone::Bad, format!("      - {text}")),
        ChangeTag::Insert => Line::of(Tone::Good, format!("      + {text}")),
    })
}

/// The lines that differ, each with its neighbours and with the keys that lead to it.
pub fn differences(change: &Change) -> Vec<(ChangeTag, String)> {
    let Some(after) = change.after.as_ref().map(tidewright_yaml::to_string) else { return Vec::new() };
    let before = change.before.as_ref().map(tidewright_yaml::to_string).unwrap_or_default();
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&before, &after);
    let all: Vec<_> = diff.iter_all_changes().map(|line| (line.tag(), line.value().trim_end_matches('\n'))).collect();
    let depth = |text: &str| text.len() - text.trim_start_matches([' ', '-']).len();
    let mut is_shown = vec![false; all.len()];
    let mut parents = Vec::<usize>::new();
    for (at, (tag, text)) in
        all.iter().enumerate().filter(|(_, (tag, text))| *tag != ChangeTag::Equal || !text.is_empty())
    {
        while parents.pop_if(|parent| depth(all[*parent].1) >= depth(text)).is_some() {}
        if *tag != ChangeTag::Equal {
            parents.iter().for_each(|parent| is_shown[*parent] = true);
            is_shown[at.saturating_sub(CONTEXT_LINES)..all.len().min(at + 1 + CONTEXT_LINES)].fill(true);
        }
        if !text.is_empty() {
            parents.push(at);
        }
    }
    all.iter()
        .zip(is_shown)
        .filter(|(_, is_shown)| *is_shown)
        .map(|((tag, text), _)| (*tag, text.to_string()))
        .collect()
}
