//! The state of an engine that functions may use.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Weak;

use crate::budget::{Budget, Limits};
use crate::value::{Map, MapData, Text, Value};

pub(crate) struct Context {
    pub budget: Budget,
    pub is_exact: bool,
    pub repeatable: Cell<bool>,
    pub output_bytes: Cell<usize>,
    /// Every cycle passes through one of these, so emptying them at the end frees all values.
    changed_maps: RefCell<HashMap<*const MapData, Weak<MapData>>>,
}

impl Context {
    pub fn new(limits: Limits) -> Self {
        let budget = Budget::new(limits);
        Self {
            budget,
            is_exact: false,
            repeatable: Cell::new(true),
            output_bytes: Cell::new(0),
            changed_maps: RefCell::default(),
        }
    }

    pub fn insert(&self, map: &Map, key: Text, value: Value) {
        if matches!(value, Value::List(_) | Value::Map(_) | Value::Record(_)) {
            let mut changed = self.changed_maps.borrow_mut();
            if changed.len() == changed.capacity() {
                changed.retain(|_, map| map.strong_count() > 0);
                let alive = changed.len();
                changed.reserve(alive);
            }
            let map = map.downgrade();
            changed.insert(map.as_ptr(), map);
        }
        map.insert(key, value);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.changed_maps.take().values().filter_map(Weak::upgrade).for_each(|map| map.clear());
    }
}
