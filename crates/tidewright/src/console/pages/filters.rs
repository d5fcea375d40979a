//! The search and the filters that the fleet and its graph share.

use std::collections::BTreeSet;
use std::sync::Arc;

use maud::{Markup, html};
use tidewright_owner::Kind;

use super::look::{Look, State};
use super::parts::{notice, search, select};
use crate::console::route::Query;
use crate::console::watch::{Card, Fleet, Standing};

fn is_within(card: &Card, query: &Query) -> bool {
    let (address, kind) = (&card.address, card.address.kind.name());
    ["", &kind.to_lowercase()].contains(&query.get("kind"))
        && ["", &address.namespace].contains(&query.get("namespace"))
        && query.finds(&[&format!("{}/{}", address.namespace, address.name), kind, &card.message, &card.source])
}

pub fn admits(card: &Card, query: &Query) -> bool {
    ["", card.standing.word()].contains(&query.get("state")) && is_within(card, query)
}

pub fn bar(cards: &[Arc<Card>], query: &Query, path: &str) -> Markup {
    let within = Vec::from_iter(cards.iter().filter(|card| is_within(card, query)));
    let all = |label: &str| std::iter::once((String::new(), label.to_owned()));
    let kinds = Kind::ALL.map(|kind| (kind.name().to_lowercase(), kind.name().to_owned()));
    let namespaces = BTreeSet::from_iter(cards.iter().map(|card| &card.address.namespace).filter(|it| !it.is_empty()));
    let tile = |word: &str, class: &str, count: usize, label: Markup| {
        html! {
            a id={"state-" (word)} class={"tile " (class)} href=(query.with("state", word).after(path))
                aria-current=[(query.get("state") == word).then_some("true")] { strong { (count) } span { (label) } }
        }
    };
    html! {
        nav #states .tiles aria-label="States" {
            (tile("", "all", within.len(), html! { "All" }))
            @for standing in Standing::ALL {
                @let (count, State(look, label)) = (within.iter().filter(|card| card.standing == standing).count(), standing.into());
                @if count > 0 || query.get("state") == standing.word() {
                    (tile(standing.word(), look.class(), count, html! { (look.icon()) (label) }))
                }
            }
        }
        form #filters .filters role="search" action=(path) data-instant {
            input type="hidden" name="state" value=(query.get("state"));
            (search(query, "Search names, messages and sources"))
            (select("kind", "Kind", query.get("kind"), all("All kinds").chain(kinds)))
            (select("namespace", "Namespace", query.get("namespace"), all("All namespaces").chain(namespaces.into_iter().map(|it| (it.clone(), it.clone())))))
            noscript { button { "Filter" } }
        }
    }
}

/// What is left out for want of rights.
pub fn caveats(fleet: &Fleet) -> Markup {
    let names = |kinds: Vec<Kind>| Vec::from_iter(kinds.iter().map(|kind| format!("{}s", kind.name()))).join(", ");
    let (forbidden, narrowed) = (names(fleet.forbidden()), names(fleet.narrowed()));
    html! {
        div #caveats {
            @if !forbidden.is_empty() || !narrowed.is_empty() {
                (notice(Look::Caution, html! {
                    @if !narrowed.is_empty() { "Shown for namespace " (fleet.reach.namespace) " only, since you may not list them everywhere: " (narrowed) ". " }
                    @if !forbidden.is_empty() { "Left out, since you may not list them: " (forbidden) "." }
                }))
            }
        }
    }
}
