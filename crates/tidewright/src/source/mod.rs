//! From a SOURCE argument and its flags to a request for the renderer.

mod args;
pub mod assignments;
mod content;
pub mod input;
pub mod local;
mod logins;
pub mod lookups;
mod ocm;
mod remote;
mod repository;
mod signatures;
mod values;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use sha2::{Digest, Sha256};
pub use tidewright_fetch::printable as printable_url;
use tidewright_render::{Cluster, Rendered, Renderer, Request, Templating};
use tidewright_source::{lacks_dependencies, with_dependencies};

use crate::terminal;
pub use args::Args;
use content::Content;
pub use input::{name_of, read};
pub use logins::helm_repository_url;
use values::Values;

pub const HELP: &str = "A file, a directory (plain, templated, Kustomize or chart), an archive or its URL, \
    - for standard input, git+URL, oci://HOST/NAME[:TAG], a chart with --repo or as REPOSITORY/CHART, \
    or ocm:REPOSITORY//COMPONENT[:VERSION]";

/// A source and its values, read once.
pub struct Source {
    pub label: String,
    /// Changes whenever anything does that the user gave.
    pub digest: String,
    /// Of its files alone.
    pub content_digest: String,
    pub took_stdin: bool,
    request: Request,
    allow_empty: bool,
}

impl Args {
    pub async fn load(&self, location: &str) -> Result<Source> {
        let Values { merged: values, exact, hashed, took_stdin } = Values::read(self, location == "-").await?;
        let mut decryption_keys = BTreeMap::new();
        for (index, path) in self.decryption_key.iter().enumerate() {
            let key = read(path).await?;
            let suffix = if key.trim_ascii_start().starts_with(b"-----BEGIN PGP") { "asc" } else { "agekey" };
            decryption_keys.insert(format!("key-{}.{suffix}", index + 1), key);
        }

        let Content { mut files, path, label, images, is_package, is_from_repository } = self.fetch(location).await?;
        if lacks_dependencies(&files, &path) {
            let content = tidewright_source::Content { files, ..Default::default() };
            let content = with_dependencies(content, &path, &self.repository.access().await?)
                .await
                .with_context(|| label.clone())?;
            content.warnings.iter().for_each(|warning| terminal::warn(warning));
            files = content.files;
        }
        if files.get(&path).is_some() && !self.template && values != json!({}) {
            terminal::warn(&format!("the values are not used: {label} is a single file, and --template is not given"));
        }
        let content_digest = files.digest();
        let mut inputs = json!([content_digest, path, hashed, self.no_template, !decryption_keys.is_empty(), images]);
        // Stored digests cover only the above, and one that differs starts a revision.
        let has_further_values =
            [&self.set_json, &self.set_file, &self.set_literal].iter().any(|flag| !flag.is_empty());
        if has_further_values || self.template || self.skip_crds {
            inputs = json!([inputs, exact, self.template, self.skip_crds]);
        }
        if is_from_repository {
            inputs = json!([inputs, "repository"]);
        }
        let has_values = has_further_values || !self.values.is_empty() || values != json!({});
        let switch = (self.template || self.no_template).then_some(self.template);
        let mut request = Request {
            files,
            path,
            is_package,
            is_from_repository,
            values,
            exact_values: exact,
            decryption_keys,
            templating: Templating::new(switch, has_values),
            skip_crds: self.skip_crds,
            ..Request::default()
        };
        if let Some(images) = &images {
            tidewright_source::lend_images(images, &mut request, "values").map_err(|cause| anyhow!(cause))?;
        }
        let digest = hex::encode(Sha256::digest(inputs.to_string()));
        Ok(Source { label, digest, content_digest, took_stdin, request, allow_empty: self.allow_empty })
    }

    async fn fetch(&self, location: &str) -> Result<Content> {
        let place = self.repository.place(location).await?;
        let mut content = if let Some(reference) = location.strip_prefix("ocm:").filter(|_| place.is_none()) {
            ensure!(self.signatures.is_only_verify(), "an OCM source is verified with --verify [SIGNATURE=]FILE");
            let (tidewright_source::Content { files, path, images, .. }, label) =
                self.ocm.fetch(reference, &self.signatures.verify).await?;
            Content { files, path, label, images, is_package: true, ..Content::default() }
        } else if let Some(flag) = self.ocm.given_flag() {
            bail!("{flag} is for a source of the form ocm:REPOSITORY//COMPONENT[:VERSION]");
        } else {
            match place {
                Some(place) => self.repository.fetch(place, self.signatures.trust().await?).await?,
                None if !self.signatures.is_demanded() && Path::new(location).is_dir() => {
                    return local::directory(Path::new(location), self.path.as_deref());
                }
                None => {
                    let content = remote::read_signed(location, &self.signatures).await?;
                    Content::of_bytes(content::label_of(location), content)?
                }
            }
        };
        if let Some(path) = &self.path {
            content.path.clone_from(path);
        }
        Ok(content)
    }
}

impl Source {
    pub fn request(&self, name: &str, namespace: &str, revision: i64, cluster: Option<Arc<dyn Cluster>>) -> Request {
        let (name, namespace, component_digest) = (name.to_owned(), namespace.to_owned(), self.digest.clone());
        Request { name, namespace, revision, component_digest, cluster, ..self.request.clone() }
    }

    pub async fn render(&self, request: Request) -> Result<Rendered> {
        self.explain(Renderer::default().render(request).await)
    }

    /// The files of its chart, named from the chart's directory.
    pub fn chart_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let directory = tidewright_render::chart_directory(&self.request.files, &self.request.path);
        directory
            .into_iter()
            .flat_map(|directory| self.request.files.beneath(&directory))
            .map(|(name, content)| (name, &content[..]))
    }

    pub fn values(&self) -> &serde_json::Value {
        &self.request.values
    }

    /// Tells the same number in a file and in `--set` apart, which the digest does not.
    pub fn value_types(&self) -> String {
        hex::encode(Sha256::digest(self.request.exact_values.to_string()))
    }

    /// A failed command before a pipe looks just like a source that wants everything removed.
    pub fn refuse_empty(&self, objects: usize) -> Result<()> {
        if objects == 0 && !self.allow_empty {
            bail!("{} holds no objects; pass --allow-empty if that is meant", self.label);
        }
        Ok(())
    }

    /// Errors name files within the source, so this says which source.
    pub fn explain<T, E: Into<anyhow::Error>>(&self, result: Result<T, E>) -> Result<T> {
        let is_one_file =
            self.request.files.len() == 1 && self.label.ends_with(&self.request.path) && !self.request.path.is_empty();
        result.map_err(|error| if is_one_file { error.into() } else { error.into().context(self.label.clone()) })
    }
}
