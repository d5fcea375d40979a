//! What several screens are made of.

use http::StatusCode;
use jiff::Timestamp;
use maud::{Markup, html};
use tidewright_cluster::ApiError;
use tidewright_cluster::diagnosis::Evidence;
use tidewright_engine::{ObjectKey, Stage};

use super::look::Look;
use crate::console::route::{Address, Query};
use crate::console::state::Console;
use crate::console::watch::Picture;
use crate::terminal::plan::stage_name;

const ROWS: usize = 100;

#[derive(Clone)]
pub struct Page {
    pub title: String,
    pub status: StatusCode,
    pub body: Markup,
}

/// What a page about an owner is drawn from.
pub struct Subject<'a> {
    pub console: &'a Console,
    pub address: &'a Address,
    pub picture: &'a Picture,
    pub query: &'a Query,
}

impl Page {
    pub fn new(title: &str, body: Markup) -> Self {
        Self { title: title.to_owned(), status: StatusCode::OK, body }
    }

    pub fn missing(title: &str, advice: &str) -> Self {
        let advice = html! { (advice) " " a href="/" { "Back to the fleet" } };
        Self { status: StatusCode::NOT_FOUND, ..Self::new("Not found", blank(Look::Idle, title, advice)) }
    }

    pub fn forbidden(cause: &str) -> Self {
        let advice = html! { (prose(cause)) ". The console has your rights in the cluster, and no others." };
        Self {
            status: StatusCode::FORBIDDEN,
            ..Self::new("Forbidden", blank(Look::Caution, "You may not see this", advice))
        }
    }

    pub fn failure(error: &anyhow::Error) -> Self {
        let cause = format!("{error:#}");
        let status = match error.downcast_ref::<ApiError>() {
            Some(error) if error.is_forbidden() => return Self::forbidden(&cause),
            Some(_) => StatusCode::BAD_GATEWAY,
            None => StatusCode::CONFLICT,
        };
        Self { status, ..Self::new("Error", blank(Look::Bad, "This cannot be shown", prose(&cause))) }
    }
}

/// In place of content.
pub fn blank(look: Look, title: &str, advice: Markup) -> Markup {
    html! { div.blank { (look.icon()) h2 { (title) } p { (advice) } } }
}

pub fn loading() -> Markup {
    html! { div.loading role="status" { span.unseen { "Loading" } @for _ in 0..4 { div {} } } }
}

pub fn notice(look: Look, content: Markup) -> Markup {
    html! { div class={"notice " (look.class())} { (look.icon()) div { (content) } } }
}

/// A message on one line, with what stands in backticks as code.
pub fn prose(text: &str) -> Markup {
    let text = tidewright_notation::text::visible(text);
    html! { @for (at, piece) in text.split('`').enumerate() { @if at % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

/// The script turns it into an age.
pub fn time(at: Option<Timestamp>) -> Markup {
    html! { @if let Some(at) = at { time datetime=(at) title=(at) { (at.strftime("%Y-%m-%d %H:%M UTC")) } } }
}

pub fn command(line: &str) -> Markup {
    html! { div.command { code { (line) } button type="button" data-copy=(line) { "Copy" } } }
}

pub fn object(key: &ObjectKey) -> Markup {
    html! { span.kind { (key.kind) } " " @if let Some(namespace) = &key.namespace { span.faint { (namespace) "/" } } (key.name) }
}

pub fn stage_title(stage: Stage) -> String {
    let name = stage_name(stage);
    name[..1].to_uppercase() + &name[1..]
}

pub fn evidence(Evidence { container, log, events, .. }: &Evidence) -> Markup {
    html! {
        @if !events.is_empty() { h3 { "Warning events" } (quoted(events.iter().map(String::as_str))) }
        @if !log.is_empty() { h3 { "Last log lines of " (container) } (quoted(log.iter().map(String::as_str))) }
    }
}

pub fn quoted<'a>(lines: impl Iterator<Item = &'a str>) -> Markup {
    html! { pre tabindex="0" { @for line in lines { (line.replace('\t', "    ")) "\n" } } }
}

/// The rows of the page that `query` asks for, and links to its neighbours.
pub fn paged<'a, T>(all: &'a [T], query: &Query) -> (&'a [T], Markup) {
    let pages = all.len().div_ceil(ROWS).max(1);
    let page = query.get("page").parse().unwrap_or(1).clamp(1, pages);
    let (first, last) = ((page - 1) * ROWS, all.len().min(page * ROWS));
    let links = html! {
        @if pages > 1 {
            nav.pager aria-label="Pages" {
                span.faint { (first + 1) " to " (last) " of " (all.len()) }
                @if page > 1 { a.button rel="prev" href=(query.with("page", page - 1).after("")) { "Previous" } }
                @if page < pages { a.button rel="next" href=(query.with("page", page + 1).after("")) { "Next" } }
            }
        }
    };
    (&all[first..last], links)
}

pub fn search(query: &Query, label: &str) -> Markup {
    html! { input #search type="search" name="q" value=(query.get("q")) placeholder=(label) aria-label=(label) autocomplete="off" maxlength="200"; }
}

/// `choices` are values with their labels.
pub fn select(name: &str, label: &str, chosen: &str, choices: impl IntoIterator<Item = (String, String)>) -> Markup {
    let mut choices = Vec::from_iter(choices);
    if !choices.iter().any(|(value, _)| value == chosen) {
        choices.push((chosen.to_owned(), chosen.to_owned()));
    }
    html! {
        select id={"choose-" (name)} name=(name) aria-label=(label) {
            @for (value, text) in choices { option id={(name) "=" (value)} value=(value) selected[value == chosen] { (text) } }
        }
    }
}
