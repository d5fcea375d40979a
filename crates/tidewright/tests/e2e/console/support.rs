use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use tidewright_sandbox::Browser;

use crate::harness::{Running, User, eventually};

pub struct Console {
    pub process: Running,
    /// As in `127.0.0.1:1234`.
    pub host: String,
    pub token: String,
    namespace: String,
}

impl Console {
    pub fn start(user: &User, flags: &str) -> Self {
        Self::of(user, user.launch(&format!("ui --no-open --port 0 {flags}")))
    }

    pub fn of(user: &User, process: Running) -> Self {
        process.await_text("Ctrl-C");
        let out = process.so_far().out;
        let (host, token) = out.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { process, host: host.into(), token: token.into(), namespace: user.namespace.clone() }
    }

    fn expand(&self, text: &str) -> String {
        text.replace("$NS", &self.namespace)
    }

    /// The whole answer to a request such as `GET /`. `headers` replace those of a page of its own; an empty one is left out.
    pub fn ask(&self, request: &str, headers: &[(&str, &str)], body: &str) -> String {
        let cookie = format!("tidewright-{}={}", self.host.split_once(':').unwrap().1, self.token);
        let (origin, length) = (format!("http://{}", self.host), body.len().to_string());
        let mut all =
            std::collections::BTreeMap::from([("Host", &*self.host), ("Cookie", &cookie), ("Origin", &origin)]);
        all.extend([("Connection", "close"), ("Content-Length", &length)].iter().chain(headers).copied());
        let lines: String =
            all.iter().filter(|it| !it.1.is_empty()).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (mut socket, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        socket.write_all(format!("{} HTTP/1.1\r\n{lines}\r\n{body}", self.expand(request)).as_bytes()).unwrap();
        socket.read_to_string(&mut answer).unwrap();
        answer
    }

    /// The page, once it holds `text`.
    #[track_caller]
    pub fn page(&self, path: &str, text: &str) -> String {
        eventually(text, || {
            let page = self.ask(&format!("GET {path}"), &[], "");
            if page.contains(&self.expand(text)) { Ok(page) } else { Err(page) }
        })
    }

    pub fn open(&self, path: &str) -> Tab<'_> {
        let tab = Tab { browser: Browser::start().unwrap(), console: self };
        tab.browser.visit(&format!("http://{}/?token={}", self.host, self.token)).unwrap();
        tab.holds("location.href.endsWith('/') && app.dataset.live");
        tab.visit(path);
        tab
    }
}

pub struct Tab<'a> {
    pub browser: Browser,
    console: &'a Console,
}

impl Tab<'_> {
    #[track_caller]
    pub fn visit(&self, path: &str) {
        self.browser.visit(&format!("http://{}{}", self.console.host, self.console.expand(path))).unwrap();
        self.holds("app.dataset.live");
    }

    #[track_caller]
    pub fn value(&self, expression: &str) -> Value {
        self.browser.evaluate(&self.console.expand(expression)).unwrap()
    }

    #[track_caller]
    pub fn holds(&self, condition: &str) {
        eventually(condition, || match self.browser.evaluate(&self.console.expand(&format!("Boolean({condition})"))) {
            Ok(Value::Bool(true)) => Ok(()),
            other => {
                Err(format!("{other:?} on {:?}", self.browser.evaluate("location.href + document.body.innerText")))
            }
        });
    }

    #[track_caller]
    pub fn shows(&self, selector: &str, text: &str) {
        let texts = format!("[...document.querySelectorAll({})].filter(it => it.checkVisibility())", json!(selector));
        self.holds(&format!(
            "{texts}.some(it => (it.innerText ?? it.textContent).replace(/\\s+/g, ' ').includes({}))",
            json!(text)
        ));
    }

    #[track_caller]
    pub fn lacks(&self, selector: &str) {
        self.holds(&format!("app.dataset.live && !document.querySelector({})", json!(selector)));
    }

    /// By the keyboard, which fails for what cannot take the focus.
    #[track_caller]
    pub fn choose(&self, selector: &str) {
        let element = format!("document.querySelector({})", json!(selector));
        self.holds(&format!("app.dataset.live && ({element}.focus(), document.activeElement == {element})"));
        self.press("Enter");
    }

    pub fn press(&self, key: &str) {
        let (text, code) = match key {
            "Enter" => ("\r", 13),
            "Tab" => ("", 9),
            _ => (key, 0),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.browser.call("Input.dispatchKeyEvent", event).unwrap();
        }
    }
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || self.browser.complaints().is_empty(), "{:#?}", self.browser.complaints());
    }
}
