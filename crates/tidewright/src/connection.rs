//! Finds the cluster, the identity and the namespace as kubectl does.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};
use tidewright_cluster::Cluster;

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

impl Args {
    pub async fn connect(&self) -> Result<Connection> {
        let mut config = match self.kubeconfig()? {
            Some(kubeconfig) => {
                if let Some(name) = &self.context
                    && !kubeconfig.contexts.iter().any(|context| context.name == *name)
                {
                    bail!("the kubeconfig has no context {name:?}");
                }
                let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
                kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.context("cannot use the kubeconfig")?
            }
            None => match kube::Config::incluster() {
                Ok(config) if self.context.is_none() => config,
                _ => bail!("found no kubeconfig; set KUBECONFIG, or start a local cluster with `tidewright sandbox`"),
            },
        };
        if self.user.is_some() {
            config.auth_info.impersonate.clone_from(&self.user);
            config.auth_info.impersonate_groups = Some(self.groups.clone());
        }
        let namespace = self.namespace.clone().unwrap_or_else(|| config.default_namespace.clone());
        Ok(Connection { cluster: Cluster::new(config)?, namespace })
    }

    /// Without contacting anyone, and without needing a kubeconfig.
    pub fn namespace_offline(&self) -> String {
        let of_context = || {
            let kubeconfig = self.kubeconfig().ok()??;
            let name = self.context.clone().or(kubeconfig.current_context)?;
            kubeconfig.contexts.into_iter().find(|context| context.name == name)?.context?.namespace
        };
        self.namespace.clone().or_else(of_context).unwrap_or_else(|| "default".to_owned())
    }

    /// Of a list, missing files are passed over and the first file to set something wins.
    fn kubeconfig(&self) -> Result<Option<Kubeconfig>> {
        let paths: Vec<_> = match (&self.kubeconfig, std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(list)) => std::env::split_paths(&list).filter(|path| path.exists()).collect(),
            (None, None) => std::env::home_dir()
                .map(|home| home.join(".kube/config"))
                .into_iter()
                .filter(|path| path.exists())
                .collect(),
        };
        let mut merged: Option<Kubeconfig> = None;
        for path in paths {
            let next = read(&path).with_context(|| format!("cannot use the kubeconfig {}", path.display()))?;
            merged = Some(match merged {
                Some(earlier) => earlier.merge(next)?,
                None => next,
            });
        }
        Ok(merged)
    }
}

fn read(path: &std::path::Path) -> Result<Kubeconfig> {
    match Kubeconfig::read_from(path) {
        Ok(mut kubeconfig) => {
            kubeconfig.current_context.take_if(|name| name.is_empty());
            Ok(kubeconfig)
        }
        // The library's message quotes the lines around the mistake, which hold credentials.
        Err(_) => {
            tidewright_yaml::documents(&std::fs::read(path)?)?;
            bail!("it does not have the form of a kubeconfig")
        }
    }
}
