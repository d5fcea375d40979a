//! One open page: what it shows, and when that has to be looked at again.

use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use http::StatusCode;
use maud::html;
use serde_json::json;
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, sleep_until, timeout};

use super::pages::parts::{self, Page, Subject};
use super::pages::{confirm, fleet, frame, graph, heading, history, member, owner, plan};
use super::route::{Query, Route, Tab};
use super::state::Console;
use super::watch::{Observer, Sight, Wires};

/// After this long a page goes out as it is, and its stream brings the rest.
const PATIENCE: Duration = Duration::from_millis(700);
const BETWEEN_UPDATES: Duration = Duration::from_millis(200);
/// Lets the next page of the same owner start from what is known.
const LINGER: Duration = Duration::from_secs(30);

pub struct Viewer {
    console: Rc<Console>,
    route: Route,
    query: Query,
    observer: Option<Rc<Observer>>,
    /// Of the fleet or the owner, of the connection, and of actions.
    news: [Receiver<()>; 3],
    /// For what only this page shows.
    wires: Wires,
    /// Content that took requests, and what it depends on.
    kept: Option<(String, Page)>,
    sent: String,
    next_turn: Instant,
}

impl Viewer {
    pub fn new(console: &Rc<Console>, route: Route, query: Query) -> Self {
        let observer = if let Route::Owner(address, _) = &route { Some(console.observer(address)) } else { None };
        let subject = observer.as_ref().map_or_else(|| console.fleet.changed.subscribe(), |it| it.news());
        let news = [subject, console.fleet.contact_changed.subscribe(), console.jobs.changed.subscribe()];
        let wires = Wires::new(&console.cluster.client);
        Self {
            console: console.clone(),
            route,
            query,
            observer,
            news,
            wires,
            kept: None,
            sent: String::new(),
            next_turn: Instant::now(),
        }
    }

    pub async fn document(&mut self) -> (StatusCode, String) {
        self.console.fleet.retry.notify_waiters();
        let loaded = async {
            while self.is_loading() {
                self.await_news().await;
            }
            self.page(true).await
        };
        let page = match timeout(PATIENCE, loaded).await {
            Ok(page) => page,
            Err(_) => self.page(false).await,
        };
        (page.status, frame::document(&page.title, &frame::app(&self.console, &self.route, &page)))
    }

    /// As JSON, once the page differs from the one before.
    pub async fn next_update(&mut self) -> String {
        loop {
            if !self.sent.is_empty() {
                self.await_news().await;
                sleep_until(self.next_turn).await;
                self.next_turn = Instant::now() + BETWEEN_UPDATES;
            }
            self.news.iter_mut().for_each(Receiver::mark_unchanged);
            let page = self.page(true).await;
            let html = frame::app(&self.console, &self.route, &page);
            if html != self.sent {
                self.sent = html;
                return json!({"title": frame::title(&page.title), "html": self.sent}).to_string();
            }
        }
    }

    fn is_loading(&self) -> bool {
        self.observer.as_ref().map_or_else(|| self.console.fleet.is_loading(), |it| it.is_loading())
    }

    async fn await_news(&mut self) {
        let changed = async |news: &mut Receiver<()>| {
            if news.changed().await.is_err() {
                pending().await
            }
        };
        let [subject, contact, jobs] = &mut self.news;
        tokio::select! {
            () = changed(subject) => {}
            () = changed(contact) => {}
            () = changed(jobs) => {}
            _ = self.wires.tripped() => self.kept = None,
        }
    }

    async fn page(&mut self, may_ask: bool) -> Page {
        let (console, query) = (&*self.console, &self.query);
        let (Route::Owner(address, tab), Some(observer)) = (&self.route, &self.observer) else {
            return match self.route {
                Route::Fleet => fleet::page(&console.fleet, query),
                Route::Graph => graph::page(&console.fleet, query),
                _ => Page::missing("No such page", "The address may be mistyped."),
            };
        };
        let picture = match observer.sight() {
            Sight::Seen(picture) => picture,
            Sight::Loading => return Page::new(&address.name, parts::loading()),
            Sight::Gone => {
                return Page::missing(&format!("{} does not exist", address.reference()), "It may have been deleted.");
            }
            Sight::Unreadable(error) => return Page::failure(&error.into()),
        };
        let subject = Subject { console, address, picture: &picture, query };
        let stamp = match tab {
            Tab::Member => member::stamp(&subject),
            // What is about to be confirmed must not change under the pointer.
            Tab::Act(_) => String::new(),
            _ => format!("{:?} {}", picture.status.owner.course, picture.status.owner.suspended),
        };
        let content = match self.kept.as_ref().filter(|(known, _)| *known == stamp) {
            _ if *tab == Tab::Overview => owner::page(&subject),
            Some((_, page)) => page.clone(),
            None if !may_ask => Page::new("Loading", parts::loading()),
            None => {
                let page = match *tab {
                    Tab::Member => Box::pin(member::page(&subject, observer, &mut self.wires)).await,
                    Tab::Act(action) => Box::pin(confirm::page(&subject, action)).await,
                    Tab::Plan => Box::pin(plan::page(&subject)).await,
                    Tab::History | Tab::Overview => Box::pin(history::page(&subject)).await,
                };
                // A failure is tried again at the next news.
                self.kept = page.as_ref().ok().map(|page| (stamp, page.clone()));
                page.unwrap_or_else(|error| Page::failure(&error))
            }
        };
        let title = [content.title.as_str(), &address.name].join(" · ");
        Page { title, body: html! { (heading::of(&subject, *tab)) (content.body) }, ..content }
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.observer.take().inspect(|observer| observer.linger(LINGER));
    }
}
