//! The few objects that histories are about, so that owners and strangers keep meeting at them.

use serde_json::{Value, json};

use crate::api::{Key, Kind};

/// The owners' own Namespace, which nobody delivers or deletes.
pub const HOME: &str = "home";
/// Tells apart the manifests that one object has had.
pub const STAMP: &str = "example.com/stamp";

/// Every other change of its value changes an immutable field, and it consents to being recreated.
pub const FIXED: Key = Key::new(Kind::Gadget, HOME, "fixed");

pub const KEYS: [Key; 14] = [
    Key::of_namespace("a"),
    Key::of_namespace("b"),
    Key::CRD,
    Key::new(Kind::ConfigMap, HOME, "x"),
    Key::new(Kind::ConfigMap, "a", "w"),
    Key::new(Kind::ConfigMap, "a", "x"),
    Key::new(Kind::ConfigMap, "a", "y"),
    Key::new(Kind::ConfigMap, "a", "z"),
    Key::new(Kind::Job, "b", "x"),
    FIXED,
    Key::new(Kind::Gadget, "a", "x"),
    Key::new(Kind::Gadget, "b", "x"),
    Key::new(Kind::Widget, HOME, "x"),
    Key::new(Kind::Widget, "a", "x"),
];

/// One manifest. An empty policy is not written down, and so is the default.
#[derive(Clone, PartialEq)]
pub struct Item {
    pub key: Key,
    pub version: &'static str,
    pub value: u8,
    /// Whether it has a second field, which a later revision may drop.
    pub extra: bool,
    pub wave: i16,
    pub delete_wave: i16,
    pub purged: bool,
    pub adoption: &'static str,
    pub update: &'static str,
    pub delete: &'static str,
    pub reconcile: &'static str,
    pub drift: &'static str,
}

impl Item {
    pub fn plain(key: Key) -> Self {
        // A Job cannot be changed in place.
        let update = if key.kind == Kind::Job { "recreate" } else { "" };
        Self {
            key,
            version: "v1",
            value: 0,
            extra: false,
            wave: 0,
            delete_wave: 0,
            purged: false,
            adoption: "",
            update,
            delete: "",
            reconcile: "",
            drift: "",
        }
    }

    fn annotations(&self) -> impl Iterator<Item = (&'static str, String)> {
        let order = |order: i16| if order == 0 { String::new() } else { order.to_string() };
        let all = [
            ("component-operator.cs.sap.com/apply-order", order(self.wave)),
            ("component-operator.cs.sap.com/delete-order", order(self.delete_wave)),
            (
                "component-operator.cs.sap.com/purge-order",
                if self.purged { self.wave.to_string() } else { String::new() },
            ),
            ("component-operator.cs.sap.com/adoption-policy", self.adoption.to_owned()),
            ("component-operator.cs.sap.com/update-policy", self.update.to_owned()),
            ("component-operator.cs.sap.com/delete-policy", self.delete.to_owned()),
            ("component-operator.cs.sap.com/reconcile-policy", self.reconcile.to_owned()),
            ("tidewright.dev/drift", self.drift.to_owned()),
            ("tidewright.dev/recreate-on-immutable", if self.key == FIXED { "true" } else { "" }.to_owned()),
        ];
        all.into_iter().filter(|(_, value)| !value.is_empty())
    }

    pub fn manifest(&self, stamp: u32) -> Value {
        let mut object = with_value(self.key, self.version, self.value);
        if self.extra {
            payload_mut(self.key, &mut object)["extra"] = json!("yes");
        }
        for (name, value) in self.annotations().chain([(STAMP, stamp.to_string())]) {
            object["metadata"]["annotations"][name] = json!(value);
        }
        object
    }
}

impl std::fmt::Debug for Item {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {} = {}{}", self.key, self.version, self.value, if self.extra { " and extra" } else { "" })?;
        self.annotations().try_for_each(|(name, value)| write!(f, " {}={value}", name.rsplit('/').next().unwrap()))
    }
}

pub fn with_value(key: Key, version: &str, value: u8) -> Value {
    let mut object = key.bare(version);
    match key.kind {
        // The schema would only slow the run down.
        Kind::Crd => {
            let versions = json!([{"name": "v1", "served": true}, {"name": "v2", "served": true}]);
            object["spec"] = json!({"group": Kind::Widget.group(), "names": {"kind": "Widget"}, "versions": versions});
        }
        Kind::Gadget => object["spec"]["class"] = json!(if key == FIXED { value / 2 } else { 0 }),
        _ => {}
    }
    payload_mut(key, &mut object)["value"] = json!(value.to_string());
    object
}

fn payload_path(key: Key) -> &'static [&'static str] {
    match key.kind {
        Kind::Namespace | Kind::Crd => &["metadata", "labels"],
        Kind::ConfigMap => &["data"],
        Kind::Job => &["spec", "template", "metadata", "labels"],
        _ => &["spec"],
    }
}

/// The map that holds `value` and `extra`.
pub fn payload(key: Key, object: &Value) -> &Value {
    payload_path(key).iter().fold(object, |place, name| &place[name])
}

pub fn payload_mut(key: Key, object: &mut Value) -> &mut Value {
    payload_path(key).iter().fold(object, |place, name| &mut place[name])
}

pub fn stamp_of(object: &Value) -> Option<u32> {
    object["metadata"]["annotations"][STAMP].as_str()?.parse().ok()
}

/// Moves containers so that they come no later and go no earlier than what they hold, as a valid set has it.
pub fn fit_containers(items: &mut [Item]) {
    let all = items.to_vec();
    for container in items.iter_mut() {
        let key = container.key;
        for content in all.iter().filter(|item| key.contains(item.key)) {
            container.wave = container.wave.min(content.wave);
            container.delete_wave = container.delete_wave.max(content.delete_wave);
        }
    }
}
