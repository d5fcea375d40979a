//! Delivers a set of objects to a Kubernetes cluster and keeps it there.

mod commands;

use std::process::ExitCode;

use clap::Parser;

/// Delivers a set of objects to a Kubernetes cluster and keeps it there
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

#[tokio::main]
async fn main() -> ExitCode {
    match Cli::parse().command.run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
