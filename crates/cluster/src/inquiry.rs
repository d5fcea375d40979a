//! One owner's search for causes. It costs nothing until a member has been awaited for a while.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::join_all;
use tidewright_engine::{Live, Mask, Next, ObjectKey, Situation, Trouble};
use tokio::time::Instant;

use crate::diagnosis::{Case, Cause, Lookout, Outlook, Patient};
use crate::members::Inbox;
use crate::{Listener, Report, Target};

/// A wait that is over sooner costs no request.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_MEMBERS: usize = 200;
const MOST_NAMESPACES: usize = 8;
const LONGEST_LOOK: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Inquiry(Option<Box<Open>>);

struct Open {
    since: Instant,
    posts: Posts,
    told: HashSet<(ObjectKey, String)>,
}

#[derive(Default)]
struct Posts(HashMap<Arc<str>, (Arc<Case>, Arc<Lookout>)>);

/// Whether Pods or warnings may tell more than the member does.
fn has_trail((key, live): &(&ObjectKey, &Live)) -> bool {
    let is_workload =
        matches!(&*key.group, "apps" | "batch") || key.is("", "Pod") || key.is("", "PersistentVolumeClaim");
    key.namespace.is_some() && live.health.is_ailing() && (is_workload || !key.is_built_in())
}

impl Posts {
    fn follow(&mut self, members: &[(&ObjectKey, &Live)], target: &Target, inbox: &Weak<Inbox>) {
        let mut wanted = BTreeMap::<_, Vec<_>>::new();
        for (namespace, live) in members.iter().filter_map(|(key, live)| Some((key.namespace.as_ref()?, live))) {
            wanted
                .entry(namespace)
                .or_default()
                .push(Patient { uid: live.uid.clone(), edition: live.health.edition.clone() });
        }
        let posts = wanted.into_iter().take(MOST_NAMESPACES).map(|(namespace, patients)| {
            let post =
                self.0.get(namespace).filter(|(case, _)| case.patients == patients).cloned().unwrap_or_else(|| {
                    let case = Arc::new(Case { patients, inbox: inbox.clone() });
                    let lookout =
                        target.cluster.lookouts.join((&target.client, &target.cluster.discovery), namespace, &case);
                    (case, lookout)
                });
            (namespace.clone(), post)
        });
        self.0 = posts.collect();
    }

    fn cause(&self, key: &ObjectKey, live: &Live) -> Option<Cause> {
        let cause = self.0.get(key.namespace.as_ref()?)?.1.cause(&live.uid)?;
        // Its operator may be about to replace the Pod.
        Some(Cause {
            outlook: if key.is_built_in() { cause.outlook } else { cause.outlook.min(Outlook::MayPass) },
            ..cause
        })
    }
}

impl Inquiry {
    /// Adds what is known by now to `report`. The owner is woken when there is more.
    pub fn explain(
        &mut self,
        report: &mut Report,
        (target, inbox): (&Target, &Arc<Inbox>),
        situation: &Situation,
        mask: &Mask,
        listener: &mut dyn Listener,
    ) {
        let wait = match &report.next {
            // The pass over the revision that is held comes next.
            Next::Refused(_) => return,
            Next::Wait(wait) => Some(wait),
            Next::Settled => report.unready.as_ref(),
        };
        let keys = wait.into_iter().flat_map(|wait| &wait.on).filter_map(|blocker| blocker.key.as_ref());
        let members = keys.filter_map(|key| Some((key, &**situation.live(key)?))).filter(has_trail);
        let members: Vec<_> = members.take(MOST_MEMBERS).collect();
        if members.is_empty() {
            self.0 = None;
            return;
        }
        let new = || Box::new(Open { since: Instant::now(), posts: Posts::default(), told: HashSet::new() });
        let open = self.0.get_or_insert_with(new);
        let left = PATIENCE.saturating_sub(open.since.elapsed());
        if !left.is_zero() && wait.is_some_and(|wait| wait.trouble() == Trouble::None) {
            return report.wake_within(Some(left));
        }
        open.posts.follow(&members, target, &Arc::downgrade(inbox));
        open.told.retain(|(told, _)| members.iter().any(|(key, _)| *key == told));
        for (key, live) in members {
            let Some(mut cause) = open.posts.cause(key, live) else { continue };
            cause.detail = mask.apply(&cause.detail);
            if cause.outlook > Outlook::Usual && open.told.insert((key.clone(), cause.reason.clone())) {
                report.has_new_cause = true;
                listener.found_cause(key, &cause);
            }
            report.causes.push((key.clone(), cause));
        }
        let causes: HashMap<_, _> = report.causes.iter().map(|(key, cause)| (key, cause)).collect();
        let awaited = if let Next::Wait(wait) = &mut report.next { Some(wait) } else { None };
        for wait in awaited.into_iter().chain(&mut report.unready) {
            for blocker in &mut wait.on {
                if let Some((key, cause)) = blocker.key.as_ref().and_then(|key| causes.get_key_value(key)) {
                    blocker.detail = cause.added_to(key, &blocker.detail);
                }
            }
            // A message names only the first few.
            let outlook =
                |key: &Option<ObjectKey>| Some(causes.get(key.as_ref()?)?.outlook).filter(|it| *it > Outlook::Usual);
            wait.on.sort_by_key(|blocker| std::cmp::Reverse((blocker.trouble, outlook(&blocker.key).is_some())));
        }
    }
}

/// One look, outside any delivery.
pub async fn causes_now<'a>(
    target: &Target,
    members: impl Iterator<Item = (&'a ObjectKey, &'a Live)>,
) -> HashMap<ObjectKey, Cause> {
    let (members, mut posts) = (Vec::from_iter(members.filter(has_trail).take(MOST_MEMBERS)), Posts::default());
    posts.follow(&members, target, &Weak::new());
    let _ =
        tokio::time::timeout(LONGEST_LOOK, join_all(posts.0.values().map(|(_, lookout)| lookout.completed()))).await;
    members.into_iter().filter_map(|(key, live)| Some((key.clone(), posts.cause(key, live)?))).collect()
}
