//! From where content lies to the files that are rendered, for the operator and the command line alike.

mod access;
mod archive;
mod chart_repository;
mod content;
mod dependencies;
mod git;
mod images;
mod logins;
mod ocm;
mod place;
mod registry;
mod remote;
mod signature;
mod tool;
mod web_server;

pub use access::Access;
pub use archive::fetch_artifact;
pub use chart_repository::HelmChart;
pub use content::{Content, Source};
pub use dependencies::{lacks_dependencies, with_dependencies};
pub use git::{GitRef, GitRepository};
pub use images::lend_images;
pub use logins::{KnownRepository, Logins};
pub use ocm::{LoneBlob, OcmPin, OcmResource};
pub use place::Place;
pub use registry::{OciArtifact, OciRef};
pub use remote::Remote;
pub use signature::{Identity, Trust, verify_provenance};
pub use tool::Runner;
