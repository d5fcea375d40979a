//! What stands around every screen.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use tidewright_notation::text::visible;

use super::look::Look;
use super::parts::{Page, blank, notice, prose};
use crate::console::route::Route;
use crate::console::state::Console;

pub fn title(page: &str) -> String {
    format!("{} · Tidewright", visible(page))
}

fn shell(page: &str, body: Markup) -> String {
    let whole = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title(page)) }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/console.css";
            }
            body { (body) }
        }
    };
    whole.into_string()
}

/// For a request that gets no further.
pub fn refusal(title: &str, advice: &str) -> String {
    shell(title, html! { main { (blank(Look::Caution, title, prose(advice))) } })
}

/// `app` is a result of [`app`].
pub fn document(page: &str, app: &str) -> String {
    let stopped = html! { strong { "The console does not answer. " } "This page no longer updates. " (prose("If `tidewright ui` was started again, open its new URL.")) };
    shell(
        page,
        html! {
            a.skip href="#main" { "Skip to the content" }
            div #stopped .alarm role="alert" hidden { (notice(Look::Bad, stopped)) }
            div #app { (PreEscaped(app)) }
            script type="module" src="/console.js" {}
        },
    )
}

/// The part that updates replace.
pub fn app(console: &Console, route: &Route, page: &Page) -> String {
    let (setting, lost) = (&console.setting, console.fleet.lost());
    let markup = html! {
        header #top {
            a.brand href="/" { img src="/icon.svg" alt="" width="24" height="24"; span { "Tidewright" } }
            nav aria-label="Views" {
                a href="/" aria-current=[(*route == Route::Fleet).then_some("page")] { "Fleet" }
                a href="/graph" aria-current=[(*route == Route::Graph).then_some("page")] { "Dependencies" }
            }
            div.whereabouts {
                @if setting.is_read_only { span.tag { "Read-only" } }
                span.context { strong { (setting.context) } @if !setting.user.is_empty() { span.user { " as " (setting.user) } } }
                @if lost.is_some() { span.pulse.bad { "Offline" } } @else { span.pulse.good { "Live" } }
            }
        }
        div #lost .alarm role="alert" {
            @if let Some(cause) = &lost {
                (notice(Look::Bad, html! { strong { "The cluster does not answer. " } "You see what was last known, until it is back. " span.faint { (prose(cause)) } }))
            }
        }
        main #main tabindex="-1" { (page.body) }
    };
    // Here, so that no page can forget it: nobody's text turns the direction of ours.
    Vec::from_iter(markup.0.split('\n').map(visible)).join("\n")
}
