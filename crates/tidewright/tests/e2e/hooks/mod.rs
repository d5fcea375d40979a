//! Hooks, lookups and wishes to keep, for releases and Components alike.
