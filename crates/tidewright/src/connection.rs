//! Finds the cluster, the identity and the namespace as kubectl does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Error, Result};
use tidewright_cluster::{Cluster, Kubeconfig, View};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
#[group(id = "connection")]
pub struct Args {
    /// The namespace [default: that of the context]
    #[arg(short, long, value_parser = namespace_name)]
    pub namespace: Option<String>,
    /// The kubeconfig [default: the files in $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context of the kubeconfig to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Act as this user
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// Act as a member of this group; may be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
}

/// How many arguments one of the flags above takes up, if `arg` starts one.
pub fn words_of_flag(arg: &str) -> Option<usize> {
    const FLAGS: [&str; 6] = ["-n", "--namespace", "--kubeconfig", "--context", "--as", "--as-group"];
    let has_value = arg.starts_with("-n") || arg.split_once('=').is_some_and(|(flag, _)| FLAGS.contains(&flag));
    if FLAGS.contains(&arg) { Some(2) } else { has_value.then_some(1) }
}

fn namespace_name(text: &str) -> Result<String, String> {
    tidewright_owner::release::Release::check_name(text).map(|()| text.to_owned())
}

pub struct Connection {
    pub cluster: Arc<Cluster>,
    pub namespace: String,
}

/// Our user, as the API server knows it.
pub async fn user_name(cluster: &Cluster) -> Result<String> {
    let review = serde_json::json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let review = cluster.client.post("/apis/authentication.k8s.io/v1/selfsubjectreviews", &review, View::Whole).await?;
    review["status"]["userInfo"]["username"].as_str().map(str::to_owned).context("the API server names no user")
}

impl Args {
    pub async fn connect(&self) -> Result<Connection> {
        let mut config = find_cluster(self.kubeconfig.as_deref(), self.context.as_deref())?;
        if self.user.is_some() {
            config.auth_info.impersonate.clone_from(&self.user);
            config.auth_info.impersonate_groups = Some(self.groups.clone());
        }
        let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        Ok(Connection { cluster: Cluster::new(config)?, namespace })
    }

    /// Empty in a Pod.
    pub fn context_name(&self) -> String {
        let current = || Kubeconfig::find(self.kubeconfig.as_deref()).ok()??.current_context;
        self.context.clone().or_else(current).unwrap_or_default()
    }

    /// As they were given, but for the namespace.
    pub fn flags(&self) -> Vec<String> {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string());
        let single = [("--kubeconfig", kubeconfig), ("--context", self.context.clone()), ("--as", self.user.clone())];
        let all = single.into_iter().chain(self.groups.iter().map(|group| ("--as-group", Some(group.clone()))));
        all.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten().collect()
    }

    /// Without contacting anyone, and without needing a kubeconfig.
    pub fn namespace_offline(&self) -> String {
        let of_context = || Kubeconfig::find(self.kubeconfig.as_deref()).ok()??.namespace(self.context.as_deref());
        self.namespace.clone().or_else(of_context).unwrap_or_else(|| "default".to_owned())
    }
}

/// By the kubeconfig, or else by the account of the Pod that we run in.
pub fn find_cluster(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<kube::Config> {
    match Kubeconfig::find(kubeconfig).map_err(Error::msg)?.filter(|found| kubeconfig.is_some() || !found.is_empty()) {
        Some(found) => found.choose(context).and_then(|choice| choice.into_config()).map_err(Error::msg),
        None => kube::Config::incluster()
            .ok()
            .filter(|_| context.is_none())
            .context("found no kubeconfig; set KUBECONFIG, or start a local cluster with `tidewright sandbox`"),
    }
}
