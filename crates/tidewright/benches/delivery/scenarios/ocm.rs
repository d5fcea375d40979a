//! Many chains of Repository, Component, Resource and Deployer, each with its own component in one registry.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tidewright_ocm::{Client, Config, NewComponent, Options, RepositorySpec, Session};

use crate::api::each;
use crate::arena::Arena;
use crate::args::Contestant;
use crate::operators::owners::{self, Goal};
use crate::workload::{NAMESPACE, app, app_names, apps, object, yaml};

const DELIVERY: &str = "delivery.ocm.software/v1alpha1";
const VERSION: &str = "1.0.0";

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let names = app_names(size);
    let members = apps(&names, 1);
    if arena.contestant == Contestant::Floor {
        return super::install_by_floor(arena, &names, &members).await.map(drop);
    }
    let url = format!("http://{}", arena.sandbox.registry_address().context("the sandbox has no registry")?);
    let session =
        &Session::new(&Client::new(Options::default()), RepositorySpec::registry(&url, "")?, Config::default());
    let publish = each(&names, |name| async move {
        let component = NewComponent::new(&component_name(name), VERSION, "bench");
        session.publish(&component.with_blob("manifests", "application/x-yaml", yaml(&app(name, 1)))).await?;
        Ok(())
    });
    arena.guard("publish", publish).await?;

    let chains: Vec<_> = names.iter().map(|name| chain(name, &url)).collect();
    let deployers: Vec<_> = chains.iter().map(|[.., deployer]| deployer.clone()).collect();
    // Link by link, so that no controller backs off for want of an object that is yet to be created.
    let links = (0..4).flat_map(|link| chains.iter().map(move |chain| &chain[link]));
    let create = each(links, |link| arena.admin.apply(link));
    let verify = arena.admin.expect_present(&members);
    owners::measure(arena, "install", (&deployers, Goal::Generation(1)), create, verify).await
}

fn component_name(name: &str) -> String {
    format!("example.test/{name}")
}

fn chain(name: &str, url: &str) -> [Value; 4] {
    let link = |kind, spec: Value| object(DELIVERY, kind, name, json!({"spec": spec}));
    let (previous, component) = (json!({"name": name}), component_name(name));
    let resource = json!({"byReference": {"resource": {"name": "manifests"}}});
    let deployer = json!({"resourceRef": {"name": name, "namespace": NAMESPACE}});
    [
        link("Repository", json!({"repositorySpec": {"type": "OCIRegistry", "baseUrl": url}, "interval": "60m"})),
        link(
            "Component",
            json!({"repositoryRef": previous, "component": component, "semver": VERSION, "interval": "60m"}),
        ),
        link("Resource", json!({"componentRef": previous, "resource": resource})),
        json!({"apiVersion": DELIVERY, "kind": "Deployer", "metadata": {"name": name}, "spec": deployer}),
    ]
}
