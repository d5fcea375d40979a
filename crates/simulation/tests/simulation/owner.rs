//! The part of a controller around the real `Delivery`: it renders, chooses the goal, and stores the inventory.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Cluster, Delivery, Ledger, Report, Target};
use tidewright_engine::{Action, Desired, Goal, Inventory, Manifest, Marks, Next, ObjectKey, OwnerLink, Settings};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::api::{Key, Kind, Request};
use crate::manifests::{HOME, Item};
use crate::world::Shared;

const RETRY: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Revision {
    pub number: u32,
    /// Each with the number of the revision in which it last changed.
    pub items: Vec<(Item, u32)>,
}

impl Revision {
    pub fn find(&self, key: Key) -> Option<&(Item, u32)> {
        self.items.iter().find(|(item, _)| item.key == key)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Wish {
    /// The owner does not exist.
    #[default]
    Nothing,
    Deliver(Arc<Revision>),
    /// Only as what a pass is about.
    Hold(Arc<Revision>),
    Remove {
        keep_all: bool,
    },
}

/// What outlives a crash, and what the world can see of the owner.
#[derive(Default)]
pub struct Owner {
    pub wish: Wish,
    pub stored: Inventory,
    pub recheck: bool,
    pub wake: Arc<Notify>,
    /// How the last pass for the present wish ended, and how long the log was when it began.
    pub standing: Option<(Result<Next, String>, usize)>,
    pub is_busy: bool,
}

pub fn is_deployer(owner: usize) -> bool {
    owner % 2 == 1
}

/// One of the deployers prunes as soon as its last wave is applied.
pub fn awaits_last_wave(owner: usize) -> bool {
    owner != 1
}

pub fn key_of(owner: usize) -> Key {
    let name = ["owner-0", "owner-1", "owner-2", "owner-3"][owner];
    if is_deployer(owner) { Key::new(Kind::Deployer, "", name) } else { Key::new(Kind::Component, HOME, name) }
}

pub fn marks_of(owner: usize) -> Marks {
    match is_deployer(owner) {
        true => Marks::apply_set(Kind::Deployer.group(), "Deployer", None, key_of(owner).name),
        // The first object of every world is `kube-system`.
        false => Marks::owner_id(format!("uid-1/{HOME}/{}", key_of(owner).name)),
    }
}

fn settings_of(owner: usize, uid: &Value) -> Settings {
    let reference = json!({"apiVersion": Kind::Deployer.api_version("v1alpha1"), "kind": "Deployer", "name": key_of(owner).name, "uid": uid});
    let link = is_deployer(owner).then_some(OwnerLink { reference, namespace: None, anchor: None });
    Settings {
        await_last_wave: awaits_last_wave(owner),
        foreground: owner == 3,
        allow_empty: true,
        reapply_interval: Duration::from_secs(100_000),
        ..Settings::new(Marks { link, ..marks_of(owner) }, HOME)
    }
}

thread_local! {
    pub static EPOCH: Cell<Option<Instant>> = const { Cell::new(None) };
}

fn clock() -> Timestamp {
    Timestamp::UNIX_EPOCH + Duration::from_secs(1_900_000_000) + EPOCH.get().unwrap().elapsed()
}

struct Status {
    world: Shared,
    owner: usize,
}

impl Ledger for Status {
    async fn store(&mut self, inventory: &Inventory) -> Result<(), ApiError> {
        let request = Request {
            method: "STORE".into(),
            path: String::new(),
            content_type: String::new(),
            metadata_only: false,
            body: Vec::new(),
        };
        let reply = self.world.lock().network.call(Some(self.owner), request, Some(inventory.clone()));
        match timeout(Duration::from_secs(65), reply).await {
            Ok(Ok((200, _))) => Ok(()),
            _ => Err(ApiError::other("the status could not be written")),
        }
    }

    fn member_changed(&mut self, _: &ObjectKey, _: &str, _: Option<&str>, _: Action) {}

    fn warned(&mut self, _: &str) {}
}

type Rendered = (Arc<Revision>, Arc<Desired>);

/// What a crash loses.
struct Controller {
    status: Status,
    target: Target,
    settings: Settings,
    delivery: Delivery,
    rendered: Option<Rendered>,
    admitted: Option<Rendered>,
    is_removing: bool,
}

pub async fn run(world: Shared, cluster: Arc<Cluster>, owner: usize) {
    let wake = world.lock().owners[owner].wake.clone();
    let mut slot = None;
    loop {
        let exists = world.lock().store.objects.get(&key_of(owner)).cloned();
        let Some(object) = exists else {
            slot = None;
            wake.notified().await;
            continue;
        };
        let settings = settings_of(owner, &object["metadata"]["uid"]);
        let controller = slot.get_or_insert_with(|| {
            let wake = wake.clone();
            Controller {
                status: Status { world: world.clone(), owner },
                target: Target::new(&cluster, Some(HOME)).as_service_account(HOME, key_of(owner).name),
                settings,
                delivery: Delivery::with_clock(Inventory::default(), clock, move || wake.notify_one()),
                rendered: None,
                admitted: None,
                is_removing: false,
            }
        });
        world.lock().owners[owner].is_busy = true;
        let again = controller.reconcile().await.unwrap_or(Some(Duration::from_secs(1)));
        let is_gone = {
            let mut world = world.lock();
            world.owners[owner].is_busy = false;
            world.network.activity.notify_one();
            matches!(world.owners[owner].wish, Wish::Nothing)
        };
        if is_gone {
            slot = None;
        }
        match again {
            Some(delay) => drop(timeout(delay.max(Duration::from_millis(1)), wake.notified()).await),
            None => wake.notified().await,
        }
    }
}

impl Controller {
    async fn reconcile(&mut self) -> Result<Option<Duration>, ApiError> {
        let (world, owner) = (self.status.world.clone(), self.status.owner);
        let (wish, began) = {
            let mut world = world.lock();
            let state = &mut world.owners[owner];
            if state.stored != *self.delivery.stored() {
                self.delivery.resync(state.stored.clone());
            }
            if std::mem::take(&mut state.recheck) {
                self.delivery.request_check();
            }
            (state.wish.clone(), world.store.log.len())
        };
        let (next, again) = match &wish {
            Wish::Deliver(revision) => self.deliver(revision).await?,
            Wish::Remove { keep_all } => {
                if !std::mem::replace(&mut self.is_removing, true) {
                    self.delivery.start_afresh();
                }
                let settings = self.settings.clone();
                let report = self
                    .pass(wish.clone(), Goal::Remove { settings: &settings, last: None, keep_all: *keep_all })
                    .await?;
                (Ok(report.next), report.wake_after)
            }
            Wish::Nothing | Wish::Hold(_) => unreachable!(),
        };
        let mut world = world.lock();
        match (&wish, &world.owners[owner].wish) {
            (Wish::Remove { .. }, _) if next == Ok(Next::Settled) => world.let_go(owner),
            (Wish::Deliver(then), Wish::Deliver(now)) if then.number != now.number => {}
            (Wish::Deliver(_), Wish::Remove { .. }) => {}
            _ => world.owners[owner].standing = Some((next, began)),
        }
        Ok(again)
    }

    async fn deliver(
        &mut self,
        revision: &Arc<Revision>,
    ) -> Result<(Result<Next, String>, Option<Duration>), ApiError> {
        let (next, mut again) = match self.render(revision).await {
            Ok(desired) => {
                let report = self.pass(Wish::Deliver(revision.clone()), Goal::Deliver(&desired)).await?;
                if !matches!(report.next, Next::Refused(_)) {
                    self.admitted = Some((revision.clone(), desired));
                    return Ok((Ok(report.next), report.wake_after));
                }
                (Ok(report.next), report.wake_after)
            }
            Err(cause) => (Err(cause), Some(RETRY)),
        };
        if let Some((revision, desired)) = self.admitted.clone() {
            let held = self.pass(Wish::Hold(revision), Goal::Hold(&desired)).await?;
            again = again.into_iter().chain(held.wake_after).min();
        }
        Ok((next, again))
    }

    async fn render(&mut self, revision: &Arc<Revision>) -> Result<Arc<Desired>, String> {
        if let Some((_, desired)) = self.rendered.as_ref().filter(|(known, _)| known.number == revision.number) {
            return Ok(desired.clone());
        }
        let manifest =
            |(item, stamp): &(Item, u32)| Manifest { origin: "app.yaml".into(), body: item.manifest(*stamp) };
        let manifests: Vec<_> = revision.items.iter().map(manifest).collect();
        let scopes = self.target.cluster.scopes(&manifests).await.map_err(|error| error.message)?;
        let settings = Settings { revision_digest: revision.number.to_string(), ..self.settings.clone() };
        let desired = Arc::new(Desired::new(manifests, settings, &scopes).map_err(|error| error.to_string())?);
        self.rendered = Some((revision.clone(), desired.clone()));
        self.delivery.start_afresh();
        Ok(desired)
    }

    async fn pass(&mut self, about: Wish, goal: Goal<'_>) -> Result<Report, ApiError> {
        self.status.world.lock().begin_pass(self.status.owner, about);
        let report = self.delivery.pass(&self.target, goal, &mut self.status).await?;
        if self.delivery.inventory().is_worth_storing(self.delivery.stored()) {
            self.status.store(self.delivery.inventory()).await?;
            self.delivery.mark_stored();
        }
        if !matches!(report.next, Next::Refused(_)) {
            self.status.world.lock().checker.revision_is_taken(self.status.owner);
        }
        Ok(report)
    }
}
