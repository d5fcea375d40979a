//! An owner as the real driver sees it: a wish, a renderer, and a head in the world.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tidewright_api::Course;
use tidewright_cluster::{ApiError, Client, Cluster, Listener, Target};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Action, Desired, Goal, Inventory, Manifest, Marks, Next, ObjectKey, OwnerLink, Settings};
use tidewright_owner::{
    self as driven, Blobs, Driver, Head, HeadStore, Listing, Moment, News, Rollouts, Room, Snapshot, StoreError, Terms,
};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::api::{Key, Kind, Request};
use crate::blobs::NAMESPACE;
use crate::governance::Governance;
use crate::guards::Guard;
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
    pub head: Head,
    /// Rises with each write of the head.
    pub version: u64,
    /// What the head and its blob add up to.
    pub stored: Inventory,
    pub governance: Governance,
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

/// The heads of the others have room for two entries, and beside a blob for two changes. They also store their renders.
pub fn is_roomy(owner: usize) -> bool {
    owner < 2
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

/// The owner's head for the length of one wake.
struct Status {
    world: Shared,
    owner: usize,
    blobs: Blobs,
    draft: Head,
    version: String,
    terms: Terms,
    settings: Settings,
}

impl HeadStore for Status {
    fn head(&self) -> Head {
        self.draft.clone()
    }

    fn version(&self) -> Option<&str> {
        Some(&self.version)
    }

    fn draft_revision(&mut self, revision: &driven::Revision) {
        (self.draft.revision, self.draft.render) = (revision.id.clone(), revision.render.clone());
    }

    fn draft_course(&mut self, course: &Course) {
        self.draft.course.clone_from(course);
    }

    fn terms(&self) -> Terms {
        self.terms.clone()
    }

    fn settings(&self) -> Settings {
        self.settings.clone()
    }

    fn approver(&self, plan: &str) -> Option<String> {
        let world = self.world.lock();
        let is_approved = world.owners[self.owner].governance.approved_plans.contains(plan);
        (is_approved || world.without == Some(Guard::Approval)).then(|| "someone".to_owned())
    }

    async fn commit(&mut self, listing: Listing, _: &Inventory, _: Moment) -> Result<(), ApiError> {
        let request = Request { method: "STORE".into(), ..Request::default() };
        let head = Head { listing, ..self.draft.clone() };
        let reply = self.world.lock().network.call(Some(self.owner), request, Some(head.clone()));
        let Ok(Ok((200, _))) = timeout(Duration::from_secs(65), reply).await else {
            return Err(ApiError::other("the status could not be written"));
        };
        (self.draft, self.version) = (head, self.world.lock().owners[self.owner].version.to_string());
        Ok(())
    }

    async fn confirm_deletion(&mut self) -> Result<bool, ApiError> {
        let owner = &self.world.lock().owners[self.owner];
        Ok(matches!(owner.wish, Wish::Remove { .. }) && owner.version.to_string() == self.version)
    }

    fn blobs(&self) -> Blobs {
        self.blobs.clone()
    }

    fn room(&self) -> Room {
        let room = Room { unannounced: 6, ..Room::default() };
        if is_roomy(self.owner) { room } else { Room { bytes: 1200, changes: 2, ..room } }
    }

    fn listener(&mut self) -> &mut dyn Listener {
        self
    }
}

impl Listener for Status {
    fn wants_causes(&self) -> bool {
        false
    }

    fn pass_begins(&mut self, goal: Goal) {
        let mut world = self.world.lock();
        let revision = |desired: &Desired| world.revision(&desired.settings.revision_digest);
        let about = match goal {
            Goal::Deliver(desired) => Wish::Deliver(revision(desired)),
            Goal::Hold(desired) => Wish::Hold(revision(desired)),
            Goal::Remove { keep_all, .. } => Wish::Remove { keep_all },
        };
        let settings = goal.settings();
        world.begin_pass(self.owner, about, settings.revision_digest.contains('<').then_some(settings.spares_data));
    }

    fn member_changed(&mut self, _: &ObjectKey, _: &str, _: Option<&str>, _: Action) {}

    fn warned(&mut self, _: &str) {}
}

pub fn blobs_of(owner: usize, client: Client) -> Blobs {
    let (namespace, name) = (NAMESPACE.to_owned(), key_of(owner).name.to_owned());
    Blobs { client, namespace, kind: driven::Kind::Component, owner: name.clone(), uid: name }
}

/// What a crash loses.
struct Controller {
    target: Target,
    settings: Settings,
    driver: Driver,
    rendered: Option<Arc<driven::Revision>>,
}

pub async fn run(world: Shared, cluster: Arc<Cluster>, rollouts: Arc<Rollouts>, owner: usize) {
    let wake = world.lock().owners[owner].wake.clone();
    let mut slot = None;
    loop {
        let exists = world.lock().store.objects.get(&key_of(owner)).cloned();
        let Some(object) = exists else {
            slot = None;
            wake.notified().await;
            continue;
        };
        let controller = slot.get_or_insert_with(|| {
            let wake = wake.clone();
            Controller {
                target: Target::new(&cluster, Some(HOME)).as_service_account(HOME, key_of(owner).name),
                settings: settings_of(owner, &object["metadata"]["uid"]),
                driver: Driver::new(clock, &rollouts, move || wake.notify_one()),
                rendered: None,
            }
        });
        let mut status = {
            let state = &mut world.lock().owners[owner];
            state.is_busy = true;
            let (draft, version) = (state.head.clone(), state.version.to_string());
            let (blobs, terms) = (blobs_of(owner, cluster.client.clone()), state.governance.terms());
            Status { world: world.clone(), owner, blobs, draft, version, terms, settings: controller.settings.clone() }
        };
        let again = controller.reconcile(&mut status).await.unwrap_or(Some(Duration::from_secs(1)));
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
    async fn reconcile(&mut self, status: &mut Status) -> Result<Option<Duration>, StoreError> {
        let (world, owner) = (status.world.clone(), status.owner);
        self.driver.open(status).await?;
        let (wish, began) = {
            let mut world = world.lock();
            if std::mem::take(&mut world.owners[owner].recheck) {
                self.driver.request_check();
            }
            (world.owners[owner].wish.clone(), world.store.log.len())
        };
        let offered = match &wish {
            Wish::Deliver(revision) => {
                status.terms.offered_inputs = Some(revision.number.to_string());
                match driven::history::rejects(self.driver.course(), &revision.number.to_string()) {
                    true => Err(String::new()),
                    false => self.offer(revision, status).await,
                }
            }
            _ => Err(String::new()),
        };
        let asked = match (&wish, &offered) {
            (Wish::Remove { keep_all }, _) => {
                driven::Wish::Remove { settings: &self.settings, last: None, keep_all: *keep_all }
            }
            (_, Ok(revision)) => driven::Wish::Deliver(revision),
            (_, Err(_)) => driven::Wish::Hold,
        };
        let Head { revision: id, render, .. } = status.head();
        let recall = async {
            let stored = render.as_ref().map(|_| world.lock().revision(&id.digest))?;
            let mut recalled = rendered(&self.target, &self.settings, &stored, id).await.ok()?;
            recalled.render = render;
            Some(Arc::new(recalled))
        };
        let stepped = self.driver.step(&self.target, asked, status, recall).await?;
        let is_held =
            status.terms.offered_inputs.as_ref().is_some_and(|it| driven::history::rejects(self.driver.course(), it));
        let retry = (offered.is_err() && !is_held).then_some(RETRY);
        let again = stepped.reports().filter_map(|report| report.wake_after).chain(retry).min();
        let next = stepped.report.or(stepped.rollback.filter(|_| is_held)).map(|report| report.next);
        let next = next.ok_or_else(|| offered.err().unwrap_or_default());
        if matches!((&wish, &next), (Wish::Remove { .. }, Ok(Next::Settled))) {
            let had_render = status.draft.render.take().is_some();
            self.driver.vacate(status, had_render).await?;
            world.lock().let_go(owner);
            return Ok(None);
        }
        let pause = self.driver.publish(status, News::None, 0).await?;

        let mut world = world.lock();
        if world.owners[owner].governance.request.take_if(|it| status.terms.request.as_ref() == Some(it)).is_some() {
            world.owners[owner].wake.notify_one();
        }
        if matches!(next, Ok(Next::Settled | Next::Wait(_))) {
            world.checker.revision_is_taken(owner);
        }
        match (&wish, &world.owners[owner].wish) {
            (Wish::Deliver(then), Wish::Deliver(now)) if then.number != now.number => {}
            (Wish::Deliver(_), Wish::Remove { .. }) => {}
            // As in a real status, nothing shows before it is written.
            _ => world.owners[owner].standing = pause.is_none().then_some((next, began)),
        }
        Ok(again.into_iter().chain(pause).min())
    }

    async fn offer(&mut self, revision: &Revision, status: &Status) -> Result<Arc<driven::Revision>, String> {
        let digest = revision.number.to_string();
        if let Some(known) = self
            .rendered
            .as_ref()
            .filter(|known| known.id.digest == digest && known.id.may_follow(&status.draft.revision))
        {
            return Ok(known.clone());
        }
        let id = status.draft.revision.followed_by(&digest, false);
        let mut offered = rendered(&self.target, &self.settings, revision, id).await?;
        if offered.id == status.draft.revision {
            offered.render.clone_from(&status.draft.render);
        } else if let Some(plan) = status.draft.course.pending_plan.as_ref().filter(|plan| plan.inputs == digest) {
            offered.render.clone_from(&plan.stored_render);
        } else if !is_roomy(status.owner) {
            let stored = self.driver.store_render(status.blobs(), digest.as_bytes()).await;
            offered.render = Some(stored.map_err(|error| error.to_string())?);
        }
        Ok(self.rendered.insert(Arc::new(offered)).clone())
    }
}

async fn rendered(
    target: &Target,
    settings: &Settings,
    revision: &Revision,
    id: RevisionId,
) -> Result<driven::Revision, String> {
    let manifest = |(item, stamp): &(Item, u32)| Manifest { origin: "app.yaml".into(), body: item.manifest(*stamp) };
    let manifests: Vec<_> = revision.items.iter().map(manifest).collect();
    let scopes = target.cluster.scopes(&manifests).await.map_err(|error| error.message)?;
    let settings = Settings { revision_digest: id.digest.clone(), ..settings.clone() };
    let mut sealed =
        Snapshot::new(manifests, Default::default()).seal(id, settings, &scopes).map_err(|it| it.to_string())?;
    sealed.origin.inputs = revision.number.to_string();
    Ok(sealed)
}
