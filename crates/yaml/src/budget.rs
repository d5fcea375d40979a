//! Bounds the memory of what is read. A few bytes of text can make a map, and an alias can copy thousands.

use serde_json::Value;
use tidewright_budget::Hold;

/// The memory that anchors and aliases may take as copies, in bytes.
pub const MAX_ALIAS_BYTES: usize = 64 << 20;
/// The memory that lists, maps and their entries may take, in bytes.
pub const MAX_PARSED_BYTES: usize = 256 << 20;
/// Each of so many documents may take so much on top, so that a large set of ordinary objects fits.
const ALLOWANCES: usize = 50_000;
const ALLOWANCE_BYTES: usize = 6 << 10;

/// Even a map of one entry takes a whole B-tree node.
pub(crate) const MAP_BYTES: usize = 640;
pub(crate) const VALUE_BYTES: usize = size_of::<Value>();

/// What it counts also comes out of the memory that tenants share.
pub struct Budget {
    copied: usize,
    parsed: usize,
    documents: usize,
    /// All of it, text and keys too, with no allowance.
    total: usize,
    hold: Hold,
}

impl Default for Budget {
    /// For results that are kept until the work ends.
    fn default() -> Self {
        Self::with(Hold::lasting())
    }
}

impl Budget {
    pub(crate) fn with(hold: Hold) -> Self {
        Self { copied: 0, parsed: 0, documents: 0, total: 0, hold }
    }

    pub(crate) fn hold(&mut self, bytes: usize) -> Result<(), String> {
        self.total = self.total.saturating_add(bytes);
        Ok(self.hold.cover(self.total)?)
    }

    pub(crate) fn end_document(&mut self) {
        self.documents += 1;
        if self.documents <= ALLOWANCES {
            self.parsed = self.parsed.saturating_sub(ALLOWANCE_BYTES);
        }
    }

    pub(crate) fn copy(&mut self, bytes: usize) -> Result<(), String> {
        self.copied = self.copied.saturating_add(bytes);
        if self.copied > MAX_ALIAS_BYTES {
            return Err(format!("aliases expand to more than {} MiB", MAX_ALIAS_BYTES >> 20));
        }
        // A copy is made of the smallest allocations, which the allocator rounds up to about twice their size.
        self.hold(2 * bytes)
    }

    pub(crate) fn parse(&mut self, bytes: usize) -> Result<(), String> {
        self.parsed = self.parsed.saturating_add(bytes);
        if self.parsed > MAX_PARSED_BYTES {
            return Err(format!("the lists and maps take more than {} MiB of memory", MAX_PARSED_BYTES >> 20));
        }
        self.hold(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_documents_get_more_than_one_but_not_without_end() {
        let documents_of = |bytes| {
            let mut budget = Budget::default();
            (0..).take_while(|_| budget.parse(bytes).inspect(|()| budget.end_document()).is_ok()).count()
        };
        assert_eq!(documents_of(MAX_PARSED_BYTES + 1), 0);
        assert!((50_000..60_000).contains(&documents_of(11 << 10)));
    }
}
