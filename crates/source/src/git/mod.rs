//! A Git repository, read with the `git` program.

mod address;
mod checkout;
mod reference;

use bytes::Bytes;
use http::{HeaderName, Method};
use tidewright_api::core::Artifact;
use tidewright_fetch::digest::fingerprint;
use tidewright_fetch::{ErrorKind, Login, Request, Result, Url, bail, blocking, error};
use tidewright_render::{Files, without_ignored};

use self::address::{Address, decoded};
use self::checkout::Checkout;
pub use self::reference::GitRef;
use self::reference::{Found, is_hash};
use crate::access::Access;
use crate::archive::{of_render, unpack};
use crate::signature::{SignedObjects, Trust};
use crate::tool::Runner;

#[derive(Clone, Debug, PartialEq)]
pub struct GitRepository {
    address: Address,
    reference: GitRef,
}

impl GitRepository {
    pub fn new(url: &str, reference: GitRef) -> Result<Self> {
        reference.check()?;
        Ok(Self { address: Address::parse(url)?, reference })
    }

    pub(crate) fn of_tenant(url: &str, reference: GitRef) -> Result<Self> {
        let mut repository = Self::new(url, reference)?;
        let address = &mut repository.address;
        if address.password.0.is_some() {
            bail!(InvalidInput, "a password belongs in the Secret of secretRef, not in the address");
        } else if address.is_web() {
            *address = Address::parse(address.without_user().as_str())?;
        } else if address.url.scheme() != "ssh" {
            bail!(InvalidInput, "the operator reads Git over https, http and ssh");
        }
        Ok(repository)
    }

    pub(crate) fn web_url(&self) -> Option<&Url> {
        self.address.is_web().then_some(&self.address.url)
    }

    /// On its server.
    pub fn path(&self) -> &str {
        self.address.url.path()
    }

    fn login(&self, access: &Access, address: &Address) -> Login {
        let login = access.logins.for_server(&address.url);
        match &address.password.0 {
            Some(password) => Login { username: decoded(address.url.username()), password: password.clone(), ..login },
            None => login,
        }
    }

    /// Covers all that decides what the server lets us read.
    fn key(&self, access: &Access, kind: &str, hash: &str) -> [u8; 32] {
        let ssh = access.logins.ssh.iter().flat_map(|it| [&*it.identity, &it.passphrase, &it.known_hosts]);
        let names = fingerprint(["git", kind, hash, &self.address.text].into_iter().chain(ssh));
        fingerprint([names, self.login(access, &self.address).fingerprint()])
    }

    /// Runs `work`, and again at the new address if the repository has moved. The operator's Git follows no redirect,
    /// since that would escape the guard.
    async fn converse<T, F: Future<Output = Result<T>>>(
        &self,
        access: &Access,
        hash: &str,
        work: impl Fn(Checkout) -> F,
    ) -> Result<T> {
        let attempt = |address: Address| {
            let work = &work;
            Box::pin(async move {
                let checkout = Box::pin(Checkout::new(access, &address, &self.login(access, &address), hash)).await?;
                Box::pin(work(checkout)).await
            })
        };
        let failure = match attempt(self.address.clone()).await {
            Err(cause)
                if cause.kind() == ErrorKind::Unavailable && self.address.is_web() && access.runner != Runner::User =>
            {
                cause
            }
            outcome => return outcome,
        };
        let mut url = self.address.url.clone();
        url.set_path(&format!("{}/info/refs", url.path().trim_end_matches('/')));
        url.set_query(Some("service=git-upload-pack"));
        let request = Request::new(Method::GET, url).header(HeaderName::from_static("git-protocol"), "version=2");
        let mut moved = Box::pin(access.endpoint(&request.url)?.download(&request)).await?.url;
        if moved == request.url {
            return Err(failure);
        }
        moved.set_query(None);
        let base = moved.as_str().strip_suffix("/info/refs");
        attempt(Address::parse(
            base.ok_or_else(|| error!(Denied, "it redirects to a page that is no repository; is a login missing?"))?,
        )?)
        .await
    }

