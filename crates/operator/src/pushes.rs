//! News that a Git repository has changed. It only ever starts a poll.

use tidewright_fetch::digest::fingerprint;
use tokio::sync::broadcast::{self, error::RecvError};

/// One of 4,096 groups of repositories, so that what replicas tell each other is bounded and names none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Topic(pub u16);

impl Topic {
    /// By owner and name alone: the cluster may know the server under another name, port or scheme.
    pub fn of(path: &str) -> Self {
        let path = path.to_lowercase();
        let parts = path.trim_end_matches('/').trim_end_matches(".git").rsplit('/').take(2);
        let [high, low, ..] = fingerprint(parts);
        Self(u16::from_be_bytes([high, low]) >> 4)
    }
}

#[derive(Clone)]
pub struct Pushes(broadcast::Sender<Topic>);

impl Default for Pushes {
    fn default() -> Self {
        Self(broadcast::Sender::new(256))
    }
}

impl Pushes {
    pub fn announce(&self, topic: Topic) {
        let _ = self.0.send(topic);
    }

    /// Calls `poll` for each push from now on.
    pub fn follow<F: Fn()>(&self, path: &str, poll: F) -> impl Future<Output = ()> + use<F> {
        let (own, mut topics) = (Topic::of(path), self.0.subscribe());
        async move {
            loop {
                match topics.recv().await {
                    Ok(topic) if topic != own => {}
                    Ok(_) | Err(RecvError::Lagged(_)) => poll(),
                    Err(RecvError::Closed) => return,
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_has_one_topic_however_it_is_reached() {
        assert_eq!(["/Acme/Shop.git", "/gitea/acme/shop/"].map(Topic::of), [Topic::of("acme/shop"); 2]);
        assert_ne!(Topic::of("acme/shop"), Topic::of("acme/shed"));
    }
}
