//! Which Components wait for which.

use std::collections::HashMap;

use maud::{Markup, html};

use super::look::{Look, State};
use super::parts::{Page, blank, loading, notice, prose};
use super::{filters, layers};
use crate::console::route::{Address, Query};
use crate::console::watch::{Card, Fleet, Standing};

const MOST_NODES: usize = 300;
const WIDTH: usize = 212;
const HEIGHT: usize = 56;
const COLUMN: usize = WIDTH + 64;
const ROW: usize = HEIGHT + 20;
const MARGIN: usize = 20;

pub fn page(fleet: &Fleet, query: &Query) -> Page {
    let mut cards = fleet.cards();
    let needed = std::collections::HashSet::<_>::from_iter(cards.iter().flat_map(|card| card.dependencies.clone()));
    cards.retain(|card| !card.dependencies.is_empty() || needed.contains(&card.address));
    let known = HashMap::from_iter(cards.iter().map(|card| (&card.address, &**card)));

    // Those that match, and all that they wait for.
    let mut nodes = Vec::from_iter(cards.iter().filter(|card| filters::admits(card, query)).map(|card| &card.address));
    let (is_cut, mut next) = (nodes.len() > MOST_NODES, 0);
    nodes.truncate(MOST_NODES);
    while let Some(address) = nodes.get(next).copied().filter(|_| nodes.len() < 2 * MOST_NODES) {
        for need in known.get(address).iter().flat_map(|card: &&&Card| &card.dependencies) {
            if !nodes.contains(&need) {
                nodes.push(need);
            }
        }
        next += 1;
    }
    nodes.sort();
    let body = html! {
        div #title .title { h1 { "Dependencies" } p.faint { "Each Component waits for those on its left. A dashed line leads from one that is not ready." } }
        (filters::caveats(fleet))
        @if fleet.is_loading() {
            (loading())
        } @else if cards.is_empty() {
            (blank(Look::Idle, "No Component waits for another", prose("Those that `spec.dependencies` ties together appear here.")))
        } @else {
            (filters::bar(&cards, query, "/graph"))
            @if is_cut { (notice(Look::Caution, html! { "The " (MOST_NODES) " most troubled are drawn. Search or filter to see others." })) }
            @if nodes.is_empty() {
                (blank(Look::Idle, "No Component matches", html! { a href="/graph" { "Clear the search and the filters" } }))
            } @else {
                div #graph .card.graph tabindex="0" role="group" aria-label="Dependencies" { (drawing(&nodes, &known)) }
            }
        }
    };
    Page::new("Dependencies", body)
}

fn clipped(text: &str, most: usize) -> String {
    if text.chars().count() > most { format!("{text:.0$}…", most - 1) } else { text.to_owned() }
}

/// `nodes` are sorted.
fn drawing(nodes: &[&Address], known: &HashMap<&Address, &Card>) -> Markup {
    let needs_of = |node: &&Address| {
        let needs = known.get(node).into_iter().flat_map(|card| &card.dependencies);
        Vec::from_iter(needs.filter_map(|need| nodes.binary_search(&need).ok()))
    };
    let needs = Vec::from_iter(nodes.iter().map(needs_of));
    let corners = layers::place(&needs).into_iter().map(|(column, row)| (MARGIN + column * COLUMN, MARGIN + row * ROW));
    let corners = Vec::from_iter(corners);
    let (right, bottom) = corners.iter().fold((0, 0), |(right, bottom), (x, y)| (right.max(*x), bottom.max(*y)));
    let is_ready =
        |at: usize| known.get(nodes[at]).is_some_and(|it| matches!(it.standing, Standing::Ready | Standing::Drifted));
    let curve = |(x1, y1): (usize, usize), (x2, y2): (usize, usize)| {
        let (x1, y1, y2) = (x1 + WIDTH, y1 + HEIGHT / 2, y2 + HEIGHT / 2);
        format!("M{x1} {y1}C{} {y1} {} {y2} {x2} {y2}m-6-4 6 4-6 4", x1 + 36, x2.saturating_sub(36))
    };
    html! {
        svg width=(right + WIDTH + MARGIN) height=(bottom + HEIGHT + MARGIN) {
            g #edges { @for (node, needs) in needs.iter().enumerate() { @for need in needs {
                path.edge.unmet[!is_ready(*need)] d=(curve(corners[*need], corners[node])) {}
            } } }
            @for ((address, (x, y)), needs) in nodes.iter().zip(&corners).zip(&needs) {
                @let State(look, word) = known.get(address).map_or(State(Look::Bad, "Not found"), |card| card.standing.into());
                @let names = Vec::from_iter(needs.iter().map(|need| nodes[*need].name.as_str())).join(", ");
                a id=(address.home()) class={"node " (look.class())} href=(address.home()) {
                    title { (address.namespace) "/" (address.name) ": " (word) @if !names.is_empty() { ". Needs " (names) } }
                    g transform={"translate(" (x) " " (y) ")"} {
                        rect width=(WIDTH) height=(HEIGHT) rx="10" {}
                        path.shape transform="translate(14 20)" d=(look.shape()) {}
                        text.name x="42" y="24" { (clipped(&address.name, 19)) }
                        text.detail x="42" y="42" { (clipped(&format!("{word} · {}", address.namespace), 26)) }
                    }
                }
            }
        }
    }
}
