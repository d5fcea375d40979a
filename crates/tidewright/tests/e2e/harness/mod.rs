//! A control plane with an operator, and a namespace in it for each test.

mod components;
pub mod manifests;
mod scene;
mod user;
mod world;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use components::{entry, message, reason};
pub use scene::{Scene, uid};
use tokio::runtime::Runtime;
pub use user::{Ran, Running, User};
pub use world::{OPERATOR_USER, World};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tidewright");

/// Far longer than anything should take: it only ends a test that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(future)
}

/// Waits until `check` succeeds. Its last error says what was seen instead.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Result<T, String>) -> T {
    let patience =
        std::env::var("TEST_PATIENCE").map_or(PATIENCE, |seconds| Duration::from_secs(seconds.parse().unwrap()));
    let started = Instant::now();
    loop {
        match check() {
            Ok(value) => return value,
            Err(seen) => assert!(started.elapsed() < patience, "gave up waiting for {what}; last seen: {seen}"),
        }
        // The checks of all waiting tests would otherwise take much of the processor from what they wait for.
        std::thread::sleep((started.elapsed() / 6).clamp(Duration::from_millis(50), Duration::from_millis(750)));
    }
}

/// Gives the operator time to do something that it must not do.
pub fn let_time_pass() {
    std::thread::sleep(Duration::from_millis(1500));
}

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A path in the public data beside the checkout, or `None` if the test has to be skipped.
pub fn shared_data(path: &str) -> Option<PathBuf> {
    let path = workspace().join("../shared/data").join(path);
    if path.exists() {
        return Some(path);
    }
    assert!(std::env::var_os("CI").is_none(), "{} is missing", path.display());
    // Past the test runner, which would swallow `eprintln!` in a test that passes.
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("skipped: {} is missing\n", path.display()).as_bytes(),
    );
    None
}
