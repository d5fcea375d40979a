use std::fs;
use std::os::unix::fs::symlink;

use tar::EntryType::{Directory, Fifo, GNULongName, Link, Regular, Symlink, XGlobalHeader};
use tidewright_render::{ErrorKind, Files, Request, SourceLimits, read_source};

use crate::support::*;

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
    for (name, kind, cause) in
        [("../x", Regular, "contains `..`"), ("a/../../x", Regular, "contains `..`"), ("/x", Regular, "is absolute")]
    {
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

#[tokio::test]
async fn a_directory_is_read_with_the_links_that_stay_inside() {
    let parent = tempfile::tempdir().unwrap();
    let root = parent.path().join("source");
    fs::create_dir_all(root.join(".git")).unwrap();
    fs::create_dir(root.join("base")).unwrap();
    fs::write(root.join(".git/HEAD"), "").unwrap();
    fs::write(root.join("base/a"), "one").unwrap();
    symlink("base", root.join("copy")).unwrap();
    let read = || Files::from_directory(&root, SourceLimits::default()).unwrap();
    assert_eq!(read(), files(&[("base/a", "one"), ("copy/a", "one")]));

    for (target, cause) in [("..", "leads outside"), (".", "a directory that contains it")] {
        symlink(target, root.join("link")).unwrap();
        assert_says(&refusal(Request { files: read(), ..request(&[]) }).await, cause);
        fs::remove_file(root.join("link")).unwrap();
    }
}

#[tokio::test]
async fn what_is_ignored_does_not_count_against_the_limits() {
    let limits = SourceLimits { bytes: 1024, entries: 10 };
    for (rules, manifest) in [(".helmignore", "templates/a.yaml"), (".component-ignore", "a.yaml")] {
        let root = tempfile::tempdir().unwrap();
        let mut entries = vec![(rules.to_owned(), "cache/".to_owned()), (manifest.to_owned(), config_map("a"))];
        entries.extend((rules == ".helmignore").then(|| ("Chart.yaml".to_owned(), CHART_YAML.to_owned())));
        entries.extend((0..20).map(|index| (format!("cache/{index}.yaml"), "x".repeat(100))));
        for (name, content) in entries {
            let place = root.path().join("app").join(name);
            fs::create_dir_all(place.parent().unwrap()).unwrap();
            fs::write(place, content).unwrap();
        }
        let files = read_source(root.path(), "./app/", limits).unwrap();
        assert_eq!(names(&render(Request { files, path: "app".into(), ..request(&[]) }).await.manifests), ["a"]);
        fs::write(root.path().join("app").join(rules), "other/").unwrap();
        assert_eq!(read_source(root.path(), "app", limits).unwrap_err().kind, ErrorKind::Limit);
    }
}

/// An archive of files, and then of links and special files.
fn with_links(
    pairs: &[(&str, &str)],
    links: &[(&str, tar::EntryType, &str)],
    limits: SourceLimits,
) -> Result<Files, tidewright_render::Error> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in pairs {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    for (name, kind, target) in links {
        let mut header = tar::Header::new_gnu();
        header.set_size(0);
        header.set_entry_type(*kind);
        archive.append_link(&mut header, name, target).unwrap();
    }
    Files::from_archive(&archive.into_inner().unwrap(), limits)
}

#[test]
fn a_link_within_an_archive_stands_for_what_it_leads_to() {
    let links = [
        ("hard", Link, "base/deep/a"),
        ("base/deep/b", Symlink, "a"),
        ("app/directory", Symlink, "../base/deep"),
        ("app/through", Symlink, "directory/../c"),
    ];
    let pairs = [("base/deep/a", "one"), ("base/c", "two")];
    let copies = ["hard", "base/deep/b", "app/directory/a", "app/directory/b"].map(|name| (name, "one"));
    let expected = files(&[&pairs[..], &copies, &[("app/through", "two")]].concat());
    assert_eq!(with_links(&pairs, &links, SourceLimits::default()), Ok(expected));
    let error = with_links(&pairs, &links, SourceLimits { bytes: 20, entries: 100 }).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Limit);
}

#[tokio::test]
async fn an_entry_that_cannot_be_read_fails_only_a_render_that_would_use_it() {
    let manifest = config_map("a");
    let source = |pairs: &[(&str, &str)], link| Request {
        files: with_links(pairs, &[link], SourceLimits::default()).unwrap(),
        path: "app".into(),
        ..request(&[])
    };
    for (kind, target, cause) in [
        (Symlink, "../../outside", "a link that leads outside"),
        (Symlink, "/outside", "a link that leads outside"),
        (Symlink, "x.yaml", "a link that leads through too many"),
        (Symlink, "..", "a link to a directory that contains it"),
        (Symlink, "absent", "a link to no file"),
        (Link, "absent", "a link to no file"),
        (Fifo, "none", "a special file"),
    ] {
        let (link, cause) = (("app/x.yaml", kind, target), format!("app/x.yaml is {cause}"));
        assert_says(&refusal(source(&[("app/a.yaml", &manifest)], link)).await, &cause);
        let ignored = source(&[("app/a.yaml", &manifest), ("app/.component-ignore", "x.*")], link);
        assert_eq!(names(&render(ignored).await.manifests), ["a"]);
    }
    let link = ("app/x", Symlink, "/outside");
    for (name, text) in [
        ("app/Chart.yaml", CHART_YAML),
        ("app/kustomization.yaml", "resources: [x/a.yaml]"),
        ("app/kustomization.yaml", "resources: {{ listFiles \"*/*.yaml\" }}"),
        ("app/kustomization.yaml", "resources: [{{ existsFile \"x\" }}]"),
    ] {
        assert_says(&refusal(source(&[(name, text)], link)).await, "app/x is a link");
    }
    let unused = source(&[("app/kustomization.yaml", "resources: [a.yaml]"), ("app/a.yaml", &manifest)], link);
    assert_eq!(names(&render(unused).await.manifests), ["a"]);
}

#[test]
fn the_digest_tells_names_from_contents() {
    assert_ne!(files(&[("ab", "c")]).digest(), files(&[("a", "bc")]).digest());
}
