//! The plan that waits for approval.

use anyhow::Result;
use maud::html;

use super::changes;
use super::look::Look;
use super::parts::{Page, Subject, blank, prose};
use crate::console::route::{Action, Query, Tab};
use crate::owner::earlier;

pub async fn page(Subject { console, address, picture, query }: &Subject<'_>) -> Result<Page> {
    let owner = &picture.status.owner;
    let Some(pending) = &owner.course.pending_plan else {
        let advice = prose("With `spec.approval`, a revision waits here until someone has let it through.");
        return Ok(Page::new("Plan", blank(Look::Good, "No plan waits for approval", advice)));
    };
    let preview = earlier::pending_plan(&console.cluster, owner).await?;
    let approve = address.url(Tab::Act(Action::Approve), &Query::default().with("plan", &pending.id));
    let body = html! {
        div #plan .lead {
            div {
                h2 { "Revision " (pending.revision) " waits for approval" }
                p.faint { "Plan " code { (pending.id) } @if !pending.source_revision.is_empty() { ", from " (pending.source_revision) } }
            }
            @if !console.setting.is_read_only { a #do-approve .button.primary href=(approve) { "Approve…" } }
        }
        (changes::destruction(&preview, &pending.destroys))
        (changes::by_wave(&preview, query))
    };
    Ok(Page::new("Plan", body))
}
