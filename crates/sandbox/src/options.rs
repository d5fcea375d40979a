//! What a sandbox is started with.

use std::path::PathBuf;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where state and logs are kept, also after the end, so that a later sandbox there has the same objects.
    /// Without it, a temporary directory is used and removed.
    pub dir: Option<PathBuf>,
    /// Installed, and served by the time the sandbox has started.
    pub crds: Vec<CustomResourceDefinition>,
    /// Records the operator users' requests for [`Sandbox::requests`](crate::Sandbox::requests), at some cost in speed.
    pub audit: bool,
    /// Also runs an OCI registry.
    pub registry: bool,
    /// Runs containers, from images in that registry. Only in the namespaces of `scripts/isolate.sh`.
    pub real_node: bool,
}
