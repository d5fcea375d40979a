#[derive(Clone, Debug)]
pub struct OcmOptions {
    /// The most that a deployer downloads for one resource, in bytes.
    pub max_resource_size: Option<u64>,
    /// Whether a signed component's resource is refused if the signature leaves out its content.
    pub refuses_unverified: bool,
    pub client: tidewright_fetch::Options,
}

impl Default for OcmOptions {
    fn default() -> Self {
        Self { max_resource_size: Some(2 << 20), refuses_unverified: false, client: Default::default() }
    }
}
