//! Hooks, lookups and wishes to keep, for releases and Components alike.

mod keeping;
mod lookups;
mod running;
mod showing;

use serde_json::{Value, json};

use crate::harness::*;

/// An owner named `app`, of either kind.
struct App {
    user: User,
    is_component: bool,
}

impl std::ops::Deref for App {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        &self.user
    }
}

/// Runs `scenario` for a release and for a Component, each in a namespace of its own.
fn for_both(name: &str, scenario: impl Fn(&App) + Sync) {
    std::thread::scope(|scope| {
        for (is_component, kind) in [(false, "release"), (true, "component")] {
            let app = App { user: User::new(&format!("{name}-{kind}")), is_component };
            let scenario = &scenario;
            std::thread::Builder::new().name(kind.to_owned()).spawn_scoped(scope, move || scenario(&app)).unwrap();
        }
    });
}

impl App {
    /// `files` maps paths to text.
    fn offer(&self, files: &Value) {
        if self.is_component {
            self.publish_files("app", serde_json::from_str(&self.expand(&files.to_string())).unwrap());
            return self.component("app", json!({"requeueInterval": "300ms", "timeout": "10m"}));
        }
        let _ = std::fs::remove_dir_all(self.user.place("app"));
        for (name, text) in files.as_object().unwrap() {
            self.user.write(&format!("app/{name}"), text.as_str().unwrap());
        }
    }

    #[track_caller]
    fn deliver(&self, files: &Value) {
        self.offer(files);
        self.again();
    }

    #[track_caller]
    fn fails(&self, files: &Value, text: &str) {
        self.offer(files);
        match self.is_component {
            true => drop(self.await_state("app", "Error", text)),
            false => drop(self.user.exits(1, "apply app app").says(&self.expand(text))),
        }
    }

    /// Delivers the same inputs, with their lookups repeated.
    #[track_caller]
    fn again(&self) {
        if self.is_component {
            self.await_ready("app");
            self.reconcile_now("app");
            self.await_ready("app");
        } else {
            self.user.run("apply app app");
        }
    }

    #[track_caller]
    fn uninstall(&self) {
        if self.is_component { self.remove("app") } else { drop(self.user.run("delete app")) }
    }

    #[track_caller]
    fn uid_of(&self, kind: &str, name: &str) -> String {
        uid(&self.get(kind, name)).to_owned()
    }
}
