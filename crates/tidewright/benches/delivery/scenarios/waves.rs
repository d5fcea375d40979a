//! How soon the next wave follows one that has become ready.

use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::api::name;
use crate::arena::Arena;
use crate::operators::Source;
use crate::operators::owners::{self, Goal};
use crate::results::percentile;
use crate::workload::{gate, plain, yaml};

/// Long enough for the operator to have seen that the wave is not ready, and to wait.
const HOLD: Duration = Duration::from_millis(200);

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let gates: Vec<_> = (0..size).map(gate).collect();
    let source = Source::create(arena, "waves", plain(yaml(&gates))).await?;
    let owner = source.owner("waves", json!({}));
    let (mut arrivals, mut of_owner) = (arena.admin.watch(&gates[0]).await?, arena.admin.watch(&owner).await?);
    let mut gaps = Vec::new();
    let work = async {
        arena.admin.apply(&owner).await?;
        let mut released = None;
        for gate in &gates {
            arena.note_progress(&format!("{} did not arrive", name(gate)));
            let arrived = arrivals.next(|change| change.name == name(gate)).await?.at;
            if let Some(released) = released {
                ensure!(arrived > released, "{} arrived before the wave ahead of it was ready", name(gate));
                gaps.push(arrived.duration_since(released).as_secs_f64() * 1000.0);
            }
            tokio::time::sleep(HOLD).await;
            released = Some(Instant::now());
            arena.admin.set_status(gate, json!({"conditions": [{"type": "Ready", "status": "True"}]})).await?;
        }
        owners::reach(arena, &mut of_owner, slice::from_ref(&owner), Goal::Generation(1)).await
    };
    arena.guard("waves", work).await?;
    arena.record("wave.median-ms", percentile(&mut gaps, 50));
    arena.record("wave.longest-ms", percentile(&mut gaps, 100));
    Ok(())
}
