//! The top of every page about an owner: its state, its actions and how the last one went.

use maud::{Markup, html};
use tidewright_owner::history::describe_rollback;

use super::look::{Look, State};
use super::parts::{Subject, notice, prose, time};
use crate::console::actions;
use crate::console::route::{Action, Query, Tab};
use crate::console::watch::Standing;
use crate::owner::status::Status;

/// The members may know better than the owner's last report.
fn state(status: &Status) -> State {
    match Standing::of(&status.owner) {
        Standing::Progressing if status.owner.state == "Deleting" => State(Look::Active, "Deleting"),
        Standing::Ready | Standing::Drifted if status.members().any(|it| !it.health.is_good()) => {
            State(Look::Bad, "Degraded")
        }
        Standing::Ready if status.members().any(|it| it.drifted) => Standing::Drifted.into(),
        standing => standing.into(),
    }
}

pub fn of(Subject { console, address, picture, .. }: &Subject, shown: Tab) -> Markup {
    let (status, owner) = (&picture.status, &picture.status.owner);
    let url = |tab| address.url(tab, &Query::default());
    let current = if shown == Tab::Member { Tab::Overview } else { shown };
    let tab =
        |tab, label: Markup| html! { a href=(url(tab)) aria-current=[(tab == current).then_some("page")] { (label) } };
    let state = state(status);
    html! {
        div #heading .heading {
            div {
                nav.trail aria-label="Path" {
                    a href="/" { "Fleet" }
                    @if !address.namespace.is_empty() { " / " a href=(Query::default().with("namespace", &address.namespace).after("/")) { (address.namespace) } }
                    " / " (address.kind.name())
                }
                div.name { h1 { (address.name) } span #state aria-live="polite" { (state.badge()) } }
            }
            @if !console.setting.is_read_only {
                div #actions .actions {
                    @for action in actions::offered(owner) {
                        @let is_urged = action == Action::Resume || (action == Action::Rollback && state.0 == Look::Bad);
                        a.button.primary[is_urged && shown == Tab::Overview] id={"do-" (Tab::Act(action).word())} href=(url(Tab::Act(action))) { (action.title()) "…" }
                    }
                }
            }
        }
        nav #tabs .tabs aria-label="Parts" {
            (tab(Tab::Overview, html! { "Overview" }))
            (tab(Tab::History, html! { "History" span.count { (owner.course.history.len()) } }))
            @if address.kind.resource().is_some() {
                (tab(Tab::Plan, html! { "Plan" @if owner.course.pending_plan.is_some() { span.count.asking { "waits" } } }))
            }
        }
        div #job role="status" {
            @if let Some(job) = console.jobs.of(address).filter(|_| shown == Tab::Overview) {
                @let (look, word) = match job.has_succeeded { None => (Look::Active, "under way"), Some(true) => (Look::Good, "done"), Some(false) => (Look::Bad, "not done") };
                (notice(look, html! {
                    strong { (job.action.title()) ", " (word) }
                    @if !job.message.is_empty() { ": " (prose(&job.message)) }
                    span.faint { " · " (time(Some(job.started))) }
                }))
            }
        }
        div #caveats {
            @if let Some(text) = describe_rollback(&owner.course, &owner.reference()).filter(|_| shown == Tab::Overview) {
                (notice(Look::Caution, html! { strong { "Rolled back: " } (prose(&text)) }))
            }
            @if let Some(warning) = &status.warning { (notice(Look::Caution, prose(warning))) }
            @if !owner.is_here() { (notice(Look::Idle, html! { "Its members are in another cluster, and are shown as the operator has last reported them." })) }
            @if !picture.unwatched.is_empty() {
                (notice(Look::Caution, html! { "You may not watch " (picture.unwatched) ". What you see of them may be the owner's last report, or out of date." }))
            }
        }
    }
}
