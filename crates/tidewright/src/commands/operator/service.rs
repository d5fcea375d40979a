//! The flags for leader election, and for what the operator listens on.

use std::path::PathBuf;
use std::time::Duration;

use tidewright_operator::{LeaderElection, PushReceiver, Service, Webhook};

use super::Switch;

#[derive(clap::Args)]
#[group(id = "service")]
#[command(next_help_heading = "Running in a cluster")]
pub struct Args {
    /// Work only while holding a Lease in the operator's namespace
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "false", default_missing_value = "true")]
    leader_elect: Switch,
    /// Name of that Lease [default: those of the replaced operators, or one for the shard and namespace]
    #[arg(long, value_name = "NAME")]
    leader_election_id: Option<String>,
    /// How long a leader that has died is waited for
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = at_least::<2>)]
    leader_election_lease_duration: Duration,
    /// The only namespaces, besides its own, in which a replaced operator's Lease holds this one back [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', num_args = 0..=1)]
    replaced_operator_namespaces: Option<Vec<String>>,
    /// Where /healthz and /readyz are served; 0 for nowhere [default: :8081 in a Pod, else 0]
    #[arg(long, value_name = "[HOST]:PORT")]
    health_probe_bind_address: Option<String>,
    /// Where /metrics is served; 0 for nowhere [default: :8080 in a Pod, else 0]
    #[arg(long, value_name = "[HOST]:PORT")]
    metrics_bind_address: Option<String>,
    /// Serve the metrics over TLS, with a self-signed certificate
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "false", default_missing_value = "true")]
    metrics_secure: Switch,
    /// Serve the admission webhook of this ValidatingWebhookConfiguration, and keep its caBundle
    #[arg(long, value_name = "NAME")]
    webhook_configuration: Option<String>,
    /// Where the webhook is served
    #[arg(long, value_name = "[HOST]:PORT", default_value = ":9443", requires = "webhook_configuration")]
    webhook_bind_address: String,
    /// How long a certificate of the webhook lasts. It is replaced after half of that
    #[arg(long, value_name = "DURATION", default_value = "2160h", value_parser = at_least::<10>)]
    webhook_certificate_lifetime: Duration,
    /// Take signed notices of pushes from GitHub, GitLab and Gitea here, and poll that repository at once
    #[arg(long, value_name = "[HOST]:PORT", requires = "push_receiver_secret_file")]
    push_receiver_bind_address: Option<String>,
    /// Holds the secret that the Git server signs with
    #[arg(long, value_name = "FILE", requires = "push_receiver_bind_address")]
    push_receiver_secret_file: Option<PathBuf>,
}

fn at_least<const SECONDS: u64>(text: &str) -> Result<Duration, String> {
    let duration = tidewright_api::duration::parse(text).map_err(|error| error.to_string())?;
    if duration.as_secs() < SECONDS { Err(format!("the shortest is {SECONDS}s")) } else { Ok(duration) }
}

impl Args {
    pub fn into_service(self) -> Service {
        // On somebody's own machine, no port is opened unasked.
        let is_in_a_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        let address = |given: Option<String>, default: &str| {
            given.or(is_in_a_pod.then(|| default.to_owned())).filter(|address| !["", "0"].contains(&address.as_str()))
        };
        let election =
            LeaderElection { id: self.leader_election_id, lease_duration: self.leader_election_lease_duration };
        Service {
            probe_address: address(self.health_probe_bind_address, ":8081"),
            metrics_address: address(self.metrics_bind_address, ":8080"),
            metrics_over_tls: self.metrics_secure == Switch::On,
            leader_election: (self.leader_elect == Switch::On).then_some(election),
            replaced_namespaces: self.replaced_operator_namespaces,
            push_receiver: self
                .push_receiver_bind_address
                .zip(self.push_receiver_secret_file)
                .map(|(address, secret_file)| PushReceiver { address, secret_file }),
            webhook: self.webhook_configuration.map(|configuration| Webhook {
                address: self.webhook_bind_address,
                configuration,
                certificate_lifetime: self.webhook_certificate_lifetime,
            }),
        }
    }
}
