//! Takes the planner through every wave. Writes are dry runs, and each wait is taken to end well.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::json;
use tidewright_engine::{
    Action, Blocker, Goal, Health, Live, ManagedType, Mask, Member, Next, Note, ObjectKey, Outcome, Readiness, Seen,
    Situation, Stage, Step, Trouble, write,
};

use super::present::{narrow, tidy};
use super::{Change, Preview, Verb};
use crate::client::REQUESTS_IN_FLIGHT;
use crate::dry_run::DryRuns;
use crate::inspect::{execute, reads_of};
use crate::{ApiError, Target, View};

/// A member may be waited for while it terminates, while it starts and while it is purged, but not for ever.
const WAITS_PER_MEMBER: u8 = 6;

pub(super) struct Rehearsal<'a> {
    target: Target,
    dry_runs: Arc<DryRuns>,
    goal: Goal<'a>,
    mask: &'a Mask,
    /// Those that write each object, in their order.
    turns: HashMap<&'a ObjectKey, Vec<&'a Arc<Member>>>,
    /// The CRDs and APIServices among the members.
    providers: Vec<&'a Arc<Member>>,
    situation: Situation,
    now: Timestamp,
    stage: Stage,
    changes: HashMap<ObjectKey, (usize, Change)>,
    /// Writes to objects that an earlier wave has changed already.
    later_turns: Vec<(usize, Change)>,
    /// Counts the plans, to keep the changes in their order.
    round: usize,
    /// Objects that exist, and that the planner is told are gone, with their UIDs.
    gone: HashMap<ObjectKey, Arc<str>>,
    waits: HashMap<ObjectKey, u8>,
    warnings: BTreeSet<String>,
    /// When only refusals are sought: the members still to be put to the server. All else is taken to succeed.
    suspects: Option<HashSet<ObjectKey>>,
    refusals: Vec<Refusal>,
}

/// A dry run that failed, and that no earlier change is known to explain.
pub(super) struct Refusal {
    pub member: Arc<Member>,
    /// The object exists, and was to be changed in place.
    pub is_update: bool,
    pub error: ApiError,
    pub blocker: Blocker,
}

impl<'a> Rehearsal<'a> {
    pub fn new(target: &Target, goal: Goal<'a>, situation: Situation, mask: &'a Mask) -> Self {
        let (dry_runs, now) = (Arc::<DryRuns>::default(), Timestamp::now());
        let members: Vec<_> = match goal {
            Goal::Deliver(desired) | Goal::Hold(desired) => desired.members.iter().collect(),
            Goal::Remove { last, .. } => last.iter().flat_map(|l| l.pre_delete.iter().chain(&l.post_delete)).collect(),
        };
        let mut turns = HashMap::<_, Vec<_>>::new();
        members.iter().for_each(|member| turns.entry(&member.key).or_default().push(*member));
        Self {
            target: Target { client: target.client.dry_running(dry_runs.clone()), ..target.clone() },
            providers: members.iter().copied().filter(|member| member.key.defines_types()).collect(),
            turns,
            stage: Stage::Checks,
            changes: HashMap::new(),
            later_turns: Vec::new(),
            round: 0,
            gone: HashMap::new(),
            waits: HashMap::new(),
            warnings: BTreeSet::new(),
            suspects: None,
            refusals: Vec::new(),
            dry_runs,
            goal,
            mask,
            situation,
            now,
        }
    }

    pub async fn run(mut self) -> Result<Preview, ApiError> {
        self.carry_out(reads_of(self.situation.inventory())).await?;
        let notes = loop {
            if let Some(notes) = self.advance().await? {
                break notes;
            }
        };
        let unchanged =
            self.situation.inventory().iter().filter(|entry| !self.changes.contains_key(&entry.key)).count();
        let mut changes: Vec<_> = self.changes.into_values().chain(self.later_turns).collect();
        changes.sort_by(|(a, first), (b, second)| (a, &first.key).cmp(&(b, &second.key)));
        let changes = changes.into_iter().map(|(_, change)| change).collect();
        Ok(Preview { changes, unchanged, notes: notes.iter().map(ToString::to_string).chain(self.warnings).collect() })
    }

