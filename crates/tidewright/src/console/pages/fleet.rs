//! Owners of all kinds, the troubled ones first.

use maud::{Markup, html};
use tidewright_owner::Kind;

use super::filters;
use super::look::{Look, State};
use super::parts::{Page, blank, loading, paged, prose, time};
use crate::console::route::{Query, Tab};
use crate::console::watch::{Card, Fleet, Standing};
use crate::terminal::counted;

/// More waves are drawn as one bar.
const MOST_STEPS: usize = 10;

pub fn page(fleet: &Fleet, query: &Query) -> Page {
    let cards = fleet.cards();
    if fleet.forbidden().len() == Kind::ALL.len() {
        let namespace = &fleet.reach.namespace;
        return Page::forbidden(&format!(
            "You may list no kind of owner in namespace {namespace}; `tidewright ui -n` names another"
        ));
    }
    let troubled = cards.iter().filter(|card| card.standing <= Standing::Approval).count();
    let shown = Vec::from_iter(cards.iter().filter(|card| filters::admits(card, query)));
    let (rows, pager) = paged(&shown, query);
    let body = html! {
        div #title .title {
            h1 { "Fleet" }
            p.faint {
                @if fleet.reach.is_only { "Namespace " (fleet.reach.namespace) ". " }
                @if troubled > 0 { (troubled) " of " (counted(cards.len(), "owner")) @if troubled == 1 { " needs" } @else { " need" } " attention." }
            }
        }
        (filters::caveats(fleet))
        @if cards.is_empty() {
            @if fleet.is_loading() {
                (loading())
            } @else if fleet.lost().is_some() {
                (blank(Look::Bad, "Nothing is known yet", html! { "The owners appear once the cluster answers." }))
            } @else {
                (blank(Look::Idle, "Nothing is delivered here yet", prose("Run `tidewright apply NAME SOURCE`, create a Component, or see what `tidewright import --all` can take over. It appears here at once.")))
            }
        } @else {
            (filters::bar(&cards, query, "/"))
            @if rows.is_empty() {
                (blank(Look::Idle, "No owner matches", html! { a href="/" { "Clear the search and the filters" } }))
            } @else {
                div #owners .card {
                    table.fleet {
                        thead { tr { @for name in ["State", "Owner", "What it says", "Waves", "Since"] { th scope="col" { (name) } } } }
                        tbody { @for card in rows { (row(card)) } }
                    }
                }
            }
            (pager)
        }
    };
    Page::new(&if troubled > 0 { format!("({troubled}) Fleet") } else { "Fleet".to_owned() }, body)
}

fn row(card: &Card) -> Markup {
    let address = &card.address;
    let state = match card.standing {
        Standing::Progressing if card.is_deleting => State(Look::Active, "Deleting"),
        standing => standing.into(),
    };
    let tab = if card.standing == Standing::Approval { Tab::Plan } else { Tab::Overview };
    // The rest says which commands to run.
    let message = card.message.split("; see `").next().unwrap_or_default();
    html! {
        tr id=(address.home()) {
            td.state { (state.badge()) }
            td.owner {
                a href=(address.url(tab, &Query::default())) { (address.name) }
                div.faint { (address.kind.name()) @if !address.namespace.is_empty() { " in " (address.namespace) } }
            }
            td.says {
                div.clamp {
                    @if card.is_rolled_back { span.tag { "Rolled back" } " " }
                    @if card.standing == Standing::Ready {
                        span.faint {
                            @if let Some(revision) = card.revision { "Revision " (revision) " from " } @else { "From " }
                            (card.source)
                            @if address.kind == Kind::Release { ", as of its last command" }
                        }
                    } @else { (prose(&format!("{message:.600}"))) }
                }
            }
            td.progress { (progress(card, state.0)) }
            td.since.faint { (time(card.updated_at)) }
        }
    }
}

fn progress(card: &Card, look: Look) -> Markup {
    let (ready, current) = (card.objects.saturating_sub(card.unready), card.waves.iter().position(|is_done| !is_done));
    html! {
        @if (1..=MOST_STEPS).contains(&card.waves.len()) {
            div.steps aria-hidden="true" {
                @for (at, is_done) in card.waves.iter().enumerate() {
                    i class=(if *is_done { "good" } else if current == Some(at) { look.class() } else { "ahead" }) {}
                }
            }
        } @else if card.objects > 0 {
            progress.good max=(card.objects) value=(ready) aria-hidden="true" {}
        }
        @if card.objects > 0 { div.faint { (ready) " of " (card.objects) " ready" } }
    }
}
