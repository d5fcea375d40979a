//! Checks that a Repository can be reached.

use tidewright_api::delivery::{Component, ConfigReference, Repository};

use super::Chain;
use super::attempt::{Attempt, Setback, fingerprint, reason};
use super::link::{Link, Pass, Passed, interval};
use super::origin::session;
use crate::runtime::{Name, Store};

const FINALIZER: &str = "finalizers.ocm.software/repository";

impl Link for Repository {
    type Memory = Attempt<()>;

    fn store(chain: &Chain) -> &Store<Self> {
        &chain.repositories
    }

    fn parent(&self) -> Option<Name> {
        None
    }

    fn ocm_config(&self) -> &[ConfigReference] {
        &self.spec.ocm_config
    }

    fn is_suspended(&self) -> bool {
        self.spec.suspend
    }

    async fn advance(pass: &mut Pass<'_, Self>, attempt: &mut Attempt<()>) -> Passed {
        pass.status.handle.add_finalizers(&[FINALIZER]).await?;
        let (spec, client) = (&pass.object.spec, &pass.reader.context.chain.client);
        let inputs = async {
            let documents = pass.configure(Vec::new(), reason::REPOSITORY).await?;
            Ok((documents, interval(&spec.interval, reason::REPOSITORY)?))
        };
        let checked = match inputs.await {
            Ok((documents, interval)) => {
                let check = async {
                    let session = session(client, &spec.repository_spec, &documents)?;
                    session.check_health().await.map_err(Setback::of_ocm(reason::REPOSITORY))
                };
                attempt.run(fingerprint((pass.edition(), &documents)), interval, check).await
            }
            Err(setback) => attempt.forgo(setback),
        };
        pass.finish(checked.map(|()| "Successfully reconciled OCM repository".to_owned()), attempt).await
    }

    async fn finalize(pass: &mut Pass<'_, Self>, _: &mut Attempt<()>) -> Passed {
        let refusal = "OCM repository cannot be removed as components are still referencing it";
        pass.release_unless(FINALIZER, pass.reader.children::<Component>(), refusal).await
    }
}
