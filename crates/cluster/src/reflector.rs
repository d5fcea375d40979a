//! The cache behind every watch: it merges lists, events and the replies to our own requests.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use crate::follow::{Event, ordinal};

/// What became of one object.
pub struct Change<K, V> {
    pub key: K,
    pub old: Option<Arc<V>>,
    pub new: Option<Arc<V>>,
    /// The final state of an object that is gone, if the watch told it.
    pub last: Option<V>,
}

/// Between lists it never goes back in time. A list replaces all that was known when it began, whatever the versions:
/// etcd may have been restored from a backup.
pub struct Reflector<K, V> {
    objects: HashMap<K, Arc<V>>,
    resource_version: fn(&V) -> &str,
    /// The watch has delivered everything up to this resource version.
    seen_up_to: u64,
    /// During a list: the objects that neither it nor a reply has told of since it began.
    unconfirmed: HashSet<K>,
}

impl<K: Clone + Eq + Hash, V> Reflector<K, V> {
    pub fn new(resource_version: fn(&V) -> &str) -> Self {
        Self { objects: HashMap::new(), resource_version, seen_up_to: 0, unconfirmed: HashSet::new() }
    }

    fn version(&self, object: &V) -> u64 {
        ordinal((self.resource_version)(object))
    }

    pub fn get(&self, key: &K) -> Option<&Arc<V>> {
        self.objects.get(key)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&K, &Arc<V>)> {
        self.objects.iter()
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = &Arc<V>> {
        self.objects.values()
    }

    /// `object` is that of the event, if it has one and it could be read.
    pub fn take(&mut self, event: &Event, object: Option<(K, V)>) -> Vec<Change<K, V>> {
        match *event {
            Event::ListStarted => self.unconfirmed = self.objects.keys().cloned().collect(),
            Event::ListDone(version) => {
                self.seen_up_to = ordinal(version);
                return std::mem::take(&mut self.unconfirmed).into_iter().map(|key| self.set(key, None)).collect();
            }
            _ => {}
        }
        let Some((key, object)) = object else { return Vec::new() };
        if !matches!(event, Event::Listed(_)) {
            self.seen_up_to = self.version(&object);
        }
        let is_overtaken = self.get(&key).is_some_and(|known| self.version(known) > self.version(&object));
        match event {
            _ if !self.unconfirmed.remove(&key) && is_overtaken => Vec::new(),
            Event::Removed(_) => vec![Change { last: Some(object), ..self.set(key, None) }],
            _ => vec![self.set(key, Some(Arc::new(object)))],
        }
    }

    /// Takes in a reply, so that the next pass does not start from an older state.
    pub fn remember(&mut self, key: K, object: Arc<V>) -> Option<Change<K, V>> {
        let is_news = match self.get(&key) {
            Some(known) => self.unconfirmed.contains(&key) || self.version(&object) >= self.version(known),
            // The watch may already have delivered this object's deletion, and would never correct us.
            None => self.version(&object) > self.seen_up_to,
        };
        self.unconfirmed.remove(&key);
        is_news.then(|| self.set(key, Some(object)))
    }

    /// For an object that a reply has shown to be gone.
    pub fn forget(&mut self, key: K) -> Change<K, V> {
        self.set(key, None)
    }

    fn set(&mut self, key: K, new: Option<Arc<V>>) -> Change<K, V> {
        let old = match &new {
            Some(new) => self.objects.insert(key.clone(), new.clone()),
            None => self.objects.remove(&key),
        };
        Change { key, old, new, last: None }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::RawValue;

    use super::*;

    /// Steps read `list`, `done 5`, or a verb and an object with its version, as in `changed a7`.
    fn after(steps: &str) -> String {
        let mut cache = Reflector::new(String::as_str);
        for step in steps.split(", ") {
            let (verb, argument) = step.split_once(' ').unwrap_or((step, " "));
            let (object, raw) = ((argument.chars().next().unwrap(), argument[1..].to_owned()), RawValue::NULL);
            let event = match verb {
                "list" => Event::ListStarted,
                "listed" => Event::Listed(raw),
                "done" => Event::ListDone(argument),
                "changed" => Event::Changed(raw),
                "removed" => Event::Removed(raw),
                _ => {
                    cache.remember(object.0, Arc::new(object.1));
                    continue;
                }
            };
            cache.take(&event, event.object().and(Some(object)));
        }
        ('a'..='b').filter_map(|key| Some(format!("{key}{}", cache.get(&key)?))).collect()
    }

    #[test]
    fn only_a_list_takes_the_cache_back_in_time() {
        for (steps, expected) in [
            ("reply a9, changed a7", "a9"),
            ("reply a9, removed a7", "a9"),
            ("changed a7, removed a9, reply a8", ""),
            ("list, reply a9, reply b8, listed a5, done 6", "a9b8"),
            ("changed a8, reply b9, list, listed a3, done 4", "a3"),
            ("changed a8, reply b9, list, listed a3, done 20", "a3"),
            ("changed a8, list, reply a5, listed a3, done 4, changed b6", "a5b6"),
        ] {
            assert_eq!(after(steps), expected, "{steps}");
        }
    }
}
