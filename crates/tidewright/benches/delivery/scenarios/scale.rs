//! The fleet's install, with the owners dealt out over namespaces that each have a copy of the source.

use anyhow::Result;

use super::fleet;
use crate::api::each;
use crate::arena::Arena;
use crate::args::Contestant;
use crate::operators::{blueprint, component, owners};
use crate::workload::{app, app_names, moved_to, namespace, plain, yaml};

pub const NAMESPACES: usize = 100;
const SOURCE: &str = "app";

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let namespaces: Vec<_> = (0..size.min(NAMESPACES)).map(|number| format!("team-{number}")).collect();
    let prepare = each(&namespaces, |name| async move {
        let template: Vec<_> = app(fleet::NAME, 1).into_iter().map(|member| moved_to(name, member)).collect();
        arena.admin.apply(&namespace(name)).await?;
        arena.admin.apply(&moved_to(name, blueprint(SOURCE, &plain(yaml(&template))))).await
    });
    arena.guard("prepare", prepare).await?;

    let (mut fleet, mut members) = (Vec::new(), Vec::new());
    for (name, namespace) in app_names(size).iter().zip(namespaces.iter().cycle()) {
        let mut spec = fleet::spec(name);
        spec["timeout"] = owners::TIMEOUT.into();
        fleet.push(moved_to(namespace, component(name, SOURCE, spec)));
        members.extend(app(name, 1).into_iter().map(|member| moved_to(namespace, member)));
    }
    match arena.contestant {
        Contestant::Floor => super::install_owners_by_floor(arena, &fleet, &members).await,
        _ => owners::install(arena, &fleet, &members).await,
    }
}
