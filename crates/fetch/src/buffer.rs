//! Bytes that count against the shared memory for as long as they exist.

use std::io::{self, Write};

use bytes::Bytes;
use tidewright_budget::{Hold, Stopped};

/// A hold is rounded up, which thousands of small files must not be.
const WORTH_COUNTING: usize = 64 << 10;

#[derive(Default)]
pub struct Buffer {
    bytes: Vec<u8>,
    hold: Hold,
}

impl Buffer {
    /// Fails before anything is read, if there is no room for it.
    pub fn expecting(size: usize) -> Result<Self, Stopped> {
        let mut hold = Hold::default();
        hold.cover(size).map(|()| Self { bytes: Vec::with_capacity(size), hold })
    }

    pub fn push(&mut self, data: &[u8]) -> Result<(), Stopped> {
        self.hold.cover(self.bytes.len() + data.len()).map(|()| self.bytes.extend_from_slice(data))
    }
}

impl Write for Buffer {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.push(data).map(|()| data.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl From<Buffer> for Bytes {
    fn from(mut buffer: Buffer) -> Self {
        // A cache counts the length, so no spare capacity may stay behind it.
        buffer.bytes.shrink_to_fit();
        if buffer.bytes.len() < WORTH_COUNTING { buffer.bytes.into() } else { Self::from_owner(buffer) }
    }
}
