//! The log, on standard error.

use std::io::{self, IsTerminal, Write, stderr};

use tidewright_notation::text::{visible, visible_json};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::debug_fn;
use tracing_subscriber::prelude::*;

use super::Switch;

#[derive(clap::Args)]
#[group(id = "logging")]
#[command(next_help_heading = "Log")]
pub struct Args {
    /// error, warn, info, debug or trace [default: info]
    #[arg(long, alias = "zap-log-level", value_name = "LEVEL", value_parser = level)]
    log_level: Option<LevelFilter>,
    /// How lines are written
    #[arg(long, alias = "zap-encoder", value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true")]
    zap_devel: Option<Switch>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    #[value(alias = "console")]
    Text,
    Json,
}

/// The originals also take a number, which is a degree of debugging.
fn level(text: &str) -> Result<LevelFilter, &'static str> {
    match text.parse::<u8>() {
        Ok(0) => Ok(LevelFilter::INFO),
        Ok(_) => Ok(LevelFilter::DEBUG),
        Err(_) if text == "panic" => Ok(LevelFilter::ERROR),
        Err(_) => text.parse().map_err(|_| "expected error, warn, info, debug or trace"),
    }
}

impl Args {
    pub fn start(&self) {
        let default = if self.zap_devel == Some(Switch::On) { LevelFilter::DEBUG } else { LevelFilter::INFO };
        // Only our own crates: at debug level the libraries print request bodies and credentials.
        let filter = Targets::new().with_target("tidewright", self.log_level.unwrap_or(default));
        let fields = debug_fn(|line, field, value| match field.name() {
            "message" => line.write_str(&visible(&format!("{value:?}"))),
            name => write!(line, "{name}={}", visible(&format!("{value:?}"))),
        });
        let log = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false);
        let log = match self.log_format {
            Format::Text => log.with_ansi(stderr().is_terminal()).fmt_fields(fields.delimited(" ")).boxed(),
            Format::Json => log.json().flatten_event(true).with_writer(|| JsonLines).boxed(),
        };
        tracing_subscriber::registry().with(log).with(filter).init();
    }
}

/// Gets each line whole.
struct JsonLines;

impl Write for JsonLines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        stderr().write_all(visible_json(&String::from_utf8_lossy(line)).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
