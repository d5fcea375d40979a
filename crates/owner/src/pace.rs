//! When progress is worth a write of the head, which costs the API server more than writing a member.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;

/// Most waits are over sooner than this, and then cost no write. Longer ones are shown at this pace.
const SHORTEST: Duration = Duration::from_millis(500);
/// In a rollout, each write of progress delays all the others.
const FOR_EACH_OTHER_OWNER: Duration = Duration::from_millis(50);
/// So that showing progress takes the same share of the time, whatever the size.
const FOR_EACH_MEMBER: Duration = Duration::from_millis(10);
const LONGEST_FOR_A_STATE: Duration = Duration::from_secs(5);
const LONGEST_FOR_A_DETAIL: Duration = Duration::from_secs(30);

/// How what an owner has to say differs from its head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    None,
    Detail,
    /// It has begun to work, or to wait for something else.
    State,
    /// Success or failure, which someone may be waiting for.
    Outcome,
}

/// Counts the owners that hold back progress.
#[derive(Default)]
pub struct Rollouts(Arc<()>);

pub(crate) struct Pacer {
    rollouts: Weak<()>,
    held_since: Option<(Instant, Option<Arc<()>>)>,
}

impl Pacer {
    pub fn among(rollouts: &Rollouts) -> Self {
        Self { rollouts: Arc::downgrade(&rollouts.0), held_since: None }
    }

    /// How long the news should wait, if at all. `backlog` is the number of owners that wait for a pass.
    pub fn pause(&mut self, news: News, members: usize, backlog: usize) -> Option<Duration> {
        let longest = match news {
            News::None | News::Outcome => return None,
            News::Detail => LONGEST_FOR_A_DETAIL,
            News::State => LONGEST_FOR_A_STATE,
        };
        let (since, _) = self.held_since.get_or_insert_with(|| (Instant::now(), self.rollouts.upgrade()));
        // Less our own count and that of `Rollouts` itself.
        let others = backlog + self.rollouts.strong_count().saturating_sub(2);
        let patience = SHORTEST.max(FOR_EACH_MEMBER * members as u32) + FOR_EACH_OTHER_OWNER * others as u32;
        Some(patience.min(longest).saturating_sub(since.elapsed())).filter(|left| !left.is_zero())
    }

    pub fn reset(&mut self) {
        self.held_since = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn progress_waits_longer_among_many_and_for_many_but_not_for_ever() {
        let rollouts = Rollouts::default();
        let [mut ours, mut other] = [(); 2].map(|()| Pacer::among(&rollouts));
        assert_eq!(ours.pause(News::Outcome, 4, 10), None);
        assert_eq!(other.pause(News::Detail, 4, 0), Some(SHORTEST));
        assert_eq!(ours.pause(News::Detail, 4, 109), Some(Duration::from_secs(6)));
        assert_eq!(ours.pause(News::State, 4, 109), Some(LONGEST_FOR_A_STATE));
        assert_eq!(ours.pause(News::Detail, 50_000, 0), Some(LONGEST_FOR_A_DETAIL));
        other.reset();
        assert_eq!(ours.pause(News::Detail, 200, 0), Some(Duration::from_secs(2)));
        tokio::time::advance(SHORTEST).await;
        assert_eq!(ours.pause(News::Detail, 4, 0), None);
    }
}
