//! An empty bare repository for one conversation with a server. Logins are in its files, never in arguments.

use std::path::PathBuf;
use std::time::Duration;

use tidewright_fetch::{LARGEST_DOWNLOAD, Login, Result, Url, bail, error, proxy, tls};
use tidewright_render::SourceLimits;
use tokio::process::Command;

use super::address::Address;
use crate::access::Access;
use crate::logins::SshLogin;
use crate::tool::Bench;

/// The time limit on a source comes first, unless that was raised.
const LONGEST_FETCH: Duration = Duration::from_secs(3600);
/// Attributes in the repository could otherwise hide files from the archive, or change them.
const VERBATIM: &str = "* -export-ignore -export-subst -text -eol -filter -ident -working-tree-encoding\n";
const NAME_SERVICE: [&str; 5] = ["/etc/gai.conf", "/etc/host.conf", "/etc/hosts", "/etc/resolv.conf", "/etc/services"];
/// What a Git that runs us as a hook has set for its own repository.
const INHERITED: [&str; 7] = [
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
];

pub struct Checkout {
    bench: Bench,
    git: PathBuf,
    settings: Vec<(&'static str, String)>,
    ssh: Option<PathBuf>,
    /// A server may echo them.
    secrets: Vec<String>,
}

impl Checkout {
    /// `hash` is what will be fetched, if anything.
    pub async fn new(access: &Access, address: &Address, login: &Login, hash: &str) -> Result<Self> {
        let mut bench = Bench::new(access.runner)?;
        let git = bench.admit("git")?;
        let format = [
            ("core.repositoryformatversion", "1"),
            ("extensions.objectformat", if hash.len() == 64 { "sha256" } else { "sha1" }),
        ];
        // With one pack and no loose objects, the limit on a file's size is one on the download.
        let habits = [
            ("core.bare", "true"),
            ("core.hookspath", "/dev/null"),
            ("fetch.unpacklimit", "1"),
            ("pack.threads", "1"),
            ("gc.auto", "0"),
            ("maintenance.auto", "false"),
            ("http.lowspeedlimit", "1"),
            ("http.lowspeedtime", "30"),
            ("remote.origin.url", &address.text),
        ];
        let settings = format.into_iter().chain(habits).map(|(key, value)| (key, value.to_owned())).collect();
        let secrets = [&login.password, &login.access_token].into_iter().cloned().chain(login.authorization());
        let mut checkout = Self { bench, git, settings, ssh: None, secrets: secrets.collect() };
        if address.is_web() {
            checkout.log_in(login, &address.url)?;
        }
        if checkout.bench.is_for_user() {
            // A credential helper may wait for the user, or start a browser, which would inherit the limits.
            let bounds = &mut checkout.bench.bounds;
            (bounds.time, bounds.memory_bytes, bounds.file_bytes) = (LONGEST_FETCH, u64::MAX, u64::MAX);
        } else {
            checkout.restrict(access, address).await?;
        }
        let line = |(key, value): &(&str, String)| {
            let (section, name) = key.rsplit_once('.').unwrap_or_default();
            format!(
                "[{section}]\n{name} = \"{}\"\n",
                value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
            )
        };
        let bench = &mut checkout.bench;
        bench.write("git/config", checkout.settings.iter().map(line).collect::<String>())?;
        for (name, content) in [
            ("HEAD", "ref: refs/heads/main\n"),
            ("info/attributes", VERBATIM),
            ("refs/.keep", ""),
            ("objects/info/.keep", ""),
        ] {
            bench.write(&format!("git/{name}"), content)?;
        }
        bench.bounds.downloads_to = Some(bench.path().join("git/objects/pack"));
        Ok(checkout)
    }

    fn set(&mut self, key: &'static str, value: impl ToString) {
        self.settings.push((key, value.to_string()));
    }

    fn log_in(&mut self, login: &Login, url: &Url) -> Result<()> {
        if let Some(authorization) = login.authorization() {
            self.set("http.extraheader", format!("Authorization: {authorization}"));
        }
        // After a redirect, Git would send the header and the certificate to the new server.
        if login.authorization().is_some() || !login.client_certificate.is_empty() || !self.bench.is_for_user() {
            self.set("http.followredirects", false);
        }
        if url.scheme() == "https" && (!self.bench.is_for_user() || !login.certificate_authority.is_empty()) {
            let bundle = format!("{}{}\n", tls::system_roots_as_pem(), login.certificate_authority);
            self.set("http.sslcainfo", self.bench.write("authorities.pem", bundle)?.display());
        }
        if !login.client_certificate.is_empty() {
            self.set("http.sslcert", self.bench.write("client.pem", &login.client_certificate)?.display());
        }
        Ok(())
    }

