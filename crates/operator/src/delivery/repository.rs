//! Checks that a Repository can be reached.

use tidewright_api::delivery::{Component, Repository};

use super::attempt::{Attempt, Setback, fingerprint, reason};
use super::link::{Link, Pass, Passed, interval, link_fields};
use super::origin::session;

const FINALIZER: &str = "finalizers.ocm.software/repository";

impl Link for Repository {
    type Memory = Attempt<()>;

    link_fields!(repositories, |_| None);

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
