//! Bounds the memory of what is read. A few bytes of text can make a map, and an alias can copy thousands.

use serde_json::Value;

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

#[derive(Default)]
pub struct Budget {
    copied: usize,
    parsed: usize,
    documents: usize,
}

impl Budget {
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
