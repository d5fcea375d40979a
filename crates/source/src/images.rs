//! The images that come with an OCM resource, as values.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tidewright_render::Request;

/// Puts the images where the values name them, and beside the values of templates. A chart gets nothing that it
/// did not ask for, since its schema may forbid that. Errors cite `field` as the place of the values.
pub fn lend_images(images: &BTreeMap<String, String>, request: &mut Request, field: &str) -> Result<(), String> {
    let images: Value = images.iter().map(|(name, reference)| (name.clone(), parts_of(reference))).collect();
    expand(&mut request.values, &images).map_err(|cause| format!("{field}: {cause}"))?;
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
        let (path, after) = after.split_once('}').ok_or("`${ocm.` lacks its `}`")?;
        match find(path, images) {
            Some(Value::String(part)) => expanded.extend([before, part]),
            Some(map) if rest == text && before.is_empty() && after.is_empty() => return Ok(map.clone()),
            Some(_) => return Err(format!("${{ocm.{path}}} is a map, and cannot be part of a text")),
            None => {
                let names: Vec<_> = images.as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
                return Err(format!(
                    "there is no ${{ocm.{path}}}; the component version has the images [{}], each with \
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
