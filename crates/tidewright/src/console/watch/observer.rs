//! Keeps the status of one owner current while a page shows it. A member is read again only after it has changed.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{Event, Pod, Secret};
use tidewright_cluster::preview::stored;
use tidewright_cluster::{ApiError, Cluster, release_record_name};
use tidewright_engine::{Inventory, ObjectKey, Seen};
use tidewright_owner::{OwnerView, Snapshot};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::happenings::{self, Happening};
use super::wires::{Task, Trips, Wire, Wires};
use crate::console::route::Address;
use crate::owner::status::{Health, Sightings, Status};
use crate::owner::{earlier, links};

const BETWEEN_LOOKS: Duration = Duration::from_millis(300);
/// From the request for a page to that for its stream.
const ONE_VISIT: Duration = Duration::from_secs(3);
const READ_AT_A_GLANCE: usize = 200;
const AFTER_A_FAILURE: Duration = Duration::from_secs(10);
/// With members of one kind in more namespaces, one watch covers them all.
const NAMESPACES_PER_KIND: usize = 8;

pub struct Picture {
    pub status: Status,
    pub inventory: Rc<Inventory>,
    pub happenings: Vec<Happening>,
    /// The members have not been read yet, and are shown as the owner has recorded them.
    pub is_as_recorded: bool,
    /// Kinds that may not be watched.
    pub unwatched: String,
    /// The resource version of each member.
    pub versions: HashMap<ObjectKey, String>,
}

#[derive(Clone)]
pub enum Sight {
    Loading,
    Gone,
    Unreadable(ApiError),
    Seen(Rc<Picture>),
}

pub struct Observer {
    sight: watch::Receiver<Sight>,
    news: watch::Sender<()>,
    /// With the digest of what it was made from.
    wanted: RefCell<Option<(String, Rc<Snapshot>)>>,
    started: Instant,
    _task: Task,
}

impl Observer {
    pub fn start(cluster: &Arc<Cluster>, address: &Address) -> Self {
        let ((sender, sight), news) = (watch::channel(Sight::Loading), watch::Sender::new(()));
        let (cluster, address, wires) = (cluster.clone(), address.clone(), Wires::new(&cluster.client));
        let lookout =
            Lookout { cluster, address, wires, sight: sender, news: news.clone(), known: None, seen: Sightings::new() };
        Self {
            sight,
            news,
            wanted: RefCell::default(),
            started: Instant::now(),
            _task: Task::spawn(Box::pin(lookout.run())),
        }
    }

    pub fn sight(&self) -> Sight {
        self.sight.borrow().clone()
    }

    pub fn news(&self) -> watch::Receiver<()> {
        self.news.subscribe()
    }

    /// What it may not watch is read again by a new one, and rights may have been granted.
    pub fn is_spent(&self) -> bool {
        let is_blind = match self.sight() {
            Sight::Seen(picture) => !picture.unwatched.is_empty(),
            sight => !matches!(sight, Sight::Loading),
        };
        is_blind && self.started.elapsed() > ONE_VISIT
    }

    /// A small owner is read so soon that its record would only flash by.
    pub fn is_loading(&self) -> bool {
        match self.sight() {
            Sight::Seen(picture) => picture.is_as_recorded && picture.inventory.len() <= READ_AT_A_GLANCE,
            sight => matches!(sight, Sight::Loading),
        }
    }

    pub fn linger(self: &Rc<Self>, time: Duration) {
        let held = self.clone();
        tokio::task::spawn_local(async move {
            sleep(time).await;
            drop(held);
        });
    }

    /// The current revision. Its mask also knows the values of its Secrets.
    pub async fn wanted(&self, cluster: &Cluster, owner: &OwnerView) -> anyhow::Result<Rc<Snapshot>> {
        let stamp = format!("{:?}", owner.course.history.last().map(|last| (last.revision, &last.content)));
        if let Some((_, snapshot)) = self.wanted.borrow().as_ref().filter(|(known, _)| *known == stamp) {
            return Ok(snapshot.clone());
        }
        let mut snapshot = earlier::snapshot(cluster, owner, None).await?;
        snapshot.mask = stored::mask_of(&snapshot.manifests, &snapshot.mask);
        Ok(self.wanted.borrow_mut().insert((stamp, Rc::new(snapshot))).1.clone())
    }
}

