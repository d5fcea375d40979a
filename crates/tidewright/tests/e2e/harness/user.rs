//! Runs the command line as a user does.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;
use tempfile::TempDir;

use super::{BINARY, Scene, eventually};

/// Someone with a directory to work in and, unless they are offline, a namespace.
pub struct User {
    pub home: TempDir,
    pub scene: Option<Scene>,
}

impl std::ops::Deref for User {
    type Target = Scene;

    fn deref(&self) -> &Scene {
        self.scene.as_ref().expect("this user has a cluster")
    }
}

impl User {
    pub fn new(name: &str) -> Self {
        Self { scene: Some(Scene::shared(name)), ..Self::offline() }
    }

    pub fn offline() -> Self {
        Self { home: TempDir::new().unwrap(), scene: None }
    }

    pub fn place(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn fill_in(&self, text: &str) -> String {
        self.scene.as_ref().map_or(text.to_owned(), |scene| scene.expand(text))
    }

    pub fn write_bytes(&self, name: &str, content: &[u8]) {
        std::fs::create_dir_all(self.place(name).parent().unwrap()).unwrap();
        std::fs::write(self.place(name), content).unwrap();
    }

    pub fn write(&self, name: &str, text: &str) {
        self.write_bytes(name, self.fill_in(text).as_bytes());
    }

    /// Writes `app.yaml`.
    pub fn want(&self, manifests: &[Value]) {
        self.write("app.yaml", &manifests.iter().map(Value::to_string).collect::<Vec<_>>().join("\n---\n"));
    }

    /// A shell line, in which `tidewright` is the binary under test and the namespace is this user's.
    pub fn command(&self, line: &str) -> Command {
        let binaries = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new("bash");
        command.arg("-c").arg(self.fill_in(line)).current_dir(self.home.path()).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.home.path()).env("PATH", format!("{binaries}:{}", std::env::var("PATH").unwrap()));
        if let Some(scene) = &self.scene {
            let (own, shared) = (self.place("context.yaml"), scene.world.sandbox.kubeconfig());
            if !own.exists() {
                let mut config = tidewright_yaml::value(&std::fs::read(shared).unwrap()).unwrap();
                let mut context = config["contexts"][0].take();
                (context["name"], context["context"]["namespace"]) = ("own".into(), scene.namespace.clone().into());
                let config = serde_json::json!({"current-context": "own", "contexts": [context]});
                self.write("context.yaml", &config.to_string());
            }
            command.env("KUBECONFIG", format!("{}:missing.yaml:{}", own.display(), shared.display()));
        }
        command
    }

    pub fn spawn(&self, mut command: Command) -> Running {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let [out, err] = ["out", "err"].map(|stream| self.place(&format!(".{stream}-{number}")));
        let child = command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap()).spawn().unwrap();
        Running { child, out, err }
    }

    pub fn launch(&self, args: &str) -> Running {
        self.spawn(self.command(&format!("exec tidewright {args}")))
    }

    pub fn shell(&self, line: &str) -> Ran {
        self.spawn(self.command(line)).finish()
    }

    #[track_caller]
    pub fn exits(&self, code: i32, args: &str) -> Ran {
        self.launch(args).finish().with_code(code)
    }

    #[track_caller]
    pub fn run(&self, args: &str) -> Ran {
        self.exits(0, args)
    }
}

pub struct Running {
    pub child: Child,
    out: PathBuf,
    err: PathBuf,
}

impl Running {
    pub fn so_far(&self) -> Ran {
        let [out, err] =
            [&self.out, &self.err].map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into());
        Ran { code: None, out, err }
    }

    #[track_caller]
    pub fn await_text(&self, text: &str) {
        eventually(text, || Some(self.so_far().all()).filter(|all| !all.contains(text)).map_or(Ok(()), Err));
    }

    pub fn signal(&self, name: &str) {
        let line = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("bash").args(["-c", &line]).status().unwrap().success());
    }

    pub fn finish(mut self) -> Ran {
        let status =
            eventually("the command to end", || self.child.try_wait().unwrap().ok_or_else(|| self.so_far().all()));
        Ran { code: status.code(), ..self.so_far() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn all(&self) -> String {
        format!("{}{}", self.out, self.err)
    }

    #[track_caller]
    pub fn with_code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "expected {text:?} in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "did not expect {text:?} in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON:\n{}", self.all()))
    }

    /// Of a plan or a result, as in `create a`.
    #[track_caller]
    pub fn changes(&self) -> Vec<String> {
        let line = |change: &Value| format!("{} {}", change["action"], change["object"]["name"]).replace('"', "");
        self.json()["changes"].as_array().unwrap().iter().map(line).collect()
    }
}
