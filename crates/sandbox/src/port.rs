//! Free loopback ports that stay free until their server binds them.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener};
use std::ops::Range;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use anyhow::{Context, Result};

/// Below the ports that Linux gives to outgoing connections, one of which could take ours while a server restarts.
const CANDIDATES: Range<u16> = 20_000..30_000;

pub struct Port {
    pub address: SocketAddrV4,
    /// An abstract socket named after the port. It tells other sandboxes to keep off, and ends with this process.
    _reservation: UnixDatagram,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        let offset = RandomState::new().hash_one(()) as usize % CANDIDATES.len();
        let mut candidates = CANDIDATES.cycle().skip(offset).take(CANDIDATES.len());
        candidates.find_map(Self::try_reserve).with_context(|| format!("no loopback port in {CANDIDATES:?} is free"))
    }

    fn try_reserve(number: u16) -> Option<Self> {
        let name = SocketAddr::from_abstract_name(format!("tidewright-sandbox-port-{number}")).ok()?;
        let reservation = UnixDatagram::bind_addr(&name).ok()?;
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, number);
        TcpListener::bind(address).ok()?;
        Some(Self { address, _reservation: reservation })
    }

    pub async fn accepts_connections(&self) -> Result<()> {
        tokio::net::TcpStream::connect(self.address).await?;
        Ok(())
    }
}
