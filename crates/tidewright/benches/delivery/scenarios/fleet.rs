//! Many owners of four objects, which share a source and differ by one variable.

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::each;
use crate::arena::Arena;
use crate::args::Contestant;
use crate::floor;
use crate::operators::Source;
use crate::operators::owners::{self, Goal};
use crate::workload::{Files, app_names, app_template, apps, plain};

pub fn files(version: u32) -> Files {
    plain(app_template("${name}", version))
}

pub fn owner(source: &Source, name: &str) -> Value {
    source.owner(name, json!({"postBuild": {"substitute": {"name": name}}}))
}

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let names = app_names(size);
    let (admin, upgraded) = (&arena.admin, apps(&names, 2));
    if arena.contestant == Contestant::Floor {
        let (owners, api) = (super::install_by_floor(arena, &names, &apps(&names, 1)).await?, arena.contestant_api());
        arena.measure("upgrade", floor::upgrade(&api, &owners, &upgraded), admin.expect_present(&upgraded)).await?;
        return arena.measure("delete", floor::delete(&api, &owners, &upgraded), admin.expect_absent(&upgraded)).await;
    }
    let (source, fleet) = install(arena, &names).await?;
    let (publish, goal) = (source.publish(files(2), 2), Goal::Revision(source.revision(2)));
    owners::measure(arena, "upgrade", (&fleet, goal), publish, admin.expect_present(&upgraded)).await?;
    let delete = each(&fleet, |owner| admin.delete(owner));
    owners::measure(arena, "delete", (&fleet, Goal::Gone), delete, admin.expect_absent(&upgraded)).await
}

pub async fn install_only(arena: &Arena<'_>, size: usize) -> Result<()> {
    let names = app_names(size);
    match arena.contestant {
        Contestant::Floor => super::install_by_floor(arena, &names, &apps(&names, 1)).await.map(drop),
        _ => install(arena, &names).await.map(drop),
    }
}

async fn install<'a>(arena: &'a Arena<'a>, names: &[String]) -> Result<(Source<'a>, Vec<Value>)> {
    let source = Source::create(arena, "app", files(1)).await?;
    let fleet: Vec<_> = names.iter().map(|name| owner(&source, name)).collect();
    owners::install(arena, &fleet, &apps(names, 1)).await?;
    Ok((source, fleet))
}
