//! How many requests a command makes, counted at the API server.

use super::User;
use crate::harness::manifests::*;
use crate::harness::{OPERATOR_USER, World};

#[test]
fn an_apply_keeps_to_its_budget_and_watches_only_once_it_has_to_wait() {
    let user = User { scene: Some(World::empty().scene("cost")), ..User::offline() };
    let kubeconfig = user.world.sandbox.kubeconfig_for(OPERATOR_USER);
    let apply = format!("apply app app.yaml -n $NS --kubeconfig {}", kubeconfig.display());
    let mut manifests: Vec<_> = (0..300).map(|n| config_map(&format!("m{n}"), "1")).collect();
    user.want(&manifests);
    user.run(&apply).says("300 changes");
    let requests = user.world.requests();
    assert!((300..=300 + 15).contains(&requests.len()), "{} requests", requests.len());
    assert!(!requests.iter().any(|request| request.watch), "{requests:#?}");

    manifests.extend([deployment("api", 1).held(), object("v1", "ServiceAccount", "api")]);
    user.want(&manifests);
    let waiting = user.launch(&apply);
    waiting.await_text(&user.expand("waiting  wave 0: Deployment $NS/api"));
    user.delete("ServiceAccount", "api");
    waiting.await_text(&user.expand("repaired ServiceAccount $NS/api"));
    user.release_pods();
    waiting.finish().with_code(0);
}
