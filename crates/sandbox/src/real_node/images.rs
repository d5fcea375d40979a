//! Images for a node that can pull from the sandbox's registry only.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::settings::HOME;
use crate::program::CRANE;

/// Pushes an image of this machine's static busybox, which runs `script` unless its Pod names a command. A `name` without
/// a registry's host is pulled under the address of the sandbox's.
pub fn add_stand_in(registry: &str, name: &str, script: &str) -> Result<()> {
    const LAYER: &str = r#"[ -f layer.tar ] && exit
        mkdir -p root/bin && mkdir -m 1777 root/tmp && cp "$(command -v busybox)" root/bin/
        for applet in $(busybox --list); do [ -e "root/bin/$applet" ] || ln -s busybox "root/bin/$applet"; done
        tar --create --directory root --file layer.tar ."#;
    run(Command::new("sh").args(["-ec", LAYER]))?;
    let (host, path) = name.split_once('/').unwrap_or(("", name));
    if !host.is_empty() {
        let place = Path::new(HOME).join("registries").join(host);
        std::fs::create_dir_all(&place)?;
        std::fs::write(place.join("hosts.toml"), format!("[host.\"http://{registry}\"]\n"))?;
    }
    let image = format!("{registry}/{path}");
    run(CRANE.command()?.args(["append", "--oci-empty-base", "--new_layer=layer.tar", "--new_tag", &image]))?;
    let platform = format!("--set-platform=linux/{}", crate::node::ARCHITECTURE);
    // The flag's value is a line of CSV.
    let entrypoint = format!("--entrypoint=sh,-c,\"{}\",sh", script.replace('"', "\"\""));
    run(CRANE.command()?.args(["mutate", &platform, "--env=PATH=/bin", &entrypoint, &image]))
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.current_dir(HOME).output().context("cannot build an image")?;
    ensure!(output.status.success(), "cannot build an image: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