struct Known {
    owner: OwnerView,
    inventory: Rc<Inventory>,
    warning: Option<String>,
}

struct Lookout {
    cluster: Arc<Cluster>,
    address: Address,
    wires: Wires,
    sight: watch::Sender<Sight>,
    news: watch::Sender<()>,
    known: Option<Known>,
    seen: Sightings,
}

impl Lookout {
    fn show(&self, sight: Sight) {
        self.sight.send_replace(sight);
        self.news.send_replace(());
    }

    fn picture(&self) -> Option<Rc<Picture>> {
        if let Sight::Seen(picture) = &*self.sight.borrow() { Some(picture.clone()) } else { None }
    }

    /// The watch on the object that holds the owner, and that object.
    fn head(&self) -> (Wire, ObjectKey) {
        let Address { kind, namespace, name } = &self.address;
        let secrets = Wire::on::<Secret>(Some(namespace));
        let (wire, name) = match kind.resource() {
            Some(resource) => (Wire { resource: resource.into(), ..secrets }, name.clone()),
            None => (secrets, release_record_name(name)),
        };
        (wire.clone().named(&name), wire.resource.key(Some(namespace), &name))
    }

    async fn run(mut self) {
        self.wires.arm([self.head().0].into()).await;
        let everything = || Trips { has_gap: true, ..Trips::default() };
        let mut trips = everything();
        loop {
            trips = match self.look(trips).await {
                Ok(true) => Trips::default(),
                Ok(false) => self.news_that_matter().await,
                Err(error) if error.is_forbidden() => {
                    self.show(Sight::Unreadable(error));
                    return;
                }
                Err(error) => {
                    // The last picture stays, under the notice that the cluster is lost.
                    if self.picture().is_none() {
                        self.show(Sight::Unreadable(error));
                    }
                    let _ = timeout(AFTER_A_FAILURE, self.wires.tripped()).await;
                    everything()
                }
            };
        }
    }

    async fn news_that_matter(&self) -> Trips {
        sleep(BETWEEN_LOOKS).await;
        let picture = self.picture();
        let suspects = Vec::from_iter(picture.iter().flat_map(|picture| unready(&picture.status)));
        let matters = |key: &ObjectKey| {
            let Some(Picture { status, inventory, .. }) = picture.as_deref() else { return true };
            // Pods and events are named after what they belong to.
            let is_trace = (key.is("", "Pod") || key.is("", "Event"))
                && (key.name.starts_with(&self.address.name)
                    || suspects.iter().any(|it| key.name.starts_with(&*it.name)));
            let is_link = status.sources.iter().chain(&status.dependencies).any(|link| link.object == *key);
            is_trace || is_link || key.name == self.head().1.name || inventory.get(key).is_some()
        };
        loop {
            let trips = self.wires.tripped().await;
            if trips.has_gap || trips.keys.iter().any(matters) {
                return trips;
            }
        }
    }

