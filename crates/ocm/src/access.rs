//! Access specifications: where a resource's content is.

use serde_json::Value;
use tidewright_fetch::digest::Digest;
use tidewright_fetch::helm::Chart;
use tidewright_fetch::oci::{ImageReference, Pointer};
use tidewright_fetch::{Result, bail, error};

pub(crate) enum Access {
    Local(Digest),
    /// An image or any other OCI artifact, a chart in a registry included.
    Artifact(ImageReference),
    Layer(ImageReference, Pointer),
    /// A chart in a repository with an `index.yaml`.
    Chart(Chart),
    Other(String),
}

impl Access {
    pub fn parse(access: &Value) -> Result<Self> {
        let optional = |field: &str| access[field].as_str().filter(|text| !text.is_empty());
        let text = |field: &str| optional(field).ok_or_else(|| error!(Malformed, "access.{field} is required"));
        let image = |field: &str| {
            ImageReference::parse(text(field)?).map_err(|cause| cause.within(format_args!("access.{field}")))
        };
        let kind = optional("type").unwrap_or("None");
        Ok(match kind.strip_suffix("/v1").unwrap_or(kind) {
            "LocalBlob" | "localBlob" => Self::Local(Digest::parse(text("localReference")?)?),
            "OCIImage" | "ociArtifact" | "ociRegistry" | "ociImage" => Self::Artifact(image("imageReference")?),
            "OCIImageLayer" | "ociBlob" => {
                let size = access["size"].as_u64().ok_or_else(|| error!(Malformed, "access.size is required"))?;
                let media_type = optional("mediaType").unwrap_or("application/octet-stream").into();
                Self::Layer(
                    image("ref")?,
                    Pointer { media_type, digest: Digest::parse(text("digest")?)?, size, annotations: None },
                )
            }
            "Helm" | "helm" => {
                let (repository, chart) = (text("helmRepository")?.trim_end_matches('/'), text("helmChart")?);
                let (name, version) = match (chart.split_once(':'), optional("version")) {
                    (Some((name, in_name)), version) => (name, version.unwrap_or(in_name)),
                    (None, Some(version)) => (chart, version),
                    (None, None) => {
                        bail!(Malformed, "access.version is required, unless access.helmChart is name:version")
                    }
                };
                if repository.starts_with("oci://") {
                    // Helm's spelling of build metadata in a tag.
                    Self::Artifact(ImageReference::parse(&format!(
                        "{repository}/{name}:{}",
                        version.replace('+', "_")
                    ))?)
                } else {
                    Self::Chart(Chart { repository: repository.into(), name: name.into(), version: version.into() })
                }
            }
            _ => Self::Other(kind.into()),
        })
    }
}
