//! What is presented to which server.

use std::collections::BTreeMap;

use tidewright_fetch::{DockerLogins, Host, Login, Result, Url, bail, error};

const KEYS: &str =
    "username and password, bearerToken, identity and known_hosts, .dockerconfigjson, ca.crt, tls.crt and tls.key";

#[derive(Clone, Default)]
pub struct Logins {
    pub repositories: Vec<KnownRepository>,
    pub docker: DockerLogins,
    /// Trusted for every server, in PEM.
    pub authority: String,
    pub(crate) ssh: Option<SshLogin>,
}

#[derive(Clone)]
pub struct KnownRepository {
    /// As `helm repo add` gave it. Empty for the source of a Component.
    pub name: String,
    pub url: Url,
    pub login: Login,
    pub skips_verification: bool,
}

#[derive(Clone)]
pub struct SshLogin {
    pub identity: String,
    pub passphrase: String,
    pub known_hosts: String,
}

impl Logins {
    /// From the keys that Flux reads, for the server at `origin` alone. Without one, the source is reached over SSH.
    pub fn of_secret(entries: &BTreeMap<String, Vec<u8>>, origin: Option<Url>) -> Result<Self> {
        let text = |keys: &[&str]| -> Result<String> {
            let Some((key, bytes)) = keys.iter().find_map(|key| Some((key, entries.get(*key)?))) else {
                return Ok(String::new());
            };
            let text = tidewright_yaml::decode(bytes).map_err(|_| error!(Config, "the key {key} holds no text"))?;
            // Editors and `echo` end a file with a line break, which is in nobody's password.
            Ok(text.replace("\r\n", "\n").trim_end_matches(['\r', '\n']).to_owned())
        };
        let (certificate, key) = (text(&["tls.crt", "certFile"])?, text(&["tls.key", "keyFile"])?);
        let login = Login {
            username: text(&["username"])?,
            password: text(&["password"])?,
            access_token: text(&["bearerToken"])?,
            client_certificate: format!("{certificate}\n{key}").trim().to_owned(),
            ..Login::default()
        };
        let mut logins = Self { authority: text(&["ca.crt", "caFile"])?, ..Self::default() };
        let Some(url) = origin else {
            let (identity, known_hosts) = (text(&["identity"])?, text(&["known_hosts"])?);
            if identity.trim().is_empty() || known_hosts.trim().is_empty() {
                bail!(Config, "SSH needs the keys identity and known_hosts; `ssh-keyscan HOST` prints the latter");
            }
            return Ok(Self { ssh: Some(SshLogin { identity, passphrase: login.password, known_hosts }), ..logins });
        };
        let docker = entries.get(".dockerconfigjson");
        if let Some(config) = docker {
            logins.docker.read(config, false).map_err(|cause| cause.within(".dockerconfigjson"))?;
        } else if login == Login::default() && logins.authority.is_empty() {
            let found: Vec<_> = entries.keys().take(10).map(String::as_str).collect();
            bail!(Config, "none of its keys [{}] is for HTTP; the keys are {KEYS}", found.join(", "));
        }
        if !login.username.is_empty() && !entries.contains_key("password") {
            bail!(Config, "it has the key username, and lacks password");
        } else if login.access_token.contains(char::is_control) {
            bail!(Config, "the key bearerToken holds more than one line");
        }
        logins.repositories.push(KnownRepository { name: String::new(), url, login, skips_verification: false });
        Ok(logins)
    }

    /// The entry for the repository that holds `url`. Two repositories of a user on one server may differ in login.
    pub(crate) fn repository(&self, url: &Url) -> Option<&KnownRepository> {
        let holds = |known: &&KnownRepository| {
            let rest = url.path().strip_prefix(known.url.path().trim_end_matches('/'));
            known.url.origin() == url.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        // Of equals, the last is taken.
        self.repositories.iter().filter(holds).max_by_key(|known| known.url.path().len())
    }

    pub(crate) fn for_server(&self, url: &Url) -> Login {
        let mut login = self.repository(url).map(|known| known.login.clone()).unwrap_or_default();
        login.certificate_authority = format!("{}\n{}", login.certificate_authority, self.authority).trim().to_owned();
        login
    }

    pub(crate) async fn for_registry(&self, host: &Host) -> Result<Login> {
        let own = self.for_server(&host.origin()?);
        if own.authorization().is_some() {
            return Ok(own);
        }
        let Login { certificate_authority, client_certificate, .. } = own;
        Ok(Login { certificate_authority, client_certificate, ..self.docker.login(host).await? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(entries: &[(&str, &str)]) -> Result<Logins> {
        let entries = entries.iter().map(|(key, value)| (key.to_string(), value.as_bytes().to_vec())).collect();
        Logins::of_secret(&entries, "https://git.example".parse().ok())
    }

    #[test]
    fn a_login_is_for_one_scheme_host_and_port() {
        let logins = read(&[("username", "\u{feff}ada\r\n"), ("password", " two words \n")]).unwrap();
        let password = |url: &str| logins.for_server(&url.parse().unwrap()).password;
        assert_eq!(password("https://GIT.example:443/a/b"), " two words ");
        assert_eq!(logins.repositories[0].login.username, "ada");
        assert_eq!(["http://git.example", "https://git.example:8443", "https://a.git.example"].map(password), [""; 3]);
    }

    #[test]
    fn a_secret_that_would_be_passed_over_is_refused() {
        for (entries, cause) in [
            (&[("token", "hunter2")][..], "none of its keys [token]"),
            (&[("username", "ada"), ("Password", "hunter2")], "lacks password"),
            (&[("bearerToken", "hunter2\nX: y")], "more than one line"),
        ] {
            let message = read(entries).err().unwrap().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
