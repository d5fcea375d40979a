//! Lets several runs share what is done to their whole control plane.

use std::sync::mpsc::{Receiver, Sender, channel};

/// A run's end. One that has failed drops it, and is not waited for.
pub struct Guest {
    arrival: Sender<()>,
    leave: Receiver<()>,
}

impl Guest {
    /// Returns when all runs have come this far, and the host has acted.
    pub fn meet(&self) {
        let met = self.arrival.send(()).ok().and_then(|()| self.leave.recv().ok());
        met.expect("the control plane did not come back");
    }
}

#[derive(Default)]
pub struct Host {
    guests: Vec<(Receiver<()>, Sender<()>)>,
}

impl Host {
    pub fn invite(&mut self) -> Guest {
        let ((arrival, arrivals), (leaves, leave)) = (channel(), channel());
        self.guests.push((arrivals, leaves));
        Guest { arrival, leave }
    }

    pub fn meet(&mut self, act: impl FnOnce()) {
        self.guests.retain(|(arrivals, _)| arrivals.recv().is_ok());
        act();
        self.guests.retain(|(_, leaves)| leaves.send(()).is_ok());
    }
}
