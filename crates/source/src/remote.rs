//! A source outside the cluster, under one login and one demand for signatures.

use futures::FutureExt;
use tidewright_api::core::Artifact;
use tidewright_fetch::{Cache, Result, bail};

use crate::access::Access;
use crate::content::{Content, Source};
use crate::place::Place;
use crate::signature::Trust;
use crate::web_server::WebServer;

pub struct Remote {
    pub place: Place,
    pub access: Access,
    pub trust: Option<Trust>,
}

impl Source for Remote {
    /// Only what is signed as demanded is ever offered, and a fetch gets what the digest names or nothing.
    type Pin = Artifact;

    async fn resolve(&self) -> Result<Artifact> {
        let (access, trust) = (&self.access, self.trust.as_ref());
        match &self.place {
            Place::Web(_) if trust.is_some() => bail!(Signature, "an archive on a web server has no signature"),
            Place::Web(repository) => WebServer { access, repository }.resolve().boxed().await,
            Place::Git(git) => git.resolve(access, trust).boxed().await,
            Place::Oci(oci) => oci.resolve(access, trust).boxed().await,
            Place::Helm(helm) => helm.resolve(access, trust).boxed().await,
        }
    }

    async fn fetch(&self, pin: &Artifact, unpacked: &Cache) -> Result<Content> {
        let access = &self.access;
        let files = match &self.place {
            Place::Web(repository) => return WebServer { access, repository }.fetch(pin, unpacked).boxed().await,
            Place::Git(git) => git.files(access, pin).boxed().await?,
            Place::Oci(oci) => oci.files(access, pin).boxed().await?,
            Place::Helm(helm) => helm.files(access, pin).boxed().await?,
        };
        Ok(Content { files, ..Content::default() })
    }
}
