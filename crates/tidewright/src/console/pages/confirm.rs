//! What an action would do and its command, before it is done.

use anyhow::Result;
use http::StatusCode;
use maud::html;

use super::changes;
use super::look::Look;
use super::parts::{Page, Subject, blank, command, object, prose};
use crate::console::actions::{self, Brief};
use crate::console::route::{Action, Address, Query, Tab};

pub async fn page(Subject { console, address, picture, query }: &Subject<'_>, action: Action) -> Result<Page> {
    if console.setting.is_read_only {
        let body = blank(Look::Paused, "Read-only", prose("The console was started with `--read-only`."));
        return Ok(Page { status: StatusCode::FORBIDDEN, ..Page::new("Read-only", body) });
    }
    let Brief { effect, command: line, plan, dependents, fields } =
        actions::brief(console, address, action, query).await?;
    let pending = picture.status.owner.course.pending_plan.as_ref().filter(|_| action == Action::Approve);
    let (url, loses) = (|query: &Query| address.url(Tab::Act(action), query), query.get("allow-data-loss") == "true");
    let body = html! {
        form #confirm .card.confirm method="post" action=(url(&Query::default())) {
            h2 { (action.title()) @if action == Action::Lift { " of" } " " (address.name) "?" }
            p { (effect) }
            @if !dependents.is_empty() {
                p { "This also stops delivery and repair for those that depend on it:" }
                ul.lines { @for key in &dependents { li { a href=(Address::of_component(key).home()) { (object(key)) } } } }
            }
            @if let Some(plan) = &plan { (changes::destruction(plan, pending.map_or(&[], |pending| &pending.destroys))) }
            @if action == Action::Rollback {
                p.faint {
                    @if loses { "Claims, volumes, CRDs and Namespaces go back too. " a href=(url(&query.with("allow-data-loss", ""))) { "Spare them" } }
                    @else { "Claims, volumes, CRDs and Namespaces stay as they are. " a href=(url(&query.with("allow-data-loss", true))) { "Plan with them too" } }
                }
            }
            h3 { "The same from a terminal" }
            (command(&line))
            @for (name, value) in &fields { input type="hidden" name=(name) value=(value); }
            div.actions { button #go .primary { (action.title()) } a.button href=(address.home()) { "Cancel" } }
        }
        @if let Some(plan) = &plan { (changes::by_wave(plan, query)) }
    };
    Ok(Page::new(action.title(), body))
}
