//! On a pseudo-terminal, which `script` provides.

use std::io::Write;
use std::process::Stdio;

use super::{Ran, Running, User};
use crate::harness::manifests::*;

fn on_terminal(user: &User, line: &str) -> Running {
    user.write("session.sh", line);
    let gnu = "script -qefc 'bash session.sh' /dev/null";
    let mut command =
        user.command(if cfg!(target_os = "linux") { gnu } else { "script -qF /dev/null bash session.sh" });
    command.env("TERM", "xterm").stdin(Stdio::piped());
    user.spawn(command)
}

fn answer(user: &User, line: &str, keys: &str) -> Ran {
    let mut running = on_terminal(user, line);
    running.await_text("[y/N]");
    running.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    running.finish()
}

#[test]
fn apply_asks_before_it_deletes_and_not_before_it_creates() {
    let user = User::new("cli-ask");
    user.want(&[config_map("a", "1"), config_map("b", "1")]);
    on_terminal(&user, "tidewright apply app app.yaml")
        .finish()
        .with_code(0)
        .says("2 to create")
        .omits("[y/N]")
        .says("\x1b[32m");
    user.want(&[config_map("a", "2")]);
    answer(&user, "tidewright apply app app.yaml", "\n").with_code(1).says("1 to prune").says("nothing was changed");
    answer(&user, "exec tidewright apply app app.yaml", "\x03").says("interrupted");
    assert!(user.exists("ConfigMap", "b") && user.get("ConfigMap", "a")["data"]["key"] == "1");
    answer(&user, "cat app.yaml | tidewright apply app -", "y\n").with_code(0);
    assert!(!user.exists("ConfigMap", "b"));

    answer(&user, "tidewright delete app", "no\n").with_code(1).says("1 to prune");
    assert!(user.exists("ConfigMap", "a"));
    on_terminal(&user, "tidewright delete app --yes").finish().with_code(0).omits("[y/N]");
    assert!(!user.exists("ConfigMap", "a"));
}

#[test]
fn apply_asks_before_it_adopts_or_recreates() {
    let user = User::new("cli-consent");
    user.apply(&config_map("a", "1").to_string());
    user.want(&[config_map("a", "1")]);
    answer(&user, "tidewright apply app app.yaml", "yes\n").with_code(0).says("1 to adopt");
    user.want(&[config_map("a", "2")]);
    answer(&user, "tidewright apply app app.yaml --update-policy recreate", "n\n").with_code(1).says("1 to recreate");
}

#[test]
fn live_progress_fits_a_narrow_terminal_and_obeys_no_color() {
    let user = User::new("cli-narrow");
    user.want(&[deployment("a-workload-with-a-rather-long-name", 1).held()]);
    let running = on_terminal(&user, "stty cols 40 rows 10; NO_COLOR=1 tidewright apply app app.yaml --yes >result");
    running.await_text("    Deployment ");
    user.release_pods();
    let ran = running.finish().with_code(0).says("✓ wave 0").says("…").omits("\x1b[0m");
    let too_wide =
        ran.out.replace("\x1b[J", "").split(['\r', '\n']).find(|line| line.chars().count() >= 40).map(str::to_owned);
    assert_eq!(too_wide, None);
}

#[test]
fn text_from_a_source_cannot_steer_the_terminal() {
    let user = User::new("cli-escape");
    user.want(&[config_map("a\u{1b}[2J", "1"), config_map("b", "\u{1b}]0;title\u{7}\u{9b}2J")]);
    user.write("app.yaml", &std::fs::read_to_string(user.place("app.yaml")).unwrap().replace('\u{9b}', "\\u009b"));
    user.exits(1, "diff app app.yaml").says("blocked").omits("\x1b").omits("\u{9b}");
    for format in ["json", "yaml"] {
        user.exits(1, &format!("diff app app.yaml -o {format}")).says("title").omits("\x1b").omits("\u{9b}");
        user.run(&format!("render app.yaml -o {format}")).says("title").omits("\x1b").omits("\u{9b}");
    }
}
