//! Delivers a set of objects to a Kubernetes cluster and keeps it there.

mod commands;
mod connection;
mod console;
mod delivering;
mod health_rules;
mod import;
mod interrupt;
mod output;
mod owner;
mod revision;
mod rollback;
mod session;
mod source;
mod terminal;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};
use commands::Cli;

/// kubectl lets the connection's flags come before the command.
fn with_command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    let mut at = 1;
    while let Some(width) = args.get(at).and_then(|arg| connection::words_of_flag(arg.to_str()?)) {
        at += width;
    }
    if let Some(before_and_command) = args.get_mut(1..=at) {
        before_and_command.rotate_right(1);
    }
    args
}

fn parse() -> Cli {
    let args = commands::with_two_dashes(with_command_first(std::env::args_os().collect()));
    let is_plugin =
        args.first().and_then(|program| Path::new(program).file_name()) == Some("kubectl-tidewright".as_ref());
    let command = if is_plugin { Cli::command().bin_name("kubectl tidewright") } else { Cli::command() };
    Cli::from_arg_matches(&command.get_matches_from(args)).unwrap_or_else(|error| error.exit())
}

#[tokio::main]
async fn main() -> ExitCode {
    let command = parse().command;
    let failure = command.failure_code();
    command.run().await.unwrap_or_else(|error| {
        terminal::complain(&error);
        error.downcast_ref::<interrupt::Interrupted>().map_or(failure, |_| ExitCode::from(130))
    })
}
