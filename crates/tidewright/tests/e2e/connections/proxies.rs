//! Through tinyproxy and microsocks. The address 0.0.0.0 leads to this machine, and does not count as loopback.

use std::process::Command;

use tidewright_sandbox::{Port, Process};

use super::{commands, is_let_in, kubeconfig};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{Server, archive};

pub struct Proxy {
    pub address: String,
    log: std::path::PathBuf,
    _running: (Process, Port),
}

impl Proxy {
    /// `$PORT` in the shell line is where it must listen.
    pub fn start(user: &User, line: &str) -> Self {
        let port = Port::reserve().unwrap();
        let name = format!("proxy-{}", port.address.port());
        let mut command = Command::new("bash");
        command.args(["-c", line]).env("PORT", port.address.port().to_string()).current_dir(user.home.path());
        let process = user.world.sandbox.spawn(&name, command).unwrap();
        eventually("the proxy to listen", || {
            process.check().unwrap();
            block_on(port.accepts_connections()).map_err(|error| error.to_string())
        });
        Self { address: port.address.to_string(), log: user.world.sandbox.log(&name), _running: (process, port) }
    }

    pub fn http(user: &User, settings: &str) -> Self {
        let settings = format!("Listen 127.0.0.1\nPort $PORT\nLogLevel Connect\n{settings}");
        Self::start(user, &format!("echo \"{settings}\" > $PORT.conf; exec stdbuf -oL tinyproxy -d -c $PORT.conf"))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Whether `line` has asked this proxy for anything, and how it ended.
    pub fn observe(&self, user: &User, line: &str) -> (bool, Ran) {
        let requests = || ["CONNECT ", "GET ", "connected to"].map(|sign| self.log().matches(sign).count());
        let (before, ran) = (requests(), user.shell(line));
        (requests() != before, ran)
    }
}

#[test]
fn the_api_server_is_reached_through_the_proxy_that_kubectl_takes() {
    let user = User::new("proxies");
    let (open, guarded) = (Proxy::http(&user, ""), Proxy::http(&user, "BasicAuth dana hunter2"));
    let socks = Proxy::start(&user, "exec microsocks -i 127.0.0.1 -p $PORT -u dana -P 'hunter2@:'");
    let keys = user.world.sandbox.dir().join("state/serving").display().to_string();
    let listen = format!("OPENSSL-LISTEN:$PORT,bind=127.0.0.1,fork,verify=0,cert={keys}.crt,key={keys}.key");
    let secure = Proxy::start(&user, &format!("exec socat {listen} TCP:{}", open.address));
    let original = kubeconfig(&user).with("/clusters/0/cluster/tls-server-name", "localhost");
    let port = original["clusters"][0]["cluster"]["server"].as_str().unwrap().rsplit(':').next().unwrap();
    let (url, far) = (format!("http://{}", open.address), "0.0.0.0");
    let by_default = format!("HTTPS_PROXY={url}");
    for (host, own_proxy, variables, proxy, is_proxied, succeeds) in [
        (far, "", by_default.clone(), &open, true, true),
        (far, "", format!("https_proxy={}", open.address), &open, true, true),
        (far, "", format!("HTTP_PROXY={url} ALL_PROXY={url}"), &open, false, true),
        ("127.0.0.1", "", by_default.clone(), &open, false, true),
        ("localhost", "", by_default.clone(), &open, false, true),
        (far, "", format!("{by_default} NO_PROXY='corp.test, 0.0.0.0/8,'"), &open, false, true),
        (far, "", format!("{by_default} no_proxy={far}:{port}"), &open, false, true),
        (far, "", format!("{by_default} NO_PROXY={far}:1,"), &open, true, true),
        ("127.0.0.1", &url, "NO_PROXY='*'".to_owned(), &open, true, true),
        (far, "", format!("HTTPS_PROXY=https://{}", secure.address), &open, true, true),
        (far, "", format!("HTTPS_PROXY=http://dana:hunter2@{}", guarded.address), &guarded, true, true),
        (far, "", format!("HTTPS_PROXY=http://dana:hunter2x@{}", guarded.address), &guarded, true, false),
        (far, &format!("socks5://dana:hunter2%40%3A@{}", socks.address), String::new(), &socks, true, true),
        (far, "", format!("HTTPS_PROXY=socks5://dana:hunter2@{}", socks.address), &socks, false, false),
    ] {
        let config = original.clone().with("/clusters/0/cluster/server", format!("https://{host}:{port}"));
        user.write("kube/config", &config.with("/clusters/0/cluster/proxy-url", own_proxy).to_string());
        for line in commands(&variables) {
            let (was_proxied, ran) = proxy.observe(&user, &line);
            assert_eq!(
                (was_proxied, is_let_in(&ran)),
                (is_proxied, succeeds),
                "{host} {own_proxy} {line}: {}",
                ran.err
            );
            assert!(line.contains("kubectl") || !ran.all().contains("hunter2"), "{}", ran.all());
        }
    }
}

#[test]
fn a_plain_download_asks_the_proxy_for_the_file_and_not_for_a_tunnel() {
    let (user, server) = (User::new("proxied-download"), Server::start());
    let proxy = Proxy::http(&user, "ConnectPort 443\nBasicAuth dana hunter2");
    let socks = Proxy::start(&user, "exec microsocks -i 127.0.0.1 -p $PORT");
    let url = server.serve("/app.tgz", "1", archive(&[config_map("a", "1")])).replace("127.0.0.1", "0.0.0.0");
    let variable = format!("HTTP_PROXY=dana:hunter2@{}", proxy.address);
    for (variables, proxy, is_proxied) in [
        (variable.clone(), &proxy, true),
        (format!("{variable} NO_PROXY=0.0.0.0,"), &proxy, false),
        (format!("ALL_PROXY=socks5://{}", socks.address), &socks, true),
    ] {
        let (was_proxied, ran) = proxy.observe(&user, &format!("{variables} tidewright render {url}"));
        ran.with_code(0).says("kind: ConfigMap");
        assert_eq!(was_proxied, is_proxied, "{variables}");
    }
    let ran = user.shell(&format!("HTTP_PROXY=ftp://dana:hunter2@{} tidewright render {url}", proxy.address));
    ran.with_code(1).says("HTTP_PROXY: a proxy's scheme must be").omits("hunter2");
}