    /// Goes on until the server has been asked about each of `suspects`.
    pub async fn refusals(mut self, suspects: HashSet<ObjectKey>) -> Vec<Refusal> {
        self.suspects = Some(suspects);
        while self.suspects.as_ref().is_some_and(|left| !left.is_empty()) {
            // What cannot be foreseen is left for the delivery to find.
            if !matches!(self.advance().await, Ok(None)) {
                break;
            }
        }
        self.refusals
    }

    /// Plans and carries out one round. Gives the planner's notes once it has settled.
    async fn advance(&mut self) -> Result<Option<Vec<Note>>, ApiError> {
        self.round += 1;
        let planned = self.situation.plan(self.goal, self.now);
        let (wait, is_refused) = match planned.next {
            Next::Settled if planned.steps.is_empty() => return Ok(Some(planned.notes)),
            Next::Settled => (None, false),
            Next::Wait(wait) => (Some(wait), false),
            Next::Refused(wait) => (Some(wait), true),
        };
        self.stage = wait.as_ref().map_or(Stage::Checks, |wait| wait.stage);
        if planned.steps.is_empty() {
            for blocker in wait.into_iter().flat_map(|wait| wait.on) {
                self.look_past(blocker, is_refused)?;
            }
        } else {
            self.carry_out(planned.steps).await?;
        }
        Ok(None)
    }

    async fn carry_out(&mut self, steps: Vec<Step>) -> Result<(), ApiError> {
        let mut for_the_server = Vec::new();
        for step in steps {
            match self.foresee(&step).await? {
                Some(outcome) => drop(self.record(&step, outcome)),
                None => for_the_server.push(step),
            }
        }
        let (outcomes, warnings, mut findings) =
            execute(&self.target, self.goal.settings(), self.mask, for_the_server).await;
        self.warnings.extend(warnings.into_iter().chain(findings.warnings()));
        for (step, outcome) in outcomes {
            let error = step.key().and_then(|key| findings.errors.remove(key));
            self.take(step, outcome, error).await?;
        }
        if self.suspects.is_some() { Ok(()) } else { self.fetch_present_states().await }
    }

