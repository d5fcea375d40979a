//! `tidewright ui`

use std::io::Write;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result};
use maud::html;
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio::task::LocalSet;

use crate::connection::{self, user_name};
use crate::console::{self, Console, Guard, Setting};
use crate::terminal::{self, Line, Tone};
use crate::{interrupt, output};

const TIME_TO_NAME_THE_USER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "It shows all namespaces that you may list, or with -n one.

Examples:
  tidewright ui
  tidewright ui --context production --read-only
  tidewright ui -n shop --port 8484 --no-open")]
pub struct Args {
    /// The port on 127.0.0.1; 0 is any that is free
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Only print the URL, and start no browser
    #[arg(long)]
    no_open: bool,
    /// Offer and accept no actions
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = interrupt::stop_requested()?;
    let connection = args.connection.connect().await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port))
        .await
        .with_context(|| format!("cannot listen on port {}; --port 0 takes any that is free", args.port))?;
    let guard = Guard::new(listener.local_addr()?.port())?;
    let user = tokio::time::timeout(TIME_TO_NAME_THE_USER, user_name(&connection.cluster)).await;
    let setting = Setting {
        is_read_only: args.read_only,
        is_one_namespace: args.connection.namespace.is_some(),
        context: args.connection.context_name(),
        user: user.ok().and_then(Result::ok).unwrap_or_default(),
        flags: args.connection.flags(),
    };
    output::print(&format!("{}\n", guard.url()))?;
    terminal::say([Line::of(Tone::Faint, "Whoever has this URL acts with your rights. Ctrl-C ends the console.")]);
    let _doorway = (!args.no_open).then(|| {
        open_browser(&guard.url()).inspect_err(|error| terminal::warn(&format!("open the URL yourself: {error:#}")))
    });
    let serve = async {
        let console = Console::start(connection, setting);
        tokio::select! {
            () = console::serve(listener, guard, console.clone()) => {}
            () = stop => console.wind_up().await,
        }
    };
    LocalSet::new().run_until(serve).await;
    Ok(())
}

/// Through a private file, since every user of the machine can read the browser's command line.
fn open_browser(url: &str) -> Result<NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("tidewright-").suffix(".html").tempfile()?;
    let page = html! { meta http-equiv="refresh" content={"0; url=" (url)}; a href=(url) { "Open the console" } };
    file.write_all(page.0.as_bytes())?;
    open::that_detached(file.path()).context("no browser was started")?;
    Ok(file)
}
