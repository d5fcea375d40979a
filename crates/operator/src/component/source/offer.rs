use std::sync::Arc;

use tidewright_api::core::{Artifact, Blueprint, Component, SourceStatus};
use tidewright_api::go_json;
use tidewright_render::Files;
use tidewright_source::{Place, Remote};

use crate::component::outcome::Outcome;
use crate::delivery::offer::OfferedResource;
use crate::runtime::Name;

/// What a source offers at one moment.
#[derive(Clone)]
pub struct Offer {
    pub status: SourceStatus,
    /// The Blueprint that the artifact stands for, if it is at hand.
    pub blueprint: Option<Arc<Blueprint>>,
    /// Likewise the OCM Resource.
    pub resource: Option<Arc<OfferedResource>>,
    /// Where a web server sent us. Its query may be a signature, which is secret and differs from answer to answer.
    pub address: Option<String>,
    /// How to reach a source outside the cluster.
    pub remote: Option<Arc<Remote>>,
    /// What a preview has in place of the source's content.
    pub files: Option<Files>,
}

impl Offer {
    pub fn of(artifact: Artifact) -> Self {
        let digest = go_json::digest(&(&artifact.url, &artifact.digest, &artifact.revision));
        SourceStatus { artifact: Some(artifact), digest }.into()
    }

    pub fn of_remote(remote: Arc<Remote>, answered: Artifact) -> Self {
        let is_redirected = matches!(&remote.place, Place::Web(server) if answered.url != server.url);
        let url =
            if is_redirected { answered.url.split('?').next().unwrap_or_default() } else { &answered.url }.to_owned();
        Self { address: Some(answered.url.clone()), remote: Some(remote), ..Self::of(Artifact { url, ..answered }) }
    }

    pub fn of_resource(name: &Name, resource: Arc<OfferedResource>) -> Self {
        let (digest, revision) = (resource.digest.clone(), resource.version.clone());
        Self { resource: Some(resource), ..Self::of(Artifact { url: format!("ocm://{name}"), digest, revision }) }
    }

    pub fn artifact(&self) -> Artifact {
        self.status.artifact.clone().unwrap_or_default()
    }

    pub fn check_pins(&self, component: &Component) -> Result<(), Outcome> {
        let (spec, Artifact { digest, revision, .. }) = (&component.spec, self.artifact());
        for (field, pin, offered) in [("digest", &spec.digest, digest), ("revision", &spec.revision, revision)] {
            if !pin.is_empty() && *pin != offered {
                return Err(Outcome::pending(format!("spec.{field} asks for {pin}, and the source offers {offered}")));
            }
        }
        Ok(())
    }
}

impl From<SourceStatus> for Offer {
    fn from(status: SourceStatus) -> Self {
        Self { status, blueprint: None, resource: None, address: None, remote: None, files: None }
    }
}
