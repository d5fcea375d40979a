//! The console in Chromium, with a fleet and with one owner of ten times as many members.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tidewright_sandbox::Browser;
use tokio::time::sleep;

use crate::arena::{Arena, CONSOLE_USER};
use crate::operators::{Source, owners};
use crate::tools;
use crate::workload::{NAMESPACE, app_names, apps, config_maps, plain, yaml};

const WATCHED_FOR: Duration = Duration::from_secs(30);

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let (names, source) = (app_names(size), Source::create(arena, "app", super::fleet::files(1)).await?);
    let fleet = Vec::from_iter(names.iter().map(|name| super::fleet::owner(&source, name)));
    owners::install(arena, &fleet, &apps(&names, 1)).await?;
    let file = tools::write(arena, &plain(yaml(&config_maps(size * 10))))?.join("objects.yaml");
    arena.guard("apply", arena.run(tools::tidewright_apply(&arena.args.tidewright, &file))).await?;
    let browser = Browser::start()?;
    arena.rest().await;

    let mut command = Command::new(&arena.args.tidewright);
    command.args(["ui", "--no-open"]).env("KUBECONFIG", arena.sandbox.kubeconfig_for(CONSOLE_USER));
    let _console = arena.sandbox.spawn("console", command)?;
    let printed = async {
        loop {
            match std::fs::read_to_string(arena.sandbox.log("console"))?.split_once('\n') {
                Some((url, _)) => return Ok(url.to_owned()),
                None => sleep(Duration::from_millis(2)).await,
            }
        }
    };
    let url = arena.guard("start", printed).await?;
    let until = async |figure: &str, started: Instant, condition: String| {
        let condition = format!("Boolean(app.dataset.live && {condition})");
        let reached = async {
            while !browser.evaluate(&condition).is_ok_and(|holds| holds == true) {
                sleep(Duration::from_millis(10)).await;
            }
            Ok(())
        };
        arena.guard(figure, reached).await.map(|()| arena.record(figure, started.elapsed().as_secs_f64() * 1000.0))
    };

    let started = Instant::now();
    browser.visit(&url)?;
    until(
        "fleet.usable-ms",
        started,
        format!("document.querySelector('.pager').innerText.includes('of {}')", size + 1),
    )
    .await?;
    arena.rest().await;
    let started = Instant::now();
    browser.visit(&format!("{}owners/release/{NAMESPACE}/all", url.split('?').next().unwrap_or_default()))?;
    until("owner.usable-ms", started, format!("members.innerText.includes('of {}')", size * 10)).await?;
    until("owner.all-read-ms", started, "document.getElementById('progress').ariaBusy == 'false'".to_owned()).await?;
    arena.rest().await;

    let before = arena.sandbox.requests(CONSOLE_USER).len();
    ensure!(before > 0, "the console's requests are not in the audit log");
    sleep(WATCHED_FOR).await;
    arena.record("open.requests", (arena.sandbox.requests(CONSOLE_USER).len() - before) as f64);
    Ok(())
}
