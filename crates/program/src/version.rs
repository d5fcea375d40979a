//! The versions of the programs that are run. Each executable is asked once.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;
use tokio::sync::OnceCell;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

/// A version, and how the program wrote it. Builds from source may have none.
type Told = Option<(Version, String)>;

impl Version {
    pub fn serves_for(self, oldest: Self) -> bool {
        self.major == oldest.major && self.minor >= oldest.minor
    }

    pub fn and_later(self) -> String {
        let Self { major, minor } = self;
        if minor == 0 { major.to_string() } else { format!("{major}.{minor} or a later {major}.x") }
    }
}

/// `ask` runs only for an executable that is new, or was replaced.
pub async fn of<E>(executable: &Path, ask: impl Future<Output = Result<Vec<u8>, E>>) -> Result<Told, E> {
    answer_of(executable).get_or_try_init(|| async { Ok(find(&String::from_utf8_lossy(&ask.await?))) }).await.cloned()
}

/// What [`of`] has learnt already.
pub fn known(executable: &Path) -> Option<Told> {
    answer_of(executable).get().cloned()
}

fn answer_of(executable: &Path) -> Arc<OnceCell<Told>> {
    type Stamp = Option<(u64, i64, i64)>;
    type Known = HashMap<(PathBuf, Stamp), Arc<OnceCell<Told>>>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let stamp = executable.metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()));
    KNOWN.lock().entry((executable.to_owned(), stamp)).or_default().clone()
}

fn find(answer: &str) -> Told {
    static VERSION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"([0-9]+)\.([0-9]+)(?:\.[0-9]+)?").ok());
    let (text, [major, minor]) = VERSION.as_ref()?.captures(answer)?.extract();
    let version = Version { major: major.parse().ok()?, minor: minor.parse().ok()? };
    // Go names an untagged build v0.0.0.
    (version.major > 0).then(|| (version, text.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_program_is_understood() {
        for (answer, expected) in [
            ("v4.2.0+conda-forge+g3e5ed4b\n", Some("4.2.0")),
            ("Client: v2.17.0+ga690bad", Some("2.17.0")),
            ("v4.3+unreleased", Some("4.3")),
            ("{Version:kustomize/v4.5.7 GitCommit:56d82a8 BuildDate:2022-08-02T16:35:54Z}", Some("4.5.7")),
            ("sops 3.13.1", Some("3.13.1")),
            ("(devel)", None),
            ("v0.0.0-20250101", None),
        ] {
            assert_eq!(find(answer).map(|(_, text)| text).as_deref(), expected);
        }
    }

    #[test]
    fn only_later_versions_of_the_same_major_serve() {
        let serves = |(major, minor)| Version { major, minor }.serves_for(Version { major: 3, minor: 10 });
        assert_eq!([(2, 11), (3, 9), (3, 10), (3, 13), (4, 10)].map(serves), [false, false, true, true, false]);
    }
}