    /// Lets Git reach this server, at an address that the guard has seen, and no other.
    async fn restrict(&mut self, access: &Access, address: &Address) -> Result<()> {
        let (guard, (host, port)) = (&access.client.options.host_guard, (address.host(), address.port()));
        let mut guarded = address.url.clone();
        let _ = guarded.set_port(Some(port));
        guard.check(&guarded)?;
        let proxy = if address.is_web() { proxy::for_download(&address.url)? } else { None };
        let places = if proxy.is_some() { Vec::new() } else { guard.addresses(host).await? };
        self.bench.allow(NAME_SERVICE);
        if let Some(jail) = &mut self.bench.bounds.jail {
            jail.ports = vec![53, proxy.as_ref().map_or(port, |proxy| proxy.port_or_known_default().unwrap_or(1080))];
        }
        self.set("protocol.allow", "never");
        if address.is_web() {
            self.set(
                if address.url.scheme() == "https" { "protocol.https.allow" } else { "protocol.http.allow" },
                "always",
            );
            self.secrets.extend(proxy.as_ref().and_then(Url::password).map(str::to_owned));
            self.set("http.proxy", proxy.map(String::from).unwrap_or_default());
            let places: Vec<_> =
                places.iter().map(|it| if it.is_ipv6() { format!("[{it}]") } else { it.to_string() }).collect();
            if !places.is_empty() {
                self.set("http.curloptresolve", format!("{host}:{port}:{}", places.join(",")));
            }
            return Ok(());
        }
        self.set("protocol.ssh.allow", "always");
        let login = access.logins.ssh.as_ref();
        let login =
            login.ok_or_else(|| error!(Config, "SSH needs a secretRef with the keys identity and known_hosts"))?;
        let place = places.iter().min_by_key(|it| it.is_ipv6());
        let alias = if port == 22 { host.to_owned() } else { format!("[{host}]:{port}") };
        self.prepare_ssh(
            login,
            &place.map(|place| format!("HostName {place}\nHostKeyAlias {alias}\n")).unwrap_or_default(),
        )
        .await
    }

    async fn prepare_ssh(&mut self, login: &SshLogin, destination: &str) -> Result<()> {
        let bench = &mut self.bench;
        let identity = bench.write("identity", format!("{}\n", login.identity.trim()))?;
        let known_hosts = bench.write("known_hosts", format!("{}\n", login.known_hosts))?;
        let (ssh, keygen) = (bench.admit("ssh")?, bench.admit("ssh-keygen")?);
        if !login.passphrase.is_empty() {
            let mut unlock = bench.command(&keygen);
            unlock.args(["-p", "-N", "", "-f"]).arg(&identity);
            if !bench.run("ssh-keygen", unlock, format!("{}\n", login.passphrase).as_bytes()).await?.status.success() {
                bail!(Config, "the key identity holds no private key that the key password unlocks");
            }
        }
        // Git passes options to ssh only through a shell, and the image has none. So the configuration is the program:
        // its first line has the kernel run `ssh -F` on it.
        let config = format!(
            "#!{} -F\nIdentityFile \"{}\"\nUserKnownHostsFile \"{}\"\nGlobalKnownHostsFile none\nStrictHostKeyChecking yes\n\
             UpdateHostKeys no\nIdentitiesOnly yes\nPreferredAuthentications publickey\nBatchMode yes\nUser git\n\
             ConnectTimeout 30\nServerAliveInterval 10\n{destination}",
            ssh.display(),
            identity.display(),
            known_hosts.display()
        );
        let config = bench.write("ssh", config)?;
        bench.allow([&config]);
        self.ssh = Some(config);
        Ok(())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.git);
        if self.bench.is_for_user() {
            for name in INHERITED {
                command.env_remove(name);
            }
        } else {
            command = self.bench.command(&self.git);
            command
                .env("PATH", self.git.parent().unwrap_or(&self.git))
                .env("GIT_CONFIG_NOSYSTEM", "1")
                .env("GIT_ATTR_NOSYSTEM", "1");
            command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_SSH_VARIANT", "ssh");
            command.envs(self.ssh.iter().map(|ssh| ("GIT_SSH", ssh)));
        }
        command.env("GIT_DIR", self.bench.path().join("git"));
        command
    }

    pub async fn git(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let mut command = self.command();
        command.args(arguments);
        let output = self.bench.run("git", command, input.as_bytes()).await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        // The user's Git finds its own `ssh`, which may have another name.
        if output.stderr.contains("cannot run ssh") {
            crate::tool::find("ssh")?;
        }
        let packs = self.bench.bounds.downloads_to.iter().flat_map(std::fs::read_dir).flatten().flatten();
        if packs.filter_map(|pack| pack.metadata().ok()).any(|pack| pack.len() >= LARGEST_DOWNLOAD) {
            bail!(TooLarge, "the commit is larger than the limit of {} MiB", LARGEST_DOWNLOAD >> 20);
        }
        let mut complaint = output.stderr.replace(&format!("{}/", self.bench.path().display()), "");
        for secret in self.secrets.iter().filter(|secret| !secret.is_empty()) {
            complaint = complaint.replace(secret.rsplit(' ').next().filter(|it| it.len() > 8).unwrap_or(secret), "***");
        }
        // What follows an empty line is advice for a person at a terminal.
        let lines = complaint.trim().lines().map(str::trim).take_while(|line| !line.is_empty());
        let lines: Vec<_> =
            lines.filter(|line| !line.starts_with('@')).map(|line| line.trim_start_matches("fatal: ")).collect();
        let complaint: String = lines[lines.len().saturating_sub(3)..].join(" ").chars().take(500).collect();
        bail!(
            Unavailable,
            "git {}: {}",
            arguments[0],
            if complaint.is_empty() { output.status.to_string() } else { complaint }
        )
    }

    /// One commit or tag, without its history.
    pub async fn fetch(&mut self, hash: &str) -> Result<()> {
        (self.bench.bounds.time, self.bench.bounds.file_bytes) = (LONGEST_FETCH, LARGEST_DOWNLOAD);
        // Room for the headers of an archive.
        self.bench.bounds.output_bytes = (SourceLimits::default().bytes as usize) + (48 << 20);
        // Git reads its input before it starts other programs, so the limits are set by then and they inherit them.
        let arguments = ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--stdin", "origin"];
        self.git(&arguments, &format!("{hash}\n")).await.map(drop)
    }
}
