//! Many releases of one Helm chart.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::arena::Arena;
use crate::args::Contestant;
use crate::operators::{Source, owners};
use crate::tools;
use crate::workload::{app_names, app_template, apps, chart};

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let names = app_names(size);
    let (members, chart) = (apps(&names, 1), chart(app_template("{{ .Release.Name }}", 1)));
    match arena.contestant {
        Contestant::Floor => super::install_by_floor(arena, &names, &members).await.map(drop),
        Contestant::Helm => {
            let chart = tools::write(arena, &chart)?;
            // Enough to keep every core busy. More would only add to its memory.
            let at_once = 2 * std::thread::available_parallelism()?.get();
            let installs = stream::iter(&names).map(|name| arena.run(tools::helm_install(name, &chart)));
            let work = installs.buffer_unordered(at_once).try_collect();
            arena.measure("install", work, arena.admin.expect_present(&members)).await
        }
        _ => {
            let source = Source::create(arena, "chart", chart).await?;
            let fleet: Vec<_> = names.iter().map(|name| source.owner(name, json!({}))).collect();
            owners::install(arena, &fleet, &members).await
        }
    }
}
