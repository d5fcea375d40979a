//! A cache bounded in bytes that drops the least recently used entries and shares concurrent loads.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{Disk, Result, error};

pub type Key = [u8; 32];
type Shared = Arc<dyn Any + Send + Sync>;

/// Stands for the bookkeeping, so that many tiny entries are bounded too.
const ENTRY_OVERHEAD: u64 = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheStats {
    pub bytes: u64,
    pub entries: u64,
    pub hits: u64,
    pub misses: u64,
    pub evictions: u64,
}

struct State {
    /// Each with its weight.
    entries: LruCache<Key, (Shared, u64)>,
    stats: CacheStats,
}

pub struct Cache {
    capacity: u64,
    disk: Option<Arc<Disk>>,
    state: Mutex<State>,
    loading: Mutex<HashMap<Key, Weak<OnceCell<Result<Shared>>>>>,
}

impl Cache {
    pub fn new(capacity: u64) -> Self {
        let state = Mutex::new(State { entries: LruCache::unbounded(), stats: CacheStats::default() });
        Self { capacity, disk: None, state, loading: Mutex::default() }
    }

    pub fn backed_by(self, disk: Option<Arc<Disk>>) -> Self {
        Self { disk, ..self }
    }

    /// As [`Self::get_or_load`], for a download that is kept on disk too. `key` must cover the login, and name content
    /// that never changes.
    pub async fn download(&self, key: Key, load: impl Future<Output = Result<Bytes>>) -> Result<Bytes> {
        let load = async {
            if let Some(disk) = self.disk.clone()
                && let Ok(Some(bytes)) = tidewright_budget::blocking(move || disk.get(&key)).await
            {
                return Ok((bytes.clone(), bytes.len()));
            }
            let bytes = load.await?;
            self.write_to_disk(key, bytes.clone()).await;
            Ok((bytes.clone(), bytes.len()))
        };
        self.get_or_load(key, load).await
    }

    /// Keeps what came with another download.
    pub async fn put_download(&self, key: Key, bytes: Bytes) {
        self.put(key, bytes.clone(), bytes.len());
        self.write_to_disk(key, bytes).await;
    }

    async fn write_to_disk(&self, key: Key, bytes: Bytes) {
        if let Some(disk) = self.disk.clone() {
            let _ = tidewright_budget::blocking(move || disk.put(&key, &bytes)).await;
        }
    }

    /// One `load` for all who ask while it runs. Nothing is kept.
    pub async fn share<T: Clone + Send + Sync + 'static>(
        &self,
        key: Key,
        load: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.get_or_load(key, async { load.await.map(|value| (value, usize::MAX)) }).await
    }

    pub fn stats(&self) -> CacheStats {
        let state = self.state.lock();
        CacheStats { entries: state.entries.len() as u64, ..state.stats }
    }

    pub fn get<T: Clone + 'static>(&self, key: &Key) -> Option<T> {
        self.state.lock().entries.get(key)?.0.downcast_ref().cloned()
    }

    /// A value heavier than the whole cache is not kept.
    pub fn put<T: Send + Sync + 'static>(&self, key: Key, value: T, weight: usize) {
        let weight = (weight as u64).saturating_add(ENTRY_OVERHEAD);
        if weight > self.capacity {
            return self.remove(&key);
        }
        let State { entries, stats } = &mut *self.state.lock();
        stats.bytes += weight;
        stats.bytes -= entries.put(key, (Arc::new(value), weight)).map_or(0, |(_, replaced)| replaced);
        while stats.bytes > self.capacity
            && let Some((_, (_, freed))) = entries.pop_lru()
        {
            stats.bytes -= freed;
            stats.evictions += 1;
        }
    }

    pub fn remove(&self, key: &Key) {
        let State { entries, stats } = &mut *self.state.lock();
        stats.bytes -= entries.pop(key).map_or(0, |(_, weight)| weight);
    }

    /// The cached value, or else the outcome of one `load` that all concurrent callers share. Failures are not kept.
    /// If the caller that is loading is dropped, one of those waiting takes over.
    pub async fn get_or_load<T: Clone + Send + Sync + 'static>(
        &self,
        key: Key,
        load: impl Future<Output = Result<(T, usize)>>,
    ) -> Result<T> {
        let flight = {
            // Looked up under this lock: a load stores its value before it leaves the list.
            let mut loading = self.loading.lock();
            if let Some(value) = self.get(&key) {
                self.state.lock().stats.hits += 1;
                return Ok(value);
            }
            loading.retain(|_, flight| flight.strong_count() > 0);
            let flight = loading.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            loading.insert(key, Arc::downgrade(&flight));
            flight
        };
        let outcome = flight.get_or_init(|| async {
            self.state.lock().stats.misses += 1;
            let outcome = load.await;
            tidewright_budget::unless_stopped().await;
            let outcome = outcome.map(|(value, weight)| {
                self.put(key, value.clone(), weight);
                Arc::new(value) as Shared
            });
            self.loading.lock().remove(&key);
            outcome
        });
        let shared = outcome.await.clone()?;
        shared.downcast_ref::<T>().cloned().ok_or_else(|| error!(Unavailable, "two kinds of value share a cache key"))
    }
}
