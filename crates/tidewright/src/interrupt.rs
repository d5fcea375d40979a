use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

/// Ctrl-C or SIGTERM ended the command.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Interrupted(pub String);

/// Drops `work` on Ctrl-C, so that a renderer removes its temporary files, which may hold secrets.
pub async fn interruptibly<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        () = stop_requested()? => Err(Interrupted("interrupted".to_owned()).into()),
        result = work => result,
    }
}

/// Listens from the call on, not from the first poll, so that an early signal is not missed.
pub fn stop_requested() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
