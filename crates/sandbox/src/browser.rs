//! A headless Chromium for tests and benchmarks, steered through its DevTools pipe.

use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Process;

const PATIENCE: Duration = Duration::from_secs(120);
const FLAGS: [&str; 12] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

struct Pipe {
    commands: PipeWriter,
    messages: Receiver<Value>,
    last_id: u64,
    events: Vec<Value>,
}

/// With one tab.
pub struct Browser {
    pipe: Mutex<Pipe>,
    tab: Option<String>,
    process: Process,
    _profile: TempDir,
}

impl Browser {
    /// The program is `chromium`, or what `CHROMIUM` names.
    pub fn start() -> Result<Self> {
        let (profile, program) = (TempDir::new()?, std::env::var("CHROMIUM").unwrap_or("chromium".to_owned()));
        let ((its_input, commands), (replies, its_output)) = (std::io::pipe()?, std::io::pipe()?);
        // As root it does not start with its sandbox.
        let line = r#"[ "$(id -u)" = 0 ] && set -- "$@" --no-sandbox; exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
        let mut command = Command::new("sh");
        command
            .args(["-c", line, "sh", &program])
            .args(FLAGS)
            .env("HOME", profile.path())
            .env("TMPDIR", profile.path());
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.stdin(its_input).stdout(its_output).stderr(Stdio::null());
        let (process, (sender, messages)) = (Process::spawn(command)?, channel());
        std::thread::spawn(move || {
            let all = BufReader::new(replies).split(0).map_while(|message| serde_json::from_slice(&message.ok()?).ok());
            all.map(|message| sender.send(message)).take_while(Result::is_ok).count()
        });
        let pipe = Mutex::new(Pipe { commands, messages, last_id: 0, events: Vec::new() });
        let mut browser = Self { pipe, tab: None, process, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let target = target.with_context(|| format!("{program} does not run; install it, or name it in CHROMIUM"))?;
        let tab = browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}))?;
        browser.tab = tab["sessionId"].as_str().map(str::to_owned);
        for method in ["Log.enable", "Runtime.enable", "Page.bringToFront"] {
            browser.call(method, json!({}))?;
        }
        browser.resize(1280, 800)?;
        Ok(browser)
    }

    pub fn call(&self, method: &str, parameters: Value) -> Result<Value> {
        let pipe = &mut *self.pipe.lock();
        pipe.last_id += 1;
        let mut request = json!({"id": pipe.last_id, "method": method, "params": parameters});
        self.tab.iter().for_each(|tab| request["sessionId"] = json!(tab));
        pipe.commands.write_all(format!("{request}\0").as_bytes())?;
        loop {
            let mut message = pipe.messages.recv_timeout(PATIENCE).with_context(|| format!("no answer to {method}"))?;
            if message["id"] == pipe.last_id {
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]);
                return Ok(message["result"].take());
            }
            pipe.events.push(message);
        }
    }

    pub fn resize(&self, width: u64, height: u64) -> Result<()> {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics).map(drop)
    }

    /// Returns once the page has begun to arrive.
    pub fn visit(&self, url: &str) -> Result<()> {
        let result = self.call("Page.navigate", json!({"url": url}))?;
        ensure!(result["errorText"].is_null(), "{}", result["errorText"]);
        Ok(())
    }

    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut result = self.call("Runtime.evaluate", parameters)?;
        ensure!(result["exceptionDetails"].is_null(), "{}", result["result"]["description"]);
        Ok(result["result"]["value"].take())
    }

    /// Uncaught exceptions, and what the content security policy has refused.
    pub fn complaints(&self) -> Vec<String> {
        let is_complaint = |event: &&Value| {
            event["method"] == "Runtime.exceptionThrown" || event["params"]["entry"]["source"] == "security"
        };
        self.pipe.lock().events.iter().filter(is_complaint).map(Value::to_string).collect()
    }
}

impl Drop for Browser {
    /// If it were killed, its helpers would go on writing into the profile.
    fn drop(&mut self) {
        self.tab = None;
        let _ = self.call("Browser.close", json!({}));
        for _ in 0..100 {
            if self.process.exit_status().is_none() {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    }
}
