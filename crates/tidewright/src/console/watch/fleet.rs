//! All owners, kept by one watch for each kind.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::Value;
use tidewright_cluster::follow::{Event, Feed, Opening};
use tidewright_cluster::{Cluster, Reflector, Resource, View};
use tidewright_owner::fields::text;
use tidewright_owner::{Kind, OwnerView};
use tokio::sync::{Notify, watch};
use tokio::task::spawn_local;

use super::card::Card;
use super::wires::follow_until_refused;
use crate::console::route::Address;

pub struct Reach {
    pub namespace: String,
    /// Otherwise it is the one to fall back on.
    pub is_only: bool,
}

#[derive(Clone, PartialEq)]
enum Contact {
    Loading,
    Following,
    /// Other namespaces may not be listed.
    Narrowed,
    Unserved,
    Forbidden,
    Lost(String),
}

struct Shelf {
    contact: Contact,
    cards: Reflector<Address, Card>,
}

pub struct Fleet {
    pub reach: Reach,
    /// In the order of [`Kind::ALL`].
    kinds: [RefCell<Shelf>; 4],
    pub changed: watch::Sender<()>,
    pub contact_changed: watch::Sender<()>,
    /// Has the kinds that were refused asked for once more.
    pub retry: Notify,
}

impl Fleet {
    pub fn start(cluster: &Arc<Cluster>, reach: Reach) -> Rc<Self> {
        let shelf =
            |_| Shelf { contact: Contact::Loading, cards: Reflector::new(|card: &Card| &card.resource_version) };
        let (changed, contact_changed, retry) = Default::default();
        let fleet =
            Rc::new(Self { reach, kinds: Kind::ALL.map(shelf).map(RefCell::new), changed, contact_changed, retry });
        for (at, kind) in Kind::ALL.into_iter().enumerate() {
            let (fleet, cluster) = (fleet.clone(), cluster.clone());
            spawn_local(async move { fleet.follow(&cluster, kind, &fleet.kinds[at]).await });
        }
        // The operator may be installed while a page is open.
        let (client, collection) =
            (cluster.client.clone(), Resource::of::<CustomResourceDefinition>().collection(None));
        let (crds, told) = (Feed { client, collection, query: String::new(), view: View::Metadata }, fleet.clone());
        spawn_local(follow_until_refused(crds, Opening::Nothing, move |event| {
            if !matches!(event, Event::Failed(_)) {
                told.retry.notify_waiters();
            }
        }));
        fleet
    }

    async fn follow(&self, cluster: &Arc<Cluster>, kind: Kind, shelf: &RefCell<Shelf>) {
        let own = Some(self.reach.namespace.as_str());
        let choices = match self.reach.is_only {
            true => vec![(own, Contact::Following)],
            false => vec![(None, Contact::Following), (own, Contact::Narrowed)],
        };
        loop {
            let (retry, mut contact) = (self.retry.notified(), Contact::Forbidden);
            for (namespace, following) in &choices {
                let sink = |event: Event<'_>| self.take(shelf, (cluster, kind), following, event);
                if !follow_until_refused(OwnerView::feed(cluster, kind, *namespace), Opening::CachedList, sink)
                    .await
                    .is_forbidden()
                {
                    contact = Contact::Unserved;
                    break;
                }
            }
            shelf.borrow_mut().cards = Reflector::new(|card| &card.resource_version);
            self.enter(shelf, contact);
            retry.await;
        }
    }

    fn take(&self, shelf: &RefCell<Shelf>, (cluster, kind): (&Arc<Cluster>, Kind), following: &Contact, event: Event) {
        let card = event.object().and_then(|raw| serde_json::from_str(raw.get()).ok()).map(|object: Value| {
            let version = text(&object["metadata"]["resourceVersion"]).to_owned();
            Card::of(OwnerView::of_stored(cluster, kind, object), version)
        });
        shelf.borrow_mut().cards.take(&event, card.map(|card| (card.address.clone(), card)));
        match event {
            Event::ListDone(_) => self.enter(shelf, following.clone()),
            Event::Failed(error) => self.enter(shelf, Contact::Lost(error.to_string())),
            Event::Changed(_) | Event::Removed(_) => self.changed.send_replace(()),
            Event::ListStarted | Event::Listed(_) => {}
        }
    }

    fn enter(&self, shelf: &RefCell<Shelf>, contact: Contact) {
        if std::mem::replace(&mut shelf.borrow_mut().contact, contact.clone()) != contact {
            self.contact_changed.send_replace(());
        }
        self.changed.send_replace(());
    }

    fn kinds_that_are(&self, contact: &Contact) -> Vec<Kind> {
        let all = Kind::ALL.into_iter().zip(&self.kinds);
        all.filter(|(_, shelf)| shelf.borrow().contact == *contact).map(|(kind, _)| kind).collect()
    }

    pub fn is_loading(&self) -> bool {
        !self.kinds_that_are(&Contact::Loading).is_empty()
    }

    pub fn forbidden(&self) -> Vec<Kind> {
        self.kinds_that_are(&Contact::Forbidden)
    }

    /// Those that are shown for one namespace, since others may not be listed.
    pub fn narrowed(&self) -> Vec<Kind> {
        self.kinds_that_are(&Contact::Narrowed)
    }

    /// Why the cluster does not answer.
    pub fn lost(&self) -> Option<String> {
        self.kinds.iter().find_map(|shelf| match &shelf.borrow().contact {
            Contact::Lost(cause) => Some(cause.clone()),
            _ => None,
        })
    }

    /// The troubled ones first.
    pub fn cards(&self) -> Vec<Arc<Card>> {
        let mut cards = Vec::new();
        self.kinds.iter().for_each(|shelf| cards.extend(shelf.borrow().cards.values().cloned()));
        cards.sort_by(|a, b| {
            (a.standing, !a.is_rolled_back, &a.address).cmp(&(b.standing, !b.is_rolled_back, &b.address))
        });
        cards
    }
}
