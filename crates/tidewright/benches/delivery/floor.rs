//! The least that any operator must ask of the API server: the members, and three writes for each owner.

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::{Api, each};

async fn set_finalizers(api: &Api, owners: &[Value], finalizers: &[&str]) -> Result<()> {
    each(owners, |owner| api.merge(owner, json!({"metadata": {"finalizers": finalizers}}))).await
}

/// `mark` differs from call to call, since the server does not store a write that changes nothing.
async fn report(api: &Api, owners: &[Value], mark: u32) -> Result<()> {
    each(owners, |owner| api.set_status(owner, json!({"observedGeneration": mark}))).await
}

pub async fn install(api: &Api, owners: &[Value], members: &[Value]) -> Result<()> {
    each(owners, |owner| api.apply(owner)).await?;
    set_finalizers(api, owners, &["example.test/floor"]).await?;
    each(members, |member| api.apply(member)).await?;
    report(api, owners, 1).await
}

pub async fn upgrade(api: &Api, owners: &[Value], members: &[Value]) -> Result<()> {
    report(api, owners, 2).await?;
    report(api, owners, 3).await?;
    each(members, |member| api.apply(member)).await?;
    report(api, owners, 4).await
}

pub async fn delete(api: &Api, owners: &[Value], members: &[Value]) -> Result<()> {
    each(owners, |owner| api.delete(owner)).await?;
    report(api, owners, 5).await?;
    each(members, |member| api.delete(member)).await?;
    set_finalizers(api, owners, &[]).await
}
