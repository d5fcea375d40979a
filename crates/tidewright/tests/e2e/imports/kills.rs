//! An import is killed before each of its writes.

use crate::faults::proxy::Proxy;
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn a_killed_import_or_export_is_finished_by_running_it_again() {
    let world = World::private(&[]);
    let proxy = Proxy::before(&world);
    let user = User { scene: Some(world.scene("kills")), ..User::offline() };
    user.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    user.write("chart/templates/a.yaml", &config_map("a", "{{ randAlpha 8 }}").to_string());
    user.sh("helm install shop chart; helm upgrade shop chart");
    let before = user.running();
    let flags = format!("--yes -n $NS --kubeconfig {}", world.sandbox.kubeconfig_for(OPERATOR_USER).display());
    // Returns whether it came to the kill.
    let run = |command: &str, writes: usize| {
        proxy.state().writes_left = Some(writes);
        let mut running = user.launch(&format!("{command} {flags}"));
        let is_struck = eventually("the moment to strike", || match running.child.try_wait().unwrap() {
            Some(status) => {
                assert!(status.success(), "{}", running.so_far().all());
                Ok(false)
            }
            None => proxy.state().is_holding.then_some(true).ok_or(String::new()),
        });
        drop(running);
        *proxy.state() = Default::default();
        // The lock of a killed command would otherwise have to run out.
        user.sh("kubectl delete lease tidewright.release.shop --ignore-not-found");
        is_struck
    };
    for (there, back) in
        [("import helm shop", "export helm shop"), ("import helm shop chart --component", "import helm shop --undo")]
    {
        let is_struck = |writes: &usize| {
            let is_import_struck = run(there, *writes);
            user.run(&format!("{there} --yes"));
            assert_eq!((user.running(), user.sh("helm list -q")), (before.clone(), String::new()), "{there}: {writes}");
            let is_struck = run(back, *writes) || is_import_struck;
            user.shell(&format!("tidewright {back} --yes"));
            assert_eq!(
                (user.running(), user.sh("helm history shop | wc -l")),
                (before.clone(), "3".into()),
                "{back}: {writes}"
            );
            user.exits(1, "status shop");
            is_struck
        };
        let kills = (0..).take_while(is_struck).count();
        assert!(kills >= 10, "{there}: {kills}");
    }
}
