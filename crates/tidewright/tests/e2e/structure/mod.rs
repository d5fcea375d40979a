//! No folder's files import each other in a circle.
//!
//! A subfolder is one node of its parent, and a folder's own `mod.rs` or `lib.rs` is a node beside its children. A name
//! counts for the file that defines it, whoever re-exports it. Test modules are exempt. A method call is no import.

mod circles;
mod imports;

use std::path::Path;

use circles::circles;
use imports::imports;

fn circles_in(source: &Path) -> Vec<String> {
    let roots = ["lib.rs", "main.rs"].map(|name| source.join(name));
    roots.iter().filter(|root| root.exists()).flat_map(|root| circles(&imports(root))).collect()
}

#[test]
fn no_folders_files_import_each_other_in_a_circle() {
    let mut faults = String::new();
    for directory in crate::harness::workspace().join("crates").read_dir().unwrap().map(|it| it.unwrap().path()) {
        let name = directory.file_name().unwrap().to_str().unwrap();
        let found = circles_in(&directory.join("src")).into_iter().map(|circle| format!("\n{name}: {circle}"));
        faults.extend(found);
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn a_circle_is_found_however_it_is_written() {
    let found = |root: &str, a: &str, inner: &str| {
        let source = tempfile::tempdir().unwrap();
        std::fs::create_dir(source.path().join("b")).unwrap();
        let root = format!("mod a; mod b; pub use a::A; pub use b::*; {root}");
        let (a, inner) = (format!("pub struct A; {a}"), format!("pub struct B; {inner}"));
        let b = "mod inner; pub use inner::B;";
        for (name, text) in [("lib.rs", &*root), ("a.rs", &a), ("b/mod.rs", b), ("b/inner.rs", &inner)] {
            std::fs::write(source.path().join(name), text).unwrap();
        }
        circles_in(source.path()).concat()
    };
    for back in [
        "use crate::A;",
        "use super::super::a::{A as Other};",
        "use crate::a; fn f(_: a::A) {}",
        "use crate::*; fn f(_: A) {}",
        "fn f() { use crate::{A}; }",
        "fn f() { vec![(crate::A, 1)]; }",
        "mod inline { type T = crate::A; }",
    ] {
        assert_eq!(found("", "use crate::B;", back), "in src/\n  a -> b: B\n  b -> a: A\n", "{back}");
        assert_eq!(found("", "", back), "", "{back}");
    }
    assert_eq!(found("", "use crate::B;", "#[cfg(test)] mod tests { use crate::A; }"), "");
    assert_eq!(found("struct Root;", "use crate::Root;", ""), "");
    assert_eq!(
        found("struct Root(B);", "use crate::Root;", "use crate::A;"),
        "in src/\n  (root) -> b: B\n  a -> (root): Root\n  b -> a: A\n"
    );
}
