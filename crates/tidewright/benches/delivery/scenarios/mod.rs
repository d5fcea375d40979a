//! What each contestant is asked to do.

mod charts;
mod console;
mod fleet;
mod git;
mod neighbour;
mod objects;
mod ocm;
pub mod scale;
mod settled;
mod stack;
mod waves;

use anyhow::Result;
use serde_json::{Value, json};

use crate::arena::Arena;
use crate::args::Scenario;
use crate::{floor, operators};

pub async fn run(arena: &Arena<'_>, scenario: Scenario, size: usize) -> Result<()> {
    if arena.contestant.is_operator() && scenario != Scenario::Git {
        arena.start_operator(&[]).await?;
    }
    match scenario {
        Scenario::Objects | Scenario::Large => objects::run(arena, size).await,
        Scenario::Layers => objects::run_in_waves(arena, size).await,
        Scenario::Fleet => fleet::run(arena, size).await,
        Scenario::Scale => scale::run(arena, size).await,
        Scenario::Ocm => ocm::run(arena, size).await,
        Scenario::Waves => waves::run(arena, size).await,
        Scenario::Settled => settled::run(arena, size).await,
        Scenario::Neighbour => neighbour::run(arena, size).await,
        Scenario::Git => git::run(arena, size).await,
        Scenario::Console => console::run(arena, size).await,
        Scenario::Stack => stack::run(arena).await,
        Scenario::Charts => charts::run(arena, size).await,
    }
}

/// Returns the owners, which no operator serves.
async fn install_by_floor(arena: &Arena<'_>, names: &[String], members: &[Value]) -> Result<Vec<Value>> {
    let owners: Vec<_> = names.iter().map(|name| operators::component(name, "none", json!({}))).collect();
    install_owners_by_floor(arena, &owners, members).await.map(|()| owners)
}

async fn install_owners_by_floor(arena: &Arena<'_>, owners: &[Value], members: &[Value]) -> Result<()> {
    // The first request for a kind makes the server set up its storage, which an operator's start has done.
    drop(arena.admin.watch(&owners[0]).await?);
    let api = arena.contestant_api()?;
    arena.measure("install", floor::install(&api, owners, members), arena.admin.expect_present(members)).await
}
