//! What the cluster's own controllers do, one small piece at a time.

use serde_json::{Value, json};

use super::store::{CLEANUP, FOREGROUND};
use super::{Key, Kind, Store, Writer, finalizers, is_terminating};

#[derive(Clone, Copy, Debug)]
pub enum Chore {
    MakeReady(Key),
    /// Because its Namespace, its CRD or its last owner is going or gone.
    Collect(Key),
    LiftFinalizer(Key, &'static str),
    RemoveNamespace(Key),
}

pub fn is_ready(key: Key, object: &Value) -> bool {
    match key.kind {
        Kind::Gadget => object["status"]["observedGeneration"] == object["metadata"]["generation"],
        Kind::Crd | Kind::Job => object["status"]["conditions"].is_array(),
        _ => true,
    }
}

impl Store {
    pub fn chores(&self) -> Vec<Chore> {
        let mut chores = Vec::new();
        for (&key, object) in &self.objects {
            if !is_terminating(object) {
                chores.extend((!is_ready(key, object)).then_some(Chore::MakeReady(key)));
                chores.extend(self.is_abandoned(object).then_some(Chore::Collect(key)));
                continue;
            }
            let mut contents = self.objects.iter().filter(|(other, _)| key.contains(**other)).peekable();
            let held_by = finalizers(object);
            if contents.peek().is_some() {
                chores.extend(
                    contents.filter(|(_, object)| !is_terminating(object)).map(|(key, _)| Chore::Collect(*key)),
                );
            } else if let Some(own) = [CLEANUP, FOREGROUND].into_iter().find(|own| held_by.contains(own)) {
                chores.push(Chore::LiftFinalizer(key, own));
            } else if held_by.is_empty() {
                chores.push(Chore::RemoveNamespace(key));
            }
        }
        chores
    }

    fn is_abandoned(&self, object: &Value) -> bool {
        let exists = |owner: &Value| self.objects.values().any(|other| other["metadata"]["uid"] == owner["uid"]);
        object["metadata"]["ownerReferences"].as_array().is_some_and(|owners| !owners.iter().any(exists))
    }

    pub fn do_chore(&mut self, chore: Chore) {
        match chore {
            Chore::MakeReady(key) => {
                let holds = |name| json!({"type": name, "status": "True"});
                let status = match key.kind {
                    Kind::Crd => json!({"conditions": [holds("NamesAccepted"), holds("Established")]}),
                    Kind::Job => json!({"conditions": [holds("Complete")]}),
                    _ => json!({"observedGeneration": self.objects[&key]["metadata"]["generation"]}),
                };
                self.set_status(key, status);
            }
            Chore::Collect(key) => drop(self.delete(key, &Value::Null)),
            Chore::LiftFinalizer(key, finalizer) => self.lift_finalizer(key, finalizer),
            Chore::RemoveNamespace(key) => self.remove(key),
        }
    }

    pub fn lift_finalizer(&mut self, key: Key, finalizer: &str) {
        let _ = self.edit(key, Writer::named("controller"), |object| {
            object["metadata"]["finalizers"] =
                finalizers(object).into_iter().filter(|name| *name != finalizer).collect();
        });
    }
}
