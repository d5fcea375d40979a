//! A TCP relay on loopback that puts the API server at a distance, without limiting throughput.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

const SERVER: &str = "/clusters/0/cluster/server";

/// Accepts connections until it is dropped. Each lasts until its ends close it.
pub struct Relay(JoinHandle<()>);

impl Relay {
    /// Rewrites a kubeconfig of the sandbox, so that its user reaches the server through the relay.
    pub async fn insert(kubeconfig: &Path, round_trip: Duration) -> Result<Self> {
        let mut config: Value = serde_json::from_slice(&std::fs::read(kubeconfig)?)?;
        let url = config.pointer_mut(SERVER).context("the kubeconfig names no server")?;
        let server: SocketAddr = url.as_str().unwrap_or_default().trim_start_matches("https://").parse()?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        *url = format!("https://{}", listener.local_addr()?).into();
        std::fs::write(kubeconfig, config.to_string())?;
        Ok(Self(tokio::spawn(async move {
            loop {
                let joined = listener.accept().await.and_then(|(it, _)| join(it.into_std()?, server, round_trip));
                if let Err(error) = joined {
                    eprintln!("the relay has stopped: {error}");
                    return;
                }
            }
        })))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.0.abort();
    }
}

fn join(client: TcpStream, server: SocketAddr, round_trip: Duration) -> std::io::Result<()> {
    // TCP's handshake is answered at once on loopback, but costs a distant client a round trip.
    let established = Instant::now() + round_trip;
    let server = TcpStream::connect(server)?;
    client.set_nonblocking(false)?;
    for (from, to) in [(&client, &server), (&server, &client)] {
        to.set_nodelay(true)?;
        forward(from.try_clone()?, to.try_clone()?, established, round_trip / 2);
    }
    Ok(())
}

/// On threads, since Tokio's timers would add up to a millisecond in each direction.
fn forward(mut from: TcpStream, mut to: TcpStream, established: Instant, delay: Duration) {
    let (sender, under_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if sender.send((Instant::now().max(established) + delay, buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (due, bytes) in under_way {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}
