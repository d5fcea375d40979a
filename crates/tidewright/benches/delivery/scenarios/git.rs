//! Many Components on one repository in Gitea. Each push changes the ConfigMap of every one.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tidewright_fetch::{Client, Endpoint, Login, Options, Request};
use tidewright_sandbox::{GitServer, Port};

use crate::arena::Arena;
use crate::operators::component;
use crate::operators::owners::{self, Goal};
use crate::results::percentile;
use crate::workload::{app_names, config_map, object};

const REPOSITORY: &str = "fleet";
const TOKEN: &str = "for-the-benchmark";
const PUSHES: usize = 3;

pub async fn run(arena: &Arena<'_>, size: usize) -> Result<()> {
    let (server, checkout, receiver) =
        (GitServer::start(Ipv4Addr::LOCALHOST).await?, tempfile::tempdir()?, Port::reserve()?);
    let token = arena.sandbox.dir().join("token");
    std::fs::write(&token, TOKEN)?;
    let flags = [
        format!("--push-receiver-bind-address={}", receiver.address),
        format!("--push-receiver-secret-file={}", token.display()),
    ];
    arena.start_operator(&flags).await?;
    git(checkout.path(), &["init", "--initial-branch=main"]).await?;
    push(&server, checkout.path(), 0).await?;

    let login = json!({"stringData": {"username": GitServer::USER, "password": GitServer::PASSWORD}});
    arena.admin.apply(&object("v1", "Secret", "login", login)).await?;
    let names = app_names(size);
    let owner = |name: &String| {
        let mut owner = component(name, "", json!({"postBuild": {"substitute": {"NAME": name}}}));
        owner["spec"]["sourceRef"] =
            json!({"git": {"url": server.url(REPOSITORY), "secretRef": {"name": "login"}, "interval": "1h"}});
        owner
    };
    let owners: Vec<_> = names.iter().map(owner).collect();
    let members = |version: usize| Vec::from_iter(names.iter().map(|name| config_map(name, &format!("v{version}"))));
    owners::install(arena, &owners, &members(0)).await?;

    let (address, mut most_fetches) = (format!("http://{}/", receiver.address), server.fetches(REPOSITORY));
    let mut times = Vec::new();
    for version in 1..=2 * PUSHES {
        if version == PUSHES + 1 {
            let hook = json!({"type": "gitea", "active": true, "events": ["push"], "config": {"url": address, "content_type": "json", "secret": TOKEN}});
            post(&format!("http://{}/api/v1/repos/{}/{REPOSITORY}/hooks", server.http, GitServer::USER), &hook).await?;
        }
        arena.rest().await;
        let (members, fetches) = (members(version), server.fetches(REPOSITORY));
        let (mut of_members, mut of_owners) =
            (arena.admin.watch(&members[0]).await?, arena.admin.watch(&owners[0]).await?);
        let revision = push(&server, checkout.path(), version).await?;
        let pushed = Instant::now();
        if version <= PUSHES {
            post(&address, &json!({"project": {"path_with_namespace": format!("{}/{REPOSITORY}", GitServer::USER)}}))
                .await?;
        }
        let first =
            of_members.next(|change| change.object.as_ref().is_some_and(|it| it.data["data"] == members[0]["data"]));
        times.push(arena.guard("push", first).await?.at.saturating_duration_since(pushed).as_secs_f64() * 1000.0);
        arena.guard("push", owners::reach(arena, &mut of_owners, &owners, Goal::Revision(revision))).await?;
        arena.record("push.all-seconds", pushed.elapsed().as_secs_f64());
        arena.admin.expect_present(&members).await?;
        most_fetches = most_fetches.max(server.fetches(REPOSITORY) - fetches);
    }
    arena.record("push.notice-ms", percentile(&mut times[..PUSHES], 50));
    arena.record("push.gitea-ms", percentile(&mut times[PUSHES..], 50));
    arena.record("push.most-fetches", most_fetches as f64);
    arena.record_peak("push");
    Ok(())
}

async fn git(checkout: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = tokio::process::Command::new("git");
    command.current_dir(checkout).env("GIT_CONFIG_GLOBAL", "/dev/null").args([
        "-c",
        "user.name=Team",
        "-c",
        "user.email=team@example.com",
    ]);
    let output = command.args(arguments).output().await?;
    ensure!(output.status.success(), "git {}: {}", arguments[0], String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Returns the revision that owners will report.
async fn push(server: &GitServer, checkout: &Path, version: usize) -> Result<String> {
    std::fs::write(checkout.join("app.yaml"), config_map("${NAME}", &format!("v{version}")).to_string())?;
    git(checkout, &["add", "."]).await?;
    git(checkout, &["commit", "--message=change"]).await?;
    let commit = git(checkout, &["rev-parse", "HEAD"]).await?;
    git(checkout, &["push", &server.url_with_login(REPOSITORY), "main"]).await?;
    Ok(format!("main@sha1:{commit}"))
}

/// With what Gitea's API and the receiver each ask for.
async fn post(url: &str, body: &Value) -> Result<()> {
    let request = Request { method: http::Method::POST, body: body.to_string().into(), ..Request::get(url)? };
    let request =
        request.header(http::header::CONTENT_TYPE, "application/json").header("x-gitlab-token".parse()?, TOKEN);
    let login = Login { username: GitServer::USER.into(), password: GitServer::PASSWORD.into(), ..Login::default() };
    Endpoint::new(&Client::new(Options::default()), request.url.clone(), login, &Default::default())?
        .ask(&request)
        .await?;
    Ok(())
}
