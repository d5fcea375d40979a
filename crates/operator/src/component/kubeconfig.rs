//! Turns a kubeconfig that a tenant wrote into a client configuration.

use tidewright_cluster::Kubeconfig;

use crate::Tenancy;

const RUNS_A_PROGRAM: &str = "would run a program or use the operator's credentials; use a token or a certificate";
const NAMES_A_FILE: &str = "names a file of the operator; put the content into the kubeconfig";

const REFUSED: [(&str, &str, &str); 6] = [
    ("user", "exec", RUNS_A_PROGRAM),
    ("user", "auth-provider", RUNS_A_PROGRAM),
    ("user", "tokenFile", NAMES_A_FILE),
    ("user", "client-certificate", NAMES_A_FILE),
    ("user", "client-key", NAMES_A_FILE),
    ("cluster", "certificate-authority", NAMES_A_FILE),
];

pub fn load(text: &[u8], tenancy: &Tenancy) -> Result<kube::Config, String> {
    let kubeconfig = Kubeconfig::parse(text)?;
    if kubeconfig.is_empty() {
        return Err("the kubeconfig is empty".to_owned());
    } else if let Some((part, field, why)) = REFUSED.iter().find(|(part, field, _)| kubeconfig.sets(part, field)) {
        return Err(format!("the kubeconfig's {part} has `{field}`, which {why}"));
    }
    let choice = kubeconfig.choose(None)?;
    for (field, url) in [("server", &choice.server)].into_iter().chain(choice.proxy.iter().map(|it| ("proxy-url", it)))
    {
        tenancy.allowed_hosts.check(url).map_err(|cause| format!("the kubeconfig's `{field}`: {cause}"))?;
    }
    choice.into_config()
}
