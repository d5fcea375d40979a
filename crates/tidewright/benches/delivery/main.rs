//! Measures delivery beside a bare client and other tools. `docs/performance.md` has the method.

mod api;
mod arena;
mod args;
mod floor;
mod operators;
mod relay;
mod report;
mod results;
mod scenarios;
mod tools;
mod usage;
mod workload;

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::arena::Arena;
use crate::args::{Args, Contestant, Scenario};
use crate::results::{Results, Trial};

#[tokio::main]
async fn main() -> Result<ExitCode> {
    // Cargo starts a benchmark in its crate, but paths are typed where `make` runs.
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."))?;
    let args = Args::parse();
    let runs_stack = !args.report && args.scenarios.iter().any(|&(scenario, _)| scenario == Scenario::Stack);
    ensure!(!runs_stack || args.chart.is_some(), "stack needs --chart DIR");
    std::fs::create_dir_all(&args.out).with_context(|| format!("cannot create {}", args.out.display()))?;
    let mut results = if args.append || args.report { Results::load(&args.out)? } else { Results::default() };
    let finished = args.report
        || tokio::select! {
            outcome = run(&args, &mut results) => outcome.map(|()| true)?,
            _ = tokio::signal::ctrl_c() => false,
        };
    println!("{}", report::write(&results, &args.out)?);
    eprintln!("results.json, report.md and plot.svg are in {}", args.out.display());
    let ours_failed = results.trials.iter().any(|trial| trial.contestant.is_ours() && trial.error.is_some());
    Ok(if finished && !ours_failed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn run(args: &Args, results: &mut Results) -> Result<()> {
    results.machine = usage::machine();
    for &(scenario, size) in &args.scenarios {
        let mut field: Vec<_> = scenario.contestants().iter().copied().filter(|&who| args.enters(who)).collect();
        // Earlier runs may be of another binary, and must not end up in the same median.
        let is_same_work = |old: &Trial| (old.scenario, old.size, old.latency_ms) == (scenario, size, args.latency);
        results.trials.retain(|old| !(is_same_work(old) && field.contains(&old.contestant)));
        for round in 1..=args.rounds {
            for &contestant in &field {
                eprint!("{scenario}={size}, round {round} of {}, {contestant}: ", args.rounds);
                let started = Instant::now();
                let trial = trial(args, scenario, size, contestant).await;
                eprintln!("{} (the trial took {:.0?})", trial.summary(), started.elapsed());
                results.trials.push(trial);
                results.save(&args.out)?;
            }
            // A machine that slows down or speeds up during the run then favours nobody.
            field.reverse();
        }
    }
    Ok(())
}

async fn trial(args: &Args, scenario: Scenario, size: usize, contestant: Contestant) -> Trial {
    let mut trial = Trial::new(scenario, size, args.latency, contestant);
    let outcome = match Arena::start(args, scenario, contestant).await {
        Ok(arena) => {
            let outcome = scenarios::run(&arena, scenario, size).await;
            if outcome.is_err() {
                arena.keep_log(&args.out.join(format!("{scenario}-{contestant}.log")));
            }
            (trial.figures, trial.command) = arena.finish();
            outcome
        }
        Err(error) => Err(error),
    };
    trial.error = outcome.err().map(|error| format!("{error:#}"));
    trial
}
