//! What controllers mean by the names of their conditions and phases.

use heck::ToSnakeCase;

/// These speak of the whole object, and outweigh the conditions that describe a part of it.
pub(super) const SUMMARIES: &str = "Ready Available Healthy";
/// These count even beside a summary that is true.
const ALWAYS_NEEDED: &str = "Synced Reconciled Accepted Programmed ResolvedRefs Established Installed Succeeded";
const NEVER_FINE: &str = "Degraded Failed Failure Error NotReady Unhealthy InvalidSpec";

const GOOD: &str = "accepted admitted applied available bound complete completed configured created date deployed \
    established healthy initialized installed programmed promoted provisioned ready reconciled resolved succeeded \
    success successful synced valid validated";
const BAD: &str = "abort aborted backoff blocked broken conflict conflicted crash critical degraded denied error errored \
    errors exceeded fail failed failing failure fatal inconclusive invalid missing red rejected stalled terminal timeout \
    unavailable unhealthy unknown unreachable unready yellow";
const BUSY: &str = "applying binding bootstrapping building cloning configuring creating deleting deploying finalising \
    finalizing importing initialising initializing installing migrating pending preparing processing progress \
    progressing promoting provisioning queued reconciling recovering replacing restarting restoring retrying rolling \
    scaling starting syncing terminating updating upgrading waiting";
const NEGATIONS: &str = "no not non";

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The words of `ReconcileError`, `IN_PROGRESS` or `not ready`.
struct Words(String);

impl Words {
    fn of(text: &str) -> Self {
        Self(text.chars().take(100).collect::<String>().to_snake_case())
    }

    fn has(&self, list: &str) -> bool {
        self.0.split('_').any(|word| is_among(word, list))
    }

    fn ends_in(&self, list: &str) -> bool {
        self.0.rsplit('_').next().is_some_and(|word| is_among(word, list))
    }
}

/// The status that a condition has when all is well, if its name tells.
pub(super) fn wanted_status(name: &str, is_outweighed: bool) -> Option<bool> {
    if is_among(name, SUMMARIES) || is_among(name, ALWAYS_NEEDED) {
        return Some(true);
    } else if is_among(name, NEVER_FINE) {
        return Some(false);
    }
    let words = Words::of(name.rsplit(['/', '.']).next().filter(|_| !is_outweighed)?);
    // An offer is no demand.
    let is_offer = words.ends_in("available") && words.has("update updates upgrade upgrades");
    let is_good = !(words.has(BAD) || words.ends_in(BUSY));
    (!is_offer && (!is_good || words.ends_in(GOOD))).then(|| is_good != words.has(NEGATIONS))
}

pub(super) fn tells_of_trouble(text: &str) -> bool {
    let words = Words::of(text);
    if words.has(NEGATIONS) { words.has(GOOD) } else { words.has(BAD) }
}

/// `ProvisioningSucceeded` does not.
pub(super) fn tells_of_work(text: &str) -> bool {
    let words = Words::of(text);
    words.has(BUSY) && !words.ends_in(GOOD) && !words.has(NEGATIONS)
}

pub(super) fn tells_of_success(text: &str) -> bool {
    let words = Words::of(text);
    words.has(GOOD) && !words.has(NEGATIONS)
}