    pub(crate) async fn resolve(&self, access: &Access, trust: Option<&Trust>) -> Result<Artifact> {
        let url = self.address.printable();
        let found = self.find(access).await.map_err(|cause| cause.within(&url))?;
        let digest = format!("{}:{}", if found.commit.len() == 64 { "sha256" } else { "sha1" }, found.commit);
        let revision = if found.name.is_empty() { digest.clone() } else { format!("{}@{digest}", found.name) };
        if let Some(trust) = trust {
            let hash = found.tag.as_ref().unwrap_or(&found.commit);
            let verify = async {
                self.objects(access, &found).await?.verify(access.runner, trust, &found.name, &found.commit).await
            };
            let verified = trust.once(access, &format!("{revision} {hash}"), verify).await;
            verified.map_err(|cause| cause.within(format_args!("{url} {revision} is not verified")))?;
        }
        Ok(Artifact { url, digest, revision })
    }

    async fn find(&self, access: &Access) -> Result<Found> {
        if matches!(self.reference, GitRef::Commit(_)) {
            return self.reference.find("");
        }
        let (options, patterns) = self.reference.question();
        let arguments =
            [&["ls-remote"], options, &["--", "origin"], &patterns.iter().map(String::as_str).collect::<Vec<_>>()]
                .concat();
        let arguments = &arguments;
        let listing = self.converse(access, "", |checkout| async move { checkout.git(arguments, "").await }).await?;
        self.reference.find(&String::from_utf8_lossy(&listing))
    }

    /// The fetch that brings them brings the files too.
    async fn objects(&self, access: &Access, Found { commit, tag, .. }: &Found) -> Result<SignedObjects> {
        let (cache, hash) = (&access.client.cache, tag.as_ref().unwrap_or(commit));
        let load = self.converse(access, hash, |mut checkout| async move {
            checkout.fetch(hash).await?;
            let tag = match tag {
                Some(tag) => Some(checkout.git(&["cat-file", "tag", tag], "").await?),
                None => None,
            };
            let objects = SignedObjects { commit: checkout.git(&["cat-file", "commit", commit], "").await?, tag };
            cache.put_download(self.key(access, "tree", commit), snapshot(&checkout, commit).await?).await;
            Ok((objects.clone(), objects.size()))
        });
        cache.get_or_load(self.key(access, "objects", &format!("{hash} {commit}")), Box::pin(load)).await
    }

    pub(crate) async fn files(&self, access: &Access, pin: &Artifact) -> Result<Files> {
        let commit = pin.digest.rsplit(':').next().filter(|hash| is_hash(hash));
        let commit = commit.ok_or_else(|| error!(InvalidInput, "{:?} names no commit", pin.digest))?;
        let (cache, key) = (&access.client.cache, self.key(access, "tree", commit));
        let load = async {
            let fetch = self.converse(access, commit, |mut checkout| async move {
                checkout.fetch(commit).await?;
                snapshot(&checkout, commit).await
            });
            let snapshot = cache.download(key, Box::pin(fetch)).await?;
            // The files take its place in memory.
            cache.remove(&key);
            blocking(move || open(&snapshot).map(|files| (files.clone(), files.size()))).await
        };
        let files = cache.get_or_load(self.key(access, "files", commit), Box::pin(load)).await;
        files.map_err(|cause| cause.within(format_args!("{} {}", self.address.printable(), pin.revision)))
    }
}

/// The paths of the submodules, each ended by a zero byte; another; and a tar archive.
async fn snapshot(checkout: &Checkout, commit: &str) -> Result<Bytes> {
    let commit = format!("{commit}^{{commit}}");
    let directories = checkout.git(&["ls-tree", "-r", "-d", "-z", &commit], "").await?;
    let submodules = directories.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"160000"));
    let names = submodules.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
    let head: Vec<u8> = names.flat_map(|name| name.iter().chain(&[0])).chain(&[0]).copied().collect();
    let mut archive = checkout.git(&["archive", "--format=tar", &commit], "").await?;
    archive.splice(..0, head);
    archive.shrink_to_fit();
    Ok(archive.into())
}

fn open(snapshot: &[u8]) -> Result<Files> {
    let names: Vec<_> = snapshot.split(|byte| *byte == 0).take_while(|name| !name.is_empty()).collect();
    let archive = snapshot.get(names.iter().map(|name| name.len() + 1).sum::<usize>() + 1..).unwrap_or_default();
    // As an empty directory, a submodule would have its objects pruned.
    let submodules = names.into_iter().map(|name| String::from_utf8_lossy(name).into_owned());
    let submodules = submodules.map(|name| (name.clone(), format!("{name} is a submodule, and those are not fetched")));
    without_ignored(&unpack(archive)?.lacking(submodules)).map_err(of_render)
}
