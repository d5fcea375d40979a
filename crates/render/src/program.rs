//! The programs that renders run, and where they are.

use std::path::PathBuf;

use tidewright_program::version::Version;

use crate::job::Job;
use crate::{Error, ErrorKind};

#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    needed_for: &'static str,
    conda_package: &'static str,
    home_page: &'static str,
    pub version_arguments: &'static [&'static str],
    pub oldest: Version,
}

/// Helm 3 would render with its default capabilities in place of the cluster's.
pub const HELM: Program = Program {
    name: "helm",
    needed_for: "a chart",
    conda_package: "kubernetes-helm",
    home_page: "https://helm.sh",
    version_arguments: &["version", "--short"],
    oldest: Version { major: 4, minor: 0 },
};
pub const KUSTOMIZE: Program = Program {
    name: "kustomize",
    needed_for: "a kustomization, patches or images",
    conda_package: "kustomize",
    home_page: "https://kustomize.io",
    version_arguments: &["version"],
    oldest: Version { major: 5, minor: 0 },
};
/// Earlier ones cannot decrypt standard input.
pub const SOPS: Program = Program {
    name: "sops",
    needed_for: "an encrypted file",
    conda_package: "go-sops",
    home_page: "https://getsops.io",
    version_arguments: &["--disable-version-check", "--version"],
    oldest: Version { major: 3, minor: 10 },
};

impl Program {
    pub fn how_to_install(&self) -> String {
        format!("install it from {}, or with `conda install -c conda-forge {}`", self.home_page, self.conda_package)
    }
}

pub fn find(job: &Job, program: Program) -> Result<PathBuf, Error> {
    let Program { name, needed_for, .. } = program;
    tidewright_program::find(name, &job.means.search_path).ok_or_else(|| {
        let how = program.how_to_install();
        Error::new(ErrorKind::MissingProgram, format!("`{name}` is needed for {needed_for} and is not in PATH; {how}"))
    })
}
