//! Repairs in one namespace, alone and while the writes of another wait for a webhook that never answers.

use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::time::sleep;

use crate::api::{Change, each, name};
use crate::arena::Arena;
use crate::operators::owners;
use crate::operators::{Source, component};
use crate::results::percentile;
use crate::workload::{config_maps, moved_to, namespace, object, plain, yaml};

const HUNG: &str = "hung";
/// More than there are passes for one namespace.
const HUNG_OWNERS: usize = 20;
const REPAIRS: usize = 40;

/// Each hung owner has `size` ConfigMaps.
pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let members = config_maps(2 * REPAIRS);
    let owner = Source::create(arena, "app", plain(yaml(&members))).await?.owner("app", json!({}));
    owners::install(arena, slice::from_ref(&owner), &members).await?;
    arena.guard("alone", repair(arena, "alone", &members[..REPAIRS])).await?;

    let webhook = TcpListener::bind("127.0.0.1:0").await?;
    hang_a_namespace(arena, &webhook, size).await?;
    let mut held = Vec::new();
    while held.len() < crate::api::IN_FLIGHT {
        held.push(arena.guard("hang", async { Ok(webhook.accept().await?) }).await?);
    }
    arena.rest().await;
    arena.guard("behind", repair(arena, "behind", &members[REPAIRS..])).await?;
    let is_of_hung = |it: &&tidewright_sandbox::Request| it.namespace == HUNG && it.resource == "configmaps";
    let written = arena.requests().iter().filter(is_of_hung).filter(|it| it.is_write()).count();
    ensure!(written < HUNG_OWNERS * size, "the hung namespace was done before the repairs");
    Ok(())
}

async fn hang_a_namespace(arena: &Arena<'_>, webhook: &TcpListener, size: usize) -> Result<()> {
    let in_hung = |object| moved_to(HUNG, object);
    arena.admin.apply(&namespace(HUNG)).await?;
    let configuration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": HUNG},
        "webhooks": [{
            "name": "hung.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "failurePolicy": "Ignore", "timeoutSeconds": 10,
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": HUNG}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]}],
            "clientConfig": {"url": format!("https://{}", webhook.local_addr()?)},
        }],
    });
    arena.admin.apply(&configuration).await?;
    sleep(Duration::from_secs(1)).await;
    let member = |number| format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${{OWNER}}-{number}\n");
    let files = json!({"spec": {"files": plain((0..size).map(member).collect())}});
    arena.admin.apply(&in_hung(object("core.cs.sap.com/v1alpha1", "Blueprint", HUNG, files))).await?;
    let owner = |name: String| in_hung(component(&name, HUNG, json!({"postBuild": {"substitute": {"OWNER": name}}})));
    let owners: Vec<_> = (0..HUNG_OWNERS).map(|number| owner(format!("hung-{number}"))).collect();
    each(&owners, |owner| arena.admin.apply(owner)).await
}

async fn repair(arena: &Arena<'_>, step: &str, members: &[Value]) -> Result<()> {
    let (mut watch, mut times) = (arena.admin.watch(&members[0]).await?, Vec::new());
    for member in members {
        let is_right = |change: &Change| change.object.as_ref().is_some_and(|it| it.data["data"] == member["data"]);
        let disturbed = Instant::now();
        arena.admin.merge(member, json!({"data": {"key": "by hand"}})).await?;
        watch.next(|change| change.name == name(member) && !is_right(change)).await?;
        let repaired = watch.next(|change| change.name == name(member) && is_right(change)).await?.at;
        times.push(repaired.duration_since(disturbed).as_secs_f64() * 1000.0);
        // Together longer than the webhook's timeout, so that the hung requests are replaced meanwhile.
        sleep(Duration::from_millis(300)).await;
    }
    arena.record(&format!("{step}.median-ms"), percentile(&mut times, 50));
    arena.record(&format!("{step}.p90-ms"), percentile(&mut times, 90));
    Ok(())
}
