//! The values of a template. They keep as much of Go's types as a template can observe.

use std::borrow::{Borrow, Cow};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::{Rc, Weak};

use serde_json::Value as Json;

use crate::budget::{Charge, with_stack};

/// Cloning is cheap, and a clone of a map is the same map. There is no `Debug`: a value may be secret or cyclic.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64, IntType),
    Uint(u64),
    Float(f64),
    /// As in Go, a string need not be UTF-8.
    String(Text),
    /// Go's `[]byte`. It prints as a list of numbers, and `toString` makes a string of it.
    Bytes(Text),
    List(List),
    Map(Map),
    Record(SharedRecord),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    Uint32,
}

/// A Go struct: its fields are fixed, and naming one that it lacks is an error.
#[derive(Default)]
pub struct Record {
    /// What `typeOf` gives, such as `version.Info`.
    pub type_name: &'static str,
    pub fields: Vec<(String, Value)>,
    /// What `toJson` and `toYaml` write in place of the fields.
    pub serialized: Option<Value>,
    /// What is printed in place of the fields, as by a `String` method.
    pub printed: Option<String>,
    pub methods: Vec<(&'static str, Method)>,
    /// Only a part of the struct is here, so it cannot be printed or written.
    pub is_partial: bool,
}

/// `None` if it does not take these arguments.
pub type Method = Box<dyn Fn(&[Value]) -> Option<Value>>;

/// Made by converting a [`Record`] into a [`Value`].
#[derive(Clone)]
pub struct SharedRecord(Rc<(Record, Charge)>);

impl Deref for SharedRecord {
    type Target = Record;
    fn deref(&self) -> &Record {
        &self.0.0
    }
}

impl Value {
    /// Every number becomes a float, as in Helm's values.
    pub fn from_json(json: &Json) -> Self {
        import(json, false)
    }

    /// Whole numbers become `int64`, as in objects that a Go client reads from a cluster.
    pub fn from_json_with_integers(json: &Json) -> Self {
        import(json, true)
    }

    pub fn string(bytes: impl Into<Vec<u8>>) -> Self {
        Self::String(Text::new(bytes))
    }

    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes(Text::new(bytes))
    }

    /// Go's `[]any`.
    pub fn list(items: Vec<Value>) -> Self {
        Self::List(List::new(Element::Any, items))
    }

    /// Go's `[]string`.
    pub fn strings<S: Into<Vec<u8>>>(items: impl IntoIterator<Item = S>) -> Self {
        Self::List(List::new(Element::String, items.into_iter().map(Self::string).collect()))
    }

    pub fn map<K: Into<Vec<u8>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        Self::Map(Map::of(MapType::Any, entries))
    }

    pub fn int(number: i64) -> Self {
        Self::Int(number, IntType::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    /// The content of a string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => std::str::from_utf8(text).ok(),
            _ => None,
        }
    }

    /// The content of a string or a `[]byte`.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::String(text) | Self::Bytes(text) => Some(text),
            _ => None,
        }
    }

    /// Go's name for the type, which is safe to show in an error.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int) => "int",
            Self::Int(_, IntType::Int64) => "int64",
            Self::Int(_, IntType::Uint8) => "uint8",
            Self::Int(_, IntType::Uint32) => "uint32",
            Self::Uint(_) => "uint64",
            Self::Float(_) => "float64",
            Self::String(_) => "string",
            Self::Bytes(_) => "[]uint8",
            Self::List(list) => match list.element() {
                Element::Any => "[]interface {}",
                Element::String => "[]string",
                Element::Int => "[]int",
                Element::List => "[][]interface {}",
            },
            Self::Map(map) => match map.map_type() {
                MapType::Any => "map[string]interface {}",
                MapType::Strings | MapType::NilStrings => "map[string]string",
                MapType::Values => "common.Values",
                MapType::Files => "engine.files",
            },
            Self::Record(record) => record.type_name,
        }
    }

    pub(crate) fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(number, _) => *number != 0,
            Self::Uint(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::String(text) | Self::Bytes(text) => !text.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => map.len() > 0,
            Self::Record(_) => true,
        }
    }

    pub(crate) fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Int(number, _) => Some((*number).into()),
            Self::Uint(number) => Some((*number).into()),
            _ => None,
        }
    }
}

fn import(json: &Json, keep_integers: bool) -> Value {
    with_stack(|| match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => match number.as_i64() {
            Some(integer) if keep_integers => Value::int64(integer),
            _ => Value::Float(number.as_f64().unwrap_or_default()),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::list(items.iter().map(|item| import(item, keep_integers)).collect()),
        Json::Object(entries) => {
            Value::map(entries.iter().map(|(key, item)| (key.as_str(), import(item, keep_integers))))
        }
    })
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::string(text)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::string(text)
    }
}

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        let printed = record.printed.as_ref().map_or(0, String::len);
        let charge = Charge::new(size_of::<Record>() + record.fields.len() * 2 * ENTRY_OVERHEAD + printed);
        Self::Record(SharedRecord(Rc::new((record, charge))))
    }
}

/// Allocator and reference count overhead of one string or list.
const OVERHEAD: usize = 64;
/// The first node of a B-tree, which has room for eleven entries.
const MAP_OVERHEAD: usize = 400;
const ENTRY_OVERHEAD: usize = 48;

/// Immutable shared bytes.
#[derive(Clone)]
pub struct Text(Rc<(Box<[u8]>, Charge)>);

