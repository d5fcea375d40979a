//! Paths as text. Nothing here looks at a file, and `/` is the only separator.

use super::{Function, fixed};

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("base osBase", 1, |c| Ok(base(&c.str(0)?).into())),
    fixed("dir osDir", 1, |c| {
        let path = c.str(0)?;
        Ok(clean(path.rfind('/').map_or("", |at| &path[..=at])).into())
    }),
    fixed("clean osClean", 1, |c| Ok(clean(&c.str(0)?).into())),
    fixed("ext osExt", 1, |c| {
        let path = c.str(0)?;
        Ok(path.rfind(['.', '/']).map(|at| &path[at..]).filter(|tail| tail.starts_with('.')).unwrap_or("").into())
    }),
    fixed("isAbs osIsAbs", 1, |c| Ok(c.text(0)?.starts_with(b"/").into())),
];

fn base(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn clean(path: &str) -> String {
    let is_absolute = path.starts_with('/');
    // Each name is kept with a slash before it.
    let mut kept = String::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if is_absolute || !(kept.is_empty() || kept.ends_with("/..")) => {
                kept.truncate(kept.rfind('/').unwrap_or(0))
            }
            _ => kept.extend(["/", name]),
        }
    }
    match (is_absolute, kept.is_empty()) {
        (true, true) => "/".into(),
        (true, false) => kept,
        (false, true) => ".".into(),
        (false, false) => kept.split_off(1),
    }
}
