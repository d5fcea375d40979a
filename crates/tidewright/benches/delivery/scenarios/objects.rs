//! One owner of many ConfigMaps, and then a change to one of them.

use anyhow::Result;
use serde_json::{Value, json};

use crate::arena::Arena;
use crate::args::Contestant;
use crate::operators::Source;
use crate::operators::owners::{self, Goal};
use crate::tools;
use crate::workload::{APPLY_ORDER, chart, config_maps, plain, yaml};

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let members = config_maps(size);
    let file = || anyhow::Ok(tools::write(arena, &plain(yaml(&members)))?.join("objects.yaml"));
    let command = match arena.contestant {
        Contestant::Floor => return super::install_by_floor(arena, &["all".into()], &members).await.map(drop),
        Contestant::TidewrightApply => tools::tidewright_apply(&arena.args.tidewright, &file()?),
        Contestant::Kubectl => tools::kubectl_apply(&file()?),
        Contestant::Helm => tools::helm_install("all", &tools::write(arena, &chart(yaml(&members)))?),
        _ => return by_operator(arena, members).await,
    };
    arena.measure("install", arena.run(command), arena.admin.expect_present(&members)).await
}

pub async fn run_in_waves(arena: &Arena<'_>, waves: usize) -> Result<()> {
    let mut members = config_maps(waves * 10);
    for (number, member) in members.iter_mut().enumerate() {
        member["metadata"]["annotations"] = json!({APPLY_ORDER: (number / 10).to_string()});
    }
    by_operator(arena, members).await
}

async fn by_operator(arena: &Arena<'_>, mut members: Vec<Value>) -> Result<()> {
    let source = Source::create(arena, "all", plain(yaml(&members))).await?;
    let owner = [source.owner("all", json!({}))];
    owners::install(arena, &owner, &members).await?;

    members[0]["data"]["key"] = "second".into();
    let (publish, goal) = (source.publish(plain(yaml(&members)), 2), Goal::Revision(source.revision(2)));
    owners::measure(arena, "change", (&owner, goal), publish, arena.admin.expect_present(&members)).await
}
