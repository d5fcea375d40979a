//! What all pages share.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use tidewright_cluster::Cluster;

use super::jobs::Jobs;
use super::route::Address;
use super::watch::{Fleet, Observer, Reach};
use crate::connection::Connection;

pub struct Setting {
    pub is_read_only: bool,
    /// Without it, all namespaces are shown if they may be listed.
    pub is_one_namespace: bool,
    pub context: String,
    pub user: String,
    /// Those that lead a command to the same cluster, as the same user.
    pub flags: Vec<String>,
}

pub struct Console {
    pub(super) cluster: Arc<Cluster>,
    pub(super) setting: Setting,
    pub(super) fleet: Rc<Fleet>,
    pub(super) jobs: Jobs,
    observers: RefCell<HashMap<Address, Weak<Observer>>>,
}

impl Console {
    /// Must be called in a `LocalSet`.
    pub fn start(Connection { cluster, namespace }: Connection, setting: Setting) -> Rc<Self> {
        let fleet = Fleet::start(&cluster, Reach { namespace, is_only: setting.is_one_namespace });
        Rc::new(Self { cluster, setting, fleet, jobs: Jobs::default(), observers: RefCell::default() })
    }

    pub(super) fn observer(&self, address: &Address) -> Rc<Observer> {
        let mut all = self.observers.borrow_mut();
        all.retain(|_, observer| observer.strong_count() > 0);
        let known = all.get(address).and_then(Weak::upgrade).filter(|observer| !observer.is_spent());
        let observer = known.unwrap_or_else(|| Rc::new(Observer::start(&self.cluster, address)));
        all.insert(address.clone(), Rc::downgrade(&observer));
        observer
    }

    /// As it would be typed in a shell.
    pub(super) fn command(&self, verb: &str, address: &Address, arguments: &[&str]) -> String {
        let (reference, namespace) = (address.reference(), ["-n", address.namespace.as_str()]);
        let words = ["tidewright", verb, &reference].into_iter().chain(arguments.iter().copied());
        let words = words.chain(namespace.into_iter().filter(|_| !address.namespace.is_empty()));
        shlex::try_join(words.chain(self.setting.flags.iter().map(String::as_str))).unwrap_or_default()
    }

    /// Waits for the actions that are under way, so that none leaves a lock behind.
    pub async fn wind_up(&self) {
        self.jobs.running.closed().await;
    }
}
