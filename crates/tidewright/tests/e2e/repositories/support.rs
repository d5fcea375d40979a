//! Repositories that a test publishes to.

use std::net::Ipv4Addr;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tidewright_fetch::{Client, Endpoint, Login, Options, Request};
use tidewright_sandbox::GitServer;

use crate::connections::proxies::Proxy;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::template;

pub static GIT: LazyLock<GitServer> = LazyLock::new(|| block_on(GitServer::start(Ipv4Addr::LOCALHOST)).unwrap());

impl User {
    /// Returns what it printed.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        self.shell(&format!("set -e; {line}")).with_code(0).out.trim().to_owned()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.place(name)).unwrap()
    }

    /// Makes `repo`, a checkout of the repository that is named after the namespace, and the Secret `login` for it.
    pub fn clone_from(&self, server: &GitServer) -> String {
        self.write(".gitconfig", "[user]\nname = Team\nemail = team@example.com\n[init]\ndefaultBranch = main\n");
        self.sh(&format!("git init -q repo; git -C repo remote add origin {}", server.url_with_login("$NS")));
        self.put_secret(
            "login",
            json!({"username": GitServer::USER, "password": format!("{}\n", GitServer::PASSWORD)}),
        );
        server.url(&self.namespace)
    }

    /// Commits the ConfigMap `a` with this value, and all else in `repo`. Returns the hash.
    pub fn commit(&self, value: &str, flags: &str) -> String {
        self.write("repo/app.yaml", &config_map("a", value).to_string());
        self.sh(&format!("cd repo; git add -A; git commit -qm change {flags}; git rev-parse HEAD"))
    }

    pub fn push(&self) {
        self.sh("git -C repo push -qf --tags origin HEAD");
    }

    /// Writes `app-VERSION.tgz`, whose ConfigMap `a` holds the version.
    pub fn package(&self, version: &str, flags: &str) {
        self.write("app/Chart.yaml", &format!("{{apiVersion: v2, name: app, version: {version}}}"));
        self.write("app/templates/a.yaml", &template("a", "key: {{ .Chart.Version | quote }}"));
        self.sh(&format!("helm package app {flags}"));
    }

    /// `HOST:PORT/NAMESPACE`
    pub fn registry(&self) -> String {
        format!("{}/{}", self.world.sandbox.registry_address().unwrap(), self.namespace)
    }

    /// Returns the reference with its digest, as cosign takes it.
    pub fn push_chart(&self, version: &str, flags: &str) -> String {
        self.package(version, flags);
        let place = self.registry();
        self.sh(&format!("helm push --plain-http app-{version}.tgz oci://{place}"));
        format!("{place}/app@{}", self.sh(&format!("crane digest {place}/app:{}", version.replace('+', "_"))))
    }

    /// Writes `NAME.asc`, and the rings `pubring.gpg` and `secring.gpg` with all keys so far.
    pub fn make_pgp_key(&self, name: &str, kind: &str) {
        let gpg = "gpg --batch --quiet --pinentry-mode loopback --passphrase ''";
        self.sh(&format!(
            "{gpg} --quick-generate-key {name}@example.com {kind} sign never; {gpg} --export -a {name}@example.com > {name}.asc; \
             {gpg} --export > pubring.gpg; {gpg} --export-secret-keys > secring.gpg; gpgconf --kill all"
        ));
    }

    /// TLS in front of `address`, under the authority `server.crt`. It lets in only who has `client.crt`.
    pub fn behind_tls(&self, address: &str) -> Proxy {
        for name in ["server", "client"] {
            self.sh(&format!(
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
                 -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
            ));
        }
        let listen =
            "OPENSSL-LISTEN:$PORT,bind=127.0.0.1,fork,verify=1,cafile=client.crt,cert=server.crt,key=server.key";
        Proxy::start(self, &format!("exec socat {listen} TCP:{address}"))
    }

    /// The keys of a Secret for [`Self::behind_tls`].
    pub fn certificates(&self) -> Value {
        json!({"ca.crt": self.read("server.crt"), "tls.crt": self.read("client.crt"), "tls.key": self.read("client.key")})
    }

    /// The value of the ConfigMap `a` that the command line renders.
    #[track_caller]
    pub fn rendered(&self, source: &str) -> String {
        let objects = tidewright_yaml::documents(self.run(&format!("render {source}")).out.as_bytes()).unwrap();
        let object = objects.iter().find(|it| it.value["metadata"]["name"] == "a").unwrap();
        object.value["data"]["key"].as_str().unwrap().to_owned()
    }

    /// Lets `git` reach [`GIT`], as a credential helper does.
    pub fn store_git_login(&self) {
        self.write(".git-credentials", &format!("{}\n", GIT.url_with_login("").split("/team/").next().unwrap()));
        self.sh("git config --global credential.helper store");
    }

    /// Registers the new key `identity`. Returns the repository's URL, and the keys of a Secret for it.
    pub fn use_ssh(&self, server: &GitServer, passphrase: &str) -> (String, Value) {
        self.sh(&format!("ssh-keygen -q -t ed25519 -N '{passphrase}' -f identity"));
        post(server, "user/keys", &json!({"title": self.namespace, "key": self.read("identity.pub")}));
        self.sh(&format!("ssh-keyscan -t rsa -p {} {} > known_hosts", server.ssh.port(), server.ssh.ip()));
        let keys =
            json!({"identity": self.read("identity"), "known_hosts": self.read("known_hosts"), "password": passphrase});
        (format!("ssh://git@{}/team/{}.git", server.ssh, self.namespace), keys)
    }
}

pub fn from_git(url: &str, further: Value) -> Value {
    let mut source = json!({"url": url, "secretRef": {"name": "login"}, "interval": "1s"});
    source.as_object_mut().unwrap().extend(further.as_object().unwrap().clone());
    json!({"sourceRef": {"git": source}})
}

pub fn from_registry(user: &User, reference: Value) -> Value {
    let url = format!("oci://{}/app", user.registry());
    json!({"sourceRef": {"oci": {"url": url, "ref": reference, "insecure": true, "interval": "1s"}}})
}

/// Any status is an answer.
pub fn send(request: &Request, login: Login) -> u16 {
    let endpoint =
        Endpoint::new(&Client::new(Options::default()), request.url.clone(), login, &Default::default()).unwrap();
    endpoint.assume_basic();
    block_on(endpoint.call(request, 1 << 20)).unwrap().status.as_u16()
}

/// To Gitea's API.
#[track_caller]
pub fn post(server: &GitServer, path: &str, body: &Value) {
    let request = Request::get(&format!("http://{}/api/v1/{path}", server.http)).unwrap();
    let request = Request { method: http::Method::POST, body: body.to_string().into(), ..request };
    let login = Login { username: GitServer::USER.into(), password: GitServer::PASSWORD.into(), ..Login::default() };
    assert_eq!(send(&request.header(http::header::CONTENT_TYPE, "application/json"), login), 201);
}
