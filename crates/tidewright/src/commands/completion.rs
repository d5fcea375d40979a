//! `tidewright completion`

use anyhow::Result;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  source <(tidewright completion bash)
  tidewright completion zsh > \"${fpath[1]}/_tidewright\"
  tidewright completion fish > ~/.config/fish/completions/tidewright.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "tidewright", &mut script);
    crate::output::print(&String::from_utf8_lossy(&script))
}
