//! The content of an OCM Resource, and the images that come with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_api::core::Artifact;
use tidewright_render::{Files, Request, SourceLimits};

use super::archive::LARGEST_DOWNLOAD;
use super::{Content, Offer};
use crate::Context;
use crate::component::outcome::Outcome;
use crate::component::services::Services;
use crate::delivery::offer as resource;
use crate::runtime::{Name, Waker};

/// What it takes to download an offer.
pub enum Pick {
    Offered(Arc<Context>, Box<resource::Offer>),
    /// By a preview, which runs no chain.
    Downloaded(resource::Download),
}

pub async fn offer(context: &Arc<Context>, name: &Name, waker: &Waker) -> Result<Offer, Outcome> {
    let offer = resource::offer(context, name, waker).await.map_err(Outcome::pending)?;
    let (digest, version) = (offer.digest.clone(), offer.version.clone());
    Ok(offer_of(name, digest, version, Pick::Offered(context.clone(), Box::new(offer))))
}

pub fn offer_of(name: &Name, digest: String, revision: String, pick: Pick) -> Offer {
    Offer { resource: Some(Arc::new(pick)), ..Offer::of(Artifact { url: format!("ocm://{name}"), digest, revision }) }
}

pub async fn fetch(offer: &Offer, services: &Services) -> Result<Content, String> {
    let resource::Download { payload, images } = match offer.resource.as_deref() {
        // Not skipped when the files are cached: it is what checks this Component's right to them.
        Some(Pick::Offered(context, offer)) => resource::download(context, offer, Some(LARGEST_DOWNLOAD)).await?,
        Some(Pick::Downloaded(download)) => download.clone(),
        None => return Err("the version in use is no longer offered".to_owned()),
    };
    let names: Vec<_> = payload.parts.iter().map(|part| part.path.clone()).collect();
    let (digest, names) = (payload.digest.clone(), names.join("\n"));
    let unpack = async {
        let unpack = move || {
            let files =
                payload.unpack_with_links(Some(SourceLimits::default().bytes)).map_err(|error| error.to_string())?;
            // A bare blob has the name of its resource, and would not be taken for manifests.
            let is_blob = |path: &str| payload.parts.iter().any(|part| part.path.trim_end_matches(".gz") == path);
            let is_single = files.len() == 1;
            let is_bare = |path: &str| is_blob(path) && !path.ends_with(".yaml") && (is_single || !path.contains('.'));
            let named = files.into_iter().map(|file| match is_bare(&file.path) {
                true => (format!("{}.yaml", file.path), file.content, file.is_link),
                false => (file.path, file.content, file.is_link),
            });
            Files::from_entries(named).map_err(|error| error.message)
        };
        let files = tokio::task::spawn_blocking(unpack).await.map_err(|error| error.to_string())??;
        let size = files.size();
        Ok((files, size))
    };
    let files = services.web.cached(&["ocm", &digest, &names], unpack).await?;
    Ok(Content { files, images: Some(images), ..Content::default() })
}

/// Puts the images where `spec.values` names them, and beside the values of templates. A chart gets nothing that it
/// did not ask for, since its schema may forbid that.
pub fn lend_images(images: &BTreeMap<String, String>, request: &mut Request) -> Result<(), String> {
    let images: Value = images.iter().map(|(name, reference)| (name.clone(), parts_of(reference))).collect();
    expand(&mut request.values, &images)?;
    if !request.is_chart() {
        let given = std::mem::replace(&mut request.values, json!({"ocm": {"images": images}}));
        if !given.is_null() {
            tidewright_render::merge_values(&mut request.values, &given);
        }
    }
    Ok(())
}

fn parts_of(reference: &str) -> Value {
    let (named, digest) = reference.split_once('@').unwrap_or((reference, ""));
    let (repository, tag) = named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((named, ""));
    let (registry, path) = repository.split_once('/').unwrap_or(("", repository));
    json!({"reference": reference, "repository": repository, "registry": registry, "path": path, "tag": tag, "digest": digest})
}

fn expand(value: &mut Value, images: &Value) -> Result<(), String> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand(item, images)),
        Value::Object(entries) => entries.values_mut().try_for_each(|item| expand(item, images)),
        Value::String(text) => expand_text(text, images).map(|expanded| *value = expanded),
        Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
    }
}

fn expand_text(text: &str, images: &Value) -> Result<Value, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${ocm.") {
        let (path, after) = after.split_once('}').ok_or("spec.values: `${ocm.` lacks its `}`")?;
        match find(path, images) {
            Some(Value::String(part)) => expanded.extend([before, part]),
            Some(map) if rest == text && before.is_empty() && after.is_empty() => return Ok(map.clone()),
            Some(_) => return Err(format!("spec.values: ${{ocm.{path}}} is a map, and cannot be part of a text")),
            None => {
                let names: Vec<_> = images.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
                return Err(format!(
                    "spec.values: there is no ${{ocm.{path}}}; the component version has the images [{}], each with \
                     reference, repository, registry, path, tag and digest",
                    names.join(", ")
                ));
            }
        }
        rest = after;
    }
    Ok((expanded + rest).into())
}

/// The name of an image may have dots in it.
fn find<'a>(path: &str, images: &'a Value) -> Option<&'a Value> {
    if path == "images" {
        return Some(images);
    }
    let path = path.strip_prefix("images.")?;
    images.get(path).or_else(|| path.rsplit_once('.').and_then(|(name, part)| images.get(name)?.get(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_name_an_image_whole_or_by_its_parts() {
        let images = json!({"api.v2": parts_of("localhost:5000/shop/api@sha256:ab")});
        let expand = |text| expand_text(text, &images);
        let parts = "${ocm.images.api.v2.registry}|${ocm.images.api.v2.path}|${ocm.images.api.v2.tag}|${OTHER}";
        assert_eq!(expand(parts).unwrap(), "localhost:5000|shop/api||${OTHER}");
        assert_eq!(expand("${ocm.images}").unwrap(), images);
        assert!(expand("a${ocm.images}").unwrap_err().contains("is a map"));
        assert!(expand("${ocm.images.web.tag}").unwrap_err().contains("has the images [api.v2]"));
    }
}