    /// Returns whether to look again at once, since a watch has only just started.
    async fn look(&mut self, trips: Trips) -> Result<bool, ApiError> {
        if trips.has_gap || trips.keys.contains(&self.head().1) {
            self.read_owner().await?;
        }
        let Some(Known { owner, inventory, warning }) = &self.known else {
            self.show(Sight::Gone);
            return Ok(false);
        };
        let (cluster, earlier) = (&self.cluster, self.picture());
        if earlier.is_none() {
            let status = Status::as_recorded(owner.clone(), inventory, warning.clone());
            let (happenings, unwatched, versions) = Default::default();
            let picture =
                Picture { status, inventory: inventory.clone(), is_as_recorded: true, happenings, unwatched, versions };
            self.show(Sight::Seen(picture.into()));
        }
        let mut wires = member_wires(cluster, owner, inventory).await;
        wires.extend([self.head().0].into_iter().chain(happenings::wire(owner)));
        let mut with_earlier = wires.clone();
        if let Some(earlier) = &earlier {
            with_earlier.extend(status_wires(cluster, &earlier.status).await);
        }
        self.wires.arm(with_earlier).await;

        self.seen.retain(|key, _| !trips.has_gap && !trips.keys.contains(key) && inventory.get(key).is_some());
        let unread = inventory.iter().filter(|entry| !self.seen.contains_key(&entry.key)).cloned().collect();
        self.seen.extend(Status::look_at(cluster, owner, &unread).await);
        let status = Status::of_seen(cluster, owner.clone(), (inventory, warning.clone()), &self.seen);
        let (status, happenings) = tokio::join!(Box::pin(status), happenings::of(&cluster.client, owner));
        wires.extend(status_wires(cluster, &status).await);
        let is_early = self.wires.arm(wires).await;

        let version = |seen: &Result<Seen, String>| match seen {
            Ok(Seen::Present(live)) => live.resource_version.to_string(),
            _ => String::new(),
        };
        let versions = self.seen.iter().map(|(key, seen)| (key.clone(), version(seen))).collect();
        let (inventory, unwatched) = (inventory.clone(), self.wires.forbidden().join(", "));
        self.show(Sight::Seen(
            Picture { status, inventory, happenings, is_as_recorded: false, unwatched, versions }.into(),
        ));
        self.seen.retain(|_, seen| seen.is_ok());
        Ok(is_early)
    }

    async fn read_owner(&mut self) -> Result<(), ApiError> {
        let Address { kind, namespace, name } = &self.address;
        let Some(owner) = OwnerView::read(&self.cluster, namespace, *kind, name).await? else {
            (self.known, self.seen) = Default::default();
            return Ok(());
        };
        // Other rules of readiness give other verdicts on the same objects.
        if self.known.as_ref().is_some_and(|known| !known.owner.judges_like(&owner)) {
            self.seen.clear();
        }
        let (inventory, warning) = Status::inventory_of(&self.cluster, &owner).await;
        self.known = Some(Known { owner, inventory: inventory.into(), warning });
        Ok(())
    }
}

fn unready(status: &Status) -> impl Iterator<Item = &ObjectKey> {
    status.members().filter(|it| matches!(it.health, Health::Progressing | Health::Failed)).map(|it| &it.object)
}

async fn member_wires(cluster: &Cluster, owner: &OwnerView, inventory: &Inventory) -> HashSet<Wire> {
    let (mut kinds, mut wires) = (HashMap::<_, HashSet<_>>::new(), HashSet::new());
    for entry in inventory.iter().filter(|_| owner.is_here()) {
        kinds.entry((entry.key.group_kind(), &entry.version)).or_default().insert(entry.key.namespace.clone());
    }
    for ((kind, version), namespaces) in kinds {
        let Ok(Some(resource)) = cluster.discovery.resolve_any(&kind, version).await else { continue };
        let namespaces = if namespaces.len() > NAMESPACES_PER_KIND { [None].into() } else { namespaces };
        wires.extend(namespaces.into_iter().map(|namespace| Wire {
            resource: resource.clone(),
            namespace,
            query: String::new(),
        }));
    }
    wires
}

/// For the source, the dependencies, and what a diagnosis rests on.
async fn status_wires(cluster: &Cluster, status: &Status) -> HashSet<Wire> {
    let (owner, mut wires) = (&status.owner, HashSet::new());
    for key in status.sources.iter().chain(&status.dependencies).map(|link| &link.object) {
        if let Ok(Some(resource)) = links::resource_of(cluster, key).await {
            wires.insert(Wire { resource, namespace: key.namespace.clone(), query: String::new() }.named(&key.name));
        }
    }
    let namespaces = std::collections::BTreeSet::from_iter(unready(status).filter_map(|key| key.namespace.as_deref()));
    for namespace in namespaces.into_iter().filter(|_| owner.is_here()).take(NAMESPACES_PER_KIND).map(Some) {
        wires.extend([
            Wire::on::<Pod>(namespace),
            Wire::on::<Event>(namespace).selecting("fieldSelector", "type=Warning"),
        ]);
    }
    if owner.kind.resource().is_none() && !status.blocking.is_empty() {
        wires.insert(Wire::on::<Lease>(owner.name.namespace.as_deref()).named(&release_record_name(&owner.name.name)));
    }
    wires
}
