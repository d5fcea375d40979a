//! Bounds the memory of what is read. A few bytes of text can make a map, and an alias can copy thousands.

use serde_json::Value;

/// The memory that anchors and aliases may take as copies, in bytes.
pub const MAX_ALIAS_BYTES: usize = 64 << 20;
/// The memory that lists, maps and their entries may take, in bytes.
pub const MAX_PARSED_BYTES: usize = 256 << 20;

/// Even a map of one entry takes a whole B-tree node.
pub(crate) const MAP_BYTES: usize = 640;
pub(crate) const VALUE_BYTES: usize = size_of::<Value>();

#[derive(Default)]
pub struct Budget {
    copied: usize,
    parsed: usize,
}

impl Budget {
    pub(crate) fn copy(&mut self, bytes: usize) -> Result<(), String> {
        self.copied = self.copied.saturating_add(bytes);
        if self.copied > MAX_ALIAS_BYTES {
            return Err(format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20));
        }
        Ok(())
    }

    pub(crate) fn parse(&mut self, bytes: usize) -> Result<(), String> {
        self.parsed = self.parsed.saturating_add(bytes);
        if self.parsed > MAX_PARSED_BYTES {
            return Err(format!("the lists and maps take more than {} MiB of memory", MAX_PARSED_BYTES >> 20));
        }
        Ok(())
    }
}