    /// The outcome of a step that the server cannot be asked about.
    async fn foresee(&mut self, step: &Step) -> Result<Option<Outcome>, ApiError> {
        Ok(Some(match step {
            Step::Count(_) if self.suspects.is_some() => Outcome::Counted(Ok(Vec::new())),
            Step::Create { member, .. }
            | Step::Write { member, .. }
            | Step::Mark { member, .. }
            | Step::Recreate { member, .. }
                if self.suspects.as_ref().is_some_and(|suspects| !suspects.contains(&member.key)) =>
            {
                self.assume(member, if matches!(step, Step::Create { .. }) { Verb::Create } else { Verb::Update }, None)
            }
            Step::EnsureNamespace(key) => {
                let path = format!("/api/v1/namespaces/{}", crate::encode(&key.name));
                if matches!(self.target.client.find(&path, View::Metadata).await, Ok(None)) {
                    self.note(key, Verb::Create).detail = Some("is missing, and does not become a member".to_owned());
                }
                Outcome::Done
            }
            Step::Delete { key, live, .. } | Step::Unblock { key, live, .. } => {
                self.gone.insert(key.clone(), live.uid.clone());
                self.note(key, Verb::Prune);
                Outcome::Deleted(None)
            }
            Step::Release { key, reason, .. } => {
                self.note(key, Verb::Orphan).detail = reason.as_ref().map(|reason| format!("is kept: {reason}"));
                Outcome::Done
            }
            Step::Migrate { member, .. } => self.assume(
                member,
                Verb::Update,
                Some("its instances are migrated to the new stored version first".to_owned()),
            ),
            Step::Create { member, .. } if self.gone.contains_key(&member.key) => {
                self.assume(member, Verb::Recreate, None)
            }
            Step::Create { member, .. } => match self.missing_container(member) {
                Some(reason) => self.assume(member, Verb::Create, Some(reason)),
                None => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    fn missing_container(&self, member: &Member) -> Option<String> {
        let is_new = |key: &ObjectKey| self.changes.get(key).is_some_and(|(_, change)| change.verb == Verb::Create);
        let namespace = member.key.namespace.as_deref().map(ObjectKey::of_namespace).filter(is_new);
        let container = namespace.or_else(|| self.changed_provider(member).filter(is_new))?;
        Some(format!("{container} does not exist yet"))
    }

    /// The CRD or APIService of `member`, if this delivery writes it first.
    fn changed_provider(&self, member: &Member) -> Option<ObjectKey> {
        let provides = |other: &&&Arc<Member>| {
            let covers = |managed: &ManagedType| managed.matches(&member.key.group, &member.version, &member.key.kind);
            other.managed_types.iter().any(covers) && self.changes.contains_key(&other.key)
        };
        self.providers.iter().find(provides).map(|provider| provider.key.clone())
    }

    /// Why a refused dry run may say nothing about the real write.
    fn excuse(&self, member: &Member, error: Option<&ApiError>) -> Option<String> {
        let is_awaited = |change: &&Change| {
            change.verb == Verb::Create
                && change.key != member.key
                && error.is_some_and(|it| it.misses(&change.key.name))
        };
        if let Some(provider) = self.changed_provider(member) {
            Some(format!("{provider} changes first"))
        } else {
            let awaited = self.changes.values().map(|(_, change)| change).find(is_awaited);
            awaited.map(|awaited| format!("{} does not exist yet", awaited.key))
        }
    }

    async fn take(&mut self, step: Step, mut outcome: Outcome, error: Option<ApiError>) -> Result<(), ApiError> {
        let (Step::Create { member, .. }
        | Step::Write { member, .. }
        | Step::Mark { member, .. }
        | Step::Recreate { member, .. }) = &step
        else {
            if let Outcome::Counted(Ok(found)) = &mut outcome {
                let uids: HashSet<_> = self.gone.values().collect();
                found.retain(|one| {
                    !self.gone.contains_key(&one.key) && !one.owner_uids.iter().any(|uid| uids.contains(uid))
                });
            }
            self.record(&step, outcome);
            return Ok(());
        };
        let key = &member.key;
        let path = self.path_of(key, &member.version).await?.unwrap_or_default();
        let result = self.dry_runs.take(&path);
        if let Some(suspects) = self.suspects.as_mut().filter(|_| outcome != Outcome::Outdated) {
            suspects.remove(key);
        }
        let former = self.situation.live(key).and_then(|live| live.rival.clone().or(live.holder.clone()));
        let verb = match &step {
            Step::Create { .. } => Verb::Create,
            Step::Write { why: tidewright_engine::Why::Adopt, .. } | Step::Mark { .. } => Verb::Adopt,
            Step::Recreate { .. } => Verb::Recreate,
            _ => Verb::Update,
        };
        let outcome = match outcome {
            Outcome::Failed { message, trouble } => match self.excuse(member, error.as_ref()) {
                Some(excuse) => self.assume(member, verb, Some(excuse)),
                None => {
                    let (member, blocker) = (member.clone(), Blocker::new(key, &message, trouble));
                    let is_update = matches!(step, Step::Write { .. });
                    self.refusals.extend(error.map(|error| Refusal { member, is_update, error, blocker }));
                    Outcome::Failed { message, trouble }
                }
            },
            Outcome::Deleted(_) => {
                self.gone
                    .insert(key.clone(), self.situation.live(key).map(|live| live.uid.clone()).unwrap_or_default());
                Outcome::Deleted(None)
            }
            Outcome::Written { live, editor } => Outcome::Written { live: ready(key, &live), editor },
            outcome => outcome,
        };
        // The server still shows the former owner, so it would refuse the steps that follow the mark.
        let must_recreate = matches!((&step, &outcome), (Step::Write { .. }, Outcome::Marked(_)));
        let detail = match self.record(&step, outcome) {
            None | Some(Action::Failed { .. } | Action::Deleted) => return Ok(()),
            Some(Action::Adopted) => former.map(|owner| format!("is taken from {owner}")),
            Some(Action::Repaired { .. }) if verb == Verb::Create => Some("was deleted by someone else".to_owned()),
            Some(Action::Repaired { editor }) => {
                Some(format!("was changed by {}", editor.as_deref().unwrap_or("someone else")))
            }
            Some(_) => None,
        };
        let change = self.note(key, verb);
        change.detail = detail;
        if must_recreate {
            change.verb = Verb::Recreate;
            change.detail = Some("is adopted first".to_owned());
            self.assume_delivered(member, Verb::Recreate, None);
        } else if change.unchecked.is_none() {
            change.after = result.map(tidy);
        }
        Ok(())
    }

    /// Reads how the objects look now that this round has changed.
    async fn fetch_present_states(&mut self) -> Result<(), ApiError> {
        let is_due = |change: &&Change| match change.verb {
            Verb::Update | Verb::Adopt | Verb::Recreate => change.before.is_none(),
            // Its values have to be hidden in other objects.
            Verb::Prune => change.key.is_secret() && change.before.is_none(),
            Verb::Create | Verb::Orphan | Verb::Blocked => false,
        };
        let read = async |change: &Change| {
            let Some(path) = self.path_of(&change.key, &change.version).await? else { return Ok(None) };
            Ok(self.target.client.find(&path, View::Whole).await?.map(|object| (change.key.clone(), object)))
        };
        let reads: Vec<_> = self.changes.values().map(|(_, change)| change).filter(is_due).map(read).collect();
        let found: Result<Vec<_>, ApiError> =
            futures::stream::iter(reads).buffered(REQUESTS_IN_FLIGHT).try_collect().await;
        for (key, object) in found?.into_iter().flatten() {
            let Some((_, change)) = self.changes.get_mut(&key) else { continue };
            if let Some(release) = write::helm_release(&object) {
                change.detail = Some(format!("is taken from Helm release {release}"));
                change.helm_release = Some(release);
            }
            let before = change.before.insert(tidy(object));
            if let (true, Some(manifest)) = (change.verb == Verb::Recreate || change.unchecked.is_some(), &change.after)
            {
                narrow(before, manifest);
            }
        }
        Ok(())
    }

    /// Ends a wait as if it had gone well, and notes what would have needed a person.
    fn look_past(&mut self, blocker: Blocker, is_refused: bool) -> Result<(), ApiError> {
        let Some(key) = &blocker.key else { return Err(ApiError::other(blocker.detail)) };
        let waits = self.waits.entry(key.clone()).or_default();
        *waits += 1;
        if *waits > WAITS_PER_MEMBER {
            return Err(ApiError::other(format!("cannot see past this: {blocker}")));
        }
        let live = self.situation.live(key).cloned();
        if blocker.trouble > Trouble::None {
            let change = self.note(key, Verb::Blocked);
            (change.verb, change.detail, change.before, change.after) =
                (Verb::Blocked, Some(blocker.detail), None, None);
        }
        let stays = self.situation.inventory().get(key).is_some_and(|entry| entry.is_wanted() && !entry.is_purged());
        match (self.member(key).filter(|_| stays), live) {
            (Some(_), Some(live)) if blocker.trouble == Trouble::None && !live.terminating => {
                self.situation.see(key, Some(Seen::Present(ready(key, &live))));
            }
            (Some(member), None) if blocker.trouble == Trouble::None => {
                self.assume_delivered(member, Verb::Update, Some("its API does not answer".to_owned()));
            }
            (Some(member), _) if blocker.trouble > Trouble::None => self.assume_delivered(member, Verb::Blocked, None),
            (member, live) => {
                if member.is_none() && !is_refused {
                    self.note(key, Verb::Prune);
                }
                self.gone.insert(key.clone(), live.map(|live| live.uid.clone()).unwrap_or_default());
                self.situation.see(key, Some(Seen::Absent));
                if key.is_namespace() {
                    self.record(&Step::EnsureNamespace(key.clone()), Outcome::Done);
                }
            }
        }
        Ok(())
    }

    /// The outcome of a write that is taken to succeed. The manifest stands in for the server's answer.
    fn assume(&mut self, member: &Member, verb: Verb, unchecked: Option<String>) -> Outcome {
        let marks = &self.goal.settings().marks;
        let mut object = write::marked(member, marks);
        object["metadata"]["uid"] = json!(member.key.to_string());
        let live = ready(&member.key, &Live::of(&member.key, &object, marks.scheme));
        let change = self.note(&member.key, verb);
        if change.verb != Verb::Blocked {
            (change.after, change.unchecked) = (Some(tidy(object)), unchecked);
        }
        Outcome::Written { live, editor: None }
    }

    fn assume_delivered(&mut self, member: &Arc<Member>, verb: Verb, unchecked: Option<String>) {
        let outcome = self.assume(member, verb, unchecked);
        self.record(&Step::Create { member: member.clone(), repairs: false }, outcome);
    }

    fn record(&mut self, step: &Step, outcome: Outcome) -> Option<Action> {
        self.situation.record(step, outcome, self.now)
    }

    /// The change to an object. Its first verb stays: a hook that is created and then purged counts as created.
    fn note(&mut self, key: &ObjectKey, verb: Verb) -> &mut Change {
        let (member, entry) = (self.member(key), self.situation.inventory().get(key));
        let version = member.map(|member| &member.version).or(entry.map(|entry| &entry.version));
        let stage = match (member, entry, self.stage) {
            (_, _, stage @ (Stage::Purge(_) | Stage::Delete(_))) if matches!(verb, Verb::Prune | Verb::Orphan) => stage,
            (Some(member), _, _) => Stage::Apply(member.apply_order),
            (None, Some(entry), _) => Stage::Delete(entry.delete_order),
            (None, None, stage) => stage,
        };
        let new = || Change::new(key, version.cloned().unwrap_or_else(|| "v1".into()), stage, verb);
        let is_first_in_wave = |(_, change): &(usize, Change)| change.key != *key || change.stage != stage;
        if matches!(verb, Verb::Create | Verb::Update | Verb::Recreate)
            && let Some((_, first)) = self.changes.get(key).filter(|first| is_first_in_wave(first))
            && self.later_turns.iter().all(is_first_in_wave)
        {
            // To replace what this very delivery creates loses nothing, and needs no confirmation.
            let verb = if (first.verb, verb) == (Verb::Create, Verb::Recreate) { Verb::Create } else { verb };
            let again = Change { verb, detail: Some("is written again".to_owned()), is_rerun: true, ..new() };
            self.later_turns.push((self.round, again));
        }
        &mut self.changes.entry(key.clone()).or_insert_with(|| (self.round, new())).1
    }

    /// The one whose turn it is.
    fn member(&self, key: &ObjectKey) -> Option<&'a Arc<Member>> {
        let (turns, entry) = (self.turns.get(key)?, self.situation.inventory().get(key));
        turns.iter().find(|turn| entry.is_some_and(|entry| entry.digest == turn.digest)).or(turns.first()).copied()
    }

    async fn path_of(&self, key: &ObjectKey, version: &Arc<str>) -> Result<Option<String>, ApiError> {
        match self.target.cluster.discovery.resolve_any(&key.group_kind(), version).await {
            Err(error) if error.is_unavailable() => Ok(None),
            resolved => Ok(resolved?.map(|resource| resource.path_of(key))),
        }
    }
}

fn ready(key: &ObjectKey, live: &Live) -> Arc<Live> {
    let outcome = key.runs_to_completion().then_some(Readiness::Current);
    Arc::new(Live { health: Health::CURRENT, outcome, has_pods: true, ..live.clone() })
}
