//! The flags that say which objects an instance works on.

use tidewright_operator::{Role, Scope, Shard};

use super::Switch;

#[derive(clap::Args)]
#[group(id = "scope")]
#[command(next_help_heading = "Dividing the work")]
pub struct Args {
    /// Read and work on objects in this namespace only. It implies --no-cross-namespace-refs, and no Deployers
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// Work only on objects with these labels. Their sources and dependencies may be in other shards
    #[arg(long, value_name = "SELECTOR")]
    watch_label_selector: Option<Shard>,
    /// Serve the Components and Blueprints of core.cs.sap.com
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "true", default_missing_value = "true")]
    enable_component: Switch,
    /// Serve Repositories
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "true", default_missing_value = "true")]
    enable_ocm_repository: Switch,
    /// Serve the Components of delivery.ocm.software
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "true", default_missing_value = "true")]
    enable_ocm_component: Switch,
    /// Serve Resources
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "true", default_missing_value = "true")]
    enable_ocm_resource: Switch,
    /// Serve Deployers, which apply with the operator's own rights
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "true", default_missing_value = "true")]
    enable_deployer: Switch,
    /// Serve NamespacedDeployers
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "true", default_missing_value = "true")]
    enable_namespaced_deployer: Switch,
    /// Serve Replications
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_value = "true", default_missing_value = "true")]
    enable_replication: Switch,
    #[arg(long, hide = true)]
    repository_controller_concurrency: Option<usize>,
    #[arg(long, hide = true)]
    component_controller_concurrency: Option<usize>,
    #[arg(long, hide = true)]
    resource_controller_concurrency: Option<usize>,
    #[arg(long, hide = true)]
    deployer_controller_concurrency: Option<usize>,
    #[arg(long, hide = true)]
    replication_controller_concurrency: Option<usize>,
}

impl Args {
    pub fn into_scope(self) -> Scope {
        let switches = [
            (Role::Component, self.enable_component),
            (Role::Blueprint, self.enable_component),
            (Role::OcmRepository, self.enable_ocm_repository),
            (Role::OcmComponent, self.enable_ocm_component),
            (Role::OcmResource, self.enable_ocm_resource),
            (Role::Deployer, self.enable_deployer),
            (Role::NamespacedDeployer, self.enable_namespaced_deployer),
            (Role::Replication, self.enable_replication),
        ];
        let concurrency = [
            (Role::OcmRepository, self.repository_controller_concurrency),
            (Role::OcmComponent, self.component_controller_concurrency),
            (Role::OcmResource, self.resource_controller_concurrency),
            (Role::Deployer, self.deployer_controller_concurrency),
            (Role::NamespacedDeployer, self.deployer_controller_concurrency),
            (Role::Replication, self.replication_controller_concurrency),
        ];
        Scope {
            namespace: self.namespace,
            shard: self.watch_label_selector,
            disabled: switches.into_iter().filter(|(_, switch)| *switch == Switch::Off).map(|(role, _)| role).collect(),
            concurrency: concurrency.into_iter().filter_map(|(role, limit)| Some((role, limit?))).collect(),
        }
    }
}
