//! The manual says what the product does.

use std::path::Path;

use crate::harness::*;

#[test]
fn the_tutorial_goes_as_it_is_written() {
    let (user, page) = (User::new("tutorial"), include_str!("../../../../docs/tutorial.md"));
    std::os::unix::fs::symlink(workspace().join("examples"), user.place("examples")).unwrap();
    let blocks = page.split("```console\n").skip(1).map(|block| block.split("```").next().unwrap());
    let (mut printed, mut checked) = (String::new(), 0);
    for line in blocks.flat_map(str::lines).map(|line| line.replace("tutorial", &user.namespace)) {
        if let Some(command) = line.strip_prefix("$ ") {
            let ran = user.shell(command);
            ran.code
                .filter(|code| *code == 0 || command.contains(" diff ") || command.contains("--fail-fast"))
                .expect(command);
            printed = ran.all();
            continue;
        }
        let fits = |whole: &str| line.split('…').try_fold(whole, |rest, part| Some(rest.split_once(part)?.1)).is_some();
        assert!(printed.lines().any(fits), "expected {line:?} in:\n{printed}");
        checked += 1;
    }
    assert!(checked > 10);
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let slug = |heading: &str| {
        heading.trim().to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    let text = std::fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|line| slug(line.trim_start_matches('#')) == anchor)
}

#[test]
fn every_link_leads_somewhere_and_the_readme_names_every_page() {
    let (readme, mut broken) = (workspace().join("README.md"), Vec::new());
    let pages = std::fs::read_dir(workspace().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let index = std::fs::read_to_string(&readme).unwrap();
    for page in pages.filter(|path| path.is_file()).chain([readme.clone()]) {
        let (name, text) = (page.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(&page).unwrap());
        assert!(page == readme || index.contains(&format!("(docs/{name})")), "the README does not name {name}");
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|it| !it.contains("://"))
        {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.parent().unwrap().join(path) };
            if !target.exists() || !(anchor.is_empty() || has_heading(&target, anchor)) {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
