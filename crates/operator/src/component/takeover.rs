//! The first revision of an imported Component. It must change nothing that runs.

use tidewright_api::core::Component;
use tidewright_cluster::{ApiError, Target, View};
use tidewright_engine::annotations::TAKES_OVER;
use tidewright_engine::{GroupKind, steady};

use super::stored::Render;

pub fn first_number(component: &Component) -> Option<i64> {
    component.metadata.annotations.as_ref()?.get(TAKES_OVER)?.parse::<u32>().ok().map(|number| i64::from(number.max(1)))
}

/// Takes the values that differ between two renders from the objects in the cluster.
pub async fn keep_generated(render: &mut Render, control: &Render, target: &Target) -> Result<(), String> {
    let pairs = render.manifests.iter_mut().zip(&control.manifests);
    for (fresh, control) in
        pairs.filter(|(fresh, control)| fresh.origin == control.origin && fresh.body != control.body)
    {
        let text = |pointer: &str| fresh.body.pointer(pointer).and_then(|it| it.as_str()).filter(|it| !it.is_empty());
        let api_version = text("/apiVersion").unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let read = async {
            let kind = GroupKind::new(group, text("/kind").unwrap_or_default());
            let found = target.cluster.discovery.resolve(&kind, &version.into()).await?.zip(text("/metadata/name"));
            let Some((resource, name)) = found else { return Ok(None) };
            target
                .client
                .find(&resource.path(text("/metadata/namespace").or(Some(&render.namespace)), name), View::Whole)
                .await
        };
        let live = read.await.map_err(|error: ApiError| render.mask.apply(&format!("{}: {error}", fresh.origin)))?;
        if let Some(live) = live {
            steady::keep_generated(&mut fresh.body, &control.body, live);
        }
    }
    Ok(())
}
