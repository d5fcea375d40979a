use tidewright_engine::Manifest;

/// Hears of a mark for which we have no equal.
pub type Untranslated<'a> = &'a mut dyn FnMut(&Manifest, &str);

pub fn annotate(manifest: &mut Manifest, key: &str, value: impl ToString) {
    if let Some(annotations) = manifest.metadata_mut("annotations") {
        annotations.entry(key).or_insert_with(|| value.to_string().into());
    }
}

pub fn name_of(Manifest { body, .. }: &Manifest) -> String {
    let name = body["metadata"]["name"].as_str().or(body["metadata"]["generateName"].as_str());
    format!("{} {}", body["kind"].as_str().unwrap_or_default(), name.unwrap_or_default())
}
