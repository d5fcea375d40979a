//! The import of a Helm release is killed, and run again.

use fastrand::Rng;
use serde_json::json;

use super::proxy::Proxy;
use super::rig::{Reach, Rig, program};
use crate::harness::*;

/// No fewer than an import makes.
const MOST_WRITES: usize = 36;

#[derive(Clone, Copy, Debug)]
pub struct Import {
    as_component: bool,
    killed_after_writes: usize,
}

impl Import {
    pub fn random(as_component: bool, rng: &mut Rng) -> Self {
        Self { as_component, killed_after_writes: rng.usize(..MOST_WRITES) }
    }

    pub fn run(self, scene: Scene) {
        let rig = Rig::new(scene, Reach::Namespace);
        let (user, program) = (&rig.user, program().display().to_string());
        if self.as_component {
            rig.start_operator();
        }
        user.write_chart("chart");
        user.sh("helm install shop chart --wait");
        let before = user.running();
        let import = format!("{program} import helm shop --yes");
        let there = format!("{import} {}", if self.as_component { "chart --component" } else { "" });
        let mut writes = self.killed_after_writes;
        while let Err(made) = kill_after(user, &there, writes) {
            user.sh(&if self.as_component {
                format!("{import} --undo")
            } else {
                format!("{program} export helm shop --yes")
            });
            writes %= made;
            println!("{}: the import makes only {made} writes, and is killed after {writes}", user.namespace);
        }
        assert_eq!(user.running(), before, "after the kill");
        user.sh(&there);
        if self.as_component {
            user.await_ready("shop");
        }
        assert_eq!((user.running(), user.sh("helm list -q")), (before.clone(), String::new()), "after the import");

        if self.as_component {
            user.patch("Component", "shop", json!({"spec": {"values": {"word": "second", "extra": false}}}));
            user.await_ready("shop");
        } else {
            user.sh(&format!("{program} apply shop chart --set word=second --set extra=false --yes"));
        }
        assert_eq!(user.get("ConfigMap", "a")["data"], json!({"key": "second"}));
        let after = user.running();
        assert!(!after.contains_key("Service \"extra\""), "an imported member is pruned like any other");
        for name in ["ConfigMap \"a\"", "ConfigMap \"b\"", "Deployment \"api\"", "Job \"seed\"", "Secret \"db\""] {
            assert_eq!(after[name][0], before[name][0], "{name} was replaced in the upgrade");
        }
    }
}

/// If the command ends before that, the error says how many writes it made.
fn kill_after(user: &User, command: &str, writes: usize) -> Result<(), usize> {
    let proxy = Proxy::start(&user.world, &user.place("command.json"));
    proxy.state().writes_left = Some(writes);
    let mut running = user.spawn(user.command(&format!("exec {command} -n $NS --kubeconfig command.json")));
    let outcome = eventually("the moment to strike", || match running.child.try_wait().unwrap() {
        Some(status) => {
            assert!(status.success(), "{}", running.so_far().all());
            Ok(Err(writes - proxy.state().writes_left.unwrap()))
        }
        None => proxy.state().is_holding.then_some(Ok(())).ok_or(String::new()),
    });
    drop(running);
    proxy.stop();
    // The lock of a killed command would otherwise have to run out.
    if user.exists("Lease", "tidewright.release.shop") {
        user.delete("Lease", "tidewright.release.shop");
    }
    outcome
}
