use tidewright_engine::Manifest;
use tidewright_render::Files;

pub fn files(pairs: &[(&str, &str)]) -> Files {
    Files::from_pairs(pairs.iter().map(|(name, content)| (name, content.to_string()))).unwrap()
}

pub fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

pub fn names(manifests: &[Manifest]) -> Vec<&str> {
    manifests.iter().map(|manifest| manifest.body["metadata"]["name"].as_str().unwrap()).collect()
}

/// Writes names into the headers directly, so that they need not be valid.
pub fn tar(entries: &[(&str, tar::EntryType, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, kind, content) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(*kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzip(mut bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::copy(&mut bytes, &mut encoder).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
pub fn assert_says(error: &tidewright_render::Error, expected: &str) {
    assert!(error.message.contains(expected), "expected {expected:?} in: {error}");
}
