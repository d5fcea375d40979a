//! Stands before the registry, and fails in its place.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use crate::harness::block_on;

#[derive(Default)]
pub struct State {
    /// While it is set, every request has its connection closed.
    pub is_down: AtomicBool,
    /// While it is set, the reply to a request for a blob stops short of its end.
    pub truncates: AtomicBool,
    /// While it is set, such a reply then hangs, before its connection is closed.
    pub hangs: AtomicBool,
    pub spoiled: AtomicUsize,
}

pub struct Relay {
    pub address: String,
    pub state: Arc<State>,
    accepting: JoinHandle<()>,
}

impl Relay {
    pub fn before(registry: &str) -> Self {
        let (state, registry) = (Arc::<State>::default(), registry.to_owned());
        let served = state.clone();
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap().to_string();
            let accepting = tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(served.clone().serve(client, registry.clone()));
                }
            });
            Self { address, state, accepting }
        })
    }

    pub fn mend(&self) {
        let State { is_down, truncates, hangs, .. } = &*self.state;
        [is_down, truncates, hangs].iter().for_each(|fault| fault.store(false, SeqCst));
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.mend();
        self.accepting.abort();
    }
}

impl State {
    async fn serve(self: Arc<Self>, mut client: TcpStream, registry: String) -> std::io::Result<()> {
        let mut registry = TcpStream::connect(registry).await?;
        let (mut request, mut reply, mut is_blob) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
        loop {
            tokio::select! {
                count = client.read(&mut request) => {
                    let count @ 1.. = count? else { return Ok(()) };
                    if self.is_down.load(SeqCst) {
                        break;
                    }
                    is_blob = String::from_utf8_lossy(&request[..count]).contains("/blobs/");
                    registry.write_all(&request[..count]).await?;
                }
                count = registry.read(&mut reply) => {
                    let count @ 1.. = count? else { return Ok(()) };
                    if is_blob && self.truncates.load(SeqCst) {
                        client.write_all(&reply[..count.saturating_sub(20)]).await?;
                        break;
                    }
                    client.write_all(&reply[..count]).await?;
                }
            }
        }
        self.spoiled.fetch_add(1, SeqCst);
        while self.hangs.load(SeqCst) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }
}
