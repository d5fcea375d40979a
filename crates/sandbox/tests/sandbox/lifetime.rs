//! Starting, restarting and every way of ending.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::Api;
use serde_json::json;
use tidewright_sandbox::{Options, Process, Registry, Sandbox};

use crate::{create, eventually, reaches};

const DIR_VARIABLE: &str = "SANDBOX_TEST_DIR";

/// The host's own words, then the sandbox's directory.
const READY: &str = "ready in ";

/// Not a test: the process that other tests start and kill. It makes a ConfigMap and waits for its input to close.
#[tokio::test]
#[ignore = "started by other tests"]
async fn host() {
    let dir = std::env::var_os(DIR_VARIABLE).map(PathBuf::from);
    let sandbox = Sandbox::start(Options { dir, registry: true, ..Options::default() }).await.unwrap();
    create(&Api::<ConfigMap>::default_namespaced(sandbox.client()), json!({"metadata": {"name": "kept"}})).await;
    let _guest = sandbox.spawn("guest", sleep()).unwrap();
    println!("\n{READY}{}", sandbox.dir().display());
    std::io::stdin().lines().next();
}

fn sleep() -> Command {
    let mut command = Command::new("sleep");
    command.arg("3600");
    command
}

fn host_command() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "lifetime::host", "--ignored", "--nocapture"]);
    command
}

/// Starts a host, sends SIGKILL to it alone, and waits until its children are gone. Returns the sandbox's directory.
async fn start_and_kill(mut command: Command) -> PathBuf {
    let (output, output_end) = std::io::pipe().unwrap();
    let (input_end, _input) = std::io::pipe().unwrap();
    command.stdin(input_end).stdout(output_end);
    let mut host = command.spawn().unwrap();
    drop(command);
    let mut lines = BufReader::new(output).lines();
    let dir = lines.find_map(|line| line.unwrap().strip_prefix(READY).map(PathBuf::from)).expect("the host starts");

    let children = children_of(host.id());
    // etcd, the API server, the controllers, the registry and the guest.
    assert!(children.len() >= 5, "{children:?}");
    host.kill().unwrap();
    host.wait().unwrap();
    eventually("the children are gone", async || children.iter().all(|child| parent_of(child).is_none())).await;
    dir
}

/// The parent of the process with this `/proc` entry, unless it has ended.
fn parent_of(process: &Path) -> Option<u32> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    fields.next()?.parse().ok()
}

fn children_of(parent: u32) -> Vec<PathBuf> {
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    processes.filter(|process| parent_of(process) == Some(parent)).collect()
}

#[tokio::test]
async fn sigkill_leaves_no_process_and_no_temporary_directory() {
    let dir = start_and_kill(host_command()).await;
    eventually("the directory is gone", async || !dir.exists()).await;
}

#[tokio::test]
async fn a_killed_sandbox_resumes_in_its_directory_and_survives_a_new_api_server() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("notes.txt"), "mine").unwrap();
    let mut command = host_command();
    command.env(DIR_VARIABLE, dir.path());
    start_and_kill(command).await;

    let options = Options { dir: Some(dir.path().into()), ..Options::default() };
    let sandbox = Sandbox::start(options.clone()).await.unwrap();
    let refusal = Sandbox::start(options).await.err().expect("a refusal");
    assert!(format!("{refusal:#}").contains("another sandbox is running there"));

    sandbox.restart_api_server().await.unwrap();
    let client = sandbox.client();
    Api::<ConfigMap>::default_namespaced(client.clone()).get("kept").await.unwrap();
    let pods = Api::<Pod>::default_namespaced(client.clone());
    create(&pods, json!({"metadata": {"name": "a"}, "spec": {"containers": [{"name": "a", "image": "a"}]}})).await;
    reaches(&pods, "a", "/status/phase", json!("Running")).await;
    sandbox.check().unwrap();

    let state = sandbox.dir().join("state");
    let works_there = |process: &&PathBuf| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd == state);
    let servers = || children_of(std::process::id()).iter().filter(works_there).count();
    assert_eq!(servers(), 3);
    drop(sandbox);
    assert_eq!(servers(), 0);
    assert_eq!(fs::read_to_string(dir.path().join("notes.txt")).unwrap(), "mine");
}

#[test]
fn missing_programs_are_named_with_a_way_to_get_them() {
    let empty = tempfile::tempdir().unwrap();
    let output = host_command().env("PATH", empty.path()).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(error.contains("not found on PATH: etcd, kube-apiserver, kube-controller-manager, crane"), "{error}");
    assert!(error.contains("conda-forge etcd kubernetes-server crane"), "{error}");
}

#[tokio::test]
async fn a_child_outlives_the_thread_that_asked_for_it() {
    let child = std::thread::spawn(|| Process::spawn(sleep()).unwrap()).join().unwrap();
    // A parent-death signal would come first, and be SIGKILL.
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert_eq!(child.terminate(Duration::from_secs(120)).await.unwrap().signal(), Some(libc::SIGTERM));
}

#[tokio::test]
async fn the_registry_stores_an_image() {
    let registry = Registry::start().await.unwrap();
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("layer.tar"), [0; 1024]).unwrap();
    let crane = |arguments: &[&str]| {
        let output = Command::new("crane").args(arguments).current_dir(&dir).env("DOCKER_CONFIG", dir.path()).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let repository = format!("{}/shop", registry.address());
    crane(&["append", "--new_layer", "layer.tar", "--new_tag", &format!("{repository}:1.0")]);
    assert_eq!(crane(&["ls", &repository]), b"1.0\n");
}
