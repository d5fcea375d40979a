//! Stands before the registry, and spoils the blobs on their way.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::block_on;

#[derive(Default)]
pub struct Relay {
    /// While it is set, the reply to a request for a blob stops short of its end.
    pub truncates: AtomicBool,
    /// While it is set, such a reply then hangs, before its connection is closed.
    pub hangs: AtomicBool,
    pub spoiled: AtomicUsize,
}

impl Relay {
    /// Returns its address too.
    pub fn before(registry: &str) -> (Arc<Self>, String) {
        let (relay, registry) = (Arc::<Self>::default(), registry.to_owned());
        let listener = block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (served, address) = (relay.clone(), listener.local_addr().unwrap().to_string());
        block_on(async {
            tokio::spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(served.clone().serve(client, registry.clone()));
                }
            });
        });
        (relay, address)
    }

    async fn serve(self: Arc<Self>, mut client: TcpStream, registry: String) -> std::io::Result<()> {
        let mut registry = TcpStream::connect(registry).await?;
        let (mut request, mut reply, mut is_blob) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
        loop {
            tokio::select! {
                count = client.read(&mut request) => {
                    let count @ 1.. = count? else { return Ok(()) };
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
