//! Work that goes on between passes, so that no pass waits long for a server or a renderer.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::runtime::Waker;

/// How long a pass waits for a server or a render that it has just asked. Most are done by then, which saves a pass
/// and a status write.
pub const PATIENCE: Duration = Duration::from_secs(2);

/// Dropping it ends the work.
pub struct Task<T> {
    output: oneshot::Receiver<Option<T>>,
    /// Set while no pass is waiting for the output.
    to_wake: Arc<Mutex<Option<Waker>>>,
    handle: AbortHandle,
}

pub enum Progress<T> {
    Running,
    Done(T),
    Panicked,
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(work: impl Future<Output = T> + Send + 'static) -> Self {
        let (sender, output) = oneshot::channel();
        let to_wake = Arc::new(Mutex::new(None::<Waker>));
        let (waker, work) = (to_wake.clone(), AssertUnwindSafe(Box::pin(work)).catch_unwind());
        let handle = tokio::spawn(async move {
            let _ = sender.send(work.await.ok());
            waker.lock().iter().for_each(Waker::wake);
        });
        Self { output, to_wake, handle: handle.abort_handle() }
    }

    /// If the work is still running after `patience`, `waker` is woken when it ends.
    pub async fn progress(&mut self, patience: Duration, waker: &Waker) -> Progress<T> {
        let output = match tokio::time::timeout(patience, &mut self.output).await {
            Ok(output) => output.ok().flatten(),
            Err(_) => {
                *self.to_wake.lock() = Some(waker.clone());
                match self.output.try_recv() {
                    Err(oneshot::error::TryRecvError::Empty) => return Progress::Running,
                    output => output.ok().flatten(),
                }
            }
        };
        output.map_or(Progress::Panicked, Progress::Done)
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.abort();
    }
}