impl Text {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into().into_boxed_slice();
        let charge = Charge::new(bytes.len() + OVERHEAD);
        Self(Rc::new((bytes, charge)))
    }

    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self)
    }
}

impl Deref for Text {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &self.0.0
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (**self).cmp(other)
    }
}

/// The Go type of the elements of a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    Any,
    String,
    Int,
    List,
}

/// An immutable shared list.
#[derive(Clone)]
pub struct List(Rc<ListData>);

struct ListData {
    items: Vec<Value>,
    element: Element,
    /// Go's nil slice: empty, but `null` in JSON.
    is_nil: bool,
    /// In Go it would share its items with another list.
    is_part: bool,
    _charge: Charge,
}

impl List {
    pub(crate) fn new(element: Element, items: Vec<Value>) -> Self {
        Self::with(element, items, false)
    }

    pub(crate) fn part_of(whole: &Self, items: Vec<Value>) -> Self {
        Self::with(whole.element(), items, true)
    }

    fn with(element: Element, items: Vec<Value>, is_part: bool) -> Self {
        let _charge = Charge::new(items.capacity() * size_of::<Value>() + OVERHEAD);
        Self(Rc::new(ListData { items, element, is_nil: false, is_part, _charge }))
    }

    pub(crate) fn nil(element: Element) -> Self {
        Self(Rc::new(ListData {
            items: Vec::new(),
            element,
            is_nil: true,
            is_part: false,
            _charge: Charge::new(OVERHEAD),
        }))
    }

    pub(crate) fn element(&self) -> Element {
        self.0.element
    }

    pub(crate) fn is_nil(&self) -> bool {
        self.0.is_nil
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.0.is_part || Rc::strong_count(&self.0) > 1
    }
}

impl Deref for List {
    type Target = [Value];
    fn deref(&self) -> &[Value] {
        &self.0.items
    }
}

/// The Go type of a map.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MapType {
    Any,
    Strings,
    /// Empty, but `null` in JSON.
    NilStrings,
    /// Helm's own name for [`Self::Any`], which adds methods.
    Values,
    /// A chart's `.Files`.
    Files,
}

/// A shared map with string keys in byte order. Templates change it in place.
#[derive(Clone)]
pub struct Map(Rc<MapData>, MapType);

pub(crate) struct MapData {
    entries: RefCell<BTreeMap<Text, Value>>,
    charge: Charge,
}

impl Map {
    pub(crate) fn new(map_type: MapType) -> Self {
        Self(Rc::new(MapData { entries: RefCell::default(), charge: Charge::new(MAP_OVERHEAD) }), map_type)
    }

    pub fn of<K: Into<Vec<u8>>>(map_type: MapType, entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let map = Self::new(map_type);
        entries.into_iter().for_each(|(key, value)| map.insert(Text::new(key), value));
        map
    }

    /// The same map, as a conversion in Go gives it.
    pub fn as_type(&self, map_type: MapType) -> Self {
        Self(self.0.clone(), map_type)
    }

    pub fn get(&self, key: &[u8]) -> Option<Value> {
        self.0.entries.borrow().get(key).cloned()
    }

    /// A snapshot, so that the map may change while the caller walks it.
    pub fn entries(&self) -> Vec<(Text, Value)> {
        self.0.entries.borrow().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Hold this for as long as the result of `entries`.
    pub(crate) fn charge_snapshot(&self) -> Charge {
        Charge::new(self.len() * size_of::<(Text, Value)>())
    }

    pub(crate) fn get_or_zero(&self, key: &[u8]) -> Value {
        self.get(key).unwrap_or_else(|| match self.1 {
            MapType::Any | MapType::Values => Value::Nil,
            MapType::Strings | MapType::NilStrings => "".into(),
            MapType::Files => Value::bytes([]),
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.0.entries.borrow().len()
    }

    pub(crate) fn map_type(&self) -> MapType {
        self.1
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// For a map that no template has seen yet. Others go through `Context::insert`, which remembers them.
    pub(crate) fn insert(&self, key: Text, value: Value) {
        let replaced = self.0.entries.borrow_mut().insert(key, value);
        if replaced.is_none() {
            self.0.charge.add(ENTRY_OVERHEAD);
        }
    }

    pub(crate) fn remove(&self, key: &[u8]) {
        let removed = self.0.entries.borrow_mut().remove(key);
        if removed.is_some() {
            self.0.charge.release(ENTRY_OVERHEAD);
        }
    }

    pub(crate) fn downgrade(&self) -> Weak<MapData> {
        Rc::downgrade(&self.0)
    }
}

impl MapData {
    pub fn clear(&self) {
        dismantle(self.entries.take().into_values().collect());
    }
}

impl Drop for MapData {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Drop for ListData {
    fn drop(&mut self) {
        dismantle(std::mem::take(&mut self.items));
    }
}

/// Frees values without recursion: a loop in a template can nest lists a million deep.
fn dismantle(mut pending: Vec<Value>) {
    while let Some(value) = pending.pop() {
        match value {
            Value::List(List(list)) => {
                if let Some(mut list) = Rc::into_inner(list) {
                    pending.append(&mut list.items);
                }
            }
            Value::Map(Map(map, _)) => {
                if let Some(map) = Rc::into_inner(map) {
                    pending.extend(map.entries.take().into_values());
                }
            }
            _ => {}
        }
    }
}
