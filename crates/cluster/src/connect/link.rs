//! Keeps a client whose login is up to date: tokens and certificates expire, and files are replaced.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Mutex;

use super::login::Login;
use super::{plugin, transport};

const FILES_LAST: Duration = Duration::from_secs(60);

/// Connections under one login. A server sees a certificate only when a connection begins, so they go with it.
pub(crate) struct Link {
    pub client: kube::Client,
    login: Login,
}

pub(crate) enum Links {
    Fixed(Arc<Link>),
    Renewed(Box<kube::Config>, Mutex<Current>),
}

#[derive(Default)]
pub(crate) struct Current {
    link: Option<Arc<Link>>,
    /// Absent for a login that lasts until it is refused.
    until: Option<Timestamp>,
}

impl Links {
    pub fn over(client: kube::Client) -> Self {
        Self::Fixed(Arc::new(Link { client, login: Login::default() }))
    }

    /// A plugin runs at the first request.
    pub fn new(mut config: kube::Config) -> Result<Self, String> {
        let (login, user) = (Login::read(&config)?, &mut config.auth_info);
        user.exec.take_if(|_| login.authorization.is_some() || login.identity.is_some());
        let has_files = [&user.token_file, &user.client_certificate, &user.client_key].iter().any(|it| it.is_some());
        let (has_plugin, client) = (user.exec.is_some(), transport::client(&config, &login)?);
        let link = Arc::new(Link { client, login });
        if !has_plugin && !has_files {
            return Ok(Self::Fixed(link));
        }
        let current = Current { link: Some(link).filter(|_| !has_plugin), until: Some(Timestamp::now() + FILES_LAST) };
        Ok(Self::Renewed(Box::new(config), Mutex::new(current)))
    }

    pub async fn current(&self) -> Result<Arc<Link>, String> {
        let (config, mut current) = match self {
            Self::Fixed(link) => return Ok(link.clone()),
            Self::Renewed(config, current) => (config, current.lock().await),
        };
        if let Some(link) = current.link.as_ref().filter(|_| current.until.is_none_or(|it| it > Timestamp::now())) {
            return Ok(link.clone());
        }
        let (login, until) = match &config.auth_info.exec {
            Some(exec) => {
                let mut login = Login::read(config)?;
                let until = Box::pin(plugin::ask(exec, &mut login)).await?;
                (Ok(login), until)
            }
            None => (Login::read(config), Some(Timestamp::now() + FILES_LAST)),
        };
        let renewed = login.and_then(|login| match current.link.as_ref().filter(|link| link.login == login) {
            Some(same) => Ok(same.clone()),
            None => Ok(Arc::new(Link { client: transport::client(config, &login)?, login })),
        });
        // A file may be gone or half written while it is being replaced.
        let last = current.link.clone().filter(|_| config.auth_info.exec.is_none());
        let link = renewed.or_else(|cause| last.ok_or(cause))?;
        *current = Current { link: Some(link.clone()), until };
        Ok(link)
    }

    /// Another link than the one that the server has refused, if there is one.
    pub async fn instead_of(&self, refused: &Arc<Link>) -> Option<Arc<Link>> {
        let Self::Renewed(_, current) = self else { return None };
        let mut current = current.lock().await;
        if current.link.as_ref().is_some_and(|link| Arc::ptr_eq(link, refused)) {
            current.until = Some(Timestamp::MIN);
        }
        drop(current);
        self.current().await.ok().filter(|link| !Arc::ptr_eq(link, refused))
    }
}
