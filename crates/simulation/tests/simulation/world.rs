//! The cluster, the owners and the network between them, and what each single move does to them.

use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tidewright_engine::Inventory;
use tidewright_owner::Head;

use crate::api::{Chore, Key, Kind, Reply, Store, Writer, finalizers};
use crate::blobs::Secrets;
use crate::checker::{Checker, OWNER_LABEL, Offence, PART_OF_LABEL, Verdict, Violation, ensure};
use crate::guards::Guard;
use crate::history::{Fault, Meddling, OWNERS};
use crate::manifests::{HOME, Item, fit_containers, payload_mut, with_value};
use crate::network::{Call, Network};
use crate::owner::{Owner, Revision, Wish, key_of, marks_of};

pub const FINALIZER: &str = "stranger.example.com/hold";

pub type Shared = Arc<Mutex<World>>;

#[derive(Default)]
pub struct Weather {
    /// Good requests to go, then bad ones, and what happens to those.
    pub failing: Option<(u32, u32, Fault)>,
    /// Writes to a crash, and crashes to go.
    pub crashing: Option<(u32, u32)>,
    pub watches_frozen: bool,
    pub controllers_stalled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Under an owner's identity, so neither discovery nor watches.
    pub requests: u64,
    /// To members, heads and blobs, whether or not they changed anything.
    pub writes: u64,
    pub crashes: u64,
    pub faults: u64,
    pub rollbacks: u64,
    pub plans: u64,
}

#[derive(Default)]
pub struct World {
    pub store: Store,
    pub secrets: Secrets,
    pub network: Network,
    pub owners: [Owner; OWNERS],
    pub checker: Checker,
    pub weather: Weather,
    pub counts: Counts,
    pub writes_since_start: u32,
    pub without: Option<Guard>,
    pub violation: Option<Violation>,
    pub trace: Option<Vec<String>>,
    revisions: Vec<Arc<Revision>>,
    /// And the length of the log for which they were found.
    chores: (Vec<Chore>, usize),
}

impl World {
    pub fn new(without: Option<Guard>, traced: bool) -> Self {
        let mut world = Self { without, trace: traced.then(Vec::new), ..Self::default() };
        for key in ["kube-system", HOME].map(Key::of_namespace) {
            world.store.create(key, &Value::Null, Writer::named("admin")).unwrap();
        }
        world
    }

