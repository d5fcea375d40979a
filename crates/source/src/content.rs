use std::collections::BTreeMap;

use tidewright_fetch::{Cache, Result};
use tidewright_render::Files;

pub trait Source {
    /// Names one state of the source, and is what a fetch is checked against.
    type Pin;

    /// What the source offers now. It downloads no content.
    fn resolve(&self) -> impl Future<Output = Result<Self::Pin>> + Send;

    /// The files are kept in `unpacked`, so that all who use one pin unpack it once.
    fn fetch(&self, pin: &Self::Pin, unpacked: &Cache) -> impl Future<Output = Result<Content>> + Send;
}

#[derive(Clone, Default)]
pub struct Content {
    pub files: Files,
    /// The file to render, if the content is one file and no directory. Else empty.
    pub path: String,
    pub warnings: Vec<String>,
    /// Of an OCM component version: references by resource name.
    pub images: Option<BTreeMap<String, String>>,
}
