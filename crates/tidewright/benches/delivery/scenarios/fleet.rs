//! Many owners of four objects, which share a source and differ by one variable.

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::{by_kind, each};
use crate::arena::Arena;
use crate::args::Contestant;
use crate::floor;
use crate::operators::Source;
use crate::operators::owners::{self, Goal};
use crate::workload::{Files, app_names, app_template, apps, plain};

/// Stands for the owner's name in the source.
pub const NAME: &str = "${name}";

pub fn files(version: u32) -> Files {
    plain(app_template(NAME, version))
}

pub fn spec(name: &str) -> Value {
    json!({"postBuild": {"substitute": {"name": name}}})
}

pub fn owner(source: &Source, name: &str) -> Value {
    source.owner(name, spec(name))
}

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let names = app_names(size);
    let (admin, installed, upgraded) = (&arena.admin, apps(&names, 1), apps(&names, 2));
    if arena.contestant == Contestant::Floor {
        let (fleet, api) = (super::install_by_floor(arena, &names, &installed).await?, arena.contestant_api()?);
        let deployments = &by_kind(&upgraded)["Deployment"];
        let observed = Goal::Observed { labels: deployments[0]["metadata"]["labels"].clone() };
        let upgrade = floor::upgrade(&api, &fleet, &upgraded);
        owners::measure(arena, "upgrade", (deployments, observed), upgrade, admin.expect_present(&upgraded)).await?;
        return measure_deletion(arena, &fleet, &upgraded, floor::delete(&api, &fleet, &upgraded)).await;
    }
    let source = Source::create(arena, "app", files(1)).await?;
    let fleet: Vec<_> = names.iter().map(|name| owner(&source, name)).collect();
    owners::install(arena, &fleet, &installed).await?;
    let (publish, goal) = (source.publish(files(2), 2), Goal::Revision(source.revision(2)));
    owners::measure(arena, "upgrade", (&fleet, goal), publish, admin.expect_present(&upgraded)).await?;
    measure_deletion(arena, &fleet, &upgraded, each(&fleet, |owner| admin.delete(owner))).await
}

/// An owner may be let go while its members are still there.
async fn measure_deletion(
    arena: &Arena<'_>,
    fleet: &[Value],
    members: &[Value],
    delete: impl Future<Output = Result<()>>,
) -> Result<()> {
    let everything = [fleet, members].concat();
    let kinds = by_kind(&everything);
    let goals = kinds.values().map(|objects| (&objects[..], Goal::Gone)).collect();
    owners::measure_all(arena, "delete", goals, delete, arena.admin.expect_absent(&everything)).await
}
