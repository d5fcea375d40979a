//! A preview by wave, with what it destroys on top. It comes masked.

use maud::{Markup, html};
use similar::ChangeTag;
use tidewright_cluster::preview::{Change, Preview, Verb};

use super::look::Look;
use super::parts::{notice, object, paged, prose, stage_title};
use crate::console::route::Query;
use crate::terminal::counted;
use crate::terminal::plan::{differences, look, summary};

pub const MOST_LINES: usize = 2000;
const LINES_PER_PAGE: usize = 20_000;
const MOST_NAMED: usize = 200;

fn verb(verb: Verb) -> Markup {
    let look_of = match verb {
        Verb::Create => Look::Good,
        Verb::Update => Look::Caution,
        Verb::Adopt | Verb::Orphan => Look::Active,
        Verb::Recreate | Verb::Prune | Verb::Blocked => Look::Bad,
    };
    html! { span class={"badge verb " (look_of.class())} { b aria-hidden="true" { (look(verb).0) } (verb.word()) } }
}

pub fn diff(lines: &[(ChangeTag, String)], most: usize) -> Markup {
    html! {
        pre.diff tabindex="0" {
            @for (tag, text) in lines.iter().take(most) {
                @match tag {
                    ChangeTag::Equal => span { "  " (text) },
                    ChangeTag::Delete => del { "- " (text) },
                    ChangeTag::Insert => ins { "+ " (text) },
                }
            }
            @if lines.len() > most { span { "… " (counted(lines.len() - most, "more line")) ", which the command shows" } }
        }
    }
}

/// A hook that runs again replaces nothing that was meant to last.
fn destroys(change: &&Change) -> bool {
    matches!(change.verb, Verb::Prune | Verb::Recreate) && !change.is_rerun
}

/// `also` are objects that the operator counts as destroyed.
pub fn destruction(preview: &Preview, also: &[tidewright_engine::ObjectKey]) -> Markup {
    let destroyed =
        Vec::from_iter(preview.changes.iter().filter(|change| destroys(change) || also.contains(&change.key)));
    html! {
        @if destroyed.is_empty() {
            (notice(Look::Good, html! { "Nothing is destroyed." }))
        } @else {
            section #destroys .card.panel.bad {
                h2 { (Look::Bad.icon()) "It destroys " (counted(destroyed.len(), "object")) }
                ul.lines {
                    @for change in destroyed.iter().take(MOST_NAMED) { li { (verb(change.verb)) " " (object(&change.key)) } }
                    @if destroyed.len() > MOST_NAMED { li { "and " (destroyed.len() - MOST_NAMED) " more, among the changes below" } }
                }
            }
        }
    }
}

pub fn by_wave(preview: &Preview, query: &Query) -> Markup {
    let (shown, pager) = paged(&preview.changes, query);
    let most = MOST_LINES.min(LINES_PER_PAGE / shown.len().max(1));
    html! {
        div #changes {
            @for note in &preview.notes { (notice(Look::Caution, prose(note))) }
            p.summary { (summary(preview).plain().trim_start_matches("Plan: ")) }
            @for stage in shown.chunk_by(|a, b| a.stage == b.stage) {
                section {
                    h2 { (stage_title(stage[0].stage)) }
                    div.card.changes { @for change in stage { (one(change, most)) } }
                }
            }
            (pager)
        }
    }
}

fn one(change: &Change, most: usize) -> Markup {
    let lines = if change.is_rerun { Vec::new() } else { differences(change) };
    let line = html! {
        (verb(change.verb)) " " (object(&change.key))
        @if let Some(detail) = &change.detail { " " span.faint { (prose(detail)) } }
        @if let Some(reason) = &change.unchecked { " " span.faint { "Not checked, since " (prose(reason)) } }
    };
    html! {
        @if lines.is_empty() { div.change { (line) } }
        @else { details.change open[change.verb != Verb::Create] { summary { (line) } (diff(&lines, most)) } }
    }
}
