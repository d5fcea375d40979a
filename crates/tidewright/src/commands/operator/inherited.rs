//! Command lines that were written for the operators that we replace.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command};

/// A boolean, spelt in any way that Go's flags take.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Switch {
    #[value(name = "true", aliases = ["True", "TRUE", "t", "T", "1"])]
    On,
    #[value(name = "false", aliases = ["False", "FALSE", "f", "F", "0"])]
    Off,
}

/// Go's flags take one dash as well as two. `args` starts with the program's name.
pub fn with_two_dashes(mut args: Vec<OsString>) -> Vec<OsString> {
    if args.get(1).is_some_and(|command| command == "operator") {
        for arg in &mut args[2..] {
            if let [b'-', b'a'..=b'z', b'a'..=b'z', ..] = arg.as_encoded_bytes() {
                *arg = ["-".as_ref(), arg.as_os_str()].into_iter().collect();
            }
        }
    }
    args
}

/// Those given of the flags that tune something we do not have.
pub struct Ignored(pub Vec<String>);

fn ignored_flags() -> impl Iterator<Item = &'static str> {
    "enable-http2 zap-stacktrace-level zap-time-encoding deployer-download-cache-size
    resolver-worker-count resolver-worker-queue-length resolver-subscriber-buffer-size resolver-cache-ttl
    discovery-controller-concurrency
    repository-controller-rate-limit-qps repository-controller-rate-limit-burst
    component-controller-rate-limit-qps component-controller-rate-limit-burst
    resource-controller-rate-limit-qps resource-controller-rate-limit-burst
    deployer-controller-rate-limit-qps deployer-controller-rate-limit-burst
    replication-controller-rate-limit-qps replication-controller-rate-limit-burst
    discovery-controller-rate-limit-qps discovery-controller-rate-limit-burst"
        .split_whitespace()
}

impl clap::Args for Ignored {
    fn augment_args(command: Command) -> Command {
        command.args(ignored_flags().map(|name| Arg::new(name).long(name).num_args(0..=1).hide(true)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Ignored {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(ignored_flags().filter(|name| matches.contains_id(name)).map(|name| format!("--{name}")).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
