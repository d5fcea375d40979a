//! The two kinds as links of the chain.

use tidewright_api::delivery::{Deployer, NamespacedDeployer};
use tidewright_owner::StoreError;

use super::head::Deploys;
use super::memory::Memory;
use super::{Intent, deliver, teardown};
use crate::delivery::attempt::{Attempt, Setback, reason};
use crate::delivery::link::{Link, Pass, Passed, beside, link_fields};
use crate::runtime::Name;

macro_rules! implement_link {
    ($kind:ty, $store:ident, $parent:expr) => {
        impl Deploys for $kind {
            fn intent(&self) -> Intent {
                self.into()
            }
        }

        impl Link for $kind {
            type Memory = Memory;

            link_fields!($store, $parent);

            async fn advance(pass: &mut Pass<'_, Self>, memory: &mut Memory) -> Passed {
                let passed = deliver::deliver(pass, memory).await;
                explained(pass, passed, reason::APPLY).await
            }

            async fn finalize(pass: &mut Pass<'_, Self>, memory: &mut Memory) -> Passed {
                let passed = teardown::tear_down(pass, memory).await;
                explained(pass, passed, reason::DELETION).await
            }
        }
    };
}

implement_link!(Deployer, deployers, |it| Some(Name::new(&it.spec.resource_ref.namespace, &it.spec.resource_ref.name)));
implement_link!(NamespacedDeployer, namespaced_deployers, |it| Some(beside(it, &it.spec.resource_ref.name)));

/// After trouble with a blob, what is stored stays as it is, and the status says why.
async fn explained<K: Deploys>(
    pass: &mut Pass<'_, K>,
    passed: Result<Option<std::time::Duration>, StoreError>,
    reason: &'static str,
) -> Passed {
    match passed {
        Ok(again_after) => Ok(again_after),
        Err(StoreError::Head(error)) => Err(error),
        Err(StoreError::Blob(cause)) => {
            pass.status.draft = pass.status.handle.latest.status().cloned().unwrap_or_default();
            pass.finish(Err(Setback::polled(reason, cause)), &Attempt::<()>::default()).await
        }
    }
}
