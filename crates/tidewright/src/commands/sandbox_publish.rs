//! `tidewright sandbox-publish`

use std::path::PathBuf;

use anyhow::{Context, Result};
use tidewright_ocm::{Client, Config, NewComponent, Options, Padding, RepositorySpec, Session, SigningKey};

#[derive(clap::Args)]
pub struct Args {
    /// The registry, as in http://127.0.0.1:5000
    #[arg(long, value_name = "URL")]
    registry: String,
    /// NAME:VERSION
    component: String,
    /// The file that becomes the resource named manifests
    manifests: PathBuf,
    /// Sign under the name release with this key. If it does not exist it is made, with FILE.pub beside it
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// After signing, put this file in place of the manifests, to see the signature fail
    #[arg(long, value_name = "FILE", requires = "key")]
    tamper: Option<PathBuf>,
}

pub async fn run(args: Args) -> Result<()> {
    let (name, version) = args.component.split_once(':').context("give the component as NAME:VERSION")?;
    let read = |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let build = |path| {
        read(path).map(|it| NewComponent::new(name, version, "sandbox").with_blob("manifests", "application/yaml", it))
    };
    let mut component = build(&args.manifests)?;
    if let Some(path) = &args.key {
        if !path.exists() {
            let key = SigningKey::generate()?;
            for (path, pem) in
                [(path.clone(), key.private_key_pem()), (path.with_added_extension("pub"), key.public_key_pem())]
            {
                std::fs::write(&path, pem).with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        component = component.signed("release", &SigningKey::from_pem(&read(path)?)?, Padding::Pss)?;
    }
    if let Some(path) = &args.tamper {
        let signatures = component.signatures;
        component = build(path)?;
        component.signatures = signatures;
    }
    let session = Session::new(
        &Client::new(Options::default()),
        RepositorySpec::registry(&args.registry, "")?,
        Config::default(),
    );
    session.publish(&component).await?;
    crate::output::print(&format!("published {name}:{version}\n"))
}
