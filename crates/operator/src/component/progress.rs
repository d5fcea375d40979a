//! Decides when progress is worth a write of the status, which costs the API server more than writing a member.

use std::sync::Arc;
use std::time::{Duration, Instant};

/// Most waits are over sooner than this, and then cost no write. Longer ones are shown at this pace.
const SHORTEST: Duration = Duration::from_millis(500);
/// In a rollout, each write of progress delays all the others.
const FOR_EACH_OTHER: Duration = Duration::from_millis(50);
const LONGEST_FOR_A_NEW_STATE: Duration = Duration::from_secs(5);
const LONGEST_FOR_A_DETAIL: Duration = Duration::from_secs(30);

/// All Components that hold back progress. Each holds a clone.
#[derive(Clone, Default)]
pub struct Crowd(Arc<()>);

/// Progress of one Component that no write has shown.
pub struct Unshown {
    since: Instant,
    crowd: Crowd,
}

impl Unshown {
    pub fn new(crowd: &Crowd) -> Self {
        Self { since: Instant::now(), crowd: crowd.clone() }
    }

    /// `backlog` is the number of Components that wait for a pass.
    pub fn patience_left(&self, backlog: usize, is_new_state: bool) -> Duration {
        // Less our own clone and the controller's.
        let others = backlog + Arc::strong_count(&self.crowd.0).saturating_sub(2);
        let longest = if is_new_state { LONGEST_FOR_A_NEW_STATE } else { LONGEST_FOR_A_DETAIL };
        (SHORTEST + FOR_EACH_OTHER * others as u32).min(longest).saturating_sub(self.since.elapsed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_waits_longer_in_a_crowd_but_not_for_ever() {
        let crowd = Crowd::default();
        let ours = Unshown { since: Instant::now() + Duration::from_secs(3600), crowd: crowd.clone() };
        let others: Vec<_> = (0..100).map(|_| Unshown::new(&crowd)).collect();
        assert_eq!(ours.patience_left(10, false), Duration::from_secs(6));
        assert_eq!(ours.patience_left(10, true), LONGEST_FOR_A_NEW_STATE);
        assert_eq!(ours.patience_left(10_000, false), LONGEST_FOR_A_DETAIL);
        drop(others);
        assert_eq!(ours.patience_left(0, false), SHORTEST);
    }
}
