use std::fs;
use std::os::unix::fs::symlink;

use tar::EntryType::{Directory, Fifo, GNULongName, Link, Regular, Symlink, XGlobalHeader};
use tidewright_render::{ErrorKind, Files, SourceLimits};

use crate::support::{assert_says, files, gzip, tar};

#[test]
fn tar_and_tar_gz_give_the_same_clean_paths() {
    let archive = tar(&[
        ("pax_global_header", XGlobalHeader, b"13 comment=x\n"),
        ("./", Directory, b""),
        ("./a//b.yaml", Regular, b"one"),
        ("c", Regular, b""),
    ]);
    for bytes in [gzip(&archive), archive] {
        assert!(Files::is_archive(&bytes));
        assert_eq!(Files::from_archive(&bytes, SourceLimits::default()), Ok(files(&[("a/b.yaml", "one"), ("c", "")])));
    }
}

#[test]
fn an_archive_cannot_name_anything_outside_itself() {
    for (name, kind, cause) in [
        ("../x", Regular, "contains `..`"),
        ("a/../../x", Regular, "contains `..`"),
        ("/x", Regular, "is absolute"),
        ("x", Symlink, "x is a link"),
        ("x", Link, "x is a link"),
        ("x", Fifo, "x is a special file"),
    ] {
        assert_says(&Files::from_archive(&tar(&[(name, kind, b"")]), SourceLimits::default()).unwrap_err(), cause);
    }
    assert_says(&Files::from_pairs([("a", ""), ("a/b", "")]).unwrap_err(), "both a file and a directory");
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    let limits = SourceLimits { bytes: 1024, entries: 2 };
    assert!(Files::from_archive(&tar(&[("a", Regular, &[0; 1024]), ("b", Directory, b"")]), limits).is_ok());
    for archive in [
        tar(&[("a", Regular, &[0; 1025])]),
        tar(&[("a", Directory, &b""[..]); 3]),
        tar(&[("name", GNULongName, &vec![b'a'; 1 << 20]), ("a", Regular, b"")]),
    ] {
        assert_eq!(Files::from_archive(&gzip(&archive), limits).unwrap_err().kind, ErrorKind::Limit);
    }
}

#[test]
fn a_damaged_archive_is_an_error_and_never_fewer_files() {
    let plain = tar(&[("a", Regular, &[1; 600]), ("b", Regular, b"two")]);
    let packed = gzip(&plain);
    let cut_before_b = &plain[..1536];
    for bytes in [&plain[..700], cut_before_b, &packed[..packed.len() - 4], b"<html>", b""] {
        assert_says(&Files::from_archive(bytes, SourceLimits::default()).unwrap_err(), "cut short, damaged");
    }
}

#[test]
fn a_directory_is_read_with_the_links_that_stay_inside() {
    let parent = tempfile::tempdir().unwrap();
    let root = parent.path().join("source");
    fs::create_dir_all(root.join(".git")).unwrap();
    fs::create_dir(root.join("base")).unwrap();
    fs::write(root.join(".git/HEAD"), "").unwrap();
    fs::write(root.join("base/a"), "one").unwrap();
    symlink("base", root.join("copy")).unwrap();
    let read = || Files::from_directory(&root, SourceLimits::default());
    assert_eq!(read(), Ok(files(&[("base/a", "one"), ("copy/a", "one")])));

    for (target, cause) in [("..", "leads outside"), (".", "a directory that contains it")] {
        symlink(target, root.join("link")).unwrap();
        assert_says(&read().unwrap_err(), cause);
        fs::remove_file(root.join("link")).unwrap();
    }
}

#[test]
fn the_digest_tells_names_from_contents() {
    assert_ne!(files(&[("ab", "c")]).digest(), files(&[("a", "bc")]).digest());
}
