use std::path::PathBuf;

use super::{ocm, repository, signatures};

#[derive(clap::Args, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "Source")]
#[group(id = "source_flags")]
pub struct Args {
    /// A file or URL of values; may be repeated, and later ones win
    #[arg(short = 'f', long = "values", value_name = "FILE")]
    pub values: Vec<PathBuf>,
    /// Values as Helm takes them, such as image.tag=v2,ports[0]=80; they win over files
    #[arg(long, value_name = "KEY=VALUE")]
    pub(super) set: Vec<String>,
    /// Like --set, but every value is text
    #[arg(long, value_name = "KEY=VALUE")]
    pub(super) set_string: Vec<String>,
    /// Like --set with values in JSON, such as ports=[80,443], or one JSON object; --set wins over it
    #[arg(long, value_name = "KEY=JSON")]
    pub(super) set_json: Vec<String>,
    /// Like --set-string, but each value is the content of a file
    #[arg(long, value_name = "KEY=FILE")]
    pub(super) set_file: Vec<String>,
    /// One value, as text, with its commas and backslashes; it wins over all others
    #[arg(long, value_name = "KEY=VALUE")]
    pub(super) set_literal: Vec<String>,
    /// Leave out the crds/ of a chart and its subcharts
    #[arg(long)]
    pub(super) skip_crds: bool,
    /// The directory or file to render within the source
    #[arg(long)]
    pub(super) path: Option<String>,
    /// Take {{ }} as Go templates, also without values and in a single file
    #[arg(long, conflicts_with = "no_template")]
    pub(super) template: bool,
    /// Take {{ }} as text in a directory that is no chart
    #[arg(long)]
    pub(super) no_template: bool,
    /// An age identity or an armored PGP private key for files encrypted with SOPS; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(super) decryption_key: Vec<PathBuf>,
    /// Accept a source that renders no objects; applying it removes all that are deployed
    #[arg(long)]
    pub allow_empty: bool,
    #[command(flatten)]
    pub(super) repository: repository::Args,
    #[command(flatten)]
    pub(super) signatures: signatures::Args,
    #[command(flatten)]
    pub(super) ocm: ocm::Args,
}

impl Args {
    pub fn has_inline_values(&self) -> bool {
        [&self.set, &self.set_string, &self.set_json, &self.set_literal].iter().any(|flag| !flag.is_empty())
    }

    /// All that may be a URL.
    pub fn places(&self) -> impl Iterator<Item = String> {
        let set_files = self
            .set_file
            .iter()
            .flat_map(|line| line.split(','))
            .filter_map(|pair| Some(pair.split_once('=')?.1.to_owned()));
        self.values.iter().map(|path| path.display().to_string()).chain(set_files).chain(self.repository.repo.clone())
    }
}
