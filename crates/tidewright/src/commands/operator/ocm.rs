//! The flags of `tidewright operator` that concern the OCM chain.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tidewright_operator::OcmOptions;

// What decides whether a resource is accepted. `diff` takes these too.
#[derive(clap::Args)]
#[group(id = "ocm_rules")]
pub struct Rules {
    /// The largest resource that a deployer downloads; 0 for no limit. It may unpack to 16 times that
    #[arg(long, value_name = "SIZE", default_value = "2Mi", value_parser = size)]
    deployer_download_max_resource_size: u64,
    /// Refuse a signed component's resource whose content the signature leaves out [default: it is delivered, with a warning]
    #[arg(long)]
    refuse_unverified_resources: bool,
}

impl Rules {
    pub fn options(&self) -> OcmOptions {
        let max_resource_size = Some(self.deployer_download_max_resource_size).filter(|size| *size > 0);
        OcmOptions { max_resource_size, refuses_unverified: self.refuse_unverified_resources, ..OcmOptions::default() }
    }
}

#[derive(clap::Args)]
#[group(id = "ocm")]
#[command(next_help_heading = "Open Component Model")]
pub struct Args {
    #[command(flatten)]
    rules: Rules,
    /// Memory for cached blobs, manifests and descriptors
    #[arg(long, value_name = "SIZE", default_value = "64Mi", value_parser = size)]
    ocm_cache_size: u64,
    /// The folder beneath which Repositories may name CTF archives [default: they are refused]
    #[arg(long, value_name = "DIR")]
    ocm_ctf_root: Option<PathBuf>,
    /// Certificates in PEM to trust for OCM registries, beside the system's
    #[arg(long, value_name = "FILE")]
    ocm_ca_file: Option<PathBuf>,
}

impl Args {
    pub fn options(&self) -> Result<OcmOptions> {
        let mut options = self.rules.options();
        options.client.cache_bytes = self.ocm_cache_size;
        if let Some(root) = &self.ocm_ctf_root {
            ensure!(root.is_dir(), "--ocm-ctf-root: {} is not a folder", root.display());
            options.client.ctf_root = Some(root.clone());
        }
        if let Some(path) = &self.ocm_ca_file {
            let pem = std::fs::read_to_string(path)
                .with_context(|| format!("--ocm-ca-file: cannot read {}", path.display()))?;
            ensure!(pem.contains("BEGIN CERTIFICATE"), "--ocm-ca-file: {} holds no certificate in PEM", path.display());
            options.client.root_cas_pem = pem;
        }
        Ok(options)
    }
}

/// A Kubernetes quantity, as bytes.
pub(super) fn size(text: &str) -> Result<u64, String> {
    let units = [
        ("Ki", 1024f64, 1),
        ("Mi", 1024., 2),
        ("Gi", 1024., 3),
        ("Ti", 1024., 4),
        ("k", 1e3, 1),
        ("M", 1e3, 2),
        ("G", 1e3, 3),
        ("T", 1e3, 4),
    ];
    let with_unit = units.iter().find_map(|(unit, base, power)| Some((text.strip_suffix(unit)?, base.powi(*power))));
    let (number, factor) = with_unit.unwrap_or((text, 1.0));
    let number = number.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0);
    number
        .map(|number| (number * factor).ceil() as u64)
        .ok_or_else(|| "expected a size such as 2Mi, 500k or 0".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_kubernetes_quantities_and_never_negative() {
        assert_eq!(["2Mi", "1.5Ki", "3k", "1e3", "0"].map(size), [2 << 20, 1536, 3000, 1000, 0].map(Ok));
        assert!(["-1", "2MB", "", "inf"].iter().all(|text| size(text).is_err()));
    }
}
