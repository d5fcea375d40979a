//! Copies the version that a Component resolved into another Repository.

use std::sync::Arc;

use tidewright_api::ConditionStatus;
use tidewright_api::delivery::{Component, Replication, Repository, TransferFailure};
use tidewright_engine::some_of;
use tidewright_ocm::{Client, Replicated};

use super::attempt::{Attempt, Setback, fingerprint, reason};
use super::config::{Documents, propagated};
use super::link::{Link, Pass, Passed, beside, link_fields};
use super::origin::{Origin, session};
use super::status::Status;

const FINALIZER: &str = "finalizers.ocm.software/replication";
const IN_PROGRESS: &str = "TransferInProgress";

impl Link for Replication {
    type Memory = Attempt<Replicated>;
    /// It may copy gigabytes of images.
    const TIMES_AS_LONG: u32 = 36;

    link_fields!(replications, |it| Some(beside(it, &it.spec.component_ref.name)));

    async fn advance(pass: &mut Pass<'_, Self>, attempt: &mut Self::Memory) -> Passed {
        pass.status.handle.add_finalizers(&[FINALIZER]).await?;
        let transfer = match Transfer::gather(pass).await {
            Ok(transfer) => transfer,
            Err(setback) => {
                attempt.forget();
                return pass.finish(Err(setback), attempt).await;
            }
        };
        let (info, draft) = (&transfer.origin.info, &pass.status.draft);
        let success = format!("Successfully transferred component version {}", info.version);
        let digest = info.digest.as_ref().map(|digest| digest.value.clone()).unwrap_or_default();
        let is_retry = draft.component.as_ref() == Some(info) && !draft.last_failed_transfer_events.is_empty();
        let is_done = draft.last_transferred_digest == digest
            && Some(draft.observed_generation) == pass.object.metadata.generation
            && draft.condition(IN_PROGRESS).is_none_or(|condition| condition.status != ConditionStatus::True);
        pass.status.draft.component = Some(info.clone());
        if is_done && !is_retry && !pass.is_check_requested() {
            attempt.forget();
            pass.status.draft.last_failed_transfer_events.clear();
            pass.status.set_condition(IN_PROGRESS, ConditionStatus::False, "TransferComplete", success.clone());
            return pass.finish(Ok(success), attempt).await;
        }
        if !is_retry {
            let message = format!("Transferring component version {}", info.version);
            pass.status.set_condition(IN_PROGRESS, ConditionStatus::True, IN_PROGRESS, message);
            pass.status.write().await?;
        }
        let key = (pass.edition(), &transfer.origin, &transfer.target.spec.repository_spec, &transfer.target_documents);
        let client = &pass.reader.context.chain.client;
        let copy = pass.reader.on_source::<Self, _, _>(reason::REPLICATION, || transfer.run(client));
        let outcome = attempt.run(fingerprint(key), None, copy).await;
        let status = &mut pass.status;
        match &outcome {
            Ok(Replicated { left_in_place, .. }) => {
                status.draft.last_transferred_version.clone_from(&info.version);
                status.draft.last_transferred_digest = digest;
                status.draft.last_failed_transfer_events.clear();
                status.set_condition(IN_PROGRESS, ConditionStatus::False, "TransferComplete", success.clone());
                if !left_in_place.is_empty() {
                    let message = format!("not copied, for their access type: {}", some_of(left_in_place, ", "));
                    status.journal.tell(true, "ResourcesLeftInPlace", &message);
                }
            }
            Err(Setback { message, .. }) => {
                let (id, name) = ("transfer".to_owned(), format!("{}:{}", info.component, info.version));
                status.draft.last_failed_transfer_events = vec![TransferFailure { id, name, error: message.clone() }];
                status.set_condition(IN_PROGRESS, ConditionStatus::False, reason::REPLICATION, message.clone());
            }
        }
        pass.finish(outcome.map(|_| success), attempt).await
    }

    async fn finalize(pass: &mut Pass<'_, Self>, _: &mut Self::Memory) -> Passed {
        pass.status.handle.remove_finalizer(FINALIZER).await.map(|()| None)
    }
}

struct Transfer {
    origin: Origin,
    target: Arc<Repository>,
    target_documents: Documents,
    /// Either side may say what is copied.
    all_documents: Documents,
}

impl Transfer {
    async fn gather(pass: &mut Pass<'_, Replication>) -> Result<Self, Setback> {
        let (reader, replication) = (pass.reader, pass.object);
        let component = reader.usable::<Component>(&beside(replication, &replication.spec.component_ref.name))?;
        let target = reader.usable::<Repository>(&beside(replication, &replication.spec.target_repository_ref.name))?;
        let documents = pass.configure(propagated(&*component), reason::CONFIGURATION).await?;
        // Where nothing is specified, each side brings its own login.
        let (of_source, of_target) = (propagated(&*component), propagated(&*target));
        let (mut target_documents, mut all_documents) = (documents.clone(), documents.clone());
        if replication.spec.ocm_config.is_empty() && !of_target.is_empty() {
            target_documents = reader.documents(&of_target, reason::CONFIGURATION).await?;
            all_documents = reader.documents(&[of_source, of_target].concat(), reason::CONFIGURATION).await?;
        }
        Ok(Self { origin: reader.origin(&component, documents).await?, target, target_documents, all_documents })
    }

    async fn run(&self, client: &Client) -> Result<Replicated, Setback> {
        let (source, component) = self.origin.open(client, false).await?;
        let target = session(client, &self.target.spec.repository_spec, &self.target_documents)?;
        let settings = self.all_documents.parse()?.transfer();
        source.replicate(&component, &target, settings).await.map_err(Setback::of_ocm(reason::REPLICATION))
    }
}