    pub fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(line());
        }
    }

    fn judge(&mut self, verdict: Verdict) {
        self.violation = self.violation.take().or(verdict.err());
    }

    pub fn begin_pass(&mut self, owner: usize, about: Wish, going_back: Option<bool>) {
        self.owners[owner].governance.going_back = going_back;
        self.checker.begin_pass(owner, about, going_back == Some(true), &self.store);
    }

    /// `digest` is its number, or ends in that.
    pub fn revision(&self, digest: &str) -> Arc<Revision> {
        self.revisions[digest.rsplit('<').next().unwrap().parse::<usize>().unwrap() - 1].clone()
    }

    pub fn publish(&mut self, owner: usize, mut items: Vec<Item>) {
        let earlier = match &self.owners[owner].wish {
            Wish::Deliver(revision) => revision.clone(),
            Wish::Nothing => {
                let object = json!({"metadata": {"labels": {"applyset.kubernetes.io/id": marks_of(owner).id}}});
                self.store.create(key_of(owner), &object, Writer::named("admin")).unwrap();
                Arc::default()
            }
            Wish::Remove { .. } | Wish::Hold(_) => return,
        };
        fit_containers(&mut items);
        let number = self.revisions.len() as u32 + 1;
        let stamped =
            |item: Item| earlier.find(item.key).filter(|old| old.0 == item).cloned().unwrap_or((item, number));
        let revision = Arc::new(Revision { number, items: items.into_iter().map(stamped).collect() });
        self.revisions.push(revision.clone());
        self.wish(owner, Wish::Deliver(revision));
    }

    pub fn remove(&mut self, owner: usize, keep_all: bool) {
        if matches!(self.owners[owner].wish, Wish::Deliver(_)) {
            self.wish(owner, Wish::Remove { keep_all });
        }
    }

    fn wish(&mut self, owner: usize, wish: Wish) {
        self.owners[owner].wish = wish;
        self.rouse(owner);
    }

    pub fn rouse(&mut self, owner: usize) {
        self.owners[owner].standing = None;
        self.owners[owner].wake.notify_one();
    }

    pub fn recheck(&mut self) {
        for owner in &mut self.owners {
            (owner.recheck, owner.standing) = (true, None);
            owner.wake.notify_one();
        }
    }

    pub fn let_go(&mut self, owner: usize) {
        let verdict = self.checker.judge_departure(owner, &self.owners[owner].stored, &self.store);
        self.judge(verdict);
        self.note(|| format!("  owner {owner} is gone"));
        self.store.remove(key_of(owner));
        let state = &mut self.owners[owner];
        (state.wish, state.head, state.stored, state.governance.request) = Default::default();
    }

    /// It may well be refused, as anyone's request may.
    pub fn meddle(&mut self, key: Key, meddling: Meddling) {
        let store = &mut self.store;
        let mut edit = |manager, edit: &dyn Fn(&mut Value)| drop(store.edit(key, Writer::named(manager), edit));
        match meddling {
            Meddling::Edit(manager) => edit(manager, &|object| payload_mut(key, object)["value"] = json!("edited")),
            Meddling::AddField(manager) => edit(manager, &|object| payload_mut(key, object)["added"] = json!("yes")),
            Meddling::RemoveLabels => edit("stranger", &|object| {
                [OWNER_LABEL, PART_OF_LABEL].iter().for_each(|label| object["metadata"]["labels"][label] = Value::Null);
            }),
            Meddling::Claim => edit("stranger", &|object| {
                object["metadata"]["labels"][OWNER_LABEL] = json!("far-away");
                object["metadata"]["annotations"][OWNER_LABEL] = json!("another-cluster/team/app");
            }),
            Meddling::AddFinalizer => edit("stranger", &|object| {
                object["metadata"]["finalizers"] = finalizers(object).into_iter().chain([FINALIZER]).collect();
            }),
            Meddling::LiftFinalizer(finalizer) => store.lift_finalizer(key, finalizer),
            Meddling::Delete => drop(store.delete(key, &Value::Null)),
            Meddling::Create => {
                let _ = store.delete(key, &Value::Null);
                if store.serves(key.kind) {
                    let _ = store.create(key, &with_value(key, "v1", 9), Writer::named("stranger"));
                }
            }
        }
    }

    /// Makes one of the moves that are possible. False if there is none.
    pub fn make_a_move(&mut self, rng: &mut Rng) -> bool {
        let (store, network) = (&self.store, &mut self.network);
        network.calls.retain(|call| !call.reply_to.is_canceled());
        let mut with_news = Vec::new();
        network.watches.retain_mut(|open| {
            let has_news = open.watch.has_news(store);
            !open.lines.is_closed() && (has_news || store.serves(open.watch.selection.key.kind))
        });
        if !self.weather.watches_frozen {
            with_news.extend((0..network.watches.len()).filter(|at| network.watches[*at].watch.has_news(store)));
        }
        if self.chores.1 != store.log.len() {
            self.chores = (store.chores(), store.log.len());
        }
        let chores = if self.weather.controllers_stalled { &[] } else { &self.chores.0[..] };
        let choices = [network.calls.len(), network.replies.len(), with_news.len(), chores.len()];
        let Some(sort) = rng.choice((0..4).filter(|sort| choices[*sort] > 0).collect::<Vec<_>>()) else { return false };
        let at = rng.usize(..choices[sort]);
        match sort {
            0 => self.answer(at, rng),
            1 => {
                let (reply_to, response) = network.replies.remove(at);
                let _ = reply_to.send(response);
            }
            2 => {
                let open = &mut network.watches[with_news[at]];
                let _ = open.lines.unbounded_send(open.watch.next_event(store).into());
            }
            _ => {
                let chore = chores[at];
                self.note(|| format!("  {chore:?}"));
                self.store.do_chore(chore);
            }
        }
        true
    }

    fn next_fault(&mut self) -> Option<Fault> {
        match self.weather.failing.as_mut()? {
            (0, 0, _) => None,
            (0, count, fault) => {
                *count -= 1;
                self.counts.faults += 1;
                Some(*fault)
            }
            (good, _, _) => {
                *good -= 1;
                None
            }
        }
    }

    /// Calls that cannot be told apart share their fate, since their order among each other is not repeatable.
    fn answer(&mut self, at: usize, rng: &mut Rng) {
        let (owner, request) = (self.network.calls[at].owner, self.network.calls[at].request.clone());
        let calls: Vec<_> =
            self.network.calls.extract_if(.., |call| call.owner == owner && call.request == request).collect();
        let (fault, is_slow) = (self.next_fault(), calls.len() == 1 && rng.u8(..4) == 0);
        for mut call in calls {
            if let Some(fault) = fault {
                self.note(|| format!("  {fault:?}: {} {}", request.method, request.path));
            }
            let reply = match fault {
                Some(Fault::RequestLost) => continue,
                Some(Fault::Refused) => Reply::Json(500, "etcd timed out".to_owned()),
                Some(Fault::Throttled) => Reply::Json(429, "too many requests".to_owned()),
                Some(Fault::Unavailable) => Reply::Json(503, "service unavailable".to_owned()),
                _ => self.serve(&mut call),
            };
            let response = self.network.respond(reply);
            match fault {
                Some(Fault::ReplyLost) => {}
                Some(Fault::ReplyNeverComes) => self.network.left_hanging.push(call.reply_to),
                _ if is_slow => self.network.replies.push((call.reply_to, response)),
                _ => drop(call.reply_to.send(response)),
            }
        }
    }

    pub fn serve(&mut self, call: &mut Call) -> Reply {
        let Call { owner, request, head, .. } = call;
        self.counts.requests += u64::from(owner.is_some());
        self.counts.writes += u64::from(request.is_write());
        self.writes_since_start += u32::from(request.is_write());
        if let (Some(owner), Some(mut head)) = (*owner, head.take()) {
            head.course.rollback.take_if(|_| self.without == Some(Guard::Hold));
            let Owner { governance, head: old, .. } = &mut self.owners[owner];
            let verdict = governance.judge_store(owner, old, &head);
            self.counts.rollbacks += u64::from(head.revision.is_rollback() && head.revision != old.revision);
            self.counts.plans += u64::from(head.course.pending_plan.is_some() && old.course.pending_plan.is_none());
            self.judge(verdict);
            self.judge_blobs(owner, &head);
            let inventory = self.secrets.inventory(owner, &head).unwrap_or_default();
            self.judge(self.checker.judge_store(owner, &self.owners[owner].stored, &inventory, &self.store));
            self.note(|| format!("  owner {owner} stores {} for {}", summary(&inventory), head.revision.digest));
            if self.without != Some(Guard::RecordFirst) {
                let state = &mut self.owners[owner];
                (state.head, state.stored, state.version) = (head, inventory, state.version + 1);
            }
            return Reply::Json(200, String::new());
        }
        if self.without == Some(Guard::BlobFirst) && request.method == "POST" && request.path.ends_with("/secrets") {
            return Reply::Json(200, "{}".to_owned());
        }
        if let Some(reply) = self.secrets.serve(request) {
            self.note(|| format!("  {} {}", request.method, request.path));
            let is_in_use = |owner: usize| Secrets::is_shelved_for(owner, &self.owners[owner].head, &request.path);
            let is_kept = request.method != "PATCH" || !(0..OWNERS).any(is_in_use);
            self.judge(ensure(is_kept, Offence::LostBlob, || format!("{} was in use", request.path)));
            if request.method == "DELETE" {
                (0..OWNERS).for_each(|owner| self.judge_blobs(owner, &self.owners[owner].head.clone()));
            }
            return reply;
        }
        self.without.inspect(|guard| guard.strip_from_request(request));
        let version = self.store.log.len();
        let mut reply = self.store.serve(request);
        self.without.inspect(|guard| guard.strip_from_reply(request, &mut reply));
        if let (Some(owner), Reply::Json(code, _)) = (*owner, &reply) {
            let (path, how) =
                (request.path.split('?').next().unwrap(), request.content_type.trim_start_matches("application/"));
            let dry = if request.parameter("dryRun").is_some() { " dry" } else { "" };
            self.note(|| format!("  owner {owner} {}{dry} {path} {how}: {code}", request.method));
            if self.store.log.len() > version {
                let verdict = self.checker.judge_write(
                    owner,
                    request.method == "DELETE",
                    &self.owners[owner].stored,
                    &self.store,
                );
                self.judge(verdict);
                let (state, change) =
                    (&self.owners[owner], (self.store.log.last().unwrap(), request.method == "DELETE"));
                let judge = |revision| state.governance.judge_write(owner, change, revision, &state.head);
                self.judge(self.checker.revision_of_pass(owner).map_or(Ok(()), judge));
            }
        }
        reply
    }

    fn judge_blobs(&mut self, owner: usize, head: &Head) {
        let detail = || format!("the head of owner {owner} points at a blob that does not exist");
        self.judge(ensure(!self.secrets.lacks_blob_of(owner, head), Offence::LostBlob, detail));
    }

    pub fn keys_of(&self, kind: Kind) -> Vec<Key> {
        self.store.objects.keys().copied().filter(|key| key.kind == kind).collect()
    }
}

fn summary(inventory: &Inventory) -> String {
    inventory.iter().map(|entry| format!("{} {:?}", entry.key, entry.phase)).collect::<Vec<_>>().join(", ")
}
