//! An owner's revisions, and how any two of them differ.

use anyhow::Result;
use maud::{Markup, html};
use tidewright_api::{HistoryEntry, RevisionOutcome};

use super::changes;
use super::look::{Look, State};
use super::parts::{Page, Subject, blank, command, notice, prose, select, time};
use crate::console::actions;
use crate::console::route::{Action, Query, Tab};
use crate::owner::earlier;

pub async fn page(subject: &Subject<'_>) -> Result<Page> {
    let Subject { console, address, picture, query } = subject;
    let (owner, all) = (&picture.status.owner, &picture.status.owner.course.history);
    if all.is_empty() {
        return Ok(Page::new(
            "History",
            blank(Look::Idle, "No history yet", html! { "It starts with the next revision." }),
        ));
    }
    let stored = Vec::from_iter(all.iter().rev().filter(|entry| entry.content.is_some()).map(|entry| entry.revision));
    let pair = query.revision("a")?.or(stored.get(1).copied()).zip(query.revision("b")?.or(stored.first().copied()));
    let read = |number| earlier::snapshot(&console.cluster, owner, Some(number));
    let comparison = match pair.map(|(a, b)| async move { tokio::try_join!(read(a), read(b)) }) {
        None => html! {},
        Some(both) => match both.await {
            Ok((old, new)) => changes::by_wave(&earlier::compare(&old, &new, false), query),
            Err(error) => notice(Look::Caution, html! { "They cannot be compared: " (prose(&format!("{error:#}"))) }),
        },
    };
    let choices = || stored.iter().map(|number| (number.to_string(), format!("revision {number}")));
    let body = html! {
        div #revisions .card {
            table.history {
                thead { tr { @for name in ["Outcome", "Revision", "Source and notes", "Started"] { th scope="col" { (name) } } th { span.unseen { "Actions" } } } }
                tbody { @for entry in all.iter().rev() { (row(subject, entry, stored.iter().find(|it| **it < entry.revision))) } }
            }
        }
        @if let Some((a, b)) = pair.map(|(a, b)| (a.to_string(), b.to_string())) {
            section #comparison {
                form #compare .filters.compare data-instant {
                    h2 { "Changes from" } (select("a", "From", &a, choices())) span { "to" } (select("b", "To", &b, choices()))
                    noscript { button { "Compare" } }
                }
                (comparison)
                (command(&console.command("history", address, &["--diff", &a, &b])))
            }
        }
    };
    Ok(Page::new("History", body))
}

fn row(Subject { console, address, picture, .. }: &Subject, entry: &HistoryEntry, before: Option<&i64>) -> Markup {
    let (owner, number) = (&picture.status.owner, entry.revision);
    let state = match entry.outcome {
        RevisionOutcome::Succeeded => State(Look::Good, "Succeeded"),
        RevisionOutcome::Failed => State(Look::Bad, "Failed"),
        RevisionOutcome::TimedOut => State(Look::Bad, "Timed out"),
        RevisionOutcome::Progressing => State(Look::Active, "Progressing"),
        RevisionOutcome::Superseded => State(Look::Idle, "Superseded"),
    };
    let is_current = owner.course.history.last().is_some_and(|last| last.revision == number);
    let may_go_back = !console.setting.is_read_only && actions::offered(owner).contains(&Action::Rollback);
    html! {
        tr id={"revision-" (number)} {
            td.state { (state.badge()) }
            td.owner { strong { (number) } @if is_current { " " span.tag { "Current" } } }
            td.says {
                div { (entry.chart) " " span.faint[!entry.chart.is_empty()] { (entry.source_revision) } }
                div.faint { (prose(&earlier::notes_on(entry))) }
            }
            td.since.faint { (time(entry.started_at.as_ref().map(|at| at.0))) div { (entry.started_by) } }
            td.links { @if entry.content.is_some() {
                @if let Some(before) = before {
                    a href={(address.url(Tab::History, &Query::default().with("a", before).with("b", number))) "#comparison"} { "Changes" }
                }
                @if may_go_back && !is_current {
                    a.button href=(address.url(Tab::Act(Action::Rollback), &Query::default().with("to", number))) aria-label={"Roll back to revision " (number)} { "Roll back…" }
                }
            } }
        }
    }
}
